"""What the benchmarks are built from: data, servers, slow links, and measuring a command."""

import contextlib
import itertools
import mmap
import os
import re
import shlex
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

TESTS = Path(os.environ["PROJECT"], "tests")
TOOLS = Path(os.environ["TEST_TOOLS"])
LARGE = bool(os.environ.get("LARGE"))
RUNS = int(os.environ.get("RUNS", 3))
QUICK_RUNS = 3 * RUNS
GIB = 1 << 30
numbers = itertools.count()


def fresh():
    return f"n{next(numbers)}"


def sh(command, stdin=None):
    return subprocess.run(["bash", "-eo", "pipefail", "-c", command], input=stdin, check=True,
                          stdout=subprocess.PIPE, text=True).stdout.strip()


@dataclass
class Figure:
    seconds: float
    mib: float = 0
    cpu: float = 0
    runs: tuple[float, ...] = ()

    def __str__(self):
        return f"{self.seconds:.2f} s" if self.seconds >= 0.5 else f"{self.seconds * 1000:.1f} ms"

    def __truediv__(self, other):
        return self.seconds / other.seconds


def mib(figure):
    return f"{figure.mib:.0f} MiB"


def measure(command):
    """Runs it under GNU time, since a child of ours would inherit our own peak memory."""
    began = time.perf_counter()
    subprocess.run(["time", "-o", "peak", "-f", "%M %U %S", "sh", "-ec", command], check=True,
                   stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - began
    kib, user, system = map(float, Path("peak").read_text().split())
    return Figure(seconds, kib / 1024, user + system)


def measure_bare(command):
    """For a command so short that a shell would count."""
    began = time.perf_counter()
    subprocess.run(shlex.split(command), check=True, stdout=subprocess.DEVNULL)
    return Figure(time.perf_counter() - began)


def median(figures):
    runs = tuple(f.seconds for f in figures)
    return Figure(statistics.median(runs), max(f.mib for f in figures),
                  statistics.median(f.cpu for f in figures), runs)


def in_turn(*trials, runs=RUNS):
    """Runs the trials one after the other, round after round, and gives the median of each."""
    rounds = [[trial() for trial in trials] for _ in range(runs)]
    return [median(figures) for figures in zip(*rounds)]


def warm_memory(size):
    """A virtual machine hands its idle memory back, and whoever next touches it pays dearly."""
    mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()


def trial(command, before="", after="", big=False):
    """Each run starts with nothing left to write back, and has a new name for each @."""
    def run():
        name = fresh()
        sh(f"{before}\nsync".replace("@", name))
        warm_memory(3 * GIB if big else GIB // 2)
        figure = measure(command.replace("@", name))
        sh(after.replace("@", name))
        return figure
    return run


def make_tree(path, count, size):
    for number in range(count):
        file = Path(path, f"day={number // 100}", f"part-{number % 100}")
        if number % 100 == 0:
            file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(os.urandom(size))


DATA = {"few": ("200 files of 16 KiB", 200, 16 << 10),
        "small": ("10,000 files of 16 KiB", 10_000, 16 << 10),
        "many": ("100,000 files of 1 KiB", 100_000, 1 << 10),
        "half": ("1 file of 512 MiB", 1, GIB // 2), "large": ("1 file of 1 GiB", 1, GIB)}


def data_set(name):
    """Makes a folder of random bytes, once, and gives its label."""
    label, count, size = DATA[name]
    if not Path(name).exists():
        make_tree(name, count, size)
    return label


def is_big(name):
    return name in ("half", "large")


def tidying(name):
    """Many files are left in place: ext4 is slow to make new ones just after a mass deletion."""
    return "rm -rf @" if is_big(name) else ""


def seed_history(dataset, count, step=3600):
    """Older versions as Kedro would have left them, `step` seconds apart."""
    times = (time.gmtime(time.time() - step * (n + 1)) for n in range(count))
    sh(f"storetool seed {dataset}",
       "".join(time.strftime("%Y-%m-%dT%H.%M.%S.000Z/data\n", t) for t in times))


@contextlib.contextmanager
def setting(**variables):
    saved = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)


@contextlib.contextmanager
def server(name):
    script, home = TESTS / "servers" / name, Path(fresh()).absolute()
    exported = sh(f'exports=$({script} start {home}); eval "$exports"; env -0')
    try:
        with setting(**dict(entry.split("=", 1) for entry in exported.split("\0") if entry)):
            yield os.environ.get("TEST_ROOT")
    finally:
        sh(f"{script} stop {home}; rm -rf {home}")


def store_port():
    variable = os.environ.get("PROXY_VARIABLE", "AWS_ENDPOINT_URL")
    return variable, re.search(r"(?:127\.0\.0\.1|localhost):(\d+)", os.environ[variable])[1]


def redirected(port):
    variable, old = store_port()
    return setting(**{variable: os.environ[variable].replace(f":{old}", f":{port}")})


class SlowLink(subprocess.Popen):
    def __init__(self, port, milliseconds):
        super().__init__(["slowlink", port, str(milliseconds)], text=True, bufsize=1,
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.port = self.stdout.readline().strip()

    def carried(self):
        self.stdin.write("\n")
        return int(self.stdout.readline())


@contextlib.contextmanager
def delayed(milliseconds):
    """Puts a slow link before the current store, or none for 0."""
    if not milliseconds:
        yield None
        return
    with SlowLink(store_port()[1], milliseconds) as link, redirected(link.port):
        yield link


def count_requests(command):
    """In a run of its own, because the counting proxy is slow."""
    return int(sh(f"source {TESTS}/proxy.bash; start_proxy; trap stop_proxy EXIT\n"
                  f"({command.replace('@', fresh())}) >/dev/null; requests"))


def table(*headings):
    print()
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells):
    print("|", " | ".join(f"{c:,.2f}" if isinstance(c, float) else str(c) for c in cells), "|",
          flush=True)
