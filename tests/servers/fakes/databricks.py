"""A Databricks workspace in memory: DBFS, the Files API, the logins and the storage of volumes.

Usage: databricks.py PORT

Where Databricks promises nothing, it takes the awkward side: listings are not sorted, a page can
be empty, and a DBFS file can be seen while it is written.

The token says what a caller may do:

    dapi-owner-token      everything
    dapi-reader-token     only GET and HEAD
    dapi-metered-token    everything, within the rate limits: 30 requests a second to DBFS, and 10
                          at once to the Files API, whose reads are slow for this caller

The client "robot" gets a token for the secret "robot-secret" from the workspace, from the account
"acme", and from Entra ID in the tenant "tenant". The token of the client "brief" is rejected after
three requests.

The volumes are in /Volumes/main/default, and differ in how they take a large file:

    aws, azure    in numbered parts
    gcp           as a resumable upload; also, a directory vanishes with its last file
    gcp-halting   as a resumable upload that keeps only half of a long request
    firewalled    its storage refuses the parts
    plain         only whole

GET /fake/uploads lists the paths of the uploads to volumes that are neither complete nor discarded.
"""

import base64
import hashlib
import itertools
import re
import secrets
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.utils import formatdate, parsedate_to_datetime
from typing import Any
from urllib.parse import unquote

from service import Refusal, Reply, Request, json_reply, serve

MIB = 1 << 20
SCHEMA = "/Volumes/main/default"
VOLUMES = ("aws", "azure", "gcp", "gcp-halting", "firewalled", "plain")
AZURE_RESOURCE = "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d"
FILES_A_DELETE = 100
LARGEST_PAGE = 1000


def refuse(status: int, code: str, message: str, **more: Any) -> Refusal:
    return Refusal(json_reply({"error_code": code, "message": message, **more}, status))


def now() -> int:
    return time.time_ns() // 1_000_000


@dataclass
class Node:
    children: dict[str, "Node"] | None = None  # None for a file
    data: bytearray = field(default_factory=bytearray)
    modified: int = field(default_factory=now)


class Tree:
    """Files and directories, with the errors of the API that they belong to."""

    def __init__(self, missing_code: str, taken_status: int, taken_code: str) -> None:
        self.root = Node({})
        self.missing_code = missing_code
        self.taken_status, self.taken_code = taken_status, taken_code

    def missing(self, path: str) -> Refusal:
        return refuse(404, self.missing_code, f"No file or directory exists on path {path}.")

    def taken(self, path: str) -> Refusal:
        return refuse(self.taken_status, self.taken_code, f"Something exists on path {path}.")

    def find(self, path: str) -> Node | None:
        node: Node | None = self.root
        for name in filter(None, path.split("/")):
            node = (node.children or {}).get(name) if node else None
        return node

    def get(self, path: str) -> Node:
        if node := self.find(path):
            return node
        raise self.missing(path)

    def make_dirs(self, path: str) -> dict[str, Node]:
        children = self.root.children
        for name in filter(None, path.split("/")):
            assert children is not None
            children = children.setdefault(name, Node({})).children
            if children is None:
                raise self.taken(path)
        assert children is not None
        return children

    def check_free(self, path: str, overwrite: bool) -> None:
        old = self.find(path)
        if old and (not overwrite or old.children is not None):
            raise self.taken(path)

    def write(self, path: str, data: bytes, overwrite: bool) -> Node:
        self.check_free(path, overwrite)
        parent, _, name = path.rpartition("/")
        node = self.make_dirs(parent)[name] = Node(None, bytearray(data))
        return node

    def unlink(self, path: str) -> None:
        parent, _, name = path.rpartition("/")
        del self.make_dirs(parent)[name]

    def files_below(self, path: str) -> Iterator[str]:
        children = self.get(path).children
        if children is None:
            yield path
        for name in children or ():
            yield from self.files_below(f"{path}/{name}")


class Dbfs:
    def __init__(self) -> None:
        self.tree = Tree("RESOURCE_DOES_NOT_EXIST", 400, "RESOURCE_ALREADY_EXISTS")
        self.handles: dict[int, Node] = {}
        self.numbers = itertools.count(2**53 + 1, 2)  # none of these fits a double

    def answer(self, request: Request, operation: str) -> Reply:
        handler = getattr(self, f"{request.method.lower()}_{operation.replace('-', '_')}", None)
        if not handler:
            raise refuse(404, "ENDPOINT_NOT_FOUND", f"No API found for {operation}")
        args = dict(request.query) if request.method == "GET" else request.json()
        if "path" in args:
            path = args["path"].removeprefix("dbfs:")
            if not path.startswith("/") or re.match("/Volumes(/|$)", path):
                raise refuse(400, "INVALID_PARAMETER_VALUE", f"Path {path} is not in DBFS")
            args["path"] = path.rstrip("/")
        return json_reply(handler(**args) or {})

    @staticmethod
    def describe(path: str, node: Node) -> dict[str, Any]:
        return {"path": path or "/", "is_dir": node.children is not None,
                "file_size": len(node.data), "modification_time": node.modified}

    @staticmethod
    def decode(text: str) -> bytes:
        data = base64.b64decode(text, validate=True)
        if len(data) > MIB:
            raise refuse(400, "MAX_BLOCK_SIZE_EXCEEDED", "The data is larger than 1 MB")
        return data

    def opened(self, handle: int) -> Node:
        if handle not in self.handles:
            raise refuse(404, "RESOURCE_DOES_NOT_EXIST", f"No such handle: {handle}")
        return self.handles[handle]

    def get_get_status(self, path: str) -> dict[str, Any]:
        return self.describe(path, self.tree.get(path))

    def get_list(self, path: str) -> dict[str, Any]:
        node = self.tree.get(path)
        if node.children is None:
            return {"files": [self.describe(path, node)]}
        files = [self.describe(f"{path}/{name}", child) for name, child in node.children.items()]
        return {"files": files[1::2] + files[::2]} if files else {}

    def get_read(self, path: str, offset: str = "0", length: str = str(MIB // 2)) -> dict[str, Any]:
        node, start, count = self.tree.get(path), int(offset), int(length)
        if count > MIB:
            raise refuse(400, "MAX_READ_SIZE_EXCEEDED", "Cannot read more than 1 MB")
        if node.children is not None or count < 0 or not 0 <= start <= len(node.data):
            raise refuse(400, "INVALID_PARAMETER_VALUE", f"Cannot read {path} at {offset}")
        data = node.data[start:start + count]
        return {"bytes_read": len(data), "data": base64.b64encode(data).decode()}

    def post_put(self, path: str, contents: str, overwrite: bool = False) -> None:
        self.tree.write(path, self.decode(contents), overwrite)

    def post_create(self, path: str, overwrite: bool = False) -> dict[str, Any]:
        handle = next(self.numbers)
        self.handles[handle] = self.tree.write(path, b"", overwrite)
        return {"handle": handle}

    def post_add_block(self, handle: int, data: str) -> None:
        self.opened(handle).data += self.decode(data)

    def post_close(self, handle: int) -> None:
        self.opened(handle).modified = now()
        del self.handles[handle]

    def post_mkdirs(self, path: str) -> None:
        self.tree.make_dirs(path)

    def post_delete(self, path: str, recursive: bool = False) -> None:
        node = self.tree.find(path)
        if not node:
            return
        if node.children and not recursive:
            raise refuse(400, "IO_ERROR", f"Directory {path} is not empty")
        files = list(itertools.islice(self.tree.files_below(path), FILES_A_DELETE + 1))
        if len(files) > FILES_A_DELETE:
            for file in files[:FILES_A_DELETE]:
                self.tree.unlink(file)
            raise refuse(503, "PARTIAL_DELETE", f"Deleted {FILES_A_DELETE} files; more remain")
        self.tree.unlink(path)


@dataclass
class Upload:
    path: str
    overwrite: bool
    parts: dict[int, bytes] = field(default_factory=dict)
    stream: bytearray = field(default_factory=bytearray)


def volume_of(path: str) -> str:
    return path.split("/")[4]


def etag_of(path: str, data: bytes) -> str:
    return "" if volume_of(path) == "azure" else f'"{hashlib.sha1(data).hexdigest()}"'


def storage_error(status: int, code: str) -> Refusal:
    return Refusal(Reply(status, f"<Error><Code>{code}</Code></Error>".encode()))


class Volumes:
    def __init__(self) -> None:
        self.tree = Tree("NOT_FOUND", 409, "ALREADY_EXISTS")
        self.uploads: dict[str, Upload] = {}
        self.finished_streams: set[str] = set()
        for name in VOLUMES:
            self.tree.make_dirs(f"{SCHEMA}/{name}")

    def answer(self, request: Request, resource: str) -> Reply:
        kind, slash, path = resource.partition("/")
        if not slash:
            return self.sign(request, kind)
        path = "/" + unquote(path).rstrip("/")
        names = path.split("/")[1:]
        if names[0] != "Volumes" or len(names) < (5 if kind == "files" else 4):
            raise refuse(400, "BAD_REQUEST", f"Invalid path: {path}")
        if not self.tree.find("/".join(names[:4])):
            raise refuse(404, "NOT_FOUND", f"Volume '{'.'.join(names[1:4])}' does not exist.")
        reply: Reply = getattr(self, f"{request.method.lower()}_{kind}")(request, path)
        return reply

    def file(self, path: str) -> Node:
        node = self.tree.get(path)
        if node.children is not None:
            raise self.tree.missing(path)
        return node

    def directory(self, path: str) -> dict[str, Node]:
        children = self.tree.get(path).children
        if children is None:
            raise self.tree.missing(path)
        return children

    def head_files(self, request: Request, path: str) -> Reply:
        node = self.file(path)
        return Reply(200, memoryview(node.data), {
            "Content-Type": "application/octet-stream",
            "Last-Modified": formatdate(node.modified // 1000, usegmt=True)})

    def get_files(self, request: Request, path: str) -> Reply:
        reply, since = self.head_files(request, path), request.header("if-unmodified-since")
        if since and self.file(path).modified // 1000 > parsedate_to_datetime(since).timestamp():
            raise refuse(412, "FAILED_PRECONDITION", "The file has been modified")
        wanted, size = re.fullmatch(r"bytes=(\d+)-(\d*)", request.header("range")), len(reply.body)
        if not wanted:
            return reply
        first, last = int(wanted[1]), min(int(wanted[2] or size), size - 1)
        if first >= size:
            raise refuse(416, "OUT_OF_RANGE", "The range is not satisfiable")
        return Reply(206, reply.body[first:last + 1],
                     {**reply.headers, "Content-Range": f"bytes {first}-{last}/{size}"})

    def put_files(self, request: Request, path: str) -> Reply:
        if request.header("content-type") != "application/octet-stream":
            raise refuse(400, "BAD_REQUEST", "The body must be application/octet-stream")
        self.tree.write(path, request.body, request.query.get("overwrite") != "false")
        return Reply(204)

    def delete_files(self, request: Request, path: str) -> Reply:
        self.file(path)
        self.tree.unlink(path)
        while volume_of(path) == "gcp":
            path = path.rpartition("/")[0]
            if path == f"{SCHEMA}/gcp" or self.directory(path):
                break
            self.tree.unlink(path)
        return Reply(204)

    def head_directories(self, request: Request, path: str) -> Reply:
        self.directory(path)
        return Reply(200)

    def get_directories(self, request: Request, path: str) -> Reply:
        """The order is that of the names read backwards, and a token is the last name so read."""
        after = bytes.fromhex(request.query.get("page_token", "")).decode()
        size = min(int(request.query.get("page_size") or 0) or LARGEST_PAGE, LARGEST_PAGE)
        children = self.directory(path)
        keys = sorted(name[::-1] for name in children if name[::-1] > after)
        page: dict[str, Any] = {}
        for key in keys[:size]:
            name, node = key[::-1], children[key[::-1]]
            entry: dict[str, Any] = {"path": f"{path}/{name}/", "name": name, "is_directory": True}
            if node.children is None:
                entry.update(path=f"{path}/{name}", is_directory=False, file_size=len(node.data),
                             last_modified=node.modified)
            page.setdefault("contents", []).append(entry)
        if len(keys) >= size:
            page["next_page_token"] = keys[size - 1].encode().hex()
        return json_reply(page)

    def put_directories(self, request: Request, path: str) -> Reply:
        self.tree.make_dirs(path)
        return Reply(204)

    def delete_directories(self, request: Request, path: str) -> Reply:
        if self.directory(path):
            raise refuse(400, "BAD_REQUEST", "The directory is not empty.",
                         details=[{"reason": "FILES_API_DIRECTORY_IS_NOT_EMPTY"}])
        self.tree.unlink(path)
        return Reply(204)

    def post_files(self, request: Request, path: str) -> Reply:
        if volume_of(path) == "plain":
            raise refuse(404, "ENDPOINT_NOT_FOUND", "No API found for this action")
        if request.query["action"] == "complete-upload":
            return self.complete(request, path)
        upload = Upload(path, request.query.get("overwrite") != "false")
        token = secrets.token_hex(12)
        self.uploads[token] = upload
        kind = "resumable_upload" if "gcp" in volume_of(path) else "multipart_upload"
        return json_reply({kind: {"session_token": token}})

    def upload(self, token: str, path: str) -> Upload:
        if token not in self.uploads or self.uploads[token].path != path:
            raise refuse(404, "NOT_FOUND", "There is no such upload")
        return self.uploads[token]

    def complete(self, request: Request, path: str) -> Reply:
        token, listed = request.query["session_token"], request.json()["parts"]
        upload = self.upload(token, path)
        parts = [upload.parts.get(number + 1, b"") for number in range(len(listed))]
        expected = [{"part_number": number + 1, "etag": etag_of(path, part)}
                    for number, part in enumerate(parts)]
        if listed != expected or not all(parts) or any(len(p) < 5 * MIB for p in parts[:-1]):
            raise refuse(400, "BAD_REQUEST", "The parts are wrong, or too small")
        self.tree.write(path, b"".join(parts), upload.overwrite)
        del self.uploads[token]
        return Reply(200)

    def sign(self, request: Request, operation: str) -> Reply:
        if operation not in ("create-upload-part-urls", "create-abort-upload-url",
                             "create-resumable-upload-url"):
            raise refuse(404, "ENDPOINT_NOT_FOUND", f"No API found for {operation}")
        args = request.json()
        token = args["session_token"]
        self.upload(token, args["path"])

        def signed(part: int = 0) -> dict[str, Any]:
            url = f"http://{request.header('host')}/storage?upload={token}&partNumber={part}"
            return {"url": url, "headers": [{"name": "x-signed", "value": "yes"}]}

        if operation == "create-resumable-upload-url":
            return json_reply({"resumable_upload_url": signed()})
        if not re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", args["expire_time"]):
            raise refuse(400, "BAD_REQUEST", "Invalid expire_time")
        if operation == "create-abort-upload-url":
            return json_reply({"abort_upload_url": signed()})
        numbers = range(args["start_part_number"], args["start_part_number"] + args["count"])
        return json_reply({"upload_part_urls": [{"part_number": n, **signed(n)} for n in numbers]})

    def storage(self, request: Request) -> Reply:
        token = request.query["upload"]
        if request.header("authorization") or request.header("x-signed") != "yes":
            raise storage_error(400, "InvalidArgument")
        if not request.header("content-length"):
            raise storage_error(411, "MissingContentLength")
        if token in self.finished_streams:
            return Reply(200)
        if token not in self.uploads:
            raise storage_error(404, "NoSuchUpload")
        upload = self.uploads[token]
        if request.method == "DELETE":
            del self.uploads[token]
            return Reply(200)
        if volume_of(upload.path) == "firewalled":
            raise storage_error(403, "AuthorizationFailure")
        if "gcp" in volume_of(upload.path):
            return self.resume(request, token, upload)
        upload.parts[int(request.query["partNumber"])] = request.body
        etag = etag_of(upload.path, request.body)
        return Reply(200, b"", {"ETag": etag}) if etag else Reply(201)

    def resume(self, request: Request, token: str, upload: Upload) -> Reply:
        extent = re.fullmatch(r"bytes (?:(\d+)-\d+|\*)/(\d+|\*)", request.header("content-range"))
        if not extent or int(extent[1] or 0) > len(upload.stream) or (
                extent[2] == "*" and len(request.body) % (MIB // 4)):
            raise storage_error(400, "InvalidArgument")
        taken = len(request.body)
        if volume_of(upload.path) == "gcp-halting" and taken > 2 * MIB:
            taken = taken // 2 // MIB * MIB
        upload.stream += request.body[len(upload.stream) - int(extent[1] or 0):taken]
        if extent[2] != str(len(upload.stream)):
            kept = {"Range": f"bytes=0-{len(upload.stream) - 1}"} if upload.stream else {}
            return Reply(308, b"", kept)
        del self.uploads[token]
        if not upload.overwrite and self.tree.find(upload.path):
            raise storage_error(412, "PreconditionFailed")
        self.tree.write(upload.path, bytes(upload.stream), True)
        self.finished_streams.add(token)
        return Reply(200)


class Logins:
    def __init__(self) -> None:
        self.uses_left = {f"dapi-{name}-token": float("inf")
                          for name in ("owner", "reader", "metered")}

    def grant(self, client: str, secret: str, request: Request, as_text: bool) -> Reply:
        if client not in ("robot", "brief") or secret != "robot-secret" or (
                request.form.get("grant_type") != "client_credentials"):
            return json_reply({"error": "invalid_client",
                               "error_description": f"Unknown client {client}:{secret}"}, 401)
        token = f"granted-{secrets.token_hex(12)}"
        self.uses_left[token] = 3 if client == "brief" else float("inf")
        return json_reply({"access_token": token, "token_type": "Bearer",
                           "expires_in": "3600" if as_text else 3600})

    def answer(self, request: Request) -> Reply:
        form, oidc = request.form, f"http://{request.header('host')}/oidc"
        if request.path == "/.well-known/databricks-config":
            return json_reply({"oidc_endpoint": oidc})
        if request.path == "/oidc/.well-known/oauth-authorization-server":
            return json_reply({"authorization_endpoint": f"{oidc}/v1/authorize",
                               "token_endpoint": f"{oidc}/v1/token"})
        if re.fullmatch("/oidc(/accounts/acme)?/v1/token", request.path) and form.get("scope"):
            pair = base64.b64decode(request.header("authorization").removeprefix("Basic "))
            client, _, secret = pair.decode().partition(":")
            return self.grant(client, secret, request, as_text=False)
        if request.path == "/tenant/oauth2/token" and form.get("resource") == AZURE_RESOURCE:
            return self.grant(form["client_id"], form["client_secret"], request, as_text=True)
        return Reply(404, b"<html>Not found</html>", {"Content-Type": "text/html"})

    def admit(self, request: Request) -> None:
        token = request.header("authorization").removeprefix("Bearer ")
        if token not in self.uses_left:
            raise refuse(401, "UNAUTHENTICATED", f"Invalid access token: {token}")
        self.uses_left[token] -= 1
        if self.uses_left[token] < 0:
            raise refuse(403, "PERMISSION_DENIED", "Token is expired")
        if token == "dapi-reader-token" and request.method not in ("GET", "HEAD"):
            raise refuse(403, "PERMISSION_DENIED", "User does not have WRITE VOLUME")


class Workspace:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.dbfs, self.volumes, self.logins = Dbfs(), Volumes(), Logins()
        self.recent: list[float] = []
        self.file_slots = threading.Semaphore(10)

    def meter(self, request: Request) -> None:
        throttled = Refusal(json_reply({"error_code": "REQUEST_LIMIT_EXCEEDED", "message": "Slow"},
                                       429, {"Retry-After": "1"}))
        if request.path.startswith("/api/2.0/dbfs/"):
            with self.lock:
                self.recent = [when for when in self.recent if when > time.monotonic() - 1]
                if len(self.recent) >= 30:
                    raise throttled
                self.recent.append(time.monotonic())
        elif self.file_slots.acquire(blocking=False):
            time.sleep(0.1 if request.header("range") else 0)
            self.file_slots.release()
        else:
            raise throttled

    def answer(self, request: Request) -> Reply:
        if request.header("authorization") == "Bearer dapi-metered-token":
            self.meter(request)
        with self.lock:
            if request.path == "/storage":
                return self.volumes.storage(request)
            if request.path == "/fake/uploads":
                return json_reply([upload.path for upload in self.volumes.uploads.values()])
            api = re.fullmatch("/api/2.0/(dbfs|fs)/(.*)", request.path)
            if not api:
                return self.logins.answer(request)
            self.logins.admit(request)
            return (self.dbfs if api[1] == "dbfs" else self.volumes).answer(request, api[2])


if __name__ == "__main__":
    serve(int(sys.argv[1]), Workspace().answer)
