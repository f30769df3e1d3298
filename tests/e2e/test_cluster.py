"""A cluster on loopback: statements through any node, placement, the line cache, and restarts."""

import collections
import random
import shutil

import psycopg
import pytest
from events import Account, Kafka, assert_accounts, event, random_changes, wait_for_rows
from harness import Node, assert_same

from cluster import Cluster

pytestmark = pytest.mark.slow

ROWS = [(n, n * 7 % 1000, f"Row {n:040}") for n in range(6000)]
TABLE = "CREATE TABLE t (id int PRIMARY KEY, k int, v text)"

Figures = collections.namedtuple("Figures", "hits fetches invalidations messages bytes")


@pytest.fixture
def cluster(tmp_path, kafka, etcd):
    with Cluster(tmp_path, kafka, etcd, "--shard-size", "16kB") as started:
        yield started


def holders(node, table="t"):
    """The nodes of each shard."""
    found = collections.defaultdict(set)
    for *shard, name in node.execute(
        "SELECT index_name, shard, node FROM ectype.shards WHERE table_name = %s", [table]
    ):
        found[tuple(shard)].add(name)
    return found


def figures(node):
    sql = "SELECT cache_hits, fetches, invalidations, messages_sent, cache_bytes FROM ectype.nodes WHERE self"
    return Figures(*node.execute(sql)[0])


def wait_for_table(cluster, rows=ROWS):
    for node in cluster.running:
        cluster.wait(lambda node=node: node.try_query("SELECT * FROM t ORDER BY id") == rows, "the rows")


@pytest.mark.race
@pytest.mark.parametrize("layout", ["sorted", "hashed"])
def test_statements_through_any_node(cluster, postgres, layout):
    nodes = cluster.grow(3)
    shuffled = random.Random(1).sample(ROWS, len(ROWS))
    nodes[1].execute(f"{TABLE} WITH (layout = '{layout}')")
    postgres.execute(TABLE)
    queries = [
        "SELECT * FROM t ORDER BY id",
        "SELECT id FROM t WHERE id BETWEEN 100 AND 4000 ORDER BY id DESC",
        "SELECT * FROM t WHERE k = 77",
        "SELECT k, id FROM t WHERE k > 500 ORDER BY k DESC, id DESC LIMIT 700",
        f"SELECT id FROM t WHERE lower(v) = 'row {4321:040}' AND k > 10",
        f"SELECT id FROM t WHERE v = 'Row {55:040}'",
        "SELECT count(*) FROM t a JOIN t b ON a.k = b.id",
        "SELECT * FROM low",
    ]

    def everywhere(place, sql):
        nodes[place].execute(sql)
        postgres.execute(sql)

    def compare():
        for node in nodes:
            with node.connect() as ours, postgres.connect() as theirs:
                for sql in queries:
                    assert_same(ours, theirs, sql)

    everywhere(2, "CREATE INDEX ON t (k)")
    for server in nodes[2], postgres:
        server.copy("t", shuffled)
    everywhere(0, "CREATE INDEX by_lower ON t (lower(v)) WHERE k > 10")
    everywhere(1, "CREATE INDEX ON t USING hash (v)")
    everywhere(2, "CREATE VIEW low AS SELECT id, v FROM t WHERE k < 5")
    assert "by_lower" in nodes[1].psql(f"EXPLAIN {queries[4]}")
    assert len(holders(nodes[0])) > 20
    compare()

    with pytest.raises(psycopg.errors.UniqueViolation) as refusal:
        nodes[1].copy("t", [(-1, 0, "new"), (-2, 0, "new"), (5000, 0, "taken"), (-3, 0, "new")])
    assert "line 3" in refusal.value.diag.context
    everywhere(1, "ALTER TABLE t ADD COLUMN note text DEFAULT 'none'")
    everywhere(2, "DROP VIEW low")
    queries.pop()
    everywhere(2, "ALTER TABLE t ALTER COLUMN id TYPE bigint")
    compare()
    nodes[2].execute("DROP TABLE t")
    assert [node.execute("SELECT count(*) FROM ectype.shards") for node in nodes] == [[(0,)]] * 3


def test_a_fourth_node_takes_a_share_and_nothing_else_moves(cluster):
    nodes = cluster.grow(3, "--copies", 1)
    for name, copies in ("t", ""), ("twice", "WITH (copies = 2)"), ("everywhere", "WITH (copies = 'all')"):
        nodes[0].execute(f"CREATE TABLE {name} (id int PRIMARY KEY, k int, v text) {copies}")
    rows = [(n, n, "x" * 200) for n in range(16000)]
    nodes[0].copy("t", rows)
    nodes[0].copy("twice", ROWS)
    nodes[0].copy("everywhere", ROWS)
    nodes[0].execute("CHECKPOINT")  # by which time the shards have split
    before = holders(nodes[0])

    fourth = cluster.add()
    cluster.wait(lambda: {len(at) for at in holders(nodes[0], "everywhere").values()} == {4}, "four copies")
    after = holders(fourth)
    moved = [shard for shard in before if after[shard] != before[shard]]
    assert after.keys() == before.keys() and len(before) > 100
    assert {frozenset(after[shard]) for shard in moved} == {frozenset([fourth.name])}
    assert 0.08 < len(moved) / len(before) < 0.45  # names are random, and this is five deviations
    assert {len(at) for at in holders(fourth, "twice").values()} == {2}
    wait_for_table(cluster, rows)


def test_the_hot_set_is_read_locally_and_never_stale(cluster, kafka):
    broker = Kafka(kafka)
    topic = broker.topic()
    first, reader = cluster.grow(2, "--copies", 1, "--line-cache", "512kB")
    first.execute(f"CREATE TABLE hot (id int PRIMARY KEY, v text) WITH (topic = '{topic}')")
    keys = range(0, 4000, 100)
    broker.send(topic, [event("c", {"id": n, "v": "old" * 20}) for n in range(4000)])
    first.execute(TABLE)
    first.copy("t", [(n, n, "x" * 200) for n in range(16000)])
    wait_for_rows(reader, "SELECT count(*) FROM hot WHERE id = 3999", [(1,)])
    first.execute("CHECKPOINT")

    with reader.connect() as connection, reader.connect(autocommit=False) as old:

        def read_hot_set(session=connection):
            return {session.execute("SELECT v FROM hot WHERE id = %s", [key]).fetchone()[0] for key in keys}

        for _ in range(3):
            read_hot_set()
        warm = figures(reader)
        assert read_hot_set(old) == {"old" * 20}
        assert warm.fetches > 0 and figures(reader).hits > warm.hits
        assert figures(reader).messages == warm.messages

        # A volatile function keeps the scan on this node.
        assert reader.execute("SELECT sum(length(v)) FROM t WHERE random() < 2") == [(16000 * 200,)]
        scanned = figures(reader)
        assert scanned.fetches - warm.fetches > 2 * (scanned.messages - warm.messages), "a scan prefetches"
        assert scanned.bytes <= 512 << 10
        read_hot_set()
        assert figures(reader).messages == scanned.messages, "the scan has left the hot set alone"

        broker.send(topic, [event("u", {"id": key, "v": "new"}) for key in keys])
        wait_for_rows(reader, f"SELECT v FROM hot WHERE id = {keys[-1]}", [("new",)])
        assert read_hot_set() == {"new"}
        assert figures(reader).invalidations > 0
        assert read_hot_set(old) == {"old" * 20}


@pytest.mark.race
def test_joining_and_draining_under_changes(cluster, kafka):
    broker, rng, model = Kafka(kafka), random.Random(1), {}
    topic = broker.topic(3)
    first, second = cluster.grow(2)
    second.execute(f"CREATE TABLE accounts ({Account.COLUMNS}) WITH (topic = '{topic}')")
    second.execute("CREATE INDEX ON accounts (branch)")
    for change in cluster.add, lambda: second.verb("drain", first.name), first.wait_for_exit:
        broker.send(topic, random_changes(rng, model, 1200))
        change()
    for node in cluster.running:
        assert_accounts(node, "accounts", model)
        wait_for_rows(node, "SELECT DISTINCT state FROM ectype.sources", [("following",)])


def test_a_restart_of_the_whole_cluster(cluster, kafka):
    broker = Kafka(kafka)
    topic = broker.topic()
    nodes = cluster.grow(3, "--restart-wait", "30s")
    nodes[0].execute(f"{TABLE} WITH (topic = '{topic}')")
    messages = [event("c", dict(zip(["id", "k", "v"], row, strict=True))) for row in ROWS]
    broker.send(topic, messages[:4000])
    wait_for_rows(nodes[1], "SELECT count(*) FROM t", [(4000,)])
    nodes[1].execute("CHECKPOINT")
    nodes[2].execute("CREATE TABLE later (n int)")
    nodes[2].copy("later", [(1,), (1,), (2,)])
    for node in nodes:
        node.freeze()
    for node in nodes:
        node.kill()
    broker.forget(topic, before_offset=4000)  # Only the checkpoint has those rows.
    broker.send(topic, messages[4000:])

    shutil.rmtree(nodes[0].data)  # Each of its shards is in another node's part too.
    for node in nodes:
        node.start(wait_ready=False)
    cluster.wait_for_members(nodes)
    wait_for_table(cluster)
    assert nodes[0].execute("SELECT n FROM later ORDER BY n") == [(1,), (1,), (2,)]


def test_losing_the_only_copy_gives_errors_and_then_every_row(cluster):
    first, second, third = cluster.grow(3, "--copies", 1, "--restart-wait", "1s")
    first.execute(TABLE)
    first.copy("t", ROWS)
    third.kill()

    def whole_or_nothing():
        counted = second.try_query("SELECT count(*) FROM t")
        assert counted in (None, [(len(ROWS),)])
        return counted

    cluster.wait(whole_or_nothing, "the rows")
    assert "every copy of a shard" in first.log
    wait_for_table(cluster)


def test_a_folder_serves_one_kind_of_node(cluster):
    member = cluster.add()
    member.stop()
    lone = Node(member.data.parent)
    with pytest.raises(AssertionError, match="the folder of a cluster's node"):
        lone.start()
