"""The tables of a model's checkpoints, which training.py has made."""

import os
from pathlib import Path

from peers import XET, restic
from rig import (GIB, TESTS, TOOLS, data_set, fresh, in_turn, measure, mib, row, server, sh, table,
                 trial)
from sharing import keep_history, megabytes

KINDS = "BF16", "F32"


def epochs(kind):
    return sorted((TOOLS / "checkpoints" / kind.lower()).iterdir())


def percent(part, whole):
    return f"{part / whole:.1%}"


def models():
    table("Checkpoints, of their size", "MB", "Packed", "Xet", "restic", "zstd", "Packed / Xet")
    for label, count in ("Ten", 10), ("One", 1):
        for kind in KINDS:
            files = epochs(kind)[:count]
            folders = [Path(fresh()).absolute() for _ in files]
            for file, folder in zip(files, folders):
                sh(f"mkdir {folder}; cp {file} {folder}")
            ours, xet, *others = (keep_history(folders, *way)[0] for way in (
                ("", "dsver save @/data . --layout packed", "@/data"),
                ("mkdir @/", f"HF_HOME=@/cache {XET} @/ *", "@/xet/xorbs/{xorbs,shards}"),
                (f"{restic('@/r')} init", f"{restic('@/r')} backup --compression max .", "@/r"),
                ("mkdir @/", "zstd -q --output-dir-flat @/ *", "@/")))
            size = sum(map(megabytes, folders))
            row(f"{label}, {kind}", size, *(percent(each, size) for each in (ours, xet, *others)),
                ours / xet)


def enlarge(file):
    """Leaves it as the only file in the folder "model"."""
    sh(f"rm -rf model; mkdir model; {TOOLS}/torch/bin/python {TESTS}/bench/enlarge.py "
       f"{file} model/{file.name} {GIB}")


def stored_megabytes(dataset):
    return int(sh(f"dsver du {dataset} --json | jq .stored")) / 1e6


def save_and_load_tenth(label, place):
    """Prints the row, and gives dsver's figures."""
    ours, theirs = f"{place}/d", restic(f"{place}/r")
    before = stored_megabytes(ours)
    saves = in_turn(trial(f"dsver save {ours} model", big=True),
                    trial(f"{theirs} backup model", f"{theirs} init", big=True), runs=1)
    loads = in_turn(trial(f"dsver load {ours} @", after="diff -r model @; rm -r @", big=True),
                    trial(f"{theirs} restore latest -t @", after="rm -r @", big=True))
    row(label, percent(stored_megabytes(ours) - before, megabytes("model")),
        *saves, saves[0] / saves[1], *loads, loads[0] / loads[1])
    sh(f"storetool remove {place}")
    return saves[0], loads[0]


def large_model():
    table("The tenth checkpoint, of 1 GiB", "Stored", "Save", "restic", "Ratio", "Load", "restic",
          "Ratio")
    places, peaks = {"disk": f"{os.getcwd()}/kept", "MinIO": "s3://test/kept"}, {}
    with server("minio"):
        for kind in KINDS:
            first, *_, ninth, tenth = epochs(kind)
            for file in first, ninth:
                enlarge(file)
                for store, place in places.items():
                    saved = measure(f"dsver save {place}/d model --layout packed")
                    peaks.setdefault(f"{kind}, {store}", [saved])
            enlarge(tenth)
            for store, place in places.items():
                peaks[f"{kind}, {store}"] += save_and_load_tenth(f"{kind}, {store}", place)
        data_set("large")
        sh("rm -r model; cp -r large edited; LC_ALL=C sed -i s/ab/AB/ edited/*/*")
        for store, place in places.items():
            peaks[f"Random bytes, {store}"] = [measure(command) for command in (
                f"dsver save {place}/d large --layout packed", f"dsver save {place}/d edited",
                f"dsver load {place}/d loaded")]
            sh(f"storetool remove {place}; rm -r loaded")
        sh("rm -r edited")
    table("Peak memory, 1 GiB", "The first save", "The last save", "Load")
    for label, figures in peaks.items():
        row(label, *map(mib, figures))
