"""Paying a released refund or credit, by the route that was part of its terms."""

from agents.shop import sandbox
from agents.shop.payments.plans import Plan
from approvals.calls import Call, NeedsPerson, Receipt


def pay(call: Call) -> Receipt:
    plan = Plan(**call.plan)
    match plan.provider:
        case "stripe":
            from agents.shop.payments import stripe_refunds  # The SDK is slow to import.

            return stripe_refunds.send(call, plan)
        case "person":
            raise _task(call)
        case "ledger":
            return Receipt(reference="")
    return sandbox.pay(
        key=call.key, kind=plan.kind, customer=call.customer, order=call.subject, money=call.payment
    )


def look_up(call: Call) -> Receipt | None:
    plan = Plan(**call.plan)
    if plan.provider == "stripe":
        from agents.shop.payments import stripe_refunds

        return stripe_refunds.look_up(call, plan)
    return sandbox.find(call.key) if plan.provider == "sandbox" else None


def _task(call: Call) -> NeedsPerson:
    return NeedsPerson(
        f"Countersign cannot pay this itself. Refund {call.payment} on order {call.subject} to "
        f"{call.destination}, then record the reference here."
    )
