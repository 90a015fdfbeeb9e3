from typing import Any, Self
from uuid import UUID

from pydantic import BaseModel, ConfigDict

from approvals.models import Action, State


class Outcome(BaseModel):
    """A call as its caller is told about it."""

    model_config = ConfigDict(frozen=True)

    id: UUID
    status: State
    code: str
    message: str
    result: Any
    amount: str | None
    currency: str | None
    replayed: bool

    @classmethod
    def of(cls, action: Action, *, replayed: bool = False) -> Self:
        return cls(
            id=action.pk,
            status=State(action.state),
            code=action.code,
            message=action.message,
            result=action.result,
            amount=action.money.decimal if action.money else None,
            currency=action.currency or None,
            replayed=replayed,
        )

    @property
    def succeeded(self) -> bool:
        return self.status == State.SUCCEEDED
