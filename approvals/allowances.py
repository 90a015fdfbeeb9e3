"""How much of a limit is used."""

from dataclasses import dataclass

from django.utils import timezone

from approvals import evaluation
from approvals.history import Journal
from approvals.models import Action, Rule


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
        quantity = self.rule.quantity
        return f"{quantity(self.used)} so far, {quantity(self.total)} with this"


def for_action(action: Action) -> list[Allowance]:
    """The enforced running totals that this call adds to."""
    history = Journal(timezone.now())
    return [
        Allowance(rule, evaluation.already_used(rule, action, history), asked)
        for rule in action.policy.rules_in_force()
        if rule.enforced and rule.accumulates and action.tool in rule.tools and not rule.condition
        if (asked := evaluation.weight(rule, action))
    ]
