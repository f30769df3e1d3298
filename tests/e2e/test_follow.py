"""`serve --source`, `clone --follow` and loads through Kafka.
TEST_KILL_ROUNDS sets how often each side is killed."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import urllib.parse
import uuid
from pathlib import Path

import psycopg
import pytest
from cloning import (
    AWKWARD_TABLE,
    SHOP,
    Background,
    assert_same_tables,
    attempt,
    dump,
    ectype,
    fill_awkward_table,
    make_awkward_table,
    node_url,
    tables_of,
)
from confluent_kafka import Consumer, TopicPartition
from harness import BINARY, POSTGRES_BIN, ROOT, Server, assert_same, clean_environment, run, wait_until
from transactions import Watcher

from cluster import Cluster

ROUNDS = int(os.environ.get("TEST_KILL_ROUNDS", "1"))
SUMS = """SELECT (SELECT count(*) FROM pgbench_history), (SELECT count(*) FROM pgbench_accounts),
    (SELECT sum(abalance) FROM pgbench_accounts), (SELECT sum(tbalance) FROM pgbench_tellers),
    (SELECT sum(bbalance) FROM pgbench_branches), (SELECT coalesce(sum(delta), 0) FROM pgbench_history)"""
ACCOUNTS = 5000
TRANSFER = f"""\\set aid random(1, {ACCOUNTS})
\\set delta random(-5000, 5000)
\\set many random(0, 20) / 20 * 300
BEGIN;
UPDATE pgbench_branches SET bbalance = bbalance + :delta + :many;
UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;
UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid <= :many;
UPDATE pgbench_tellers SET tbalance = tbalance + :delta + :many WHERE tid = 1 + :aid % 10;
INSERT INTO pgbench_history (aid, delta) SELECT :aid, :delta UNION ALL SELECT 0, 1 FROM generate_series(1,
:many);
END;
"""


@pytest.fixture
def source(postgres):
    """A database whose slots are removed afterwards, since a server has few."""
    yield postgres
    slots = "FROM pg_replication_slots WHERE database = current_database()"
    wait_until(lambda: not postgres.execute(f"SELECT {slots} AND active"), "the slots to be idle")
    postgres.execute(f"SELECT pg_drop_replication_slot(slot_name) {slots}")


def position(source):
    return source.execute("SELECT pg_current_wal_insert_lsn()::text")[0][0]


def read_after(source, node, sql):
    """Reads at the node no earlier than the source's present position."""
    with node.connect() as connection:
        connection.execute(
            f"SET ectype.position_timeout = '60s'; SET ectype.min_position = '{position(source)}'"
        )
        return connection.execute(sql).fetchall()


def wait_for_same(source, node, *tables):
    for table in tables or tables_of(source):
        try:
            wait_until(
                lambda table=table: attempt(lambda: dump(node, table)) == dump(source, table), table, 30
            )
        except AssertionError as failure:
            raise AssertionError(f"{dump(source, table)[:5]}\n{node.log}") from failure


def test_every_type_and_change(source, start_node):
    source.run_psql(stdin=SHOP)
    make_awkward_table(source)
    source.execute("""CREATE TABLE empty (id int PRIMARY KEY, v text COLLATE "sv_SE");
        CREATE TABLE bag (n int, doc json); INSERT INTO bag VALUES (1, '{}'), (1, '{}'), (2, NULL);
        CREATE TABLE large (id int PRIMARY KEY, n int, body text, raw bytea, list numeric[]);
        INSERT INTO large SELECT 1, 0, string_agg(md5(i::text), ''), string_agg(sha256(i::text::bytea), ''),
            array_agg(random()::numeric) FROM generate_series(1, 1000) i""")
    node = start_node("--source", source.url.replace("postgres@", "postgres:s3cret@"), "--source-allow-lossy")
    assert_same_tables(source, node)
    assert "s3cret" not in node.log + Path(f"/proc/{node.process.pid}/cmdline").read_text()
    assert "ALTER TABLE public.bag REPLICA IDENTITY FULL" in node.log
    assert "orders_customer_placed_idx" in node.psql("EXPLAIN SELECT * FROM orders WHERE customer_id = 1")

    fill_awkward_table(source, 100)
    source.execute(f"""UPDATE {AWKWARD_TABLE} SET "select" = "select" + 1000 WHERE "select" < 100;
        INSERT INTO empty VALUES (1, 'ö'), (2, 'z'); UPDATE bag SET n = 3 WHERE ctid = '(0,1)';
        DELETE FROM bag WHERE n = 2;
        UPDATE large SET n = 1; UPDATE large SET id = 2;
        INSERT INTO large SELECT 3, n, body, raw, list FROM large;
        UPDATE large SET list = NULL WHERE id = 3; TRUNCATE reviews, stock;
        DELETE FROM orders WHERE id % 2 = 0""")
    assert read_after(source, node, "SELECT v FROM empty ORDER BY v") == [("z",), ("ö",)]
    assert_same_tables(source, node)
    with node.connect() as ours, source.connect() as theirs:
        assert_same(
            ours, theirs, 'SELECT "c31 é`]", "c10 é`]", "c13 é`]" FROM ' + AWKWARD_TABLE + " ORDER BY 1, 2, 3"
        )
    ectype("verify", source.url, node_url(node.restart()))
    assert "copied" not in node.log

    # An idle source: its log moves without a change to any table, and at last is not even flushed.
    source.execute("SELECT pg_logical_emit_message(false, 'test', 'unflushed')")
    assert read_after(source, node, "SELECT count(*) FROM empty") == [(2,)]
    fresh = "SET ectype.max_staleness = '2s'; SELECT count(*) FROM empty"
    wait_until(lambda: node.run_psql("-c", fresh, check=False).returncode == 0, "a heartbeat")

    slot = source.psql("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")
    assert f"{slot} " in ectype("slots", source.url).stdout
    assert "is active" in ectype("slots", source.url, "--drop", slot, status=1).stderr
    node.stop()
    wait_until(lambda: "idle" in ectype("slots", source.url).stdout, "the slot to be idle")
    ectype("slots", source.url, "--drop", slot)
    assert source.psql("SELECT count(*) FROM pg_publication") == "0"
    source.execute("DELETE FROM empty WHERE id = 1")
    wait_for_same(source, node.start())
    assert "is lost, so every table is copied again" in node.log


def test_schema_changes(source, start_node):
    source.execute("""CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE steady (n int PRIMARY KEY);
        CREATE TABLE parts (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10);
        CREATE TABLE high (v text, id int NOT NULL);
        ALTER TABLE parts ATTACH PARTITION high DEFAULT; INSERT INTO parts VALUES (1, 'a'), (11, 'b')""")
    changes = {
        "added": "ALTER TABLE added ADD luck float8 DEFAULT random(); INSERT INTO added VALUES (2)",
        "renamed": "ALTER TABLE renamed RENAME v TO w",
        "computed": "ALTER TABLE computed ALTER v TYPE text USING v || '!'",
        "rekeyed": "ALTER TABLE rekeyed DROP id, ADD PRIMARY KEY (v)",
        "labelled": "ALTER TYPE mood ADD VALUE 'new' BEFORE 'sad'; COMMIT; UPDATE labelled SET v = 'new'",
        "remade": "DROP TABLE remade; CREATE TABLE remade AS SELECT 5 AS other",
        "moved": "ALTER TABLE moved RENAME TO arrived",
        "dropped": "DROP TABLE dropped",
        "offline": "",
    }
    for table in changes:
        kind = "mood" if table == "labelled" else "text"
        source.execute(
            f"CREATE TABLE {table} (id int PRIMARY KEY, v {kind}); INSERT INTO {table} VALUES (1, 'sad')"
        )
    node = start_node("--source", source.url)
    source.execute("INSERT INTO parts VALUES (12, 'c'), (2, NULL); UPDATE parts SET id = 13 WHERE id = 1")
    assert read_after(source, node, "SELECT * FROM parts ORDER BY id") == [
        (2, None),
        (11, "b"),
        (12, "c"),
        (13, "a"),
    ]

    source.execute("BEGIN; INSERT INTO steady VALUES (1); " + changes.pop("added") + "; COMMIT")
    rows = attempt(lambda: read_after(source, node, "SELECT * FROM added"))
    assert rows is None or len(rows) == 2  # an error for a moment, and never the old table
    source.run_psql(stdin=";".join(changes.values()) + "; TRUNCATE low; INSERT INTO steady VALUES (2)")
    tables = [table for table in tables_of(source) if table not in ("public.low", "public.high")]
    wait_for_same(source, node, *tables)
    listed = "SELECT 'public.' || table_name FROM ectype.tables ORDER BY 1"
    wait_until(lambda: node.psql(listed).split() == tables, "tables that are gone to be dropped")
    wait_until(lambda: attempt(lambda: node.execute("SELECT w FROM renamed")), "the new name")

    node.kill()
    source.execute("UPDATE offline SET v = 'a'; ALTER TABLE offline DROP v; UPDATE remade SET other = 6")
    wait_for_same(source, node.start(), *tables)
    assert node.psql("SELECT count(*) FROM ectype.rejects") == "0"


def test_checks_say_what_to_change(source, tmp_path):
    user = f"reader_{source.database}"
    source.execute(f"CREATE ROLE {user} LOGIN; CREATE TABLE bag (n int); INSERT INTO bag VALUES (1)")
    words = [
        "clone",
        source.url.replace("postgres@", f"{user}@"),
        f"log://{tmp_path}?prefix=p",
        "--follow",
        "--slot",
        "mine",
    ]
    for advice, remedy in [
        (f'ALTER ROLE "{user}" REPLICATION;', None),
        (f'GRANT CREATE ON DATABASE "{source.database}" TO "{user}";', None),
        (f'GRANT SELECT ON "public"."bag" TO "{user}";', f"ALTER TABLE bag OWNER TO {user}"),
        ("ALTER TABLE public.bag REPLICA IDENTITY FULL;", None),
    ]:
        assert advice in ectype(*words, status=1).stderr
        assert source.psql("UPDATE bag SET n = 2 RETURNING (SELECT count(*) FROM pg_publication)").startswith(
            "0"
        )
        source.execute(remedy or advice)
    assert "can be followed" in ectype(*words, "--dry-run").stdout
    assert source.psql("SELECT count(*) FROM pg_publication") == "0"

    with Background(tmp_path, *words) as follower:
        follower.wait_for(lambda: "following slot" in follower.log, "the stream")
        assert "another process follows" in ectype(*words, status=1).stderr
        source.execute(f"CREATE TABLE later AS SELECT 1 AS n; ALTER TABLE later OWNER TO {user}")
        follower.wait_for(
            lambda: "public.later is left out until you run: ALTER TABLE" in follower.log, "a warning"
        )
        source.execute("UPDATE later SET n = 2")
        assert follower.stop() == 0


def test_lossy_tables_are_refused_at_the_start(source, node, tmp_path):
    source.execute("""CREATE TABLE typed (v inet); CREATE TABLE sorted (v text COLLATE "sv-x-icu");
        CREATE TABLE computed (n int, v int GENERATED ALWAYS AS (n + 1) STORED);
        INSERT INTO computed VALUES (1)""")
    icu = f"{source.database}_icu"
    source.execute(f"CREATE DATABASE {icu} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'sv'")
    other = Server(source.port, "postgres", icu)
    other.execute("CREATE TABLE plain (n int PRIMARY KEY)")
    for server, table, cause in [
        (source, "typed", 'column "v" of public.typed has type inet'),
        (source, "sorted", 'column "v" of public.sorted has collation sv-x-icu'),
        (source, "computed", 'column "v" of public.computed is generated'),
        (other, "plain", "default collation is ICU's"),
    ]:
        commands = [["serve", "--source", server.url, "--data", tmp_path / "new", "--source-tables"]]
        if table != "computed":
            targets = node_url(node), f"log://{tmp_path}/once?prefix=p"
            commands += [["clone", server.url, target, "--tables"] for target in targets]
        for words in commands:
            refusal = ectype(*words, table, status=1).stderr
            assert cause in refusal and "--allow-lossy" in refusal and "--source-allow-lossy" in refusal
        assert not server.execute("""SELECT FROM pg_publication
            UNION ALL SELECT FROM pg_replication_slots WHERE database = current_database()
            UNION ALL SELECT FROM pg_class WHERE relreplident = 'f'""")
    assert node.psql("SELECT count(*) FROM ectype.tables") == "0"
    ectype("clone", source.url, node_url(node), "--tables", "computed")
    assert node.execute("TABLE computed") == [(1, 2)]


def test_a_table_that_becomes_lossy_is_not_served(source, start_node):
    source.execute("""CREATE TABLE steady (n int PRIMARY KEY); CREATE TABLE t (n int PRIMARY KEY);
        INSERT INTO t VALUES (1)""")
    node = start_node("--source", source.url)
    source.execute("""ALTER TABLE t ADD v inet; UPDATE t SET v = '10.0.0.1';
        CREATE TABLE later (n int PRIMARY KEY, v int GENERATED ALWAYS AS (n) STORED)""")
    node.wait_for_log('public.t is not served: column "v" of public.t has type inet')
    node.wait_for_log('public.later is not served: column "v" of public.later is generated')
    source.execute("INSERT INTO steady VALUES (1); INSERT INTO later VALUES (1)")
    assert read_after(source, node, "TABLE steady") == [(1,)]
    for table, sqlstate in ("t", "55000"), ("later", "42P01"):
        with pytest.raises(psycopg.Error) as refusal:
            node.execute(f"TABLE {table}")
        assert refusal.value.sqlstate == sqlstate
    source.execute("ALTER TABLE t ALTER v TYPE text; UPDATE t SET n = 2")
    wait_for_same(source, node, "t")
    assert node.log.count("public.later is not served") == 1


class Bank(contextlib.ExitStack):
    """pgbench's tables and writes, on a server that may be killed."""

    def __init__(self, folder):
        super().__init__()
        self.state = self.enter_context(tempfile.TemporaryDirectory(prefix="ectype-services-"))
        self.callback(self.control, "down")
        self.source = Server(
            urllib.parse.urlsplit(self.control("up").split()[-1]).port, "postgres", "postgres"
        )
        run(POSTGRES_BIN / "pgbench", "-iq", self.source.url)
        self.source.execute(
            f"DELETE FROM pgbench_accounts WHERE aid > {ACCOUNTS}; CREATE TABLE mine (n int PRIMARY KEY)"
        )
        self.script, self.writer = folder / "transfer.sql", None
        self.script.write_text(TRANSFER)
        self.callback(self.rest)
        self.write()

    def control(self, verb):
        return run(ROOT / "scripts/services", verb, "postgres", env={"SERVICES_DIR": self.state}).stdout

    def write(self):
        words = [POSTGRES_BIN / "pgbench", "-n", "-c2", "-R60", "-T3600", "-f", self.script, self.source.url]
        self.writer = subprocess.Popen(words, stderr=subprocess.DEVNULL, env=clean_environment())

    def rest(self):
        self.writer.kill()
        self.writer.wait()

    def crash(self):
        self.control("kill")
        self.rest()
        self.control("start")
        self.write()

    def catch_up(self, watcher):
        goal = self.source.execute(SUMS)[0][0] + 50
        watcher.wait_for(lambda rows: rows[0][0] >= goal, "new transfers")

    def read_own_writes(self, nodes):
        for node in (nodes * 3)[:3]:
            [(number,)] = self.source.execute("INSERT INTO mine SELECT count(*) FROM mine RETURNING n")
            assert read_after(self.source, node, "SELECT max(n) FROM mine") == [(number,)]

    def finish(self, watcher, nodes):
        self.read_own_writes(nodes)
        self.rest()
        busy = "SELECT FROM pg_stat_activity WHERE application_name = 'pgbench'"
        wait_until(lambda: not self.source.execute(busy), "pgbench's sessions to end")
        self.read_own_writes(nodes)
        assert_same_tables(self.source, nodes[-1])
        seen = [rows[0] for rows in watcher.seen]
        assert len(seen) > 3 and seen == sorted(seen)
        assert [row for row in seen if row[1] != ACCOUNTS or len(set(row[2:])) > 1] == []


@pytest.mark.slow
@pytest.mark.timeout(300 * ROUNDS)
def test_pgbench_through_kills(start_node, tmp_path):
    with Bank(tmp_path) as bank:
        node = start_node("--source", bank.source.url, "--checkpoint-interval", "1s")
        with Watcher(node, SUMS) as watcher:
            for _ in range(ROUNDS):
                for fault in bank.crash, *[lambda: (node.kill(), node.start())] * 2:
                    bank.catch_up(watcher)
                    fault()
            bank.catch_up(watcher)
            bank.source.execute("ALTER TABLE pgbench_history ADD note text DEFAULT 'new'")
            wait_until(lambda: "copied public.pgbench_history" in node.log, "the new copy")
            bank.catch_up(watcher)
            bank.finish(watcher, [node])


def test_a_source_that_is_away_or_does_not_log(start_node, tmp_path):
    with Bank(tmp_path) as bank:
        bank.rest()
        node = start_node("--source", bank.source.url)
        node.stop()
        wait_until(lambda: "idle" in ectype("slots", bank.source.url).stdout, "the slot to be idle")
        ectype(
            "slots", bank.source.url, "--drop", bank.source.psql("SELECT slot_name FROM pg_replication_slots")
        )
        bank.source.execute("ALTER SYSTEM SET wal_level = replica")
        bank.source.execute("CHECKPOINT")
        bank.control("kill")
        assert node.start().psql("SELECT count(*) FROM pgbench_accounts") == str(ACCOUNTS)
        node.wait_for_log("following has stopped, and is tried again")
        bank.control("start")
        refusal = ectype("serve", "--source", bank.source.url, "--data", tmp_path / "new", status=1).stderr
        assert "ALTER SYSTEM SET wal_level = logical;" in refusal


def read_topic(kafka, topic):
    consumer = Consumer({"bootstrap.servers": kafka, "group.id": "test", "fetch.wait.max.ms": 10})
    with contextlib.closing(consumer):
        _, end = consumer.get_watermark_offsets(TopicPartition(topic, 0), timeout=30)
        consumer.assign([TopicPartition(topic, 0, 0)])
        return [json.loads(message.value()) for message in consumer.consume(end, 30)]


@pytest.mark.slow
@pytest.mark.timeout(300 * ROUNDS)
def test_pgbench_through_kafka_into_three_nodes(kafka, etcd, tmp_path):
    prefix = f"p{uuid.uuid4().hex}"
    with (
        Bank(tmp_path) as bank,
        Background(
            tmp_path,
            "clone",
            bank.source.url,
            f"kafka://{kafka}/{prefix}",
            "--follow",
            "--set-replica-identity",
        ) as follower,
        Cluster(tmp_path, kafka, etcd, "--topic-prefix", prefix) as cluster,
    ):
        nodes = cluster.grow(3)
        cluster.wait(
            lambda: attempt(lambda: nodes[1].try_query(SUMS + ", (SELECT count(*) FROM mine)")), "the tables"
        )
        with Watcher(nodes[1], SUMS) as watcher:
            for _ in range(ROUNDS):
                for fault in bank.crash, lambda: (follower.stop(signal.SIGKILL), follower.start()):
                    bank.catch_up(watcher)
                    fault()
            bank.catch_up(watcher)
            bank.finish(watcher, nodes)
        assert follower.stop() == 0
        events = [event["payload"] for event in read_topic(kafka, f"{prefix}.public.pgbench_history")]
        assert (
            sum(event["op"] in "rc" for event in events) == bank.source.execute(SUMS)[0][0]
        )  # so none is repeated


def test_a_load_through_kafka_shows_whole_or_not_at_all(postgres, kafka, start_node, tmp_path):
    prefix = f"p{uuid.uuid4().hex}"
    topics = f"kafka://{kafka}/{prefix}"
    make_awkward_table(postgres)
    node = start_node("--kafka", kafka, "--topic-prefix", prefix)
    ectype("clone", postgres.url, topics, "--allow-lossy")
    (tmp_path / "bag.csv").write_text("n\n1\n1\n")
    ectype("clone", f"file://{tmp_path}/bag.csv", topics)
    wait_for_same(postgres, node)
    wait_until(lambda: attempt(lambda: node.execute("TABLE bag")) == [("1",), ("1",)], "the first load")

    (tmp_path / "bag.csv").write_text("n\n" + "2\n" * 5000 + "2,too many\n")
    ectype("clone", f"file://{tmp_path}/bag.csv", topics, status=1)
    with Watcher(node, "SELECT count(*), min(n) FROM bag") as watcher:
        watcher.wait_for(bool, "the old table")
        (tmp_path / "bag.csv").write_text("n\n" + "3\n" * 5000)
        ectype("clone", f"file://{tmp_path}/bag.csv", topics)
        watcher.wait_for(lambda rows: rows == [(5000, "3")], "the second load")
    assert watcher.seen == [[(2, "1")], [(5000, "3")]]
    [batch, _] = read_topic(kafka, f"{prefix}.ectype-journal")[-1]["batches"]
    assert (batch["table"], batch["state"], batch["rows"]) == ("bag", "live", 5000)


def test_a_load_into_topics_resumes(start_node, tmp_path):
    node = start_node("--topic-prefix", "p")
    words = ["clone", f"file://{tmp_path}", f"log://{node.data}?prefix=p", "--jobs", 1, "--resume"]
    (tmp_path / "a.csv").write_text("n\n1\n")
    (tmp_path / "b.csv").write_text("n\n2\n2,too many\n")
    ectype(*words, status=1)
    (tmp_path / "b.csv").write_text("n\n3\n")
    assert "a: kept from the earlier job" in ectype(*words).stderr
    wait_until(lambda: attempt(lambda: node.execute("SELECT * FROM a, b")) == [("1", "3")], "both tables")


def test_a_load_that_lacks_a_row_never_shows(postgres, kafka, start_node):
    prefix = f"p{uuid.uuid4().hex}"
    postgres.execute("CREATE TABLE t AS SELECT generate_series(1, 3) AS n")
    ectype("clone", postgres.url, f"kafka://{kafka}/{prefix}")
    events = read_topic(kafka, f"{prefix}.public.t")
    node = start_node("--topic-prefix", prefix)
    lines = "".join(json.dumps(event) + "\n" for event in events[:2] + events[3:])
    run(BINARY, "feed", f"{prefix}.public.t", "--data", node.data, stdin=lines)
    node.wait_for_log("3 rows were produced, but 2 were consumed")
    assert attempt(lambda: node.execute("TABLE t")) is None
