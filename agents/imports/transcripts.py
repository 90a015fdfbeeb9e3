"""A conversation once it has been read, whatever the log looked like."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from approvals.money import Money

MOST_ENTRIES = 1000
"""Messages and calls in one conversation. The chat loop's work grows with the square of this."""


@dataclass(kw_only=True)
class Payment:
    """An accepted call that moved money, in the terms of one of our tools."""

    tool: str
    money: Money
    subject: str
    customer: str
    arguments: dict[str, Any]


@dataclass(kw_only=True)
class Call:
    id: str
    tool: str
    arguments: Any
    """An object, or the logged text if that is not one."""
    result: str | None = None
    answered_at: datetime | None = None
    failed: bool = False
    payment: Payment | None = None


@dataclass(kw_only=True)
class Said:
    number: int
    role: Literal["user", "assistant"]
    text: str
    at: datetime | None
    calls: list[Call] = field(default_factory=list)


@dataclass(kw_only=True)
class Transcript:
    id: UUID
    number: int
    instructions: str
    said: list[Said]
    model: str
    tools: list[dict[str, Any]]
    customer: str
    started_at: datetime | None

    @property
    def calls(self) -> list[Call]:
        return [call for each in self.said for call in each.calls]
