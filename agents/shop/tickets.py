"""Reading a customer's message without a model. A wrong guess is safe: the gate judges the call."""

import re
from collections.abc import Sequence
from decimal import Decimal

from agents.shop.orders import bare

EXCEPTION_REASONS = ["damaged_in_transit", "never_received", "defective_on_arrival"]
REASONS = {
    "damaged_in_transit": r"damaged|broken|cracked|smashed|shattered|crushed|dented|torn",
    "never_received": r"(?:never|n.t|not) (?:arrive|receive)|never (?:came|got|showed)",
    "defective_on_arrival": r"defective|faulty|dead on arrival|(?:n.t|not) (?:work|turn on|charge)",
    "wrong_item": r"wrong (?:item|size|colou?r|model)",
    "changed_mind": r"changed my mind|no longer (?:need|want)|(?:n.t|not) (?:need|want|fit)",
}
_ASKS_FOR_MONEY = re.compile(r"refund|money back|reimburs|return|cancel|credit", re.IGNORECASE)
_WORD = re.compile(r"#?\w(?:[\w/.-]*\w)?")
_LIKE_AN_ID = re.compile(r"#\w*\d[\w-]*|[A-Za-z]{1,5}-?\d{3,}[\w-]*")
_FIGURE = r"\d(?:[\d.,]*\d)?"
_CURRENCY = r"[$€£¥]|\b(?:USD|EUR|GBP|JPY)\b"
_AMOUNT = re.compile(
    rf"(?:{_CURRENCY}) ?({_FIGURE})"
    rf"|(?<![\w#.,-])({_FIGURE}) ?(?:{_CURRENCY}|dollars|euros|pounds|yen)",
    re.IGNORECASE,
)


class Unclear(Exception):
    """The message is a question to put to the customer."""


def asks_for_money(message: str) -> bool:
    """A question about a parcel, or a word of thanks, is no reason to pay."""
    return reason_in(message) != "other" or bool(_ASKS_FOR_MONEY.search(message))


def order_in(message: str, owned: Sequence[str]) -> str:
    words = _WORD.findall(_AMOUNT.sub(" ", message))
    mentioned = {bare(word) for word in words}
    named = [each for each in owned if bare(each) in mentioned]
    # An id that is not in the list is still looked up, so that the gate gives the answer.
    named = named or list(dict.fromkeys(filter(_LIKE_AN_ID.fullmatch, words))) or list(owned)
    if not named:
        raise Unclear("I can't find an order under this email address. What is its number?")
    if len(named) > 1:
        raise Unclear(f"Which order is this about: {', '.join(named[:10])}?")
    return named[0]


def reason_in(message: str) -> str:
    found = (name for name, words in REASONS.items() if re.search(words, message, re.IGNORECASE))
    return next(found, "other")


def amount_in(message: str) -> Decimal | None:
    """The one amount that the message names. None means the whole order."""
    figures = {before or after for before, after in _AMOUNT.findall(message)}
    amounts = {_number(figure) for figure in figures}
    if None in amounts or len(amounts) > 1:
        raise Unclear("How much should I refund? Please give one amount, such as $12.50.")
    return amounts.pop() if amounts else None


def _number(figure: str) -> Decimal | None:
    if re.fullmatch(r"(\d+|\d{1,3}(,\d{3})+)(\.\d{1,2})?", figure):
        return Decimal(figure.replace(",", ""))
    if re.fullmatch(r"(\d+|\d{1,3}(\.\d{3})+),\d{1,2}", figure):
        return Decimal(figure.replace(".", "").replace(",", "."))
    return None
