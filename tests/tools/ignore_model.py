"""Usage: ignore_model.py SEED ROUNDS

Checks what a .dsverignore of random patterns leaves out against `git check-ignore`.
"""
import itertools
import random
import subprocess
import sys
from pathlib import Path

DIRS = ["", "a", "a/b", "a/b/a", "ab", "b.x/a", "é"]
FILES = ["f", "fa", "f.x", "a.x", "1", "é1", "#f", "!f", "f ", "[f]", "*", "F-"]
PARTS = ["a", "b", "ab", "f", "*", "*", "**", "**", "?", "??", "*.x", "f*", "*a*", "[ab]", "[!a]",
         "[a-f]*", "[^f]?", "[[:digit:]]", "*[[:upper:]]*", "[]f[]*", "[f", "?[-a]", "é*", "?1",
         "\\#f", "#f", "\\!f", "f\\ ", "\\*", "\\[f]", "***", "*f**", "[[:no:]]", "f\\"]


def pattern():
    def maybe(text, chance):
        return text * (random.random() < chance)

    parts = random.choices(PARTS, k=random.choice([1, 1, 2, 2, 3]))
    return (maybe("!", 0.3) + maybe("/", 0.2) + "/".join(parts) + maybe("/", 0.2)
            + maybe("  ", 0.1))


def run(*words, text=""):
    return subprocess.run(words, input=text, text=True, capture_output=True, cwd="tree").stdout


paths = {str(Path(dir, name)) for dir, name in itertools.product(DIRS, FILES)}
for path in paths:
    Path("tree", path).parent.mkdir(parents=True, exist_ok=True)
    Path("tree", path).touch()
Path("empty").mkdir()
run("git", "init", "--bare", "../git")
run("dsver", "save", "../dataset", "../empty", "--allow-empty")
random.seed(int(sys.argv[1]))
outcomes = set()
for _ in range(int(sys.argv[2])):
    rules = random.choice(["", "\ufeff"]) + random.choice(["\n", "\r\n"]).join(
        [pattern() for _ in range(random.randint(1, 5))] + [""])
    for name in ".gitignore", ".dsverignore":
        Path("tree", name).write_bytes(rules.encode())
    ignored = run("git", "--git-dir=../git", "--work-tree=.", "check-ignore", "--stdin", "-z",
                  text="\0".join(paths)).split("\0")
    kept = {line[2:] for line in run("dsver", "status", "../dataset", ".").split("\n")} & paths
    assert kept == paths - set(ignored), (rules, kept ^ (paths - set(ignored)))
    outcomes.add(frozenset(kept))
print(len(outcomes))
