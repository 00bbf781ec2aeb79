"""Opens what an encrypted dataset stores, with age and as dsver-format(5) says."""
import functools
import os
import subprocess
import tempfile
from pathlib import Path

from model import require

PASSWORD = "the password of the product test"
PIECE, TAG, NONCE = 1 << 16, 16, 16


@functools.cache
def identity_in(record):
    """age takes a password from a terminal only."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "record").write_bytes(record)
        subprocess.run(["script", "-qec", "age -d -o identity record", "/dev/null"], cwd=folder,
                       input=f"{PASSWORD}\n".encode(), capture_output=True, check=True)
        return Path(folder, "identity").read_bytes()


@functools.lru_cache(maxsize=64)
def decrypt(identity, sealed):
    reader, writer = os.pipe()
    os.write(writer, identity)
    os.close(writer)
    done = subprocess.run(["age", "-d", "-i", f"/dev/fd/{reader}"], input=sealed,
                          capture_output=True, pass_fds=[reader])
    os.close(reader)
    require(not done.returncode, f"age cannot decrypt a file: {done.stderr.decode()}")
    return done.stdout


def head_size(sealed):
    return sealed.index(b"\n", sealed.index(b"\n--- ") + 1) + 1 + NONCE


def stored_ranges(sealed, start, end):
    """What it takes to check some clear bytes: the head, and the whole pieces that they lie in."""
    head = head_size(sealed)
    first, after = start // PIECE, (end + PIECE - 1) // PIECE
    end = min(head + after * (PIECE + TAG), len(sealed))
    return [(0, head), (head + first * (PIECE + TAG), end)]
