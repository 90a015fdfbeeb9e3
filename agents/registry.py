"""The functions that agents can run. Each installed app's `workflows` module adds its own."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel

from agents.handle import RunHandle
from approvals.toolbox import Tool

Function = Callable[[RunHandle], None]
WORKFLOWS: dict[str, "Workflow"] = {}


@dataclass(frozen=True, kw_only=True)
class Workflow:
    name: str
    description: str
    function: Function
    tools: Sequence[Tool]
    input: type[BaseModel] | None
    uses_model: bool


def workflow(
    name: str,
    *,
    tools: Sequence[Tool] = (),
    input: type[BaseModel] | None = None,  # noqa: A002 - the ticket's field has this name
    uses_model: bool = False,
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        if name in WORKFLOWS:
            raise ImproperlyConfigured(f"Two workflows are named {name}.")
        WORKFLOWS[name] = Workflow(
            name=name,
            description=inspect.getdoc(function) or "",
            function=function,
            tools=tools,
            input=input,
            uses_model=uses_model,
        )
        return function

    return register


def workflow_named(name: str) -> Workflow:
    if name not in WORKFLOWS:
        raise ImproperlyConfigured(f"No installed app defines the workflow {name!r}.")
    return WORKFLOWS[name]
