"""The table of a long history: what the 500th version costs beside the first."""

import os
from pathlib import Path

from peers import restic
from rig import (RUNS, TESTS, count_requests, delayed, fresh, in_turn, median, row, server, sh,
                 table, trial)

NIGHTS = int(os.environ.get("NIGHTS", 500))
NIGHTLY = TESTS / "tools/nightly.py"


class History:
    """A folder of 1,500 small files with three edits a night, kept by dsver and by restic."""

    def __init__(self, nights):
        """All but the last night are saved to disk, which is quicker, and then copied to MinIO."""
        self.folder, disk, root = fresh(), Path(fresh()).absolute(), f"s3://test/{fresh()}"
        self.ours, self.theirs, self.night = f"{root}/data", restic(f"{root}/r"), nights
        sh(f"{restic(f'{disk}/r')} init")
        sh(f"{NIGHTLY} edits {self.folder} 0 {nights - 1} sh -ec 'dsver save {disk}/data "
           f"{self.folder} --layout packed; {restic(f'{disk}/r')} backup {self.folder}'")
        sh(f"storetool fill {root} {disk}; {NIGHTLY} edits {self.folder} {nights} {nights}")
        self.saves = f"dsver save {self.ours} {self.folder}", f"{self.theirs} backup {self.folder}"
        self.loads = f"dsver load {self.ours} @", f"{self.theirs} restore latest -t @"
        sh("\n".join(self.saves))

    def pass_night(self):
        self.night += 1
        sh(f"{NIGHTLY} edits {self.folder} {self.night} {self.night}")


def steady():
    table("Three edits a night, MinIO at 20 ms", "At first", f"After {NIGHTS}", "Ratio", "Requests",
          "restic at first", f"restic after {NIGHTS}", "restic's requests")
    with server("minio"):
        pair = History(1), History(NIGHTS)

        def save_both(history, measure):
            history.pass_night()
            return [measure(command) for command in history.saves]

        def report(work, early, late, counts):
            ours, theirs = ("%d / %d" % both for both in zip(*counts))
            row(work, early[0], late[0], late[0] / early[0], ours, early[1], late[1], theirs)

        counts = [[count_requests(command) for command in history.loads] for history in pair]
        with delayed(20):
            times = in_turn(*(trial(command) for history in pair for command in history.loads))
        report("Load", times[:2], times[2:], counts)

        counts = [save_both(history, count_requests) for history in pair]
        with delayed(20):
            rounds = [[figure for history in pair
                       for figure in save_both(history, lambda command: trial(command)())]
                      for _ in range(RUNS)]
        times = [median(figures) for figures in zip(*rounds)]
        report("Save", times[:2], times[2:], counts)
