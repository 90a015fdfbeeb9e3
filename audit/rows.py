"""Events as plain tuples, the same from SQLite and from PostgreSQL.

Building a model instance takes several times as long as checking or exporting it. Seals
are made from these values, so their spelling must never change.
"""

import json
from collections.abc import Generator, Iterator
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from django.core.exceptions import EmptyResultSet
from django.db import connections
from django.db.models import IntegerField, QuerySet, TextField
from django.db.models.functions import Cast

from audit.models import Event

_BATCH = 2000


class Row(NamedTuple):
    id: int
    at: str
    kind: str
    by: str
    user_id: int | None
    agent: str
    run: str | None
    action: str | None
    customer: str
    subject: str
    routine: int
    roles_json: str
    data_json: str


def rows(events: QuerySet[Event], *, most: int | None = None) -> Generator[Row, None, None]:
    """Stream these events in the order of their ids."""
    is_sqlite = connections[events.db].vendor == "sqlite"
    columns = events.order_by("id").values_list(
        *("id", _text("at") if is_sqlite else "at", "kind", "by", "user_id", "agent"),
        *(_text("run_id"), _text("action_id"), "customer", "subject"),
        *(Cast("routine", IntegerField()), _text("roles"), _text("data")),
    )
    moment = _sqlite_moment if is_sqlite else datetime.isoformat
    for pk, at, kind, by, user_id, agent, run, action, *rest in unconverted(columns[:most]):
        if is_sqlite:
            run, action = run and _dashed(run), action and _dashed(action)
        yield Row._make((pk, moment(at), kind, by, user_id, agent, run, action, *rest))


def unconverted(values: QuerySet[Any, Any]) -> Iterator[tuple[Any, ...]]:
    """Stream a `values_list` as the driver returns it."""
    try:
        query = values.query.get_compiler(values.db).as_sql()
    except EmptyResultSet:
        return
    with connections[values.db].chunked_cursor() as cursor:
        cursor.execute(*query)
        while batch := cursor.fetchmany(_BATCH):
            yield from batch


def _text(column: str) -> Cast:
    return Cast(column, TextField())


def _sqlite_moment(stored: Any) -> str:
    return f"{stored.replace(' ', 'T', 1)}+00:00"


@lru_cache(maxsize=1024)
def _dashed(digits: str) -> str:
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def _number(text: str) -> int | float:
    # PostgreSQL gives 1e+16 back as 10000000000000000, and -0.0 as 0.0.
    exact = Decimal(text)
    return int(exact) if exact == exact.to_integral() and exact.adjusted() < 400 else float(exact)


_decode = json.JSONDecoder(parse_float=_number).decode
_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


@lru_cache(maxsize=1024)
def canonical_json(stored: str) -> str:
    """PostgreSQL keeps neither the order of keys nor the spelling of values."""
    try:
        return _encode(_decode(stored))
    except ValueError:
        return stored
