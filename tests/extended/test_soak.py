"""Half an hour of reads, ingest and checkpoints, at a modest rate, during which memory must not grow."""

import contextlib
import itertools
import json
import os
import random
import statistics
import subprocess
import time

import pytest
from events import Account, assert_accounts, keyed, random_changes
from harness import BINARY, answer

SECONDS = float(os.environ.get("TEST_SOAK_MINUTES", "30")) * 60
TICK_S = 0.1
GROWTH_ALLOWED_BYTES = 4 << 20

PREPARED = [
    "SELECT * FROM accounts WHERE id = %s",
    "SELECT id, price FROM accounts WHERE branch = %s %% 20 ORDER BY price LIMIT 3",
]
LITERAL = [
    "SELECT note FROM accounts WHERE id = {key}",
    # Each new name makes a new plan, so the caches of plans and statements fill up and turn over.
    "SELECT price AS p{number} FROM accounts WHERE id = {key}",
    "SELECT b.name AS n{number} FROM accounts a JOIN branches b ON b.id = a.branch WHERE a.id = {key}",
    "SELECT 'x{number}' ~ '^x{number}$', to_char(now(), 'YYYY \"{number}\"'), '[{number}]'::jsonb -> 0",
]
LONG = "SELECT branch, sum(price) AS s{number}, rank() OVER (ORDER BY count(*)) FROM accounts GROUP BY 1"
FAILING = ["SELECT 1 / (id - id) FROM branches", "SELECT missing{number} FROM accounts", "SELEC {number}"]


def read_a_little(connection, rng, numbers):
    for _ in range(4):
        key = rng.randrange(-50, 1500) * 2**44 + 1
        for sql in PREPARED:
            connection.execute(sql, [key], prepare=True).fetchall()
        for sql in LITERAL:
            assert not answer(connection, sql.format(key=key, number=next(numbers))).sqlstate
    assert answer(connection, rng.choice(FAILING).format(number=next(numbers))).sqlstate


def visit(node, numbers):
    """A client that comes, leaves a transaction and a cursor open, and goes."""
    with contextlib.closing(node.connect()) as connection:
        connection.execute(LONG.format(number=next(numbers))).fetchall()
        connection.execute(
            "BEGIN; DECLARE c CURSOR FOR SELECT * FROM accounts ORDER BY price; FETCH 5 FROM c"
        )


def keep_house(node):
    node.execute("CREATE TABLE scratch (id int PRIMARY KEY, t text); CREATE INDEX ON scratch (t)")
    node.copy("scratch", ((number, f"row {number}") for number in range(1000)))
    node.execute("DROP TABLE scratch; CHECKPOINT")
    assert node.http("/metrics")[0] == 200
    assert json.loads(node.http("/v1/tables")[1])


@pytest.mark.timeout(SECONDS + 300)
def test_memory_stays_flat(start_node):
    node = start_node("--memory", "512MB", "--threads", 2)
    node.execute("CREATE TABLE branches (id int PRIMARY KEY, name text)")
    node.copy("branches", ((number, f"branch {number}") for number in range(20)))
    node.execute(f"CREATE TABLE accounts ({Account.COLUMNS}) WITH (topic = 'accounts')")
    node.execute("CREATE INDEX ON accounts (branch)")
    rng, numbers, model, samples, event_count = random.Random(1), itertools.count(), {}, [], 0

    command = [BINARY, "feed", "accounts", "--data", node.data]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as feeder,
        node.connect() as one,
        node.connect() as other,
    ):
        end = time.monotonic() + SECONDS
        for tick in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
            due = time.monotonic() + TICK_S
            messages = random_changes(rng, model, 40)
            event_count += len(messages)
            feeder.stdin.writelines(f"{key}\t{value or ''}\n" for key, value in map(keyed, messages))
            feeder.stdin.flush()
            read_a_little(one if tick % 2 else other, rng, numbers)
            if tick % 4 == 0:
                visit(node, numbers)
            if tick % 200 == 0:
                keep_house(node)
            samples.append(node.resident_bytes())
            time.sleep(max(0, due - time.monotonic()))
    assert_accounts(node, "accounts", model)

    size = len(samples) // 6
    sixths = [statistics.median(samples[start : start + size]) for start in range(0, 6 * size, size)]
    print(f"{event_count} events, {next(numbers)} texts; MiB:", *(f"{each / 2**20:.1f}" for each in sixths))
    assert max(sixths[2:]) <= sixths[1] + GROWTH_ALLOWED_BYTES  # The caches fill during the first.
