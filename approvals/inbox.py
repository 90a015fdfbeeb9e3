"""Which requests each tab of the inbox lists."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Count, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals import attention, paging, signatures
from approvals.desk import claims, holds
from approvals.desk.models import Claim, Comment, Hold
from approvals.models import Action, Decision, State
from approvals.models.actions import ActionQuerySet
from audit import compiled

UNLISTED = ["arguments", "facts", "details", "plan", "findings", "result"]
"""The large columns, which no list shows."""


def waiting() -> ActionQuerySet:
    return Action.objects.filter(state=State.WAITING)


def needing(group_ids: Collection[int]) -> Q:
    awaited = Action.awaiting.through.objects.filter(action=OuterRef("pk"))
    return paging.has(awaited.filter(group__in=group_ids)) if group_ids else Q(pk__in=[])


def mine(user: User) -> ActionQuerySet:
    """The waiting requests that need a signature this person can give, and are not held."""
    return _signable(signatures.group_ids(user), user_id=user.pk, now=timezone.now())


def _signable(group_ids: Collection[int], *, user_id: int, now: datetime) -> ActionQuerySet:
    signed = Decision.objects.filter(action=OuterRef("pk"), user=user_id, terms=OuterRef("terms"))
    return (
        waiting()
        .filter(needing(group_ids), ~paging.has(signed))
        .exclude(pk__in=holds.standing(now).values("action"))
        .exclude(Q(requester=user_id) | Q(retried_by=user_id))
    )


def decided() -> ActionQuerySet:
    """Every write that no longer waits, whether a person or a rule decided it."""
    return Action.objects.writes().filter(dry_run=False).exclude(state=State.WAITING)


def counts(user: User) -> dict[str, int]:
    """Every open inbox asks for these every few seconds."""
    groups = frozenset(signatures.group_ids(user))
    return {
        "waiting": paging.count(waiting()),
        "mine": len(_tally_signable(groups, user_id=user.pk, now=timezone.now())) if groups else 0,
        "attention": attention.count(),
    }


@compiled.Query
def _tally_signable(
    group_ids: frozenset[int], *, user_id: int, now: datetime
) -> QuerySet[Action, tuple[int]]:
    return paging.countable(_signable(group_ids, user_id=user_id, now=now))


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
    needs: list[str]
    deciders: list[str]
    claim: Claim | None
    hold: Hold | None


def rows(actions: Sequence[Action]) -> list[Row]:
    """Where each request stands. Plain values are far quicker to read than prefetched models."""
    waits = [each.pk for each in actions if each.state == State.WAITING]
    awaited = Action.awaiting.through.objects.filter(action__in=waits).order_by("group")
    needs = _by_action(awaited.values_list("action", "group__name"))
    signed = Decision.objects.filter(action__in={each.pk for each in actions} - set(waits))
    deciders = _by_action(signed.values_list("action", "user__username"))
    live = claims.live().filter(action__in=waits).select_related("user")
    claimed = {each.action_id: each for each in live}
    held = holds.standing().in_bulk(waits)
    return [
        Row(each, needs[each.pk], deciders[each.pk], claimed.get(each.pk), held.get(each.pk))
        for each in actions
    ]


def comment_counts(actions: Sequence[Action]) -> dict[UUID, int]:
    comments = Comment.objects.filter(action__in=actions).order_by()
    return dict(comments.values_list("action").annotate(Count("pk")))


def _by_action(names: Iterable[tuple[UUID, str]]) -> dict[UUID, list[str]]:
    found: dict[UUID, list[str]] = defaultdict(list)
    for action_id, name in dict.fromkeys(names):
        found[action_id].append(name)
    return found
