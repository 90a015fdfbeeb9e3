"""The ledger and a provider's own records, read into one shape."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from agents.shop.models import SandboxPayment, StripeRefund
from agents.shop.payments.plans import Provider
from approvals.models import LedgerEntry

WITH_RECORDS: tuple[Provider, ...] = ("stripe", "sandbox")


class Movement(NamedTuple):
    action_id: UUID | None
    """Empty for a refund made elsewhere."""
    minor: int
    currency: str


class Books(NamedTuple):
    ours: list[Movement]
    theirs: list[Movement]


def of_period(provider: Provider, start: datetime, end: datetime) -> Books:
    made = Q(created_at__gte=start, created_at__lt=end)
    return _read(provider, ledger=Q(at__gte=start, at__lt=end), stripe=made, sandbox=made)


def of_actions(provider: Provider, ids: list[UUID]) -> Books:
    ours = Q(action_id__in=ids)
    return _read(provider, ledger=ours, stripe=ours, sandbox=Q(key__in=list(map(str, ids))))


def _read(provider: Provider, *, ledger: Q, stripe: Q, sandbox: Q) -> Books:
    fields = ("action_id", "amount_minor", "currency")
    entries = LedgerEntry.objects.filter(ledger, action__plan__provider=provider)
    theirs: list[Movement] = []
    if provider == "stripe":
        refunds = StripeRefund.objects.filter(stripe, status="succeeded")
        theirs = [Movement(*row) for row in refunds.values_list(*fields)]
    elif provider == "sandbox":
        payments = SandboxPayment.objects.filter(sandbox, kind__in=["refund", "credit"])
        theirs = [Movement(UUID(each.key), each.amount_minor, each.currency) for each in payments]
    return Books([Movement(*row) for row in entries.values_list(*fields)], theirs)
