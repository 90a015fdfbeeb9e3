"""Reading cells that hold words: ids, emails, currency codes and free text."""

import re
import unicodedata

from babel.numbers import is_currency
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db.models import Model

from agents.shop.importing.problems import BadValue
from agents.shop.models import Customer, Order

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d(?:[.,]\d+)?E\+\d+", re.IGNORECASE)


def for_field(model: type[Model], name: str, cell: str) -> str:
    """One line of text that fits the model's field."""
    text = unicodedata.normalize("NFC", " ".join(cell.split()))
    if _CONTROL.search(text):
        raise BadValue("contains a control character.")
    longest = getattr(model._meta.get_field(name), "max_length", None)
    if longest and len(text) > longest:
        raise BadValue(f"is {len(text):,} characters long; the most is {longest}.")
    return text


def order_id(cell: str) -> str:
    if not cell:
        raise BadValue("every order needs an id.")
    if not cell.isprintable():
        raise BadValue("contains an invisible character.")
    if _ROUNDED_BY_A_SPREADSHEET.fullmatch(cell):
        raise BadValue("a spreadsheet has rounded this id. Export the column as text.")
    return for_field(Order, "id", cell)


def email(cell: str) -> str:
    address = for_field(Customer, "email", cell.lower())
    try:
        validate_email(address)
    except ValidationError:
        raise BadValue("is not an email address.") from None
    return address


def currency(cell: str) -> str:
    if not is_currency(code := cell.upper()):
        raise BadValue("is not an ISO 4217 currency code, such as USD.")
    return code
