"""A working folder whose files are edited, renamed, removed and brought back."""
import shutil

from baseline import EVERY_VERSION, IGNORE_FILE

PARTITIONS = 4
# Several chunks of the packed layout, which average 128 KiB.
LARGE = 300_000, 700_000
SMALL = 20, 3000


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
        self.write(self.new_path(), self.rng.randbytes(self.rng.randint(*sizes)), "new")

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
        changes = [self.add, self.edit, self.edit, self.rename, self.remove, self.bring_back]
        for change in self.rng.choices(changes, k=self.rng.choice([0, 1, 1, 2, 3])):
            change()

    def refill(self, count):
        shutil.rmtree(self.driver.directory / self.name, ignore_errors=True)
        self.driver.note(f"rm -rf {self.name}")
        self.files = {}
        for _ in range(count):
            self.add()
