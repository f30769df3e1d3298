"""Views, and indexes with expressions or predicates, against PostgreSQL."""

import os
import random

import pytest
from events import event, feed, wait_for_rows
from harness import answer, assert_same

SCHEMA = """
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TABLE t (id int PRIMARY KEY, k int, s text, doc jsonb, m mood, live bool, at timestamptz);
CREATE SCHEMA other;
CREATE TABLE other.t (id int);
"""
ROWS = [
    (
        id,
        id % 4 or None,
        "aAbB"[id % 4] + str(id % 3),
        f'{{"a": "{id % 2}", "b": "{id % 3}"}}',
        ["sad", "ok"][id % 2],
        id % 3 == 0,
        f"2024-01-01 {id}:00Z",
    )
    for id in range(1, 20)
]
VIEWS = """
CREATE VIEW v AS SELECT * FROM t WHERE id > 2
CREATE VIEW totals (key, n) AS SELECT k, count(*), 'x' AS label, max(m) = 'ok'::mood FROM v GROUP BY k
CREATE RECURSIVE VIEW counting (n) AS SELECT 1 UNION ALL SELECT n + 1 FROM counting WHERE n < 3
CREATE VIEW whole WITH (security_barrier) AS SELECT row_to_json(o)::text FROM other.t o
SET TimeZone = 'Asia/Tokyo'
CREATE VIEW other.late AS SELECT id FROM t WHERE at > '2024-01-01 20:00'
RESET TimeZone
SELECT * FROM v WHERE id IN (1, 5)
SELECT public.v.id, v IS NULL, totals.* FROM v RIGHT JOIN totals ON key = k AND id < 6
WITH t AS (SELECT 1) SELECT * FROM counting, other.late
CREATE VIEW v AS SELECT 1
CREATE TABLE v (a int)
CREATE VIEW bad AS SELECT nope FROM t
CREATE VIEW bad AS SELECT id, id FROM t
CREATE VIEW bad (p, q) AS SELECT 1
CREATE VIEW bad AS SELECT $1
CREATE VIEW nowhere.bad AS SELECT 1
CREATE OR REPLACE VIEW t AS SELECT 1
CREATE OR REPLACE VIEW counting AS SELECT 1 AS m
CREATE OR REPLACE VIEW counting AS SELECT 1.5 AS n
CREATE OR REPLACE VIEW totals AS SELECT 1 AS key
CREATE VIEW counted AS SELECT * FROM counting
CREATE OR REPLACE VIEW counting AS SELECT 7 AS n, 8 AS more
SELECT * FROM counting, counted
CREATE VIEW snake AS SELECT 1 AS n
CREATE OR REPLACE VIEW snake AS TABLE snake
TABLE snake
DROP VIEW snake
CREATE INDEX ON v (id)
DROP TABLE v
DROP VIEW t
DROP VIEW nope
DROP VIEW IF EXISTS nope
DROP VIEW v
DROP TABLE t
ALTER TABLE t DROP COLUMN s
ALTER TABLE t ALTER k TYPE bigint
ALTER TABLE t ADD COLUMN extra int DEFAULT 4
ALTER TABLE t RENAME COLUMN k TO renamed
ALTER TABLE t ADD COLUMN k text
ALTER TABLE other.t ADD COLUMN added int
SET search_path = other
RESTART
SELECT * FROM public.v, public.totals, public.whole, other.late
RESET search_path
ALTER TABLE t DROP COLUMN s CASCADE
TABLE totals
TABLE other.late
DROP VIEW counting, counted
DROP SCHEMA other CASCADE
TABLE whole
DROP TABLE t
"""
INDEXES = """
CREATE INDEX ON t (lower(s));
CREATE INDEX ON t USING hash ((doc ->> 'a'));
CREATE INDEX ON t ((id % 5) DESC, k, (k * 1.5));
CREATE INDEX live_ones ON t (at) WHERE live AND k IS NOT NULL;
CREATE UNIQUE INDEX happy ON t (at DESC) WHERE m = 'ok'::public.mood OR k IN (1, 2);
"""
SERVED = [
    ("lower(s) = 'a1'", "t_lower_idx"),
    ("lower(s) BETWEEN 'a1' AND 'b0' ORDER BY lower(s), id", "t_lower_idx"),
    ("lower(s) IS NULL AND lower(s) IN ('a', 'b')", "t_lower_idx"),
    ("upper(s) = 'A1'", None),
    ("doc ->> 'b' = '1'", None),
    ("doc ->> 'a' = '1'", "t_expr_idx"),
    ("doc ->> 'b' = '0'", None),
    ("id % 5 = 2 ORDER BY k DESC, k * 1.5 DESC, id DESC", "t_expr_k_expr1_idx"),
    ("id % 4 = 2", None),
    ("live AND k > 1", "live_ones"),
    ("live = true AND k IS NOT NULL ORDER BY at, id", "live_ones"),
    ("live", None),
    ("m = 'sad'", None),
    ("m = 'ok' AND at > '2024-01-01 05:00Z'", "happy"),
    ("m = 'ok'", "happy"),
    ("k = 3", None),
    ("k = 2", "happy"),
    ("k IN (2, 3)", None),
]


@pytest.fixture
def loaded(node, postgres):
    for server in node, postgres:
        server.run_psql(stdin=SCHEMA)
        server.copy("t", ROWS)
        server.copy("other.t", [(1,)])
    return node, postgres


def plan_of(connection, sql):
    return "\n".join(line for (line,) in answer(connection, f"EXPLAIN {sql}").rows)


@pytest.mark.parametrize("checkpoint", [False, True])
def test_views_follow_postgres_through_a_restart(loaded, checkpoint):
    node, postgres = loaded
    before, after = VIEWS.strip().split("\nRESTART\n")
    for script in before, f"SET search_path = other\n{after}":
        with node.connect() as ours, postgres.connect() as theirs:
            for sql in script.splitlines():
                assert_same(ours, theirs, sql)
        if checkpoint:
            node.execute("CHECKPOINT")
        node.restart()


def test_a_view_has_no_rows_of_its_own(node):
    node.run_psql(stdin="CREATE TABLE t (a int); CREATE VIEW v AS TABLE t;")
    assert node.execute("SELECT table_name FROM ectype.tables") == [("t",)]
    with node.connect() as connection:
        assert answer(connection, "COPY v FROM STDIN").sqlstate == "42809"


@pytest.mark.parametrize(
    ("sql", "expected", "absent"),
    [
        ("SELECT * FROM v WHERE id = 5", "Index Cond: (id = 5)", "Seq Scan on t"),
        ("SELECT * FROM v ORDER BY id DESC LIMIT 2", "Backward", "Sort"),
        ("SELECT * FROM other.t o JOIN v USING (id)", "Index Cond: (o.id = t.id)", "Hash"),
        ("SELECT * FROM (SELECT id, count(*) FROM t GROUP BY id) s WHERE id < 3", "Index Cond", "Seq"),
        ("WITH w AS (TABLE v UNION ALL TABLE t) SELECT * FROM w WHERE id IN (1, 4)", "Index Cond", "Seq"),
        ("SELECT * FROM (SELECT id FROM t ORDER BY k, id LIMIT 3) s WHERE id = 5", "Limit", "Index Cond"),
        ("SELECT * FROM (SELECT id, rank() OVER (ORDER BY k) FROM t) s WHERE id = 6", "Window", "Index Cond"),
    ],
)
def test_conditions_reach_the_tables_of_a_view(loaded, sql, expected, absent):
    with loaded[0].connect() as ours, loaded[1].connect() as theirs:
        assert_same(ours, theirs, "CREATE VIEW v AS SELECT * FROM t WHERE k > 0")
        assert assert_same(ours, theirs, sql).sqlstate is None
        plan = plan_of(ours, sql)
        assert expected in plan and absent not in plan, plan


def test_indexes_serve_just_the_queries_that_match(loaded):
    node, postgres = loaded
    for server in loaded:
        server.run_psql(stdin=INDEXES + "ALTER TABLE t ADD COLUMN extra int DEFAULT 1;")
    for restarts in range(3):
        with node.connect() as ours, postgres.connect() as theirs:
            for condition, index in SERVED:
                sql = f"SELECT * FROM t WHERE {condition}"
                assert_same(ours, theirs, sql)
                plan = plan_of(ours, sql)
                assert (f"using {index} " if index else "Seq Scan") in plan and "Sort" not in plan, plan
        if restarts == 1:
            node.execute("CHECKPOINT")
        for server in loaded:
            server.copy(
                "t", [(100 + restarts, 2, "A1", '{"a": 1}', "ok", True, f"2025-01-0{restarts + 1}", 2)]
            )
        node.restart()


def test_definitions_of_indexes(loaded):
    statements = [
        "CREATE INDEX ON t ((at::date))",
        "CREATE INDEX ON t (id) WHERE at > now()",
        "CREATE INDEX ON t ((nope + 1))",
        "CREATE INDEX ON t (((SELECT 1)))",
        "CREATE INDEX ON t (max(id))",
        "CREATE INDEX ON t (generate_series(1, id))",
        "CREATE INDEX ON t ((doc::json))",
        "CREATE INDEX ON t (id) WHERE k",
        "CREATE INDEX by_length ON t (length(s)) WHERE k > 1",
        "ALTER TABLE t RENAME COLUMN s TO words",
        "ALTER TABLE t DROP COLUMN doc",
        "SELECT id FROM t WHERE length(words) = 2 AND k > 1",
        "ALTER TABLE t DROP COLUMN k",
        "DROP INDEX by_length",
    ]
    with loaded[0].connect() as ours, loaded[1].connect() as theirs:
        for sql in statements:
            assert_same(ours, theirs, sql)


def test_indexes_follow_events_even_where_an_expression_fails(node):
    choose, model, events = random.Random(int(os.environ.get("ECTYPE_SEED", "1"))), {}, []
    for _ in range(600):
        id, k = choose.randrange(40), choose.choice([None, None, 0, 1, 2, 3, 4])
        if k is None:
            model.pop(id, None)
        else:
            model[id] = k
        events.append(event("d", before={"id": id}) if k is None else event("u", {"id": id, "k": k}))
    model[99] = 0
    feed(node, "e", events[:300])
    node.execute("CREATE TABLE e (id int PRIMARY KEY, k int) WITH (topic = 'e')")
    node.run_psql(stdin="CREATE INDEX ON e ((12 / k)); CREATE INDEX ON e (id) WHERE k % 2 = 1;")
    feed(node, "e", [*events[300:], event("c", {"id": 99, "k": 0})])
    wait_for_rows(node, "SELECT id, k FROM e ORDER BY id", sorted(model.items()))
    with node.connect() as connection:
        for condition, wanted in ("12 / k < 5", {3, 4}), ("k % 2 = 1", {1, 3}):
            sql = f"SELECT id FROM e WHERE {condition}"
            assert "Index Scan" in plan_of(connection, sql)
            assert sorted(node.execute(sql)) == sorted((id,) for id, k in model.items() if k in wanted)
        assert answer(connection, "SELECT id FROM e WHERE 12 / k IS NULL").sqlstate == "22012"
