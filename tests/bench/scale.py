"""The tables of memory, and of time as the files grow many."""

from rig import (GIB, LARGE, fresh, in_turn, make_tree, measure, mib, row, server, sh, table,
                 trial)

SIZES = (1, 10) if LARGE else (1,)


def memory():
    """The fakes hold what they are sent in memory, and Azurite is slow, so they get less."""
    table("Peak memory, plain", "Save a file", "Load a file", "Save a stream", "Load a stream")
    for name in "disk", "minio", "hdfs", "azurite", "gcs", "dbfs", "volumes":
        for size in SIZES if name in ("disk", "minio", "hdfs") else (0.25,):
            sh(f"truncate -s {int(size * GIB)} sparse")
            with server(name) as root:
                file = measure(f"dsver save {root}/data sparse")
                loaded = measure(f"dsver load {root}/data loaded")
                sh(f"rm loaded; storetool remove {root}/data")
                stream = measure(f"dsver save {root}/data --exec -- cat sparse")
                streamed = measure(f"dsver load {root}/data -")
            row(f"{name}, {size} GiB", *map(mib, (file, loaded, stream, streamed)))


def packed_memory():
    table("Peak memory, packed", "Save", "Save again, edited", "Load")
    noise = "openssl enc -aes-128-ctr -K 0 -iv 0 </dev/zero 2>/dev/null"
    for name in "disk", "minio":
        for size in SIZES:
            stream = f"{noise} | head -c {size * GIB}"
            with server(name) as root:
                row(f"{name}, {size} GiB", *(mib(measure(command)) for command in (
                    f"{stream} | dsver save {root}/data - --layout packed",
                    f"{stream} | LC_ALL=C sed s/ab/AB/ | dsver save {root}/data -",
                    f"dsver load {root}/data -")))


def files():
    counts = (100_000, 1_000_000) if LARGE else (10_000, 100_000)
    table("Files of 64 bytes, plain, on disk", *(f"{count:,}" for count in counts), "Ratio",
          f"Memory for {counts[1]:,}")
    works = {"Save": "dsver save {tree}-saved {tree}", "Load": "dsver load {tree}-saved @",
             "Partition overwrite": "dsver save {tree}-saved one-day --overwrite-partitions",
             "Diff": "dsver diff {tree}-saved"}
    trees = fresh(), fresh()
    for tree, count in ("one-day", 100), *zip(trees, counts):
        make_tree(tree, count, 64)
    for work, command in works.items():
        fewer, more = in_turn(*(trial(command.format(tree=tree)) for tree in trees), runs=1)
        row(work, fewer, more, more / fewer, mib(more))
