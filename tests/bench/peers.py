"""The other programs, with the options that make each fastest."""

from rig import TESTS, TOOLS

DVC = TOOLS / "dvc/bin/dvc"
KEDRO = f"{TOOLS}/kedro/bin/python {TESTS}/tools/kedro_text.py"
XET = f"HF_XET_TELEMETRY_ENABLED=false {TOOLS}/xet/bin/python {TESTS}/bench/xet.py"
S5CMD = 's5cmd --log error --endpoint-url "$AWS_ENDPOINT_URL" cp --concurrency 10'
RCLONE = ('rclone copy -q --config "" --transfers 64 --checkers 64 --fast-list --no-check-dest '
          '--s3-upload-concurrency 10 --s3-no-head --s3-no-check-bucket --use-server-modtime '
          '--s3-provider Minio --s3-env-auth --s3-endpoint "$AWS_ENDPOINT_URL"')
GIT = "git -c user.name=bench -c user.email=bench@localhost -c gc.auto=0"


def restic(location):
    """For a repository at a path, or at an s3:// URL."""
    place = location.replace("s3://", "s3:$AWS_ENDPOINT_URL/")
    return f"restic -q -o s3.connections=16 -r {place}"
