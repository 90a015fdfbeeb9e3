"""After a call has gone wrong: asking the provider again, a person's word, and a new attempt."""

from collections.abc import Callable
from uuid import UUID, uuid5

from django.contrib.auth.models import User
from django.utils import timezone

from approvals import canonical, events, execution
from approvals.calls import NeedsPerson
from approvals.decisions import Invalid, NotAllowed, Overtaken
from approvals.execution import Answer
from approvals.hooks import hooks
from approvals.judging import judge_and_route
from approvals.locks import lock_gate, writing
from approvals.models import Action, Resolution, State

CAN_BE_CHECKED = (State.UNKNOWN, State.PENDING, State.FAILED, State.SUCCEEDED)
CAN_BE_RETRIED = (State.FAILED, State.REVERSED, State.EXPIRED)


def may_settle(user: User) -> bool:
    """Through a group only: as with approving, being a superuser is not enough."""
    return user.is_active and user.groups.filter(permissions__codename="settle_action").exists()


def can_be_checked(action: Action) -> bool:
    has_look_up = bool(action.definition and action.definition.look_up)
    by_hand = action.code == NeedsPerson.CODE
    return has_look_up and bool(action.sent_at) and action.state in CAN_BE_CHECKED and not by_hand


def recordable_outcomes(action: Action) -> list[State]:
    """What a person may vouch for. A provider that says "pending" will speak for itself."""
    if action.state == State.UNKNOWN or action.code == NeedsPerson.CODE:
        return [State.SUCCEEDED, State.FAILED]
    on_their_word = action.state == State.SUCCEEDED and action.money and action.resolutions.exists()
    return [State.REVERSED] if on_their_word else []


def can_be_retried(action: Action) -> bool:
    retried = Action.objects.filter(retry_of=action).exists()
    return action.state in CAN_BE_RETRIED and not (action.read_only or action.dry_run or retried)


def check_again(action_id: UUID) -> str:
    """Look the call up, never send it, and say what came of that."""
    action = Action.objects.get(pk=action_id)
    if not (action.definition and can_be_checked(action)):
        return "There is nothing to look it up with."
    answer = execution.look_up(action.definition, action)
    if answer.state == State.UNKNOWN:
        nothing = "The provider has no record of it. That does not prove that it failed."
        return hooks.redacted(answer.message) or nothing
    _take(action_id, answer)
    return f"The provider's answer: {answer.state}."


def learn(action_id: UUID, outcome: Callable[[], object]) -> None:
    """Take in news from the provider. `outcome` returns or raises as a `look_up` does."""
    answer = execution.ask(Action.objects.get(pk=action_id), outcome)
    if answer.state != State.UNKNOWN:
        _take(action_id, answer)


def record_outcome(
    action_id: UUID, *, user: User, outcome: str, note: str, reference: str = ""
) -> None:
    if not may_settle(user):
        raise NotAllowed("Your groups may not record an outcome.")
    if not note.strip():
        raise Invalid("Say how you know, in the note.")
    with writing():
        action = Action.objects.locked().get(pk=action_id)
        if outcome not in recordable_outcomes(action):
            raise Overtaken(f"That can no longer be recorded: it is now {action.state}.")
        if action.lease_ends_at and action.lease_ends_at > timezone.now():
            raise Overtaken("A worker is asking the provider right now. Try again in a moment.")
        if outcome == State.SUCCEEDED and action.money and not reference.strip():
            raise Invalid("Give the payment's reference at the provider.")
        Resolution.objects.create(
            action=action, user=user, outcome=outcome, note=hooks.redacted(note.strip())
        )
        events.RESOLVED.record(
            action.about, user=user, outcome=outcome, **events.summary_of(action)
        )
        if outcome == State.SUCCEEDED:
            execution.record(
                action_id, Answer(State.SUCCEEDED, result={"reference": reference.strip()})
            )
        else:
            _take(
                action_id, Answer(State.FAILED, "recorded", "A person found that it was not paid.")
            )


def try_again(action_id: UUID, *, user: User) -> Action:
    """A new action under a new key, judged like any other. There is one for each failure."""
    if not may_settle(user):
        raise NotAllowed("Your groups may not start a new attempt.")
    with writing():
        lock_gate()
        failed = Action.objects.locked().get(pk=action_id)
        if started := Action.objects.filter(retry_of=failed).first():
            return started
        if not can_be_retried(failed):
            raise Overtaken(f"A new attempt needs a recorded failure, and this is {failed.state}.")
        attempt = _successor(failed, user)
        failed.handled_at = timezone.now()
        failed.save(update_fields=["handled_at"])
        events.RETRIED.record(failed.about, user=user, **events.summary_of(failed))
        judge_and_route(attempt, attempt.policy.rules_in_force())
    return attempt


def _take(action_id: UUID, answer: Answer) -> None:
    with writing():
        execution.record(action_id, answer)
        if answer.state == State.FAILED:
            execution.reverse(
                action_id, code=answer.code, message=answer.message, evidence=answer.result
            )


def _successor(failed: Action, user: User) -> Action:
    arguments = failed.effective_arguments
    # "All that is left" may have grown since, and this is a second try at the same payment.
    if failed.money and failed.definition and failed.definition.can_be_lowered:
        arguments["amount"] = failed.money.decimal
    same = ["run_id", "agent", "policy_id", "customer", "requester_id", "tool", "suspicious"]
    return Action(
        id=uuid5(failed.pk, "again"),
        retry_of=failed,
        retried_by=user,
        arguments=arguments,
        fingerprint=canonical.digest([failed.fingerprint, "again"]),
        **{name: getattr(failed, name) for name in same},
    )
