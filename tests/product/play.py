"""Usage: play.py ROOT

Plays seeded histories against the dsver on PATH, with their datasets below the location ROOT, and
checks each command against the model. See README.md.
"""
import os
import shutil
import sys
import tempfile
import traceback
from pathlib import Path

import checks
from actions import WEIGHTS
from actions.writing import save_tree
from leaks import Leaks
from model import Broken
from world import World

STEPS = 40


def play(world):
    # A history that leaves some actions out and dwells on others goes deeper than an even mix.
    actions = sorted(WEIGHTS, key=lambda action: action.__name__)
    weights = [WEIGHTS[action] * world.rng.choice([0.1, 1, 1, 3]) for action in actions]
    leaks = Leaks(world)
    for action in [save_tree, *world.rng.choices(actions, weights, k=STEPS)]:
        action(world)
        if world.is_encrypted:
            leaks.look()
    for dataset in world.home, world.mirror:
        checks.arrives(world, dataset, dataset.state)
        for name in dataset.state.names():
            checks.loads_unless_rotten(world, dataset, name)
    if world.is_encrypted:
        leaks.check()


def passes(seed, root):
    directory = Path(tempfile.mkdtemp(prefix=f"seed{seed}-", dir=".")).resolve()
    root = f"{root}/{directory.name}"
    world = World(seed, directory, root)
    try:
        play(world)
    except Exception as failure:
        reason = str(failure) if isinstance(failure, Broken) else traceback.format_exc()
        print(world.driver.story(reason).replace(root, "$ROOT"))
        print(f"# SEED={seed} replays this\n", flush=True)
        return False
    shutil.rmtree(directory)
    shutil.rmtree(root, ignore_errors=True)
    return True


def main(root):
    first = int(os.environ.get("SEED") or 1)
    count = int(os.environ.get("SEEDS") or 1)
    failed = [seed for seed in range(first, first + count) if not passes(seed, root)]
    return f"these seeds failed: {failed}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
