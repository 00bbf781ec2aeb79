"""The benchmarks, a function for each table. See README.md for the method."""

import os
import sys
from pathlib import Path

import folders
import sharing
from peers import DVC, KEDRO, RCLONE, S5CMD, restic
from rig import (QUICK_RUNS, RUNS, SLOW_RUNS, TESTS, Figure, SlowLink, count_requests, data_sets,
                 delayed, fresh, in_turn, make_tree, measure, measure_bare, mib, row, seed_history,
                 server, setting, sh, table, trial)


def tidying(data):
    """Many files are left in place: ext4 is slow to make new ones just after a mass deletion."""
    return "rm -rf @" if data == "large" else ""


def disk():
    table("Save to disk", "dsver", "`cp -r`, `sync -f`", "restic", "`dvc add`", "dsver / cp",
          "restic / dsver", "DVC / dsver", "dsver's memory")
    for data, label in data_sets().items():
        after = tidying(data)
        ours, cp, backup, dvc = in_turn(
            trial(f"dsver save @ {data}", after=after),
            trial(f"cp -r {data} @; sync -f @", after=after),
            trial(f"{restic('@')} backup {data}", f"{restic('@')} init", after),
            trial(f"cd @; {DVC} add -q {data}",
                  f"mkdir @; cp -r {data} @; cd @; {DVC} init -q --no-scm", after))
        row(label, ours, cp, backup, dvc, ours / cp, backup / ours, dvc / ours, mib(ours))


def disk_load():
    table("Load from disk", "dsver", "`cp -r`", "dsver / cp", "dsver's memory")
    for data, label in data_sets().items():
        sh(f"dsver save saved-{data} {data}")
        after = tidying(data)
        ours, cp = in_turn(trial(f"dsver load saved-{data} @", after=after),
                           trial(f"cp -r {data} @", after=after), runs=QUICK_RUNS)
        row(label, ours, cp, ours / cp, mib(ours))


def compare_on_s3(label, commands, after):
    counts = " / ".join(f"{count_requests(command):,}" for command in commands)
    for delay in 0, 20:
        with delayed(delay):
            figures = in_turn(*(trial(c, after=after) for c in commands), runs=SLOW_RUNS)
        ours, *peers = figures
        row(f"{label}, {delay} ms", *figures, max(ours / peer for peer in peers), counts,
            " / ".join(f"{figure.mib:.0f}" for figure in figures))


def transfer_on_s3(data):
    table("MinIO", "dsver", "s5cmd", "rclone", "dsver / the faster", "Requests", "Memory, MiB")
    label = data_sets()[data]
    with server("minio"):
        compare_on_s3(f"Save {label}",
                      [f"dsver save s3://test/@ {data}", f"{S5CMD} {data}/ s3://test/@/",
                       f"{RCLONE} {data} :s3:test/@"],
                      "storetool remove s3://test/@" if data == "large" else "")
        sh(f"dsver save s3://test/data {data}")
        path = sh("dsver resolve s3://test/data --path").removeprefix("s3://")
        compare_on_s3(f"Load {label}",
                      ["dsver load s3://test/data @", f"{S5CMD} 's3://{path}/*' @/",
                       f"{RCLONE} :s3:{path} @"], tidying(data))


def s3_small():
    transfer_on_s3("small")


def s3_large():
    transfer_on_s3("large")


def again():
    table("Save again, 1% of 10,000 files changed", "First", "Again", "Again / first",
          "Bytes written or sent, of the payload's")
    data_sets()
    sh("cp -r small changed; for f in changed/*/part-0; do head -c 16K /dev/urandom >$f; done")
    payload = 10_000 * (16 << 10)
    first, second = in_turn(trial("dsver save @ small"),
                            trial("dsver save @ changed", "dsver save @ small"), runs=QUICK_RUNS)
    new = sh("dsver save twice small >/dev/null; v=$(dsver save twice changed)\n"
             "find twice/$v -type f -links 1 -printf '%s\n'")
    row("Disk", first, second, second / first, f"{sum(map(int, new.split())) / payload:.1%}")
    with server("minio"):
        first, second = in_turn(trial("dsver save s3://test/@ small"),
                                trial("dsver save s3://test/@ changed",
                                      "dsver save s3://test/@ small"), runs=SLOW_RUNS)
        sent = sh(f"dsver save s3://test/data small >/dev/null; source {TESTS}/proxy.bash\n"
                  "start_proxy; dsver save s3://test/data changed >/dev/null\n"
                  "bytes_sent; stop_proxy")
        row("MinIO, with the manifest", first, second, second / first, f"{int(sent) / payload:.1%}")


def save_many(dataset, count):
    sh(f"seq {count} | xargs -I {{}} dsver save {dataset} --exec -- echo {{}}")


def time_loads(*datasets, milliseconds=20):
    with delayed(milliseconds):
        return in_turn(*(lambda d=d: measure_bare(f"dsver load {d} -") for d in datasets),
                       runs=5 * RUNS)


def kedro_load(dataset):
    """By its own clock, which leaves out starting Python and importing Kedro."""
    with delayed(20):
        return Figure(float(sh(f"{KEDRO} load {dataset} 2>&1 >/dev/null").split()[-1]))


def latest():
    table("Load the latest on MinIO, 20 ms", "dsver", "Requests", "Against 1 version", "Kedro",
          "Kedro / dsver")
    with server("minio"):
        histories = {"1 version": (0, 1), "501, saved in a row": (0, 501), "501, hourly": (500, 1),
                     "10,001, hourly": (10_000, 1), "100,000, hourly": (99_999, 1)}
        for number, (label, (older, saves)) in enumerate(histories.items()):
            dataset, single = f"s3://test/{number}/data", f"s3://test/{number}/one/data"
            seed_history(dataset, older)
            save_many(dataset, saves)
            save_many(single, 1)
            ours, one = time_loads(dataset, single)
            kedro = kedro_load(dataset) if older < 99_999 else None
            row(label, ours, count_requests(f"dsver load {dataset} -"), ours / one,
                kedro or "not run", kedro / ours if kedro else "")


def latest_on_disk():
    table("The latest of 100,000 on disk", "dsver", "`ls -f`", "dsver / ls")
    seed_history("long/data", 99_999)
    sh("echo x | dsver save long/data -; echo x | dsver save short/data -; sync")
    commands = [f"{tool} {size}/data" for tool in ("dsver resolve", "ls -f")
                for size in ("long", "short")]
    ours, our_start, ls, its_start = in_turn(*(lambda c=c: measure_bare(c) for c in commands),
                                             runs=10 * RUNS)
    row("In all", ours, ls, ours / ls)
    ours, ls = Figure(ours.seconds - our_start.seconds), Figure(ls.seconds - its_start.seconds)
    row("Less the time for 1 version", ours, ls, ours / ls)


def stores():
    table("Load the latest, 20 ms", "1 version", "501, hourly", "Ratio", "Requests")
    for name in "seaweedfs", "hdfs", "azurite", "gcs", "dbfs", "volumes":
        with server(name) as root:
            datasets = f"{root}/one/data", f"{root}/many/data"
            seed_history(datasets[1], 500)
            for dataset in datasets:
                save_many(dataset, 1)
            one, many = time_loads(*datasets)
            row(name, one, many, many / one,
                " / ".join(str(count_requests(f"dsver load {d} -")) for d in datasets))
    with setting(MOUNT_DELAY_US="20000"), server("mount") as root:
        backing, log = os.environ["MOUNT_BACKING"], os.environ["MOUNT_LOG"]
        seed_history(f"{backing}/many/data", 500)
        for name in "one", "many":
            save_many(f"{backing}/{name}/data", 1)
        datasets = f"{root}/one/data", f"{root}/many/data"
        one, many = time_loads(*datasets, milliseconds=0)
        calls = (sh(f"n=$(wc -l <{log}); dsver load {d} - >/dev/null\n"
                    f"echo $(($(wc -l <{log}) - n))") for d in datasets)
        row("slow mount", one, many, many / one, " / ".join(calls))


def small_save():
    table("Save one small file to MinIO", "Time with 100 ms", "Round trips", "Requests")
    Path("note").write_text("note")
    with server("minio"):
        save_many("s3://test/data", 3)
        ours = "dsver save s3://test/data --exec -- date +%N"
        for label, command in ("dsver", ours), ("s5cmd", f"{S5CMD} note s3://test/@"):
            near, = in_turn(trial(command))
            with delayed(100):
                far, = in_turn(trial(command))
            row(label, far, round((far.seconds - near.seconds) * 10), count_requests(command))


def memory():
    """The fakes hold what they are sent in memory, and Azurite is slow, so they get 1 GiB only."""
    table("Peak memory", "Save a file", "Load a file", "Save a stream", "Load a stream")
    for name in "disk", "minio", "hdfs", "azurite", "gcs", "dbfs", "volumes":
        for size in (1, 10) if name in ("disk", "minio", "hdfs") else (1,):
            sh(f"truncate -s {size}G sparse")
            with server(name) as root:
                file = measure(f"dsver save {root}/data sparse")
                loaded = measure(f"dsver load {root}/data loaded")
                sh(f"rm loaded; storetool remove {root}/data")
                stream = measure(f"dsver save {root}/data --exec -- cat sparse")
                streamed = measure(f"dsver load {root}/data -")
            row(f"{name}, {size} GiB", *map(mib, (file, loaded, stream, streamed)))


def scale():
    table("Files of 64 bytes, on disk", "100,000", "1,000,000", "Ratio", "Memory for 1,000,000")
    works = {"Save": "dsver save {tree}-saved {tree}", "Load": "dsver load {tree}-saved @",
             "Partition overwrite": "dsver save {tree}-saved one-day --overwrite-partitions",
             "Diff": "dsver diff {tree}-saved"}
    make_tree("one-day", 100, 64)
    for tree, count in ("many", 100_000), ("most", 1_000_000):
        make_tree(tree, count, 64)
    for work, command in works.items():
        fewer, more = in_turn(*(trial(command.format(tree=t)) for t in ("many", "most")), runs=1)
        row(work, fewer, more, more / fewer, mib(more))


def stage_tasks(dataset, count):
    job = sh(f"dsver begin {dataset}")
    sh(f"seq {count} | xargs -P 4 -I {{}} dsver save {job} --task {{}} --to day={{}}/part "
       "--exec -- echo {}; sync")
    return job


def commit():
    table("Commit", "1,000 tasks", "10,000 tasks", "Ratio")
    with server("minio"):
        for store, root in ("Disk", "."), ("MinIO", "s3://test"):
            fewer, more = (measure(f"dsver commit {stage_tasks(f'{root}/{fresh()}', count)}")
                           for count in (1000, 10_000))
            row(store, fewer, more, more / fewer)


def via():
    table("MinIO, 100 ms away", "Direct", "`--via`", "Direct / via", "Bytes, direct",
          "Bytes, via")
    data_sets()
    with server("minio"), server("sshd"), SlowLink(os.environ["EDGE_PORT"], 100) as ssh_link:
        sh('mkdir "$EDGE_HOME/.aws"; printf "[default]\\naws_access_key_id=%s\\n'
           'aws_secret_access_key=%s\\n" "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY" '
           '>"$EDGE_HOME/.aws/credentials"; dsver save s3://test/large large')
        far = f"DSVER_REMOTE=$BUILD/dsver dsver --via edge:{ssh_link.port}"
        commits = [f"commit {stage_tasks(f's3://test/{fresh()}', 1000)}" for _ in range(2)]
        for work, (one, other) in (("Commit 1,000 tasks", commits),
                                   ("Verify 1 GiB", ["verify s3://test/large"] * 2)):
            with delayed(100) as link:
                direct, direct_bytes = measure(f"dsver {one}"), link.carried()
            before = ssh_link.carried()
            near = measure(f"{far} {other}")
            row(work, direct, near, direct / near, f"{direct_bytes:,}",
                f"{ssh_link.carried() - before:,}")


TABLES = {table.__name__: table for table in (
    latest, stores, latest_on_disk, disk, disk_load, s3_small, s3_large, again, small_save, commit,
    via, memory, scale, sharing.stored, sharing.checkpoint, sharing.packed, sharing.nightly,
    sharing.packed_memory, sharing.packed_memory_10, sharing.appends, sharing.shared_scale,
    folders.folder)}

for chosen in sys.argv[1:] or TABLES:
    if chosen not in TABLES:
        sys.exit(f"The tables are: {' '.join(TABLES)}")
    TABLES[chosen]()
