from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import permission_required
from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from agents import attention, outside, panels, runs, timeline
from agents.forms import MessageForm, RunFilter
from agents.models import Message, Run, Step
from approvals.canonical import digest
from approvals.models import Action
from approvals.models.actions import UNRELEASED
from approvals.pages import TeamRequest, page_of, with_people

operates_runs = permission_required("agents.add_run", raise_exception=True)


@require_safe
def run_list(request: HttpRequest) -> HttpResponse:
    form = RunFilter(request.GET)
    opening = Message.objects.filter(run=OuterRef("pk")).values("text")[:1]
    found = form.runs().select_related("agent").annotate(opening=Subquery(opening))
    page = page_of(request, found.order_by("-created_at"))
    return render(
        request, "agents/runs.html", {"form": form, "page": page, "rows": with_people(page)}
    )


@require_safe
def run_detail(request: HttpRequest, run_id: UUID) -> HttpResponse:
    return render(request, "agents/run.html", _run_context(run_id) | {"form": MessageForm()})


@require_safe
def run_updates(request: HttpRequest, run_id: UUID, seen: int) -> HttpResponse:
    """Only the steps after `seen`, so that those the reader has opened stay open."""
    context = _run_context(run_id, seen=seen)
    if request.GET.get("version") == context["version"]:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    return render(request, "agents/_run_updates.html", context)


@require_POST
@operates_runs
def add_message(request: TeamRequest, run_id: UUID) -> HttpResponse:
    run = get_object_or_404(Run, pk=run_id)
    form = MessageForm(request.POST)
    if form.is_valid():
        try:
            runs.add_customer_message(run_id, form.cleaned_data["message"], user=request.user)
        except runs.BadTicket as error:
            form.add_error("message", str(error))
        else:
            return redirect(run)
    context = _run_context(run_id) | {"form": form}
    return render(request, "agents/run.html", context, status=HTTPStatus.UNPROCESSABLE_ENTITY)


@require_POST
@operates_runs
def operate(request: TeamRequest, run_id: UUID, operation: Callable[..., None]) -> HttpResponse:
    run = get_object_or_404(Run, pk=run_id)
    operation(run_id, user=request.user)
    return redirect(run)


def _run_context(run_id: UUID, *, seen: int = 0) -> dict[str, Any]:
    # The run is read before its steps: if it shows as ended, every step is already there.
    run = get_object_or_404(Run.objects.select_related("agent", "version", "requester"), pk=run_id)
    steps = run.steps.filter(position__gte=seen).select_related("action")
    entries = [timeline.entry(step) for step in steps]
    open_calls = list(Action.objects.writes().open().filter(run_id=run_id))
    seen, stuck = seen + len(entries), attention.cause_of(run)
    unread = _unread(run)
    unheard = list(outside.unrecorded_outcomes(run))
    states = [each.state for each in [*open_calls, *unheard]]
    is_live = run.is_active or run.status == Run.Status.OPEN
    return {
        "run": run,
        "unread": unread,
        "unheard": unheard,
        "person": with_people([run])[0][1],
        "entries": entries,
        "seen": seen,
        "version": digest([seen, run.changed_at, len(unread), stuck, states])[:12],
        "open_calls": open_calls,
        "can_withdraw": is_live or any(each.state in UNRELEASED for each in open_calls),
        "stuck": stuck,
        "suspicions": panels.suspicions(run_id),
    }


def _unread(run: Run) -> list[Message]:
    """Messages that are in no step: those the agent has yet to read, and our notices."""
    if run.status == Run.Status.IMPORTED:
        return []
    read = run.steps.filter(kind=Step.Kind.RECEIVE).count()
    first = run.messages.filter(role=Message.Role.CUSTOMER)[read:].first()
    if first is None:
        return []
    outside_steps = Q(role=Message.Role.CUSTOMER) | Q(text=runs.STILL_WAITING)
    return list(run.messages.filter(outside_steps, pk__gte=first.pk))
