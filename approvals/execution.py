"""Acting on a released call: commit the intent, call out with no transaction, commit the result."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from approvals import canonical, events, ledger, pauses
from approvals.calls import Call, Declined, Inconclusive, NeedsPerson, Pending
from approvals.hooks import hooks
from approvals.locks import writing
from approvals.models import Action, LedgerEntry, Note, State
from approvals.models.actions import MAX_SENDS
from approvals.states import can_move, move
from approvals.toolbox import TOOLS, Tool

logger = logging.getLogger(__name__)

_LONGEST_WAIT_IN_LEASES = 120
_MEANINGS = [(Declined, State.FAILED), (Pending, State.PENDING), (Inconclusive, State.UNKNOWN)]


@dataclass(frozen=True)
class Answer:
    state: State
    code: str = ""
    message: str = ""
    result: Any = None


def execute(action_id: UUID) -> None:
    """Send a released call. Of any number of workers given its id, one does."""
    with writing(outermost=True):
        action = Action.objects.filter(pk=action_id, state=State.RELEASED).locked().first()
        if action is None:
            return
        tool = TOOLS[action.tool]
        action.first_sent_at = action.sent_at = timezone.now()
        _lease(action)
        move(action, State.EXECUTING)
    record(action_id, _send(tool, action))


def recover(action_id: UUID) -> None:
    """Find out what became of a call that is pending, or whose outcome is unknown."""
    with writing(outermost=True):
        unsettled = Action.objects.filter(pk=action_id, state__in=[State.PENDING, State.UNKNOWN])
        action = unsettled.exclude(lease_ends_at__gt=timezone.now()).locked().first()
        if action is None:
            return
        tool = TOOLS[action.tool]
        resend = _may_resend(tool, action)
        if resend and pauses.obstacle(action):
            return  # It may never have arrived, so sending it now could be a first payment.
        if not (resend or tool.look_up) or action.code == NeedsPerson.CODE:
            action.due_at = None  # Only a person can settle it.
            action.save()
            return
        _lease(action)
        if resend:
            action.sent_at = timezone.now()  # This may be the attempt that pays.
            events.RESENT.record(action.about, **events.summary_of(action))
        action.save()
    record(action_id, _send(tool, action) if resend else look_up(tool, action))


def give_up_on_worker(action_id: UUID) -> None:
    """The lease ran out in mid-call. The call may or may not have arrived."""
    with writing():
        now = timezone.now()
        abandoned = Action.objects.filter(state=State.EXECUTING, lease_ends_at__lte=now)
        if action := abandoned.filter(pk=action_id).locked().first():
            action.lease_ends_at, action.due_at = None, now
            message = "The worker stopped before it recorded an answer."
            move(action, State.UNKNOWN, code="interrupted", message=message)


def record(action_id: UUID, answer: Answer) -> None:
    """Commit an answer with its ledger entry and event. A repeated answer changes nothing."""
    with writing():
        action = Action.objects.locked().get(pk=action_id)
        state = State.SIMULATED if action.dry_run and answer.state == "succeeded" else answer.state
        if action.is_open:
            action.lease_ends_at = None
            leases = min(2 ** min(action.attempts, 20) / 8, _LONGEST_WAIT_IN_LEASES)
            action.due_at = timezone.now() + settings.LEASE * leases
        is_news = can_move(action, state) and not _is_older_word(action, answer)
        if not (is_news or (action.is_open and action.state == state and answer.code)):
            action.save(update_fields=["lease_ends_at", "due_at"])
            return
        said = hooks.screened(action, canonical.plain([answer.message, answer.result]))
        message, action.result = said
        if not is_news:
            action.code, action.message = answer.code[:64], message
            action.save()
            return
        if state == State.SUCCEEDED and action.money:
            ledger.post(action, LedgerEntry.Kind.PAYMENT)
            if action.lowered_from:
                message = f"A reviewer lowered {action.lowered_from} to {action.money}."
        move(action, state, code=answer.code[:64], message=message)


def reverse(action_id: UUID, *, code: str, message: str, evidence: object = None) -> None:
    """A payment that succeeded has since failed at the provider. Safe to report twice."""
    with writing():
        action = Action.objects.locked().get(pk=action_id)
        if action.money and can_move(action, State.REVERSED):
            ledger.post(action, LedgerEntry.Kind.REVERSAL)
            message, evidence = hooks.screened(action, canonical.plain([message, evidence]))
            action.result, action.handled_at = evidence or action.result, None
            move(action, State.REVERSED, code=code[:64], message=message)


def _is_older_word(action: Action, answer: Answer) -> bool:
    """A payment never recovers from failing, so news of its success was read before that."""
    failed, reported = (canonical.plain(each) for each in (action.result, answer.result))
    if action.state != State.FAILED or not (
        isinstance(failed, dict) and isinstance(reported, dict)
    ):
        return False
    return "reference" in failed and failed["reference"] == reported.get("reference")


def _lease(action: Action) -> None:
    action.attempts += 1
    action.lease_ends_at = action.due_at = timezone.now() + settings.LEASE


def _may_resend(tool: Tool, action: Action) -> bool:
    if action.state != State.UNKNOWN or action.attempts >= MAX_SENDS:
        return False
    if tool.effect.read_only:
        return True
    if tool.key_lifetime is None or action.first_sent_at is None:
        return False
    # The key must still be honoured when this attempt ends, not only when it starts.
    return timezone.now() + settings.LEASE < action.first_sent_at + tool.key_lifetime


def _call(tool: Tool, action: Action) -> Call:
    notes = Note.objects.filter(decision__action=action).order_by("pk")
    return Call(
        answer="\n\n".join(map(str, notes)) if tool.wants_answer else "",
        key=str(action.pk),
        customer=action.customer,
        subject=action.subject,
        destination=action.destination,
        money=action.money,
        plan=action.plan,
        is_resend=action.attempts > 1,
        timeout_seconds=settings.CALL_TIMEOUT.total_seconds(),
    )


def _send(tool: Tool, action: Action) -> Answer:
    return ask(action, lambda: tool.perform(_call(tool, action), action.effective_arguments))


def look_up(tool: Tool, action: Action) -> Answer:
    answer = ask(action, lambda: tool.look_up and tool.look_up(_call(tool, action)))
    if answer.state == State.SUCCEEDED and answer.result is None:
        return Answer(State.UNKNOWN)  # Finding nothing proves no failure.
    return answer


def ask(action: Action, request: Callable[[], object]) -> Answer:
    try:
        return Answer(State.SUCCEEDED, result=request())
    except (Declined, Pending, Inconclusive) as said:
        state = next(state for kind, state in _MEANINGS if isinstance(said, kind))
        return Answer(state, said.code, said.message, said.evidence)
    except Exception as error:  # noqa: BLE001 - any error leaves the outcome open
        # The error's text may hold a secret, so only the screened copy on the action keeps it.
        logger.warning("%s raised %s on action %s", action.tool, type(error).__name__, action.pk)
        state = State.FAILED if action.read_only else State.UNKNOWN
        return Answer(state, "tool_error", f"{type(error).__name__}: {error}"[:2000])
