"""The tables of the shared and packed layouts: what a history takes, and how fast it is made."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import histories
from peers import DVC, GIT, S5CMD, restic
from rig import (LARGE, RUNS, TOOLS, count_requests, data_set, delayed, fresh, in_turn,
                 make_tree, measure, mib, row, server, setting, sh, table, trial)


def megabytes(path):
    return int(sh(f"find {path} -type f -printf '%i %s\n' | sort -u |"
                  "awk '{ sum += $2 } END { printf \"%.0f\", sum }'")) / 1e6


def keep_history(folders, setup, step, measured, finish=""):
    """Runs `step` in each folder, or on it as {}, with @ for a new place. Gives what that takes."""
    place = str(Path(fresh()).absolute())
    steps = "".join(f"cd {folder}; {step.replace('{}', str(folder))}\n" for folder in folders)
    sh(f"{setup}\n{steps}{finish}".replace("@/", f"{place}/"))
    return megabytes(measured.replace("@/", f"{place}/")), place


def stored():
    table("Stored, in MB", "Plain", "Packed", "restic", "Borg", "git", "DVC", "Packed / restic",
          "Packed / git", "After `--keep-last 1`, over a fresh save")
    dumps, files = histories.sqlite()
    for label, folders in (("30 SQLite dumps", dumps), ("30 SQLite files", files),
                           ("30 PostgreSQL dumps", histories.postgres_dumps()),
                           ("60 days of CSV files", histories.growing_tree())):
        ours, place = keep_history(folders, "", "dsver save @/data . --layout packed", "@/data")
        git = f"{GIT} --git-dir @/git"
        ways = (
            (folders, f"{restic('@/r')} init", f"{restic('@/r')} backup .", "@/r"),
            (folders, "mkdir @/; borg init -e none @/b",
             "borg create -C zstd @/b::$RANDOM$RANDOM .", "@/b"),
            (folders, f"{GIT} init -q --bare @/git",
             f"{git} --work-tree . add -A; {git} --work-tree . commit -qm next", "@/git/objects",
             f"{git} gc -q"),
            # DVC keeps each distinct file once, whenever it comes, so it gets all days at a time.
            ([folders[0].parent], f"mkdir @/; cd @/; {DVC} init -q --no-scm",
             f"cd @/; cp -r {{}} data; {DVC} add -q data; rm -r data", "@/.dvc/cache"))
        with ThreadPoolExecutor() as pool:
            peers = [size for size, _ in pool.map(lambda way: keep_history(*way), ways)]
        row(label, sum(map(megabytes, folders)), ours, *peers, ours / peers[0], ours / peers[2],
            pruned_over_fresh(f"{place}/data", folders[-1]))


def pruned_over_fresh(dataset, folder):
    other = fresh()
    sh(f"dsver prune {dataset} --keep-last 1; dsver save {other} {folder} --layout packed")
    return megabytes(dataset) / megabytes(other)


def checkpoint():
    table("A checkpoint of 1 GiB, in MB", "Changed", "Packed", "restic", "Borg",
          "Packed / changed", "After `--keep-last 1`, over a fresh save")
    first, second = histories.checkpoints()
    place, growth = Path(fresh()).absolute(), []
    sh(f"{restic(f'{place}/r')} init; borg init -e none {place}/b")
    for name, step in (("data", f"dsver save {place}/data . --layout packed"),
                       ("r", f"{restic(f'{place}/r')} backup ."),
                       ("b", f"borg create -C zstd {place}/b::$RANDOM$RANDOM .")):
        sh(f"cd {first}; {step}")
        before = megabytes(place / name)
        sh(f"cd {second}; {step}")
        growth.append(megabytes(place / name) - before)
    changed = histories.CHECKPOINT_CHANGE / 1e6
    row("The second version", changed, *growth, growth[0] / changed,
        pruned_over_fresh(place / "data", second))
    sh(f"rm -rf {place}")


def save_and_load(label, data, root, big=False, layout="packed"):
    """Both beside restic. A save of 1 GiB runs once, since restic's takes long."""
    ours, theirs = f"{root}/kept/d", restic(f"{root}/kept/r")
    saves = in_turn(
        trial(f"dsver save {ours} {data} --layout {layout}", f"storetool remove {ours}", big=big),
        trial(f"{theirs} backup {data}", f"storetool remove {root}/kept/r; {theirs} init", big=big),
        runs=1 if big else RUNS)
    after = "rm -rf @" if big else ""
    loads = in_turn(trial(f"dsver load {ours} @", after=after, big=big),
                    trial(f"{theirs} restore latest -t @", after=after, big=big))
    sh(f"storetool remove {root}/kept")
    row(label, *saves, saves[0] / saves[1], *loads, loads[0] / loads[1])
    return saves[0]


def packed():
    table("Packed", "Save", "restic", "Ratio", "Load", "restic", "Ratio")
    small = data_set("small")
    data_set("large")
    with server("minio"):
        for store, root in ("disk", os.getcwd()), ("MinIO", "s3://test"):
            save_and_load(f"1 GiB of text, {store}", histories.large_text(), root, big=True)
            save_and_load(f"1 GiB, random, {store}", "large", root, big=True)
        with delayed(20):
            ours = save_and_load(f"{small}, MinIO at 20 ms", "small", "s3://test")
            theirs = trial(f"{S5CMD} small/ s3://test/@/")()
        table("Save those 10,000 files", "Packed", "s5cmd", "Ratio", "Requests to save / to load")
        requests = (count_requests("dsver save s3://test/small small --layout packed"),
                    count_requests("dsver load s3://test/small @"))
        row("MinIO at 20 ms", ours, theirs, ours / theirs, "%d / %d" % requests)


def nightly():
    table("The 30th PostgreSQL dump, MinIO at 20 ms", "Packed", "Beside", "Its time", "Ratio")
    first, *_, last = dumps = histories.postgres_dumps()
    with server("minio"):
        ours, theirs = "s3://test/night/data", restic("s3://test/night/restic")
        sh(f"{theirs} init; dsver save {ours} {first} --layout packed --tag first")
        sh("".join(f"dsver save {ours} {dump}\n" for dump in dumps[1:-1]))
        sh("".join(f"{theirs} backup {dump}\n" for dump in dumps[:-1]))
        with delayed(20):
            saves = in_turn(
                trial(f"dsver save {ours} {last}",
                      after=f"dsver prune {ours} --version latest -fq"),
                trial(f"{theirs} backup {last} --tag @", after=f"{theirs} forget --prune --tag @ "
                      "--max-unused 0 --unsafe-allow-remove-all"))
            sh(f"dsver save {ours} {last}")
            loads = in_turn(trial(f"dsver load {ours} @"),
                            trial(f"dsver load {ours} @ --version {name_of(ours, 'first')}"))
    row("Save", saves[0], "restic", saves[1], saves[0] / saves[1])
    row("Load", loads[0], "the first dump", loads[1], loads[0] / loads[1])


def name_of(dataset, tag):
    return sh(f"dsver resolve {dataset} --version {tag}")


DELTA = """import deltalake, pyarrow.parquet, sys
for day in range(int(sys.argv[2]), int(sys.argv[3]) + 1):
    part = pyarrow.parquet.read_table(f"days/{day}.parquet")
    deltalake.write_deltalake(sys.argv[1], part, mode="append", partition_by=["day"])"""
DAYS = """import os, pyarrow, pyarrow.parquet, random
os.mkdir("days")
for day in range(200):
    rows = {"day": [day] * 30000, "value": [random.random() for _ in range(30000)]}
    pyarrow.parquet.write_table(pyarrow.table(rows), f"days/{day}.parquet")"""


def appends():
    """Each way is a command that adds the days from $1 to $2 to the table at s3://test/NAME."""
    table("200 daily partitions, on MinIO", "Time", "Requests of the last", "Stored, in MB",
          "Over the table's size")
    python = f"{TOOLS}/delta/bin/python"
    sh(f"{python} -", DAYS)
    Path("delta.py").write_text(DELTA)
    each_day = "for day in $(seq $1 $2); do"
    add_to_folder = (f"{each_day} mkdir -p t/day=$day\n"
                     f"cp {os.getcwd()}/days/$day.parquet t/day=$day;")
    append = "days/$day.parquet --to day=$day/part.parquet --append"
    ways = {
        "shared": f"{each_day} dsver save s3://test/shared {append} --layout shared; done",
        "plain": f"{each_day} dsver save s3://test/plain {append}; done",
        "Delta": f"{python} delta.py s3://test/Delta $1 $2",
        "restic": f"{add_to_folder} {restic('s3://test/restic')} backup t; done"}
    if LARGE:
        ways["DVC"] = f"cd repo; {add_to_folder} {DVC} add -q t; {DVC} push -q; done"
    with server("minio"), setting(AWS_ALLOW_HTTP="true"):
        # conda-forge lacks DVC's plugin for S3, so it pushes to a folder, which is quicker.
        sh(f"mkdir repo; cd repo; {DVC} init -q --no-scm; {DVC} remote add -q -d s $PWD/../pushed")
        sh(f"{restic('s3://test/restic')} init")
        for name, command in ways.items():
            time = measure(f"set -- 0 198; {command}")
            requests = count_requests(f"set -- 199 199; {command}")
            if name == "DVC":
                row("DVC, to disk", time, "", megabytes("pushed"),
                    megabytes("pushed") / megabytes("days"))
                continue
            size = int(sh(f"rclone size --json --config '' --s3-provider Minio --s3-env-auth "
                          f"--s3-endpoint $AWS_ENDPOINT_URL :s3:test/{name} | jq .bytes")) / 1e6
            row(name, time, requests, size, size / megabytes("days"))


def shared_scale():
    most = 1_000_000 if LARGE else 100_000
    table("Shared, on disk", "10,000 files", f"{most:,}", "Ratio", f"Memory for {most:,}")
    Path("part").write_bytes(os.urandom(256 << 10))
    names = [fresh(), fresh()]
    for name, count in zip(names, (10_000, most)):
        make_tree(f"{name}-source", count, 0)
        sh(f"dsver save {name} {name}-source --layout shared")
    for work, command, runs in (
            ("Append", "dsver save {} part --to day=@/part --append", RUNS),
            ("Prune, all objects stay", "dsver prune {} --keep-last 1", 1),
            ("Prune, all objects go", "dsver save {0} part; dsver prune {0} --keep-last 1", 1)):
        fewer, more = in_turn(*(trial(command.format(name)) for name in names), runs=runs)
        row(work, fewer, more, more / fewer, mib(more))
