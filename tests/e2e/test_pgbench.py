"""Bank transfers through a real Debezium and Kafka, while the node, the connector and the broker are killed.
TEST_KILL_ROUNDS sets how often each of them is."""

import contextlib
import os
import random
import subprocess
import threading

import pytest
from debezium import CONNECT_PATIENCE_S
from harness import POSTGRES_BIN, assert_same, clean_environment, run, wait_until
from transactions import Watcher

ROUNDS = int(os.environ.get("TEST_KILL_ROUNDS", "1"))
pytestmark = [pytest.mark.slow, pytest.mark.timeout(300 * (1 + ROUNDS))]

ACCOUNTS, TELLERS, BRANCHES = 1000, 20, 4
TABLES = [f"pgbench_{name}" for name in ("accounts", "tellers", "branches", "history")]
SUMS = """SELECT
    (SELECT count(*) FROM {0}.pgbench_history), (SELECT count(*) FROM {0}.pgbench_accounts),
    (SELECT sum(abalance) FROM {0}.pgbench_accounts), (SELECT sum(tbalance) FROM {0}.pgbench_tellers),
    (SELECT sum(bbalance) FROM {0}.pgbench_branches), (SELECT sum(delta) FROM {0}.pgbench_history)"""

# pgbench's own transaction, for fewer accounts than its smallest scale has.
TRANSFER = """
BEGIN;
UPDATE pgbench_accounts SET abalance = abalance + {delta} WHERE aid = {aid};
UPDATE pgbench_tellers SET tbalance = tbalance + {delta} WHERE tid = {tid};
UPDATE pgbench_branches SET bbalance = bbalance + {delta} WHERE bid = {bid};
INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) VALUES ({tid}, {bid}, {aid}, {delta}, now());
COMMIT;
"""
# A long one, so that kills fall within transactions. Its rows of history are all alike.
INTEREST = """
BEGIN;
UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid <= 200;
UPDATE pgbench_tellers SET tbalance = tbalance + 200 WHERE tid = 1;
UPDATE pgbench_branches SET bbalance = bbalance + 200 WHERE bid = 1;
INSERT INTO pgbench_history (delta) SELECT 1 FROM generate_series(1, 200);
COMMIT;
"""
RANGES = {"aid": (1, ACCOUNTS), "tid": (1, TELLERS), "bid": (1, BRANCHES), "delta": (-5000, 5000)}
ACCOUNTS_IN_THREE_PARTITIONS = {
    "topic.creation.default.replication.factor": "1",
    "topic.creation.default.partitions": "1",
    "topic.creation.groups": "accounts",
    "topic.creation.accounts.include": ".*accounts",
    "topic.creation.accounts.partitions": "3",
}


def open_accounts(source):
    for table, key, count in [
        ("accounts", "a", ACCOUNTS),
        ("tellers", "t", TELLERS),
        ("branches", "b", BRANCHES),
    ]:
        rows = ", ".join(f"({number}, 0)" for number in range(1, count + 1))
        source.execute(f"INSERT INTO pgbench_{table} ({key}id, {key}balance) VALUES {rows}")
    source.execute(TRANSFER.format(aid=1, tid=1, bid=1, delta=1))


@contextlib.contextmanager
def pgbench(postgres, folder):
    draws = "".join(f"\\set {name} random{bounds}\n" for name, bounds in RANGES.items())
    (folder / "interest").write_text(INTEREST)
    (folder / "transfer").write_text(draws + TRANSFER.format(**{name: f":{name}" for name in RANGES}))
    scripts = [f"--file={folder}/transfer@50", f"--file={folder}/interest@1"]
    command = [POSTGRES_BIN / "pgbench", "-n", "-c4", "--rate=50", "--time=86400", *scripts, postgres.url]
    with subprocess.Popen(command, env=clean_environment()) as process:
        try:
            yield
            assert process.poll() is None
        finally:
            process.kill()
    clients = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'pgbench'"
    wait_until(lambda: not postgres.execute(clients), "pgbench's sessions to end")


@contextlib.contextmanager
def transfers(mariadb):
    done = threading.Event()

    def write():
        while not done.wait(0.2):
            draws = [{name: random.randint(*bounds) for name, bounds in RANGES.items()} for _ in range(10)]
            mariadb.execute("".join(TRANSFER.format(**draw) for draw in draws))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()


class Audit:
    """Reads the sums from a node all the time."""

    def __init__(self, start_node, debezium, source, prefix, schema):
        self.debezium, self.source, self.prefix = debezium, source, prefix
        self.node = start_node(
            "--kafka", debezium.kafka, "--topic-prefix", prefix, "--checkpoint-interval", "3s"
        )
        wait_until(lambda: self.node.psql("SELECT count(*) FROM ectype.tables") == "4", "the tables")
        self.watcher = Watcher(self.node, SUMS.format(schema))

    def catch_up(self):
        [(count,)] = self.source.execute("SELECT count(*) FROM pgbench_history")
        self.watcher.wait_for(lambda rows: rows[0][0] >= int(count), f"transfer {count}", CONNECT_PATIENCE_S)

    def kill_node(self):
        self.node.kill()
        self.node.start(wait_ready=False)

    def kill_each(self):
        """The node goes alone, and at times again while another recovers."""
        self.kill_node()
        for name in "debezium", "kafka":
            self.catch_up()
            self.debezium.crash(name)
            if random.random() < 0.5:
                self.kill_node()
        self.catch_up()

    def check(self):
        seen = [row for [row] in self.watcher.seen]
        assert [row for row in seen if row[1] != ACCOUNTS or len(set(row[2:])) != 1] == []
        assert [pair for pair in zip(seen, seen[1:], strict=False) if pair[0][0] >= pair[1][0]] == []
        assert len(seen) >= 10, "the reader saw the transfers go by"
        assert self.node.execute("SELECT * FROM ectype.rejects") == []
        print(f"{self.watcher.reads} reads saw {len(seen)} states of {seen[-1][0]} transfers")

    def run(self, rounds):
        self.catch_up()
        self.watcher.wait_for(lambda _: len(self.watcher.seen) >= 10, "transfers")
        for _ in range(rounds):
            # Debezium's second snapshot overlaps its stream; see docs/consistency.md.
            self.debezium.wait_for_stored_stream(self.prefix)
            self.kill_each()


def test_postgresql(debezium, postgres, start_node, tmp_path):
    run(POSTGRES_BIN / "pgbench", "--initialize", "--init-steps=tp", postgres.url)
    open_accounts(postgres)
    with contextlib.ExitStack() as watching:
        with pgbench(postgres, tmp_path):
            prefix = debezium.follow_postgres(postgres, ACCOUNTS_IN_THREE_PARTITIONS)
            audit = Audit(start_node, debezium, postgres, prefix, "public")
            watching.enter_context(audit.watcher)
            audit.run(ROUNDS)
        audit.catch_up()
    audit.check()

    # A node that starts from nothing meets all the repeats at once.
    late = start_node("--kafka", debezium.kafka, "--topic-prefix", prefix)
    wait_until(lambda: late.psql("SELECT count(*) FROM ectype.tables WHERE readable") == "4", "the tables")
    for node in audit.node, late:
        with node.connect() as ours, postgres.connect() as theirs:
            for table in TABLES:
                assert_same(ours, theirs, f"SELECT * FROM {table}")


def test_mariadb(debezium, mariadb, start_node):
    """It leaves the kills to longer runs."""
    mariadb.execute("""
        CREATE TABLE pgbench_accounts (aid int PRIMARY KEY, abalance int);
        CREATE TABLE pgbench_tellers (tid int PRIMARY KEY, tbalance int);
        CREATE TABLE pgbench_branches (bid int PRIMARY KEY, bbalance int);
        CREATE TABLE pgbench_history (tid int, bid int, aid int, delta int, mtime datetime)""")
    open_accounts(mariadb)
    with contextlib.ExitStack() as watching:
        with transfers(mariadb):
            prefix = debezium.follow_mariadb(mariadb, ACCOUNTS_IN_THREE_PARTITIONS)
            audit = Audit(start_node, debezium, mariadb, prefix, mariadb.database)
            watching.enter_context(audit.watcher)
            audit.run(ROUNDS - 1)
        audit.catch_up()
    audit.check()
    for table in TABLES:
        ours = audit.node.psql(f"SELECT * FROM {mariadb.database}.{table}").splitlines()
        assert sorted(ours) == sorted("|".join(row) for row in mariadb.execute(f"SELECT * FROM {table}"))
