#!/usr/bin/env python3
"""A loopback proxy in front of one HTTP server, to count, delay and spoil requests.

The log has a line for each request, written before the client has the end of its reply:

    METHOD TARGET STATUS BYTES_UP BYTES_DOWN [FAULT...]

STATUS is 0 where the client got none. A fault is ACTION[=ARGUMENT] and then any conditions,
each after a comma:

    nth=N          only the Nth request that matches
    from=N         the Nth that matches, and all after it
    after=BYTES    once replies have brought so many bytes
    sent=BYTES     once requests, with this one, have brought so many
    times=N        at most N times
    rate=0.2       by chance, from --seed
    match=REGEX    comes last; searched in "METHOD TARGET", a line "name: value" for each header
                   (names in lower case), and a short body; ^ and $ work on each line

These answer in the server's place:

    status=503[:Code]   that status, with an S3 error body (Code defaults to SlowDown)
    error-in-200        a 200 whose body is an S3 error
    reply=FILE          the file: a status on the first line, headers, an empty line, the body
    reset               hang up
    stall               say nothing, until the client hangs up
    kill=PIDFILE        SIGKILL the process that the test named in the file, and hang up

These let the server act:

    lose                hang up in place of the reply
    cut                 hang up half-way through the reply's body
    kill-after=PIDFILE  as kill, in place of the reply
    late=FILE           hang up at once; deliver the request when FILE exists; make FILE.done
    hold=FILE           make FILE.held, and deliver the request when FILE exists
    hold-reply=FILE     the same for the reply
    strip=HEADER        drop a header, such as If-None-Match
    ignore=KEY          drop a query parameter, such as start-after
    cold=REGEX          S3 objects whose keys match are in Glacier: listings and HEAD say so, and
                        reading or copying them is refused
    tiered=1            with cold: they are old, and in an archive tier of Intelligent-Tiering,
                        which only HEAD shows

After strip and ignore, an AWS signature is made again with AWS_SECRET_ACCESS_KEY.
"""

import argparse
import asyncio
import contextlib
import hashlib
import hmac
import os
import random
import re
import signal
import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TextIO
from urllib.parse import unquote, urlsplit

BLOCK = 1 << 20
SHORT_BODY = 1 << 16
ANSWERING = {"status", "error-in-200", "reply", "reset", "stall", "kill"}
ACTIONS = ANSWERING | {
    "lose", "cut", "kill-after", "late", "hold", "hold-reply", "strip", "ignore", "cold",
    "tiered",
}
CONDITIONS = {"nth", "from", "times", "rate", "after", "sent"}
BROKEN = (OSError, asyncio.IncompleteReadError)


class HangUp(Exception):
    """Ends the client's connection without a whole reply."""


@dataclass
class Fault:
    action: str
    argument: str
    pattern: re.Pattern[str]
    first: int
    times: float
    rate: float
    after: int
    sent: int
    matched: int = 0
    fired: int = 0

    def fires(self, request: str, chance: random.Random) -> bool:
        if not self.pattern.search(request):
            return False
        self.matched += 1
        if self.matched < self.first or self.fired >= self.times or chance.random() >= self.rate:
            return False
        self.fired += 1
        return True


def parse_fault(text: str) -> Fault:
    text, _, pattern = text.partition(",match=")
    head, *rest = text.split(",")
    action, _, argument = head.partition("=")
    conditions = dict(condition.split("=", 1) for condition in rest)
    if action not in ACTIONS or conditions.keys() - CONDITIONS:
        raise ValueError(text)
    return Fault(
        action,
        argument,
        re.compile(pattern, re.MULTILINE),
        first=int(conditions.get("nth", conditions.get("from", 1))),
        times=1 if "nth" in conditions else float(conditions.get("times", "inf")),
        rate=float(conditions.get("rate", 1)),
        after=int(conditions.get("after", 0)),
        sent=int(conditions.get("sent", 0)),
    )


@dataclass
class Head:
    """The first line of a request or a reply, in three parts, and its headers."""

    start: list[str]
    headers: list[tuple[str, str]]

    @classmethod
    async def read(cls, reader: asyncio.StreamReader) -> "Head":
        first, *lines = (await reader.readuntil(b"\r\n\r\n"))[:-4].decode("latin-1").split("\r\n")
        pairs = (line.partition(":") for line in lines)
        return cls(first.split(" ", 2), [(name, value.strip()) for name, _, value in pairs])

    def get(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")

    def drop(self, name: str) -> None:
        self.headers = [pair for pair in self.headers if pair[0].lower() != name.lower()]

    def encode(self) -> bytes:
        lines = [" ".join(self.start), *(f"{name}: {value}" for name, value in self.headers)]
        return "\r\n".join([*lines, "", ""]).encode("latin-1")

    @property
    def length(self) -> int:
        return int(self.get("content-length") or 0)

    @property
    def chunked(self) -> bool:
        return "chunked" in self.get("transfer-encoding").lower()


async def read_exactly(reader: asyncio.StreamReader, left: int) -> AsyncIterator[bytes]:
    while left:
        block = await reader.read(min(left, BLOCK))
        if not block:
            raise asyncio.IncompleteReadError(b"", left)
        left -= len(block)
        yield block


async def read_body(reader: asyncio.StreamReader, head: Head) -> AsyncIterator[bytes]:
    """Yields a body as it is on the wire, with any chunk framing."""
    if not head.chunked:
        async for block in read_exactly(reader, head.length):
            yield block
        return
    while size := int((line := await reader.readuntil(b"\r\n")).split(b";")[0], 16):
        yield line
        async for block in read_exactly(reader, size + 2):
            yield block
    while not line.endswith(b"\r\n\r\n"):
        line += await reader.readuntil(b"\r\n")
    yield line


def sign_again(request: Head) -> None:
    found = re.search(r"Credential=([^/]+)/([^,]+), ?SignedHeaders=([^,]+)",
                      request.get("authorization"))
    if not found:
        return
    key_id, scope, signed = found.groups()
    names = [name for name in signed.split(";") if request.get(name)]
    path, _, query = request.start[1].partition("?")
    pairs = sorted(pair.partition("=")[::2] for pair in query.split("&") if pair)
    canonical = "\n".join([
        request.start[0], path, "&".join(map("=".join, pairs)),
        *(f"{name}:{request.get(name)}" for name in names), "",
        ";".join(names), request.get("x-amz-content-sha256"),
    ])
    text = "\n".join(["AWS4-HMAC-SHA256", request.get("x-amz-date"), scope,
                      hashlib.sha256(canonical.encode()).hexdigest()])
    mac = ("AWS4" + os.environ["AWS_SECRET_ACCESS_KEY"]).encode()
    for part in [*scope.split("/"), text]:
        mac = hmac.digest(mac, part.encode(), "sha256")
    request.drop("authorization")
    request.headers.append(("Authorization", f"AWS4-HMAC-SHA256 Credential={key_id}/{scope}, "
                            f"SignedHeaders={';'.join(names)}, Signature={mac.hex()}"))


def tamper(request: Head, faults: dict[str, str]) -> None:
    if "strip" in faults:
        request.drop(faults["strip"])
    if "ignore" in faults:
        path, _, query = request.start[1].partition("?")
        kept = "&".join(pair for pair in query.split("&") if pair.split("=")[0] != faults["ignore"])
        request.start[1] = f"{path}?{kept}" if kept else path
    if "strip" in faults or "ignore" in faults:
        sign_again(request)


def is_cold(path: str, faults: dict[str, str]) -> bool:
    key = unquote(path.partition("?")[0])
    return bool(key and "cold" in faults and re.search(faults["cold"], key))


def freeze_listing(body: bytes, faults: dict[str, str]) -> bytes:
    def freeze(entry: re.Match[bytes]) -> bytes:
        if not is_cold(entry[1].decode(), faults):
            return entry[0]
        if "tiered" in faults:
            old = re.sub(rb"<LastModified>\d{4}", b"<LastModified>2020", entry[0])
            return old.replace(b"<StorageClass>STANDARD<", b"<StorageClass>INTELLIGENT_TIERING<")
        return entry[0].replace(b"<StorageClass>STANDARD<", b"<StorageClass>GLACIER<")

    return re.sub(rb"<Contents><Key>(.*?)</Key>.*?</Contents>", freeze, body)


def canned_reply(action: str, argument: str) -> tuple[Head, bytes]:
    if action == "reply":
        top, _, body = Path(argument).read_bytes().partition(b"\n\n")
        status, *lines = top.decode().splitlines()
    else:
        status, _, code = (argument if action == "status" else "200:InternalError").partition(":")
        lines = []
        body = (f"<Error><Code>{code or 'SlowDown'}</Code>"
                "<Message>Injected by the proxy</Message></Error>").encode()
    pairs = (line.partition(":") for line in lines)
    head = Head(["HTTP/1.1", status, "Canned"], [(name, value.strip()) for name, _, value in pairs])
    if not head.get("content-length"):
        head.headers.append(("Content-Length", str(len(body))))
    return head, body


async def wait_for_file(path: str) -> None:
    while not os.path.exists(path):
        await asyncio.sleep(0.01)


async def hold(path: str) -> None:
    Path(path + ".held").touch()
    await wait_for_file(path)


async def kill(pid_file: str) -> None:
    """The request can overtake the shell that is about to write the file."""
    await wait_for_file(pid_file)
    while not (text := Path(pid_file).read_text().strip()):
        await asyncio.sleep(0.01)
    if int(text) > 1:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(text), signal.SIGKILL)


@dataclass
class Proxy:
    host: str
    port: int
    delay: float
    faults: list[Fault]
    chance: random.Random
    log: TextIO
    capture: BinaryIO | None
    relayed: int = 0
    sent: int = 0

    def choose_faults(self, request: Head, body: bytes) -> dict[str, str]:
        if not self.faults:
            return {}
        text = "\n".join([" ".join(request.start[:2]),
                          *(f"{name.lower()}: {value}" for name, value in request.headers),
                          body.decode("latin-1")])
        chosen: dict[str, str] = {}
        self.sent += request.length
        for fault in self.faults:
            is_due = self.relayed >= fault.after and self.sent >= fault.sent
            if is_due and fault.fires(text, self.chance):
                chosen.setdefault(fault.action, fault.argument)
        return chosen

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        link = Link(self, reader, writer)
        try:
            while await Exchange(link, await Head.read(reader)).run():
                pass
            writer.close()
        except (HangUp, *BROKEN):
            writer.transport.abort()
        finally:
            link.close_server()


@dataclass
class Link:
    """A client's connection, and the one to the server that goes with it."""

    proxy: Proxy
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    server: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def open_server(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if not self.server or self.server[0].at_eof() or self.server[1].is_closing():
            self.close_server()
            self.server = await asyncio.open_connection(self.proxy.host, self.proxy.port,
                                                        limit=BLOCK)
        return self.server

    def close_server(self) -> None:
        if self.server:
            self.server[1].close()
        self.server = None


@dataclass
class Exchange:
    """One request and its reply."""

    link: Link
    request: Head
    body: bytes | None = None  # once it has been read whole
    faults: dict[str, str] = field(default_factory=dict)
    status: str = "0"
    up: int = 0
    down: int = 0
    logged: bool = False

    async def run(self) -> bool:
        """Returns whether the client's connection can carry another request."""
        if self.request.get("expect"):
            self.request.drop("expect")
            self.link.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        capture = self.link.proxy.capture
        if capture or self.request.length <= SHORT_BODY and not self.request.chunked:
            await self.read_whole_body()
        if capture:
            capture.write(self.request.encode() + self.body)
        self.faults = self.link.proxy.choose_faults(self.request, self.body or b"")
        method, target = self.request.start[:2]
        if is_cold(target if method == "GET" else self.request.get("x-amz-copy-source"),
                   self.faults):
            self.faults["status"] = "403:InvalidObjectState"
        try:
            if self.link.proxy.delay:
                await asyncio.sleep(self.link.proxy.delay)
            if "hold" in self.faults:
                await self.read_whole_body()
                await hold(self.faults["hold"])
            action = next((name for name in self.faults if name in ANSWERING), None)
            reusable = await (self.answer(action) if action else self.forward())
            return reusable and self.request.get("connection").lower() != "close"
        finally:
            self.write_log()

    def write_log(self) -> None:
        if not self.logged:
            print(*self.request.start[:2], self.status, self.up, self.down, *self.faults,
                  file=self.link.proxy.log, flush=True)
        self.logged = True

    async def read_whole_body(self) -> None:
        if self.body is None:
            self.body = b"".join([part async for part in read_body(self.link.reader, self.request)])
            self.up = len(self.body)

    async def answer(self, action: str) -> bool:
        await self.read_whole_body()
        if action in ("reset", "stall", "kill"):
            self.write_log()
            if action == "stall":
                await self.link.reader.read()
            if action == "kill":
                await kill(self.faults[action])
            raise HangUp
        head, body = canned_reply(action, self.faults[action])
        if self.request.start[0] == "HEAD":
            body = b""
        self.status, self.down = head.start[1], len(body)
        self.write_log()
        self.link.writer.write(head.encode() + body)
        return True

    async def deliver(self) -> tuple[asyncio.StreamReader, Head]:
        tamper(self.request, self.faults)
        reader, writer = await self.link.open_server()
        writer.write(self.request.encode() + (self.body or b""))
        if self.body is None:
            async for block in read_body(self.link.reader, self.request):
                self.up += len(block)
                # A server may refuse early and stop reading. Its reply is still wanted.
                if not writer.is_closing():
                    writer.write(block)
                    with contextlib.suppress(OSError):
                        await writer.drain()
        while (reply := await Head.read(reader)).start[1].startswith("1"):
            pass
        return reader, reply

    async def deliver_late(self, path: str) -> None:
        await self.read_whole_body()
        self.write_log()
        self.link.writer.transport.abort()
        await hold(path)
        await self.deliver()
        Path(path + ".done").touch()

    async def forward(self) -> bool:
        if "late" in self.faults:
            await self.deliver_late(self.faults["late"])
            raise HangUp
        reader, reply = await self.deliver()
        if "hold-reply" in self.faults:
            await hold(self.faults["hold-reply"])
        bodiless = self.request.start[0] == "HEAD" or reply.start[1] in ("204", "304")
        if self.faults.keys() & {"lose", "kill-after", "cut"}:
            await self.spoil(reader, reply, bodiless)
            raise HangUp
        if is_cold(self.request.start[1], self.faults):
            reply.headers.append(("x-amz-archive-status", "ARCHIVE_ACCESS")
                                 if "tiered" in self.faults else ("x-amz-storage-class", "GLACIER"))
        if "cold" in self.faults and "list-type=" in self.request.start[1]:
            return await self.relay_frozen_listing(reader, reply)
        if not (bodiless or reply.chunked or reply.get("content-length")):
            return await self.relay_until_close(reader, reply)
        await self.relay(reply, read_exactly(reader, 0) if bodiless else read_body(reader, reply))
        # MinIO hangs up unannounced after it has refused a write. The next request might meet that,
        # be sent again by the client, and count twice.
        if self.request.start[0] == "PUT" and int(self.status) >= 400:
            self.link.close_server()
        return reply.get("connection").lower() != "close" and reply.start[0] == "HTTP/1.1"

    async def spoil(self, reader: asyncio.StreamReader, reply: Head, bodiless: bool) -> None:
        """Waits for the whole reply, since a server may send its status before it has acted."""
        body = b"" if bodiless else b"".join([part async for part in read_body(reader, reply)])
        if "cut" in self.faults and body:
            self.status, self.down = reply.start[1], len(body) // 2
            # Or drain() may leave some bytes unsent, which hanging up would drop.
            self.link.writer.transport.set_write_buffer_limits(0)
            self.link.writer.write(reply.encode() + body[:self.down])
            await self.link.writer.drain()
        self.write_log()
        if "kill-after" in self.faults:
            await kill(self.faults["kill-after"])

    async def relay_frozen_listing(self, reader: asyncio.StreamReader, reply: Head) -> bool:
        body = freeze_listing(await reader.readexactly(reply.length), self.faults)
        reply.drop("content-length")
        reply.headers.append(("Content-Length", str(len(body))))
        self.status, self.down = reply.start[1], len(body)
        self.write_log()
        self.link.writer.write(reply.encode() + body)
        return True

    async def relay_until_close(self, reader: asyncio.StreamReader, reply: Head) -> bool:
        async def blocks() -> AsyncIterator[bytes]:
            while block := await reader.read(BLOCK):
                yield block

        await self.relay(reply, blocks())
        return False

    async def relay(self, reply: Head, blocks: AsyncIterator[bytes]) -> None:
        """Keeps the last block back until the log has its line."""
        self.status = reply.start[1]
        pending = reply.encode()
        async for block in blocks:
            self.down += len(block)
            self.link.proxy.relayed += len(block)
            if len(pending) + len(block) <= SHORT_BODY:
                pending += block
                continue
            self.link.writer.write(pending)
            pending = block
            await self.link.writer.drain()
        self.write_log()
        self.link.writer.write(pending)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--upstream", required=True, metavar="URL", type=urlsplit)
    parser.add_argument("--port-file", required=True, type=Path, help="written once it is ready")
    parser.add_argument("--away", default=0, metavar="MS", type=float,
                        help="refuse connections for so long after that")
    parser.add_argument("--log", required=True, type=argparse.FileType("a"))
    parser.add_argument("--capture", type=argparse.FileType("ab", 0), help="gets each request")
    parser.add_argument("--delay", default=0, metavar="MS", type=float, help="for each request")
    parser.add_argument("--fault", default=[], action="append", type=parse_fault)
    parser.add_argument("--seed", default=1, type=int)
    parser.add_argument("--tls", nargs=2, metavar=("CERTIFICATE", "KEY"), help="serve https")
    arguments = parser.parse_args()
    if arguments.upstream.hostname not in ("127.0.0.1", "localhost"):
        parser.error("the server must be on loopback")
    return arguments


async def main(arguments: argparse.Namespace) -> None:
    proxy = Proxy("127.0.0.1", arguments.upstream.port, arguments.delay / 1000, arguments.fault,
                  random.Random(arguments.seed), arguments.log, arguments.capture)
    tls = None
    if arguments.tls:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*arguments.tls)
    # asyncio sets TCP_NODELAY on every connection.
    server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0, limit=BLOCK, backlog=1024,
                                        ssl=tls, start_serving=not arguments.away)
    arguments.port_file.write_text(f"{server.sockets[0].getsockname()[1]}\n")
    await asyncio.sleep(arguments.away / 1000)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(parse_arguments()))
