"""A table of Parquet files in a dataset of its own, whose Delta Lake log has to follow it."""
import os
import sys
from pathlib import Path

import checks
from actions import action
from anatomy import NAME
from model import Dataset, require
from stores import store_at

sys.path.append(str(Path(__file__).parents[2] / "tools"))
import delta_log  # noqa: E402


def write(world, table, goal):
    path = f"day={world.rng.randint(1, 4)}/{world.rng.getrandbits(32)}.parquet"
    data = delta_log.parquet(1, filler=world.rng.randbytes(8))
    (world.driver.directory / "rows").write_bytes(data)
    old = goal.versions.get(goal.latest(), {})
    how, kept = world.rng.choice([
        ("--append", old), ("--append", old), ("--force", {}),
        ("--overwrite-partitions", {key: old[key] for key in old if key[:5] != path[:5]})])
    source = world.rng.choice(["rows", "-"])
    return ["save", table.url, source, "--to", path, how], {**kept, path: data}


def restore(world, table, goal):
    name = world.some_of(goal.versions)
    return (["restore", table.url, "--version", name, *world.maybe(0.2, "--rewrite")],
            goal.versions[name])


def prune(world, table, goal):
    doomed = world.some_of(goal.versions)
    goal.remove(doomed)
    return ["prune", table.url, "--version", doomed, "--force"], None


def log_is_true(table, is_current):
    found = delta_log.read(table.store.keys(delta_log.LOG), table.store.get)
    require(found or not is_current, "the table has no log")
    if not found:
        return
    name, _, keys = found
    require(not is_current or name == table.state.latest(), f"the log is at {name}")
    files = [(os.path.dirname(key[len(delta_log.OBJECTS):]), table.store.get(key)) for key in keys]
    require(all(data for _, data in files), f"the log names files that are gone: {keys}")
    if name in table.state.versions:
        wanted = [(os.path.dirname(path), data) for path, data in table.state.content(name).items()]
        require(sorted(files) == sorted(wanted), f"the log does not have the files of {name}")


@action(4)
def change_table(world):
    if world.is_encrypted:
        return
    world.table = table = world.table or Dataset(store_at(f"{world.root}/table/{NAME}"))
    goal = table.state.copy()
    steps = [write] * 3 + [restore] * bool(goal.versions) + [prune] * 2 * (len(goal.versions) > 1)
    words, content = world.rng.choice(steps)(world, table, goal)
    has_log = "_kept-by-dsver" in table.store.keys(delta_log.LOG)
    if content and not has_log:
        words.append("--delta-lake")
    result = world.run_or_cut(table, *words, stdin="rows" if "-" in words else None).explain()
    seen = checks.observe(world, table)
    made = set(seen.versions) - set(table.state.versions)
    require(len(made) == bool(content) or (result.cut_short and not made), f"it made {made}")
    goal.versions.update(dict.fromkeys(made, content))
    checks.arrives(world, table, goal, checks.all_of(table.state) if result.cut_short else (), seen)
    log_is_true(table, result.ok and (content or has_log))
