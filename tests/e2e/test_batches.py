"""Scans that go a column at a time, and sorts, on rows of every stored shape."""

import contextlib
import datetime
import decimal
import random

import pgwire
import pytest
from harness import assert_same

COLUMNS = (
    "id int, part text, big bigint, price numeric, tag char(3), note text, at timestamp, ok bool, x float8"
)
WIDE = ", ".join(f"w{n} int" for n in range(70))
# Both ends of each length that a stored or a printed integer can have.
EDGES = [
    sign * base**n + step
    for base, most in [(2, 62), (10, 18)]
    for n in range(most + 1)
    for sign in (1, -1)
    for step in (0, -1)
]
EDGES += [2**63 - 1, -(2**63)]
PRICES = [
    "1",
    "1.0",
    "1.00",
    "-0.05",
    "0.000000001",
    "NaN",
    "Infinity",
    "1e30",
    "92233720368547758.07",
    "1e-19",
]


def make_row(n, source):
    def sometimes(value):
        """The first rows have no NULL, so that whole batches have none."""
        return None if n > 400 and source.random() < 0.15 else value

    price = source.choice(PRICES) if n % 7 == 0 and n > 200 else f"{source.randrange(-999, 99999) / 100:.2f}"
    return (
        n,
        "k" * 300 if n % 97 == 0 else source.choice(["", "a", "b", "abcdefgh", "abcdefghi"]),
        sometimes(EDGES[n % len(EDGES)]),
        sometimes(decimal.Decimal(price)),
        sometimes(source.choice(["a", "a ", "b", "é"])),
        sometimes("n" * source.choice([0, 5, 130, 130, 130, 130, 3000]) + str(n % 11)),
        sometimes(datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=n % 50)),
        sometimes(n % 3 == 0),
        sometimes(source.choice([0.0, -0.0, 1.5, float("nan")])),
    )


BOUNDS = {
    "id": ["700", "NULL::int"],
    "big": ["0", "9223372036854775807", "(-9223372036854775807 - 1)", "id"],
    "price": ["1.0", "500", "'NaN'"],
    "tag": ["'a'"],
    "part": ["'abcdefgh'", "note"],
    "at": ["'2024-01-02'"],
    "ok": ["true"],
    "x": ["0"],
}
QUERIES = [
    "SELECT * FROM t",
    "SELECT id, note FROM t WHERE id BETWEEN 100 AND 1100 ORDER BY id DESC",
    "SELECT big, note FROM t WHERE big > 1000 AND big < 1e15::int8",
    "SELECT count(*) FROM t",
    "SELECT count(*), count(late), count(w69), sum(w0), sum(w69) FROM wide WHERE w35 <> 36",
    "SELECT count(*), count(late), sum(late) FROM bare",
    "SELECT sum(big), avg(big), count(note), sum(price), max(note), sum(-id) FROM t WHERE price < 1e99",
    "SELECT count(*) FROM t WHERE 500 > price AND note LIKE '%1' AND id > 9",
    "SELECT sum(big * 2) FROM t WHERE id > 20",
    *(
        f"SELECT count(*), sum(id) FROM t WHERE {column} {operator} {bound}"
        for column, bounds in BOUNDS.items()
        for bound in bounds
        for operator in ("<", "<=", "=", ">=", ">", "<>")
    ),
    *(
        f"SELECT count(*), min(id), sum(big), avg(price), count(tag) FILTER (WHERE ok) FROM t GROUP BY {keys}"
        for keys in ("price", "x", "part", "note", "big", "tag, ok", "ok, tag, at, part, x")
    ),
    *(
        f"SELECT id FROM t {where} ORDER BY {key}, id {limit}"
        for key in ("big", "big DESC", "at DESC NULLS LAST", "note DESC", "price, part")
        for where, limit in [("", ""), ("", "LIMIT 9"), ("WHERE ok = true AND id > 5", "LIMIT 300 OFFSET 2")]
    ),
    "SELECT n, ARRAY(SELECT id FROM t ORDER BY (id * n) % 1009, id LIMIT n) FROM generate_series(0, 4) n",
]


def load(server, key, parameters=""):
    source = random.Random(1)
    server.execute(f"CREATE TABLE t ({COLUMNS}, {key}) {parameters}; CREATE INDEX ON t (big DESC)")
    server.copy("t", [make_row(n, source) for n in range(1500)])
    server.execute(f"CREATE TABLE wide (id int PRIMARY KEY, {WIDE}); CREATE TABLE bare (id int PRIMARY KEY)")
    server.copy("wide", [(n, *(None if (n + w) % 90 == 0 else n + w for w in range(70))) for n in range(200)])
    server.copy("bare", [(n,) for n in range(0, 600, 2)])
    server.execute("ALTER TABLE wide ADD late int; ALTER TABLE bare ADD late int")
    server.copy("bare", [(n, n) for n in range(301, 900, 2)])


@pytest.fixture(scope="module")
def oracle(module_postgres):
    load(module_postgres, "PRIMARY KEY (id)")
    with module_postgres.connect() as connection:
        yield connection


@pytest.mark.parametrize(
    ("key", "layout"),
    [
        ("PRIMARY KEY (id)", "sorted"),
        ("PRIMARY KEY (part, id)", "sorted"),
        ("PRIMARY KEY (id, part)", "hashed"),
        ("CHECK (true)", "sorted"),
    ],
)
def test_answers(node, oracle, key, layout):
    load(node, key, f"WITH (layout = '{layout}')")
    with node.connect() as connection:
        for sql in QUERIES:
            assert_same(connection, oracle, sql)


def test_a_sort_with_a_limit_holds_few_rows(node):
    sql = (
        "SELECT (SELECT g FROM generate_series(n, 100000) g ORDER BY -g LIMIT 1) FROM generate_series(1, 2) n"
    )
    with node.connect() as connection:
        connection.execute("SET ectype.statement_memory = '1MB'")
        assert connection.execute(sql).fetchall() == [(100000,), (100000,)]


def test_results_from_batches_are_postgresqls_bytes(node, oracle, module_postgres):
    load(node, "PRIMARY KEY (id)")
    steps = []
    for sql in [
        "SELECT * FROM t ORDER BY id",
        "SELECT price, id, id, big, tag FROM t WHERE id > 3 AND big > 0 ORDER BY id",
        "SELECT note, at FROM t WHERE id >= 10 ORDER BY id LIMIT 333 OFFSET 7",
        "SELECT id FROM t ORDER BY id DESC LIMIT 40",
        "SELECT FROM t",
        "SELECT id, late FROM bare ORDER BY id",
        "SELECT * FROM wide ORDER BY id",
    ]:
        for formats in [(), (1,)]:
            bound = pgwire.parse(sql) + pgwire.bind(results=formats)
            steps += [
                bound + pgwire.execute() + pgwire.SYNC,
                bound + pgwire.execute(limit=19) * 3 + pgwire.SYNC,
            ]
    pgwire.assert_same_replies(node, module_postgres, steps)


@pytest.mark.parametrize("layout", ["sorted", "hashed"])
def test_pipelines_whose_keys_are_looked_at_early(node, oracle, module_postgres, layout):
    load(node, "PRIMARY KEY (id)", f"WITH (layout = '{layout}')")
    statements = {
        "key": "SELECT big FROM t WHERE id = $1",
        "index": "SELECT count(*) FROM t WHERE big <= $1",
        "wrong": "SELECT $1::int, $2::int",
    }

    def pipeline(name, keys):
        reads = b"".join(pgwire.bind(key, statement=name) + pgwire.execute() for key in keys)
        return reads + pgwire.SYNC

    keys = [b"%d" % key for key in range(-5, 1600, 13)]
    steps = [b"".join(pgwire.parse(sql, name) for name, sql in statements.items()) + pgwire.SYNC]
    for name in [*statements, "missing"]:
        for odd in [b"7", None, b"x", b"", b"\xff", b" " * 100 + b"7"]:
            steps.append(pipeline(name, [*keys, odd, *keys]))
    pgwire.assert_same_replies(node, module_postgres, steps)

    with pgwire.Client(node).log_in() as client:
        client.ask(steps[0])
        node.execute("DROP TABLE t")
        assert pgwire.sqlstates(client.ask(pipeline("key", keys))) == ["42P01"]


def test_queries_that_arrive_together_get_their_own_answers(node, oracle, module_postgres):
    load(node, "PRIMARY KEY (id)")
    texts = [
        "SELECT big FROM t WHERE id = {}",
        "SELECT id FROM t WHERE id > {} ORDER BY id LIMIT 2",
        "SELECT big FROM t WHERE id = '{}x'",
        "SELEC {}",
        "SELECT {}; SELECT 1 / (id - id) FROM t",
        "",
    ]
    scripts = [[texts[(n + turn) % len(texts)].format(n * turn) for turn in range(12)] for n in range(40)]
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(pgwire.Client(node)).log_in() for _ in scripts]
        for turn in zip(*scripts, strict=True):
            for client, sql in zip(clients, turn, strict=True):
                client.send(pgwire.query(sql))
            assert [client.until() for client in clients] == pgwire.transcript(module_postgres, turn)
