"""Which requests each tab of the inbox lists."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Count, Exists, OuterRef, Q, prefetch_related_objects

from approvals import attention, paging, signatures
from approvals.desk import claims, holds
from approvals.desk.models import Claim, Comment, Hold
from approvals.hooks import Person
from approvals.models import Action, Decision, State
from approvals.models.actions import ActionQuerySet
from approvals.pages import with_people

UNLISTED = ["arguments", "facts", "details", "plan", "findings", "result"]
"""The large columns, which no list shows."""


def waiting() -> ActionQuerySet:
    return Action.objects.filter(state=State.WAITING)


def mine(user: User) -> ActionQuerySet:
    """The waiting requests that need a signature this person can give, and are not held."""
    awaited = Action.awaiting.through.objects.filter(
        action=OuterRef("pk"), group__in=signatures.group_ids(user)
    )
    signed = Decision.objects.filter(action=OuterRef("pk"), user=user, terms=OuterRef("terms"))
    return (
        waiting()
        .filter(Exists(awaited), ~Exists(signed))
        .exclude(pk__in=holds.standing().values("action"))
        .exclude(Q(requester=user) | Q(retried_by=user))
    )


def decided() -> ActionQuerySet:
    """Every write that no longer waits, whether a person or a rule decided it."""
    return Action.objects.writes().filter(dry_run=False).exclude(state=State.WAITING)


def counts(user: User) -> dict[str, int]:
    return {
        "waiting": paging.count(waiting()),
        "mine": paging.count(mine(user)),
        "attention": attention.count(),
    }


def next_for(user: User, *, after: Action | None) -> Action | None:
    """The next of theirs by deadline, round to the start, that no colleague is looking at."""
    free = mine(user).exclude(pk__in=claims.live().exclude(user=user).values("action"))
    cursor = None
    if after:
        free = free.exclude(pk=after.pk)
        cursor = paging.Cursor(after.deadline_at, after.pk) if after.deadline_at else None
    following = paging.beyond(free, "deadline_at", cursor).first() if cursor else None
    return following or paging.beyond(free, "deadline_at", None).first()


@dataclass(frozen=True)
class Row:
    action: Action
    person: Person | None
    claim: Claim | None
    hold: Hold | None
    comments: int
    can_reject: bool


def rows(actions: Sequence[Action], user: User) -> list[Row]:
    prefetch_related_objects(actions, "awaiting", "decisions__user")
    ids = [each.pk for each in actions]
    claimed = {
        each.action_id: each for each in claims.live().filter(action__in=ids).select_related("user")
    }
    held = holds.standing().in_bulk(ids)
    said = Comment.objects.filter(action__in=ids).order_by().values_list("action")
    comments = dict(said.annotate(Count("pk")))
    groups = signatures.group_ids(user)
    return [
        Row(
            action=action,
            person=person,
            claim=claimed.get(action.pk),
            hold=held.get(action.pk),
            comments=comments.get(action.pk, 0),
            can_reject=action.state == State.WAITING
            and any(group.pk in groups for group in action.awaiting.all()),
        )
        for action, person in with_people(actions)
    ]
