"""Refunding through Stripe. Only an answer that proves nothing was paid counts as a failure."""

import stripe

from agents.shop.payments import stripe_records
from agents.shop.payments.plans import Plan
from agents.shop.payments.stripe_api import Refund, Stripe, explain
from approvals.calls import Call, Coded, Declined, Inconclusive, Pending, Receipt
from approvals.models.actions import SPENT
from approvals.money import Money

# Stripe gives these only after it has checked the key, so they hold for every attempt under it.
_REFUSED = (stripe.InvalidRequestError, stripe.CardError)
_NOT_LET_IN = (stripe.AuthenticationError, stripe.PermissionError)


def send(call: Call, plan: Plan) -> Receipt:
    try:
        api = Stripe(seconds=call.timeout_seconds)
        refund = _check_payment(api, call, plan)
    except Declined as objection:
        raise _unsent(call, objection) from None
    except (*_REFUSED, *_NOT_LET_IN) as error:
        raise _unsent(call, _as(Declined, error)) from None
    except stripe.StripeError as error:
        raise _as(Inconclusive, error) from None
    refund = refund or _create(api, call, plan)
    stripe_records.copy([refund], stripe_records.actions_behind([refund]))
    return stripe_records.outcome(refund)


def look_up(call: Call, plan: Plan) -> Receipt | None:
    try:
        refunds = Stripe(seconds=call.timeout_seconds).refunds_of(plan.payment_id)
    except stripe.StripeError as error:
        raise _as(Inconclusive, error) from None
    stripe_records.take_in(refunds, apart_from=call.key)
    own = _own(refunds, call)
    return stripe_records.outcome(own) if own else None


def _check_payment(api: Stripe, call: Call, plan: Plan) -> Refund | None:
    """Read the payment afresh. Returns this call's refund if an earlier attempt made it."""
    refunds = api.refunds_of(plan.payment_id)
    ours = stripe_records.actions_behind(refunds)
    stripe_records.take_in(refunds, apart_from=call.key)
    if own := _own(refunds, call):
        return own
    if (elsewhere := stripe_records.made_elsewhere(refunds, ours)) > plan.refunded_elsewhere_minor:
        found = Money(elsewhere, refunds[0].money.currency)
        raise Declined("refunded_elsewhere", f"Stripe shows {found} refunded outside Countersign.")
    if any(
        each.id in ours and ours[each.id].state not in SPENT
        for each in refunds
        if not each.has_failed
    ):
        raise Declined("paid_already", "An earlier attempt that was taken to have failed was paid.")
    charge = api.charge(plan.payment_id)
    if charge is None:
        raise Declined("not_charged", "Stripe has no charge for this payment.")
    if (currency := charge.currency.upper()) != call.payment.currency:
        raise Declined(
            "wrong_currency",
            f"The order is in {call.payment.currency}, but its charge is in {currency}.",
        )
    if api.is_in_dispute(charge):
        raise Declined("disputed", "The customer has disputed this charge with their bank.")
    return None


def _create(api: Stripe, call: Call, plan: Plan) -> Refund:
    try:
        return api.refund(plan.payment_id, call.payment, key=call.key)
    except stripe.StripeError as error:
        if _code(error) == "approval_required":
            raise _as(Pending, error) from None  # Stripe may yet pay it, after its own approval.
        if isinstance(error, _NOT_LET_IN):
            raise _unsent(call, _as(Declined, error)) from None
        raise _as(Declined if isinstance(error, _REFUSED) else Inconclusive, error) from None


def _own(refunds: list[Refund], call: Call) -> Refund | None:
    return next((each for each in refunds if each.action_key == call.key), None)


def _unsent(call: Call, objection: Coded) -> Coded:
    """This attempt sent nothing. That proves a failure only if there was no attempt before it."""
    kind = Inconclusive if call.is_resend else Declined
    return kind(objection.code, objection.message, objection.evidence)


def _as(kind: type[Coded], error: stripe.StripeError) -> Coded:
    evidence = {"http_status": error.http_status, "request_id": error.request_id}
    known = {name: value for name, value in evidence.items() if value}
    return kind(_code(error) or "stripe_error", explain(error), known)


def _code(error: stripe.StripeError) -> str:
    return str(error.code or getattr(error.error, "code", None) or "")
