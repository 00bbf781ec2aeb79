"""Which stored bytes a version needs, read as dsver-format(5) says and without dsver.

A load would tell whether a version is damaged, but dsver would then know of the damage too. This
lets the test know, while the damage is still hidden from dsver.
"""
import base64
import functools
import json
import subprocess
from typing import NamedTuple

import cipher
from model import require

NAME = "data"
OBJECTS = ".dsver/_objects"
KEYS = ".dsver/_keys"


class Piece(NamedTuple):
    key: str
    start: int = 0
    end: int = None
    path: str = None  # the version's file, if the stored file is that and nothing else


@functools.lru_cache(maxsize=256)
def unpack(frame):
    return subprocess.run(["zstd", "-dq"], input=frame, capture_output=True, check=True).stdout


def archive_pieces(name):
    return [Piece(f".dsver/_archive/{name}.tar.zst")]


def version_pieces(read, name, key_id):
    """`read` gives the bytes that a key had before any rot."""
    @functools.cache
    def need(key):
        data = read(key)
        require(data is not None, f"{name} needs {key}, which does not exist")
        return data

    header, *entries = map(json.loads, need(f".dsver/_manifests/{name}.jsonl").splitlines())
    if not header.get("sealed"):
        return listed_pieces(need, name, header, entries)

    identity = cipher.identity_in(need(f"{KEYS}/{key_id}.age"))
    inside = cipher.decrypt(identity, b"".join(base64.b64decode(part["age"]) for part in entries))
    header, *entries = map(json.loads, unpack(inside).splitlines())
    pieces = listed_pieces(lambda key: cipher.decrypt(identity, need(key)), name, header, entries)
    return list(dict.fromkeys(stored for piece in pieces for stored in sealed_pieces(need, piece)))


def sealed_pieces(need, piece):
    if piece.end is None:
        return [piece]
    ranges = cipher.stored_ranges(need(piece.key), piece.start, piece.end)
    return [Piece(piece.key, start, end) for start, end in ranges]


def listed_pieces(need, name, header, entries):
    pieces = []
    if header.get("paged"):
        pieces = [Piece(f"{OBJECTS}/{page['at']}") for page in entries]
        entries = [json.loads(line) for page in pieces
                   for line in unpack(need(page.key)).splitlines()[1:]]
    for entry in entries:
        path = entry["path"]
        if "layout" not in header:
            pieces.append(Piece(f"{name}/{NAME}/{path}".rstrip("/"), path=path))
        elif header["layout"] == "shared" and entry.get("at"):
            pieces.append(Piece(f"{OBJECTS}/{entry['at']}", path=path))
        else:
            pieces += extent_pieces(need, entry.get("at", ""))
    return pieces


def extent_pieces(need, row):
    for words in map(str.split, filter(None, row.split(","))):
        for name, start, length in filter(None, (words[:3], words[4:])):
            end = int(start) + int(length.partition(":")[0])
            piece = Piece(f"{OBJECTS}/{name}", int(start), end)
            yield piece
            if name.endswith(".list"):
                frame = need(piece.key)[piece.start:piece.end]
                yield from extent_pieces(need, unpack(frame).decode())


def claimed_names(store, kind=""):
    return {claim[:len("YYYY-MM-DDThh.mm.ss.sssZ")] for claim in store.keys(".dsver/_claims")
            if claim[0].isdigit() and claim.endswith(kind)}
