"""--topic-prefix: tables are made from the schemas of events, and follow the source's columns."""

import base64
import decimal
import shutil

import psycopg
import pytest
from events import Kafka, event, feed, wait_for_rows
from harness import answer, wait_until


def field(name, kind="int32", optional=True, **more):
    return {"type": kind, "optional": optional, "field": name} | more


def numeric(name, precision, scale):
    parameters = {"scale": str(scale), "connect.decimal.precision": str(precision)}
    return field(name, "bytes", parameters=parameters) | {"name": "org.apache.kafka.connect.data.Decimal"}


def enum(name, labels):
    return field(name, "string", parameters={"allowed": labels}) | {"name": "io.debezium.data.Enum"}


def unscaled(number):
    return base64.b64encode(number.to_bytes(8, signed=True)).decode()


ID, NOTE = field("id", optional=False), field("note", "string")


def change(fields, *values, op="c", key=1, **source):
    """A message with schemas. The first `key` fields are the key."""
    row = dict(zip((each["field"] for each in fields), values, strict=True))
    payload = event(op, row)
    payload["source"] |= source
    rows = [{"type": "struct", "fields": fields, "field": name} for name in ("before", "after")]
    return (
        {"schema": {"type": "struct", "fields": fields[:key]}, "payload": dict(list(row.items())[:key])},
        {"schema": {"type": "struct", "fields": rows}, "payload": payload},
    )


def expect(node, table, rows):
    def exists():
        try:
            return node.execute(f"EXPLAIN SELECT 1 FROM {table}")
        except psycopg.errors.UndefinedTable:
            return False
        except psycopg.errors.ObjectNotInPrerequisiteState:
            return True

    wait_until(exists, table)
    wait_for_rows(node, f"SELECT * FROM {table} ORDER BY id", rows)


def replay(node):
    """Starts again with nothing but the logs."""
    node.kill()
    shutil.rmtree(node.data / "checkpoints")
    return node.start()


def tables(node):
    return node.psql("SELECT DISTINCT topic FROM ectype.tables WHERE topic IS NOT NULL ORDER BY 1").split()


def reject(node):
    return wait_until(lambda: node.psql("SELECT * FROM ectype.rejects"), "a reject")


@pytest.fixture
def node(start_node):
    return start_node("--topic-prefix", "shop")


@pytest.mark.race
def test_topics_are_found_at_the_start_and_later(node):
    node.stop()
    one = [change([ID, NOTE], 1, "a")]
    for topic in (
        "shop",
        "shop.message",
        "shopping.public.t",
        "other.public.t",
        "shop.a.b.c.d",
        "shop.public.t",
    ):
        feed(node, topic, one)
    feed(node, "shop.sales.Order_Lines", [({"id": 9}, None), change([ID], 1, table="Order Lines")])
    assert node.start().execute("SELECT * FROM t") == [(1, "a")]
    assert node.execute('SELECT * FROM sales."Order Lines"') == [(1,)]
    feed(node, "shop.db.dbo.late", one + [change([ID, NOTE], 1, "b", op="u")])
    expect(node, "dbo.late", [(1, "b")])
    found = ["shop.db.dbo.late", "shop.public.t", "shop.sales.Order_Lines"]
    assert tables(node) == found
    assert tables(node.restart()) == tables(replay(node)) == found
    assert node.execute("SELECT * FROM ectype.rejects") == []


def test_a_declared_table_stays_as_it_is_and_a_dropped_one_dropped(node):
    node.execute("CREATE TABLE mine (id bigint PRIMARY KEY) WITH (topic = 'shop.public.declared')")
    for name in "declared", "dropped":
        feed(node, f"shop.public.{name}", [change([ID], 1), change([ID, NOTE], 2, "b")])
    expect(node, "dropped", [(1, None), (2, "b")])
    node.execute("DROP TABLE dropped")
    for start in node.restart, lambda: replay(node):
        assert tables(start()) == ["shop.public.declared"]
        expect(node, "mine", [(1,), (2,)])


UNUSABLE = {
    "no schema": ("shop.public.t", event("c", {"id": 1})),
    "already exists": ("shop.public.taken", change([ID], 1)),
    "is reserved": ("shop.pg_catalog.t", change([ID], 1)),
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_a_topic_that_gives_no_table_is_reported(node, cause):
    topic, message = UNUSABLE[cause]
    node.execute("CREATE TABLE taken (id int)")
    feed(node, topic, [message])
    assert topic in reject(node)
    assert cause in reject(node)
    node.wait_for_log(f'no table was made for topic "{topic}"')
    assert tables(node) == []


def test_columns_are_followed_and_every_replay_agrees(node):
    wide_id, extra = field("id", "int64", False), field("extra", default=5)
    price, dearer = numeric("price", 6, 1), numeric("price", 10, 2)
    mood, moodier = enum("mood", "sad,glad"), enum("mood", "sad,calm,glad")
    history = [
        (change([ID, NOTE, price, mood], 1, "a", unscaled(15), "glad"), ["1|a|1.5|glad"]),
        (
            change([ID, extra, NOTE, price, mood], 2, None, "b", None, "sad"),
            ["1|5|a|1.5|glad", "2||b||sad"],
        ),
        (
            change([wide_id, extra, dearer, moodier], 2**40, 6, unscaled(125), "calm"),
            ["1|5|1.50|glad", "2|||sad", f"{2**40}|6|1.25|calm"],
        ),
        (
            change([wide_id, extra, dearer, moodier, NOTE], 3, 7, None, None, "new"),
            ["1|5|1.50|glad|", "2|||sad|", "3|7|||new", f"{2**40}|6|1.25|calm|"],
        ),
    ]

    def shown():
        return node.run_psql("-c", "SELECT * FROM t ORDER BY id", check=False).stdout.split()

    for turn, (message, lines) in enumerate(history):
        feed(node, "shop.public.t", [message])
        wait_until(lambda lines=lines: shown() == lines, str(lines))
        if turn == 1:
            node.execute("CHECKPOINT")
    replay_from_checkpoint = lambda: node.kill() or node.start()  # noqa: E731
    for start in replay_from_checkpoint, lambda: replay(node):
        start()
        assert shown() == lines

    # The control log now has a statement about columns that the first events know nothing of.
    node.execute("CREATE INDEX ON t (note)")
    for start in replay_from_checkpoint, node.restart, lambda: replay(node):
        start()
        assert shown() == lines
        assert node.execute("SELECT id FROM t WHERE note = 'new'") == [(3,)]
        assert node.psql("SELECT mood FROM t WHERE mood IS NOT NULL ORDER BY mood") == "sad\ncalm\nglad"


def test_widened_values_are_the_same_on_replay(node):
    day = field("at") | {"name": "io.debezium.time.Date"}
    moment = field("at", "int64") | {"name": "io.debezium.time.MicroTimestamp"}
    before = [ID, field("ratio", "float"), day, field("n")]
    after = [ID, field("ratio", "double"), moment, numeric("n", 12, 2)]
    feed(node, "shop.public.t", [change(before, 1, 0.1, 1, 3), change(after, 2, None, None, None)])
    node.wait_for_log("made table")
    wait_for_rows(node, "SELECT count(*) FROM t", [(2,)])
    node.execute("CREATE INDEX ON t (n)")
    for _ in range(2):
        assert node.psql("SELECT * FROM t WHERE id = 1") == "1|0.10000000149011612|1970-01-02 00:00:00|3.00"
        replay(node)


def test_a_default_of_zero_is_taken_only_if_it_cannot_be_a_function(node):
    flag, count = field("flag", "boolean", False, default=False), field("n", optional=False, default=0)
    feed(node, "shop.public.t", [change([ID], 1), change([ID, flag, count], 2, True, 0)])
    expect(node, "t", [(1, False, 0), (2, True, 0)])


STOPS = {
    "may or may not be a rename": (
        change([ID, field("remark", "string")], 2, "b"),
        "RENAME note TO remark",
        [(1, "a"), (2, "b")],
    ),
    "does not say what its earlier rows have": (
        change([ID, NOTE, field("n", optional=False, default=0)], 2, "b", 7),
        "ADD n numeric DEFAULT 0",
        [(1, "a", decimal.Decimal(0)), (2, "b", decimal.Decimal(7))],
    ),
    "from text to integer": (change([ID, field("note")], 2, 3), None, None),
    "primary key has changed": (change([ID, NOTE | {"optional": False}], 2, "b", key=2), None, None),
}


@pytest.mark.parametrize("cause", STOPS)
def test_a_change_that_cannot_be_followed_stops_the_table_until_it_is_explained(node, cause):
    message, fix, rows = STOPS[cause]
    feed(node, "shop.public.t", [change([ID, NOTE], 1, "a")])
    expect(node, "t", [(1, "a")])
    feed(node, "shop.public.t", [message])
    assert cause in reject(node)
    assert node.execute("SELECT * FROM t") == [(1, "a")]
    if fix:
        node.execute(f"ALTER TABLE t {fix}")
        node.execute("CALL ectype.resume()")
        expect(node, "t", rows)
        expect(replay(node), "t", rows)


@pytest.mark.slow
def test_on_kafka_a_partition_that_lags_does_not_change_the_table_back(start_node, kafka):
    broker, extra = Kafka(kafka), field("extra", default=5)
    topic = broker.topic(2, "found.public.t")
    broker.send(topic, [change([ID, extra], 2, 6, ts_ms=20)], partition=0)
    broker.send(topic, [change([ID], 1, ts_ms=10)], partition=1)
    node = start_node("--kafka", kafka, "--topic-prefix", "found")
    assert node.execute("SELECT * FROM t ORDER BY id") == [(1, 5), (2, 6)]
    broker.send(topic, [change([ID], 3, ts_ms=15)], partition=1)
    expect(node, "t", [(1, 5), (2, 6), (3, 5)])
    broker.send(broker.topic(1, "found.other.late"), [change([ID], 1)])
    expect(node, "other.late", [(1,)])
    expect(replay(node), "t", [(1, 5), (2, 6), (3, 5)])


SOURCE_CHANGES = [
    "ALTER TABLE t ADD word varchar(5) NOT NULL DEFAULT 'abc', ADD flag bool DEFAULT false, ADD nothing date",
    "ALTER TABLE t ALTER id TYPE bigint, ALTER price TYPE numeric(10,3), ALTER word TYPE varchar(9)",
    "ALTER TABLE t DROP note, ALTER word DROP NOT NULL",
    "ALTER TABLE t ADD note numeric(4,2) DEFAULT 1.5",
    "ALTER TABLE t RENAME price TO cost",
]


@pytest.mark.slow
def test_a_real_source_is_followed_through_its_alterations(debezium, postgres, start_node):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, note text, price numeric(6,2))")
    postgres.execute("INSERT INTO t VALUES (0, 'first', 1.25)")
    node = start_node("--kafka", debezium.kafka, "--topic-prefix", debezium.follow_postgres(postgres))

    def agrees():
        with node.connect() as ours, postgres.connect() as theirs:
            return answer(ours, "SELECT * FROM t ORDER BY id") == answer(
                theirs, "SELECT * FROM t ORDER BY id"
            )

    for number, statement in enumerate(SOURCE_CHANGES, 1):
        wait_until(agrees, f"the source before {statement}")
        postgres.execute(
            f"INSERT INTO t (id) VALUES (-{number}); {statement}; INSERT INTO t (id) VALUES ({number})"
        )
    assert "rename" in reject(node)
    node.execute(statement)
    node.execute("CALL ectype.resume()")
    wait_until(agrees, "the renamed column")
    replay(node)
    wait_until(agrees, "the replay")


def test_the_catalogs_show_what_was_discovered(node):
    table = "sales." + "t" * 60  # too long to have a key named after it
    feed(node, f"shop.{table}", [change([ID, enum("mood", "sad,glad")], 1, "glad")])
    expect(node, table, [(1, "glad")])
    labels = """SELECT attname, typnamespace::regnamespace, enumlabel FROM pg_attribute
        JOIN pg_type t ON t.oid = atttypid JOIN pg_enum ON enumtypid = t.oid ORDER BY enumsortorder"""
    assert node.psql(labels).split() == ["mood|sales|sad", "mood|sales|glad"]
    key = "SELECT conname = 'pkey_' || oid, conrelid::regclass, pg_get_constraintdef(oid) FROM pg_constraint"
    assert node.psql(key) == f"t|{table}|PRIMARY KEY (id)"
