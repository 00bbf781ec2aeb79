"""Data that changes as users' data does. Each history is a list of folders, oldest first."""

import contextlib
import csv
import functools
import io
import os
import random
import socket
import tempfile
import time
from pathlib import Path

from rig import GIB, TOOLS, sh

NIGHTS, DAYS = 30, 60
ORDERS = 100_000
SCHEMA = """create table orders (id integer primary key, customer text, email text, city text,
    status text, cents integer, placed text, updated text, note text);
create index orders_by_email on orders (email);
"""
STATUSES = "new", "paid", "packed", "shipped", "delivered", "returned"
DATABASES = TOOLS / "databases/bin"


class Shop:
    """Orders whose words are made up, and used as unevenly as real ones are."""

    def __init__(self):
        self.chance = random.Random(1)
        sounds = [a + b for a in "bcdfghklmnprstvwz" for b in "aeiou"]
        self.words = ["".join(self.chance.choices(sounds, k=self.chance.randint(1, 4)))
                      for _ in range(5000)]
        self.count = 0

    def word(self):
        return self.words[int(len(self.words) * self.chance.random() ** 3)]

    def moment(self, day):
        seconds = 1_700_000_000 + day * 86400 + self.chance.randrange(86400)
        return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(seconds))

    def insert(self, day):
        self.count += 1
        first, last, placed = self.word(), self.word(), self.moment(day)
        note = " ".join(self.word() for _ in range(self.chance.randint(4, 22)))
        values = (self.count, f"{first} {last}".title(), f"{first}.{last}@example.com",
                  self.word().title(), self.chance.choice(STATUSES),
                  self.chance.randrange(100, 90_000), placed, placed, note)
        return f"insert into orders values {values};\n"

    def update(self, order, day):
        return (f"update orders set status = '{self.chance.choice(STATUSES)}', "
                f"cents = {self.chance.randrange(100, 90_000)}, updated = '{self.moment(day)}' "
                f"where id = {order};\n")

    def night(self, number):
        """The SQL that fills the table, or that updates 1% of it at random and adds 0.2%."""
        if number == 0:
            lines = [SCHEMA, *(self.insert(n // 200 - 500) for n in range(ORDERS))]
        else:
            chosen = self.chance.sample(range(1, self.count + 1), self.count // 100)
            lines = [*(self.update(order, number) for order in chosen),
                     *(self.insert(number) for _ in range(self.count // 500))]
        return f"begin;\n{''.join(lines)}commit;\n"


def folders(name, count):
    paths = [Path(name, f"{number:02}").absolute() for number in range(count)]
    for path in paths:
        path.mkdir(parents=True)
    return paths


@functools.cache
def sqlite():
    shop, dumps, files = Shop(), folders("sqlite-dumps", NIGHTS), folders("sqlite-files", NIGHTS)
    for night, (dump, file) in enumerate(zip(dumps, files)):
        sh(f"{DATABASES}/sqlite3 -bail shop.db", shop.night(night))
        sh(f"{DATABASES}/sqlite3 shop.db .dump >{dump}/shop.sql; cp shop.db {file}")
    return dumps, files


@contextlib.contextmanager
def postgres():
    """Gives the options that reach a new server. It refuses to run as root."""
    as_user = "setpriv --reuid 65534 --regid 65534 --clear-groups" if os.geteuid() == 0 else ""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o777)
        control = f"cd {home}; {as_user} {DATABASES}/pg_ctl -s -D data"
        sh(f"{control} init -o '-U bench -A trust'")
        sh(f"{control} start -l log -o \"-h 127.0.0.1 -p {port} -k '' -F\"")
        try:
            yield f"-h 127.0.0.1 -p {port} -U bench postgres"
        finally:
            sh(f"{control} stop")


@functools.cache
def postgres_dumps():
    """A day has time for a vacuum, so the next one's rows go where others were."""
    shop, dumps = Shop(), folders("postgres-dumps", NIGHTS)
    with postgres() as server:
        for night, dump in enumerate(dumps):
            sh(f"{DATABASES}/psql -q -v ON_ERROR_STOP=1 {server}", shop.night(night) + "vacuum;")
            sh(f"{DATABASES}/pg_dump {server} >{dump}/shop.sql")
    return dumps


def readings(chance, day, count):
    text = io.StringIO()
    csv.writer(text).writerows(
        (f"2026-{day // 28 + 1:02}-{day % 28 + 1:02}", f"station-{chance.randrange(300)}",
         round(chance.gauss(15, 8), 2), chance.randrange(1000), chance.choice(("ok", "ok", "low")))
        for _ in range(count))
    return text.getvalue()


@functools.cache
def growing_tree():
    """It starts with 200 files. Each day half of them gain some rows, and five more appear."""
    chance, files, days = random.Random(2), {}, folders("tree", DAYS)
    for day, folder in enumerate(days):
        for path in files:
            files[path] += readings(chance, day, chance.choice((0, 0, 3, 12)))
        for _ in range(5 if day else 200):
            path = f"region={chance.randrange(20)}/series-{len(files)}.csv"
            files[path] = readings(chance, day, int(chance.lognormvariate(5 if day else 6.5, 1)))
        for path, text in files.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text)
    return days


CHECKPOINT_CHANGE = GIB // 10 // 5 * 5


@functools.cache
def checkpoints():
    """Random numbers, of which a tenth changes in five stretches."""
    first, second = both = folders("checkpoint", 2)
    sh(f"head -c {GIB} /dev/urandom >{first}/model; cp {first}/model {second}")
    with open(second / "model", "r+b") as model:
        for stretch in range(5):
            model.seek(stretch * GIB // 5 + 12_345_678)
            model.write(os.urandom(CHECKPOINT_CHANGE // 5))
    return both


@functools.cache
def large_text():
    """1 GiB of orders. Each repeat has other digits and letters, so no two chunks are alike."""
    text, chance = (sqlite()[0][0] / "shop.sql").read_bytes(), random.Random(3)
    path, = folders("text", 1)
    symbols = b"0123456789bcdfghklmnp"
    with open(path / "file", "wb") as file:
        while file.tell() < GIB:
            others = bytes(chance.sample(symbols[:10], 10) + chance.sample(symbols[10:], 11))
            file.write(text.translate(bytes.maketrans(symbols, others)))
        file.truncate(GIB)
    return path
