"""Amounts of money as people write them."""

import re
from decimal import Decimal

FIGURE = r"\d(?:[\d.,]*\d)?"
_CURRENCIES = {
    **dict.fromkeys(["$", "dollars"], ("USD", "CAD", "AUD", "NZD")),
    **dict.fromkeys(["€", "euros", "eur"], ("EUR",)),
    **dict.fromkeys(["£", "pounds", "gbp"], ("GBP",)),
    **dict.fromkeys(["¥", "yen", "jpy"], ("JPY",)),
    "usd": ("USD",),
}
_SIGN = "|".join(map(re.escape, _CURRENCIES))
AMOUNT = re.compile(
    rf"(?<![a-z])({_SIGN}) ?({FIGURE})|(?<![\w#.,-])({FIGURE}) ?({_SIGN})(?![a-z])", re.IGNORECASE
)


def amounts_in(text: str, currency: str) -> list[Decimal | None]:
    """Each amount written with a currency's sign or name. None for one that is not `currency`."""
    return [
        number(b + c) if currency in _CURRENCIES[(a + d).lower()] else None
        for a, b, c, d in AMOUNT.findall(text)
    ]


def number(figure: str) -> Decimal | None:
    if re.fullmatch(r"(\d+|\d{1,3}(,\d{3})+)(\.\d{1,2})?", figure):
        return Decimal(figure.replace(",", ""))
    if re.fullmatch(r"(\d+|\d{1,3}(\.\d{3})+),\d{1,2}", figure):
        return Decimal(figure.replace(".", "").replace(",", "."))
    return None
