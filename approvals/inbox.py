"""Which requests each tab of the inbox lists."""

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q

from approvals import signatures
from approvals.hooks import hooks
from approvals.models import Action, Decision, State
from approvals.models.actions import ActionQuerySet


def waiting() -> ActionQuerySet:
    return Action.objects.filter(state=State.WAITING).order_by("deadline_at", "id")


def mine(user: User) -> ActionQuerySet:
    """The waiting requests that need a signature this person can give."""
    awaited = Action.awaiting.through.objects.filter(
        action=OuterRef("pk"), group__in=signatures.group_ids(user)
    )
    signed = Decision.objects.filter(action=OuterRef("pk"), user=user, terms=OuterRef("terms"))
    return (
        waiting()
        .filter(Exists(awaited))
        .exclude(Q(requester=user) | Q(retried_by=user) | Exists(signed))
    )


def decided() -> ActionQuerySet:
    """Every write that no longer waits, whether a person or a rule decided it."""
    settled = Action.objects.writes().filter(dry_run=False).exclude(state=State.WAITING)
    return settled.order_by("-changed_at", "id")


def matching(actions: ActionQuerySet, text: str) -> ActionQuerySet:
    if not text:
        return actions
    return actions.filter(Q(subject__icontains=text) | Q(customer__in=hooks.customers.search(text)))
