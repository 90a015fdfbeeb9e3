"""Telling Countersign's own refunds from the rest of a file's `refunded` figure."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from django.db.models import Max, Q

from agents.shop.orders import REFUND_TOOL
from approvals.models import Action, LedgerEntry
from approvals.models.actions import SPENT


class _Sent(NamedTuple):
    amount_minor: int
    sent_at: datetime
    paid_at: datetime | None
    undone_at: datetime | None


class OwnRefunds:
    def __init__(self) -> None:
        sent = Action.objects.filter(tool=REFUND_TOOL, dry_run=False, sent_at__isnull=False)
        payment = Q(entries__kind=LedgerEntry.Kind.PAYMENT)
        reversal = Q(entries__kind=LedgerEntry.Kind.REVERSAL)
        rows = sent.values("id", "subject", "amount_minor", "state", "sent_at", "changed_at")
        self._by_order: dict[str, list[_Sent]] = defaultdict(list)
        for row in rows.annotate(
            paid_at=Max("entries__at", filter=payment),
            reversed_at=Max("entries__at", filter=reversal),
        ):
            undone_at = None if row["state"] in SPENT else row["reversed_at"] or row["changed_at"]
            sent_at = row["sent_at"] or row["changed_at"]
            refund = _Sent(row["amount_minor"] or 0, sent_at, row["paid_at"], undone_at)
            self._by_order[row["subject"]].append(refund)

    def elsewhere(self, order_id: str, *, stated: int, known: int, at: datetime) -> int:
        """The refunds that others made, if the file was written `at`. Never less than `known`."""
        unsettled = []
        for refund in self._by_order.get(order_id, ()):
            if refund.undone_at and refund.undone_at <= at:
                continue
            if refund.paid_at and refund.paid_at <= at:
                stated -= refund.amount_minor
            elif refund.sent_at <= at:
                unsettled.append(refund.amount_minor)
        # One that was on its way is in the figure whole or not at all. If it fits, it is taken to
        # be there: the next export can raise the result, but nothing could lower it.
        for amount in sorted(unsettled, reverse=True):
            if stated - amount >= known:
                stated -= amount
        return max(stated, known)
