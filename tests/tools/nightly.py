#!/usr/bin/env python3
"""Usage: nightly.py SHAPE DIR FIRST LAST [COMMAND...]

Changes DIR as each of the nights from FIRST to LAST does, and runs COMMAND after each. Night 0
makes DIR. The same nights always give the same bytes.
"""

import random
import subprocess
import sys
from pathlib import Path


def text(rng, lines):
    return "".join(f"{rng.getrandbits(64):016x},{rng.randrange(10**6)},ok\n" for _ in range(lines))


def write(path, content, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.write(content)


def edits(top, night, rng):
    """1,500 small files, of which three get another line each night."""
    for number in rng.sample(range(1500), 3) if night else range(1500):
        write(top / f"d{number % 30}/f{number}.csv", text(rng, 1 if night else 40), "a")


def log(top, night, rng):
    """One file that only grows."""
    write(top / "events.log", text(rng, 100 if night else 20000), "a")


def dump(top, night, rng):
    """One table, in which a few rows change each night, and a few are added."""
    path = top / "dump.sql"
    rows = path.read_text().splitlines(True) if night else text(rng, 40000).splitlines(True)
    for _ in range(4):
        rows[rng.randrange(len(rows))] = text(rng, 1)
    write(path, "".join(rows) + text(rng, 5))


def churn(top, night, rng):
    """300 files. Each night two come and two go, and one more is away until the next."""
    for number in range(300 + 2 * night - (2 if night else 300), 300 + 2 * night):
        write(top / f"d{number % 10}/f{number}.csv", text(rng, 40))
    away = top.with_name(top.name + ".away")
    for path in away.glob("*/*"):
        path.rename(top / path.relative_to(away))
    if night:
        first, second, third = rng.sample(sorted(top.glob("*/*")), 3)
        first.unlink()
        second.unlink()
        (away / third.parent.name).mkdir(parents=True, exist_ok=True)
        third.rename(away / third.relative_to(top))


SHAPES = {shape.__name__: shape for shape in (edits, log, dump, churn)}


def change(shape, top, night):
    SHAPES[shape](Path(top), night, random.Random(f"{shape} {night}"))


def main(shape, top, first, last, *command):
    for night in range(int(first), int(last) + 1):
        change(shape, top, night)
        if command:
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main(*sys.argv[1:])
