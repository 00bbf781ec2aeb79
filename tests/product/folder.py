"""A working folder whose files are edited, renamed, removed and brought back."""
import json
import shutil

from baseline import EVERY_VERSION, IGNORE_FILE

PARTITIONS = 4
# Several chunks of the packed layout, which average 128 KiB.
LARGE = 300_000, 700_000
SMALL = 20, 3000
WIDTHS = {"BF16": 2, "F32": 4, "F64": 8}
# The top bytes of small floats of both signs.
TOPS = bytes(b"\x3c\x3d\xbc\xbd"[i % 4] for i in range(256))


def checkpoint(rng, size):
    """A safetensors file of two tensors, one of which takes more than a chunk if it is large."""
    header, data = {}, bytearray()
    for name, share in ("embed", 7), ("head", 1):
        kind = rng.choice(sorted(WIDTHS))
        width, weights = WIDTHS[kind], bytearray(rng.randbytes(size * share // 64 * 8))
        weights[width - 1::width] = weights[width - 1::width].translate(TOPS)
        header[name] = {"dtype": kind, "data_offsets": [len(data), len(data) + len(weights)]}
        data += weights
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def is_checkpoint(data):
    return data[8:16] == b'{"embed"' and int.from_bytes(data[:8], "little") < len(data)


def trained(rng, old):
    """The header grows, and weights all through the file move a little."""
    end = 8 + int.from_bytes(old[:8], "little")
    data = bytearray(old[end:])
    data[::8] = rng.randbytes(len(data[::8]))
    return (end - 7).to_bytes(8, "little") + old[8:end] + b" " + data


class Folder:
    def __init__(self, driver, rng, name):
        self.driver, self.rng, self.name = driver, rng, name
        self.files = {}
        self.former = []  # (path, bytes) of what it once held
        self.made = 0
        self.seen = {}  # for a folder that is only saved: the Seen of each source in it

    def write(self, path, data, how):
        target = self.driver.directory / self.name / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
        self.files[path] = data
        self.driver.note(f"# {self.name}/{path}: {how}, {len(data)} bytes")

    def new_path(self):
        self.made += 1
        return f"day={self.rng.randrange(PARTITIONS)}/{self.name}-{self.made}.bin"

    def paths(self):
        return sorted(self.files.keys() - {IGNORE_FILE})

    def some_path(self):
        """Large files are few, and have the most ways to go wrong."""
        paths = self.paths()
        return self.rng.choices(paths, [len(self.files[path]) ** 0.5 for path in paths])[0]

    def add(self, sizes=None):
        sizes = sizes or self.rng.choice([SMALL, SMALL, SMALL, LARGE])
        size = self.rng.randint(*sizes)
        if sizes == LARGE and self.rng.random() < 0.5:
            self.write(self.new_path(), checkpoint(self.rng, size), "a new checkpoint")
        else:
            self.write(self.new_path(), self.rng.randbytes(size), "new")

    def train(self):
        """The next epoch takes the place of the last, or lies beside it."""
        paths = [path for path in self.paths() if is_checkpoint(self.files[path])]
        if paths:
            old = self.rng.choice(paths)
            self.former.append((old, self.files[old]))
            path = old if self.rng.random() < 0.7 else self.new_path()
            self.write(path, trained(self.rng, self.files[old]), f"trained from {old}")

    def edit(self):
        path = self.some_path()
        data = bytearray(self.files[path])
        self.former.append((path, self.files[path]))
        for _ in range(self.rng.randint(1, 4)):
            at = self.rng.randrange(len(data))
            data[at:at + 8] = self.rng.randbytes(self.rng.choice([8, 8, 100]))
        self.write(path, bytes(data), "edited")

    def rename(self):
        old = self.some_path()
        self.write(self.new_path(), self.files[old], f"renamed from {old}")
        self.drop(old)

    def remove(self):
        if len(self.paths()) > 1:
            self.drop(self.some_path())

    def bring_back(self):
        if self.former:
            self.write(*self.rng.choice(self.former), "brought back")

    def drop(self, path):
        target = self.driver.directory / self.name / path
        target.unlink()
        # The cache may or may not have forgotten the file by the time that it comes back.
        if seen := self.seen.get(f"{self.name}/{path}"):
            seen.perhaps = EVERY_VERSION
        if not any(target.parent.iterdir()):
            target.parent.rmdir()
        self.former.append((path, self.files.pop(path)))
        self.driver.note(f"rm {self.name}/{path}")

    def change(self):
        changes = [self.add, self.edit, self.edit, self.train, self.train, self.rename,
                   self.remove, self.bring_back]
        for change in self.rng.choices(changes, k=self.rng.choice([0, 1, 1, 2, 3])):
            change()

    def refill(self, count):
        shutil.rmtree(self.driver.directory / self.name, ignore_errors=True)
        self.driver.note(f"rm -rf {self.name}")
        self.files = {}
        for _ in range(count):
            self.add()
