"""A reader that keeps old rows alive does not hold ingest up when memory runs short."""

import concurrent.futures

import psycopg
import pytest
from events import event, feed, wait_for_rows
from harness import answer, wait_until

ROWS = 40_000


def rewrite(node, letter):
    feed(node, "t", [event("c", {"id": number, "note": letter * 300}) for number in range(ROWS)])
    # A scan that ran during the rewrite would itself hold old rows, and might be ended for that.
    wait_for_rows(node, f"SELECT left(note, 1) FROM t WHERE id = {ROWS - 1}", [(letter,)])
    assert node.execute(f"SELECT count(*) FROM t WHERE note LIKE '{letter}%'") == [(ROWS,)]


@pytest.fixture
def tight_node(start_node):
    """It has room for the table, and not for two of it."""
    node = start_node("--memory", "22MB")
    node.execute("CREATE TABLE t (id int PRIMARY KEY, note text) WITH (topic = 't')")
    rewrite(node, "a")
    return node


def test_an_idle_block_is_ended(tight_node):
    with tight_node.connect() as idle, tight_node.connect() as bystander:
        idle.execute("BEGIN; SELECT count(*) FROM t")
        rewrite(tight_node, "b")
        with pytest.raises(psycopg.Error, match="snapshot too old"):
            idle.execute("SELECT 1")
        assert answer(bystander, "SELECT min(left(note, 1)) FROM t").rows == [("b",)]


def test_a_running_query_fails(tight_node):
    with tight_node.connect() as connection, concurrent.futures.ThreadPoolExecutor() as pool:
        connection.execute("SET statement_timeout = '100s'")
        endless = pool.submit(answer, connection, "SELECT count(*) FROM t a, t b, t c")
        wait_until(lambda: connection.pgconn.transaction_status == psycopg.pq.TransactionStatus.ACTIVE)
        rewrite(tight_node, "b")
        assert endless.result().sqlstate == "72000"
        assert answer(connection, "SELECT 1").rows == [("1",)]
