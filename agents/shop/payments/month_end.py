"""A period's ledger, tied to each provider's own total."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from agents.shop.payments import books, differences
from agents.shop.payments.books import Books
from agents.shop.payments.plans import PROVIDERS
from approvals.money import Money


@dataclass(frozen=True, kw_only=True)
class Tie:
    """One provider and currency. The last four figures add up to `net`."""

    provider: str
    payments: Money
    reversals: Money
    net: Money
    at_provider: Money | None = None
    elsewhere: Money | None = None
    timing: Money | None = None
    unexplained: Money | None = None


def ties(start: datetime, end: datetime) -> Iterator[Tie]:
    for provider, label in PROVIDERS.items():
        period = books.of_period(provider, start, end)
        has_records = provider in books.WITH_RECORDS
        found = differences.behind(provider, period) if has_records else []
        for currency in sorted({each.currency for side in period for each in side}):
            part = Books(*([each for each in side if each.currency == currency] for side in period))
            figures = _ledger_figures(part)
            if has_records:
                figures |= _provider_figures(part, {each.action_id for each in found})
            yield Tie(
                provider=label, **{name: Money(minor, currency) for name, minor in figures.items()}
            )


def _ledger_figures(part: Books) -> dict[str, int]:
    payments = sum(each.minor for each in part.ours if each.minor > 0)
    net = sum(each.minor for each in part.ours)
    return {"payments": payments, "reversals": net - payments, "net": net}


def _provider_figures(part: Books, differing: set[UUID]) -> dict[str, int]:
    gaps: Counter[str] = Counter(elsewhere=0, timing=0, unexplained=0)
    for sign, side in ((1, part.ours), (-1, part.theirs)):
        for each in side:
            cause = "unexplained" if each.action_id in differing else "timing"
            gaps[cause if each.action_id else "elsewhere"] += sign * each.minor
    return {"at_provider": sum(each.minor for each in part.theirs), **gaps}
