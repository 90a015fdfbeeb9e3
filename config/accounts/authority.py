"""What follows when a person's groups change, or their account is switched off or on."""

from django.contrib.auth.models import User
from django.utils import timezone

from approvals.judging import judge_and_route
from approvals.locks import lock_gate, writing
from approvals.models import Action, Decision, State
from approvals.models.actions import UNRELEASED
from config.accounts import sessions


def apply_change(person: User) -> None:
    """The gate would notice at its next judgement. Until then, nobody would be asked to sign."""
    with writing():
        lock_gate()
        if not person.is_active:
            # Or they would come back to life with the account.
            sessions.end_all(person)
        signed = Action.objects.filter(
            state__in=UNRELEASED, pk__in=Decision.objects.filter(user=person).values("action")
        )
        for action in signed.exclude(state=State.WAITING, deadline_at__lte=timezone.now()).locked():
            judge_and_route(action, action.policy.rules_in_force())
