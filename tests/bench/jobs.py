"""The tables of committing many tasks, and of working near the data through ssh."""

import os

from rig import SlowLink, data_set, delayed, fresh, measure, row, server, sh, table


def stage_tasks(dataset, count):
    job = sh(f"dsver begin {dataset}")
    sh(f"seq {count} | xargs -P 4 -I {{}} dsver save {job} --task {{}} --to day={{}}/part "
       "--exec -- echo {}; sync")
    return job


def commit():
    table("Commit", "200 tasks", "2,000 tasks", "Ratio")
    with server("minio"):
        for store, root in ("Disk", "."), ("MinIO", "s3://test"):
            fewer, more = (measure(f"dsver commit {stage_tasks(f'{root}/{fresh()}', count)}")
                           for count in (200, 2000))
            row(store, fewer, more, more / fewer)


def via():
    table("MinIO, 100 ms away", "Direct", "`--via`", "Direct / via", "Bytes, direct",
          "Bytes, via")
    data_set("large")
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
