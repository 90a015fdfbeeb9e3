"""A run's steps, in order. One mechanism gives waits, crash recovery and replay."""

from collections.abc import Callable, Sequence
from typing import Any

from agents import stops
from agents.models import Step
from approvals import canonical


class Unwind(BaseException):
    """Leaves the agent's function. Not an Exception, so its own handlers cannot swallow it."""


class Diverged(Unwind):
    """The code no longer asks for what the record says it asked for."""


class Journal:
    def __init__(self, recorded: Sequence[Step], carry_out: Callable[[Step, Any], None]) -> None:
        self._recorded = recorded
        self._carry_out = carry_out
        self._position = 0

    def take(self, kind: Step.Kind, request: object = None, *, unrecorded: object = None) -> Any:
        """The result of the next step: from the record if it is there, else by doing it.

        `unrecorded` is for bulk that the request already stands for, such as a whole conversation.
        """
        step = Step(position=self._position, kind=kind, request=canonical.plain(request or {}))
        self._position += 1
        if step.position < len(self._recorded):
            step = _matching(self._recorded[step.position], step)
        else:
            self._carry_out(step, unrecorded)
        if step.stop_code:
            raise stops.from_record(step.stop_code, step.result)
        # The same round trip either way, so a first pass and a resumed one see equal values.
        return canonical.plain(step.result)

    def check_all_taken(self) -> None:
        if self._position < len(self._recorded):
            left = self._recorded[self._position]
            raise Diverged(f"The agent finished before step {left.position}: {_describe(left)}.")


def _matching(recorded: Step, asked: Step) -> Step:
    if _describe(recorded) != _describe(asked):
        raise Diverged(
            f"Step {recorded.position} was {_describe(recorded)}, "
            f"but the agent now asks for {_describe(asked)}."
        )
    return recorded


def _describe(step: Step) -> str:
    return f"{step.kind} {canonical.encode(step.request)}"
