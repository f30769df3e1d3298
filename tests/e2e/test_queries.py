"""Queries against PostgreSQL: the rows, the names and types of the columns, and the SQLSTATE."""

import os
import random
import re
from pathlib import Path

import psycopg
import pytest
from harness import answer, assert_same

LINES = [
    line
    for name in ("queries.sql", "language.sql")
    for line in (Path(__file__).parent / name).read_text().splitlines()
]
QUERIES = [line for line in LINES if line and not line.startswith("--")]
ENDLESS = "WITH RECURSIVE r(n) AS (SELECT 1::int8 UNION {} SELECT n + 1 FROM r)"
RECORD_OIDS = {2249, 2287}
SCHEMA = """
CREATE TABLE a (id int PRIMARY KEY, k int, n numeric, f float8, s text, c char(3));
CREATE INDEX ON a (k DESC, n);
CREATE TABLE b (id bigint, part smallint, k int, v varchar(5), d date, PRIMARY KEY (id, part));
CREATE INDEX ON b USING hash (v);
CREATE TABLE loose (x int, y text);
CREATE TABLE empty (id int PRIMARY KEY, k int);
CREATE SCHEMA other;
CREATE TABLE other.a (id int PRIMARY KEY, z text);
"""
ROWS = {
    "a": [
        (1, 10, "1.0", "0", "one", "x"),
        (2, 10, "1.00", "-0", "two", "x "),
        (3, 20, "2.5", "NaN", "", "y"),
        (4, None, None, None, None, None),
        (5, 30, "NaN", "1.5", "it's", "zz"),
        (-6, 20, "-7", "-Infinity", "É", "y"),
    ],
    "b": [
        (1, 1, 10, "p", "2024-01-01"),
        (1, 2, 10, "q", "2024-02-29"),
        (2, 1, None, "p", None),
        (3, 1, 20, None, "1999-12-31"),
        (7, 1, 40, "r", "infinity"),
    ],
    "loose": [(1, "u"), (1, "u"), (2, None), (None, "w")],
    "other.a": [(1, "elsewhere")],
}


@pytest.fixture(scope="module")
def both(module_node, module_postgres):
    for server in module_node, module_postgres:
        server.run_psql(stdin=SCHEMA)
        for table, rows in ROWS.items():
            server.copy(table, rows)
    with module_node.connect() as ours, module_postgres.connect() as theirs:
        yield ours, theirs


@pytest.mark.parametrize("sql", QUERIES)
def test_same_as_postgres(both, sql):
    for _ in "planned", "cached":
        assert_same(*both, sql, ordered=sql.endswith("--ordered"))


def test_every_plan_can_be_explained(both):
    for sql in QUERIES:
        assert answer(both[0], sql).sqlstate or answer(both[0], f"EXPLAIN {sql}").rows, sql


@pytest.mark.parametrize(
    "variants",
    [
        [
            "SELECT id, k FROM a ORDER BY 1, 2",
            "SELECT id, k FROM a ORDER BY 2, 1",
            "SELECT id, k FROM a ORDER BY 3, 1",
        ],
        [
            f"SELECT {n}"
            for n in (1, 2147483647, 2147483648, 9223372036854775807, 9223372036854775808, 1.5, "007", "1e2")
        ],
        [
            f"SELECT -{n}"
            for n in (1, 0, 2147483648, 2147483649, 9223372036854775808, 9223372036854775809, 0.0, "(3)")
        ],
        ["SELECT 5 -3", "SELECT 5 -4", "SELECT - - 3", "SELECT - - 4", "SELECT -3::text", "SELECT -4::int2"],
        [f"SELECT k + {a} FROM a GROUP BY k + {b} ORDER BY 1" for a, b in [(1, 1), (2, 2), (2, 3), (1, 1)]],
        [f"SELECT sum(k + {a}), sum(k + {b}) FROM a" for a, b in [(1, 1), (1, 2), (3, 3), (3, 4)]],
        [f"SELECT 1.2345::numeric({p},{s})" for p, s in [(5, 1), (5, 3), (1, 1)]],
        [f"SELECT {n}, {n} + 1" for n in ("007", "010", "-012", "-00", "00", "0.50", "00.5", "003000000000")],
        [f"SELECT s FROM a ORDER BY {n}, id" for n in ("01", "02")],
        ["SELECT 1::float(10)", "SELECT 1::float(40)"],
        [f"SELECT s FROM a WHERE s = '{s}'" for s in ("one", "it''s", "", "É", "-- /* ")],
        [f"SELECT s FROM a WHERE id = '{n}'" for n in (1, "one", 2, 3000000000)],
        [
            "SELECT 'a'\n'b'",
            "SELECT 'a' 'b'",
            "SELECT 'c'\n'd'",
            r"SELECT E'\''",
            "SELECT $$'$$",
            "SELECT $$1$$",
        ],
        [
            "SELECT 1 a",
            "SELECT 1a",
            "SELECT 1 /* x */ + 2",
            "SELECT 1 /* x + 2",
            "SELECT 1 -- + 2",
            'SELECT 1 "1"',
        ],
        ["SELECT U&'d!0061' UESCAPE '!'", "SELECT U&'d!0061' UESCAPE '?'"],
        [f"SELECT id FROM a ORDER BY id LIMIT {n} OFFSET {m}" for n, m in [(1, 0), (2, 3), (0, 0), (9, 9)]],
        [f"SELECT 1 / {n} FROM empty" for n in (1, 0, 2)],
        [f"SELECT extract('{unit}' FROM d) FROM b ORDER BY id, part" for unit in ("year", "day")],
    ],
)
def test_a_cached_plan_serves_only_its_own_kind(both, variants):
    for sql in variants * 2:
        assert_same(*both, sql)


@pytest.mark.parametrize(
    ("sql", "params"),
    [
        ("SELECT $1", ["x"]),
        ("SELECT id FROM a WHERE id = $1 OR c = $2 OR n > $3", [1, "y", 2]),
        ("SELECT id FROM b WHERE v LIKE $1 AND id IN ($2, $3) LIMIT $4", ["q", 1, 2, 5]),
        ("SELECT id FROM a WHERE id = $1", [None]),
        ("SELECT id FROM a WHERE id BETWEEN $1 AND $1 + 1", [2]),
        ("SELECT $1 IN (1, 2), $2 BETWEEN 1 AND 3", [2, 5]),
        ("SELECT $1 IS NULL", [1]),
        ("SELECT $2::int", [1, 2]),
        ("SELECT id FROM a WHERE $1 IS NULL OR id = $1", [1]),
        ("SELECT id FROM a WHERE id = $1 OR s = $1", [1]),
        ("SELECT coalesce($1, k), CASE WHEN $2 THEN $3 ELSE 1.5 END FROM a", [0, "t", "2.50"]),
        ("SELECT id FROM a WHERE id = ANY ($1) AND s <> ALL ($2)", ["{1,2}", "{two}"]),
        ("SELECT (ARRAY[$1, 2])[$2], g FROM generate_series(1, $3) g", [7, 1, 2]),
        ("SELECT sum(k) OVER (ORDER BY id RANGE $1 PRECEDING), lag(s, $2) OVER (ORDER BY id) FROM a", [1, 2]),
        ("SELECT $1 UNION SELECT id FROM a", [9]),
        ("SELECT k + $1, count(*) FROM a GROUP BY k + $1", [1]),
    ],
)
def test_parameter_types_are_inferred(both, sql, params):
    assert_same(*both, sql, params)
    described = []
    for connection in both:
        connection.pgconn.prepare(b"", sql.encode())
        result = connection.pgconn.describe_prepared(b"")
        described.append([result.param_type(i) for i in range(result.nparams)])
    assert described[0] == described[1]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT c, v, c::char(2), c::bpchar FROM a JOIN b USING (k)",
        "SELECT coalesce(c, c), CASE WHEN k > 1 THEN c ELSE c END FROM a",
        "SELECT *, (SELECT v FROM b LIMIT 1) FROM (SELECT c FROM a) s",
        "SELECT c FROM a UNION SELECT c FROM a",
    ],
)
def test_columns_have_postgres_typmods_and_origins(both, sql):
    results = [connection.pgconn.exec_(sql.encode()) for connection in both]
    ours, theirs = ([(r.fmod(i), r.ftablecol(i)) for i in range(r.nfields)] for r in results)
    assert ours == theirs != []


@pytest.mark.parametrize(
    "sql", ["SELECT 'é', nope FROM a", "SELECT 'é' FROM FROM", "SELECT 1 FROM a WHERE id = 'é'"]
)
def test_errors_point_at_their_cause(both, sql):
    field = psycopg.pq.DiagnosticField.STATEMENT_POSITION
    ours, theirs = (connection.pgconn.exec_(sql.encode()).error_field(field) for connection in both)
    assert ours == theirs is not None


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT ctid FROM a",
        'SELECT s COLLATE "und-x-icu" FROM a',
        "SELECT * FROM pg_proc",
        "EXPLAIN (FORMAT json) SELECT 1",
        "SELECT last_value(k) OVER (ORDER BY k ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING EXCLUDE TIES) FROM a",
        "SELECT nth_value(k, 2) OVER (ROWS BETWEEN 1 FOLLOWING AND 3 FOLLOWING EXCLUDE TIES) FROM a",
    ],
)
def test_what_is_not_built_is_refused(both, sql):
    assert answer(both[0], sql).sqlstate == "0A000"


@pytest.mark.parametrize(
    ("sql", "expected", "absent"),
    [
        ("SELECT * FROM a WHERE id = 3", ["Index Scan using a_pkey on a", "Index Cond: (id = 3)"], "Filter"),
        ("SELECT * FROM a WHERE k = 1 AND n > 2 ORDER BY n", ["using a_k_n_idx"], "Sort"),
        ("SELECT * FROM a WHERE id IN (1, 2) ORDER BY id DESC", ["Index Scan Backward using a_pkey"], "Sort"),
        ("SELECT * FROM a WHERE id = ANY ('{1,2}')", ["Index Cond: (id = ANY ('{1,2}'))"], "Filter"),
        ("SELECT rank() OVER (ORDER BY k DESC) FROM a", ["WindowAgg", "using a_k_n_idx"], "Sort"),
        ("SELECT * FROM b WHERE (id, part) > (1, 1)", ["Index Cond: (id >= 1)"], "Seq"),
        ("SELECT * FROM a ORDER BY k DESC LIMIT 1", ["using a_k_n_idx"], "Sort"),
        ("SELECT * FROM b WHERE v = 'p'", ["using b_v_idx"], "Filter"),
        ("SELECT * FROM b WHERE v > 'p' ORDER BY d", ["Seq Scan on b", "Sort Key: d"], "Index"),
        ("SELECT * FROM b JOIN a ON a.id = b.k WHERE b.id = 1", ["using b_pkey", "using a_pkey"], "Seq Scan"),
        ("SELECT * FROM loose l JOIN loose r ON l.x = r.x", ["Hash Lookup"], "Index"),
    ],
)
def test_explain_shows_the_way_in(both, sql, expected, absent):
    plan = "\n".join(line for (line,) in answer(both[0], f"EXPLAIN {sql}").rows)
    assert all(part in plan for part in expected), plan
    assert absent not in plan, plan


DEEP = {
    "sum": lambda n: "SELECT " + "+".join(["1"] * n),
    "signs": lambda n: "SELECT " + "+-" * (n // 2) + "id FROM a",
    "calls": lambda n: "SELECT " + "abs(" * n + "1" + ")" * n,
    "subqueries": lambda n: "SELECT " + "(SELECT " * n + "1" + ")" * n,
    "from": lambda n: "SELECT id FROM (" * n + "SELECT id FROM a" + " ORDER BY abs(id)) s" * n,
    "exists": lambda n: "SELECT " + "EXISTS (SELECT FROM loose WHERE " * n + "true" + ")" * n,
    "not": lambda n: "SELECT " + "NOT " * n + "true",
    "case": lambda n: "SELECT " + "CASE WHEN true THEN " * n + "1" + " END" * n,
    "is": lambda n: "SELECT 1" + " IS NULL" * n,
    "casts": lambda n: "SELECT 1" + "::int" * (n // 2),
    "union": lambda n: " UNION ".join(["SELECT 1, 2"] * n),
}


@pytest.mark.parametrize("shape", DEEP)
def test_depth_is_bounded(both, shape):
    assert assert_same(*both, DEEP[shape](300), ordered=False).rows
    assert answer(both[0], DEEP[shape](990)).sqlstate is None
    assert answer(both[0], DEEP[shape](100_000)).sqlstate == "54001"


def test_statements_that_grow_exponentially_are_refused(both):
    between = "SELECT " + "(" * 60 + "true" + " BETWEEN true AND true)" * 60
    doubling = "".join(f", t{i + 1} AS (SELECT * FROM t{i} UNION SELECT * FROM t{i})" for i in range(60))
    chain = "".join(f", t{i + 1} AS (TABLE t{i})" for i in range(3000))
    for sql in between, f"WITH t0 AS (SELECT 1){chain} TABLE t3000":
        assert answer(both[0], sql).sqlstate == "54001"
    assert answer(both[0], f"WITH t0 AS (SELECT 1){doubling} TABLE t60").rows == [("1",)]


@pytest.mark.parametrize(
    ("setting", "sql", "sqlstate"),
    [
        ("statement_timeout = 50", "SELECT count(*) FROM generate_series(1, 1e15::int8)", "57014"),
        ("statement_timeout = 50", f"{ENDLESS.format('ALL')} SELECT count(*) FROM r", "57014"),
        ("ectype.statement_memory = '1MB'", f"{ENDLESS.format('')} SELECT count(*) FROM r", "53200"),
        (
            "ectype.statement_memory = '1MB'",
            f"{ENDLESS.format('ALL')} SELECT FROM r, r s WHERE s.n < r.n - r.n",
            "53200",
        ),
        ("ectype.statement_memory = '1MB'", f"{ENDLESS.format('ALL')} TABLE r OFFSET 100000 LIMIT 1", None),
        (
            "ectype.statement_memory = '1MB'",
            "SELECT count(*) OVER () FROM generate_series(1, 1e9::int)",
            "53200",
        ),
    ],
)
def test_endless_rows_meet_the_limits(module_node, setting, sql, sqlstate):
    with module_node.connect() as connection:
        connection.execute(f"SET {setting}")
        assert answer(connection, sql).sqlstate == sqlstate


def test_long_frames_are_not_quadratic(both):
    """Row by row, this would take 40 billion steps, and more time than a test is given."""
    frame = "OVER (ORDER BY g ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)"
    windows = f"SELECT sum(g) {frame} s, min(g) {frame} m FROM generate_series(1, 200000) g"
    sql = f"SELECT sum(s), sum(m) FROM ({windows}) w"
    assert answer(both[0], sql).rows == [(str(sum(g * g for g in range(200001))), str(sum(range(200001))))]


@pytest.mark.parametrize(
    ("template", "item"),
    [
        ("SELECT ARRAY[{}]", "generate_series(1, {})"),
        ("SELECT ARRAY[{}] FROM a", "sum(k + {})"),
        ("SELECT ARRAY[{}] FROM a", "lag(k, {}) OVER ()"),
        ("SELECT ARRAY[{}] FROM a", "rank() OVER (ORDER BY k + {})"),
        ("SELECT FROM a GROUP BY {}", "k + {}"),
    ],
)
def test_wide_statements_are_refused(both, template, item):
    assert answer(both[0], template.format(", ".join(map(item.format, range(2000))))).sqlstate == "54011"


def test_long_lists_are_not_deep(both):
    assert_same(*both, f"SELECT id FROM a WHERE id IN ({','.join(map(str, range(-20000, 3)))})")
    assert_same(*both, "SELECT id FROM a WHERE " + " OR ".join(f"k = {n}" for n in range(3000)))


def test_a_prepared_statement_follows_definitions_and_the_search_path(node):
    node.run_psql(stdin="CREATE TABLE t (a int); CREATE SCHEMA s; CREATE TABLE s.t (a int);")
    node.copy("t", [(1,)])
    node.copy("s.t", [(2,)])
    with node.connect() as connection:
        connection.pgconn.prepare(b"q", b"SELECT a FROM t WHERE a > 0")

        def run():
            return connection.pgconn.exec_prepared(b"q", [])

        assert run().get_value(0, 0) == b"1"
        node.execute("CREATE INDEX ON t (a)")
        assert run().get_value(0, 0) == b"1"
        connection.execute("SET search_path = s")
        assert run().get_value(0, 0) == b"2"
        node.run_psql(stdin="DROP TABLE s.t; CREATE TABLE s.t (a bigint);")
        assert b"must not change result type" in run().error_message


def test_mangled_queries_get_postgres_answer_or_an_error(both):
    """Swapping tokens among the cases makes queries that nobody would think of. Most are wrong."""
    choose = random.Random(int(os.environ.get("ECTYPE_SEED", "1")))
    cases = [re.findall(r"'[^']*'|[\w.]+|[<>=!|:]+|\S", sql.removesuffix("--ordered")) for sql in QUERIES]
    # With these, the answer can depend on the plan or the clock, or be endless.
    unsteady = (
        r"LIMIT|OFFSET|FETCH|DISTINCT|OVER|RECURSIVE|_agg|current_date|clock_|generate_series|ARRAY \( SELECT"
    )
    cases = [case for case in cases if not re.search(unsteady, " ".join(case))]
    answered = 0
    for _ in range(6000):
        tokens, donor = list(choose.choice(cases)), choose.choice(cases)
        place, source = choose.randrange(len(tokens)), choose.randrange(len(donor))
        tokens[place : place + choose.choice([0, 1, 1, 1, 2])] = donor[
            source : source + choose.choice([0, 1, 1, 3])
        ]
        sql = " ".join(tokens)
        ours = answer(both[0], sql)
        # Two known differences: the type of a table's rows, and joins that PostgreSQL cannot plan.
        differs = {oid for _, oid in ours.columns} & RECORD_OIDS or (
            "FULL" in tokens and "FULL JOIN is only supported" in answer(both[1], sql).message
        )
        if ours.sqlstate is None and not differs:
            assert_same(*both, sql, ordered=False)
            answered += 1
    assert answered > 300
