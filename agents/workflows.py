"""The tool-calling chat loop, which is a workflow like any other."""

from collections.abc import Sequence

from agents.handle import RunHandle
from agents.registry import workflow
from agents.turns import ChatMessage, ToolCall
from approvals import canonical
from approvals.models import State

WAITING_NOTICE = (
    "Your request is waiting for the go-ahead from our team. Nothing has been done yet, "
    "and I will write here as soon as there is news."
)


@workflow("chat", uses_model=True)
def chat(run: RunHandle) -> None:
    """The model talks with the customer and picks the tools."""
    messages = [ChatMessage(role="user", content=run.receive())]
    while True:
        turn = run.turn(messages)
        messages.append(turn)
        if turn.calls:
            messages += _results(run, turn.calls)
        else:
            run.reply(turn.content)
            messages.append(ChatMessage(role="user", content=run.receive()))


def _results(run: RunHandle, calls: Sequence[ToolCall]) -> list[ChatMessage]:
    # All are submitted before any is awaited, so that people can decide them in any order.
    submitted = [run.submit(call.tool, call.arguments) for call in calls]
    if any(each.status in (State.WAITING, State.APPROVED) for each in submitted):
        run.reply(WAITING_NOTICE)
    outcomes = [run.wait(each).model_dump(exclude={"id"}) for each in submitted]
    return [
        ChatMessage(role="tool", call_id=call.id, content=canonical.encode(outcome))
        for call, outcome in zip(calls, outcomes, strict=True)
    ]
