"""A loopback HTTP server that stands in for a team's own backend."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.received = Received(self.path, self.headers, body)
        self.server.backend.received.append(self.received)
        with suppress(OSError):
            self.server.backend.answer(self)

    def reply(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def hang(self):
        self.server.stopping.wait()

    def drip(self, start):
        self.wfile.write(start)
        while not self.server.stopping.wait(0.02):
            self.wfile.write(b"x")

    def log_message(self, *args):
        pass


class Backend:
    """Keeps what it `received` and replies by `answer(handler)`. After `down`, it can come `up`."""

    def __init__(self, tls=None):
        self.received = []
        self.port = 0
        self.tls = tls

    def answer(self, handler):
        handler.reply({})

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def up(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self.tls:
            self.server.socket = self.tls.wrap_socket(self.server.socket, server_side=True)
        self.server.backend, self.server.stopping = self, threading.Event()
        self.port = self.server.server_port
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def down(self, *exception):
        self.server.stopping.set()
        self.server.shutdown()
        self.server.server_close()

    __enter__, __exit__ = up, down
