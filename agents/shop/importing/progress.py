from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(rows: Iterable[T], doing: str, *, total: int | None) -> Iterable[T]:
    """A bar on standard error, if that is a terminal and the work is not over at once."""
    return tqdm(rows, desc=doing, total=total, unit=" rows", disable=None, leave=False, delay=0.3)
