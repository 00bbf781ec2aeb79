"""Copies and mirrors."""
import checks
import model
from actions import action
from actions.pruning import remove_by_force
from driver import VERSION_NAME
from model import require


def run_copy(world, source, target, *options):
    """If a killed writer holds a name, does what the hint says and tries again."""
    while True:
        result = world.run_or_cut(target, "copy", source.url, target.url, *options)
        held = checks.held_names(target) & set(VERSION_NAME.findall(result.stderr))
        if result.status not in (4, 6) or "--force" not in result.stderr:
            return result
        held -= set(checks.observe(world, target).versions)
        if not held:
            return result
        for name in sorted(held):
            world.run("prune", target.url, "--version", name, "--force").explain(
                {6: any(rot.dataset is target for rot in world.damage.rots)})
        require(not held & checks.held_names(target), "the hint did not free the name")


def copy_one(world, source, target, name):
    had = name in target.state.names()
    rotten = world.damage.near(source, name) or had and world.damage.near(target, name)
    result = run_copy(world, source, target, "--version", name).explain({6: rotten})
    goal = target.state.copy()
    if result.ok or result.cut_short:
        goal.versions[name] = source.state.content(name)
    optional = [name] if result.cut_short or name in target.state.archives else ()
    if checks.arrives(world, target, goal, optional) or result.ok:
        checks.is_sound(world, target, name, model.looks_at_sizes, None if had else source)
    return result


@action(2)
def copy(world):
    if world.home.state.versions:
        copy_one(world, world.home, world.mirror, world.some_of(world.home.state.names()))


@action(2)
def repair_from_mirror(world):
    home, mirror = world.home, world.mirror
    names = mirror.state.names()
    names = [name for name in names
             if name in home.state.versions and world.damage.within(home, name)] or names
    if not names:
        return
    name = world.some_of(names)
    if copy_one(world, mirror, home, name).status == 6 and name in home.state.versions:
        if not world.damage.near(mirror, name):
            world.damage.report(home, name)
        if len(home.state.versions) > 1 and not remove_by_force(world, home, name).cut_short:
            copy_one(world, mirror, home, name)


def mirror_goal(home, mirror):
    """Where `copy --all` must bring the mirror, and the names and tags that it may leave."""
    goal, optional = mirror.state.copy(), set(mirror.untagged)
    had = set(mirror.state.names())
    for name in home.state.names():
        if name in mirror.mirrored - had:
            continue
        # A mirror that pruned a version before any run had seen it there has no proof of that.
        if name in had | mirror.removed or name in home.state.versions.keys() & home.state.archives:
            optional.add(name)
        if name in home.state.versions and name not in had & mirror.mirrored:
            goal.versions[name] = home.state.versions[name]
        if name in home.state.archives:
            goal.archives[name] = home.state.archives[name]
    for tag, name in home.state.tags.items():
        if name in goal.versions:
            goal.tags[tag] = name
    return goal, optional


@action(5)
def copy_all(world):
    home, mirror, damage = world.home, world.mirror, world.damage
    if not home.state.versions:
        return
    goal, optional = mirror_goal(home, mirror)
    rotten = damage.anywhere(home) or damage.anywhere(mirror)
    result = run_copy(world, home, mirror, "--all").explain({6: rotten})
    if result.cut_short:
        optional = checks.all_of(goal)
    elif not result.ok:
        optional |= {*goal.tags, *home.state.archives}
        optional |= {name for name in home.state.versions if damage.near(home, name)}
    seen = checks.observe(world, mirror)
    optional |= {tag for tag, name in goal.tags.items() if name not in seen.versions}
    for name in checks.arrives(world, mirror, goal, optional, seen):
        checks.is_sound(world, mirror, name, model.looks_at_sizes, home)
    if result.ok:
        left_out = set(home.state.names()) - set(seen.names()) - mirror.removed
        require(not left_out, f"the mirror never had {sorted(left_out)}")
        mirror.mirrored |= set(seen.names()) & set(home.state.names())
        mirror.untagged -= {tag for tag, name in seen.tags.items()
                            if home.state.tags.get(tag) == name}
    # A copy that a run has found damaged is made again once it has been pruned.
    mirror.mirrored -= {name for name in seen.names() if damage.near(mirror, name)
                        and f"{mirror.url} has version {name} already" in result.stderr}
    mirror.mirrored &= {*seen.names(), *home.state.names()}
