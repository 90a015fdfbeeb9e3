"""Real Celery workers and beat, as threads of this process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery.beat import EmbeddedService
from celery.bootsteps import StartStopStep
from celery.concurrency.thread import TaskPool
from celery.platforms import EX_OK
from celery.utils.nodenames import nodesplit
from celery.worker import state
from django.conf import settings

from config.celery import app

_START_SECONDS = 30


class _KeepToOwnQueue(StartStopStep):
    """Runs each time a worker connects. The worker is named after its queue.

    Celery's own `queues` option is stored on the app, which these workers share: after losing the
    broker they would all come back to the last one's queue, and nothing would be paid.
    """

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def start(self, parent: Any) -> None:
        own, _ = nodesplit(parent.hostname)
        for other in settings.WORKER_THREADS.keys() - {own}:
            parent.task_consumer.cancel_by_queue(other)


@contextmanager
def embedded_workers() -> Iterator[None]:
    """Leaving waits for the tasks under way. The next start's sweep finds those still queued."""
    app.finalize()
    app.steps["consumer"].add(_KeepToOwnQueue)
    workers = [_start(queue, threads) for queue, threads in settings.WORKER_THREADS.items()]
    beat: Any = EmbeddedService(app, thread=True, scheduler_cls=settings.CELERY_BEAT_SCHEDULER)
    beat.start()
    try:
        yield
    finally:
        # Each worker stops itself: from here, we would close a connection that it is reading.
        state.should_stop = EX_OK  # type: ignore[assignment]
        beat.stop()
        for thread in workers:
            thread.join()
        state.should_stop = None


def _start(queue: str, threads: int) -> threading.Thread:
    ready = threading.Event()
    worker = app.WorkController(
        hostname=f"{queue}@embedded",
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
    thread = threading.Thread(target=worker.start, name=f"celery-{queue}", daemon=True)
    thread.start()
    if not ready.wait(_START_SECONDS):
        raise ConnectionError("The Celery worker could not reach its broker. Check REDIS_URL.")
    return thread
