"""One worker's right to advance a run."""

from typing import Any, Self
from uuid import UUID

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from agents.hooks import run_settled
from agents.journal import Unwind
from agents.models import Run
from approvals.locks import writing


class LeaseLost(Unwind):
    """The run was withdrawn, or given to another worker while this one was slow."""


class Lease:
    def __init__(self, run: Run) -> None:
        self.run = run

    @classmethod
    def claim(cls, run_id: UUID) -> Self | None:
        now = timezone.now()
        with writing(outermost=True):
            queued = Run.objects.filter(pk=run_id, status=Run.Status.QUEUED)
            claimed = queued.exclude(retry_at__gt=now).update(
                retry_at=None,
                status=Run.Status.RUNNING,
                claims=F("claims") + 1,
                changed_at=now,
                due_at=now + settings.LEASE,
            )
            if not claimed:
                return None
            return cls(Run.objects.select_related("agent__policy", "version").get(pk=run_id))

    def renew(self, **changes: Any) -> None:
        """Write to the run's row and lock it. If it is no longer ours, undo the transaction."""
        self._update(due_at=timezone.now() + settings.LEASE, **changes)

    def release(self, status: Run.Status, **changes: Any) -> None:
        self._update(status=status, changed_at=timezone.now(), **{"due_at": None, **changes})
        if status not in Run.ACTIVE:
            run_settled(self.run)

    def _update(self, **changes: Any) -> None:
        ours = Run.objects.filter(pk=self.run.pk, status=Run.Status.RUNNING, claims=self.run.claims)
        if not ours.update(crashes=0, **changes):
            raise LeaseLost
        for name, value in changes.items():
            setattr(self.run, name, value)
