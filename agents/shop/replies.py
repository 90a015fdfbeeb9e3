"""What the customer is told. A reviewer's note and the rules' wording stay inside the team."""

from approvals.models import State
from approvals.money import Money
from approvals.outcomes import Outcome

HANDED_OFF = "I have passed your message to a colleague, who will answer here."
ONLY_REFUNDS = "I can help with refunds. If you would like one, tell me what went wrong."

_DENIALS = {
    "not_found": "I can't find that order under your email address. Please check its number.",
    "already_refunded": "That order has already been refunded in full.",
    "outside_window": "I'm sorry, that order is outside our refund window.",
    "duplicate_open": "We already have this request and are working on it.",
}
_EXPLAINS_ITSELF = (
    "exceeds_refundable",
    "invalid_arguments",
    "item_not_found",
    "item_already_refunded",
)


def about(outcome: Outcome, *, noun: str = "refund") -> str:
    match outcome.status:
        case State.SUCCEEDED:
            money = Money.of(outcome.amount or "0", outcome.currency or "")
            return f"Your {noun} of {money} has been issued."
        case State.DENIED if outcome.code in _EXPLAINS_ITSELF:
            return f"I can't issue that {noun}. {outcome.message}"
        case State.DENIED:
            return _DENIALS.get(outcome.code, f"I'm sorry, I can't issue this {noun}.")
        case State.REJECTED:
            return f"I'm sorry, our team reviewed this {noun} and could not approve it."
        case State.SIMULATED:
            return f"Dry run: no {noun} was issued. {outcome.message}"
        case _:
            return f"This {noun} has not gone through. A colleague will follow it up with you."
