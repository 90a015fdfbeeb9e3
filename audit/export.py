"""The log as JSON Lines, CSV or logfmt, streamed in flat memory."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from django.db.models import QuerySet

from audit.models import Event
from audit.spreadsheets import csv_lines

Row = dict[str, Any]
COLUMNS = "id at kind by actor roles agent run action customer subject data".split()  # noqa: SIM905
_BARE_VALUE = re.compile(r"[\w.:+@/#-]+", re.ASCII)


def export(events: QuerySet[Event], format_name: str) -> Iterator[str]:
    ordered = events.select_related("user").order_by("id").iterator(chunk_size=2000)
    return FORMATS[format_name](map(_row, ordered))


def _row(event: Event) -> Row:
    return {
        "id": event.pk,
        "at": event.at.isoformat(),
        "kind": event.kind,
        "by": event.by,
        "actor": event.actor,
        "roles": event.roles,
        "agent": event.agent,
        "run": event.run_id and str(event.run_id),
        "action": event.action_id and str(event.action_id),
        "customer": event.customer,
        "subject": event.subject,
        "data": event.data,
    }


def _jsonl(rows: Iterable[Row]) -> Iterator[str]:
    return (json.dumps(row) + "\n" for row in rows)


def _csv(rows: Iterable[Row]) -> Iterator[str]:
    flat = (row | {"roles": _text(row["roles"]), "data": _text(row["data"])} for row in rows)
    return csv_lines(COLUMNS, flat)


def _logfmt(rows: Iterable[Row]) -> Iterator[str]:
    for row in rows:
        data = row.pop("data")
        pairs = row | {f"data.{name}": value for name, value in sorted(data.items())}
        texts = ((name, _text(value)) for name, value in pairs.items() if value is not None)
        yield " ".join(f"{name}={_quoted(text)}" for name, text in texts if text) + "\n"


def _text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


def _quoted(text: str) -> str:
    return text if _BARE_VALUE.fullmatch(text) else json.dumps(text)


FORMATS: dict[str, Callable[[Iterable[Row]], Iterator[str]]] = {
    "jsonl": _jsonl,
    "csv": _csv,
    "logfmt": _logfmt,
}
