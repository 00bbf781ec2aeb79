"""Large saves that are cut off, and run again after whatever else has happened meanwhile."""
import anatomy
import checks
import model
from actions import action
from actions.writing import publish
from driver import killed_at_record
from model import require

# A packed save is suspended once a pack is full: when a chunk of up to 512 KiB follows 2 MiB.
SIZE = 2_700_000


def objects(dataset):
    return set(dataset.store.keys(anatomy.OBJECTS))


@action(1)
def cut_off_large_save(world):
    home = world.home
    if world.suspended:
        return
    source, data = world.unused_folder_name("large"), world.rng.randbytes(SIZE)
    (world.driver.directory / source).write_bytes(data)
    world.driver.note(f"head -c {SIZE} /dev/urandom >{source}")
    before, had_dead_writer = objects(home), checks.held_names(home)
    result = world.run("save", home.url, source, *world.layout("packed"),
                       cut=killed_at_record("_manifests/", "die"))
    require(result.cut_short, f"the save ended before its commit point: {result.stderr}")
    home.was_cut = True
    checks.arrives(world, home, home.state.copy())
    packs = {key for key in objects(home) - before if key.endswith(".pack")}
    # The kill comes before any pack is stored if the save has a dead writer to fence.
    if packs or not had_dead_writer:
        world.suspended = source, data, packs


@action(4)
def rerun_large_save(world):
    home = world.home
    if not world.suspended:
        return
    source, data, packs = world.suspended
    world.suspended = None
    require(packs <= objects(home), "the work of a suspended save has been thrown away")
    result = publish(world, ["save", home.url, source, *world.layout("packed")], {"": data},
                     model.looks_at_sizes, cache=world.rng.choice(["cache", "elsewhere"]))
    if result.ok:
        named = {piece.key for piece in world.damage.pieces(home, home.state.latest())}
        require(named & {f"{anatomy.OBJECTS}/{key}" for key in packs},
                "the rerun has stored everything again")
