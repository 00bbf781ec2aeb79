#!/usr/bin/env python3
"""Usage: delta_log.py make FILE ROWS [COLUMN:int|text]... | read DATASET | fill DIR COUNT

Stands in for an engine and for a Delta reader where the real ones would be too slow. `make` writes
a Parquet footer with no data before it, and `fill` a partition of so many such files. `read` prints
the table's version, its columns, and the folder and rows of each file.
"""
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

LOG = "_delta_log"
OBJECTS = ".dsver/_objects/"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def parquet(rows, columns=("n:int",), filler=b""):
    def text(name):
        return varint(len(name)) + name.encode()

    fields = [b"\x48" + text("schema") + b"\x15" + varint(2 * len(columns)) + b"\0"]
    for name, kind in (column.split(":") for column in columns):
        stored, meaning = (b"\x04", b"") if kind == "int" else (b"\x0c", b"\x25\x00")
        fields.append(b"\x15" + stored + b"\x25\x02\x18" + text(name) + meaning + b"\0")
    footer = (b"\x15\x02\x19\xfc" + varint(len(fields)) + b"".join(fields)
              + b"\x16" + varint(2 * rows) + b"\x19\x0c\0")
    return b"PAR1" + filler + footer + len(footer).to_bytes(4, "little") + b"PAR1"


def read(names, get):
    """The dsver version, the columns and the files' keys, or None if there is no table.

    The version is None if the table is closed. A checkpoint of dsver's is not compressed, so its
    paths can be picked out of it.
    """
    def numbers(ending):
        return [int(name[:20]) for name in names if name[20:] == ending]

    if not numbers(".json"):
        return None
    head, start = max(numbers(".json")), max(numbers(".checkpoint.parquet"), default=-1)
    paths = set()
    if start >= 0:
        stored = get(f"{LOG}/{start:020}.checkpoint.parquet")
        paths = set(re.findall(r"\.dsver/_objects/[!-~]+?\.parquet", stored.decode("latin-1")))
    for number in range(min(start + 1, head), head + 1):
        actions = [json.loads(line) for line in get(f"{LOG}/{number:020}.json").splitlines()]
        for action in actions if number > start else []:
            if "add" in action:
                assert action["add"]["path"] not in paths, f"commit {number} adds a file again"
                paths.add(action["add"]["path"])
            elif "remove" in action:
                paths.remove(action["remove"]["path"])
    info = actions[0]["commitInfo"]
    fields = json.loads(info["dsver"]["metaData"]["schemaString"])["fields"]
    return (info.get("userMetadata"), [f"{field['name']}:{field['type']}" for field in fields],
            sorted(map(unquote, paths)))


def show(dataset):
    def tool(verb, key):
        return subprocess.run(["storetool", verb, f"{dataset}/{key}"], stdout=subprocess.PIPE,
                              check=verb == "get").stdout

    table = read(tool("files", LOG).decode().split(), lambda key: tool("get", key))
    if not table or not table[0]:
        return print("closed" if table else "none")
    print(table[0], ",".join(table[1]), sep="\n")
    files = [(os.path.dirname(key[len(OBJECTS):]), tool("get", key).split(b"\x16")[-1][0] // 2)
             for key in table[2]]
    for folder, rows in sorted(files):
        print(f"{folder or '.'}:{rows}")


def main(verb, target, *more):
    if verb == "read":
        return show(target)
    files = ({f"{target}/{n}.parquet": parquet(1) for n in range(int(more[0]))} if verb == "fill"
             else {target: parquet(int(more[0]), more[1:] or ["n:int"])})
    for path, data in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
