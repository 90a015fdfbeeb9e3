from uuid import UUID

from celery import shared_task
from django.db import connection

from approvals import execution, sweep
from approvals.locks import writing


@shared_task(name="approvals.execute")
def execute(action_id: str) -> None:
    execution.execute(UUID(action_id))


@shared_task(name="approvals.recover")
def recover(action_id: str) -> None:
    execution.recover(UUID(action_id))


@shared_task(name="approvals.sweep")
def sweep_actions() -> None:
    sweep.sweep()


@shared_task(name="approvals.analyze")
def analyze() -> None:
    """PostgreSQL does this by itself. Without it, SQLite reads every past call for each limit."""
    if connection.vendor == "sqlite":
        with writing(), connection.cursor() as cursor:
            cursor.execute("PRAGMA analysis_limit = 10000")
            cursor.execute("ANALYZE")
