"""The data folder: where it is, and the secrets generated into it."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

DEFAULT_HOME = user_data_path("countersign")
DEMO_HOME = user_data_path("countersign-demo")


def stored_secret(path: Path, *, entropy_bytes: int = 50) -> str:
    """Return the secret kept at `path`, generating it on first use."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(entropy_bytes))
            draft.flush()
            # Web, worker and beat may start together: the first link wins, and it is whole.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
