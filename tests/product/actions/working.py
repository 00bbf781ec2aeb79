"""People at work in folders that they have loaded or pulled."""
import shutil

import model
from actions import action
from actions.writing import publish
from baseline import IGNORE_FILE, OVERWRITE, Baseline, Seen, Verdict, differences, part_of
from checkout import KINDS, Checkout
from driver import killed_at_step
from model import partition_of, require


def trees(world):
    return [name for name, content in world.home.state.versions.items() if "" not in content]


def some_tree(world):
    return max(trees(world)) if world.chance(0.7) else world.some_of(trees(world))


def some_part(world, content):
    partitions = sorted(set(map(partition_of, content)) - {""})
    return set(world.rng.sample(partitions, min(len(partitions), world.rng.randint(1, 2))))


def includes(part):
    return [word for each in sorted(part or ()) for word in ("--include", each)]


def selector(world, name):
    return [] if name == world.home.state.latest() else ["--version", name]


def rot_explains(world):
    return {6: world.damage.anywhere(world.home)}


def same_lines(result, expected, what):
    require(result.lines() == expected, f"{what} prints {result.lines()}, not {expected}")


def holds(folder, expected, when):
    wrong = differences(expected, folder.on_disk())
    require(not wrong, f"{folder.name} is wrong {when}: {wrong}")


def set_pin(world, folder, name, part):
    result = folder.run("pin", world.home.url, folder.name, "--version", name, "--no-keep",
                        *includes(part)).explain(rot_explains(world))
    if result.ok:
        folder.pin = name
    return result.ok


def discard(world, folder):
    if folder.pin:
        folder.run("pin", "--delete", folder.name).explain()
    world.driver.note(f"rm -rf {folder.name}")
    shutil.rmtree(folder.place, ignore_errors=True)
    world.checkouts.pop(folder.kind, None)


def check_out(world, kind):
    state, name = world.home.state, some_tree(world)
    folder = Checkout(world.driver, world.rng, kind, world.unused_folder_name(kind))
    content = state.versions[name]
    is_partial = kind == "partial" or kind == "pinned" and world.chance(0.3)
    part = some_part(world, content) if is_partial else None
    if kind != "pinned":
        words, seen = ["load", world.home.url, folder.name, *selector(world, name),
                       *includes(part)], state.latest()
    elif set_pin(world, folder, name, part):
        words, seen = ["pull", folder.name], name
    else:
        return
    if not folder.run(*words).explain(rot_explains(world)).ok:
        return discard(world, folder)
    folder.files = part_of(content, part)
    folder.baseline = Baseline(name, Seen(seen, seen), part, dict(folder.files), {name})
    holds(folder, folder.files, "as it arrives")
    world.checkouts[kind] = folder


def some_checkout(world):
    """A folder whose baseline dsver knows in full, or None."""
    if not trees(world):
        return None
    for kind in KINDS:
        if kind not in world.checkouts:
            check_out(world, kind)
    folder = world.checkouts.get(world.rng.choice(KINDS))
    if folder and not folder.is_known(world.home.state):
        is_current = folder.baseline.version == world.home.state.latest()
        return (save_blindly if is_current else update_blindly)(world, folder)
    return folder


def check_status(world, folder):
    result = folder.run("status", world.home.url, folder.name).explain(rot_explains(world))
    if result.ok:
        same_lines(result, folder.baseline.status(folder.files), "status")


def save(world, folder, option=None, force=False):
    home, base = world.home, folder.baseline
    parent = home.state.latest()
    latest = home.state.versions[parent]
    if "" in latest and (option or base.part) or not base.data(folder.files).keys() - {IGNORE_FILE}:
        return None
    content = base.saved(folder.files, {} if "" in latest else latest, option)
    verdict = base.save_is_refused(folder.files, home.state, option)
    verdict.must, verdict.may = verdict.must and not force, verdict.may and not force
    words = ["save", *([] if world.chance(0.2) and not folder.cache_is_cold else [home.url]),
             folder.name, *filter(None, [option]), *["--force"] * force,
             *world.maybe(0.25, "--if-changed")]

    check_status(world, folder)
    dry = None
    if "" not in latest and world.chance(0.4):
        dry = folder.run(*words, "--dry-run", "--files")
        if dry.explain({4: verdict.may, **rot_explains(world)}).ok:
            same_lines(dry, differences(latest, content), "the dry run")

    def attempt():
        shares = option or base.part
        return publish(world, words, content,
                       model.looks_at_nothing if shares else model.looks_at_sizes,
                       reuses=[home.state.latest()] if shares else (), verdict=verdict,
                       cache=folder.cache, is_edit=True)

    result = attempt()
    # Only a save that ends says which version the folder stands for.
    while result.cut_short and home.state.latest() != parent:
        verdict.must = verdict.may = False
        result = attempt()
    holds(folder, folder.files, "after a save")
    if dry and not result.cut_short:
        require((dry.status == 4) == (result.status == 4) or 6 in (dry.status, result.status),
                f"the dry run exits with {dry.status}, and the save with {result.status}")
    if result.ok and not option and base.origins == {parent}:
        listed, made = ({line[2:] for line in lines}
                        for lines in (base.status(folder.files), differences(latest, content)))
        require(made <= listed, f"the save changes {sorted(made - listed)}, unlike status")
    if result.ok:
        note_save(world, folder, parent, option)
    elif home.state.latest() != parent:
        discard(world, folder)
    return result


def note_save(world, folder, parent, option):
    base, name = folder.baseline, world.home.state.latest()
    base.note_save(folder.files, name, parent, option)
    if folder.pin:
        folder.pin = name
        require(f"{folder.name}\t{name}\t" in folder.run("pin").explain().stdout.decode(),
                "the pin has not moved to the new version")
        if base.part:
            base.part = base.part | {path for path in base.data(folder.files)
                                     if path not in part_of(folder.files, base.part)}
    folder.cache_is_cold &= bool(option)
    if folder.is_known(world.home.state):
        check_status(world, folder)


def run_or_kill(world, folder, words):
    """An update that is killed loses nothing, cannot be saved half done, and finishes later.

    Returns None if somebody has gone on working in the folder in between, and it is discarded.
    """
    if world.chance(0.3):
        result = folder.run(*words, cut=killed_at_step(world.rng.randint(1, 14)))
        if not result.cut_short:
            return result
        if (folder.place / ".dsver-unfinished").exists():
            elsewhere = world.driver.directory / "elsewhere"
            for url in world.home.url, elsewhere:
                require(folder.run("save", url, folder.name, "--force").status == 4,
                        "a folder that is half updated was not refused")
        if "--force" not in words and world.chance(0.4):
            nothing_is_lost(world, folder, force=False)
            folder.reread()
            return update_blindly(world, folder)
    return folder.run(*words)


def update(world, folder, name, limit=None, force=False):
    """A pull, if the folder is pinned."""
    state, base = world.home.state, folder.baseline
    content = state.versions[name]
    if not part_of(content, limit or base.part):
        return None
    if not folder.pin:
        words, seen = ["load", world.home.url, folder.name, "--update", *selector(world, name),
                       *includes(limit)], state.latest()
    elif folder.pin == name or set_pin(world, folder, name, base.part):
        words, seen = ["pull", folder.name], name
    else:
        return None
    words += ["--force"] * force
    plan = base.update(folder.files, content, limit, force, pulls=bool(folder.pin))
    verdict = base.update_is_refused(plan, state, force)
    reasons = {4: verdict.may, **rot_explains(world)}

    dry = None
    if world.chance(0.4):
        dry = folder.run(*words, "--dry-run").explain(reasons)
        holds(folder, folder.files, "after a dry run")
    result = run_or_kill(world, folder, words)
    if not result:
        return None
    result.explain(reasons)
    require(not (result.ok and verdict.must),
            f"exit 0, though that undoes {plan.conflicts or 'the only copy of a file'}")
    holds(folder, plan.files if result.ok else folder.files, f"after exit {result.status}")
    if dry:
        require(dry.status == result.status or 6 in (dry.status, result.status),
                f"the dry run exits with {dry.status}, and the update with {result.status}")
    if dry and dry.ok and result.ok:
        prefix = f"\t{folder.name}/" if folder.pin else "\t"
        same_lines(dry, [line.replace("\t", prefix)
                         for line in differences(folder.files, plan.files)], "the dry run")
    if result.ok:
        require(sorted(folder.take_set_aside()) == sorted(plan.set_aside),
                "--force has not set aside just the added files that were in its way")
        folder.files = plan.files
        base.note_update(plan, name, state, limit, seen)
        folder.cache_is_cold &= bool(limit)
    if folder.is_known(state):
        check_status(world, folder)
    return result


def nothing_is_lost(world, folder, force):
    state = world.home.state
    safe = {data for name in state.names() for data in state.content(name).values()}
    safe |= {*folder.on_disk().values(), *folder.take_set_aside()}
    given_up = set(folder.baseline.tracked).union(*state.versions.values()) if force else ()
    lost = [path for path, data in folder.files.items()
            if data not in safe and path not in given_up]
    require(not lost, f"the only copies of {lost} are gone")


def update_blindly(world, folder):
    """Where the model cannot tell what dsver knows of a folder, no work may be lost either."""
    home = world.home
    folder.change()
    name, force = some_tree(world), world.maybe(0.3, "--force")
    if part_of(home.state.versions[name], folder.baseline.part):
        words = ["load", home.url, folder.name, "--update", "--version", name]
        result = folder.run(*(["pull", folder.name] if folder.pin else words), *force)
        result.explain({3: folder.pin not in (None, *home.state.versions), 4: not force,
                        **rot_explains(world)})
        nothing_is_lost(world, folder, force)
    discard(world, folder)


def save_blindly(world, folder):
    """Whatever dsver knows of a folder, a save publishes what `status` has listed."""
    home, base = world.home, folder.baseline
    folder.change()
    status = folder.run("status", home.url, folder.name).explain(rot_explains(world))
    content = dict(home.state.versions[base.version])
    for change, path in (line.split("\t") for line in status.lines()):
        if change == "D":
            require(base.covers(path), f"status misses {path}, which the folder never had")
            del content[path]
        else:
            content[path] = folder.files[path]
    if status.ok:
        publish(world, ["save", home.url, folder.name], content, model.looks_at_nothing,
                reuses=[base.version], verdict=Verdict(may=True), cache=folder.cache, is_edit=True)
    discard(world, folder)


@action(14)
def edit_and_save(world):
    folder = some_checkout(world)
    if not folder:
        return
    folder.change()
    option = OVERWRITE if world.chance(0.2) else None
    result = save(world, folder, option, force=world.chance(0.1))
    if result and result.status == 4 and world.home.state.latest() in trees(world):
        result = update(world, folder, world.home.state.latest(), force=world.chance(0.15))
        if result and result.ok:
            save(world, folder, option)


@action(10)
def edit_and_update(world):
    folder = some_checkout(world)
    if not folder:
        return
    folder.change()
    name = some_tree(world)
    if folder.pin in trees(world) and world.chance(0.3):
        name = folder.pin
    limited = not folder.pin and world.chance(0.3)
    limit = some_part(world, world.home.state.versions[name]) if limited else None
    result = update(world, folder, name, limit, force=world.chance(0.15))
    if result and result.status == 4 and world.chance(0.5):
        update(world, folder, name, limit, force=True)


@action(3)
def move_folder(world):
    folder = some_checkout(world)
    if folder and not folder.pin:
        folder.move(world.unused_folder_name(folder.kind))
        check_status(world, folder)


@action(3)
def use_another_cache(world):
    folder = some_checkout(world)
    if folder:
        folder.cache = world.rng.choice(sorted({"cache", "cache2", "cache3"} - {folder.cache}))
        folder.cache_is_cold = True
