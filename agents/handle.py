"""What an agent's function is given. All that it learns or does passes through the journal."""

from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any

from agents.journal import Journal
from agents.models import Run, Step
from agents.turns import ChatMessage, Prompt
from approvals import canonical
from approvals.outcomes import Outcome
from approvals.toolbox import Tool


class RunHandle:
    """The function runs again from the top after every wait, so it must be deterministic:
    no clock, database, network or random number except through these methods.
    """

    def __init__(self, run: Run, journal: Journal) -> None:
        self.input: dict[str, Any] = canonical.plain(run.input)
        self._version = run.version
        self._journal = journal

    def receive(self) -> str:
        """The customer's next message. The run waits if there is none yet."""
        return str(self._journal.take(Step.Kind.RECEIVE))

    def reply(self, text: str) -> None:
        self._journal.take(Step.Kind.REPLY, {"text": text})

    def now(self) -> datetime:
        return datetime.fromisoformat(self._journal.take(Step.Kind.NOW))

    def call(self, tool: Tool | str, /, **arguments: object) -> Outcome:
        """Ask the gate, and wait until the call is settled, however long a person takes."""
        return self.wait(self.submit(tool, arguments))

    def submit(self, tool: Tool | str, arguments: object, *, key: str = "") -> Outcome:
        """Ask the gate, and return its first answer without waiting."""
        name = tool if isinstance(tool, str) else tool.name
        request = {"tool": name, "arguments": arguments, **({"key": key} if key else {})}
        return Outcome.model_validate(self._journal.take(Step.Kind.SUBMIT, request))

    def wait(self, submitted: Outcome) -> Outcome:
        settled = self._journal.take(Step.Kind.WAIT, {"call": submitted.id})
        return Outcome.model_validate(settled | {"replayed": submitted.replayed})

    def turn(self, messages: Sequence[ChatMessage]) -> ChatMessage:
        """The model's next turn in a conversation."""
        prompt = Prompt(instructions=self._version.instructions, messages=tuple(messages))
        newest_first = takewhile(lambda each: each.role != "assistant", reversed(messages))
        # Earlier messages are in earlier steps; the digest still catches any change to them.
        request = {
            "new": [each.model_dump(exclude_defaults=True) for each in newest_first][::-1],
            "digest": canonical.digest(prompt.model_dump(exclude_defaults=True)),
        }
        answer = self._journal.take(Step.Kind.TURN, request, unrecorded=prompt)
        return ChatMessage.model_validate(answer)
