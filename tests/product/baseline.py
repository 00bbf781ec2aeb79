"""What a folder stands for, and what status, save and update make of that. By the manual alone."""
from dataclasses import dataclass, field

from model import merged, partition_of

IGNORE_FILE, IGNORED = ".dsverignore", ".tmp"
OVERWRITE = "--overwrite-partitions"
EVERY_VERSION = "~"  # sorts after all names


def differences(old, new):
    """The lines of dsver-diff(1)."""
    return [f"{'A' if path not in old else 'D' if path not in new else 'M'}\t{path}"
            for path in sorted({*old, *new}) if old.get(path) != new.get(path)]


def takes(part, path):
    """A part is a set of partitions and paths, or None for everything."""
    return part is None or path in part or partition_of(path) in part


def is_ignored(files, path):
    return IGNORE_FILE in files and path.endswith(IGNORED)


def part_of(content, part):
    return {path: data for path, data in content.items() if takes(part, path)}


@dataclass
class Verdict:
    """Whether a command is refused. The two differ only where the manual allows either."""
    must: bool = False
    may: bool = False


@dataclass
class Seen:
    """The newest version that a folder may replace. A kill can leave that in doubt."""
    surely: str
    perhaps: str


def output_is_stale(seen, dataset, content):
    """For a source that has only ever been saved."""
    latest = dataset.state.latest()
    if not seen:
        return Verdict()
    return Verdict(dataset.last_edit.get(latest, "") > seen.perhaps
                   and content != dataset.state.versions[latest],
                   max(dataset.last_edit.values(), default="") > seen.surely)


@dataclass
class Update:
    files: dict  # the folder afterwards
    tracked: dict
    conflicts: list = field(default_factory=list)
    set_aside: list = field(default_factory=list)  # the bytes of added files that were in the way
    destroyed: list = field(default_factory=list)  # the bytes of unchanged files that go


@dataclass
class Baseline:
    """Of a folder that was loaded."""
    version: str
    seen: Seen
    part: set
    tracked: dict  # path: bytes
    origins: set  # the versions that the tracked files are from

    def covers(self, path):
        return takes(self.part, path) or path in self.tracked

    def data(self, files):
        """The files that are not ignored."""
        return {path: data for path, data in files.items()
                if not is_ignored(files, path) or path in self.tracked}

    def status(self, files):
        return differences(self.tracked, self.data(files))

    def saved(self, files, latest, option):
        """The version that a save makes on top of the content `latest`."""
        if option:
            return merged(latest, self.data(files), option)
        rest = {path: data for path, data in latest.items() if not self.covers(path)}
        return {**rest, **self.data(files)}

    def save_is_refused(self, files, state, option):
        name, ours = state.latest(), self.data(files)
        theirs = state.versions[name]
        if option:
            replaced = set(map(partition_of, ours))
            changed = [path for path in {*theirs, *self.tracked} if partition_of(path) in replaced
                       and theirs.get(path) != self.tracked.get(path)]
            undoes = any(self.covers(path) and theirs.get(path) != ours.get(path)
                         for path in changed)
            return Verdict(name > self.seen.perhaps and undoes,
                           name > self.seen.surely and bool(changed))
        never_had = any(not self.covers(path) and theirs.get(path, data) != data
                        for path, data in ours.items())
        undoes = self.saved(files, theirs, None) != theirs
        return Verdict(never_had or name > self.seen.perhaps and undoes,
                       never_had or name > self.seen.surely)

    def note_save(self, files, name, parent, option):
        ours = self.data(files)
        self.tracked = merged(self.tracked, ours, option)
        if not option or self.version in (parent, name):
            self.version, self.seen = name, Seen(name, name)
        elif self.seen.perhaps >= parent:
            self.seen.perhaps = name
        self.origins = {self.version, name} | (self.origins if option else set())

    def update(self, files, content, limit, force, pulls):
        """`limit` is the part that --include names."""
        plan = Update(dict(files), dict(self.tracked))
        for path in {*files, *self.tracked, *content}:
            if not (takes(limit, path) if limit else self.covers(path)):
                continue
            ours, base, theirs = files.get(path), self.tracked.get(path), content.get(path)
            plan.tracked[path] = theirs
            if not theirs and is_ignored(files, path) and not pulls:
                continue
            if ours == theirs or base == theirs and not (force and base):
                continue
            plan.files[path] = theirs
            if ours == base:
                plan.destroyed += [ours] if ours else []
            elif not force:
                plan.conflicts.append(path)
            elif not base:
                plan.set_aside.append(ours)
        for side in plan.files, plan.tracked:
            for path in [path for path in side if side[path] is None]:
                del side[path]
        return plan

    def update_is_refused(self, plan, state, force):
        if force:
            return Verdict()
        stored = {data for name in state.names() for data in state.content(name).values()}
        only_copy = set(plan.destroyed) - stored - set(plan.files.values())
        pruned = plan.destroyed and self.origins - set(state.versions)
        return Verdict(bool(plan.conflicts or only_copy), bool(plan.conflicts or pruned))

    def note_update(self, plan, name, state, limit, seen):
        content, covered = state.versions[name], self.part
        lags = limit and any(self.tracked.get(path) != content.get(path)
                             for path in {*self.tracked, *content}
                             if self.covers(path) and not takes(limit, path))
        if limit and self.part is not None:
            self.part = self.part | limit
        if not lags:
            self.tracked, self.origins = plan.tracked, {name}
            self.version, self.seen = name, Seen(seen, seen)
        elif name >= self.version:
            self.tracked = plan.tracked
            self.origins.add(name)
        else:
            # A part that has gone back to an older version is a change of the user's.
            joined = part_of(state.content(self.version) or {}, limit)
            self.tracked = {**{path: data for path, data in joined.items()
                               if not takes(covered, path)}, **self.tracked}
