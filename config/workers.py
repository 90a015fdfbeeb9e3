"""Real Celery workers and beat, as threads of this process."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery.beat import EmbeddedService
from celery.concurrency.thread import TaskPool
from django.conf import settings

from config.celery import app

logger = logging.getLogger(__name__)

THREADS = {"payments": 4, "runs": 4}
_START_SECONDS = 30
_DRAIN_SECONDS = 5


@contextmanager
def embedded_workers() -> Iterator[None]:
    app.finalize()
    workers = [_start(queue, threads) for queue, threads in THREADS.items()]
    beat: Any = EmbeddedService(app, thread=True, scheduler_cls=settings.CELERY_BEAT_SCHEDULER)
    beat.start()
    try:
        yield
    finally:
        beat.stop()
        _stop(workers)


def _start(queue: str, threads: int) -> Any:
    ready = threading.Event()
    worker = app.WorkController(
        hostname=f"{queue}@embedded",
        queues=[queue],
        pool_cls=TaskPool,
        concurrency=threads,
        # With a prefetch limit, a worker outside the event loop stalls between acknowledgements.
        prefetch_multiplier=0,
        use_eventloop=False,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
        ready_callback=lambda consumer: ready.set(),
    )
    threading.Thread(target=worker.start, name=f"celery-{queue}", daemon=True).start()
    # Workers share the app's queue selection: building the next too soon would starve this queue.
    if not ready.wait(_START_SECONDS):
        raise ConnectionError("The Celery worker could not reach its broker. Check REDIS_URL.")
    return worker


def _stop(workers: list[Any]) -> None:
    """Give work under way a few seconds. The next start's sweep finishes the rest."""
    stopping = [threading.Thread(target=worker.stop, daemon=True) for worker in workers]
    for thread in stopping:
        thread.start()
    for thread in stopping:
        thread.join(_DRAIN_SECONDS)
