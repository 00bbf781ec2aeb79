"""Loads and verifies, which are how dsver comes to know of damage."""
import shutil

import checks
from actions import action
from damage import unmended


@action(3)
def load(world):
    dataset = world.some_dataset()
    if not dataset.state.versions:
        return
    name = world.some_of(dataset.state.names())
    tags = [tag for tag, named in sorted(dataset.state.tags.items()) if named == name]
    selector = "latest" if name == dataset.state.latest() else [*tags, name][0]
    place = world.driver.directory / "out" / "loaded"
    shutil.rmtree(place.parent, ignore_errors=True)
    place.parent.mkdir()
    result = world.run("load", dataset.url, place, "--version", selector)
    if result.explain({6: world.damage.within(dataset, name)}).ok:
        found = {str(path.relative_to(place)): path.read_bytes()
                 for path in place.rglob("*") if path.is_file()}
        checks.same_content(found or {"": place.read_bytes()}, dataset.state.content(name), name)
    else:
        checks.require(not place.exists(), "a load that failed has left its destination")
        world.damage.report(dataset, name)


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
