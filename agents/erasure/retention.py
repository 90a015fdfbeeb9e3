"""Erasing the traces of runs that ended longer ago than the retention period."""

from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from agents.erasure import events
from agents.erasure.text import erase_runs
from agents.models import Run
from approvals.locks import lock_gate, writing
from approvals.models import Action, State
from approvals.models.actions import OPEN, PAID_TWICE

# Few, because the gate waits meanwhile.
RUNS_A_BATCH = 20
RUNS_A_TURN = 5000

_ENDED = [Run.Status.COMPLETED, Run.Status.CANCELLED, Run.Status.IMPORTED, Run.Status.LISTENING]
_ENDED_BADLY = [Run.Status.STOPPED, Run.Status.FAILED]
_TO_FOLLOW_UP = Q(handled_at=None, read_only=False) & (
    Q(state__in=[State.FAILED, State.REVERSED, State.EXPIRED, State.DENIED]) | Q(code=PAID_TWICE)
)


def expire() -> int:
    """Erase the oldest traces that are due, and return how many."""
    if not (days := settings.TRACE_RETENTION_DAYS):
        return 0
    due = _due(timezone.now() - timedelta(days=days))
    run_ids = list(due.order_by("changed_at").values_list("pk", flat=True)[:RUNS_A_TURN])
    batches = (run_ids[at : at + RUNS_A_BATCH] for at in range(0, len(run_ids), RUNS_A_BATCH))
    return sum(_expire(due, batch, days) for batch in batches)


def _expire(due: QuerySet[Run], batch: list[UUID], days: int) -> int:
    with writing():
        lock_gate()
        list(Action.objects.filter(run_id__in=batch).order_by("pk").locked().values_list("pk"))
        # Asked again under the locks: a customer may have written since.
        still_due = due.filter(pk__in=batch).order_by("pk").select_for_update(no_key=True)
        if run_ids := list(still_due.values_list("pk", flat=True)):
            erase_runs(run_ids)
            events.TRACES_EXPIRED.record(runs=len(run_ids), days=days)
    return len(run_ids)


def _due(before: datetime) -> QuerySet[Run]:
    """Whatever still waits for a person keeps its text, however old."""
    needed = Action.objects.filter(
        Q(state__in=OPEN) | Q(changed_at__gte=before) | _TO_FOLLOW_UP, run_id=OuterRef("pk")
    )
    return Run.objects.filter(
        Q(status__in=_ENDED) | Q(status__in=_ENDED_BADLY, handled_at__isnull=False),
        ~Exists(needed),
        changed_at__lt=before,
        erased_at=None,
    )
