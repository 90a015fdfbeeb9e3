"""The API's limits."""

from config.settings.environment import whole_number
from config.settings.work import periodic

API_REQUESTS_A_MINUTE = whole_number("COUNTERSIGN_API_RATE", 3000, least=1)

periodic("api.close_idle_runs", "Closing idle conversations", seconds=300, queue="runs")
