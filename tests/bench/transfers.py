"""The tables of saving and loading: on disk, on S3, and a second time."""

import functools
from pathlib import Path

from peers import DVC, RCLONE, S5CMD, restic
from rig import (QUICK_RUNS, RUNS, TESTS, count_requests, data_set, delayed, fresh, in_turn,
                 is_big, row, server, sh, table, tidying, trial)


def trials_of(data):
    return functools.partial(trial, after=tidying(data), big=is_big(data))


def disk():
    table("Save to disk", "dsver", "`cp -r`, `sync -f`", "restic", "`dvc add`", "dsver / cp",
          "restic / dsver", "DVC / dsver")
    for data in "small", "large":
        label, run = data_set(data), trials_of(data)
        ours, cp = in_turn(run(f"dsver save @ {data}"), run(f"cp -r {data} @; sync -f @"),
                           runs=QUICK_RUNS)
        backup, dvc = in_turn(
            run(f"{restic('@')} backup {data}", f"{restic('@')} init"),
            run(f"cd @; {DVC} add -q {data}",
                f"mkdir @; cp -r {data} @; cd @; {DVC} init -q --no-scm"))
        row(label, ours, cp, backup, dvc, ours / cp, backup / ours, dvc / ours)
    table("Load from disk", "dsver", "`cp -r`", "dsver / cp")
    for data in "small", "large":
        run = trials_of(data)
        sh(f"dsver save saved-{data} {data}")
        ours, cp = in_turn(run(f"dsver load saved-{data} @"), run(f"cp -r {data} @"),
                           runs=QUICK_RUNS)
        row(data_set(data), ours, cp, ours / cp)


def saves_on_s3(data):
    run = functools.partial(trial, big=is_big(data),
                            after="storetool remove s3://test/@" if is_big(data) else "")
    backup = restic("s3://test/@")
    return (run(f"dsver save s3://test/@ {data}"), run(f"{S5CMD} {data}/ s3://test/@/"),
            run(f"{RCLONE} {data} :s3:test/@"), run(f"{backup} backup {data}", f"{backup} init"))


def loads_on_s3(data):
    run, backup = trials_of(data), restic(f"s3://test/{data}-restic")
    sh(f"dsver save s3://test/{data} {data}; {backup} init; {backup} backup {data}")
    path = sh(f"dsver resolve s3://test/{data} --path").removeprefix("s3://")
    return (run(f"dsver load s3://test/{data} @"), run(f"{S5CMD} 's3://{path}/*' @/"),
            run(f"{RCLONE} :s3:{path} @"), run(f"{backup} restore latest -t @"))


def s3_small():
    """restic packs its files, so the ratios are to the tools that keep them plain."""
    table("Plain, MinIO over TLS", "dsver", "s5cmd", "rclone", "restic", "dsver / the faster",
          "CPU seconds", "dsver / the leaner")
    with server("minio-tls"):
        for data, delays, runs in ("few", (0, 20), QUICK_RUNS), ("small", (0,), RUNS):
            label = data_set(data)
            for work, trials in ("Save", saves_on_s3(data)), ("Load", loads_on_s3(data)):
                for delay in delays:
                    with delayed(delay):
                        figures = in_turn(*trials, runs=runs)
                    ours, *peers, _ = figures
                    row(f"{work} {label}, {delay} ms", *figures, max(ours / p for p in peers),
                        " / ".join(f"{figure.cpu:.2f}" for figure in figures),
                        max(ours.cpu / peer.cpu for peer in peers))


def s3_large():
    def compare(label, trials):
        figures = ours, s5cmd, *_ = in_turn(*trials)
        row(label, *figures, ours / s5cmd, max(a / b for a, b in zip(ours.runs, s5cmd.runs)),
            " / ".join(f"{figure.mib:.0f}" for figure in figures))

    table("Plain, MinIO", "dsver", "s5cmd", "rclone", "restic", "dsver / s5cmd", "In the worst run",
          "Memory, MiB")
    with server("minio"):
        compare(f"Save {data_set('large')}, 0 ms", saves_on_s3("large"))
        for data, delays in ("half", (0,)), ("large", (0, 20)):
            label, trials = data_set(data), loads_on_s3(data)
            for delay in delays:
                with delayed(delay):
                    compare(f"Load {label}, {delay} ms", trials)


def small_save():
    table("Save one small file to MinIO", "At 0 ms", "At 100 ms", "Round trips", "Requests")
    backup = restic("s3://test/restic")
    Path("note").write_text("note")
    with server("minio"):
        sh(f"dsver save s3://test/data note; {backup} init; {backup} backup note")
        for label, command in (("dsver", "dsver save s3://test/data note"),
                               ("s5cmd", f"{S5CMD} note s3://test/@"),
                               ("restic", f"{backup} backup note")):
            command = f"date +%N >note; {command}"
            near, = in_turn(trial(command))
            with delayed(100):
                far, = in_turn(trial(command))
            row(label, near, far, round((far.seconds - near.seconds) * 10), count_requests(command))


def editing(data):
    """Changes one file in each folder of 100, and keeps its size."""
    return (f"for file in {data}/*/part-0; do printf %05d $RANDOM 1<>$file; done\n"
            "sleep 0.1")


def again():
    table("Save again, plain, 1% of 10,000 files changed", "First", "Again", "Again / first",
          "Bytes written or sent, of the payload's", "restic, again")
    data_set("small")
    payload, edit = 10_000 * (16 << 10), editing("small")

    def restic_again(place):
        sh(f"{restic(place)} init; {restic(place)} backup small")
        return in_turn(trial(f"{restic(place)} backup small", edit))[0]

    sh("dsver save twice small")
    first, second = in_turn(trial("dsver save @ small"), trial("dsver save twice small", edit),
                            runs=QUICK_RUNS)
    new = sh("find $(dsver resolve twice --path) -type f -links 1 -printf '%s\n'")
    row("Disk", first, second, second / first, f"{sum(map(int, new.split())) / payload:.1%}",
        restic_again(fresh()))
    with server("minio"):
        save = "dsver save s3://test/data small"
        first, second = trial(save)(), trial(save, edit)()
        sent = sh(f"{edit}; source {TESTS}/proxy.bash; start_proxy\n"
                  f"{save} >/dev/null; bytes_sent; stop_proxy")
        row("MinIO", first, second, second / first, f"{int(sent) / payload:.1%}",
            restic_again("s3://test/restic"))


def again_with_objects():
    table("Save again, 1% of 100,000 files changed", "Shared", "Packed", "restic",
          "Shared / restic", "Packed / restic")
    data_set("many")
    with server("minio"):
        for store, root in ("Disk", fresh()), ("MinIO", "s3://test"):
            backup = restic(f"{root}/restic")
            commands = [*(f"dsver save {root}/{layout} many --layout {layout}"
                          for layout in ("shared", "packed")), f"{backup} backup many"]
            sh("\n".join([f"{backup} init", *commands]))
            # All three see each edit once.
            shared, packed, theirs = in_turn(trial(commands[0], editing("many")),
                                             *map(trial, commands[1:]))
            row(store, shared, packed, theirs, shared / theirs, packed / theirs)
