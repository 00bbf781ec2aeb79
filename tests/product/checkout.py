"""A working folder that was loaded or pulled, and that somebody works in."""
import shutil

from baseline import IGNORE_FILE, IGNORED, part_of
from folder import SMALL, Folder

KINDS = "whole", "partial", "pinned"


def files_below(top):
    return {str(path.relative_to(top)): path.read_bytes()
            for path in top.rglob("*") if path.is_file()}


class Checkout(Folder):
    def __init__(self, driver, rng, kind, name):
        super().__init__(driver, rng, name)
        self.kind = kind
        self.baseline = None
        self.pin = None  # the version that the lock file names
        self.cache = "cache"
        self.cache_is_cold = False  # it has not seen the baseline's list of files

    @property
    def place(self):
        return self.driver.directory / self.name

    def run(self, *words, **how):
        return self.driver.run(*words, cache=self.cache, **how)

    def on_disk(self):
        return files_below(self.place)

    def reread(self):
        self.files = {path: data for path, data in self.on_disk().items()
                      if not path.startswith(".dsver-")}

    def take_set_aside(self):
        """The bytes that --force has moved out of the folder."""
        found = []
        for kept in self.place.parent.glob(".dsver-kept-*"):
            found += files_below(kept / self.name).values()
            shutil.rmtree(kept)
        return found

    def is_known(self, state):
        """Without the cache, a folder knows its files only if they are a part of one version."""
        base = self.baseline
        return not self.cache_is_cold or base.origins == {base.version} and (
            base.version in state.versions
            and base.tracked == part_of(state.versions[base.version], base.part))

    def add_scratch(self):
        if IGNORE_FILE not in self.files and self.baseline.part is None:
            self.write(IGNORE_FILE, f"*{IGNORED}\n".encode(), f"ignores *{IGNORED}")
        self.write(self.new_path() + IGNORED, self.rng.randbytes(SMALL[0]), "new")

    def change(self):
        if not self.paths():
            self.add()
        super().change()
        if self.rng.random() < 0.15:
            self.add_scratch()

    def move(self, name):
        self.driver.note(f"mv {self.name} {name}")
        self.place.rename(self.driver.directory / name)
        self.name = name
