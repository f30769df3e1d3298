"""ALTER TABLE: PostgreSQL's results and errors, and the same after a replay."""

import shutil

import psycopg
import pytest
from events import event, feed, wait_for_rows
from harness import answer, assert_same

STATEMENTS = [
    "ALTER TABLE t ADD COLUMN plain text",
    "ALTER TABLE t ADD n numeric(6,2) NOT NULL DEFAULT 1.5, ADD COLUMN IF NOT EXISTS plain int",
    "ALTER TABLE t ALTER id TYPE bigint, ALTER size TYPE numeric(14,3), ALTER ratio TYPE float8",
    "ALTER TABLE t ALTER word TYPE varchar(9), ALTER code TYPE char(4), ALTER born TYPE timestamp",
    "ALTER TABLE t ALTER word DROP NOT NULL, ALTER word TYPE text",
    "ALTER TABLE t ADD spare int, DROP COLUMN spare, DROP COLUMN IF EXISTS absent",
    "ALTER TABLE t RENAME COLUMN size TO weight",
    "CREATE INDEX t_spare_idx ON t (n)",
    "ALTER TABLE IF EXISTS absent ADD c int",
    "ALTER TABLE absent ADD c int",
    "ALTER TABLE t ADD plain int",
    "ALTER TABLE t ADD needed int NOT NULL",
    "ALTER TABLE t ADD small numeric(2,1) DEFAULT 100",
    "ALTER TABLE t ADD fine int, DROP absent",
    "ALTER TABLE t ALTER absent TYPE int",
    "ALTER TABLE t ALTER absent DROP NOT NULL",
    "ALTER TABLE t RENAME word TO plain",
    "ALTER TABLE t RENAME absent TO other",
    "ALTER TABLE t SET (colour = 1)",
]


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_alterations_match_postgresql(node, postgres, key):
    columns = (
        f"spare text, id int {key}, size int, ratio real, word varchar(3) NOT NULL, code char(2), born date"
    )
    for server in node, postgres:
        server.execute(f"CREATE TABLE t ({columns})")
        server.execute("CREATE INDEX ON t (size)")
        server.execute("CREATE INDEX ON t (spare)")
        server.copy("t", [("s", n, n % 7 or None, n / 10, "abc", "a", "2020-02-29") for n in range(500)])
    with node.connect() as ours, postgres.connect() as theirs:
        for statement in STATEMENTS:
            assert_same(ours, theirs, statement)
            assert_same(ours, theirs, "SELECT * FROM t")
    for server in node, postgres:
        server.copy("t (id, weight)", [(2**40, 3)])
    for stop in node.kill, node.stop:
        stop()
        with node.start().connect() as ours, postgres.connect() as theirs:
            assert_same(ours, theirs, "SELECT * FROM t")
            assert_same(ours, theirs, "SELECT id, n FROM t WHERE weight = 3")
            assert "t_size_idx" in node.psql("EXPLAIN SELECT id FROM t WHERE weight = 3")


REFUSED = {
    "ALTER v TYPE int": "0A000",
    "ALTER id TYPE smallint": "0A000",
    "ALTER id TYPE bigint USING id + 1": "0A000",
    "ALTER n TYPE numeric(12,3)": "0A000",
    "ALTER at TYPE timestamp": "0A000",
    "ALTER n TYPE numeric(12,2), ALTER at TYPE timestamp(3)": None,
    "ALTER id DROP NOT NULL": "42P16",
    "ALTER v SET NOT NULL": "0A000",
    "DROP id": "0A000",
    "ADD c serial": "0A000",
    "ADD c timestamptz DEFAULT now()": "0A000",
    "ADD c int UNIQUE": "0A000",
    "ADD c int NOT NULL": "23502",
    "SET (topic = 'other')": "0A000",
    "SET (layout = 'hashed')": "0A000",
    "RENAME TO other": "0A000",
}


def test_what_cannot_be_done_is_refused(node):
    node.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text, n numeric(6,2), at timestamp(0)) WITH (topic = 't')"
    )
    with node.connect() as connection:
        assert {
            action: answer(connection, f"ALTER TABLE t {action}").sqlstate for action in REFUSED
        } == REFUSED


def test_an_open_snapshot_keeps_the_old_columns_and_a_running_copy_is_refused(node):
    node.execute("CREATE TABLE t (a int, b int)")
    node.copy("t", [(1, 2)])
    with node.connect(autocommit=False) as reader, node.connect() as copier:
        assert reader.execute("SELECT * FROM t").fetchall() == [(1, 2)]
        with (
            pytest.raises(psycopg.errors.SerializationFailure),
            copier.cursor().copy("COPY t FROM STDIN") as copy,
        ):
            copy.write_row((3, 4))
            node.execute("ALTER TABLE t DROP a")
        assert reader.execute("SELECT * FROM t").fetchall() == [(1, 2)]
    assert node.execute("SELECT * FROM t") == [(2,)]


def test_events_from_before_an_alteration_give_the_same_rows_on_replay(node):
    node.execute("CREATE TABLE t (id int PRIMARY KEY, old text, gone int, n numeric(6,2)) WITH (topic = 't')")
    feed(node, "t", [event("c", {"id": 1, "old": "a", "gone": 1, "n": 1})])
    wait_for_rows(node, "SELECT id FROM t", [(1,)])
    node.execute("ALTER TABLE t RENAME old TO new")
    node.execute("ALTER TABLE t DROP gone, ADD c int NOT NULL DEFAULT 7, ALTER id TYPE bigint")
    node.execute("ALTER TABLE t SET (decimals = 'string')")
    feed(node, "t", [event("c", {"id": 2**40, "new": "b", "n": "1234", "c": 8})])
    rows = [(1, "a", 1, 7), (2**40, "b", 1234, 8)]
    wait_for_rows(node, "SELECT * FROM t ORDER BY id", rows)
    node.stop()
    shutil.rmtree(node.data / "checkpoints")
    assert node.start().execute("SELECT * FROM t ORDER BY id") == rows
