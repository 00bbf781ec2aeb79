"""Usage: update_model.py DATASET SEED ROUNDS

Checks `load --update` against a model, on random changes to both a dataset and a folder. Every
update that has work to do is first tried on copies of the folder, and killed at each of its steps.
A tree is a dict from each file's path to its text, and whether it is executable.
"""
import itertools
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

# Some of these lie below others, so files become directories and back. All texts have one size.
PATHS = ["a", "b", "c", "a/x", "a/y", "d/e/f", "d/e", "d/g", "d-g", "h/i"]
texts = (f"{n:04}" for n in itertools.count())


def clash(one, other):
    return one.startswith(other + "/") or other.startswith(one + "/")


def changed(tree, count):
    tree = dict(tree)
    for path in random.sample(PATHS, count):
        roll = random.random()
        if path in tree and roll < 0.35:
            del tree[path]
        elif path in tree and roll < 0.5:
            tree[path] = (tree[path][0], not tree[path][1])
        else:
            tree = {other: file for other, file in tree.items() if not clash(path, other)}
            tree[path] = (next(texts), False)
    return tree


def read(folder):
    return {str(path.relative_to(folder)): (path.read_text(), bool(path.stat().st_mode & 0o100))
            for path in Path(folder).rglob("*") if path.is_file()}


def write(folder, tree):
    """Keeps the mtime of a file that it edits, so that only the ctime can give the edit away."""
    old = read(folder)
    for path in old.keys() - tree.keys():
        Path(folder, path).unlink()
    for path in sorted(Path(folder).rglob("*"), reverse=True):
        if path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    for path, (text, executable) in tree.items() - old.items():
        file = Path(folder, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        times = path in old and file.stat()
        file.write_text(text)
        file.chmod(0o755 if executable else 0o644)
        if times:
            os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))


def model(base, local, wanted, force):
    """The tree that an update leaves, and the paths at which it would undo the user's changes."""
    result, lost = dict(wanted), []
    for path in wanted.keys() & base.keys() - local.keys() if not force else ():
        if wanted[path] == base[path]:
            del result[path]
        elif not any(other.startswith(path + "/") for other in local):
            lost.append(path)
    brought = dict(result)
    for path, file in local.items():
        is_edit = path not in base or base[path][0] != file[0]
        if path in wanted and wanted[path] == base.get(path) and not force:
            result[path] = file
        elif path in wanted:
            lost += [path] * (is_edit and file[0] != wanted[path][0])
        elif path in base or any(clash(path, other) for other in brought):
            lost += [path] * is_edit
        else:
            result[path] = file
    return result, sorted(lost)


def update(folder, version, *options, **variables):
    return subprocess.run(["dsver-stepped", "load", dataset, folder, "--update", "--version",
                           version, *options], env=os.environ | variables, text=True,
                          capture_output=True)


def check_killed(old_version, local, version, options, expected):
    """Returns the number of steps."""
    for step in itertools.count(1):
        shutil.rmtree("trial", ignore_errors=True)
        assert update("trial", old_version).returncode == 0
        write("trial", local)
        if update("trial", version, *options, DIE_AT_STEP=str(step)).returncode == 0:
            return step - 1
        for path, file in read("trial").items():
            known = [tree[path][0] for tree in (local, expected) if path in tree]
            assert path.startswith(".dsver-") or file[0] in known, (step, path)
        again = update("trial", version, *options)
        assert again.returncode == 0, (step, again.stderr)
        assert read("trial") == expected, (step, read("trial"), expected)


def status(base, local):
    return "".join(f"{'A' if path not in base else 'M' if path in local else 'D'}\t{path}\n"
                   for path in sorted(base.keys() | local.keys())
                   if base.get(path) != local.get(path))


def dsver(*words):
    return subprocess.check_output(["dsver", *words], text=True)


def save(tree):
    os.makedirs("source", exist_ok=True)
    write("source", tree)
    return dsver("save", dataset, "source", "--allow-empty").strip()


def times():
    return {path: os.stat(f"folder/{path}").st_mtime_ns for path in read("folder")}


dataset = sys.argv[1]
random.seed(int(sys.argv[2]))
base = changed({}, 6)
old_version = save(base)
dsver("load", dataset, "folder")
refusals = kills = 0
for _ in range(int(sys.argv[3])):
    wanted = changed(base, random.randint(0, 3))
    version = save(wanted)
    local = changed(read("folder"), random.randint(0, 2))
    write("folder", local)
    listed = dsver("status", dataset, "folder").splitlines(True)
    assert "".join(line for line in listed if not line.endswith("/\n")) == status(base, local)
    expected, lost = model(base, local, wanted, False)
    options = ["--force"] * bool(lost)
    if lost:
        refused = update("folder", version)
        assert refused.returncode == 4 and f"to {', '.join(lost)}\n" in refused.stderr, refused
        assert read("folder") == local
        expected, _ = model(base, local, wanted, True)
        refusals += 1
    kills += check_killed(old_version, local, version, options, expected)
    before = times()
    done = update("folder", version, *options)
    assert done.returncode == 0 and read("folder") == expected, (done, read("folder"), expected)
    assert all(time == before[path] for path, time in times().items()
               if path in local and local[path][0] == expected[path][0])
    base, old_version = wanted, version
print(refusals, kills)
