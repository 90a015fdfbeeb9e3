"""Where other apps hear about runs."""

from collections.abc import Callable

from agents.models import Run

on_run_settled: list[Callable[[Run], None]] = []
"""Called in the transaction in which a run ends, or has answered and listens for more."""


def run_settled(run: Run) -> None:
    for callback in on_run_settled:
        callback(run)
