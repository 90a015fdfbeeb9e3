"""The tool-calling chat loop, which is a workflow like any other."""

from collections.abc import Sequence

from agents.handle import RunHandle
from agents.registry import workflow
from agents.turns import ChatMessage, ToolCall
from approvals import canonical
from approvals.models.actions import UNRELEASED
from approvals.outcomes import Outcome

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
    results = [each.model_dump(exclude={"id"}) for each in _outcomes(run, calls)]
    return [
        ChatMessage(role="tool", call_id=call.id, content=canonical.encode(result))
        for call, result in zip(calls, results, strict=True)
    ]


def _outcomes(run: RunHandle, calls: Sequence[ToolCall]) -> list[Outcome]:
    if len(calls) == 1:
        return [run.submit_and_wait(calls[0].tool, calls[0].arguments, notice=WAITING_NOTICE)]
    # All are submitted before any is awaited, so that people can decide them in any order.
    submitted = [run.submit(call.tool, call.arguments) for call in calls]
    if any(each.status in UNRELEASED for each in submitted):
        run.reply(WAITING_NOTICE)
    return [run.wait(each) for each in submitted]
