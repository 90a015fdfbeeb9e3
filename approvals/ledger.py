"""Posting to the ledger and reading it."""

from collections.abc import Iterator
from itertools import islice

from django.db.models import QuerySet, Sum

from approvals.hooks import hooks
from approvals.models import Action, LedgerEntry
from approvals.money import Money
from audit import compiled

COLUMNS = [
    *("action", "kind", "tool", "subject", "customer", "amount", "currency", "at"),
    *("reference", "approved_by", "reason"),
]
_BATCH = 500


def post(action: Action, kind: LedgerEntry.Kind) -> None:
    sign = -1 if kind == LedgerEntry.Kind.REVERSAL else 1
    receipt = action.result if isinstance(action.result, dict) else {}
    entry = LedgerEntry(
        action=action,
        kind=kind,
        tool=action.tool,
        subject=action.subject,
        customer=action.customer,
        amount_minor=sign * (action.amount_minor or 0),
        currency=action.currency,
        reference=str(receipt.get("reference", ""))[:255],
    )
    compiled.insert(entry)


def totals(entries: QuerySet[LedgerEntry]) -> list[Money]:
    sums = entries.order_by("currency").values_list("currency").annotate(total=Sum("amount_minor"))
    return [Money(total, currency) for currency, total in sums]


def rows(entries: QuerySet[LedgerEntry] | None = None) -> Iterator[dict[str, str]]:
    """Entries in their public form, oldest first."""
    chosen = LedgerEntry.objects.all() if entries is None else entries
    ordered = chosen.prefetch_related("action__decisions__user").order_by("id").iterator(_BATCH)
    while batch := list(islice(ordered, _BATCH)):
        people = hooks.customers.people(entry.customer for entry in batch)
        for entry in batch:
            person = people.get(entry.customer)
            yield {
                "action": str(entry.action_id),
                "kind": entry.kind,
                "tool": entry.tool,
                "subject": entry.subject,
                "customer": person.email if person else entry.customer,
                "amount": entry.money.decimal,
                "currency": entry.currency,
                "at": entry.at.isoformat(),
                "reference": entry.reference,
                "approved_by": entry.action.deciders,
                "reason": entry.reason,
            }
