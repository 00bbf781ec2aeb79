"""Reading through a mount. Where nothing can be mounted, these make their choices and no more."""
import functools
import os
import shutil
import subprocess

import checks
from actions import action
from actions.reading import content_at, empty_place
from anatomy import NAME


@functools.cache
def can_mount():
    if not (os.access("/dev/fuse", os.R_OK | os.W_OK) and shutil.which("fusermount3")):
        return False
    tried = subprocess.run(["dsver", "mount", "absent", "/dev/null"], capture_output=True)
    return b"'dsver load'" not in tried.stderr


def mount_point(world):
    point = world.driver.directory / "mnt"
    point.mkdir(exist_ok=True)
    return point


@action(1.5)
def copy_from_mount(world):
    dataset = world.some_dataset()
    if not dataset.state.versions:
        return
    name, in_history = world.some_of(dataset.state.versions), world.chance(0.5)
    cached = world.chance(0.5)
    if not can_mount():
        return
    expected, point, place = dataset.state.content(name), mount_point(world), empty_place(world)
    if in_history:
        links = [tag for tag, named in sorted(dataset.state.tags.items()) if named == name]
        links += ["latest"] * (name == dataset.state.latest())
        options, source = ["--all"], point / (f".tags/{links[0]}" if links else name) / NAME
    else:
        options, source = ["--version", name], point / NAME if "" in expected else point
    if cached:
        options += ["--cache", world.driver.directory / "blocks", "--cache-size", "4M"]
    result = world.run("mount", dataset.url, point, *options, "--", "cp", "-r", source, place)
    rotten = world.damage.within(dataset, name)
    if result.explain({1: rotten and "Input/output error" in result.stderr, 6: rotten}).ok:
        checks.same_content(content_at(place), expected, name)
    else:
        checks.require("dsver: " in result.stderr, "a mount has failed without a word")
        world.damage.report(dataset, name)
    checks.require(not os.path.ismount(point), "the mount is still there")


@action(0.5)
def list_mounted_history(world):
    dataset = world.some_dataset()
    if not dataset.state.versions or not can_mount():
        return
    point = mount_point(world)
    result = world.run("mount", dataset.url, point, "--all", "--", "sh", "-c",
                       "ls mnt && cd mnt/.tags && stat -c '%N' *")
    links = {**dataset.state.tags, "latest": dataset.state.latest()}
    expected = [*dataset.state.versions, *(f"'{tag}' -> '../{to}'" for tag, to in links.items())]
    checks.require(sorted(result.explain().lines()) == sorted(expected),
                   f"a mount of {dataset.url} does not show {expected}")
