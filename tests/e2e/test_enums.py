"""Enums are declared, read, ordered and kept as PostgreSQL's are. Only their OIDs differ."""

import contextlib

import pytest
from harness import answer
from samples import Pair

ROWS = [
    (1, "ok", "{ok,sad}"),
    (2, "very happy", "{sad}"),
    (3, "sad", "{NULL}"),
    (4, None, "{}"),
    (5, "ok", None),
]
QUERIES = [
    "SELECT * FROM people ORDER BY m DESC, id",
    "SELECT id FROM people ORDER BY ms",
    "SELECT id FROM people WHERE m > 'sad' ORDER BY m, id",
    "SELECT id FROM people WHERE m IN ('ok', 'sad'::public.mood) OR ms = '{sad}' ORDER BY id",
    "SELECT m, count(*) FROM people GROUP BY m ORDER BY 1",
    "SELECT min(m), max(m), max(ms), count(DISTINCT m) FROM people",
    "SELECT a.id, b.id FROM people a JOIN people b USING (m) ORDER BY 1, 2",
    "SELECT m::text, m || '!', concat(m, ms), ms::text[]::mood[], coalesce(m, 'sad') FROM people ORDER BY id",
    "SELECT m FROM people UNION SELECT 'ok' ORDER BY 1",
    "SELECT 'ok'::text::mood, '{ok}'::mood[]",
]
ERRORS = [
    "SELECT 'OK'::mood",
    "SELECT m = 'ok'::text FROM people",
    "SELECT m = 'ok'::other FROM people",
    "SELECT m::other FROM people",
    "SELECT coalesce(m, 'ok'::other) FROM people",
    "SELECT m::int FROM people",
    "SELECT upper(m) FROM people",
    "SELECT NULL::mood(1)",
    "CREATE TYPE mood AS ENUM ()",
    "CREATE TYPE people AS ENUM ()",
    "CREATE TYPE twice AS ENUM ('a', 'a')",
    "CREATE TYPE nowhere.mood AS ENUM ()",
    "DROP TYPE mood",
    "DROP TYPE missing",
]


def outcomes(connection, statements):
    return [(got.sqlstate, got.rows) for got in (answer(connection, sql) for sql in statements)]


@pytest.fixture
def pair(node, postgres):
    with contextlib.closing(Pair(node, postgres)) as opened:
        opened.execute("CREATE TYPE mood AS ENUM ('sad', 'ok', 'very happy')")
        opened.execute("CREATE TYPE other AS ENUM ('ok')")
        opened.execute("CREATE TABLE people (id int PRIMARY KEY, m mood DEFAULT 'ok'::mood, ms mood[])")
        opened.execute("CREATE INDEX ON people (m)")
        node.copy("people", ROWS)
        postgres.copy("people", ROWS)
        yield opened


def test_same_as_postgres(pair):
    got = outcomes(pair.ours, QUERIES + ERRORS)
    assert got == outcomes(pair.theirs, QUERIES + ERRORS)
    assert [bool(rows) for _, rows in got] == [True] * len(QUERIES) + [False] * len(ERRORS)


def test_parameters_take_the_type(pair):
    sql = "SELECT id FROM people WHERE m = $1 ORDER BY id"
    assert answer(pair.ours, sql, ["ok"]).rows == [("1",), ("5",)]
    oid = answer(pair.ours, "SELECT m FROM people").columns[0][1]
    assert pair.ours.pgconn.exec_params(sql.encode(), [b"sad"], [oid], [1]).get_value(0, 0) == b"3"


def test_schemas_hold_types(pair):
    steps = [
        *[
            "CREATE SCHEMA s",
            "CREATE TYPE s.mood AS ENUM ('x')",
            "CREATE TABLE s.t (m s.mood)",
            "DROP SCHEMA s",
        ],
        *["SELECT 'x'::mood", "SET search_path = s, public", "SELECT 'x'::mood", "SELECT 'ok'::other"],
        *[
            "DROP SCHEMA s CASCADE",
            "SELECT 'x'::mood",
            "DROP TYPE IF EXISTS other, missing",
            "SELECT 'ok'::other",
        ],
        *["DROP TABLE people", "DROP TYPE mood", "CREATE TYPE mood AS ENUM ('x')", "SELECT 'x'::mood"],
    ]
    assert outcomes(pair.ours, steps) == outcomes(pair.theirs, steps)


@pytest.mark.parametrize("checkpoint", [False, True])
def test_types_keep_their_oids_through_a_crash(pair, node, checkpoint):
    pair.execute("CREATE TYPE dropped AS ENUM ()")
    pair.execute("DROP TYPE dropped")
    queries = [*QUERIES, "SELECT 'ok'::other", "SELECT NULL::dropped"]
    before = [answer(pair.ours, sql) for sql in queries]
    if checkpoint:
        node.execute("CHECKPOINT")
    node.kill()
    with node.start().connect() as connection:
        assert [answer(connection, sql) for sql in queries] == before
