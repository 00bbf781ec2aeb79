"""Usage: ignore_model.py SEED ROUNDS

Checks what ignore files of random patterns leave out against `git check-ignore`. They lie at the
top of the source, below it, above it, and outside the work tree.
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


def rules():
    return random.choice(["", "\ufeff"]) + random.choice(["\n", "\r\n"]).join(
        [pattern() for _ in range(random.randint(1, 5))] + [""])


def run(*words, text=""):
    return subprocess.run(words, input=text, text=True, capture_output=True, cwd=SOURCE).stdout


def write(dir, text, text_for_git):
    for name, content in (".dsverignore", text), (".gitignore", text_for_git):
        Path(dir, name).unlink(missing_ok=True)
        if content:
            Path(dir, name).write_bytes(content.encode())


TOP = Path("outside/top").absolute()
SOURCE = TOP / "a/b"
# A source is saved even if it is ignored itself, so git is told to enter it whatever else it reads.
WAYS_IN = {TOP: "!/a/\n!/a/b/\n", TOP / "a": "!/b/\n"}
DATASET = str(Path("dataset").absolute())

paths = {str(Path(dir, name)) for dir, name in itertools.product(DIRS, FILES)}
for path in paths:
    (SOURCE / path).parent.mkdir(parents=True, exist_ok=True)
    (SOURCE / path).touch()
Path("empty").mkdir()
run("git", "init", str(TOP))
run("dsver", "save", DATASET, str(Path("empty").absolute()), "--allow-empty")
write(TOP.parent, "*\n", "*\n")
random.seed(int(sys.argv[1]))
outcomes = set()
for _ in range(int(sys.argv[2])):
    dirs = [*WAYS_IN, *(SOURCE / dir for dir in DIRS)]
    chosen = {dir: rules() for dir in random.sample(dirs, random.randint(1, 5))}
    for dir in dirs:
        text = chosen.get(dir, "")
        write(dir, text, text + WAYS_IN.get(dir, ""))
    ignored = run("git", "check-ignore", "--stdin", "-z", text="\0".join(paths)).split("\0")
    kept = {line[2:] for line in run("dsver", "status", DATASET, ".").split("\n")} & paths
    assert kept == paths - set(ignored), (chosen, kept ^ (paths - set(ignored)))
    outcomes.add(frozenset(kept))
print(len(outcomes))
