"""All that one seed plays with, and the random choices that several actions share."""
import os
import random

import cipher
import leaks
from anatomy import NAME
from damage import Damage
from driver import FULL_DISK, Driver, killed_at_record, killed_at_step
from folder import LARGE, SMALL, Folder
from model import Dataset
from stores import Local, store_at

LAYOUTS = "plain", "shared", "packed"
TAGS = "prod", "test"


class World:
    def __init__(self, seed, directory, root):
        self.rng = rng = random.Random(seed)
        self.driver = Driver(directory)
        self.run = self.driver.run
        self.is_encrypted = bool(os.environ.get("ENCRYPTED"))
        if self.is_encrypted:
            self.driver.environment["DSVER_PASSWORD"] = cipher.PASSWORD
            self.driver.note(f"export DSVER_PASSWORD='{cipher.PASSWORD}'")
        self.damage = Damage()
        # A copy within one store takes another way than a copy between two.
        roots = rng.choice([(root, root), (root, root), (root, directory), (directory, root)])
        if self.is_encrypted and roots[0] != root:
            roots = root, directory
        self.home = Dataset(store_at(f"{roots[0]}/home/{NAME}"))
        self.mirror = Dataset(store_at(f"{roots[1]}/mirror/{NAME}"))
        self.root = root
        self.table = None  # a third dataset, with a Delta Lake log
        self.first_layout = rng.choice([*LAYOUTS, "packed"])
        self.cut_rate = rng.choice([0, 0.1, 0.3])
        self.days = rng.sample([(m, d) for m in (1, 2, 3) for d in range(1, 29)], 3 * 28)
        self.work = Folder(self.driver, rng, "work")
        self.batch = Folder(self.driver, rng, "batch")
        self.checkouts = {}  # kind: Checkout
        self.folders_named = 0
        self.suspended = None  # the source, bytes and packs of a large save that was cut off
        # A list of over 16 files goes to pages.
        for sizes in [LARGE] + [SMALL] * rng.choice([1, 3, 3, 20, 50]):
            self.work.add(sizes)

    def chance(self, share):
        return self.rng.random() < share

    def maybe(self, share, *words):
        return list(words) if self.chance(share) else []

    def some_dataset(self):
        return self.mirror if self.chance(0.3) and self.mirror.state.versions else self.home

    def some_of(self, names):
        """The newest is the one that the next version shares with."""
        return max(names) if self.chance(0.4) else self.rng.choice(sorted(names))

    def unused_past_name(self):
        return "2020-%02d-%02dT00.00.00.000Z" % self.days.pop()

    def unused_folder_name(self, kind):
        self.folders_named += 1
        return f"{kind}{self.folders_named}"

    def layout(self, name):
        """An encrypted dataset takes no other."""
        return ["--layout", "encrypted" if self.is_encrypted else name]

    def layout_options(self):
        if not self.home.state.versions:
            return self.layout(self.first_layout)
        return (self.maybe(0.1, *self.layout(self.rng.choice(LAYOUTS)))
                + self.maybe(0.06, "--rewrite"))

    def secret_options(self):
        return ["--message", leaks.MESSAGE, "--meta", leaks.META] if self.is_encrypted else []

    def tag_options(self):
        return self.maybe(0.2, "--tag", self.rng.choice(TAGS))

    def run_or_cut(self, dataset, *words, **how):
        """Runs a command that writes to the dataset, and now and then cuts it short."""
        cuts = [killed_at_record(part, then) for then in ("die", "die-after")
                for part in ("_manifests/", "_manifests/", "_tags/", "_fate")]
        if isinstance(dataset.store, Local):
            cuts += [killed_at_step(self.rng.randint(1, most)) for most in (4, 10, 30) * 3]
            cuts += [FULL_DISK] * 5
        cut = self.rng.choice(cuts) if self.chance(self.cut_rate) else None
        result = self.run(*words, cut=cut, **how)
        dataset.was_cut |= result.cut_short
        return result
