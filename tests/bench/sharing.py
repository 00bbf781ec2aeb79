"""The tables of the shared and packed layouts: what a history takes, and how fast it is made."""

import os
from pathlib import Path

import histories
from peers import DVC, GIT, S5CMD, restic
from rig import (GIB, SLOW_RUNS, TOOLS, count_requests, data_sets, delayed, fresh, in_turn,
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
        peers = [keep_history(folders, *how)[0] for how in (
            (f"{restic('@/r')} init", f"{restic('@/r')} backup .", "@/r"),
            ("mkdir @/; borg init -e none @/b", "borg create -C zstd @/b::$RANDOM$RANDOM .", "@/b"),
            (f"{GIT} init -q --bare @/git",
             f"{git} --work-tree . add -A; {git} --work-tree . commit -qm next", "@/git/objects",
             f"{git} gc -q"),
            (f"mkdir @/; cd @/; {DVC} init -q --no-scm",
             f"cd @/; rm -rf data; cp -r {{}} data; {DVC} add -q data", "@/.dvc/cache"))]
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


def save_and_load(label, data, root, tidy=True):
    """Both beside restic, into a new place below `root` and out of one that stays."""
    place, kept = f"{root}/@", f"{root}/{fresh()}"
    after = f"storetool remove {place}" if tidy else ""
    saves = in_turn(trial(f"dsver save {place} {data} --layout packed", after=after),
                    trial(f"{restic(place)} backup {data}", f"{restic(place)} init", after),
                    runs=SLOW_RUNS)
    sh(f"dsver save {kept}/d {data} --layout packed\n"
       f"{restic(f'{kept}/r')} init; {restic(f'{kept}/r')} backup {data}")
    after = "rm -rf @" if tidy else ""
    loads = in_turn(trial(f"dsver load {kept}/d @", after=after),
                    trial(f"{restic(f'{kept}/r')} restore latest -t @", after=after),
                    runs=SLOW_RUNS)
    sh(f"storetool remove {kept}")
    row(label, *saves, saves[0] / saves[1], *loads, loads[0] / loads[1])
    return saves[0]


def packed():
    table("Packed", "Save", "restic", "Ratio", "Load", "restic", "Ratio")
    data_sets()
    with server("minio"):
        for store, root in ("disk", os.getcwd()), ("MinIO", "s3://test"):
            save_and_load(f"1 GiB of text, {store}", histories.large_text(), root)
            save_and_load(f"1 GiB, random, {store}", "large", root)
        figures = {}
        for delay in 0, 20:
            with delayed(delay):
                ours = save_and_load(f"10,000 files of 16 KiB, MinIO, {delay} ms", "small",
                                     "s3://test", tidy=False)
                figures[delay] = ours, trial(f"{S5CMD} small/ s3://test/@/")()
        table("Save those 10,000 files", "Packed", "s5cmd", "Ratio", "Requests to save / to load")
        requests = (count_requests("dsver save s3://test/small small --layout packed"),
                    count_requests("dsver load s3://test/small @"))
        for delay, (ours, theirs) in figures.items():
            row(f"MinIO, {delay} ms", ours, theirs, ours / theirs, "%d / %d" % requests)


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
                trial(f"dsver save {ours} {last}", after=f"dsver prune {ours} --version latest -f"),
                trial(f"{theirs} backup {last} --tag @", after=f"{theirs} forget --prune --tag @ "
                      "--max-unused 0 --unsafe-allow-remove-all"), runs=SLOW_RUNS)
            sh(f"dsver save {ours} {last}")
            loads = in_turn(trial(f"dsver load {ours} @"),
                            trial(f"dsver load {ours} @ --version {name_of(ours, 'first')}"))
    row("Save", saves[0], "restic", saves[1], saves[0] / saves[1])
    row("Load", loads[0], "the first dump", loads[1], loads[0] / loads[1])


def name_of(dataset, tag):
    return sh(f"dsver resolve {dataset} --version {tag}")


def packed_memory(size=1):
    table("Peak memory, packed", "Save", "Save again, edited", "Load")
    stream = f"openssl enc -aes-128-ctr -K 0 -iv 0 </dev/zero 2>/dev/null | head -c {size * GIB}"
    for name in "disk", "minio":
        with server(name) as root:
            row(f"{name}, {size} GiB", *(mib(measure(command)) for command in (
                f"{stream} | dsver save {root}/data - --layout packed",
                f"{stream} | LC_ALL=C sed s/ab/AB/ | dsver save {root}/data -",
                f"dsver load {root}/data -")))


def packed_memory_10():
    packed_memory(10)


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
    append = "days/$day.parquet --to day=$day/part.parquet --append"
    ways = {
        "shared": f"{each_day} dsver save s3://test/shared {append} --layout shared; done",
        "plain": f"{each_day} dsver save s3://test/plain {append}; done",
        "Delta": f"{python} delta.py s3://test/Delta $1 $2",
        "DVC": f"cd repo; {each_day} mkdir -p t/day=$day\n"
               f"cp ../days/$day.parquet t/day=$day; {DVC} add -q t; {DVC} push -q; done"}
    with server("minio"), setting(AWS_ALLOW_HTTP="true"):
        # conda-forge lacks DVC's plugin for S3, so it pushes to a folder, which is quicker.
        sh(f"mkdir repo; cd repo; {DVC} init -q --no-scm; {DVC} remote add -q -d s $PWD/../pushed")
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
    table("Shared, on disk", "10,000 files", "1,000,000", "Ratio", "Memory for 1,000,000")
    Path("part").write_bytes(os.urandom(256 << 10))
    names = [fresh(), fresh()]
    for name, count in zip(names, (10_000, 1_000_000)):
        make_tree(f"{name}-source", count, 0)
        sh(f"dsver save {name} {name}-source --layout shared")
    for work, command, runs in (
            ("Append", "dsver save {} part --to day=@/part --append", SLOW_RUNS),
            ("Prune, all objects stay", "dsver prune {} --keep-last 1", 1),
            ("Prune, all objects go", "dsver save {0} part; dsver prune {0} --keep-last 1", 1)):
        fewer, more = in_turn(*(trial(command.format(name)) for name in names), runs=runs)
        row(work, fewer, more, more / fewer, mib(more))
