"""Puts webhooks in the outbox, in the transaction of the change that they tell of."""

from django.db.models import Q, QuerySet

from agents.models import Run
from agents.webhooks import payloads, posting
from agents.webhooks.models import Endpoint
from approvals.models import Action
from approvals.outbox.models import Delivery
from audit import compiled


def action_moved(action: Action) -> None:
    if action.is_open or not payloads.is_news(action):
        return
    if endpoints := _wanting_actions(agent=action.agent):
        data = payloads.of_action(action)
        about = f"{action.pk.hex[:8]} {action.state}"
        Delivery.objects.bulk_create(
            posting.addressed(each, "action.settled", data, about=about, customer=action.customer)
            for each in endpoints
        )


def run_settled(run: Run) -> None:
    if run.dry_run:
        return
    if endpoints := _wanting_runs(agent_id=run.agent_id):
        data = payloads.of_run(run)
        about = f"{run.short_id} {run.status}"
        Delivery.objects.bulk_create(
            posting.addressed(each, "run.settled", data, about=about, customer=run.customer)
            for each in endpoints
        )


@compiled.Query
def _wanting_actions(*, agent: str) -> QuerySet[Endpoint]:
    endpoints = Endpoint.objects.filter(is_active=True, on_actions=True)
    return endpoints.filter(Q(agent__name=agent) | Q(agent=None))


@compiled.Query
def _wanting_runs(*, agent_id: int) -> QuerySet[Endpoint]:
    endpoints = Endpoint.objects.filter(is_active=True, on_runs=True)
    return endpoints.filter(Q(agent=agent_id) | Q(agent=None))
