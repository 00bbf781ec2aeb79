"""What the datasets should hold, by the manual alone. Nothing here runs dsver or reads a store.

The content of a version is a dict from path to bytes. A version that is one file has the path "".
"""
from dataclasses import dataclass, field


class Broken(Exception):
    """A promise that dsver did not keep."""


def require(holds, promise):
    if not holds:
        raise Broken(promise)


@dataclass
class State:
    """All that a reader can see of a dataset."""
    versions: dict = field(default_factory=dict)  # name: content
    archives: dict = field(default_factory=dict)  # name: content
    tags: dict = field(default_factory=dict)  # tag: name

    def copy(self):
        return State(dict(self.versions), dict(self.archives), dict(self.tags))

    def names(self):
        return sorted({*self.versions, *self.archives})

    def content(self, name):
        return self.versions.get(name) or self.archives.get(name)

    def latest(self):
        return max(self.versions, default=None)

    def remove(self, name):
        self.versions.pop(name, None)
        self.tags = {tag: named for tag, named in self.tags.items() if named != name}


@dataclass(eq=False)
class Dataset:
    store: object
    state: State = field(default_factory=State)
    was_cut: bool = False
    removed: set = field(default_factory=set)  # names that it once had
    mirrored: set = field(default_factory=set)  # names that it had at the end of a `copy --all`
    untagged: set = field(default_factory=set)  # tags that were deleted here, and may stay so
    last_edit: dict = field(default_factory=dict)  # name: the last edit of a loaded folder in it
    key_id: str = "0" * 16  # of its one key record, if it is encrypted

    @property
    def url(self):
        return self.store.url


@dataclass(eq=False)
class Rot:
    """Damage that the test has done to one stored file."""
    dataset: Dataset
    key: str
    good: bytes
    bad: bytes  # None if the file was deleted, and the good bytes if it has been put back
    reported: set = field(default_factory=set)  # the datasets in which a command has found it

    def is_missing(self):
        return self.bad is None

    def is_mended(self):
        return self.bad == self.good

    def shows_in_listing(self):
        return self.is_missing() or len(self.bad) != len(self.good)


# Sharing bytes means sharing damage that nobody has found yet. These say what a command must find
# by itself, according to how closely the manual says that it looks.
def looks_at_nothing(rot):
    return False


def looks_at_names(rot):
    return rot.is_missing()


def looks_at_sizes(rot):
    return rot.shows_in_listing()


def looks_at_bytes(rot):
    return True


def partition_of(path):
    return path.rpartition("/")[0]


def merged(old, new, option):
    """The content that new data makes of the latest version's, under a merge option or None."""
    if option == "--append":
        return {**old, **new}
    if option == "--overwrite-partitions":
        replaced = set(map(partition_of, new))
        return {**{p: b for p, b in old.items() if partition_of(p) not in replaced}, **new}
    return dict(new)


def kept_by(rule, count, names):
    newest_first = sorted(names, reverse=True)
    if rule == "--keep-last":
        return set(newest_first[:count])
    width = len({"--keep-daily": "YYYY-MM-DD", "--keep-monthly": "YYYY-MM"}[rule])
    periods = {}
    for name in newest_first:
        periods.setdefault(name[:width], name)
    return set(list(periods.values())[:count])


def doomed_by(rule, count, state):
    kept = kept_by(rule, count, state.versions) | {state.latest(), *state.tags.values()}
    return sorted(set(state.versions) - kept)
