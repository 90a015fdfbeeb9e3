from collections.abc import Callable
from typing import Any

from approvals.models import Action, State
from approvals.money import Money
from approvals.toolbox import TOOLS, noun_for
from audit.log import Kind
from audit.models import Event


def summary_of(action: Action) -> dict[str, Any]:
    """The data that every event about an action carries."""
    money = action.money
    amount = {"amount": money.decimal, "currency": money.currency} if money else {}
    # The name of an unknown tool is a model's free text, which the log must not hold.
    return {"tool": action.tool if action.definition else "", **amount}


def _says(template: str) -> Callable[[Event], str]:
    def wording(event: Event) -> str:
        data = event.data
        call = noun_for(data["tool"])
        if "amount" in data:
            call = f"{Money.of(data['amount'], data['currency'])} {call}"
        if event.subject:
            call += f" for {event.subject}"
        done = "paid" if "amount" in data else "completed"
        if data["tool"] in TOOLS and TOOLS[data["tool"]].is_meter:
            done = "allowed"
        groups = " and ".join(data.get("groups", []))
        if "lowered_from" in data:
            data = data | {"lowered_from": Money.of(data["lowered_from"], data["currency"])}
        return template.format_map({**data, "call": call, "done": done, "groups": groups})

    return wording


ENTERED = {
    State.WAITING: Kind("action.parked", _says("asked {groups} to review the {call}")),
    State.APPROVED: Kind("action.held", _says("put the {call} on hold ({code})")),
    State.RELEASED: Kind("action.released", _says("released the {call}")),
    State.EXECUTING: Kind("action.sent", _says("started the {call}")),
    State.PENDING: Kind("action.deferred", _says("was told that the {call} is pending ({code})")),
    State.UNKNOWN: Kind("action.interrupted", _says("got no answer about the {call} ({code})")),
    State.SUCCEEDED: Kind("action.succeeded", _says("{done} the {call}")),
    State.FAILED: Kind("action.failed", _says("recorded that the {call} failed ({code})")),
    State.REVERSED: Kind("action.reversed", _says("reversed the {call} in the ledger ({code})")),
    State.DENIED: Kind("action.denied", _says("denied the {call} ({code})")),
    State.REJECTED: Kind("action.rejected", _says("rejected the {call}")),
    State.EXPIRED: Kind("action.expired", _says("let the {call} expire undecided")),
    State.CANCELLED: Kind("action.cancelled", _says("cancelled the {call}")),
    State.SIMULATED: Kind("action.simulated", _says("simulated the {call} ({code})")),
}
APPROVED = Kind("action.approved", _says("approved the {call}"))
LOWERED = Kind("action.lowered", _says("lowered a request for {lowered_from} to a {call}"))
REPLAYED = Kind("action.replayed", _says("repeated the {call} and got the first result"), True)
RESENT = Kind("action.resent", _says("sent the {call} again under the same key"))
RESOLVED = Kind("action.resolved", _says("recorded the {call} as {outcome}"))
RETRIED = Kind("action.retried", _says("started a new attempt at the {call}"))
HANDLED = Kind("action.handled", _says("marked the {call} as handled"))

PAUSED = Kind("gate.paused", lambda event: f"paused {event.agent or 'everything'}")
RESUMED = Kind("gate.resumed", lambda event: f"resumed {event.agent or 'everything'}")
