"""Tags, prunes and archives."""
import checks
import model
from actions import action
from model import require
from world import TAGS


@action(3)
def tag(world):
    home, name = world.home, world.rng.choice(TAGS)
    goal = home.state.copy()
    if not goal.versions:
        return
    if name in goal.tags and world.chance(0.25):
        del goal.tags[name]
        result = world.run_or_cut(home, "tag", home.url, name, "--delete").explain()
    else:
        version, force = world.some_of(goal.versions), world.maybe(0.8, "--force")
        taken = not force and goal.tags.get(name, version) != version
        held = version in checks.held_names(home)
        is_stuck = checks.tag_is_stuck(home, name)
        result = world.run_or_cut(home, "tag", home.url, name, "--version", version, *force)
        result.explain({3: held, 4: taken or held or is_stuck})
        if not taken and (result.ok or result.cut_short):
            goal.tags[name] = version
        require(not (taken and result.ok), "exit 0, though the tag names another version")
    checks.arrives(world, home, goal, [name] if result.cut_short else ())


def in_use(dataset):
    """What a killed command's claims may keep: their own versions, and those that they build on."""
    held, versions = checks.held_names(dataset), dataset.state.versions
    return held | {max((name for name in versions if name < claim), default="") for claim in held}


def prune(world, dataset, words, goal, spared=()):
    old, rotten = dataset.state, world.damage.anywhere(dataset)
    result = world.run_or_cut(dataset, "prune", dataset.url, *words)
    result.explain({6: rotten, 4: "--version" in words and spared})
    optional = spared if result.ok else checks.all_of(old)
    for name in checks.arrives(world, dataset, goal, optional):
        if name not in dataset.state.versions:
            checks.is_sound(world, dataset, name, model.looks_at_bytes)
    if "--archive" in words:
        require(old.names() == dataset.state.names(), "a version went without an archive")
    if result.ok and "--archived" not in words:
        gone = set(old.versions) - set(dataset.state.versions)
        printed = set(result.lines())
        require(gone <= printed and (dataset.was_cut or gone == printed),
                f"it removed {sorted(gone)}, and printed something else")
    tidy = result.ok and not dataset.was_cut and "--archived" not in words
    checks.objects_are_right(world, dataset, tidy)
    return result


@action(4)
def prune_by_rule(world):
    dataset = world.some_dataset()
    rule = world.rng.choice(["--keep-last", "--keep-last", "--keep-daily", "--keep-monthly"])
    count, archive = world.rng.randint(1, 4), world.maybe(0.35, "--archive")
    goal = dataset.state.copy()
    for name in model.doomed_by(rule, count, goal):
        if archive:
            goal.archives[name] = goal.versions[name]
        goal.remove(name)
    if goal.versions:
        prune(world, dataset, [rule, count, *archive], goal, in_use(dataset))


def remove_by_force(world, dataset, name):
    goal = dataset.state.copy()
    goal.remove(name)
    return prune(world, dataset, ["--version", name, "--force"], goal)


@action(2)
def prune_one(world):
    dataset = world.some_dataset()
    if len(dataset.state.versions) > 1:
        remove_by_force(world, dataset, world.some_of(dataset.state.versions))


@action(1)
def prune_archives(world):
    dataset = world.some_dataset()
    goal = dataset.state.copy()
    if goal.archives:
        goal.archives = {name: goal.archives[name]
                         for name in model.kept_by("--keep-last", 1, goal.archives)}
        prune(world, dataset, ["--archived", "--keep-last", 1], goal, in_use(dataset))


@action(1)
def sweep(world):
    dataset = world.some_dataset()
    if dataset.state.versions:
        prune(world, dataset, ["--leftovers"], dataset.state)
