"""The overview's running totals."""

from config.settings.logs import TASK_LABELS
from config.settings.work import periodic

periodic("reports.roll_up", seconds=5, queue="deliveries")
TASK_LABELS["reports.roll_up"] = "The counting for the overview"
