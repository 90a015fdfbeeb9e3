"""Countersign as real processes, on a database and a broker that belong to one test.

With DATABASE_URL and REDIS_URL set, that is PostgreSQL and Redis with separate `celery worker` and
`celery beat` processes. Without them, it is the embedded set-up.
"""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from signal import SIGKILL, SIGTERM
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import pytest
import redis
from django.conf import settings

PASSWORD = "a password for tests"
ROOT = Path(__file__).parents[2]


def until(check, *, seconds=300, what="the expected state"):
    """Poll until `check` gives something true, and return it. The limit only ends a hang."""
    give_up_at = time.monotonic() + seconds
    while not (answer := check()):
        assert time.monotonic() < give_up_at, f"Gave up waiting for {what}"
        time.sleep(0.1)
    return answer


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Installation:
    def __init__(self, folder, *, bin_folder=None, **env):
        self.folder = folder
        self.bin = bin_folder or Path(sys.executable).parent
        self.on_services = bool(settings.DATABASE_URL and settings.REDIS_URL)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = {}
        ours = (
            "COUNTERSIGN_",
            "DJANGO_",
            "CELERY_",
            "STRIPE_",
            "DATABASE_URL",
            "REDIS_URL",
            "PYTHONPATH",
        )
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.env |= {
            "COUNTERSIGN_HOME": str(folder / "home"),
            "COUNTERSIGN_DEMO_PASSWORD": PASSWORD,
            "COUNTERSIGN_LEASE_SECONDS": "5",
            **env,
        }
        self._cleanup = ExitStack()

    def __enter__(self):
        with self._cleanup:
            if self.on_services:
                self._create_database()
            self._cleanup.callback(self._kill_all)
            if self.on_services:
                self._redis_port = free_port()
                self.env["REDIS_URL"] = f"redis://127.0.0.1:{self._redis_port}/0"
                self.start_redis()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *error):
        self._cleanup.close()

    def run(self, *arguments, check=True):
        """Run `countersign` to its end."""
        done = subprocess.run(
            [self.bin / "countersign", *map(str, arguments)],
            env=self.env,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def python(self, code):
        return self.run("shell", "--verbosity", "0", "--command", code).stdout.strip()

    def ledger(self, subject=None):
        entries = json.loads(self.run("ledger").stdout)
        return [entry for entry in entries if subject in (None, entry["subject"])]

    def sql(self, query):
        if self.on_services:
            with psycopg.connect(self.env["DATABASE_URL"]) as database:
                cursor = database.execute(query)
                return cursor.fetchall() if cursor.description else []
        path = Path(self.env["COUNTERSIGN_HOME"]) / "countersign.sqlite3"
        with closing(sqlite3.connect(path, timeout=20)) as database, database:
            return database.execute(query).fetchall()

    def start(self, command="demo"):
        """Start `demo` or `serve`, with whatever workers this set-up needs."""
        if not self.on_services:
            self.start_web(command)
            return
        self.start_web(command, "--no-worker")
        self.start_worker()
        self.spawn("beat", self.bin / "celery", "--app", "config", "beat")

    def start_web(self, *arguments):
        self.spawn("web", self.bin / "countersign", *arguments, "--port", self.port)
        until(self._is_serving, what=f"{arguments[0]} to serve")

    def start_worker(self):
        self.spawn("worker", self.bin / "celery", "--app", "config", "worker", "--concurrency", 2)

    def start_redis(self):
        program = shutil.which("redis-server") or pytest.skip("needs redis-server on PATH")
        self.spawn(
            "redis", program, "--bind", "127.0.0.1", "--port", self._redis_port, "--save", ""
        )
        until(self._redis_answers, what="Redis to start")

    def redis(self):
        return redis.Redis("127.0.0.1", self._redis_port, retry=None)

    def spawn(self, name, *command):
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                list(map(str, command)),
                env=self.env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def signal(self, name, number):
        """Signal a process and its children."""
        with suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, number)

    def kill(self, name):
        self.signal(name, SIGKILL)
        self.processes.pop(name).wait()

    def stop(self, name, number=SIGTERM):
        """Ask a process to stop, as a supervisor would, and return its exit status."""
        self.processes[name].send_signal(number)
        status = self.processes[name].wait(timeout=60)
        self.kill(name)
        return status

    def crash(self):
        """Kill every process of Countersign's. The database and Redis live on."""
        for name in self.processes.keys() - {"redis"}:
            self.kill(name)

    def log(self, name="web"):
        return (self.folder / f"{name}.log").read_text()

    def _is_serving(self):
        assert self.processes["web"].poll() is None, self.log()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with suppress(OSError), direct.open(f"{self.url}/healthz", timeout=1):
            return True
        return False

    def _redis_answers(self):
        assert self.processes["redis"].poll() is None, self.log("redis")
        with suppress(redis.ConnectionError), self.redis() as broker:
            return broker.ping()
        return False

    def _create_database(self):
        name = f"countersign_test_{uuid4().hex}"

        def administer(statement):
            with psycopg.connect(settings.DATABASE_URL, autocommit=True) as server:
                server.execute(statement)

        administer(f"CREATE DATABASE {name}")
        self._cleanup.callback(administer, f"DROP DATABASE {name} WITH (FORCE)")
        self.env["DATABASE_URL"] = urlsplit(settings.DATABASE_URL)._replace(path=name).geturl()

    def _kill_all(self):
        for name in list(self.processes):
            self.kill(name)
