"""Saving the orders of a file: all of them or none."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from typing import TypeVar
from uuid import UUID

from agents.shop import events
from agents.shop.importing.problems import Problem, Problems
from agents.shop.importing.progress import progress
from agents.shop.importing.records import OrderRecord, OrdersFile
from agents.shop.importing.revisions import Reviser
from agents.shop.models import Customer, Order
from agents.shop.orders import bare
from approvals.locks import lock_gate, writing

_BATCH = 500
_FIELDS = [field.attname for field in Order._meta.fields if not field.primary_key]

T = TypeVar("T")


@dataclass
class Counts:
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    customers_renamed: int = 0


def save(file: OrdersFile) -> Counts:
    with writing():
        # Otherwise a refund could be released against a total that this import is lowering.
        lock_gate()
        counts = _Merge(file, write=True).run()
        events.ORDERS_IMPORTED.record(sha256=file.source.sha256, **asdict(counts))
    return counts


def preview(file: OrdersFile) -> Counts:
    """What `save` would count or refuse now. It writes nothing and takes no lock."""
    return _Merge(file, write=False).run()


class _Merge:
    def __init__(self, file: OrdersFile, *, write: bool) -> None:
        self._records = file.records
        self._write = write
        self._counts = Counts()
        self._problems = Problems()
        self._reviser = Reviser(exported_at=file.source.modified_at, problems=self._problems)
        self._customer_ids: dict[str, UUID] = {}
        self._stored_ids: dict[tuple[UUID, str], str] = {}

    def run(self) -> Counts:
        names: dict[str, str] = {}
        for record in self._records:
            names[record.email] = record.customer_name or names.get(record.email, "")
        for people in _batches(progress(names.items(), "Customers", total=len(names))):
            self._merge_customers(dict(people))
        for records in _batches(progress(self._records, "Orders", total=len(self._records))):
            self._merge_orders(records)
        self._problems.refuse_if_any()
        return self._counts

    def _merge_customers(self, names: dict[str, str]) -> None:
        stored = {each.email: each for each in Customer.objects.filter(email__in=names)}
        new = [Customer(email=email, name=names[email]) for email in names if email not in stored]
        renamed = [
            Customer(email=email, name=names[email])
            for email, customer in stored.items()
            if names[email] not in ("", customer.name)
        ]
        self._counts.customers_renamed += len(renamed)
        self._customer_ids |= {each.email: each.pk for each in [*new, *stored.values()]}
        owned = Order.objects.filter(customer__in=[each.pk for each in stored.values()])
        for customer_id, order_id in owned.values_list("customer", "pk"):
            self._stored_ids[customer_id, bare(order_id)] = order_id
        if self._write and (new or renamed):
            Customer.objects.bulk_create(
                new + renamed,
                update_conflicts=True,
                unique_fields=["email"],
                update_fields=["name"],
            )
            # A ticket adds its customer without the gate's lock, and then its id is the one kept.
            added = Customer.objects.filter(email__in=[each.email for each in new])
            self._customer_ids.update(added.values_list("email", "pk"))

    def _merge_orders(self, records: list[OrderRecord]) -> None:
        stored = Order.objects.in_bulk([record.id for record in records])
        changed = []
        for record in records:
            before = stored.get(record.id)
            order = self._reviser.revised(record, before, self._customer_ids[record.email])
            if before is None:
                self._check_is_new(record, order)
                self._counts.created += 1
            elif any(getattr(order, name) != getattr(before, name) for name in _FIELDS):
                self._counts.updated += 1
            else:
                self._counts.unchanged += 1
                continue
            changed.append(order)
        if self._write and not self._problems:
            Order.objects.bulk_create(
                changed, update_conflicts=True, unique_fields=["id"], update_fields=_FIELDS
            )

    def _check_is_new(self, record: OrderRecord, order: Order) -> None:
        """A stored order under a second spelling could be refunded a second time."""
        if twin := self._stored_ids.get((order.customer_id, bare(order.pk))):
            cause = f"this customer already has order {twin}. Spell the id the same way."
            self._problems.add(Problem(cause, record.line, "order_id", record.id))


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH)):
        yield batch
