"""A private PostgreSQL server on loopback, as a child of this process."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.support.installations import free_port, until


def postgres_folder():
    """Where PostgreSQL's server programs are. Debian keeps them off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=os.path.getmtime)
    initdb = shutil.which("initdb") or (debian and debian[-1])
    return Path(initdb).resolve().parent if initdb else None


class Postgres:
    def __init__(self, log):
        self._log, self._port, self._process = log, free_port(), None
        self.url = f"postgres://countersign@127.0.0.1:{self._port}/postgres"
        self._data = tempfile.mkdtemp(prefix="countersign-postgres-")
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._data, self._user)

    def create(self):
        options = ["--username=countersign", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        assert self._spawn("initdb", *options, "--no-locale").wait() == 0, self._log.read_text()

    def start(self):
        self._process = self._spawn("postgres", "-h", "127.0.0.1", "-p", str(self._port), "-k", "")
        until(self._answers, what="PostgreSQL to start")

    def crash(self):
        """An immediate shutdown: no checkpoint, so the next start recovers from the log."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()

    def remove(self):
        self.crash()
        shutil.rmtree(self._data)

    def _spawn(self, program, *options):
        with self._log.open("a") as log:
            return subprocess.Popen(
                [postgres_folder() / program, "-D", self._data, *options],
                cwd=self._data,
                user=self._user,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _answers(self):
        assert self._process.poll() is None, self._log.read_text()
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False
