"""ectype replay."""

import re
import socket

import pytest
import typed_queries
from harness import BINARY, run
from samples import ROUNDS, seeded

ROWS = [(1, 10, "a"), (2, 10, "b"), (3, 20, "c"), (4, 20, "d"), (5, 20, None), (6, 30, "é")]
SECRET = "hunter2"


@pytest.fixture(scope="module")
def both(module_node, module_postgres):
    """PostgreSQL scans `t` in the other order. In `stale` the two differ in the rows 2 and 3."""
    stale = [ROWS[0], (2, 25, "b"), (3, 20, "changed"), *ROWS[3:]]
    for server, rows, others in (module_node, ROWS, stale), (module_postgres, ROWS[::-1], ROWS):
        server.execute("CREATE TYPE mood AS ENUM ('ok')")
        for table, contents in ("t", rows), ("stale", others):
            server.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, part int, note text)")
            server.copy(table, contents)
    module_node.execute("CREATE TABLE typed (n int)")
    module_postgres.execute("""
        CREATE TABLE typed (n bigint); CREATE TABLE uncached (n int); CREATE SEQUENCE counter;
        CREATE FUNCTION add_row() RETURNS int LANGUAGE sql AS 'INSERT INTO uncached VALUES (1) RETURNING n'
    """)
    return module_node, module_postgres


@pytest.fixture
def replay(both, tmp_path):
    def start(contents, *flags, source=both[1].url, target=f"ectype://127.0.0.1:{both[0].port}"):
        path = tmp_path / "q.sql"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        done = run(BINARY, "replay", path, source, target, *flags, check=False)
        done.stdout = done.stdout.replace(f"{tmp_path}/", "")
        return done

    return start


def summary(same=0, refused=0, different=0, skipped=0):
    return f"{same} same, {refused} refused, {different} different, {skipped} skipped\n"


def test_the_report(replay):
    done = replay("""\
        SELECT 'ok'::mood, * FROM t;
        SELECT '1'::money; SELECT 1 / 0;
        SELECT note FROM stale;
        SELECT note FROM stale WHERE part = 10;
        TABLE typed; TABLE uncached;
        SELECT clock_timestamp(); SELECT $1; SELECT FROM FROM; VACUUM;
    """)
    assert done.stdout == (
        "q.sql:2: refused: 0A000 type money is not supported\n"
        "q.sql:2: same: both fail: 22012 division by zero\n"
        "q.sql:3: different: each has a row that the other lacks\n  source: ('c')\n  target: ('changed')\n"
        "q.sql:4: different: the number of rows\n  source: 2 rows\n  target: 1 row\n"
        "q.sql:5: different: the columns\n  source: n bigint\n  target: n integer\n"
        "q.sql:5: different: an error\n  source: 0 rows\n"
        '  target: 42P01 relation "uncached" does not exist\n'
        "q.sql:6: skipped: the source's own answer changes from run to run\n"
        "q.sql:6: skipped: it has parameters; write their values in\n"
        'q.sql:6: same: both fail: 42601 syntax error at or near "FROM"\n'
        "q.sql:6: skipped: not a query\n" + summary(3, 1, 4, 3)
    )
    assert done.returncode == 1


@pytest.mark.parametrize(
    ("contents", "flags", "status"),
    [
        ("SELECT 1", ["--strict"], 0),
        ("SELECT 1; SELECT '1'::money; VACUUM", [], 0),
        ("SELECT 1; SELECT '1'::money", ["--strict"], 1),
        ("SELECT 1; VACUUM", ["--strict"], 1),
        ("", [], 1),
        ("SELECT 1\nSELECT 2\n", [], 1),
        ("SELECT 1", ["--timeout", "soon"], 2),
        ("SELECT 1", ["more"], 2),
    ],
)
def test_exit_status(replay, contents, flags, status):
    assert replay(contents, *flags).returncode == status


def test_order_counts_only_as_far_as_sql_fixes_it(both, replay):
    queries = [
        "TABLE t",
        "SELECT note FROM t LIMIT 2",
        "SELECT note FROM t OFFSET 4",
        "SELECT * FROM t ORDER BY 2 DESC",
        "SELECT note FROM t ORDER BY part",
        "SELECT id AS part, note FROM t ORDER BY t.part / 20 LIMIT 3 OFFSET 1",
        "SELECT id % 2, note IS NULL FROM t ORDER BY part OFFSET 3 FETCH FIRST 1 ROW WITH TIES",
        "WITH w AS (TABLE t) TABLE w UNION ALL TABLE t ORDER BY part LIMIT 5",
        "TABLE t ORDER BY (ARRAY[part, 1])[1] USING >, part > 0 NULLS LAST",
        "SELECT id AS limit, note IS DISTINCT FROM 'a' -- from\nFROM t ORDER BY part -- limit\nLIMIT 3",
        "SELECT id FROM t, generate_series(1, 600) ORDER BY part LIMIT 2000",
    ]
    assert all(both[0].execute(sql) != both[1].execute(sql) for sql in queries)
    assert replay(";".join(queries)).stdout == summary(same=len(queries))


@pytest.mark.parametrize(
    ("sql", "row"),
    [
        ("SELECT id FROM stale ORDER BY part", 2),
        ("SELECT id FROM stale ORDER BY part, id DESC LIMIT 1", 1),
        ("SELECT id FROM stale ORDER BY part LIMIT 1 OFFSET 4", 1),
        ("SELECT note FROM stale WHERE id > 1 LIMIT 3", 2),
    ],
)
def test_ties_excuse_no_wrong_row(replay, sql, row):
    assert replay(sql).stdout.startswith(f"q.sql:1: different: row {row}\n")


def test_ties_that_cannot_be_checked_are_said_to_be(replay):
    assert replay("(TABLE t LIMIT 1); TABLE t OFFSET 1 + 1").stdout.count("ties could not be checked") == 2


def test_generated_queries_are_the_same_even_when_cut_short(both, replay):
    rng, columns = seeded("replay"), ", ".join(f"{name} {sql}" for name, sql, _ in typed_queries.COLUMNS)
    for table in typed_queries.TABLES:
        rows = typed_queries.rows(rng)
        for server, step in zip(both, [1, -1], strict=True):
            server.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, {columns})")
            server.copy(table, rows[::step])
    queries = (typed_queries.TypedGenerator(rng.random(), 0).query()[0] for _ in range(100 * ROUNDS))
    done = replay("".join(f"SELECT * FROM ({sql}) q LIMIT 2;\n" for sql in queries))
    assert done.stdout == summary(same=100 * ROUNDS)


def test_nothing_is_written_on_either_side(both, replay):
    with both[1].connect() as bystander:
        done = replay(f"""
            COMMIT; BEGIN READ WRITE; DELETE FROM t; DROP TABLE t; COPY t FROM STDIN; DO 'BEGIN END';
            WITH w AS (SELECT) DELETE FROM t;
            SET default_transaction_read_only = off; SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE;
            WITH gone AS (DELETE FROM t RETURNING id) TABLE gone; SELECT 1 INTO made; TABLE t FOR UPDATE;
            SELECT nextval('counter'); SELECT pg_terminate_backend({bystander.info.backend_pid});
            SELECT add_row();
        """)
        assert done.stdout.endswith(summary(refused=5, different=1, skipped=7))
        assert "source: 25006" in done.stdout
        state = "SELECT (SELECT count(*) FROM uncached), is_called, to_regclass('made') FROM counter"
        assert bystander.execute(state).fetchall() == [(0, False, None)]
    assert [len(server.execute("TABLE t")) for server in both] == [len(ROWS)] * 2


def test_settings_apply_to_both(both, replay):
    source, sql = f"{both[1].url}?options=-cTimeZone%3DAsia/Tokyo", "SELECT timestamptz 'epoch';"
    assert 'TimeZone is "Asia/Tokyo" on the source and "UTC"' in replay(sql, source=source).stderr
    assert replay(f"SET TIME ZONE 'Europe/Paris'; {sql}", source=source).stdout == summary(same=1)


def test_a_slow_query_is_given_up(replay):
    done = replay("SELECT count(*) FROM generate_series(1, 1e15::int8)", "--timeout", "20ms")
    assert done.stdout.startswith("q.sql:1: refused: 57014")


FILE = """-- a title; with a semicolon
\\set ON_ERROR_STOP on
SELECT 'é;', $x$ ; $x$, E'\\';' AS ";" /* ; /* ; */ */
FROM t;;
SELECT 2 \\gx

  select '1'::money -- and no semicolon"""


@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r"), ("utf-16", "\r\n")],
)
def test_files_as_people_save_them(replay, encoding, line_end):
    done = replay(FILE.replace("\n", line_end).encode(encoding))
    assert done.stdout == "q.sql:7: refused: 0A000 type money is not supported\n" + summary(2, 1)


def test_invisible_characters(replay):
    done = replay("\ufeffSELECT 1;\n\ufeff-- a second file\nSELECT\u00a02;")
    assert done.stdout == "q.sql:3: skipped: its first word has a non-breaking space\n" + summary(
        1, skipped=1
    )


def test_standard_input_and_files_that_cannot_be_read(both, replay, tmp_path):
    urls = both[1].url, both[0].url
    assert run(BINARY, "replay", "-", *urls, stdin="SELECT 1").stdout == summary(same=1)
    assert re.search("line 3 of .* is not UTF-8", replay(FILE.encode("latin-1")).stderr)
    assert "No such file" in run(BINARY, "replay", tmp_path / "missing", *urls, check=False).stderr
    assert "Is a directory" in run(BINARY, "replay", tmp_path, *urls, check=False).stderr


def test_passwords_are_never_printed(both, replay):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        urls = {f"postgres://u:{SECRET}@{place}/d": 1, f"ectype://{place}?password={SECRET}": 1}
        urls |= {f"postgres://u:{SECRET}{mark}{SECRET}@{place}/d": 2 for mark in "@/%"}
        urls |= {f"mysql://u:{SECRET}@{place}": 2, f"postgres://u:{SECRET}@{place}?nonsense": 2}
        for url, status in urls.items():
            for role in "source", "target":
                done = replay("SELECT 1", **{role: url})
                assert (done.returncode, role in done.stderr, SECRET in done.stderr) == (status, True, False)
        misplaced = run(BINARY, "replay", next(iter(urls)), both[1].url, both[0].url, check=False)
    assert (misplaced.returncode, SECRET in misplaced.stderr) == (2, False)
    assert SECRET not in replay(f"ALTER USER u PASSWORD '{SECRET}").stdout


def test_a_lost_connection_ends_the_run(both, replay):
    both[1].execute("CREATE FUNCTION leave() RETURNS bool RETURN pg_terminate_backend(pg_backend_pid())")
    done = replay("SELECT 1;\nSELECT leave(); SELECT 2")
    assert (done.returncode, done.stdout) == (1, summary(same=1))
    assert "q.sql:2: lost the connection to the source" in done.stderr
