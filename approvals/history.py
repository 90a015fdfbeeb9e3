"""What the rules need to know about other calls."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol
from uuid import UUID

from django.db.models import Count, Q, QuerySet, Sum

from approvals.calls import NeedsPerson
from approvals.models import Action, Decision, Rule, State
from approvals.models.actions import MAX_SENDS, OPEN

CAUTION = timedelta(hours=24)
"""How long a payment makes its look-alikes, and a refusal its subject, need a person."""

# Such a call counts at any age, or a backlog could go out all at once.
_MAY_YET_BE_SENT = (
    Q(state=State.RELEASED)
    | Q(state=State.PENDING, code=NeedsPerson.CODE)
    | Q(state__in=[State.EXECUTING, State.UNKNOWN], sends__lt=MAX_SENDS, due_at__isnull=False)
)

PER_FIELD = {"customer": "customer", "subject": "subject", "requester": "requester_id"}


@dataclass(frozen=True)
class LookAlike:
    action_id: UUID
    is_open: bool


class History(Protocol):
    def used(self, rule: Rule, action: Action) -> int:
        """What already counts against `rule`, in the group that `action` falls in."""

    def look_alike(self, action: Action) -> LookAlike | None:
        """Another call, open or lately paid, with the same tool, subject and amount."""

    def turned_down(self, action: Action) -> UUID | None:
        """Another call for the same subject that a person lately rejected or lowered."""


@dataclass(frozen=True)
class Journal:
    """History as the database has it. Exact only while the gate's lock is held."""

    now: datetime

    def used(self, rule: Rule, action: Action) -> int:
        counted = self.counted(rule).exclude(pk=action.pk)
        if field := PER_FIELD.get(rule.per):
            counted = counted.filter(**{field: getattr(action, field)})
        if rule.per == Rule.Per.SUBJECT and not action.subject:
            counted = counted.filter(customer=action.customer)
        return counted.aggregate(total=total_of(rule))["total"] or 0

    def counted(self, rule: Rule) -> QuerySet[Action]:
        counted = Action.objects.spent().filter(tool__in=rule.tools)
        if rule.counts_one_policy:
            counted = counted.filter(Q(policy=rule.policy_id))
        if rule.measure == Rule.Measure.SUM:
            counted = counted.filter(currency=rule.currency)
        if rule.span == Rule.Span.WINDOW and rule.window:
            counted = counted.filter(_MAY_YET_BE_SENT | Q(sent_at__gt=self.now - rule.window))
        return counted

    def look_alike(self, action: Action) -> LookAlike | None:
        twins = _same_subject(action).filter(
            Q(state__in=OPEN) | Q(state=State.SUCCEEDED, changed_at__gt=self.now - CAUTION),
            tool=action.tool,
            amount_minor=action.amount_minor,
            currency=action.currency,
        )
        found = [LookAlike(pk, state in OPEN) for pk, state in twins.values_list("pk", "state")]
        return max(found, key=lambda twin: twin.is_open, default=None)

    def turned_down(self, action: Action) -> UUID | None:
        refusals = Decision.objects.filter(
            action__in=_same_subject(action).exclude(amount_minor=None),
            verdict__in=[Decision.Verdict.REJECTED, Decision.Verdict.LOWERED],
            at__gt=self.now - CAUTION,
        )
        return refusals.values_list("action_id", flat=True).last()


def total_of(rule: Rule) -> Count | Sum:
    if rule.measure == Rule.Measure.COUNT:
        return Count("pk")
    return Sum("amount_minor" if rule.measure == Rule.Measure.SUM else "cost_micros")


def _same_subject(action: Action) -> QuerySet[Action]:
    others = Action.objects.filter(dry_run=False).exclude(pk=action.pk)
    # Leaving the order out must not be a way round: such a call is about all of its customer's.
    if action.subject:
        return others.filter(Q(subject=action.subject) | Q(subject="", customer=action.customer))
    return others.filter(customer=action.customer)
