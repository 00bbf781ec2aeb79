"""The tables of the encrypted layout: what encryption adds to a history's size, and to its time."""

import os
from pathlib import Path

import histories
from rig import (QUICK_RUNS, data_set, delayed, in_turn, measure_bare, row, server, setting, sh,
                 table)
from sharing import keep_history, save_and_load


def with_password():
    return setting(DSVER_PASSWORD="none")


def size_of_history(folders, layout):
    return keep_history(folders, "", f"dsver save @/data . --layout {layout}", "@/data")[0]


def encrypted_sizes():
    table("Stored, in MB", "Packed", "Encrypted", "Encrypted / packed")
    for label, folders in (("30 SQLite dumps", histories.sqlite()[0]),
                           ("30 PostgreSQL dumps", histories.postgres_dumps())):
        packed = size_of_history(folders, "packed")
        with with_password():
            sealed = size_of_history(folders, "encrypted")
        row(label, packed, sealed, sealed / packed)


def unlocking():
    table("Load one small file from disk", "Packed", "Encrypted", "Unlocking")
    Path("note").write_text("note")
    layouts = "packed", "encrypted"
    for layout in layouts:
        sh(f"dsver save note-{layout} note --layout {layout}")
    packed, sealed = in_turn(
        *(lambda layout=layout: measure_bare(f"dsver load note-{layout} -") for layout in layouts),
        runs=QUICK_RUNS)
    row("Time", packed, sealed, f"{sealed.seconds - packed.seconds:.2f} s")


def encrypted():
    """A save of ours includes making the key, where restic's `init` is not counted."""
    table("Encrypted", "Save", "restic", "Ratio", "Load", "restic", "Ratio")
    small, disk, bucket = data_set("small"), os.getcwd(), "s3://test"
    data_set("large")
    with with_password(), server("minio"):
        for store, root in ("disk", disk), ("MinIO", bucket):
            for kind, data in (" of text", histories.large_text()), (", random", "large"):
                save_and_load(f"1 GiB{kind}, {store}", data, root, big=True, layout="encrypted")
            save_and_load(f"{small}, {store}", "small", root, layout="encrypted")
        with delayed(20):
            save_and_load(f"{small}, MinIO at 20 ms", "small", bucket, layout="encrypted")
        unlocking()
