from celery import shared_task

from agents import outside


@shared_task(name="api.close_idle_runs")
def close_idle_runs() -> None:
    outside.close_idle()
