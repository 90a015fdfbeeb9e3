from http import HTTPStatus
from uuid import UUID

from django.contrib.auth.decorators import permission_required
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from approvals import attention, follow_ups
from approvals.decisions import DecisionRefused
from approvals.forms import OutcomeForm
from approvals.models import Action
from approvals.pages import TeamRequest
from approvals.views.approval import STATUS, page

handles_actions = permission_required("approvals.handle_action", raise_exception=True)


@require_POST
@handles_actions
def mark_handled(request: TeamRequest, action_id: UUID) -> HttpResponse:
    action = get_object_or_404(Action, pk=action_id)
    attention.mark_handled(action_id, user=request.user)
    return redirect(action)


@require_POST
@handles_actions
def check_again(request: TeamRequest, action_id: UUID) -> HttpResponse:
    action = get_object_or_404(Action, pk=action_id)
    found = follow_ups.check_again(action_id)
    action.refresh_from_db()
    return page(request, action, found=found)


@require_POST
def record_outcome(request: TeamRequest, action_id: UUID) -> HttpResponse:
    action = get_object_or_404(Action, pk=action_id)
    form = OutcomeForm(request.POST)
    if not form.is_valid():
        return page(request, action, outcome_form=form, status=HTTPStatus.UNPROCESSABLE_ENTITY)
    try:
        follow_ups.record_outcome(action_id, user=request.user, **form.cleaned_data)
    except DecisionRefused as refusal:
        action.refresh_from_db()
        form.add_error(None, str(refusal))
        return page(request, action, outcome_form=form, status=STATUS[type(refusal)])
    return redirect(action)


@require_POST
def try_again(request: TeamRequest, action_id: UUID) -> HttpResponse:
    action = get_object_or_404(Action, pk=action_id)
    try:
        return redirect(follow_ups.try_again(action_id, user=request.user))
    except DecisionRefused as refusal:
        return page(request, action, found=str(refusal), status=STATUS[type(refusal)])


@require_POST
@handles_actions
def ask_again(request: TeamRequest, action_id: UUID) -> HttpResponse:
    action = get_object_or_404(Action, pk=action_id)
    try:
        return redirect(follow_ups.ask_again(action_id, user=request.user))
    except DecisionRefused as refusal:
        return page(request, action, refused=str(refusal), status=STATUS[type(refusal)])
