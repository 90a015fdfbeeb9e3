"""What `demo` and `serve` share: their options, and a web server with workers beside it."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.core.wsgi import get_wsgi_application
from waitress.server import create_server

from config.workers import embedded_workers

MAX_REQUEST_BYTES = 5 * 1024 * 1024


def add_arguments(parser: CommandParser) -> None:
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument(
        "--no-worker",
        action="store_true",
        help="Serve pages only, beside separate `celery worker` and `celery beat` processes.",
    )


@contextmanager
def listening(*, host: str, port: int, with_workers: bool) -> Iterator[Any]:
    """Bind the port and start the workers. Call `run()` on the result to answer requests."""
    if not (with_workers or settings.REDIS_URL):
        raise CommandError("--no-worker needs REDIS_URL, or nothing would ever run an agent.")
    # Stop on SIGTERM as on Ctrl-C, so that payments under way get time to finish.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        try:
            server = create_server(
                get_wsgi_application(),
                host=host,
                port=port,
                threads=8,
                max_request_body_size=MAX_REQUEST_BYTES,
                url_scheme="https" if settings.HTTPS else "http",
                ident="countersign",
            )
        except (OSError, OverflowError, ValueError) as error:
            raise CommandError(f"Cannot listen on {host}:{port}: {error}. Try --port.") from error
        stack.callback(server.close)
        if with_workers:
            try:
                stack.enter_context(embedded_workers())
            except ConnectionError as error:
                raise CommandError(error) from error
        yield server
