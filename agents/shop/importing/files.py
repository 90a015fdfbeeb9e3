"""Reading a file's text, and what identifies the file."""

import hashlib
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from agents.shop.importing.problems import ImportRefused, Problem

MOST_MEGABYTES = 100
_MOST_BYTES = MOST_MEGABYTES * 1_000_000
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Source:
    sha256: str
    modified_at: datetime


def read_text(path: Path, *, encoding: str) -> tuple[str, Source]:
    content, modified_at = _read_bytes(path)
    if content.startswith(_WORKBOOK_SIGNATURES):
        raise ImportRefused(
            Problem("The file is a workbook (xlsx, xls) or a zip archive. Save it as CSV.")
        )
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        cause = (
            f"byte 0x{content[error.start]:02x} is not {encoding} text. If this is a CSV file, "
            "name its encoding, such as --encoding cp1252 or --encoding utf-16."
        )
        raise ImportRefused(Problem(cause, content.count(b"\n", 0, error.start) + 1)) from None
    except (LookupError, UnicodeError):
        raise ImportRefused(Problem(f"--encoding {encoding} is not a text encoding.")) from None
    return text.removeprefix("\ufeff"), Source(hashlib.sha256(content).hexdigest(), modified_at)


def _read_bytes(path: Path) -> tuple[bytes, datetime]:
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
