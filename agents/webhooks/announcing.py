"""Puts webhooks in the outbox, in the transaction of the change that they tell of."""

from django.db.models import Q

from agents.models import Run
from agents.webhooks import payloads, posting
from agents.webhooks.models import Endpoint
from approvals.models import Action
from approvals.outbox.models import Delivery


def action_moved(action: Action) -> None:
    if action.is_open or not payloads.is_news(action):
        return
    if endpoints := _listening(Q(agent__name=action.agent), on_actions=True):
        data = payloads.of_action(action)
        about = f"{action.pk.hex[:8]} {action.state}"
        Delivery.objects.bulk_create(
            posting.addressed(each, "action.settled", data, about=about, customer=action.customer)
            for each in endpoints
        )


def run_settled(run: Run) -> None:
    if run.dry_run:
        return
    if endpoints := _listening(Q(agent=run.agent_id), on_runs=True):
        data = payloads.of_run(run)
        about = f"{run.short_id} {run.status}"
        Delivery.objects.bulk_create(
            posting.addressed(each, "run.settled", data, about=about, customer=run.customer)
            for each in endpoints
        )


def _listening(to_agent: Q, **subscribed: bool) -> list[Endpoint]:
    return list(Endpoint.objects.filter(to_agent | Q(agent=None), is_active=True, **subscribed))
