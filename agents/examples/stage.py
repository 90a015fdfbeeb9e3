"""What a scenario is played on: the real gate and runner, with a scripted reviewer."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import Group, User
from django.utils import timezone

from agents import runs
from agents.examples.driving import finish_work
from agents.models import Agent, Run
from agents.shop.models import Customer, Order
from approvals import decisions
from approvals.models import Action, Policy, Rule, State
from approvals.money import Money, to_micros
from approvals.toolbox import Tool

CUSTOMER = "customer@example.com"


class Stage:
    def __init__(self, *, dry_run: bool = False) -> None:
        self.dry_run = dry_run
        self.runs: list[Run] = []
        self.reviewer, _ = User.objects.get_or_create(username="scripted-reviewer")

    def group(self, name: str) -> Group:
        """A group that the scripted reviewer belongs to."""
        group, _ = Group.objects.get_or_create(name=name)
        self.reviewer.groups.add(group)
        return group

    def agent(
        self,
        name: str,
        *,
        tools: Sequence[Tool],
        rules: Sequence[Mapping[str, Any]] = (),
        budget: str = "0.50",
        **behaviour: Any,
    ) -> Agent:
        """An agent with a policy of its own, checked as admin would check it."""
        policy = Policy.objects.create(
            name=name, tools=[each.name for each in tools], review_group=self.group("support")
        )
        for position, fields in enumerate(rules):
            rule = Rule(policy=policy, position=position, **fields)
            rule.full_clean()
            rule.save()
        behaviour.setdefault("workflow", name)
        return Agent.objects.create(
            name=name, policy=policy, budget_micros=to_micros(budget), **behaviour
        )

    def order(
        self,
        order_id: str,
        total: str,
        *,
        days_ago: int = 3,
        currency: str = "USD",
        owner: str = CUSTOMER,
        **fields: Any,
    ) -> Order:
        return Order.objects.create(
            id=order_id,
            customer=Customer.objects.get_or_create(email=owner)[0],
            total_minor=Money.of(total, currency).minor,
            currency=currency,
            delivered_at=timezone.now() - timedelta(days=days_ago),
            **fields,
        )

    def ticket(self, agent: Agent, message: str, *, email: str = CUSTOMER, **given: object) -> Run:
        """Open a ticket, and run it until it ends or waits for a person."""
        run = runs.open_ticket(
            agent, email=email, message=message, input=given, dry_run=self.dry_run
        )
        self.runs.append(run)
        finish_work()
        return run

    def review(self, objection: Callable[[Action], str] = lambda action: "") -> None:
        """Decide requests until none waits: reject those with an objection, approve the rest."""
        while action := Action.objects.filter(state=State.WAITING).order_by("created_at").first():
            if reason := objection(action):
                decisions.reject(action.pk, user=self.reviewer, note=reason)
            else:
                decisions.approve(action.pk, user=self.reviewer, terms=action.terms)
            finish_work()
