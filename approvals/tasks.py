from uuid import UUID

from celery import shared_task

from approvals import execution, sweep


@shared_task(name="approvals.execute")
def execute(action_id: str) -> None:
    execution.execute(UUID(action_id))


@shared_task(name="approvals.recover")
def recover(action_id: str) -> None:
    execution.recover(UUID(action_id))


@shared_task(name="approvals.sweep")
def sweep_actions() -> None:
    sweep.sweep()
