from celery import shared_task

from approvals.http_tools import preparing


@shared_task(name="http_tools.refresh_facts")
def refresh_facts() -> None:
    preparing.refresh_held()


@shared_task(name="http_tools.forget_facts")
def forget_facts() -> None:
    preparing.forget_old()
