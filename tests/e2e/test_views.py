"""The views in the schema ectype, the freshness settings, and the procedures for bad events."""

import concurrent.futures
import time

import pytest
from events import event, feed, wait_for_rows
from harness import answer, wait_until

MARKS = "shop.transaction"
TOPIC = "shop.public.t"


@pytest.fixture
def shop(start_node):
    node = start_node("--transaction-topic", MARKS)
    node.execute(f"CREATE TABLE t (id int PRIMARY KEY) WITH (topic = '{TOPIC}')")
    return node


def commit(node, number, age_s=0):
    """A source transaction that inserts the row `number`, and ends at the position 0/(16 * number)."""
    lsn, ms = 16 * number, int((time.time() - age_s) * 1000)
    change = event("c", {"id": number}) | {
        "source": {
            "connector": "postgresql",
            "schema": "public",
            "table": "t",
            "txId": number,
            "lsn": lsn - 8,
            "ts_ms": ms,
        },
        "transaction": {"id": f"{number}:{lsn - 8}", "total_order": 1, "data_collection_order": 1},
    }
    counts = {"event_count": 1, "data_collections": [{"data_collection": "public.t", "event_count": 1}]}
    feed(node, TOPIC, [change])
    feed(
        node,
        MARKS,
        [
            {"status": "BEGIN", "id": f"{number}:{lsn - 8}", "ts_ms": ms},
            {"status": "END", "id": f"{number}:{lsn}", "ts_ms": ms} | counts,
        ],
    )


def test_tables(node):
    node.execute("CREATE TABLE a (x int UNIQUE)")
    node.execute("CREATE TABLE b (x int PRIMARY KEY) WITH (layout = 'hashed', topic = 'b')")
    node.copy("a", [(1,), (2,)])
    assert node.execute("SELECT * FROM ectype.tables ORDER BY table_name") == [
        ("public", "a", "sorted", None, None, 2, 1, True),
        ("public", "b", "hashed", "b", "debezium", 0, 0, True),
    ]
    joined = "SELECT x FROM a JOIN ectype.tables ON ectype.tables.rows = x"
    assert node.execute(joined) == [(2,)]
    with node.connect() as connection:
        assert answer(connection, "SELECT * FROM ectype.nothing").sqlstate == "42P01"


def test_sources_and_batches(shop):
    commit(shop, 1)
    commit(shop, 2)
    source = "SELECT topic, partition, state, consistency, next_offset, lag, position FROM ectype.sources"
    wait_for_rows(
        shop, f"{source} WHERE table_name = 't'", [(TOPIC, 0, "following", "transaction", 2, 0, "0/20")]
    )
    batches = (
        f"SELECT min(first_offset), max(last_offset), sum(rows) FROM ectype.batches WHERE topic = '{TOPIC}'"
    )
    wait_for_rows(shop, batches, [(0, 1, 2)])


def test_a_bad_event_is_shown_and_can_be_skipped(node):
    node.execute("""CREATE TABLE "T" (id int PRIMARY KEY) WITH (topic = 't')""")
    feed(node, "t", [event("c", {"id": 1}), event("c", {"id": "two"}), event("c", {"id": 3})])
    rejects = 'SELECT DISTINCT table_name, topic, partition, "offset", skipped FROM ectype.rejects'
    wait_for_rows(node, rejects, [("T", "t", 0, 1, False)])
    assert '"id"' in node.psql("SELECT cause FROM ectype.rejects")
    wait_for_rows(node, 'SELECT id FROM "T"', [(1,)])

    node.execute("CALL ectype.resume()")
    wait_for_rows(node, "SELECT state FROM ectype.sources WHERE table_name = 'T'", [("stopped",)])
    node.execute("""CALL ectype.skip_event('public."T"')""")
    wait_for_rows(node, 'SELECT id FROM "T"', [(1,), (3,)])
    node.kill()
    wait_for_rows(node.start(), 'SELECT id FROM "T"', [(1,), (3,)])


@pytest.mark.parametrize(
    ("sql", "sqlstate"),
    [
        ("CALL ectype.resume()", "55000"),
        ("CALL ectype.resume('nothing')", "42P01"),
        ("CALL ectype.resume('a; b')", "42602"),
        ("CALL ectype.resume(1)", "0A000"),
        ("CALL resume()", "42883"),
        ("SET ectype.min_position = 'soon'", "22023"),
        ("SET ectype.max_staleness = 'long'", "22023"),
    ],
)
def test_wrong_requests(module_node, sql, sqlstate):
    with module_node.connect() as connection:
        assert answer(connection, sql).sqlstate == sqlstate


@pytest.mark.race
@pytest.mark.parametrize("opening", ["SELECT 1", "BEGIN; SELECT 1"])
def test_min_position_waits_for_the_commit(shop, opening):
    commit(shop, 1)
    with shop.connect() as connection, concurrent.futures.ThreadPoolExecutor() as pool:
        connection.execute(
            f"SET ectype.position_timeout = '60s'; SET ectype.min_position = '0/20'; {opening}"
        )
        waiting = pool.submit(
            lambda: connection.execute("SELECT max(id) FROM t WHERE id > %s", [0]).fetchall()
        )
        wait_for_rows(shop, "SELECT id FROM t", [(1,)])
        assert not waiting.done()
        commit(shop, 2)
        assert waiting.result() == [(2,)]


def test_min_position_times_out_and_cannot_move_within_a_snapshot(shop):
    commit(shop, 1)
    with shop.connect() as connection:
        connection.execute("SET ectype.min_position = '0/10'")
        assert answer(connection, "BEGIN; SELECT id FROM t").rows == [("1",)]
        connection.execute("SET ectype.min_position = '0/20'")
        assert answer(connection, "SELECT id FROM t").sqlstate == "25001"
        connection.execute("ROLLBACK; SET ectype.min_position = '0/20'; SET ectype.position_timeout = 20")
        assert answer(connection, "SELECT id FROM t").sqlstate == "57014"
        for sql in "DECLARE c CURSOR WITH HOLD FOR TABLE t", "PREPARE p AS TABLE t; EXECUTE p":
            assert answer(connection, sql).sqlstate == "57014"
        assert answer(connection, "SELECT count(*) FROM ectype.tables").rows == [("1",)]


def test_max_staleness(shop):
    with shop.connect() as connection:
        connection.execute("SET ectype.max_staleness = '10min'")
        assert "not known" in answer(connection, "SELECT id FROM t").message
        commit(shop, 1, age_s=3600)
        wait_until(lambda: "ms old" in answer(connection, "SELECT id FROM t").message)
        commit(shop, 2)
        wait_until(lambda: answer(connection, "SELECT id FROM t").rows == [("1",), ("2",)])
