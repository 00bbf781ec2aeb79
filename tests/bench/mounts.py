"""The table of reading through a mount, beside restic's and rclone's."""

import contextlib
import os
import random
import re
import subprocess
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from peers import S5CMD, restic
from rig import (GIB, LARGE, RUNS, Figure, count_requests, delayed, fresh, in_turn, make_tree,
                 row, server, sh, table, trial)

MIB = 1 << 20
NOISE = "openssl enc -aes-128-ctr -K 0 -iv 0 </dev/zero 2>/dev/null"
RCLONE = ('rclone mount -q --config "" --read-only --use-server-modtime --s3-provider Minio '
          '--s3-env-auth --s3-endpoint "$AWS_ENDPOINT_URL"')


def mounters(name):
    """For each tool: its command, less the directory, and where the files then are."""
    backup = restic(f"s3://test/{name}/restic")
    return ((f"dsver mount -q s3://test/{name}/data", "."),
            (f"{backup} --no-cache --no-lock mount", "snapshots/latest"),
            (f"{RCLONE} :s3:test/{name}/plain", "."))


def store(name):
    backup = restic(f"s3://test/{name}/restic")
    sh(f"dsver save -q s3://test/{name}/data {name} --layout packed; {backup} init; cd {name}\n"
       f"{backup} backup .; {S5CMD} ./ s3://test/{name}/plain/")


@contextlib.contextmanager
def mounted(command, below):
    place = Path(fresh())
    place.mkdir()
    with subprocess.Popen(["sh", "-c", f"exec {command} {place}"],
                          stdout=subprocess.DEVNULL) as process:
        try:
            while not (os.path.ismount(place) and (place / below).exists()):
                assert process.poll() is None, command
                time.sleep(0.01)
            yield place / below, process
        finally:
            subprocess.run(["fusermount3", "-uz", place], check=False)
            process.terminate()


def timed(work, mounter, link):
    """Its figure's `mib` is what the link has carried."""
    def run():
        with mounted(*mounter) as (top, _):
            carried, began = link.carried(), time.perf_counter()
            work(top)
            return Figure(time.perf_counter() - began, (link.carried() - carried) / MIB)
    return run


def read_through(path, start=0, size=1 << 62):
    buffer = bytearray(128 << 10)
    with open(path, "rb", buffering=0) as file:
        file.seek(start)
        while size > 0 and (got := file.readinto(buffer)):
            size -= got


def one_large(top):
    read_through(top / "day=0/part-0")


def many_small(top):
    paths = sorted(str(path) for path in top.glob("*/*"))
    assert len(paths) == 2000
    for path in paths:
        read_through(path)


def scattered(top):
    with open(top / "day=0/part-0", "rb", buffering=0) as file:
        for page in random.Random(1).sample(range(256 * MIB // 4096), 50):
            assert len(os.pread(file.fileno(), 4096, page * 4096)) == 4096


def against(ratio, aim):
    return f"{ratio:.2f}" if ratio <= aim else f"**{ratio:.2f}**"


def beside_peers(link):
    def compare(work, name, *others, runs=RUNS):
        return in_turn(*(timed(work, each, link) for each in mounters(name)), *others, runs=runs)

    loading = trial("dsver load -q s3://test/mount-large/data @", after="rm -r @")
    ours, backup, copy, load = compare(one_large, "mount-large", loading)
    row("One file of 256 MiB, read through", ours, backup, copy,
        f"{against(ours / backup, 1 / 3)} of restic's time (0.33); "
        f"{against(ours / load, 1.5)} of the {load} of `dsver load` (1.5)")
    ours, backup, copy = compare(many_small, "mount-small", runs=1)
    row("2,000 files of 16 KiB, one after another", ours, backup, copy,
        f"{against(ours / backup, 0.1)} of restic's time (0.1)")
    ours, backup, copy = figures = compare(scattered, "mount-large")
    row("50 scattered reads of 4 KiB", *(f"{each}, {each.mib:.0f} MiB" for each in figures),
        f"{against(ours / backup, 1)} of restic's time (1); "
        f"{against(ours.mib / backup.mib, 1 / 3)} of its bytes (0.33)")


def first_byte(count):
    save = "dsver save -q s3://test/mount-many - --unpack --layout packed"
    with subprocess.Popen(save.split(), stdin=subprocess.PIPE) as saving:
        for number in range(count):
            entry = tarfile.TarInfo(f"{number // 1000}/{number % 1000}")
            entry.size = 64
            saving.stdin.write(entry.tobuf(tarfile.USTAR_FORMAT) + (b"%64d" % number).ljust(512))
        saving.stdin.write(bytes(1024))
    assert not saving.returncode
    requests = count_requests("mkdir @; dsver mount s3://test/mount-many @ -- head -c 1 @/57/123")
    row(f"The first byte, of {count:,} files", f"{requests} requests", "", "", "(10)")


def many_readers(size):
    sh(f"({NOISE} || true) | head -c {size} | dsver save -q s3://test/mount-huge - --layout packed")
    with delayed(20), mounted("dsver mount -q s3://test/mount-huge", "mount-huge") as (file, mount):
        began, share = time.perf_counter(), size // 16
        with ThreadPoolExecutor(16) as readers:
            list(readers.map(lambda n: read_through(file, n * share, share), range(16)))
        took = Figure(time.perf_counter() - began)
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{mount.pid}/status").read_text())[1])
    row(f"16 readers, on {size // GIB} GiB", f"{peak >> 10} MiB, {took}", "", "", "(256 MiB)")


def mount():
    table("Packed, from a fresh mount", "dsver", "restic", "rclone", "dsver (and its aim)")
    make_tree("mount-large", 1, 256 * MIB)
    make_tree("mount-small", 2000, 16 << 10)
    with server("minio"):
        store("mount-large")
        store("mount-small")
        with delayed(20) as link:
            beside_peers(link)
        first_byte(1_000_000 if LARGE else 100_000)
        many_readers(10 * GIB if LARGE else GIB)
