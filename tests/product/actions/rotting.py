"""Damage to stored files."""
import os

import checks
from actions import action
from damage import unmended
from model import Rot, require


def flipped(world, dataset, piece, good):
    at = world.rng.uniform(piece.start, piece.end or len(good))
    at = min(int(at), len(good) - 1)
    return good[:at] + bytes([good[at] ^ 0x55]) + good[at + 1:], f"flip byte {at} of"


def truncated(world, dataset, piece, good):
    return good[:len(good) // 2], "cut in half"


def deleted(world, dataset, piece, good):
    return None, "delete"


def swapped(world, dataset, piece, good):
    """As a wrong restore from a backup would: a sound pack, under another pack's name."""
    packs = [other.key for name in sorted(dataset.state.versions)
             for other in world.damage.pieces(dataset, name)
             if other.key.endswith(".pack") and other.key != piece.key
             and not world.damage.rot_at(dataset, other.key)]
    if not packs or not piece.key.endswith(".pack"):
        return flipped(world, dataset, piece, good)
    other = world.rng.choice(packs)
    return dataset.store.get(other), f"copy {other} over"


@action(3)
def rot(world):
    dataset, damage = world.some_dataset(), world.damage
    if not dataset.state.versions:
        return
    name = world.some_of(dataset.state.names())
    pieces = damage.pieces(dataset, name)
    piece = world.rng.choice(pieces)
    if any(reached.key == piece.key for _, reached in damage.reach(dataset, name)):
        return
    # Without its only file, a plain version or an archive is not damaged but gone.
    can_go = len(pieces) > 1 or "_objects/" in piece.key
    how = world.rng.choice([flipped, flipped, swapped, truncated] + [deleted] * can_go)
    other = world.home if dataset is world.mirror else world.mirror
    sound = [each for each in other.state.names() if not damage.within(other, each)]

    good = dataset.store.get(piece.key)
    bad, words = how(world, dataset, piece, good)
    world.driver.note(f"# ROT in {name}: {words} {dataset.url}/{piece.key}")
    if bad is None:
        dataset.store.remove(piece.key)
    else:
        dataset.store.overwrite(piece.key, bad)
    damage.rots.insert(0, Rot(dataset, piece.key, good, bad))
    for each in sound:
        if damage.within(other, each):
            checks.loads(world, other, each, "after rot in another dataset")


@action(1.5)
def mend_from_backup(world):
    dataset, damage = world.some_dataset(), world.damage
    needed = unmended(damage.anywhere(dataset))
    for old in [each for each in damage.rots if each in needed and each.dataset is dataset][:1]:
        stored = dataset.store.get(old.key)
        # A plain version's file may have gone with its version, and left its rot to a link.
        if stored != old.bad or stored is None and "_objects/" not in old.key:
            return
        world.driver.note(f"# MEND {dataset.url}/{old.key}")
        (dataset.store.put if stored is None else dataset.store.overwrite)(old.key, old.good)
        damage.rots.insert(0, Rot(dataset, old.key, old.good, old.good))


def spare_folder(world, dataset):
    """Has the bytes of every file of the dataset, under other names."""
    folder = world.unused_folder_name("spares")
    os.mkdir(f"{world.driver.directory}/{folder}")
    files = {data for name in dataset.state.names()
             for data in dataset.state.content(name).values()}
    for number, data in enumerate(sorted(files)):
        with open(f"{world.driver.directory}/{folder}/{number}", "wb") as file:
            file.write(data)
    world.driver.note(f"# {folder} gets a copy of each file in {dataset.url}")
    return folder


@action(2.5)
def repair(world):
    dataset, damage = world.some_dataset(), world.damage
    if not dataset.state.versions:
        return
    other = world.home if dataset is world.mirror else world.mirror
    sound = [name for name in dataset.state.versions if not damage.within(dataset, name)]
    rots = unmended(damage.anywhere(dataset))
    sources = world.maybe(0.6 * bool(other.state.versions), "--from", other.url)
    has_all = bool(rots) and world.chance(0.6)
    if has_all:
        sources += ["--from", spare_folder(world, dataset)]
    name = world.some_of(list(dataset.state.versions))
    scope = world.rng.choice([["--all"], ["--all"], ["--version", name]])
    result = world.run("verify", dataset.url, "--repair", *scope, *sources)
    # Files alone give neither a list of files, nor an archive, nor an anchor that none of them has.
    excused = not has_all or "cannot mend" in result.stderr
    result.explain({6: rots and excused})

    written = {line.split("\t")[1] for line in result.lines() if line.startswith("mended")}
    for key in sorted(written):
        old, now = damage.rot_at(dataset, key), dataset.store.get(key)
        require(rots, f"{key} was mended, though no rot has reached it")
        if old and result.ok and scope == ["--all"]:
            damage.rots.insert(0, Rot(dataset, key, now, now))
        elif old:
            damage.rots.insert(0, Rot(dataset, key, old.good, now))
    checks.arrives(world, dataset, dataset.state)
    mended = dataset.state.names() if scope == ["--all"] else [name]
    for each in sorted({*sound, *(mended if result.ok else [])}):
        checks.loads(world, dataset, each, "after a repair")
