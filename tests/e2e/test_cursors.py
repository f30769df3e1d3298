"""DECLARE, FETCH and MOVE; PREPARE and EXECUTE."""

import pytest
from harness import answer
from pgwire import (
    FLUSH,
    SYNC,
    Client,
    assert_same_replies,
    bind,
    close,
    describe,
    execute,
    extended,
    parse,
    query,
    sqlstates,
)
from samples import ROUNDS, seeded

FIVE = "SELECT n, 'row ' || n AS label FROM numbers WHERE n <= 5 ORDER BY n"
OPEN = f"BEGIN; DECLARE c CURSOR FOR {FIVE}"
HOLD = f"DECLARE h NO SCROLL CURSOR WITH HOLD FOR {FIVE}"
FAIL = "SHOW nonsense"

SCRIPTS = {
    "forwards": [OPEN, "FETCH c", "FETCH 2 c", "MOVE c", "FETCH ALL c", "FETCH c", "CLOSE c", "FETCH c"],
    "outside a block": [f"DECLARE c CURSOR FOR {FIVE}", f"DECLARE c CURSOR FOR {FIVE}; FETCH c", "FETCH c"],
    "names": [
        OPEN,
        f'DECLARE "for" CURSOR /* for */ FOR({FIVE})',
        'FETCH "for"',
        f"DECLARE C CURSOR FOR {FIVE}",
    ],
    "faulty declarations": [
        f"DECLARE c SCROLL NO SCROLL CURSOR FOR {FIVE}",
        f"DECLARE c ASENSITIVE INSENSITIVE CURSOR FOR {FIVE}",
        "DECLARE c CURSOR WITH HOLD FOR SELECT 'é', missing",
        "DECLARE c CURSOR WITH HOLD FOR SELECT $1",
        "DECLARE c CURSOR WITH HOLD FOR SELECT 1 / 0",
        "MOVE c",
    ],
    "binary": [f"BEGIN; DECLARE c BINARY CURSOR FOR {FIVE}", "FETCH c", extended("FETCH c") + SYNC],
    "no columns": ["BEGIN; DECLARE c SCROLL CURSOR FOR SELECT FROM numbers", "FETCH 2 c", "FETCH PRIOR c"],
    "the end of a block": [OPEN, "COMMIT", "FETCH c", OPEN, FAIL, "FETCH c", "ROLLBACK", "FETCH c"],
    "savepoints": [
        f"{OPEN}; SAVEPOINT s; FETCH 2 c; DECLARE d CURSOR FOR VALUES (1); {HOLD}",
        "ROLLBACK TO s; FETCH c",
        "FETCH d",
        "ROLLBACK TO s; COMMIT; FETCH h",
    ],
    "held": [HOLD, "FETCH h", FAIL, "BEGIN; FETCH h; ROLLBACK", "FETCH 2 h", HOLD, "CLOSE ALL", "FETCH h"],
    "held in a block": [f"BEGIN; {HOLD}; FETCH h", "COMMIT", "FETCH h", "DISCARD ALL", "FETCH h"],
    "held and rolled back": [f"BEGIN; {HOLD}; ROLLBACK", "FETCH h", f"{HOLD}; {FAIL}", "FETCH h"],
    "held after a failure": [HOLD, "MOVE 2 h", "MOVE PRIOR h", "MOVE h", "CLOSE h"],
    "parameters": [
        "BEGIN",
        parse("DECLARE c CURSOR FOR SELECT n, $2 || n FROM numbers WHERE n > $1 ORDER BY n")
        + describe("S")
        + SYNC,
        bind(b"7", b"row ") + execute() + execute("c", 1) + describe("P", "c") + SYNC,
        parse("FETCH 2 c", "f") + describe("S", "f") + SYNC,
        bind(statement="f", results=[1, 0]) + describe("P") + execute() + SYNC,
        close("P", "c") + bind(statement="f") + describe("P") + execute() + SYNC,
    ],
    "a portal as a cursor": [
        "BEGIN",
        parse(FIVE) + bind(portal="p") + SYNC,
        "MOVE FORWARD 2 p",
        execute("p", 1) + SYNC,
        "FETCH p",
        execute("p") + SYNC,
        f"DECLARE p CURSOR FOR {FIVE}",
    ],
    "a row limit on FETCH": [
        OPEN,
        parse("FETCH 4 c") + bind(portal="f") + execute("f", 1) + SYNC,
        "FETCH c; CLOSE c",
        execute("f", 2) + execute("f") + execute("f") + SYNC,
    ],
    "a row limit on what has no rows": [
        parse(HOLD) + bind() + execute(limit=1) + SYNC,
        parse("MOVE 3 h") + bind() + execute(limit=1) + execute() + SYNC,
        execute("h") + SYNC,
    ],
    "many rows": [
        "BEGIN; DECLARE c SCROLL CURSOR FOR TABLE numbers ORDER BY n DESC",
        "FETCH ALL c",
        "FETCH -9000 c",
    ],
    "PREPARE": [
        "PREPARE p AS SELECT n, $2 FROM numbers WHERE n = $1; EXECUTE p (1, 'a')",
        "EXECUTE p ('2', 3.50); EXECUTE p (2.5, NULL); EXECUTE p (1 + 3, upper('é'))",
        "PREPARE p AS SELECT 1",
        "BEGIN; PREPARE q (numeric(3, 1), unknown, text[]) AS VALUES ($1, $2 + 1, $3); ROLLBACK",
        "EXECUTE q (1.25, 2, '{a}')",
        "DEALLOCATE p; EXECUTE p",
        'PREPARE "as" AS (TABLE numbers ORDER BY 1); EXECUTE "as" (ignored)',
    ],
    "faulty PREPARE": [
        "PREPARE p AS SELECT 'é', missing",
        "PREPARE p AS SELECT $2",
        "PREPARE p (missing) AS SELECT 1",
        "PREPARE p (int) AS SELECT $1",
        "EXECUTE p",
        "EXECUTE p (1, 2)",
        *(
            f"EXECUTE p ({given})"
            for given in ["'x'", "true", "n", "$1", "count(*)", "(SELECT 1)", "1 / 0", "1e10"]
        ),
        *(f"EXECUTE p ({given})" for given in ["generate_series(1, 2)", "rank() OVER ()", "DEFAULT"]),
    ],
    "one name space for statements": [
        "PREPARE p AS SELECT $1 + 1",
        describe("S", "p") + bind(b"1", statement="p") + execute() + SYNC,
        parse("SELECT 1", "p") + SYNC,
        parse(f"{FIVE} LIMIT $1", "q") + parse("EXECUTE q (3)") + describe("S") + SYNC,
        "BEGIN",
        parse("EXECUTE q (3)") + bind(portal="e", results=[1]) + describe("P", "e") + execute("e", 2) + SYNC,
        "DEALLOCATE ALL",
        execute("e") + SYNC,
        extended("PREPARE r (int) AS SELECT $1") + extended("EXECUTE r (2)") + extended("EXECUTE q") + SYNC,
    ],
}


@pytest.fixture(scope="module")
def both(module_node, module_postgres):
    for server in module_node, module_postgres:
        server.execute("CREATE TABLE numbers (n int PRIMARY KEY)")
        server.copy("numbers", [(n,) for n in range(1, 9001)])
    return module_node, module_postgres


@pytest.mark.parametrize("name", SCRIPTS)
def test_replies_are_postgresqls(both, name):
    assert_same_replies(*both, SCRIPTS[name])


@pytest.mark.parametrize("kind", ["SCROLL CURSOR", "SCROLL CURSOR WITH HOLD", "NO SCROLL CURSOR"])
def test_random_movements(both, kind):
    rng, steps = seeded(kind), []
    directions = ["NEXT", "PRIOR", "FIRST", "LAST", "ALL", "BACKWARD ALL", "{}"]
    directions += ["FORWARD {}", "BACKWARD {}", "ABSOLUTE {}", "RELATIVE {}"] * 2
    for _ in range(40 * ROUNDS):
        steps.append(f"ROLLBACK; CLOSE ALL; BEGIN; DECLARE c {kind} FOR {FIVE} LIMIT {rng.randrange(6)}")
        for _ in range(8):
            direction = rng.choice(directions).format(rng.choice([0, 0, 1, 1, 2, 3, 7, -1, -2, -7]))
            steps.append(f"{rng.choice(['FETCH', 'MOVE'])} {direction} FROM c")
    assert_same_replies(*both, steps)


@pytest.mark.parametrize(
    ("sql", "sqlstate", "words"),
    [
        (f"{OPEN}; FETCH PRIOR c", "0A000", "SCROLL"),
        (f"{OPEN} FOR UPDATE", "25006", "FOR UPDATE"),
        ("PREPARE p AS DELETE FROM numbers", "25006", "DELETE"),
        ("PREPARE p AS SELECT 1; EXPLAIN EXECUTE p", "0A000", "EXPLAIN"),
        ("BEGIN; DECLARE c CURSOR FOR SELECT 1 / (n - 3) FROM numbers; FETCH 5 c", "22012", "zero"),
        (
            "SET ectype.statement_memory = '1MB';"
            "DECLARE c CURSOR WITH HOLD FOR SELECT repeat('a', n) FROM numbers",
            "53200",
            "cursor",
        ),
        (
            "BEGIN; DECLARE c CURSOR FOR SELECT 1 FROM numbers a, numbers b, numbers c;"
            "SET statement_timeout = 20; MOVE ALL c",
            "57014",
            "timeout",
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_refusals_name_their_cause(both, sql, sqlstate, words):
    with both[0].connect() as connection:
        got = answer(connection, sql)
    assert got.sqlstate == sqlstate
    assert words in got.message


def test_only_queries_can_be_fetched_or_executed(both):
    with Client(both[0]).log_in() as client:
        assert sqlstates(client.ask(parse("BEGIN", "b") + query("EXECUTE b"))) == ["0A000"]
        assert sqlstates(client.ask(parse("FETCH p") + bind(portal="p") + execute("p") + SYNC)) == ["0A000"]
        client.ask(query(OPEN))
        client.ask(parse("FETCH c") + bind(portal="f") + FLUSH, until="2")
        client.ask(query("CLOSE c; DECLARE c CURSOR FOR SELECT true"))
        assert sqlstates(client.ask(execute("f") + SYNC)) == ["0A000"]


def test_a_cursor_keeps_its_rows_and_a_held_one_holds_no_snapshot(node):
    node.execute("CREATE TABLE t (n int PRIMARY KEY); CREATE SCHEMA other; CREATE TABLE other.t (n int)")
    node.copy("t", [(1,), (2,)])
    with node.connect() as reader:
        reader.execute("BEGIN; DECLARE c CURSOR FOR TABLE t; DECLARE h CURSOR WITH HOLD FOR TABLE t")
        node.copy("t", [(3,)])
        reader.execute("SET LOCAL search_path = other")
        assert reader.execute("FETCH ALL c").fetchall() == [(1,), (2,)]
        reader.execute("COMMIT")
        assert reader.execute("SELECT count(*) FROM t").fetchone() == (3,)
        reader.execute("DROP TABLE t")
        assert reader.execute("FETCH ALL h").fetchall() == [(1,), (2,)]
