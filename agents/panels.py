"""What the approval page shows about the run behind a request."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.db.models import Q

from agents.guardrails.injection import SIGNALS
from agents.models import Flag, Run, Step
from agents.tools import get_policy
from approvals.hooks import Panel
from approvals.models import Action


def for_action(action: Action) -> Iterator[Panel]:
    if found := suspicions(action.run_id):
        yield Panel("warning", "agents/_flags.html", {"suspicions": found})
    if run := Run.objects.filter(pk=action.run_id).first():
        if run.status == Run.Status.CANCELLED and action.is_open:
            yield Panel("warning", "agents/_withdrawn.html", {"action": action})
        yield Panel("main", "agents/_conversation.html", {"run": run})
        if passages := _passages_read_before(action, run):
            yield Panel("main", "agents/_passages.html", {"passages": passages})


def suspicions(run_id: UUID) -> list[dict[str, Any]]:
    """One entry for each flagged source: what was noticed, and the first passage."""
    by_source: dict[str, dict[str, Any]] = {}
    for flag in Flag.objects.filter(run_id=run_id):
        entry = by_source.setdefault(
            flag.source, {"source": flag.source, "excerpt": flag.excerpt, "signs": {}}
        )
        entry["signs"][flag.signal] = SIGNALS[flag.signal].explanation
    return list(by_source.values())


def _passages_read_before(action: Action, run: Run) -> list[dict[str, Any]]:
    steps = run.steps.filter(
        Q(kind=Step.Kind.RETRIEVE) | Q(kind=Step.Kind.WAIT, action__tool=get_policy.name),
        stop_code="",
        at__lte=action.created_at,
    )
    found = (step.result["result"] if step.action_id else step.result for step in steps)
    return list({passage["sha256"]: passage for passage in found if passage}.values())
