"""The ledger beside a provider's own records."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from agents.shop.models import SandboxPayment, StripeRefund
from agents.shop.payments.plans import PROVIDERS, Provider
from approvals.models import Action, LedgerEntry
from approvals.money import Money

WITH_RECORDS: tuple[Provider, ...] = ("stripe", "sandbox")
_CHUNK = 500


class Movement(NamedTuple):
    action_id: UUID | None
    minor: int
    currency: str
    at: datetime


@dataclass(frozen=True)
class Difference:
    action_id: UUID
    ledger: Money
    provider: Money

    def __str__(self) -> str:
        return f"The ledger has {self.ledger} for it, and the provider has {self.provider}."


@dataclass(frozen=True, kw_only=True)
class Tie:
    """One provider and currency over a period. The last four figures add up to `net`."""

    provider: str
    payments: Money
    reversals: Money
    net: Money
    at_provider: Money | None = None
    elsewhere: Money | None = None
    timing: Money | None = None
    unexplained: Money | None = None


def differences(provider: Provider, start: datetime, end: datetime) -> list[Difference]:
    """The actions of this period on whose all-time total the two sides disagree."""
    moved = [*_posted(provider, _within(start, end)), *_recorded(provider, start, end)]
    ids = list({each.action_id for each in moved if each.action_id})
    chunks = (ids[first : first + _CHUNK] for first in range(0, len(ids), _CHUNK))
    return [difference for chunk in chunks for difference in _compare(provider, chunk)]


def ties(start: datetime, end: datetime) -> Iterator[Tie]:
    for provider in PROVIDERS:
        posted = _posted(provider, _within(start, end))
        recorded = _recorded(provider, start, end)
        disputed = {each.action_id for each in differences(provider, start, end)}
        for currency in sorted({each.currency for each in [*posted, *recorded]}):
            ours, theirs = (
                [m for m in side if m.currency == currency] for side in (posted, recorded)
            )
            yield _tie(provider, currency, ours, theirs, disputed)


def _tie(
    provider: Provider,
    currency: str,
    ours: list[Movement],
    theirs: list[Movement],
    disputed: set[UUID],
) -> Tie:
    figures = {
        "payments": sum(each.minor for each in ours if each.minor > 0),
        "reversals": sum(each.minor for each in ours if each.minor < 0),
        "net": sum(each.minor for each in ours),
    }
    if provider in WITH_RECORDS:
        gaps: Counter[str] = Counter()
        for sign, side in ((1, ours), (-1, theirs)):
            for each in side:
                cause = "unexplained" if each.action_id in disputed else "timing"
                gaps[cause if each.action_id else "elsewhere"] += sign * each.minor
        figures |= {name: gaps[name] for name in ("elsewhere", "timing", "unexplained")}
        figures["at_provider"] = sum(each.minor for each in theirs)
    return Tie(
        provider=PROVIDERS[provider],
        **{name: Money(minor, currency) for name, minor in figures.items()},
    )


def _compare(provider: Provider, ids: list[UUID]) -> Iterator[Difference]:
    if provider not in WITH_RECORDS:
        return
    ledger, recorded = Counter[UUID | None](), Counter[UUID | None]()
    currencies = {}
    for totals, side in (
        (ledger, _posted(provider, Q(action__in=ids))),
        (recorded, _movements(provider, keys=ids)),
    ):
        for each in side:
            totals[each.action_id] += each.minor
            currencies[each.action_id] = each.currency
    # An open action is between the two sides by nature, and is in Needs attention already.
    still_open = set(Action.objects.filter(pk__in=ids).open().values_list("pk", flat=True))
    for key in ids:
        if ledger[key] != recorded[key] and key not in still_open:
            yield Difference(
                key, Money(ledger[key], currencies[key]), Money(recorded[key], currencies[key])
            )


def _within(start: datetime, end: datetime) -> Q:
    return Q(at__gte=start, at__lt=end)


def _posted(provider: Provider, which: Q) -> list[Movement]:
    entries = LedgerEntry.objects.filter(which, action__plan__provider=provider)
    return [
        Movement(*row) for row in entries.values_list("action", "amount_minor", "currency", "at")
    ]


def _recorded(provider: Provider, start: datetime, end: datetime) -> list[Movement]:
    return _movements(provider, period=Q(created_at__gte=start, created_at__lt=end))


def _movements(
    provider: Provider, *, period: Q | None = None, keys: list[UUID] | None = None
) -> list[Movement]:
    fields = ("amount_minor", "currency", "created_at")
    if provider == "stripe":
        refunds = StripeRefund.objects.filter(period or Q(action_id__in=keys), status="succeeded")
        return [Movement(*row) for row in refunds.values_list("action_id", *fields)]
    if provider == "sandbox":
        payments = SandboxPayment.objects.filter(period or Q(key__in=list(map(str, keys or []))))
        rows = _of_the_shop(payments).values_list("key", *fields)
        return [Movement(UUID(key), *rest) for key, *rest in rows]
    return []


def _of_the_shop(payments: QuerySet[SandboxPayment]) -> QuerySet[SandboxPayment]:
    return payments.filter(kind__in=["refund", "credit"])
