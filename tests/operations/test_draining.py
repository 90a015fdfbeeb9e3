import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

from config.draining import DrainingServer
from tests.support.installations import until

# More than a socket holds, so that the server must go on sending after its thread is done.
REPLY = b"x" * 8_000_000


def is_refused(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_a_stopping_server_refuses_newcomers_and_answers_every_request_that_it_has_begun():
    may_answer = threading.Event()

    def application(environ, start_response):
        may_answer.wait()
        start_response("200 OK", [("Content-Length", str(len(REPLY)))])
        return [REPLY]

    server = DrainingServer(application, host="127.0.0.1", port=0, threads=1)
    answering, queued, uploading = (HTTPConnection("127.0.0.1", server.port) for _ in range(3))
    with ThreadPoolExecutor() as threads:
        running = threads.submit(server.run, drain_seconds=60)
        answering.request("GET", "/")
        queued.request("GET", "/")
        uploading.request("POST", "/", b"half", {"Content-Length": "8"})
        until(lambda: len(server.busy_connections()) == 3, what="the requests to arrive")

        server.stop()
        until(lambda: is_refused(server.port), what="the port to close")
        uploading.send(b"half")
        may_answer.set()

        replies = [each.getresponse().read() for each in (answering, queued, uploading)]
        running.result(timeout=30)

    assert [len(each) for each in replies] == [len(REPLY)] * 3
