"""The Blob API of an Azure storage account with a hierarchical namespace, in memory.

Usage: adls.py PORT ACCOUNT

It has what Azurite lacks: real directories, OAuth (see entra.py), short pages, and copies
that go on in the background. A word in a blob's name brings about what is otherwise rare:

    slow          a copy of it is pending for two looks at the target, as is one of a large blob
    stuck         a copy of it is pending until it is aborted or the source changes
    doomed        a copy of it fails after two looks
    leased        it cannot be written or removed once it exists
    snapshotted   it has snapshots
    archived      it cannot be read

The container "test" is plain, and "soft" keeps what is deleted.
"""

import base64
import itertools
import re
import sys
import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.utils import formatdate
from urllib.parse import quote, unquote, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from entra import RESOURCE, TENANT, Entra
from service import Refusal, Reply, Request, serve

LARGEST_PAGE = 5000
# A listing stops short wherever it crosses from one of the service's partitions to the next.
PARTITION = 700
MOST_BLOCKS = 50_000
LARGE_BLOB = 4 << 20

Path = tuple[str, ...]
editions = itertools.count(0x8DC000000000000)


def xml_reply(document: str, status: int = 200, headers: dict[str, str] | None = None) -> Reply:
    return Reply(status, f'\ufeff<?xml version="1.0" encoding="utf-8"?>{document}'.encode(),
                 {"Content-Type": "application/xml", **(headers or {})})


def refusal(status: int, code: str, headers: dict[str, str] | None = None) -> Refusal:
    body = (f"<Error><Code>{code}</Code>"
            f"<Message>The request is refused.\nRequestId:{uuid.uuid4()}</Message></Error>")
    return Refusal(xml_reply(body, status, {"x-ms-error-code": code, **(headers or {})}))


def require(condition: object, status: int, code: str) -> None:
    if not condition:
        raise refusal(status, code)


@dataclass
class Copy:
    source: tuple["Container", Path]
    source_etag: str
    looks_left: float
    doomed: bool
    status: str = "pending"
    id: str = field(default_factory=lambda: str(uuid.uuid4()))


@dataclass
class Node:
    data: bytes = b""
    children: dict[str, "Node"] | None = None  # None for a file
    blocks: dict[str, memoryview] = field(default_factory=dict)
    copy: Copy | None = None
    etag: str = field(default_factory=lambda: f"0x{next(editions):X}")
    modified: str = field(default_factory=lambda: formatdate(usegmt=True))

    @property
    def is_directory(self) -> bool:
        return self.children is not None

    @property
    def kind(self) -> str:
        return "directory" if self.is_directory else "file"

    @property
    def is_being_copied(self) -> bool:
        return self.copy is not None and self.copy.status == "pending"

    def headers(self) -> dict[str, str]:
        headers = {"ETag": f'"{self.etag}"', "Last-Modified": self.modified}
        if self.copy:
            headers |= {"x-ms-copy-id": self.copy.id, "x-ms-copy-status": self.copy.status}
        return headers

    def descend(self, path: Path, recursive: bool, start: Path) -> Iterator[tuple[Path, "Node"]]:
        """A recursive listing sorts the slash before all else, and one level does not."""
        def key(name: str, node: Node) -> str:
            return name + "/" if node.is_directory and not recursive else name

        for name, node in sorted((self.children or {}).items(), key=lambda item: key(*item)):
            position = (*path, key(name, node))
            if position >= start:
                yield position, node
            if recursive and position >= start[:len(position)]:
                yield from node.descend(position, True, start)


@dataclass
class Container:
    keeps_deleted: bool = False
    root: Node = field(default_factory=lambda: Node(children={}))
    staged: dict[Path, dict[str, bytes]] = field(default_factory=dict)

    def find(self, path: Path) -> Node | None:
        node: Node | None = self.root
        for name in path:
            node = node.children.get(name) if node and node.children else None
        return node

    def entries_beside(self, path: Path) -> dict[str, Node]:
        """Makes the missing parents."""
        node = self.root
        for name in path[:-1]:
            assert node.children is not None
            node = node.children.setdefault(name, Node(children={}))
            require(node.is_directory, 409, "PathConflict")
        assert node.children is not None
        return node.children


def parse_name(encoded: str) -> Path:
    name = unquote(encoded).replace("\\", "/")
    require(len(name) <= 1024 and name.count("/") < 63, 400, "OutOfRangeInput")
    return tuple(name.split("/"))


def entry_xml(position: Path, node: Node) -> str:
    name = "/".join(position)
    tag = "BlobPrefix" if name.endswith("/") else "Blob"
    element = (f'<Name Encoded="true">{quote(name)}</Name>' if re.search("[\ufffe\uffff]", name)
               else f"<Name>{escape(name)}</Name>")
    folder = "<hdi_isfolder>true</hdi_isfolder>" if node.is_directory else ""
    return (f"<{tag}>{element}<Properties><Last-Modified>{node.modified}</Last-Modified>"
            f"<Etag>{node.etag}</Etag><ResourceType>{node.kind}</ResourceType>"
            f"<Content-Length>{len(node.data)}</Content-Length>"
            "<BlobType>BlockBlob</BlobType></Properties>"
            f"<Metadata>{folder}</Metadata></{tag}>")


def list_blobs(container: Container, query: dict[str, str]) -> Reply:
    *parents, rest = query.get("prefix", "").split("/")
    path, recursive = tuple(parents), "delimiter" not in query
    wanted = int(query.get("maxresults", LARGEST_PAGE))
    require(wanted > 0, 400, "OutOfRangeQueryParameterValue")
    require(query.get("delimiter", "/") == "/" and not rest, 400, "InvalidQueryParameterValue")
    for depth in range(len(path)):
        node = container.find(path[:depth + 1])
        require(not node or node.is_directory, 409, "PathConflict")
    start = tuple(query.get("startFrom", "").split("/"))
    require(recursive or len(start) <= len(path) + 1, 400, "InvalidQueryParameterValue")
    if "marker" in query:
        start = tuple(base64.b64decode(query["marker"][2:]).decode().split("\0"))
    size = min(wanted, PARTITION)
    entries = (container.find(path) or Node()).descend(path, recursive, start)
    page = list(itertools.islice(entries, size + 1))
    marker = ""
    if len(page) > size:
        marker = "2!" + base64.b64encode("\0".join(page.pop()[0]).encode()).decode()
    blobs = "".join(entry_xml(*entry) for entry in page)
    asked = "".join(f"<{tag}>{escape(query[tag.lower()])}</{tag}>"
                    for tag in ("Prefix", "MaxResults", "Delimiter") if tag.lower() in query)
    return xml_reply(f"<EnumerationResults>{asked}<Blobs>{blobs}</Blobs>"
                     f"<NextMarker>{marker}</NextMarker></EnumerationResults>")


def advance_copy(node: Node) -> None:
    copy = node.copy
    assert copy
    container, path = copy.source
    source = container.find(path)
    copy.looks_left -= 1
    if not source or source.etag != copy.source_etag or (copy.doomed and copy.looks_left <= 0):
        copy.status = "failed"
    elif copy.looks_left <= 0:
        copy.status, node.data, node.etag = "success", source.data, Node().etag


@dataclass
class Operation:
    """A request for one blob."""

    request: Request
    container: Container
    path: Path

    def named(self, word: str) -> bool:
        return word in self.path[-1]

    def existing(self) -> Node:
        require(all(self.path), 400, "InvalidUri")
        node = self.container.find(self.path)
        if not node:
            raise refusal(404, "BlobNotFound")
        require(self.request.header("If-Match") in ("", f'"{node.etag}"'), 412, "ConditionNotMet")
        return node

    def head(self) -> Reply:
        node = self.existing()
        if node.is_being_copied:
            advance_copy(node)
        headers = node.headers() | {"x-ms-resource-type": node.kind}
        if node.is_directory:
            headers["x-ms-meta-hdi_isfolder"] = "true"
        return Reply(200, node.data, headers)

    def get(self) -> Reply:
        node = self.existing()
        require(not self.named("archived"), 409, "BlobArchived")
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)",
                              self.request.header("x-ms-range") or self.request.header("Range"))
        if not wanted:
            return Reply(200, node.data, node.headers())
        first, last = int(wanted[1]), min(int(wanted[2]), len(node.data) - 1)
        require(first <= last, 416, "InvalidRange")
        return Reply(206, memoryview(node.data)[first:last + 1],
                     node.headers() | {"Content-Range": f"bytes {first}-{last}/{len(node.data)}"})

    def delete(self) -> Reply:
        node, with_snapshots = self.existing(), self.request.header("x-ms-delete-snapshots")
        require(not (node.is_directory and with_snapshots), 400, "OperationNotSupportedOnDirectory")
        require(not node.children, 409, "DirectoryIsNotEmpty")
        require(not self.named("leased"), 412, "LeaseIdMissing")
        require(with_snapshots or not self.named("snapshotted"), 409, "SnapshotsPresent")
        del self.container.entries_beside(self.path)[self.path[-1]]
        permanent = "false" if self.container.keeps_deleted else "true"
        return Reply(202, headers={"x-ms-delete-type-permanent": permanent})

    def check_writable(self) -> None:
        require(all(self.path), 400, "InvalidUri")
        if old := self.container.find(self.path):
            require(not self.named("leased"), 412, "LeaseIdMissing")
            require(self.request.header("If-None-Match") != "*", 409, "BlobAlreadyExists")
            require(not old.is_directory, 400, "OperationNotSupportedOnDirectory")
            require(not old.is_being_copied, 409, "PendingCopyOperation")

    def install(self, node: Node, status: int) -> Reply:
        self.container.entries_beside(self.path)[self.path[-1]] = node
        self.container.staged.pop(self.path, None)
        return Reply(status, headers=node.headers())

    def put_blob(self) -> Reply:
        require(self.request.header("x-ms-blob-type") == "BlockBlob", 400, "MissingRequiredHeader")
        directory = self.request.header("x-ms-meta-hdi_isfolder") == "true"
        if directory and not self.path[-1]:
            self.path = self.path[:-1]
        self.check_writable()
        return self.install(Node(children={}) if directory else Node(self.request.body), 201)

    def put_block(self) -> Reply:
        self.check_writable()
        block_id = self.request.query["blockid"]
        require(len(base64.b64decode(block_id, validate=True)) <= 64, 400, "InvalidBlockId")
        require(self.request.body, 400, "InvalidHeaderValue")
        self.container.entries_beside(self.path)
        staged = self.container.staged.setdefault(self.path, {})
        require(all(len(other) == len(block_id) for other in staged), 400, "InvalidBlobOrBlock")
        staged[block_id] = self.request.body
        return Reply(201)

    def put_block_list(self) -> Reply:
        self.check_writable()
        ids = [item.text or "" for item in ElementTree.fromstring(self.request.body)]
        require(len(ids) <= MOST_BLOCKS, 400, "BlockListTooLong")
        known = {**(self.container.find(self.path) or Node()).blocks,
                 **self.container.staged.get(self.path, {})}
        require(all(block_id in known for block_id in ids), 400, "InvalidBlockList")
        node = Node(b"".join(known[block_id] for block_id in ids))
        rest = memoryview(node.data)
        for block_id in ids:
            size = len(known[block_id])
            node.blocks[block_id], rest = rest[:size], rest[size:]
        return self.install(node, 201)

    def get_block_list(self) -> Reply:
        node, staged = self.container.find(self.path), self.container.staged.get(self.path, {})
        require(node or staged, 404, "BlobNotFound")
        kind = self.request.query["blocklisttype"].capitalize()
        blocks = staged if kind == "Uncommitted" else (node or Node()).blocks
        listed = "".join(f"<Block><Name>{name}</Name><Size>{len(data)}</Size></Block>"
                         for name, data in blocks.items())
        return Reply(200, f"<BlockList><{kind}Blocks>{listed}</{kind}Blocks></BlockList>".encode())

    def copy_from(self, source: "Operation") -> Reply:
        self.check_writable()
        original = source.container.find(source.path)
        if not original:
            raise refusal(404, "CannotVerifyCopySource",
                          {"x-ms-copy-source-error-code": "BlobNotFound"})
        require(self.request.header("x-ms-source-if-match") in ("", f'"{original.etag}"'), 412,
                "SourceConditionNotMet")
        slow = source.named("slow") or source.named("doomed") or len(original.data) >= LARGE_BLOB
        looks = float("inf") if source.named("stuck") else 2 if slow else 0
        node = Node(copy=Copy((source.container, source.path), original.etag, looks,
                              source.named("doomed")))
        if not looks:
            advance_copy(node)
        return self.install(node, 202)

    def abort_copy(self) -> Reply:
        node = self.existing()
        require(self.request.header("x-ms-copy-action") == "abort", 400, "MissingRequiredHeader")
        require(node.is_being_copied, 409, "NoPendingCopyOperation")
        assert node.copy
        require(node.copy.id == self.request.query["copyid"], 409, "CopyIdMismatch")
        node.copy.status = "aborted"
        return Reply(204)


class Account:
    def __init__(self, name: str) -> None:
        self.name = name
        self.containers = {"test": Container(), "soft": Container(keeps_deleted=True)}
        self.entra = Entra()
        self.lock = threading.Lock()

    def __call__(self, request: Request) -> Reply:
        with self.lock:
            return self.entra.answer(request) or self.answer(request)

    def authorise(self, request: Request) -> None:
        scheme, _, token = request.header("Authorization").partition(" ")
        require(scheme, 401, "NoAuthenticationInformation")
        require(request.header("x-ms-version") >= "2017-11-09", 403, "AuthenticationFailed")
        client = self.entra.use(token) if scheme == "Bearer" else None
        if client in (None, "guest"):
            raise refusal(401, "InvalidAuthenticationInfo", {
                "WWW-Authenticate": "Bearer authorization_uri=https://login.example.test/"
                                    f"{TENANT}/oauth2/authorize resource_id={RESOURCE}"})
        writes = request.method not in ("GET", "HEAD")
        require(client != "roleless" and not (client == "reader" and writes), 403,
                "AuthorizationPermissionMismatch")

    def locate(self, request: Request, url: str) -> Operation:
        account, container, name = (urlsplit(url).path[1:].split("/", 2) + ["", ""])[:3]
        require(account == self.name, 400, "InvalidUri")
        require(container in self.containers, 404, "ContainerNotFound")
        return Operation(request, self.containers[container], parse_name(name))

    def answer(self, request: Request) -> Reply:
        self.authorise(request)
        blob, query = self.locate(request, request.target), request.query
        require(request.method != "PUT" or request.header("Content-Length"), 411,
                "MissingContentLengthHeader")
        if source := request.header("x-ms-copy-source"):
            require(len(source) <= 2048, 400, "InvalidHeaderValue")
            return blob.copy_from(self.locate(request, source))
        if query.get("restype") == "container" and query.get("comp") == "list":
            return list_blobs(blob.container, query)
        action = {
            ("HEAD", None): blob.head,
            ("GET", None): blob.get,
            ("GET", "blocklist"): blob.get_block_list,
            ("DELETE", None): blob.delete,
            ("PUT", None): blob.put_blob,
            ("PUT", "block"): blob.put_block,
            ("PUT", "blocklist"): blob.put_block_list,
            ("PUT", "copy"): blob.abort_copy,
        }.get((request.method, query.get("comp")))
        if not action:
            raise refusal(400, "InvalidQueryParameterValue")
        return action()


if __name__ == "__main__":
    serve(int(sys.argv[1]), Account(sys.argv[2]))
