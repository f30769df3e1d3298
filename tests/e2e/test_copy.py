"""COPY FROM STDIN: PostgreSQL's rows and errors, and all or nothing."""

import itertools
import re
import resource

import psycopg
import pytest
from events import event, feed, wait_for_rows
from harness import assert_same, wait_until

table_names = (f"t{number}" for number in itertools.count())
PLAIN = "id int PRIMARY KEY, v text"
DEFAULTS = (
    "id int, a text DEFAULT 'x'::text, b numeric(5,2) DEFAULT 1.005, c bool DEFAULT true, d int DEFAULT -1, "
    "e date DEFAULT '2020-01-02', f char(3) DEFAULT 7, g int DEFAULT NULL, h float8 DEFAULT 1e3"
)
TYPES = (
    "a bool, b int2, c int8, d float4, e numeric(6,2), f char(3), g bytea, h uuid, i date, j timestamptz(1)"
)

CASES = [
    (PLAIN, "FROM STDIN", b""),
    (PLAIN, "FROM STDIN", b"1\ta\\tb\\\\\n2\t\\N\n3\t\\\\N\n4\t\n5\t\\303\\xa9\\q\n6\tno end"),
    (PLAIN, "FROM STDIN", b"1\ta\r\n2\tb\r\n\\.\r\n"),
    (PLAIN, "FROM STDIN", b"1\ta\n\\.\nignored\n"),
    (PLAIN, "FROM STDIN (DELIMITER '|', NULL 'nil', HEADER, FREEZE false)", b"id|v\n1|nil\n2|a\\|b\n"),
    (PLAIN, "FROM STDIN (FORMAT csv)", b'1,\n2,""\n3,"a,""b""\nc"\n4, x \n5,\\N\n6,"\\."\n'),
    (PLAIN, "FROM STDIN WITH CSV HEADER DELIMITER ';' QUOTE '''' ESCAPE '\\'", b"h\r1;'a\\'b;'\r"),
    (PLAIN, "FROM STDIN WITH NULL AS '-' CSV FORCE NOT NULL v", b"1,-\n"),
    (PLAIN, "FROM STDIN (FORMAT csv, FORCE_NULL (v))", b'1,""\n2,\n'),
    (PLAIN, "FROM STDIN (FORMAT csv, FORCE_NULL (v), FORCE_NOT_NULL (v))", b'1,""\n2,\n'),
    (PLAIN, "(v, id) FROM STDIN (FORMAT csv, HEADER match)", b'v,"id"\na,1\n'),
    (PLAIN, "FROM STDIN (ENCODING 'WIN1252')", b"1\t\x80\xe9\n"),
    (PLAIN, "(id) FROM STDIN", b"1\n"),
    ("v text", "FROM STDIN (FORMAT csv)", b"a\n\na\n"),
    ("", "FROM STDIN", b"\n\n"),
    (DEFAULTS, "(id) FROM STDIN", b"1\n2\n"),
    (DEFAULTS, "(id, a) FROM STDIN", b"1\t\\N\n"),
    (
        TYPES,
        "FROM STDIN (FORMAT csv)",
        b"yes, -7 ,9223372036854775807,NaN,1.005,a,\\x00ff,86F701E6f8f84dc48cbded84280b5b84,infinity,"
        b"2024-01-02 03:04:05.67+02\n,,,,,,,,,\n",
    ),
    (PLAIN, "FROM STDIN", b"1\ta\n2\tb\n1\tc\n"),
    (PLAIN, "FROM STDIN (FORMAT csv, HEADER)", b'h\n1,"a\nb"\n1,c\n'),
    (PLAIN, "FROM STDIN", b"1\ta\n\\N\tb\n"),
    (PLAIN, "(v) FROM STDIN", b"a\n"),
    (PLAIN, "FROM STDIN", b"1\ta\nx\tb\n"),
    (PLAIN, "FROM STDIN", b"1\ta\n2\n"),
    (PLAIN, "FROM STDIN", b"1\ta\n\n"),
    (PLAIN, "FROM STDIN", b"1\ta\tb\n"),
    (PLAIN, "FROM STDIN", b"99999999999\ta\n"),
    (PLAIN, "FROM STDIN", b"1\t\xff\n"),
    (PLAIN, "FROM STDIN", b"1\t\\000\n"),
    (PLAIN, "FROM STDIN", b"1\ta\n2\tb\r\n"),
    (PLAIN, "FROM STDIN", b"1\ta\r\n2\tb\n"),
    (PLAIN, "FROM STDIN", b"1\ta\\.b\n"),
    (PLAIN, "FROM STDIN (FORMAT csv)", b'1,a\n2,"b'),
    (PLAIN, "FROM STDIN (FORMAT csv, HEADER match)", b"id,w\n"),
    (PLAIN, "FROM STDIN (FORMAT csv, HEADER match)", b"id\n"),
    (PLAIN, "FROM STDIN (ENCODING 'WIN1252')", b"1\t\x81\n"),
    ("v varchar(2)", "FROM STDIN", b"abc\n"),
    (PLAIN, "(id, id) FROM STDIN", b""),
    (PLAIN, "(missing) FROM STDIN", b""),
    (PLAIN, "(id) FROM STDIN (FORMAT csv, FORCE_NULL (v))", b""),
    *(
        (PLAIN, f"FROM STDIN ({options})", b"")
        for options in [
            "FORMAT xml",
            "FORMAT csv, FORMAT csv",
            "unknown 1",
            "HEADER maybe",
            "DELIMITER",
            "DELIMITER 'ab'",
            "DELIMITER 'a'",
            "DELIMITER E'\\n'",
            "NULL E'\\t'",
            "QUOTE '\"'",
            "ESCAPE '\"'",
            "FORCE_NULL (v)",
            "FORMAT csv, QUOTE ','",
            "FORMAT csv, QUOTE ''",
            "FORMAT csv, NULL '\"'",
            "FORMAT csv, FORCE_QUOTE (v)",
            "FORMAT csv, FORCE_NULL *",
        ]
    ),
]


def copy(connection, sql, data, piece_size=1 << 16):
    """Returns the number of rows, or the error."""
    cursor = connection.cursor()
    try:
        with cursor.copy(sql) as stream:
            for start in range(0, len(data), piece_size):
                stream.write(data[start : start + piece_size])
    except psycopg.Error as error:
        return error
    return cursor.rowcount


def summary(outcome):
    if isinstance(outcome, int):
        return outcome
    return outcome.sqlstate, re.findall(r"^COPY \w+, line \d+(?:, column \w+)?", outcome.diag.context or "")


@pytest.mark.parametrize(("columns", "rest", "data"), CASES)
def test_same_as_postgres(module_node, module_postgres, columns, rest, data):
    with module_node.connect() as ours, module_postgres.connect() as theirs:
        for piece_size in (1, 1000):
            table = next(table_names)
            assert_same(ours, theirs, f"CREATE TABLE {table} ({columns})")
            sql = f"COPY {table} {rest}"
            assert summary(copy(ours, sql, data, piece_size)) == summary(copy(theirs, sql, data))
            assert_same(ours, theirs, f"SELECT {'*' if columns else 'count(*)'} FROM {table}")


@pytest.mark.parametrize(
    ("columns", "rest", "data", "sqlstate", "advice"),
    [
        (PLAIN, "FROM STDIN (FORMAT csv)", b"1;a\n", "22P02", "DELIMITER ';'"),
        ("a text, b text", "FROM STDIN", b"a,b\n", "22P04", "FORMAT csv, DELIMITER ','"),
        (PLAIN, "FROM STDIN (FORMAT csv)", b"ID,v\n", "22P02", "HEADER"),
        (PLAIN, "FROM STDIN", "1\ta\n".encode("utf-16"), "22021", "UTF-16"),
        ("id serial, v text", "(v) FROM STDIN", b"a\n", "0A000", "List the column"),
        ("id int, v date DEFAULT now()", "(id) FROM STDIN", b"1\n", "0A000", "List the column"),
        ("id int, v int DEFAULT 1.5", "(id) FROM STDIN", b"1\n", "0A000", "List the column"),
        (PLAIN, "FROM '/dev/null'", b"", "0A000", "\\copy"),
        (PLAIN + ") WITH (topic = 'a'", "FROM STDIN", b"", "25006", "without a topic"),
    ],
)
def test_refusals_give_advice(module_node, columns, rest, data, sqlstate, advice):
    table = next(table_names)
    with module_node.connect() as connection:
        connection.execute(f"CREATE TABLE {table} ({columns})")
        error = copy(connection, f"COPY {table} {rest}", data)
        assert error.sqlstate == sqlstate
        assert advice in error.diag.message_hint


def test_a_byte_order_mark_is_not_data(node):
    with node.connect() as connection:
        connection.execute(f"CREATE TABLE t ({PLAIN})")
        assert (
            copy(connection, "COPY t FROM STDIN (FORMAT csv, HEADER match)", b"\xef\xbb\xbfid,v\r\n1,a", 1)
            == 1
        )
    assert node.execute("SELECT * FROM t") == [(1, "a")]


def lines(numbers):
    return "".join(f"{number}\t{number:0100}\n" for number in numbers).encode()


def row_files(node):
    return list((node.data / "rows").iterdir())


def begin_copy(node, table, numbers):
    """Returns a connection that is in the middle of a COPY, some of whose rows are on disk."""
    before = set(row_files(node))
    connection = node.connect()
    connection.pgconn.nonblocking = 0
    connection.pgconn.exec_(f"COPY {table} FROM STDIN".encode())
    connection.pgconn.put_copy_data(lines(numbers))
    connection.pgconn.flush()
    wait_until(lambda: any(path.stat().st_size for path in set(row_files(node)) - before), "rows on disk")
    return connection


def end_copy(connection):
    """Returns the SQLSTATE, or None."""
    connection.pgconn.put_copy_end()
    sqlstate = connection.pgconn.get_result().error_field(psycopg.pq.DiagnosticField.SQLSTATE)
    connection.close()
    return sqlstate and sqlstate.decode()


def test_definitions_and_rows_survive_a_kill(node):
    node.execute("CREATE SCHEMA s")
    for table in "dropped", "s.kept":
        node.execute(
            f"CREATE TABLE {table} (id int PRIMARY KEY, v text DEFAULT 'd') WITH (layout = 'hashed')"
        )
        node.copy(table, [(number, f"v{number}") for number in range(5000)])
    node.execute("CREATE INDEX gone ON s.kept (id)")
    node.execute("CREATE INDEX by_v ON s.kept (v DESC)")
    node.execute("DROP INDEX s.gone")
    node.execute("DROP TABLE dropped")
    node.execute(f"CREATE TABLE dropped ({PLAIN})")
    assert len(row_files(node)) == 1, "a dropped table's rows leave the disk"
    for extra in range(2):
        node.kill()
        node.start().copy("s.kept (id)", [(-1 - extra,)])
        assert node.execute("SELECT count(*) FROM s.kept WHERE v = 'd'") == [(1 + extra,)]
        assert node.execute("SELECT id FROM s.kept WHERE v = 'v77'") == [(77,)]
        assert "by_v" in node.psql("EXPLAIN SELECT id FROM s.kept WHERE v = 'v77'")
        assert node.execute("SELECT count(*) FROM s.kept") == [(5001 + extra,)]
        assert node.execute("SELECT count(*) FROM dropped") == [(0,)]


@pytest.mark.parametrize("how", ["disconnect", "kill", "duplicate"])
def test_an_unfinished_copy_leaves_nothing(node, how):
    node.execute(f"CREATE TABLE t ({PLAIN})")
    node.copy("t", [(9999, "first")])
    connection = begin_copy(node, "t", range(10000))
    if how == "kill":
        node.kill()
        node.start()
    if how == "duplicate":
        assert end_copy(connection) == "23505"
    connection.close()
    wait_until(lambda: len(row_files(node)) == 1, "the rows to leave the disk")
    assert node.execute("SELECT * FROM t") == [(9999, "first")]
    assert node.restart().execute("SELECT * FROM t") == [(9999, "first")]


def test_a_slow_copy_holds_up_nobody(node):
    node.execute(f"CREATE TABLE t ({PLAIN})")
    node.execute(f"CREATE TABLE doomed ({PLAIN})")
    slow, doomed = begin_copy(node, "t", range(10000)), begin_copy(node, "doomed", range(10000))
    node.copy("t", [(-1, "quick")])
    node.execute("CREATE INDEX ON t (v)")
    node.execute("DROP TABLE doomed")
    node.execute(f"CREATE TABLE doomed ({PLAIN}) WITH (topic = 'a')")
    feed(node, "a", [event("c", {"id": 1, "v": "a"})])
    wait_for_rows(node, "SELECT id FROM doomed", [(1,)])
    assert node.execute("SELECT count(*) FROM t") == [(1,)]
    assert end_copy(slow) is None
    assert end_copy(doomed) == "42P01"
    assert node.execute(f"SELECT id FROM t WHERE v = '{5:0100}'") == [(5,)]
    assert node.restart().execute("SELECT count(*) FROM t") == [(10001,)]


def test_a_full_disk_fails_the_statement_only(node):
    def limit_files(size):
        resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with node.connect() as connection:
        connection.execute(f"CREATE TABLE t ({PLAIN})")
        connection.execute(f"CREATE TABLE padding ({', '.join(f'c{n} int' for n in range(1000))})")
        limit_files((node.data / "control.log").stat().st_size + 5)
        assert copy(connection, "COPY t FROM STDIN", lines(range(10000))).sqlstate == "53100"
        assert copy(connection, "COPY t FROM STDIN", lines([1])).sqlstate == "53100"
        with pytest.raises(psycopg.errors.DiskFull):
            connection.execute("CREATE TABLE u (id int PRIMARY KEY)")
        assert row_files(node) == []
        limit_files(resource.RLIM_INFINITY)
        connection.execute("CREATE TABLE u (v text)")
        assert copy(connection, "COPY u FROM STDIN", b"a\n") == 1
    node.kill()
    assert node.start().execute("SELECT * FROM t") == []
    assert node.execute("SELECT * FROM u") == [("a",)]


def test_a_copy_that_does_not_fit_in_memory_leaves_nothing(start_node):
    node = start_node("--memory", "32MB")
    with node.connect() as connection:
        connection.execute(f"CREATE TABLE t ({PLAIN})")
        assert copy(connection, "COPY t FROM STDIN", lines(range(350000))).sqlstate == "53200"
        assert copy(connection, "COPY t FROM STDIN", lines(range(1000))) == 1000
    assert node.restart().execute("SELECT count(*) FROM t") == [(1000,)]
