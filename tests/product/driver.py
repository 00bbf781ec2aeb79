"""Runs the binary, cuts it short on request, and keeps a transcript."""
import os
import re
import shlex
import signal
import subprocess
from dataclasses import dataclass

from model import Broken, require

VERSION_NAME = re.compile(r"\d{4}-\d\d-\d\dT\d\d\.\d\d\.\d\d\.\d{3}Z")
JOB = re.compile(r"\S+/_jobs/\S+/staged-\w+")
PRINTS_NAME = re.compile(r"^(.*dsver.* (?:save|restore|commit|begin) .*)  # \$(v\d+|job)$", re.M)
# Commands run one after another, so only a killed writer is ever silent for this long.
LEASE = "300ms"
PATIENCE = 300
# Ways to cut a command short, as the words that start it.
FULL_DISK = ["sh", "-c", 'ulimit -f 64; exec dsver "$@"', "-"]


def killed_at_record(part, then):
    return ["env", f"AT={part}", f"THEN={then}", "dsver-stepped"]


def killed_at_step(step):
    return ["env", f"DIE_AT_STEP={step}", "dsver-stepped"]


@dataclass
class Result:
    status: int
    stdout: bytes
    stderr: str
    cut_short: bool  # by the kill or the full disk that the test had planned

    @property
    def ok(self):
        return self.status == 0

    def lines(self):
        return self.stdout.decode().splitlines()

    def explain(self, reasons=None):
        """`reasons` maps each exit status but 0 to whether the model has a cause for it."""
        require(self.ok or self.cut_short or (reasons or {}).get(self.status),
                f"nothing explains exit {self.status}: {self.stderr}")
        return self


class Driver:
    def __init__(self, directory):
        self.directory = directory
        self.environment = {**os.environ, "DSVER_LEASE": LEASE}
        self.transcript = [f"export DSVER_LEASE={LEASE}"]

    def note(self, text):
        self.transcript.append(text)

    def run(self, *words, cut=None, stdin=None, quietly=False, cache="cache"):
        """`stdin` is a file's name. With `quietly`, only a failure enters the transcript."""
        argv = [*(cut or ["dsver"]), *map(str, words)]
        line = shlex.join(argv) + (f" <{stdin}" if stdin else "")
        line = line if cache == "cache" else f"XDG_CACHE_HOME=$PWD/{cache} {line}"
        environment = {**self.environment, "XDG_CACHE_HOME": str(self.directory / cache)}
        try:
            done = subprocess.run(argv, cwd=self.directory, capture_output=True, timeout=PATIENCE,
                                  input=(self.directory / stdin).read_bytes() if stdin else b"",
                                  env=environment)
        except subprocess.TimeoutExpired:
            raise Broken(f"never ended: {line}") from None
        status, said = done.returncode, done.stderr.decode(errors="replace")
        if cut is FULL_DISK:
            cut_short = status == 1 and "too large" in said
        else:
            cut_short = bool(cut) and status == -signal.SIGKILL
        result = Result(status, done.stdout, said, cut_short)
        if not quietly or not result.ok:
            self.record(line, result, words[0])
        return result

    def record(self, line, result, command):
        outcome = [] if result.ok else [f"exit {result.status}"]
        if command != "load" or "--dry-run" in line:
            outcome += result.stdout.decode(errors="replace").split()[:8]
        self.note(f"{line}  # {' '.join(outcome)}" if outcome else line)
        for said in result.stderr.splitlines()[:6]:
            self.note(f"#   {said}")

    def story(self, failure):
        """The transcript and the failure, with $v1, $v2, ... for the names that the clock gave."""
        numbers = {}

        def shorten(match):
            if f"--version {match[0]}" in text and match[0].endswith("T00.00.00.000Z"):
                return match[0]
            return f"$v{numbers.setdefault(match[0], len(numbers) + 1)}"

        text = "\n".join([*self.transcript, f"# BROKEN: {failure}"])
        text = VERSION_NAME.sub(shorten, JOB.sub("$job", text)).replace(f"{self.directory}/", "")
        return PRINTS_NAME.sub(r"\2=$(\1)", text)
