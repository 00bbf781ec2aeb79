"""A fake of HDFS's HTTP interface, with one file system in memory behind four loopback ports:

    PORT      the active NameNode of Hadoop 3
    PORT + 1  its DataNode, which decodes a path once
    PORT + 2  a standby NameNode
    PORT + 3  the HttpFS gateway of Hadoop 2.7: no batches, and only the plain rules of renaming

It has no owners and checks no permissions. Each line of the log ends with "@" and the role.
"""

import argparse
import base64
import itertools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from service import Refusal, Reply, Request, Server, json_reply

ROOT = "/webhdfs/v1"
ROLES = ("active", "datanode", "standby", "gateway")
LONGEST_NAME = 255
file_ids = itertools.count(16385)


class JavaException(Exception):
    def __init__(self, name: str, message: str) -> None:
        self.name, self.message = name, message

    def reply(self, role: str) -> Reply:
        statuses = {"IllegalArgumentException": 400, "UnsupportedOperationException": 400,
                    "FileNotFoundException": 404}
        status = statuses.get(self.name, 500 if role == "gateway" else 403)
        package = "java.lang" if status == 400 else "java.io"
        return json_reply({"RemoteException": {"exception": self.name, "message": self.message,
                                               "javaClassName": f"{package}.{self.name}"}}, status)


def now() -> int:
    return int(time.time() * 1000)


@dataclass
class Node:
    permission: str = "755"
    data: bytes | None = None  # None for a directory
    children: dict[str, "Node"] = field(default_factory=dict)
    modified: int = field(default_factory=now)
    id: int = field(default_factory=lambda: next(file_ids))

    @property
    def is_dir(self) -> bool:
        return self.data is None


def split(path: str) -> list[str]:
    names = [name for name in path.split("/") if name]
    if any(":" in name or name in (".", "..") for name in names):
        raise JavaException("IllegalArgumentException", f"{path} is not a valid DFS filename")
    return names


def signed_bytes(name: str) -> bytes:
    return bytes(byte ^ 0x80 for byte in name.encode())


class Tree:
    def __init__(self) -> None:
        self.root = Node()

    def find(self, names: list[str]) -> Node | None:
        node: Node | None = self.root
        for name in names:
            node = node.children.get(name) if node else None
        return node

    def get(self, names: list[str]) -> Node:
        if node := self.find(names):
            return node
        raise JavaException("FileNotFoundException", f"File does not exist: /{'/'.join(names)}")

    def get_file(self, names: list[str]) -> Node:
        if (node := self.get(names)).is_dir:
            raise JavaException("FileNotFoundException", "Path is not a file")
        return node

    def attach(self, names: list[str], node: Node) -> None:
        if len(names[-1].encode()) > LONGEST_NAME:
            raise JavaException("PathComponentTooLongException", "The name is too long")
        parent = self.get(names[:-1])
        parent.children[names[-1]] = node
        parent.modified = now()

    def detach(self, names: list[str]) -> None:
        parent = self.get(names[:-1])
        del parent.children[names[-1]]
        parent.modified = now()

    def make_dirs(self, names: list[str], permission: str) -> None:
        for depth in range(1, len(names) + 1):
            node = self.find(names[:depth])
            if not node:
                self.attach(names[:depth], Node(permission))
            elif not node.is_dir:
                raise JavaException("ParentNotDirectoryException", names[depth - 1])

    def move(self, source: list[str], target: list[str]) -> None:
        self.attach(target, self.get(source))
        self.detach(source)

    def rename_plainly(self, source: list[str], target: list[str]) -> bool:
        if (node := self.find(target)) and node.is_dir:
            target = target + source[-1:]
        parent = self.find(target[:-1])
        if (not self.find(source) or self.find(target) or not parent or not parent.is_dir
                or target[:len(source)] == source):
            return False
        self.move(source, target)
        return True

    def rename(self, source: list[str], target: list[str], overwrite: bool) -> None:
        node, existing = self.get(source), self.find(target)
        if existing and existing.is_dir != node.is_dir:
            raise JavaException("IOException", "Source and destination must both be directories")
        if existing and not overwrite:
            raise JavaException("FileAlreadyExistsException", "rename destination already exists")
        if (existing and existing.children) or target[:len(source)] == source:
            raise JavaException("IOException", "rename destination is not empty")
        if not self.get(target[:-1]).is_dir:
            raise JavaException("ParentNotDirectoryException", "the parent is a file")
        self.move(source, target)


@dataclass
class Cluster:
    options: argparse.Namespace
    tree: Tree = field(default_factory=Tree)
    lock: threading.Lock = field(default_factory=threading.Lock)
    writes: int = 0


class Exchange:
    """One request to one of the servers. A method that is named like `put_create` is one op."""

    def __init__(self, cluster: Cluster, role: str, request: Request) -> None:
        self.cluster, self.tree, self.options = cluster, cluster.tree, cluster.options
        self.role, self.request, self.query = role, request, request.query
        self.names = split(unquote(request.path.partition(ROOT)[2].replace("+", " ")))

    def answer(self) -> Reply:
        self.check_login()
        if self.role == "standby":
            raise JavaException("StandbyException", "Operation is not supported in state standby")
        operation: Callable[[], Reply] = getattr(
            self, f"{self.request.method}_{self.query.get('op')}".lower(), self.unknown)
        with self.cluster.lock:
            return operation()

    def unknown(self) -> Reply:
        raise JavaException("IllegalArgumentException", 'Invalid value for parameter "op"')

    def check_login(self) -> None:
        token = self.query.get("delegation")
        if self.options.knox:
            login = base64.b64encode(self.options.knox.encode()).decode()
            if self.request.header("authorization") != f"Basic {login}":
                raise Refusal(Reply(401, headers={"WWW-Authenticate": 'BASIC realm="application"'}))
        if not self.options.token_file:
            return
        if not token:
            raise Refusal(Reply(401, b"<html>Authentication required</html>"))
        if self.role == "standby":
            raise JavaException("SecurityException", "Failed to obtain user group information: "
                                "SecretManager$InvalidToken: StandbyException")
        if token != self.options.token_file.read_text().strip():
            raise JavaException("InvalidToken", f"token ({token}) can't be found in cache")

    def status(self, node: Node, name: str) -> dict[str, Any]:
        status = {"pathSuffix": name, "type": "DIRECTORY" if node.is_dir else "FILE",
                  "length": len(node.data or b""), "modificationTime": node.modified,
                  "permission": node.permission}
        if self.role == "gateway":
            return status
        return {**status, "fileId": node.id, "childrenNum": len(node.children)}

    def statuses(self, node: Node, names: list[str]) -> dict[str, Any]:
        entries = [self.status(node.children[name], name) for name in names]
        if not node.is_dir:
            entries = [self.status(node, self.names[-1] if self.role == "gateway" else "")]
        return {"FileStatuses": {"FileStatus": entries}}

    def order(self, name: str) -> bytes:
        return name.encode()[::-1] if self.options.unordered else signed_bytes(name)

    def get_getfilestatus(self) -> Reply:
        return json_reply({"FileStatus": self.status(self.tree.get(self.names), "")})

    def get_liststatus(self) -> Reply:
        node = self.tree.get(self.names)
        return json_reply(self.statuses(node, sorted(node.children, key=self.order)))

    def get_liststatus_batch(self) -> Reply:
        if self.role == "gateway" and not self.options.new_gateway:
            return self.unknown()
        node, after = self.tree.get(self.names), self.order(self.query.get("startAfter", ""))
        names = sorted((name for name in node.children if self.order(name) > after),
                       key=self.order)
        batch = names[:self.options.batch]
        if self.role == "gateway":
            batch = names = sorted(node.children, key=self.order)
        return json_reply({"DirectoryListing": {"partialListing": self.statuses(node, batch),
                                                "remainingEntries": len(names) - len(batch)}})

    def permission(self, usual: str) -> str:
        masked = self.query.get("permission", usual)
        return self.query.get("unmaskedpermission", masked) if self.options.default_acl else masked

    def put_mkdirs(self) -> Reply:
        if (node := self.tree.find(self.names)) and not node.is_dir:
            raise JavaException("FileAlreadyExistsException", "Path is not a directory")
        self.tree.make_dirs(self.names, self.permission("755"))
        return json_reply({"boolean": True})

    def put_setpermission(self) -> Reply:
        self.tree.get(self.names).permission = self.query["permission"]
        return Reply(200)

    def delete_delete(self) -> Reply:
        node = self.tree.find(self.names) if self.names else None
        if node and node.children and self.query.get("recursive") != "true":
            raise JavaException("PathIsNotEmptyDirectoryException", "Directory is not empty")
        if node:
            self.tree.detach(self.names)
        return json_reply({"boolean": node is not None})

    def put_rename(self) -> Reply:
        target, options = split(self.query["destination"]), self.query.get("renameoptions")
        if self.role == "gateway" or not options:
            return json_reply({"boolean": self.tree.rename_plainly(self.names, target)})
        self.tree.rename(self.names, target, options == "OVERWRITE")
        return Reply()

    def redirect(self) -> Reply:
        if self.role == "gateway":
            url = f"http://{self.request.header('host')}{self.request.target}&data=true"
        else:
            path = quote("/".join(self.names), safe="/+=&;$'*")
            url = (f"http://127.0.0.1:{self.options.port + 1}{ROOT}/{path}"
                   f"?{self.request.target.partition('?')[2]}&namenoderpcaddress=fake")
        return Reply(307, headers={"Location": url})

    def has_data(self) -> bool:
        if self.role != "gateway" or "data" not in self.query:
            return self.role == "datanode"
        if self.request.header("content-type") != "application/octet-stream":
            raise Refusal(Reply(400, b"Data upload requests must have content-type set"))
        return True

    def data(self) -> bytes:
        self.cluster.writes += 1
        short = self.cluster.writes in self.options.fall_short
        return self.request.body[:-1] if short else self.request.body

    def put_create(self) -> Reply:
        if not self.has_data():
            return self.redirect()
        overwrite = self.query.get("overwrite", str(self.role == "gateway").lower()) == "true"
        if (node := self.tree.find(self.names)) and (node.is_dir or not overwrite):
            raise JavaException("FileAlreadyExistsException", "it already exists")
        self.tree.make_dirs(self.names[:-1], "755")
        self.tree.attach(self.names, Node(self.permission("644"), self.data()))
        return Reply(201)

    def post_append(self) -> Reply:
        if self.role == "active":
            self.tree.get_file(self.names)
        if not self.has_data():
            return self.redirect()
        node = self.tree.get_file(self.names)
        if self.options.erasure_coding:
            raise JavaException("UnsupportedOperationException",
                                "Append on EC file without new block is not supported")
        node.data, node.modified = (node.data or b"") + self.data(), now()
        return Reply()

    def get_open(self) -> Reply:
        data = self.tree.get_file(self.names).data or b""
        offset = int(self.query.get("offset", 0))
        if offset and offset >= len(data) + (self.role != "active"):
            raise JavaException("IOException", f"Offset={offset} out of the range")
        if self.role == "active":
            return self.redirect()
        return Reply(200, memoryview(data)[offset:][:int(self.query.get("length", len(data)))])


class RoleServer(Server):
    def __init__(self, cluster: Cluster, role: str) -> None:
        super().__init__(cluster.options.port + ROLES.index(role), self.exchange)
        self.cluster, self.role, self.log_lock = cluster, role, cluster.lock

    def exchange(self, request: Request) -> Reply:
        prefix = "/gateway/default" if self.cluster.options.knox else ""
        if not request.path.startswith(prefix + ROOT):
            return Reply(404, b"<html>Not found</html>")
        try:
            return Exchange(self.cluster, self.role, request).answer()
        except JavaException as exception:
            return exception.reply(self.role)

    def log(self, request: Request, reply: Reply) -> None:
        with self.log_lock:
            print(request.method, request.target, reply.status, f"@{self.role}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("port", type=int)
    parser.add_argument("--batch", type=int, default=1000, help="dfs.ls.limit")
    parser.add_argument("--unordered", action="store_true", help="sort names from their ends")
    parser.add_argument("--new-gateway", action="store_true",
                        help="as from Hadoop 2.9, HttpFS gives a whole directory as one batch")
    parser.add_argument("--erasure-coding", action="store_true",
                        help="every directory has such a policy")
    parser.add_argument("--default-acl", action="store_true",
                        help="every directory has one, so the umask does not count")
    parser.add_argument("--knox", metavar="USER:PASSWORD", help="serve below /gateway/default")
    parser.add_argument("--token-file", type=Path, help="admit only the token that it holds")
    parser.add_argument("--fall-short", type=int, nargs="+", default=[], metavar="N",
                        help="drop the last byte of the Nth write, and report success")
    cluster = Cluster(parser.parse_args())
    # The active NameNode comes last, so that once it listens they all do.
    for role in ROLES[1:]:
        threading.Thread(target=RoleServer(cluster, role).serve_forever, daemon=True).start()
    RoleServer(cluster, "active").serve_forever()


if __name__ == "__main__":
    main()
