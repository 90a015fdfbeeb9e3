"""The plain orders file: a row for each order."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from agents.shop.importing import files, texts
from agents.shop.importing.amounts import AmountReader
from agents.shop.importing.dates import DateReader
from agents.shop.importing.problems import BadValue, ImportRefused, Problem, Problems
from agents.shop.importing.progress import progress
from agents.shop.importing.records import DETAILS, OrderRecord, OrdersFile
from agents.shop.importing.tables import Row, Table
from agents.shop.models import Customer, Order
from agents.shop.orders import bare

REQUIRED = ("order_id", "customer_email", "total", "currency", "delivered_at")
OPTIONAL = ("customer_name", "refunded", *DETAILS)

T = TypeVar("T")


def read(
    path: Path,
    *,
    encoding: str = "utf-8",
    decimal: str | None = None,
    date_order: str | None = None,
) -> OrdersFile:
    """Every order in the file, or `ImportRefused`. This needs no database."""
    text, source = files.read_text(path, encoding=encoding)
    table = Table(text, required=REQUIRED, optional=OPTIONAL)
    problems = Problems()
    reader = _RowReader(AmountReader(decimal), DateReader(date_order), problems)
    # Misshapen rows wait for the second pass, so that problems come in the file's order.
    for row in progress(table.rows(lambda _: None), "Scanning", total=table.rough_length):
        reader.observe(row)
    rows = progress(table.rows(problems.add), "Reading", total=table.rough_length)
    records = [record for row in rows if (record := reader.read(row))]
    problems.refuse_if_any()
    if not records:
        raise ImportRefused(Problem("The file has a header but no orders."))
    return OrdersFile(source, records, table.ignored_titles)


class _RowReader:
    def __init__(self, amounts: AmountReader, dates: DateReader, problems: Problems) -> None:
        self._amounts = amounts
        self._dates = dates
        self._problems = problems
        self._lines_by_id: dict[str, int] = {}
        self._lines_by_retyped_id: dict[tuple[str, str], int] = {}

    def observe(self, row: Row) -> None:
        self._amounts.observe(row.cells["total"])
        self._amounts.observe(row.cells.get("refunded", ""))
        self._dates.observe(row.cells["delivered_at"])

    def read(self, row: Row) -> OrderRecord | None:
        """Reports each bad cell. A record of a row that has one is not fit to save."""
        order_id = self._cell(row, "order_id", texts.order_id)
        email = self._cell(row, "customer_email", texts.email)
        if order_id:
            self._check_unique(row, order_id, email or "")
        currency = self._cell(row, "currency", texts.currency)
        amounts = self._total_and_refunded(row, currency) if currency else None
        delivered_at = self._cell(row, "delivered_at", self._dates.read)
        name = self._cell(row, "customer_name", partial(texts.for_field, Customer, "name"))
        details = {
            column: self._cell(row, column, partial(texts.for_field, Order, column))
            for column in DETAILS
        }
        if not (order_id and email and currency and amounts):
            return None
        return OrderRecord(
            line=row.line,
            id=order_id,
            email=email,
            customer_name=name or "",
            total_minor=amounts[0],
            refunded_minor=amounts[1],
            currency=currency,
            delivered_at=delivered_at,
            **details,
        )

    def _check_unique(self, row: Row, order_id: str, email: str) -> None:
        first = min(
            self._lines_by_id.setdefault(order_id, row.line),
            # To a ticket, one customer's #A1 and a1 are the same order.
            self._lines_by_retyped_id.setdefault((email, bare(order_id)), row.line),
        )
        if first != row.line:
            self._report(row, "order_id", f"this order is also on line {first}.")

    def _total_and_refunded(self, row: Row, currency: str) -> tuple[int, int] | None:
        total = self._cell(row, "total", lambda cell: self._amounts.read(cell, currency))
        refunded = self._cell(
            row, "refunded", lambda cell: self._amounts.read(cell or "0", currency)
        )
        if total is None:
            return None
        if refunded and refunded.minor > total.minor:
            self._report(row, "refunded", f"is more than the order's total of {total}.")
        return total.minor, refunded.minor if refunded else 0

    def _cell(self, row: Row, column: str, parse: Callable[[str], T]) -> T | None:
        try:
            return parse(row.cells[column]) if column in row.cells else None
        except BadValue as error:
            self._report(row, column, str(error))
            return None

    def _report(self, row: Row, column: str, cause: str) -> None:
        self._problems.add(Problem(cause, row.line, column, row.cells[column]))
