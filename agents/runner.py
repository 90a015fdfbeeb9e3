"""Runs an agent's function from the top until it finishes or has to wait."""

import logging
from contextlib import suppress
from uuid import UUID

from agents import events, guardrails
from agents.handle import RunHandle
from agents.journal import Diverged, Journal
from agents.leases import Lease, LeaseLost
from agents.live import DatabaseAway, LiveSteps, Suspended
from agents.models import Run
from agents.registry import workflow_named
from agents.stops import RunStopped
from approvals.locks import writing

logger = logging.getLogger(__name__)

_ENDED = {
    Run.Status.COMPLETED: events.RUN_COMPLETED,
    Run.Status.STOPPED: events.RUN_STOPPED,
    Run.Status.FAILED: events.RUN_FAILED,
}


def advance(run_id: UUID) -> None:
    """Of any number of workers given a queued run's id, one advances it."""
    if lease := Lease.claim(run_id):
        with suppress(Suspended, LeaseLost):
            _advance(lease)


def _advance(lease: Lease) -> None:
    run = lease.run
    recorded = list(run.steps.all())
    journal = Journal(recorded, LiveSteps(lease, recorded).carry_out)
    try:
        workflow_named(run.version.workflow).function(RunHandle(run, journal))
        journal.check_all_taken()
    except DatabaseAway as error:
        logger.warning("Run %s was interrupted, and will be resumed: %s", run.pk, error)
    except Diverged as difference:
        _end(lease, Run.Status.FAILED, "diverged", str(difference))
    except RunStopped as stop:
        _end(lease, Run.Status.STOPPED, stop.code, str(stop))
    except Exception as error:
        logger.exception("Run %s failed", run.pk)
        _end(lease, Run.Status.FAILED, "agent_error", f"{type(error).__name__}: {error}")
    else:
        _end(lease, Run.Status.COMPLETED)


def _end(lease: Lease, status: Run.Status, code: str = "", cause: str = "") -> None:
    with writing():
        lease.release(status, code=code, cause=guardrails.redact_note(cause[:2000]))
        _ENDED[status].record(lease.run.about, code=code)
