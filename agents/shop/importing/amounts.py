"""Reading amounts as people write them, exactly."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property
from string import ascii_uppercase

from babel import Locale, UnknownLocaleError
from babel.numbers import get_currency_symbol

from agents.shop.importing.problems import BadValue
from agents.shop.importing.sheets import Number
from approvals.money import BadAmount, Money

DECIMAL_MARKS = ("point", "comma")

_SIGN_AND_NUMBER = re.compile(r"(\D*?)([.,]?\d(?:.*\d)?)(\D*)", re.ASCII | re.DOTALL)
_MINUS = re.compile(r"[-(\N{MINUS SIGN}\N{EN DASH}]")
_PLAIN = re.compile(r"(\d{1,12})(?:\.(\d\d?))?", re.ASCII)
_LONGEST = 60


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    gap = f"[{thousands} '\N{RIGHT SINGLE QUOTATION MARK}]"
    in_threes = rf"[1-9]\d{{0,2}}(?P<gap>{gap})\d{{3}}(?:(?P=gap)\d{{3}})*"
    in_lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    fraction = rf"(?:[{decimal}](?P<fraction>\d+))?"
    exponent = r"(?P<exponent>[eE][-+]?\d\d?)?"
    return re.compile(rf"(?P<whole>{in_threes}|{in_lakhs}|\d*){fraction}{exponent}", re.ASCII)


_PATTERNS = {"point": _number_pattern(".", ","), "comma": _number_pattern(",", ".")}


class AmountReader:
    """42.99 in one row settles 1,234 in another. `others` is read only if there is such a doubt."""

    def __init__(self, decimal: str | None, *, others: Callable[[], Iterable[str]]) -> None:
        self._chosen = decimal
        self._others = others

    @cached_property
    def _seen(self) -> set[str]:
        marks: set[str] = set()
        for cell in {cell for cell in self._others() if not isinstance(cell, Number)}:
            with suppress(BadValue):
                if len(readings := _readings(_split(cell)[0])) == 1:
                    marks.update(readings)
        return marks

    def read(self, cell: str, currency: str) -> int:
        """In minor units."""
        # Nearly every amount is plain digits, and the general way is ten times slower.
        if self._chosen != "comma" and (plain := _PLAIN.fullmatch(cell)):
            fraction, places = plain[2] or "", _places(currency)
            if len(fraction) <= places:
                return int(plain[1] + fraction.ljust(places, "0"))
        if isinstance(cell, Number) and not cell.startswith("-"):
            return _exact(cell, currency)
        number, sign = _split(cell)
        if _MINUS.search(sign):
            raise BadValue("an amount cannot be negative.")
        if sign and _plain_sign(sign) not in _signs(currency):
            raise BadValue(f"{sign!r} is neither part of a number nor a sign for {currency}.")
        return _exact(self._settle(_readings(number), currency), currency)

    def _settle(self, readings: dict[str, str], currency: str) -> str:
        if not readings:
            raise BadValue("is not a number.")
        if self._chosen:
            if self._chosen not in readings:
                raise BadValue(f"is not a number with --decimal {self._chosen}.")
            return readings[self._chosen]
        if len(distinct := set(readings.values())) == 1:
            return distinct.pop()
        if _places(currency) >= 3:
            # Three decimals are normal here, so other rows never make 12.345 into thousands.
            marks = self._seen or {"point"}
            likely = [readings[mark] for mark in marks]
            if len(likely) == 1 and "." in likely[0]:
                return likely[0]
        elif len(self._seen) == 1:
            return readings[next(iter(self._seen))]
        raise BadValue(_ambiguity(readings, currency))


@cache
def _places(currency: str) -> int:
    return len(Money(0, currency).decimal.partition(".")[2])


def _exact(number: str, currency: str) -> int:
    try:
        return Money.of(number, currency).minor
    except BadAmount as error:
        raise BadValue(f"{error}.") from None


def _ambiguity(readings: dict[str, str], currency: str) -> str:
    cause = (
        f"could be {readings['point']} (--decimal point) or {readings['comma']} (--decimal comma)."
    )
    try:
        for reading in readings.values():
            Money.of(reading, currency)
    except BadAmount as error:
        return f"{cause} Note that {error}."
    return cause


def _split(cell: str) -> tuple[str, str]:
    """The number, and whatever stands around it."""
    if not cell:
        raise BadValue("an amount is needed.")
    # NFKC would turn a footnote's ² into a digit.
    odd_digits = any(each.isdigit() and not each.isdecimal() for each in cell)
    if len(cell) > _LONGEST or odd_digits:
        raise BadValue("is not a number.")
    match = _SIGN_AND_NUMBER.fullmatch(unicodedata.normalize("NFKC", cell))
    if not match:
        raise BadValue("is not a number.")
    before, number, after = match.groups()
    if before[-1:].isalpha() and number.startswith("."):
        raise BadValue("the point could end the currency sign or start the decimals.")
    return number, (before + after).strip()


def _readings(number: str) -> dict[str, str]:
    """What the number means under each decimal mark that can read it."""
    readings = {}
    for mark, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(number):
            whole = "".join(filter(str.isdigit, match["whole"]))
            if match["exponent"] and whole != match["whole"]:
                continue
            fraction = f".{match['fraction']}" if match["fraction"] else ""
            readings[mark] = f"{whole or 0}{fraction}{match['exponent'] or ''}"
    return readings


def _plain_sign(sign: str) -> str:
    return re.sub(r"[\s.+\u200e\u200f]", "", unicodedata.normalize("NFKC", sign)).upper()


@cache
def _signs(currency: str) -> set[str]:
    """How the currency is marked abroad and at home. Any other sign contradicts the row."""
    locales = [Locale("en"), Locale("en", "001")]
    with suppress(UnknownLocaleError, ValueError):
        locales.append(Locale.parse(f"und_{currency[:2]}"))
    signs = {_plain_sign(get_currency_symbol(currency, locale)) for locale in locales}
    signs |= {sign.lstrip(ascii_uppercase) for sign in signs}
    signs.add("")
    return {both for sign in signs for both in (sign, sign + currency, currency + sign)}
