"""Whose approval counts for an action as it stands now."""

from collections import Counter

from django.contrib.auth.models import User

from approvals.findings import Verdict
from approvals.models import Action, Decision


def group_ids(user: User) -> set[int]:
    """Read afresh, so that removing a person takes effect at once. Being superuser adds nothing."""
    memberships = User.groups.through.objects.filter(user=user, user__is_active=True)
    return set(memberships.values_list("group_id", flat=True))


def signers(action: Action) -> dict[int, set[int]]:
    """Who approved these very terms, with the groups they were in then and still are."""
    if action.deadline_at is None:
        return {}  # It never waited for anyone.
    approvals = action.decisions.filter(terms=action.terms).exclude(
        verdict=Decision.Verdict.REJECTED
    )
    signed = {
        each.user_id: set(each.group_ids) & group_ids(each.user)
        for each in approvals.select_related("user")
    }
    return {user_id: groups for user_id, groups in signed.items() if groups}


def unsigned_groups(action: Action, verdict: Verdict) -> set[int]:
    signed = signers(action)
    needed = verdict.signatures_needed
    if not needed and not signed and action.deadline_at:
        # No rule asks for a person any more, but one was asked, and silence is not consent.
        return awaited_groups(action)
    given = Counter(group for groups in signed.values() for group in groups)
    return {group for group, people in needed.items() if given[group] < people}


def awaited_groups(action: Action) -> set[int]:
    return set(action.awaiting.values_list("pk", flat=True)) if action.state else set()
