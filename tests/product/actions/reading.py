"""Loads and verifies, which are how dsver comes to know of damage."""
import json
import shutil

import checks
from actions import action
from damage import unmended
from driver import killed_at_step
from folder import Folder
from world import LAYOUTS


def empty_place(world):
    place = world.driver.directory / "out" / "loaded"
    shutil.rmtree(place.parent, ignore_errors=True)
    place.parent.mkdir()
    return place


def content_at(place):
    found = {str(path.relative_to(place)): path.read_bytes()
             for path in place.rglob("*") if path.is_file()}
    return found or {"": place.read_bytes()}


def leave_part_of_a_load(world, dataset, place):
    """Perhaps of another version. A sound one, since the test could not tell if rot was seen."""
    name = world.some_of(dataset.state.names())
    if not world.damage.near(dataset, name):
        world.run("load", dataset.url, place, "--version", name,
                  cut=killed_at_step(world.rng.randint(1, 30))).explain()
    if place.exists():
        checks.same_content(content_at(place), dataset.state.content(name), name)
        shutil.rmtree(place) if place.is_dir() else place.unlink()


@action(3)
def load(world):
    dataset = world.some_dataset()
    if not dataset.state.versions:
        return
    name = world.some_of(dataset.state.names())
    tags = [tag for tag, named in sorted(dataset.state.tags.items()) if named == name]
    selector = "latest" if name == dataset.state.latest() else [*tags, name][0]
    place = empty_place(world)
    if world.chance(0.4):
        leave_part_of_a_load(world, dataset, place)
    result = world.run("load", dataset.url, place, "--version", selector)
    if result.explain({6: world.damage.within(dataset, name)}).ok:
        checks.same_content(content_at(place), dataset.state.content(name), name)
        checks.require([*place.parent.iterdir()] == [place], "a load has left something over")
    else:
        checks.require(not place.exists(), "a load that failed has left its destination")
        world.damage.report(dataset, name)


@action(0.3)
def resume_large_load(world):
    """On a dataset of its own, since the others are too small for a load to keep anything."""
    folder = Folder(world.driver, world.rng, world.unused_folder_name("large"))
    url = f"{world.home.url}-{folder.name}"
    save = ["save", url, folder.name, *world.layout(world.rng.choice(LAYOUTS))]
    place, ways = empty_place(world), ["--update", "--force"]
    for number in range(8):
        folder.write(f"{number % 3}/{number}", world.rng.randbytes(600_000), "new")
    world.run(*save).explain()
    for _ in range(2):
        cut = killed_at_step(world.rng.randint(8, 24))
        world.run("load", url, place, world.rng.choice(ways), cut=cut).explain()
        if world.chance(0.5):
            path = world.rng.choice(sorted(folder.files))
            folder.write(path, world.rng.randbytes(600_000), "replaced")
            world.run(*save).explain()
    world.run("load", url, place, world.rng.choice(ways)).explain()
    checks.same_content(content_at(place), folder.files, url)
    checks.require([*place.parent.iterdir()] == [place], "a load has left something over")


@action(2)
def salvage(world):
    dataset = world.some_dataset()
    if not dataset.state.versions:
        return
    names = dataset.state.names()
    name = world.some_of([each for each in names if world.damage.within(dataset, each)] or names)
    place, expected = empty_place(world), dataset.state.content(name)
    result = world.run("load", dataset.url, place, "--version", name, "--salvage", "--json")
    if result.explain({6: world.damage.within(dataset, name)}).ok:
        checks.same_content(content_at(place), expected, name)
        return
    world.damage.report(dataset, name)
    if not place.exists():
        return
    found, lost = content_at(place), json.loads(result.stdout)["lost"]
    checks.require(found.pop(".dsver-unfinished", None), "a salvaged folder has no mark")
    checks.require(found.items() <= expected.items(), "a salvage has let damaged bytes out")
    checks.require(len(found) + sum(entry.get("files", 1) for entry in lost) == len(expected),
                   "a salvage has not accounted for every file")
    checks.require(world.run("save", dataset.url, place).status == 4, "a salvaged folder is saved")


@action(2)
def verify(world):
    dataset = world.some_dataset()
    if not dataset.state.versions:
        return
    name = world.some_of(dataset.state.names())
    result = world.run("verify", dataset.url, "--version", name)
    if result.explain({6: unmended(world.damage.near(dataset, name))}).ok:
        checks.loads(world, dataset, name, "though verify passes")
    else:
        world.damage.report(dataset, name)


@action(3)
def verify_all(world):
    dataset = world.some_dataset()
    if not dataset.state.versions:
        return
    result = world.run("verify", dataset.url, "--all")
    result.explain({6: unmended(world.damage.anywhere(dataset))})
    for name in dataset.state.names():
        if result.ok:
            checks.loads(world, dataset, name, "though verify --all passes")
        else:
            world.damage.report(dataset, name)
