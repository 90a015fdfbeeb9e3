"""How much of a limit is used."""

from dataclasses import dataclass

from django.db.models import Max, Value
from django.utils import timezone

from approvals import evaluation
from approvals.history import PER_FIELD, Journal, total_of
from approvals.models import Action, Rule
from approvals.wording import PER_NOUN


@dataclass(frozen=True)
class Allowance:
    rule: Rule
    used: int
    asked: int

    @property
    def total(self) -> int:
        return self.used + self.asked

    @property
    def is_passed(self) -> bool:
        return self.total > (self.rule.threshold or 0)

    def __str__(self) -> str:
        quantity, room = self.rule.quantity, (self.rule.threshold or 0) - self.total
        after = f"{quantity(-room)} over" if self.is_passed else f"{quantity(room)} left"
        return f"{quantity(self.used)} used. With this, {after}."


def for_action(action: Action) -> list[Allowance]:
    """The enforced running totals that this call adds to."""
    history = Journal(timezone.now())
    return [
        Allowance(rule, evaluation.already_used(rule, action, history), asked)
        for rule in action.policy.rules_for(action.tool)
        if rule.enforced and rule.accumulates and not rule.condition
        if (asked := evaluation.weight(rule, action))
    ]


@dataclass(frozen=True)
class Usage:
    rule: Rule
    used: int

    def __str__(self) -> str:
        used = self.rule.quantity(self.used)
        if self.rule.per:
            return f"Highest {PER_NOUN[self.rule.per]}: {used}"
        return f"{used} of {self.rule.quantity(self.rule.threshold or 0)}"


def usage(rule: Rule) -> Usage | None:
    """The limit's total now. If it is counted for each customer, order or person, the highest."""
    if not rule.accumulates:
        return None
    counted = Journal(timezone.now()).counted(rule)
    if not rule.per:
        return Usage(rule, counted.aggregate(total=total_of(rule))["total"] or 0)
    elsewhere = Max("moved_elsewhere_minor") if rule.counts_money_moved_elsewhere else Value(0)
    totals = counted.values(PER_FIELD[rule.per]).annotate(total=total_of(rule) + elsewhere)
    return Usage(rule, totals.order_by("-total").values_list("total", flat=True).first() or 0)
