"""The runs that belong in Needs attention."""

from django.db.models import Q, QuerySet

from agents.models import Run
from approvals.attention import NO_WORKER, stalled_before
from approvals.hooks import Stuck


class StuckRuns:
    def count(self) -> int:
        return _stuck().count()

    def oldest(self, most: int) -> list[Stuck]:
        return [
            Stuck(
                title=f"{run} of {run.agent}",
                cause=_cause(run),
                status=run.get_status_display(),
                url=run.get_absolute_url(),
                customer=run.customer,
                since=run.changed_at,
            )
            for run in _stuck().select_related("agent").order_by("changed_at")[:most]
        ]


def cause_of(run: Run) -> str:
    """Why the run is stuck; empty if it is not."""
    return _cause(run) if _stuck().filter(pk=run.pk).exists() else ""


def _cause(run: Run) -> str:
    return NO_WORKER if run.is_active else run.cause


def _stuck() -> QuerySet[Run]:
    before = stalled_before()
    return Run.objects.filter(
        Q(status__in=[Run.Status.STOPPED, Run.Status.FAILED], handled_at=None, dry_run=False)
        | Q(status=Run.Status.QUEUED, changed_at__lt=before, retry_at=None)
        | Q(status=Run.Status.QUEUED, retry_at__lt=before)
        | Q(status=Run.Status.RUNNING, due_at__lt=before)
    )
