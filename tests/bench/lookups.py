"""The tables of finding the latest version."""

import os

from peers import KEDRO, restic
from rig import (LARGE, RUNS, Figure, count_requests, delayed, in_turn, measure, measure_bare, row,
                 seed_history, server, setting, sh, table)

LOOKUPS = 7 * RUNS


def save_many(dataset, count):
    sh(f"seq {count} | xargs -I {{}} dsver save {dataset} --exec -- echo {{}}")


def load(dataset, **variables):
    def run():
        with setting(**variables):
            return measure_bare(f"dsver load {dataset} -")
    return run


def time_loads(*datasets, milliseconds=20):
    with delayed(milliseconds):
        return in_turn(*map(load, datasets), runs=LOOKUPS)


def kedro_load(dataset):
    """By its own clock, which leaves out starting Python and importing Kedro."""
    with delayed(20):
        return Figure(float(sh(f"{KEDRO} load {dataset} 2>&1 >/dev/null").split()[-1]))


def restic_load(place, count):
    """A backup takes a second, so the snapshots are multiplied by rewriting them."""
    tool, made = restic(place), 1
    sh(f"{tool} init; echo 1 | {tool} backup --stdin")
    while made < count:
        more = min(made, count - made)
        sh(f"{tool} rewrite --new-host host{made} $({tool} list snapshots | sed -n 1,{more}p)")
        made += more
    assert len(sh(f"{tool} list snapshots").split()) == count
    with delayed(20):
        return in_turn(lambda: measure(f"{tool} dump latest stdin"))[0]


def latest():
    table("Load the latest on MinIO, 20 ms", "dsver", "Requests", "1 version", "Ratio", "Kedro",
          "Kedro / dsver", "restic")
    histories = {"1 version": (0, 1), "501, saved in a row": (0, 501), "501, hourly": (500, 1),
                 "10,001, hourly": (10_000, 1)}
    with server("minio"):
        for number, (label, (older, saves)) in enumerate(histories.items()):
            dataset, single = f"s3://test/{number}/data", f"s3://test/{number}/one/data"
            seed_history(dataset, older)
            save_many(dataset, saves)
            save_many(single, 1)
            ours, one = time_loads(dataset, single)
            kedro = kedro_load(dataset) if older <= 500 or LARGE else None
            backup = None if older else restic_load(f"s3://test/{number}/restic", saves)
            row(label, ours, count_requests(f"dsver load {dataset} -"), one, ours / one,
                kedro or "", kedro / ours if kedro else "", backup or "")


def latest_over_tls():
    table("The latest of 501, hourly", "HTTP", "TLS, roots in a directory", "TLS, appended root",
          "TLS, root amid a file")
    with server("minio-tls"):
        dataset = "s3://test/data"
        seed_history(dataset, 500)
        save_many(dataset, 1)
        sh("""mkdir roots; cp -L /etc/ssl/certs/*.0 roots
              cp "$TLS_ROOT" "roots/$(openssl x509 -hash -noout -in "$TLS_ROOT").0"
              cat "$TLS_ROOT" /etc/ssl/certs/ca-certificates.crt >amid.pem""")
        for delay in 0, 20:
            with setting(AWS_ENDPOINT_URL=os.environ["PLAIN_ENDPOINT_URL"]):
                plain, = time_loads(dataset, milliseconds=delay)
            with delayed(delay):
                row(f"MinIO behind nginx, {delay} ms", plain, *in_turn(
                    load(dataset, SSL_CERT_FILE="", SSL_CERT_DIR="roots"), load(dataset),
                    load(dataset, SSL_CERT_FILE="amid.pem"), runs=LOOKUPS))


def latest_on_disk():
    table("The latest of 100,000 on disk", "dsver", "`ls -f`", "dsver / ls")
    seed_history("long/data", 99_999)
    sh("echo x | dsver save long/data -; sync")
    ours, ls = in_turn(lambda: measure_bare("dsver resolve long/data"),
                       lambda: measure_bare("ls -f long/data"), runs=LOOKUPS)
    row("Resolve", ours, ls, ours / ls)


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
        one, many = in_turn(*map(load, datasets))
        calls = (sh(f"n=$(wc -l <{log}); dsver load {d} - >/dev/null\n"
                    f"echo $(($(wc -l <{log}) - n))") for d in datasets)
        row("slow mount", one, many, many / one, " / ".join(calls))
