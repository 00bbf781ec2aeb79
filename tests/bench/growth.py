"""How each command grows with ten times the versions, the files or the size, in each layout."""

import os
import random
import re
from pathlib import Path

from rig import SlowLink, fresh, make_tree, measure, row, server, setting, sh, table

LAYOUTS = "plain", "shared", "packed", "encrypted"
GROWTHS = (1, 1, 1), (10, 1, 1), (1, 10, 1), (1, 1, 10)
# In the order in which they run. @ is the dataset, and `in` the folder that it was saved from.
COMMANDS = (
    ("resolve", "resolve @"),
    ("list-versions -l", "list-versions @ -l"),
    ("show", "show @"),
    ("load", "load @ out"),
    ("load --file", "load @ --file day=0/part-0 -"),
    ("load --as-of", "load @ --as-of 2099-01-01 --file day=0/part-0 -"),
    ("status", "status @ out"),
    ("diff", "diff @ latest~1 latest"),
    ("save --if-changed", "save @ in --if-changed"),
    ("save", "save @ in"),
    ("save --append", "save @ in/day=0/part-0 --to day=new/part --append"),
    ("load --update", "load @ out --update"),
    ("restore", "restore @ --version latest~2"),
    ("tag", "tag @ prod --version latest~1"),
    ("pin", "pin @ pinned"),
    ("pull", "pull"),
    ("du", "du @"),
    ("verify", "verify @"),
    ("verify --all", "verify @ --all"),
    ("copy --all, at first", "copy @ @-mirror --all --layout LAYOUT"),
    ("copy --all, idle", "copy @ @-mirror --all"),
    ("prune, nothing", "prune @ --keep-last 1000"),
    ("prune", "prune @ --keep-last 2"),
)
NOT_THROUGH_SSH = "pin", "pull"


def edit_three(files, chooser):
    for file in chooser.sample(files, 3):
        with file.open("ab") as appended:
            appended.write(chooser.randbytes(16))


def run_commands(root, layout, link, versions, count, size):
    """Gives a cell for each command. With `link`, they go through ssh over that."""
    request = "^> [A-Z]" if "://" in root else "^> "  # On disk, any step of a store counts.
    dsver = f"dsver --via edge:{link.port}" if link else "dsver"
    dataset, chooser = f"{root}/{fresh()}", random.Random(1)
    make_tree("in", count, size)
    files = sorted(Path("in").glob("*/*"))
    for _ in range(versions):
        edit_three(files, chooser)
        sh(f"{dsver} save {dataset} in --layout {layout}")
    for label, words in COMMANDS:
        if link and label in NOT_THROUGH_SSH:
            continue
        if label == "save":
            edit_three(files, chooser)
        words = words.replace("@", dataset).replace("LAYOUT", layout)
        before = link and link.carried()
        figure = measure(f"{dsver} {'' if link else '-v'} {words} 2>requests || "
                         "{ tail -n 3 requests >&2; false; }")
        requests = len(re.findall(request, Path("requests").read_text(), re.MULTILINE))
        cell = ((link.carried() - before) >> 10, figure.seconds) if link else (requests, figure.cpu)
        yield label, f"{cell[0]:,} / {cell[1] * 1000:,.0f} / {figure.mib:.0f}"


def measure_shape(root, layout, link, shape):
    home, place = os.getcwd(), Path(fresh())
    place.mkdir()
    os.chdir(place)
    try:
        with setting(**{"DSVER_PASSWORD": "none"} if layout == "encrypted" else {}):
            return dict(run_commands(root, layout, link, *shape))
    finally:
        os.chdir(home)


def print_growth(store, root, base, link=None):
    units = "KiB over ssh / ms / MiB" if link else "requests / processor ms / MiB"
    for layout in os.environ.get("LAYOUTS", " ".join(LAYOUTS)).split():
        if link and layout == "encrypted":
            continue
        table(f"{store}, {layout}: {units}",
              "{} versions of {:,} files of {:,} bytes".format(*base),
              "10 times the versions", "The files", "The size")
        shapes = [[number * factor for number, factor in zip(base, growth)] for growth in GROWTHS]
        columns = [measure_shape(root, layout, link, shape) for shape in shapes]
        for label in columns[0]:
            row(f"`{label}`", *(column[label] for column in columns))


def growth():
    with server("minio"):
        print_growth("MinIO", "s3://test", (6, 100, 8192))


def growth_on_disk():
    print_growth("Disk", os.getcwd(), (10, 2000, 2048))


def growth_via():
    with (server("sshd"), SlowLink(os.environ["EDGE_PORT"], 0) as link,
          setting(DSVER_REMOTE=f"{os.environ['BUILD']}/dsver")):
        print_growth("Through ssh", os.getcwd(), (6, 500, 2048), link)
