"""Faults dealt from outside, at a random moment. Each says whether it met work under way."""

import signal
import time
from contextlib import contextmanager

from tests.faults.drill.fleet import WEBS

PAYING = "SELECT 1 FROM approvals_action WHERE state = 'executing' AND NOT read_only"
RUNNING = "SELECT id, claims FROM agents_run WHERE status = 'running'"


def kill_payments_worker(drill):
    return _kill(drill, "payments", PAYING)


def kill_runs_worker(drill):
    return _kill(drill, "runs", RUNNING)


def kill_web(drill):
    name = drill.random.choice(WEBS)
    drill.wait_until_serving(name)
    drill.send_more()
    time.sleep(drill.random.uniform(0, 0.05))
    met_work = drill.is_sending()
    drill.fleet.signal(name, signal.SIGKILL)
    return met_work


def kill_beat(drill):
    met_work = _at_a_busy_moment(drill)
    drill.fleet.signal("beat", signal.SIGKILL)
    return met_work


def freeze_runs_worker(drill):
    drill.send_more()
    if not drill.catch(RUNNING):
        return False
    with _frozen(drill, "runs"):
        if not (held := set(drill.fleet.rows(RUNNING))):
            return False
        drill.wait(
            lambda: not held & set(drill.fleet.rows(RUNNING)), "a frozen worker to lose its runs"
        )
    return True


def flush_redis(drill):
    with _messages_piled_up(drill) as piled_up, drill.fleet.redis() as broker:
        broker.flushall()
    return piled_up


def restart_redis(drill):
    with _messages_piled_up(drill) as piled_up:
        drill.fleet.kill("redis")
    drill.sleep(drill.random.uniform(0.2, 1))
    drill.fleet.start_redis()
    return piled_up


def freeze_redis(drill):
    with _frozen(drill, "redis"):
        drill.send_more()
        drill.sleep(drill.random.uniform(2.2, 3))  # Past every client's time-out.
        # Tickets must still be taken, though nobody can be told of them.
        drill.wait(lambda: not drill.is_sending(), "tickets to be taken while Redis is frozen")
        return drill.backlog() > 0


def crash_postgres(drill):
    met_work = _at_a_busy_moment(drill)
    drill.fleet.postgres.crash()
    time.sleep(drill.random.uniform(0.2, 1))
    drill.fleet.postgres.start()
    return met_work


KILLS = {
    "kill the payments worker, at random": kill_payments_worker,
    "kill the runs worker, at random": kill_runs_worker,
    "kill a web process, at random": kill_web,
    "kill beat": kill_beat,
    "freeze the runs worker past its lease": freeze_runs_worker,
}
OUTAGES = {
    "flush Redis, losing messages": flush_redis,
    "kill and restart Redis, losing messages": restart_redis,
    "freeze Redis": freeze_redis,
    "crash and restart PostgreSQL": crash_postgres,
}


def _kill(drill, name, is_working):
    drill.send_more()
    if not drill.catch(is_working):
        return False
    drill.fleet.signal(name, signal.SIGKILL)
    return True


def _at_a_busy_moment(drill):
    drill.send_more()
    time.sleep(drill.random.uniform(0.05, 0.3))
    return drill.is_sending() or drill.backlog() > 0


@contextmanager
def _frozen(drill, name):
    drill.fleet.signal(name, signal.SIGSTOP)
    try:
        yield
    finally:
        drill.fleet.signal(name, signal.SIGCONT)


@contextmanager
def _messages_piled_up(drill):
    """An idle worker takes each message at once, which would leave nothing in Redis to lose."""
    with _frozen(drill, "runs"):
        drill.send_more()
        drill.wait(lambda: not drill.is_sending(), "tickets to be taken")
        with drill.fleet.redis() as broker:
            waiting = broker.lrange("countersign:runs", 0, -1)
        yield any(b"agents.advance" in message for message in waiting)
