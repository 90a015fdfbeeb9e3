"""Logs, metrics and vital signs."""

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}

# What the pages call a periodic task. Any other goes by its Celery name.
TASK_LABELS = {
    "approvals.sweep": "The sweep of payments",
    "agents.sweep": "The sweep of runs",
    "shop.reconcile": "Reconciliation",
}
