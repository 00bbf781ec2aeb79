"""What the fake services share: a threaded keep-alive HTTP server on loopback.

A fake is a function from a Request to a Reply, which may also raise Refusal:

    serve(port, lambda request: json_reply({"path": request.path}))

It is called from one thread for each connection, and does its own locking. The log, which is
standard output, has a line for each request, written before its reply:

    METHOD TARGET STATUS BYTES_UP BYTES_DOWN
"""

import json
import socket
import socketserver
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from email.utils import formatdate
from functools import cached_property
from http.client import responses
from typing import Any, BinaryIO
from urllib.parse import parse_qsl


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]  # names in lower case
    body: bytes = b""

    @property
    def path(self) -> str:
        """Still percent-encoded: services differ in how they decode it."""
        return self.target.partition("?")[0]

    @cached_property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @cached_property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))

    def header(self, name: str) -> str:
        return self.headers.get(name.lower(), "")

    def json(self) -> Any:
        return json.loads(self.body or b"{}")


@dataclass
class Reply:
    status: int = 200
    body: bytes | memoryview = b""
    headers: dict[str, str] = field(default_factory=dict)  # Date and Content-Length are added


class Refusal(Exception):
    """Answers with `reply` from any depth."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


def json_reply(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Reply:
    return Reply(status, json.dumps(value).encode(),
                 {"Content-Type": "application/json", **(headers or {})})


def text_reply(text: str, status: int = 200, headers: dict[str, str] | None = None) -> Reply:
    return Reply(status, text.encode(), {"Content-Type": "text/plain", **(headers or {})})


def read_line(stream: BinaryIO) -> str:
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise ConnectionAbortedError
    return line.rstrip(b"\r\n").decode("latin-1")


def read_exactly(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise ConnectionAbortedError
    return data


def read_headers(stream: BinaryIO) -> dict[str, str]:
    pairs = (line.partition(":") for line in iter(lambda: read_line(stream), ""))
    return {name.lower(): value.strip() for name, _, value in pairs}


def read_chunks(stream: BinaryIO) -> bytes:
    chunks = []
    while size := int(read_line(stream).partition(";")[0], 16):
        chunks.append(read_exactly(stream, size))
        read_line(stream)
    read_headers(stream)
    return b"".join(chunks)


class Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    server: "Server"

    def handle(self) -> None:
        try:
            while self.exchange():
                pass
        except ConnectionError:
            pass

    def exchange(self) -> bool:
        """Returns whether the connection can carry another request."""
        request = self.read_request()
        reply = self.server.answer(request)
        self.server.log(request, reply)
        self.write_reply(request, reply)
        return request.header("connection").lower() != "close"

    def read_request(self) -> Request:
        """A request that is cut short never reaches the fake."""
        method, target, _ = read_line(self.rfile).split(" ")
        request = Request(method, target, read_headers(self.rfile))
        if request.header("expect").lower() == "100-continue":
            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        if "chunked" in request.header("transfer-encoding").lower():
            request.body = read_chunks(self.rfile)
        else:
            request.body = read_exactly(self.rfile, int(request.header("content-length") or 0))
        return request

    def write_reply(self, request: Request, reply: Reply) -> None:
        headers = {"Date": formatdate(usegmt=True), "Content-Length": str(len(reply.body)),
                   **reply.headers}
        lines = [f"HTTP/1.1 {reply.status} {responses.get(reply.status, 'Unknown')}",
                 *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        head = "\r\n".join(lines).encode("latin-1")
        body = b"" if request.method == "HEAD" else reply.body
        if len(body) <= 1 << 16:
            self.wfile.write(head + body)
        else:
            self.wfile.write(head)
            self.wfile.write(body)


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, port: int, fake: Callable[[Request], Reply]) -> None:
        super().__init__(("127.0.0.1", port), Connection)
        self.fake = fake
        self.log_lock = threading.Lock()

    def answer(self, request: Request) -> Reply:
        try:
            return self.fake(request)
        except Refusal as refusal:
            return refusal.reply
        except Exception:
            # No client repeats a 501, so a bug in the fake fails the test at once.
            traceback.print_exc()
            return text_reply(f"the fake failed: {sys.exc_info()[1]!r}", 501)

    def log(self, request: Request, reply: Reply) -> None:
        with self.log_lock:
            print(request.method, request.target, reply.status, len(request.body),
                  len(reply.body), flush=True)


def serve(port: int, fake: Callable[[Request], Reply]) -> None:
    """Runs until the process is signalled."""
    Server(port, fake).serve_forever()
