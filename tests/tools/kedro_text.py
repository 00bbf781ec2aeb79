"""Usage: kedro_text.py load URL | save URL TEXT. Prints the version that Kedro chose.

A text dataset that leaves all versioning to Kedro, and hands it fsspec's glob and exists in the way
that Kedro's own datasets do.
"""

import sys
import time
from pathlib import PurePosixPath

import fsspec
from kedro.io.core import AbstractVersionedDataset, Version, get_protocol_and_path


class Text(AbstractVersionedDataset):
    def __init__(self, url, version=Version(None, None)):
        protocol, path = get_protocol_and_path(url, version)
        options = {"auto_mkdir": True} if protocol == "file" else {}
        self._fs = fsspec.filesystem(protocol, **options)
        super().__init__(PurePosixPath(path), version, self._fs.exists, self._fs.glob)

    def load(self):
        return self._fs.cat_file(str(self._get_load_path())).decode()

    def save(self, data):
        self._fs.pipe_file(str(self._get_save_path()), data.encode())

    def _describe(self):
        return {"filepath": self._filepath}


if __name__ == "__main__":
    dataset = Text(sys.argv[2])
    began = time.monotonic()
    if sys.argv[1] == "save":
        dataset.save(sys.argv[3])
        print(dataset.resolve_save_version())
    else:
        text = dataset.load()
        print(dataset.resolve_load_version(), text)
    print(f"seconds: {time.monotonic() - began:.3f}", file=sys.stderr)
