"""Bringing our books into line with refunds just read from Stripe."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from uuid import UUID

from agents.shop.events import ORDERS_IMPORTED
from agents.shop.models import Order, StripeRefund
from agents.shop.payments.events import REFUND_FOUND
from agents.shop.payments.stripe_api import Refund
from approvals import answers
from approvals.calls import Declined, Pending, Receipt
from approvals.locks import lock_gate, writing
from approvals.models import Action, LedgerEntry, State
from approvals.money import Money
from audit.log import About
from audit.models import Event


def outcome(refund: Refund) -> Receipt:
    """What the refund's status means for its action: a receipt, or `Pending` or `Declined`."""
    evidence = {"reference": refund.id, "status": refund.status, "amount": str(refund.money)}
    if refund.status == "succeeded":
        return Receipt(reference=refund.id)
    if refund.has_failed:
        cause = refund.failure_reason or str(refund.status)
        raise Declined(cause, f"Stripe could not make the refund: {_words(cause)}.", evidence)
    cause = refund.pending_reason or refund.status or "pending"
    raise Pending(
        cause, f"Stripe has the refund and has not made it yet: {_words(cause)}.", evidence
    )


def actions_behind(refunds: Sequence[Refund]) -> dict[str, Action]:
    """By refund id. One that matches no action of ours, or not its amount, was made elsewhere."""
    # A person who refunds in Stripe's dashboard links the refund by recording its id.
    recorded = LedgerEntry.objects.filter(reference__in=[each.id for each in refunds])
    keys: dict[str, UUID] = dict(recorded.values_list("reference", "action"))
    for refund in refunds:
        with suppress(ValueError):
            keys[refund.id] = UUID(refund.action_key)
    sent = Action.objects.exclude(sent_at=None).in_bulk(keys.values())
    return {
        refund.id: action
        for refund in refunds
        if (action := sent.get(keys.get(refund.id))) and action.money == refund.money
        # The ledger has no third entry for a payment that a person reversed in error.
        if refund.has_failed or not (action.state == State.REVERSED and action.rests_on_a_word)
    }


def made_elsewhere(refunds: Sequence[Refund], ours: dict[str, Action]) -> int:
    return sum(each.money.minor for each in refunds if not (each.has_failed or each.id in ours))


def take_in(refunds: Sequence[Refund], *, apart_from: str = "") -> None:
    """Record every refund of one payment, settle our own, and lower what is left on its order.

    `apart_from` is the key of a call whose own worker is about to record its answer.
    """
    ours = actions_behind(refunds)
    with writing():
        if made_elsewhere(refunds, ours):
            _lower_what_is_left(refunds, ours)
        copy(refunds, ours)
    for refund in refunds:
        if (action := ours.get(refund.id)) and str(action.pk) != apart_from:
            settle(action, refund)


def copy(refunds: Sequence[Refund], ours: dict[str, Action]) -> None:
    rows = [
        StripeRefund(
            id=each.id,
            action_id=ours[each.id].pk if each.id in ours else None,
            charge=each.charge or "",
            amount_minor=each.money.minor,
            currency=each.money.currency,
            status=each.status or "",
            created_at=each.created,
        )
        for each in sorted(refunds, key=lambda each: each.id)
    ]
    if rows:
        with writing():
            StripeRefund.objects.bulk_create(
                rows,
                update_conflicts=True,
                unique_fields=["id"],
                update_fields=["status", "action_id"],
            )


def settle(action: Action, refund: Refund) -> None:
    agreed = (State.FAILED, State.REVERSED) if refund.has_failed else (State.SUCCEEDED,)
    if action.state not in agreed or action.rests_on_a_word:
        answers.hear(action.pk, answers.ask(action, partial(outcome, refund)))


def _lower_what_is_left(refunds: Sequence[Refund], ours: dict[str, Action]) -> None:
    lock_gate()
    # An order's figure may be for refunds that Stripe never saw, so it can hide a smaller one.
    # Only a refund that is new to us, and newer than every file, is surely not in it.
    imported = Event.objects.filter(kind=ORDERS_IMPORTED.name).order_by("id").last()
    seen = StripeRefund.objects.in_bulk([each.id for each in refunds])
    newer = [
        each for each in refunds if imported and each.created > imported.at and each.id not in seen
    ]
    first = refunds[0]
    payments = [each for each in (first.charge, first.payment_intent) if each]
    for order in Order.objects.filter(payment_id__in=payments, currency=first.money.currency):
        known = order.refunded_elsewhere_minor
        figure = max(known + made_elsewhere(newer, ours), made_elsewhere(refunds, ours))
        if (news := min(figure, order.total_minor) - known) > 0:
            Order.objects.filter(pk=order.pk).update(refunded_elsewhere_minor=known + news)
            amount = Money(news, order.currency).decimal
            REFUND_FOUND.record(About(subject=order.pk), amount=amount, currency=order.currency)


def _words(code: str) -> str:
    return code.replace("_", " ")
