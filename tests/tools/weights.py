#!/usr/bin/env python3
"""Writes checkpoints whose every weight drifts from epoch to epoch, and tables of floats.

weights.py FILE EPOCH [NAME:TYPE:KIB[:frozen]...]   a checkpoint of the kind that the suffix says
weights.py FILE VALUES FIRST LAST [SKIPPED...]      rows of a table: any, few, tokens or sparse
"""
import array
import io
import json
import random
import sys
import zipfile

WIDTHS = {"BF16": 2, "F16": 2, "F32": 4, "F64": 8}
# The top bytes of small floats of both signs.
TOPS = bytes(b"\x3c\x3d\xbc\xbd"[i % 4] for i in range(256))
MODEL = "embed:BF16:600", "norm:F32:1", "head:F32:300"


def tensor(name, kind, kib, frozen=None, *, epoch):
    """Each epoch has its own noise in all but the top 13 bits of each number."""
    width, size = WIDTHS[kind], int(kib) * 1024
    data = bytearray(random.Random(name).randbytes(size))
    data[width - 1::width] = data[width - 1::width].translate(TOPS)
    noisy = {2: b"\7\0", 4: b"\xff\xff\7\0", 8: b"\xff\xff\xff\xff\7\0\0\0"}[width]
    mask = int.from_bytes(noisy * (size // width), "little")
    noise = random.Random(f"{name} {frozen or epoch}").getrandbits(8 * size) & mask
    return name, kind, (int.from_bytes(data, "little") ^ noise).to_bytes(size, "little")


def safetensors(tensors, epoch):
    header, at = {"__metadata__": {"losses": "0.5 " * epoch}}, 0
    for name, kind, data in tensors:
        header[name] = {"dtype": kind, "shape": [len(data) // WIDTHS[kind]],
                        "data_offsets": [at, at + len(data)]}
        at += len(data)
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + b"".join(data for *_, data in tensors)


def npy(kind, data):
    width = WIDTHS[kind]
    text = f"{{'descr': '<f{width}', 'fortran_order': False, 'shape': ({len(data) // width},), }}"
    return b"\x93NUMPY\1\0\x76\0" + text.ljust(117).encode() + b"\n" + data


class Pipe(io.BytesIO):
    """zipfile then gives a member's size only after it, as PyTorch does."""

    def seek(self, *_):
        raise OSError


def zipped(members, out):
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in members:
            archive.writestr(zipfile.ZipInfo(name), data)
    return out.getvalue()


def checkpoint(suffix, epoch, model):
    tensors = [tensor(*text.split(":"), epoch=epoch) for text in model]
    if suffix == "npy":
        return npy(*tensors[0][1:])
    if suffix == "npz":
        return zipped([(f"{name}.npy", npy(*rest)) for name, *rest in tensors], io.BytesIO())
    if suffix == "pt":
        storages = [(f"e{epoch}/data/{i}", data) for i, (*_, data) in enumerate(tensors)]
        return zipped([(f"e{epoch}/data.pkl", b"x" * epoch), *storages], Pipe())
    return safetensors(tensors, epoch)


def table(suffix, values, first, last, *skipped):
    rng = random.Random(values)
    few = [rng.random() for _ in range(12)]
    draw = {"any": rng.random, "few": lambda: rng.choice(few),
            "tokens": lambda: rng.randrange(50000),
            "sparse": lambda: rng.random() if rng.random() < 0.05 else 0}[values]
    rows = array.array("q" if values == "tokens" else "d", (draw() for _ in range(8 * last)))
    for row in sorted(skipped, reverse=True):
        del rows[8 * row:8 * row + 8]
    data = rows[8 * first:].tobytes()
    return npy("F64", data) if suffix == "npy" else zipped([("t/data/0", data)], Pipe())


def main(path, what, *rest):
    suffix = path.rpartition(".")[2]
    data = (checkpoint(suffix, int(what), rest or MODEL) if what.isdigit()
            else table(suffix, what, *map(int, rest)))
    with open(path, "wb") as file:
        file.write(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
