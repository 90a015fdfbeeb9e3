import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import django


@dataclass(frozen=True)
class Measured:
    output: str
    seconds: float
    peak_mb: int


@contextmanager
def throwaway_installation():
    """A new installation on the set-up that the environment names, with Django connected to it."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"COUNTERSIGN_HOME": folder, "DJANGO_SETTINGS_MODULE": "config.settings"}
        from django.conf import settings

        from tests.support.installations import Installation

        with Installation(Path(folder)) as installation:
            installation.run("init")
            database = settings.DATABASES["default"]
            database["NAME"] = (
                installation.env["DATABASE_URL"].rpartition("/")[2]
                if installation.on_services
                else Path(installation.env["COUNTERSIGN_HOME"]) / "countersign.sqlite3"
            )
            django.setup()
            yield installation


def measure(installation, *arguments):
    """Run `countersign`, from start-up to exit. Its progress goes to the terminal."""
    started = time.perf_counter()
    command = [installation.bin / "countersign", *arguments]
    with subprocess.Popen(
        command, env=installation.env, stdout=subprocess.PIPE, text=True
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return Measured(output, time.perf_counter() - started, usage.ru_maxrss // 1024)
