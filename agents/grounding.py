from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, NoReturn, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Grounded(Generic[T]):
    """A value that knows where it came from. It cannot lose its source by accident."""

    source: str
    retrieved_at: datetime
    sha256: str
    _value: T = field(repr=False)
    _record_drop: Callable[[], None] = field(repr=False, compare=False)

    def cited(self) -> str:
        """The text, followed by its citation."""
        return f"{self._value}\n[Source: {self.source}, sha256 {self.sha256[:12]}]"

    def without_source(self) -> T:
        """The bare value. The audit log records that its source was dropped."""
        self._record_drop()
        return self._value

    def __str__(self) -> NoReturn:
        raise TypeError("A Grounded value is not text. Use .cited() or .without_source().")

    def __format__(self, spec: str) -> str:
        return str(self)
