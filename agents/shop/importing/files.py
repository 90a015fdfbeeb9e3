"""A file's bytes, within the size limit."""

import os
from datetime import UTC, datetime
from pathlib import Path

from agents.shop.importing.problems import ImportRefused, Problem

MOST_MEGABYTES = 100
_MOST_BYTES = MOST_MEGABYTES * 1_000_000


def load(path: Path) -> tuple[bytes, datetime]:
    """The content, and when it was last modified."""
    too_large = Problem(f"The file is larger than the limit of {MOST_MEGABYTES} MB. Split it.")
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size > _MOST_BYTES:
                raise ImportRefused(too_large)
            # A pipe states no size.
            content = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise ImportRefused(Problem(f"Cannot read {path}: {error.strerror}.")) from None
    if len(content) > _MOST_BYTES:
        raise ImportRefused(too_large)
    return content, datetime.fromtimestamp(status.st_mtime, UTC)
