"""A fake of Google Cloud Storage's JSON API, in memory. Usage: gcs.py PORT

Its buckets differ in temper:

    test, other   open to all; a name takes a short burst of changes, and then one a second
    strict        one change a second to a name, with no burst
    halting       does as little for each request as the API allows: it keeps part of a chunk,
                  copies in steps, and gives short and empty pages that repeat a prefix
    versioned     says that it keeps what is removed
    private       needs an access token from gcs_login.py, and the account "reader" cannot write
"""

import base64
import bisect
import gzip
import hashlib
import json
import re
import secrets
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any
from urllib.parse import unquote

from service import Refusal, Reply, Request, json_reply, serve, text_reply
from gcs_login import Logins

QUANTUM = 256 << 10
LARGEST_PAGE = 1000
LONGEST_NAME = 1024
REWRITE_STEP = 1 << 20
Json = dict[str, Any]


def refuse(status: int, reason: str, message: str) -> Refusal:
    detail = {"domain": "global", "reason": reason, "message": message}
    problem = {"code": status, "message": message, "errors": [detail]}
    return Refusal(json_reply({"error": problem}, status))


def crc32c_of_byte(value: int) -> int:
    for _ in range(8):
        value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return value


def crc32c(data: bytes) -> bytes:
    table, value = [crc32c_of_byte(byte) for byte in range(256)], 0xFFFFFFFF
    for byte in data:
        value = table[(value ^ byte) & 0xFF] ^ value >> 8
    return (value ^ 0xFFFFFFFF).to_bytes(4, "big")


def checksums(data: bytes, claimed: Json) -> Json:
    """CRC32C is slow in Python, so only a client that sends one gets one."""
    digests = {"md5Hash": hashlib.md5(data).digest()}
    if claimed.get("crc32c"):
        digests["crc32c"] = crc32c(data)
    sums = {key: base64.b64encode(digest).decode() for key, digest in digests.items()}
    if any(claimed.get(key, value) != value for key, value in sums.items()):
        raise refuse(400, "invalid", "The provided hash does not match the data.")
    return sums


def number(query: dict[str, str], key: str) -> int | None:
    if key not in query:
        return None
    if not re.fullmatch("[0-9]+", query[key]) or int(query[key]) >= 1 << 63:
        raise refuse(400, "invalid", f"Invalid long value for {key}.")
    return int(query[key])


def select(value: Any, fields: str) -> Any:
    """Applies a `fields` parameter such as a,b(c,d)."""
    if not fields:
        return value
    if isinstance(value, list):
        return [select(item, fields) for item in value]
    wanted = re.findall(r"(\w+)(?:\(([^)]*)\))?", fields)
    return {key: select(value[key], inner) for key, inner in wanted if key in value}


def answer(query: dict[str, str], value: Json) -> Reply:
    return json_reply(select(value, query.get("fields", "")))


@dataclass
class Object:
    data: bytes
    resource: Json

    @property
    def generation(self) -> int:
        return int(self.resource["generation"])


@dataclass
class Bucket:
    name: str
    burst: int = 5
    halting: bool = False
    objects: dict[str, Object] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)  # sorted
    busy_until: dict[str, float] = field(default_factory=dict)
    generation: int = 0

    def find(self, name: str) -> Object:
        if name not in self.objects:
            raise refuse(404, "notFound", f"No such object: {self.name}/{name}")
        return self.objects[name]

    def require(self, name: str, generation: int | None) -> None:
        actual = self.objects[name].generation if name in self.objects else 0
        if generation not in (None, actual):
            raise refuse(412, "conditionNotMet", "A precondition did not hold.")

    def admit_change(self, name: str) -> None:
        now = time.monotonic()
        busy_until = max(self.busy_until.get(name, now), now)
        if busy_until - now > self.burst - 1:
            raise refuse(429, "rateLimitExceeded",
                         f"The object {self.name}/{name} exceeded the rate limit for changes.")
        self.busy_until[name] = busy_until + 1

    def admit_name(self, name: str, query: dict[str, str]) -> None:
        if (name in ("", ".", "..") or len(name.encode()) > LONGEST_NAME
                or re.search(r"[\r\n]|^\.well-known/acme-challenge/", name)):
            raise refuse(400, "invalid", "The specified object name is not valid.")
        self.require(name, number(query, "ifGenerationMatch"))

    def store(self, name: str, query: dict[str, str], data: bytes, metadata: Json) -> Json:
        self.admit_name(name, query)
        self.admit_change(name)
        self.generation = max(self.generation + 1, time.time_ns() // 1000)
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")[:-6] + "Z"
        resource = {**metadata, "kind": "storage#object", "bucket": self.name, "name": name,
                    "size": str(len(data)), "generation": str(self.generation),
                    "metageneration": "1", "timeCreated": now, "updated": now}
        if name not in self.objects:
            bisect.insort(self.names, name)
        self.objects[name] = Object(data, resource)
        return resource

    def remove(self, name: str) -> None:
        self.admit_change(name)
        del self.objects[name]
        del self.names[bisect.bisect_left(self.names, name)]

    def entries(self, prefix: str, delimiter: str, start: str) -> Iterator[tuple[str, str]]:
        """Yields each object as (name, ""), and each prefix as (its first name, the prefix)."""
        at = bisect.bisect_left(self.names, max(prefix, start))
        while at < len(self.names) and (name := self.names[at]).startswith(prefix):
            cut = name.find(delimiter, len(prefix)) if delimiter else -1
            group = name[:cut + len(delimiter)] if cut >= 0 else ""
            yield name, group
            at = bisect.bisect_left(self.names, group + "\U0010ffff") if group else at + 1


@dataclass
class Session:
    """A resumable upload."""

    name: str
    query: dict[str, str]
    metadata: Json
    data: bytearray = field(default_factory=bytearray)
    resource: Json | None = None

    def take(self, first: int, body: bytes, last: bool, halting: bool) -> None:
        if first > len(self.data):
            raise refuse(503, "backendError", "The offset is past what has been uploaded.")
        if not last and len(body) < QUANTUM:
            raise refuse(400, "invalid", f"A chunk must have at least {QUANTUM} bytes.")
        end = first + len(body)
        if halting and len(body) > 4 * QUANTUM:
            end, last = first + len(body) * 3 // 4, False
        if not last:
            end -= end % QUANTUM
        self.data += memoryview(body)[len(self.data) - first:end - first]


def split_multipart(request: Request) -> tuple[Json, bytes]:
    boundary = request.header("content-type").partition("boundary=")[2].strip('"').encode()
    _, metadata, media, _ = (b"\r\n" + request.body).split(b"\r\n--" + boundary)
    return json.loads(metadata.partition(b"\r\n\r\n")[2]), media.partition(b"\r\n\r\n")[2]


def ranged_reply(data: bytes, wanted: str, headers: dict[str, str]) -> Reply:
    found = re.fullmatch(r"bytes=(\d+)-(\d*)", wanted)
    if not found:
        return Reply(200, data, headers)
    first, end = int(found[1]), min(int(found[2] or len(data)) + 1, len(data))
    if first >= end:
        return text_reply("Request range not satisfiable", 416)
    return Reply(206, memoryview(data)[first:end],
                 {**headers, "Content-Range": f"bytes {first}-{end - 1}/{len(data)}"})


def media_reply(request: Request, found: Object) -> Reply:
    resource = found.resource
    encoding = resource.get("contentEncoding") or "identity"
    sums = [f"{label}={resource[key]}" for label, key in (("crc32c", "crc32c"), ("md5", "md5Hash"))
            if key in resource]
    headers = {"x-goog-generation": resource["generation"], "x-goog-hash": ",".join(sums),
               "x-goog-stored-content-encoding": encoding,
               "x-goog-stored-content-length": resource["size"]}
    if encoding == "gzip":
        if "gzip" not in request.header("accept-encoding"):
            return Reply(200, gzip.decompress(found.data), headers)
        headers["Content-Encoding"] = "gzip"
    return ranged_reply(found.data, request.header("range"), headers)


class Storage:
    def __init__(self) -> None:
        buckets = [Bucket("test"), Bucket("other"), Bucket("versioned"), Bucket("private"),
                   Bucket("strict", burst=1), Bucket("halting", halting=True)]
        self.buckets = {bucket.name: bucket for bucket in buckets}
        self.sessions: dict[str, Session] = {}
        self.rewrites: dict[str, tuple[str, int]] = {}
        self.logins = Logins()
        self.lock = threading.Lock()
        bucket, name = "/storage/v1/b/([^/]+)", "/o/([^/]+)"
        self.routes: list[tuple[str, Callable[..., Reply]]] = [
            (f"GET {bucket}", self.describe),
            (f"GET {bucket}/o", self.list_objects),
            (f"GET {bucket}{name}", self.stat),
            (f"DELETE {bucket}{name}", self.delete),
            (f"POST {bucket}{name}/rewriteTo/b/([^/]+){name}", self.rewrite),
            (f"GET /download{bucket}{name}", self.download),
            (f"POST /upload{bucket}/o", self.upload),
            (f"PUT /upload{bucket}/o", self.resume),
            (f"DELETE /upload{bucket}/o", self.cancel),
        ]

    def __call__(self, request: Request) -> Reply:
        with self.lock:
            for pattern, handler in self.routes:
                if found := re.fullmatch(pattern, f"{request.method} {request.path}"):
                    bucket, *rest = map(unquote, found.groups())
                    writes = request.method != "GET" and handler != self.rewrite
                    return handler(request, self.open(request, bucket, writes), *rest)
            return self.logins(request)

    def open(self, request: Request, name: str, writes: bool) -> Bucket:
        if name not in self.buckets:
            raise refuse(404, "notFound", "The specified bucket does not exist.")
        if name == "private" and "upload_id" not in request.query:
            account = self.logins.storage_account(request)
            if not account:
                raise refuse(401, "authError", "Invalid Credentials")
            if writes and account == "reader":
                raise refuse(403, "forbidden", "reader does not have access to change objects.")
        return self.buckets[name]

    def describe(self, request: Request, bucket: Bucket) -> Reply:
        return answer(request.query, {"kind": "storage#bucket", "name": bucket.name,
                                      "versioning": {"enabled": bucket.name == "versioned"}})

    def list_objects(self, request: Request, bucket: Bucket) -> Reply:
        query = request.query
        token = query.get("pageToken", "")
        start = max(query.get("startOffset", ""), base64.b64decode(token[1:]).decode())
        room = min(number(query, "maxResults") or LARGEST_PAGE, LARGEST_PAGE)
        if bucket.halting:
            room = max(room // 3, 2) if token.startswith("F") else 0
        page: Json = {"kind": "storage#objects"}
        previous = ("", "")
        for entry in bucket.entries(query.get("prefix", ""), query.get("delimiter", ""), start):
            name, group = entry
            if "endOffset" in query and name >= query["endOffset"]:
                break
            if not room:
                resume = previous[0] if bucket.halting and previous[1] else name
                mark = "E" if previous[0] else "F"
                page["nextPageToken"] = mark + base64.b64encode(resume.encode()).decode()
                break
            page.setdefault("prefixes" if group else "items", []).append(
                group or bucket.objects[name].resource)
            previous, room = entry, room - 1
        return answer(query, page)

    def pinned(self, request: Request, bucket: Bucket, name: str) -> Object:
        found = bucket.find(name)
        if number(request.query, "generation") not in (None, found.generation):
            raise refuse(404, "notFound", f"No such object: {bucket.name}/{name}")
        bucket.require(name, number(request.query, "ifGenerationMatch"))
        return found

    def stat(self, request: Request, bucket: Bucket, name: str) -> Reply:
        return answer(request.query, self.pinned(request, bucket, name).resource)

    def download(self, request: Request, bucket: Bucket, name: str) -> Reply:
        if request.query.get("alt") != "media":
            return self.stat(request, bucket, name)
        try:
            return media_reply(request, self.pinned(request, bucket, name))
        except Refusal as refusal:
            problem = json.loads(bytes(refusal.reply.body))["error"]
            return text_reply(problem["message"], problem["code"])

    def delete(self, request: Request, bucket: Bucket, name: str) -> Reply:
        self.pinned(request, bucket, name)
        bucket.remove(name)
        return Reply(204)

    def rewrite(self, request: Request, origin: Bucket, original: str, target: str,
                name: str) -> Reply:
        bucket, query = self.open(request, target, True), request.query
        found = origin.find(original)
        origin.require(original, number(query, "ifSourceGenerationMatch"))
        path, copied = self.rewrites.get(query.get("rewriteToken", ""), ("", 0))
        if "rewriteToken" in query and path != request.path:
            raise refuse(400, "invalid", "The rewrite token is not valid for this request.")
        size = len(found.data)
        copied = min(copied + REWRITE_STEP, size) if bucket.halting else size
        progress = {"kind": "storage#rewriteResponse", "totalBytesRewritten": str(copied),
                    "objectSize": str(size), "done": copied == size}
        if copied < size:
            token = secrets.token_urlsafe()
            self.rewrites[token] = request.path, copied
            return answer(query, {**progress, "rewriteToken": token})
        resource = bucket.store(name, query, found.data, found.resource)
        return answer(query, {**progress, "resource": resource})

    def upload(self, request: Request, bucket: Bucket) -> Reply:
        query = request.query
        match query.get("uploadType"):
            case "resumable":
                return self.begin(request, bucket)
            case "multipart":
                metadata, data = split_multipart(request)
            case "media":
                metadata = {key: query[key] for key in query.keys() & {"contentEncoding"}}
                data = request.body
            case _:
                raise refuse(400, "invalid", "The upload type is not valid.")
        name = query.get("name") or metadata.get("name", "")
        return answer(query, bucket.store(name, query, data, metadata | checksums(data, metadata)))

    def begin(self, request: Request, bucket: Bucket) -> Reply:
        metadata = request.json()
        name = request.query.get("name") or metadata.get("name", "")
        bucket.admit_name(name, request.query)
        key = secrets.token_urlsafe()
        self.sessions[key] = Session(name, request.query, metadata)
        location = f"http://{request.header('host')}{request.target}&upload_id={key}"
        return Reply(headers={"Location": location})

    def session(self, request: Request) -> Session:
        if "content-length" not in request.headers:
            raise refuse(411, "lengthRequired", "The request needs a Content-Length.")
        if request.query.get("upload_id") not in self.sessions:
            raise refuse(404, "notFound", "No such upload.")
        return self.sessions[request.query["upload_id"]]

    def resume(self, request: Request, bucket: Bucket) -> Reply:
        session = self.session(request)
        found = re.fullmatch(r"bytes (?:\*|(\d+)-(\d+))/(?:\*|(\d+))",
                             request.header("content-range"))
        if not found or len(request.body) != (int(found[2]) - int(found[1]) + 1 if found[1] else 0):
            raise refuse(400, "invalid", "The Content-Range does not describe the body.")
        total = int(found[3] or -1)
        if found[1] and not session.resource:
            session.take(int(found[1]), request.body, int(found[2]) + 1 == total, bucket.halting)
        if len(session.data) == total and not session.resource:
            self.finish(request, bucket, session)
        if session.resource:
            return answer(session.query, session.resource)
        stored = len(session.data)
        return Reply(308, headers={"Range": f"bytes=0-{stored - 1}"} if stored else {})

    def finish(self, request: Request, bucket: Bucket, session: Session) -> None:
        data = bytes(session.data)
        label, _, digest = request.header("x-goog-hash").partition("=")
        claimed = session.metadata | {"md5Hash" if label == "md5" else label: digest}
        session.resource = bucket.store(session.name, session.query, data,
                                        session.metadata | checksums(data, claimed))
        session.data.clear()

    def cancel(self, request: Request, bucket: Bucket) -> Reply:
        self.session(request)
        del self.sessions[request.query["upload_id"]]
        return Reply(499)


if __name__ == "__main__":
    serve(int(sys.argv[1]), Storage())
