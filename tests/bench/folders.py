"""The table of the daily loop in a folder, beside git and DVC."""

import os

from peers import DVC, GIT
from rig import QUICK_RUNS, in_turn, make_tree, measure, row, sh, table


def folder():
    table("100,000 unchanged files", "dsver", "git", "DVC", "dsver / git", "DVC / dsver")
    for tool in "ours", "git", "dvc":
        make_tree(f"loop/{tool}/data", 100_000, 64)
    sh(f"""cd loop/git; {GIT} init -q; {GIT} add .; {GIT} commit -qm data
        cd ../dvc; {DVC} init -q --no-scm; {DVC} remote add -q -d store {os.getcwd()}/loop/remote
        {DVC} add -q data; {DVC} push -q
        cd ../ours; dsver save ../store data --layout packed; dsver pin ../store data""")

    def warm(tool, command):
        sh(f"cd loop/{tool}; {command}")
        return lambda: measure(f"cd loop/{tool}; {command}")

    ours, git = in_turn(warm("ours", "dsver status"), warm("git", "git status --short"),
                        runs=QUICK_RUNS)
    dvc, = in_turn(warm("dvc", f"{DVC} status"))
    row("`status`", ours, git, dvc, ours / git, dvc / ours)
    ours, dvc = in_turn(warm("ours", "dsver pull"), warm("dvc", f"{DVC} pull"))
    row("`pull`", ours, "", dvc, "", dvc / ours)
