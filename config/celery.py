import os
from typing import Any

from celery import Celery, signals

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

app = Celery("countersign")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# The current app is per thread; web and worker threads fall back on the default.
app.set_default()


@signals.task_prerun.connect
@signals.task_postrun.connect
def _tend_connections(*, task: Any, **kwargs: Any) -> None:
    """As around a request: keep a sound connection for the next task, and drop any other."""
    from django.db import close_old_connections

    if not task.request.is_eager:
        close_old_connections()
