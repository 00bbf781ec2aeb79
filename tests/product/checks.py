"""Compares what dsver shows with what the model expects."""
import io
import tarfile

import anatomy
from model import State, require


def observe(world, dataset):
    """What the listings show, as a State without contents."""
    def lines(*words):
        result = world.run(*words, quietly=True)
        return result.explain({3: not dataset.state.versions}).lines()

    return State(dict.fromkeys(lines("list-versions", dataset.url)),
                 dict.fromkeys(lines("list-versions", dataset.url, "--archived")),
                 dict(line.split("\t") for line in lines("tag", dataset.url)))


def arrives(world, dataset, goal, optional=(), seen=None):
    """The dataset is now as in `goal`, but for the names and tags in `optional`.

    Each of those may also be as it was. Returns the names that have a new version or archive.
    """
    seen, old = seen or observe(world, dataset), dataset.state
    for kind in "versions", "archives":
        was, wanted, found = (getattr(state, kind) for state in (old, goal, seen))
        for name in sorted({*was, *wanted, *found}):
            allowed = {name in wanted, name in (was if name in optional else wanted)}
            require((name in found) in allowed,
                    f"the {kind} of {dataset.url} {'have' if name in found else 'lack'} {name}")
        found.update({name: wanted.get(name) or was[name] for name in found})
    for tag in sorted({*old.tags, *goal.tags, *seen.tags}):
        allowed = {goal.tags.get(tag), (old if tag in optional else goal).tags.get(tag)}
        require(seen.tags.get(tag) in allowed,
                f"{tag} of {dataset.url} names {seen.tags.get(tag)}, not {goal.tags.get(tag)}")
        require(tag not in seen.tags or seen.tags[tag] in seen.versions, f"{tag} names no version")

    for name in set(old.versions) - set(seen.versions):
        world.damage.forget(dataset, name)
    dataset.removed |= set(old.names()) - set(seen.names())
    dataset.untagged |= set(old.tags) - set(seen.tags)
    dataset.state = seen
    return sorted({*seen.versions} - {*old.versions} | {*seen.archives} - {*old.archives})


def all_of(*states):
    """For `optional`, after a command that may have stopped anywhere."""
    return {key for state in states for key in (*state.names(), *state.tags)}


def same_content(found, expected, name):
    wrong = sorted(path for path in {*found, *expected} if found.get(path) != expected.get(path))
    require(not wrong, f"{name} loads with exit 0, but these files are wrong: {wrong}")


def try_load(world, dataset, name, quietly=True):
    result = world.run("load", dataset.url, "-", "--version", name, quietly=quietly)
    expected = dataset.state.content(name)
    if result.ok and "" in expected:
        same_content({"": result.stdout}, expected, name)
    elif result.ok:
        with tarfile.open(fileobj=io.BytesIO(result.stdout)) as tar:
            same_content({member.name: tar.extractfile(member).read()
                          for member in tar if member.isfile()}, expected, name)
    return result


def loads(world, dataset, name, why):
    require(try_load(world, dataset, name).ok, f"{name} of {dataset.url} does not load, {why}")


def loads_unless_rotten(world, dataset, name):
    if not world.damage.within(dataset, name):
        loads(world, dataset, name, "though no rot has reached it")


def is_sound(world, dataset, name, finds, source=None):
    """A version that a command has just made or vouched for loads.

    The one excuse is rot that no command has reported, and that the command `finds` no sign of.
    Such a version is not loaded, since the load would reveal the rot.
    """
    rots = world.damage.within(dataset, name)
    if any(not finds(rot) and not rot.reported & {dataset, source} for rot in rots):
        return
    why = "though no rot has reached it"
    if rots:
        known = "was reported before" if any(rot.reported for rot in rots) else "was there to see"
        why = f"by damage that {known}: {sorted(rot.key for rot in rots)}"
    loads(world, dataset, name, why)


def held_names(dataset, kind=""):
    """The names that killed commands still have a claim on."""
    return anatomy.claimed_names(dataset.store, kind) if dataset.was_cut else set()


def tag_is_stuck(dataset, tag):
    """A forced prune was killed as it was about to delete the tag."""
    return tag in dataset.state.tags and dataset.state.tags[tag] in held_names(dataset, ".untag")


def objects_are_right(world, dataset, tidy):
    """Intact, and with `tidy` also Tidy, of dsver-guarantees(7)."""
    stored = {f"{anatomy.OBJECTS}/{key}" for key in dataset.store.keys(anatomy.OBJECTS)}
    needed = {piece.key for name in dataset.state.versions
              for piece in world.damage.pieces(dataset, name)
              if piece.key.startswith(anatomy.OBJECTS)}
    lost = sorted(key for key in needed - stored if not world.damage.rot_at(dataset, key))
    require(not lost, f"versions of {dataset.url} need objects that are gone: {lost}")
    require(not tidy or stored <= needed, f"no version needs {sorted(stored - needed)}")
