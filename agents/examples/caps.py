"""The fields of the two commonest rules, as an admin would fill them in."""

from datetime import timedelta
from typing import Any

from agents.shop.setup import over
from approvals.toolbox import Tool

HOUR = timedelta(hours=1)
DAY = timedelta(hours=24)


def money_cap(tool: Tool, dollars: str, *, within: timedelta | None = None) -> dict[str, Any]:
    """Deny money above this: in one call, or summed over a rolling window."""
    span = {"span": "window", "window": within} if within else {}
    return {"tools": [tool.name], "outcome": "deny", **over(dollars), **span}


def call_cap(tool: Tool, calls: int, *, within: timedelta) -> dict[str, Any]:
    """Deny calls beyond this many in a rolling window."""
    count = {"measure": "count", "threshold": calls, "span": "window", "window": within}
    return {"tools": [tool.name], "outcome": "deny", **count}
