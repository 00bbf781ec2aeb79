"""Searches all that an encrypted history has given to its stores for what must stay secret.

That is every request, if the proxy copies them to the file $CAPTURE, and the files on disk as they
were after each action.
"""
import base64
import contextlib
import hashlib
import os
import re
import subprocess
import tempfile
import zlib
from pathlib import Path
from urllib.parse import unquote_to_bytes

import cipher
from model import require
from stores import Local

MESSAGE, META = "a planted message", "planted-key=planted-value"
# No shorter secret is searched for, since encrypted bytes could have it by chance.
SHORTEST = 8


def forms(data):
    """The bytes, and all that is in them percent-encoded, in base64 or compressed."""
    yield data
    for text in re.findall(rb"[!-~]{16,}", data):
        yield unquote_to_bytes(text)
        for run in re.findall(rb"[A-Za-z0-9+/]{16,}", text):
            for shift in range(4):
                digits = run[shift:]
                yield from unpacked(base64.b64decode(digits + b"A" * (-len(digits) % 4)))
    yield from list(unpacked(data))[1:]


def unpacked(data):
    yield data
    for frame in re.finditer(rb"\x28\xb5\x2f\xfd", data):
        yield subprocess.run(["zstd", "-dc"], input=data[frame.start():][:1 << 20],
                             capture_output=True).stdout
    for member in re.finditer(b"\x1f\x8b\x08", data):
        with contextlib.suppress(zlib.error):
            yield zlib.decompressobj(31).decompress(data[member.start():][:1 << 16])


class Leaks:
    def __init__(self, world):
        self.world, self.files, self.stored = world, set(), {}
        self.capture = os.environ.get("CAPTURE")
        self.start = os.path.getsize(self.capture) if self.capture else 0

    def look(self):
        world = self.world
        self.files.update(world.work.files.items(), world.batch.files.items())
        for dataset in world.home, world.mirror:
            for content in dataset.state.versions.values():
                self.files.update(content.items())
            for key in dataset.store.keys("") if isinstance(dataset.store, Local) else ():
                if (dataset.url, key) not in self.stored or "_objects/" not in key:
                    self.stored.setdefault((dataset.url, key), set()).add(dataset.store.get(key))

    def secrets(self, folder):
        yield from (text.encode() for text in (cipher.PASSWORD, "AGE-SECRET-KEY", MESSAGE))
        yield from META.encode().split(b"=")
        yield from (os.path.basename(path).encode() for path, _ in self.files)
        contents = {data for _, data in self.files}
        for number, data in enumerate(contents):
            Path(folder, str(number)).write_bytes(data)
            digest = hashlib.sha256(data).digest()[:12]
            yield from (data[:12], data[len(data) // 2:][:12], digest, digest.hex().encode())
        sums = subprocess.run(["xxhsum", "-q", "-H2", *map(str, range(len(contents)))], cwd=folder,
                              capture_output=True, check=True).stdout
        for line in sums.splitlines():
            yield from (line[:16], bytes.fromhex(line[:32].decode()))

    def found_in(self, data):
        with tempfile.TemporaryDirectory() as folder:
            secrets = [max(secret.split(b"\n"), key=len) for secret in self.secrets(folder)]
            Path(folder, "secrets").write_bytes(
                b"\n".join(secret for secret in secrets if len(secret) >= SHORTEST))
            done = subprocess.run(["grep", "-aoFf", f"{folder}/secrets"], capture_output=True,
                                  input=b"\n".join(forms(data)), env={**os.environ, "LC_ALL": "C"})
        require(done.returncode < 2, f"grep has failed: {done.stderr}")
        return sorted(set(done.stdout.split(b"\n")) - {b""})

    def check(self):
        given = [part for (_, key), versions in self.stored.items()
                 for part in (key.encode(), *filter(None, versions))]
        if self.capture:
            given.append(Path(self.capture).read_bytes()[self.start:])
            require(b"age-encryption.org" in given[-1], "the proxy has captured no object")
        # The one secret that is put in shows that the search can find any.
        packed = subprocess.run(["zstd", "-c"], input=b"control " + b"AGE-SECRET-KEY" * 9,
                                capture_output=True, check=True).stdout
        require(self.found_in(b"x" + base64.b64encode(packed)), "the search for leaks is blind")
        found = self.found_in(b"\n".join(given))
        require(not found, f"the store has been given secrets: {found[:8]}")
