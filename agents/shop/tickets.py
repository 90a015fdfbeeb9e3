"""Reading a customer's message without a model.

A small refund is paid with nobody looking, so whatever is not plain is asked about, not guessed.
"""

import re
from collections.abc import Sequence
from decimal import Decimal

from agents.amounts import AMOUNT, FIGURE, amounts_in, number
from agents.shop.orders import bare


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


EXCEPTION_REASONS = ["damaged_in_transit", "never_received", "defective_on_arrival"]
REASONS = {
    "damaged_in_transit": _words(
        r"\b(?:damaged|broken|cracked|smashed|shattered|crushed|dented|torn)\b"
    ),
    "never_received": _words(r"(?:never|n.t|not) (?:arrive|receive)|never (?:came|got|showed)"),
    "defective_on_arrival": _words(
        r"defective|faulty|dead on arrival|(?:n.t|not) (?:work|turn on|charge)"
    ),
    "wrong_item": _words(r"wrong (?:item|size|colou?r|model)"),
    "changed_mind": _words(r"changed my mind|no longer (?:need|want)|(?:n.t|not) fit"),
}
_MONEY_BACK = r"refund|money back|reimburs"
_NO = r"(?:\bno|\bnot|n.t|\bnever|\bwithout)\b"
_WANTS_SOMETHING_ELSE = _words(
    rf"{_NO}[^.,;!?]{{0,25}}(?:{_MONEY_BACK}|damaged|broken|faulty)"
    r"|replac|exchange|repair|resend|send (?:me )?(?:a new|another)|\bpolicy\b"
    r"|\b(?:what|how|where|when|if|whether|in case)\b[^.!?]{0,60}(?:refund|broken|damaged)"
)
_STORE_CREDIT = _words(r"\b(?:store|shop|as|in) credit\b")
_A_SHARE = _words(
    r"%|percent|\bhalf\b|\bpartial|\b(?:part|some|one|two|three|\d+) of (?:it|the|them|my)\b"
    r"|(?:refund|reimburse|want|like)(?: me)? \d|(?<![\w#-])\d+ (?:back|refund)"
)
_EVERYTHING = _words(r"\b(?:all|full|whole|everything)\b")

_WORD = re.compile(r"#?\w(?:[\w/.-]*\w)?")
_LIKE_AN_ID = re.compile(r"#\w*\d[\w-]*|[A-Za-z]{1,5}-?\d{3,}[\w-]*")


class Unclear(Exception):
    """The message is a question to put to the customer."""


def asks_for_money(message: str) -> bool:
    """Whether it is a complaint or a request for money, and asks for nothing in its place."""
    asks = reason_in(message) != "other" or re.search(_MONEY_BACK, message, re.IGNORECASE)
    return bool(asks or asks_for_credit(message)) and not _WANTS_SOMETHING_ELSE.search(message)


def asks_for_credit(message: str) -> bool:
    return bool(_STORE_CREDIT.search(message))


def order_in(message: str, owned: Sequence[str]) -> str:
    words = _WORD.findall(AMOUNT.sub(" ", message))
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
    return next((name for name, words in REASONS.items() if words.search(message)), "other")


def mentions_amount(message: str) -> bool:
    return bool(AMOUNT.search(message) or _A_SHARE.search(message))


def amount_in(message: str, currency: str, *, is_answer: bool = False) -> Decimal | None:
    """The one amount that the message names. None means all that is left on the order.

    In the answer to "how much?", a bare number is enough, and naming no amount is not.
    """
    amounts = set(amounts_in(message, currency))
    if is_answer and not amounts:
        amounts = set(map(number, re.findall(rf"(?<![\w#-]){FIGURE}(?!\w| ?%)", message)))
    if len(amounts) == 1 and None not in amounts:
        return amounts.pop()
    means_all = _EVERYTHING.search(message) or not is_answer
    if not amounts and means_all and not _A_SHARE.search(message):
        return None
    raise Unclear(f"How much should it be? Please give one amount in {currency}, or say “all”.")
