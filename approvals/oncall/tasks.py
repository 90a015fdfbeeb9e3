from celery import shared_task

from approvals.oncall import alarms, watching


@shared_task(name="oncall.watch")
def watch() -> None:
    watching.watch()


@shared_task(name="oncall.check")
def check() -> None:
    watching.forget_decided()
    alarms.check()
