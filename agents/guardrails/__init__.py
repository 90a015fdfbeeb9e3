"""Outside text passes here once, before it is stored and before any agent sees it."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from agents import events
from agents.guardrails import injection, secrets
from agents.models import Flag
from approvals import canonical
from approvals.models import Action
from audit.log import About


def screen(value: object, *, about: About, source: str) -> Any:
    """Return JSON data without its secrets. Flag the run, if there is one, on a suspicion."""
    redacted: Counter[str] = Counter()
    suspected: dict[str, str] = {}

    def clean(text: str) -> str:
        text = secrets.redact(text, redacted)
        suspected.update(injection.suspicions(text))
        return text

    screened = _each_text(canonical.plain(value), clean)
    if redacted:
        events.REDACTED.record(about, source=source, kinds=sorted(redacted))
    if suspected and about.run_id:
        events.FLAGGED.record(about, source=source, signals=sorted(suspected))
        Flag.objects.bulk_create(
            Flag(run_id=about.run_id, source=source, signal=signal, excerpt=excerpt)
            for signal, excerpt in suspected.items()
        )
    return screened


def screen_tool_answer(action: Action, answer: object) -> Any:
    return screen(answer, about=action.about, source=action.tool)


def redact(text: str) -> str:
    return secrets.redact(canonical.plain(text), Counter())


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    match value:
        case str():
            return change(value)
        case list():
            return [_each_text(item, change) for item in value]
        case dict():
            return {change(key): _each_text(item, change) for key, item in value.items()}
        case _:
            return value
