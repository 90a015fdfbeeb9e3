"""Mail, the outbox and reminders."""

from datetime import timedelta

from config.settings.logs import TASK_LABELS
from config.settings.security import PUBLIC_URL
from config.settings.work import CALL_TIMEOUT, CELERY_TASK_ROUTES, periodic

# A worker has no request to learn the site's address from.
LINK_BASE = PUBLIC_URL or "http://127.0.0.1:8000"
DELIVERY_TIMEOUT = min(CALL_TIMEOUT, timedelta(seconds=10))

CELERY_TASK_ROUTES["outbox.deliver"] = {"queue": "deliveries"}
periodic("outbox.sweep", seconds=2, queue="deliveries")
periodic("outbox.tidy", seconds=300, queue="deliveries")
TASK_LABELS["outbox.sweep"] = "The sweep of deliveries"
TASK_LABELS["outbox.tidy"] = "The tidying of the delivery log"
