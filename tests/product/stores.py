"""Reaches a dataset's stored files past dsver, as a bad disk or another program would."""
import os
import subprocess
from pathlib import Path


def store_at(url):
    return Remote(url) if "://" in url or url.startswith("dbfs:") else Local(url)


class Local:
    def __init__(self, url):
        self.url = url

    def keys(self, below):
        top = Path(self.url, below)
        return {str(path.relative_to(top)) for path in top.rglob("*") if path.is_file()}

    def get(self, key):
        path = Path(self.url, key)
        return path.read_bytes() if path.is_file() else None

    def remove(self, key):
        Path(self.url, key).unlink()

    def put(self, key, data):
        Path(self.url, key).parent.mkdir(parents=True, exist_ok=True)
        Path(self.url, key).write_bytes(data)

    def overwrite(self, key, data):
        """In place and with the old time, so that every hard link has the damage, and no sign."""
        path = Path(self.url, key)
        before = path.stat()
        path.chmod(0o600)
        path.write_bytes(data)
        path.chmod(before.st_mode)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


class Remote:
    def __init__(self, url):
        self.url = url

    def tool(self, verb, key, data=b""):
        done = subprocess.run(["storetool", verb, f"{self.url}/{key}"], input=data,
                              capture_output=True)
        if done.returncode and b"[not found]" not in done.stderr:
            raise OSError(f"storetool {verb} {key}: {done.stderr.decode()}")
        return None if done.returncode else done.stdout

    def keys(self, below):
        return set((self.tool("files", below) or b"").decode().splitlines())

    def get(self, key):
        return self.tool("get", key)

    def remove(self, key):
        self.tool("remove", key)

    def put(self, key, data):
        self.tool("put", key, data)

    def overwrite(self, key, data):
        self.remove(key)
        self.put(key, data)
