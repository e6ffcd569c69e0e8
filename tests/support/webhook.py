"""A webhook's receiver on loopback."""

import contextlib
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from support.broker import free_port
from support.service import strict_json


class Post(NamedTuple):
    path: str
    headers: dict
    body: bytes
    status: int


class Receiver:
    """`answer` gives the status for an event. `stop` and `start` keep the port."""

    def __init__(self, answer=lambda event: 204, tls=None):
        self.answer, self.posts, self.port = answer, [], free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self._tls, self._server = tls, None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def taken(self):
        return [strict_json(post.body) for post in self.posts if post.status < 300]

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status = receiver.answer(strict_json(body))
                receiver.posts.append(Post(self.path, dict(self.headers), body, status))
                with contextlib.suppress(OSError):  # the sender may have given up
                    self.send_response(status)
                    self.send_header("Location", "/elsewhere")
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self._tls)
            # A client that leaves within its handshake must not block the accepting thread.
            self._server.socket = context.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        if self._server is not None:
            self._server.shutdown()
            self._server.server_close()
            self._server = None
