"""Where the apps above plug in. The log itself knows no customer, agent or ledger."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field


@dataclass
class Hooks:
    cross_checks: list[Callable[[], Iterable[str]]] = field(default_factory=list)
    """Each says, a sentence a place, where an app's own records disagree with their events."""
    find_customers: Callable[[str], list[str]] = field(default=lambda text: [])
    """Given part of a name or an email address; returns customers' ids."""


hooks = Hooks()
