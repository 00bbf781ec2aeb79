"""A large shared save that is killed, and run again on a source that has changed meanwhile."""
import shutil

import anatomy
import checks
import model
from actions import action
from actions.writing import publish
from driver import killed_at_record
from model import require

# Notes of progress begin after 2 MiB, so the first three files to be stored are in one.
FILES, SIZE = 5, 750_000


@action(1)
def rerun_shared_save(world):
    if world.is_encrypted:
        return
    home, source = world.home, world.unused_folder_name("shared")
    folder = world.driver.directory / source
    content = {f"day={n % 4}/large-{n}.bin": world.rng.randbytes(SIZE) for n in range(FILES)}
    for path, data in content.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    world.driver.note(f"# {source} gets {FILES} files of {SIZE} random bytes")
    words = ["save", home.url, source, "--layout", "shared"]
    before, had_dead_writer = set(home.store.keys(anatomy.OBJECTS)), checks.held_names(home)
    result = world.run(*words, cut=killed_at_record("_manifests/", "die"))
    require(result.cut_short, f"the save ended before its commit point: {result.stderr}")
    home.was_cut = True
    checks.arrives(world, home, home.state.copy())
    left = {f"{anatomy.OBJECTS}/{key}" for key in set(home.store.keys(anatomy.OBJECTS)) - before}

    changed = world.rng.choice(sorted(content))
    content[changed] = world.rng.randbytes(SIZE)
    (folder / changed).write_bytes(content[changed])
    world.driver.note(f"head -c {SIZE} /dev/urandom >{source}/{changed}")
    cache = world.rng.choice(["cache", "elsewhere"])
    if publish(world, words, content, model.looks_at_sizes, cache=cache).ok:
        named = {piece.key for piece in world.damage.pieces(home, home.state.latest())}
        # The kill comes before any file is stored if the save has a dead writer to fence.
        require(len(named & left) >= 2 or had_dead_writer and not left,
                "the rerun has stored its unchanged files again")
    shutil.rmtree(folder)
