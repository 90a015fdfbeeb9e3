"""The overview's running totals."""

from config.settings.work import periodic

periodic("reports.roll_up", "The counting for the overview", seconds=5, queue="deliveries")
