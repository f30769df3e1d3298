"""Transactions and settings."""

import psycopg
import pytest
from harness import answer
from pgwire import FLUSH, SYNC, Client, assert_same_replies, bind, execute, extended, parse, query, sqlstates

FAIL = "SHOW nonsense"
DIGITS = "SHOW extra_float_digits"


def each_value(name, *values):
    return [step for value in values for step in (f"SET {name} = {value}", f"SHOW {name}")]


SCRIPTS = {
    "tags": ["BEGIN", "commit;", "START TRANSACTION", "ROLLBACK", "begin work", "END", " BEGIN ; ", "ABORT"],
    "warnings": [
        "COMMIT",
        "ROLLBACK",
        "BEGIN",
        "BEGIN",
        "END",
        "SET LOCAL jit = on",
        "SET TRANSACTION READ ONLY",
    ],
    "silenced warnings": ["SET client_min_messages = error", "COMMIT"],
    "words that only look like BEGIN": ["BEGINS", "BEGIN1", "COMMIT x", "BEGIN; COMMIT"],
    "a failed block": ["BEGIN", FAIL, "SELECT 1", DIGITS, "BEGIN", "SAVEPOINT a", "SELEC", "COMMIT", DIGITS],
    "blocks within a string": [f"BEGIN; {FAIL}; COMMIT", "ROLLBACK; BEGIN", f"COMMIT; {DIGITS}; COMMIT"],
    "chains": [
        "COMMIT AND CHAIN",
        "BEGIN ISOLATION LEVEL SERIALIZABLE",
        "COMMIT AND CHAIN",
        "SHOW transaction_isolation",
        "ROLLBACK AND CHAIN",
        "END",
        "SHOW TRANSACTION ISOLATION LEVEL",
    ],
    "savepoints": [
        "SAVEPOINT a",
        "RELEASE a",
        "ROLLBACK TO a",
        f"{DIGITS}; SAVEPOINT a",
        "BEGIN",
        "SAVEPOINT a",
        "SAVEPOINT b",
        FAIL,
        "RELEASE b",
        "ROLLBACK TO a",
        "RELEASE b",
        "ROLLBACK TO a",
        "RELEASE a",
        "ROLLBACK TO a",
        "COMMIT",
    ],
    "isolation": [
        "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY",
        "BEGIN",
        "SHOW transaction_isolation",
        "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE, DEFERRABLE",
        "SHOW transaction_deferrable",
        "SELECT 1",
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    ],
    "SET is undone": [
        "BEGIN",
        "SET TimeZone = 'Asia/Tokyo'",
        "ROLLBACK",
        f"SET application_name = a; {FAIL}",
        f"SET application_name = b; COMMIT; SET application_name = c; {FAIL}",
        "BEGIN; SET application_name = d",
        FAIL,
    ],
    "SET LOCAL": [
        "BEGIN",
        "SET extra_float_digits = 2",
        "SET LOCAL extra_float_digits = 3",
        DIGITS,
        "COMMIT",
        DIGITS,
        "BEGIN; SET LOCAL extra_float_digits = 0; SET extra_float_digits = -1; COMMIT",
        DIGITS,
        f"SET LOCAL extra_float_digits TO DEFAULT; {DIGITS}",
        DIGITS,
    ],
    "SET and savepoints": [
        "BEGIN; SET application_name = a; SAVEPOINT s; SET application_name = b; SET application_name = c",
        "ROLLBACK TO s",
        "SET LOCAL application_name = d; SAVEPOINT t; SET application_name = e",
        FAIL,
        "ROLLBACK TO t",
        "RELEASE s",
        "COMMIT",
    ],
    "RESET and DISCARD": [
        "SET application_name = a",
        "RESET application_name",
        "SET TIME ZONE 'Europe/Paris'",
        "RESET ALL",
        "SET application_name = b",
        "DISCARD ALL",
        "DISCARD PLANS",
        "DISCARD TEMP",
        "BEGIN",
        "DISCARD ALL",
        "END",
        "CLOSE ALL; UNLISTEN *; RESET ALL",
        "CLOSE missing",
        "RESET SESSION AUTHORIZATION",
    ],
    "durations": each_value(
        "statement_timeout",
        60000,
        "'90s'",
        "'1.5 min'",
        "'24h'",
        "'0x1000'",
        0,
        -1,
        "'1 year'",
        "'x'",
        "''",
        "1, 2",
        99999999999,
    ),
    "sizes": each_value("work_mem", "'1GB'", 1025, "'2048kB'", "'1mb'", 1),
    "Booleans": each_value("jit", "false", "'Y'", 0, "tru", "o", 2),
    "search paths": each_value("search_path", "a, \"B c\", 'd,e'", "''", "DEFAULT")
    + ["SET SCHEMA 'x'", "SHOW search_path"],
    "time zones": each_value(
        "TimeZone", "'america/new_york'", -7, 5.5, "'UTC+3'", "'Mars/Olympus'", "DEFAULT"
    ),
    "intervals as time zones": [
        *(
            f"SET TIME ZONE INTERVAL {interval}; SELECT '2024-01-01 00:00+00'::timestamptz"
            for interval in [
                "'+00:00' HOUR TO MINUTE",
                "'-8' HOUR",
                "'5:30:15' HOUR TO MINUTE",
                "(0) '-100.6'",
            ]
        ),
        *(f"SET TIME ZONE INTERVAL '{text}'" for text in ["1 day", "1 mon", "x", "-0.5 s", "167:59"]),
        *each_value("TimeZone", "$$interval '2 hours'$$", "'interval 2'", "'interval ''2'' x'"),
    ],
    "a function without a result": [
        "SELECT pg_advisory_unlock_all(); CLOSE ALL; UNLISTEN *; RESET ALL",
        parse("SELECT pg_advisory_unlock_all()") + bind(results=[1]) + execute() + SYNC,
        "SELECT v::text, v IS NULL, ROW(v), to_json(v), pg_typeof(v) FROM pg_advisory_unlock_all() v",
        "SELECT DISTINCT pg_advisory_unlock_all()",
    ],
    "settings that change answers": [
        "SET TimeZone = 'Asia/Kolkata'; SET extra_float_digits = 0",
        "SELECT '2024-01-01 00:00+00'::timestamptz, 0.1::float8 + 0.2::float8",
        "RESET ALL",
        "SELECT '2024-01-01 00:00+00'::timestamptz, 0.1::float8 + 0.2::float8",
    ],
    "spellings": [
        *each_value("datestyle", "iso", "'ISO, US'", "x"),
        "SET NAMES 'unicode'",
        "SET bytea_output = x",
    ],
    "custom settings": ["SHOW app.a", *each_value("app.a", "'x y'", 1.5), "RESET app.a", "SHOW app.a"],
    "unknown and fixed settings": ["SET nonsense = 1", "RESET nonsense", "SET server_version = '1'"],
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_replies_are_postgresqls(module_node, module_postgres, name):
    assert_same_replies(module_node, module_postgres, SCRIPTS[name])


@pytest.mark.parametrize(
    ("sql", "sqlstate", "words"),
    [
        ("INSERT INTO t VALUES (1)", "25006", "INSERT"),
        ("UPDATE t SET n = 1", "25006", "UPDATE"),
        ("DELETE FROM t", "25006", "DELETE"),
        ("TRUNCATE t", "25006", "TRUNCATE"),
        ("MERGE INTO t USING t u ON true WHEN MATCHED THEN DELETE", "25006", "MERGE"),
        ("BEGIN READ WRITE; DELETE FROM t", "25006", "DELETE"),
        ("BEGIN; CREATE TABLE t (n int)", "25001", "autocommit"),
        ("BEGIN; COPY t FROM STDIN", "25001", "COPY cannot run"),
        ("SET jit = on; /* a /* b */ */ listen x", "0A000", "LISTEN is not supported"),
        ("-- a\ncreate  extension x", "0A000", "CREATE EXTENSION is not supported"),
        ("BEGIN; PREPARE TRANSACTION 'x'", "0A000", "prepared transactions"),
        ("SET DateStyle = 'German'", "0A000", "DateStyle"),
        ("SET DateStyle = ISO, DMY", "0A000", "DateStyle"),
        ("SET client_encoding = 'LATIN1'", "0A000", "client_encoding"),
        ("SET standard_conforming_strings = off", "0A000", "standard_conforming_strings"),
        ("SET bytea_output = escape", "0A000", "bytea_output"),
        ("SET SESSION AUTHORIZATION other", "0A000", "AUTHORIZATION"),
        ("SET ectype.nonsense = 1", "42704", "ectype.nonsense"),
        ("BEGIN" + "; SAVEPOINT a" * 10_001, "54000", "savepoints"),
        ("".join(f"SET a.b{n} = 1;" for n in range(1001)), "54000", "custom settings"),
        ("SET search_path = a" + ", a" * 32, "54000", "schemas"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_name_their_cause(module_node, sql, sqlstate, words):
    with module_node.connect() as connection:
        got = answer(connection, sql)
    assert got.sqlstate == sqlstate
    assert words in got.message


def test_statements_and_portals_are_limited(module_node):
    with Client(module_node).log_in() as client:
        for batch in range(10):
            statements = b"".join(parse("", f"s{batch}_{n}") for n in range(1000))
            assert sqlstates(client.ask(statements + SYNC)) == []
        assert sqlstates(client.ask(parse("", "one more") + SYNC)) == ["54000"]
        portals = b"".join(bind(portal=f"p{n}", statement="s0_0") for n in range(1001))
        assert client.ask(portals + SYNC) == [("2",)] * 1000 + [("E", "ERROR", "54000"), ("Z", "I")]


def test_reset_returns_to_the_start_up_value(module_node):
    options = r"-c search_path=a,\ b --statement-timeout=5min -capp.tenant=7"
    with module_node.connect(options=options) as connection:
        connection.execute("SET search_path = c; SET statement_timeout = 0; SET app.tenant = 8; RESET ALL")
        shown = {name: value for name, value, _ in connection.execute("SHOW ALL")}
        assert (shown["search_path"], shown["statement_timeout"]) == ("a, b", "5min")
        assert connection.execute("SHOW app.tenant").fetchone() == ("7",)


def test_an_idle_block_is_ended_on_request(module_node):
    with Client(module_node).log_in(idle_in_transaction_session_timeout="20") as client:
        client.ask(query("BEGIN"))
        assert client.until() == [("E", "FATAL", "25P03"), ("closed",)]


def count(connection):
    return connection.execute("SELECT count(*) FROM t").fetchone()[0]


def test_a_block_reads_the_snapshot_of_its_first_query(node):
    node.execute("CREATE TABLE t (n int PRIMARY KEY)")
    with node.connect() as reader:
        reader.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
        reader.execute("SET jit = on")
        node.copy("t", [(1,)])
        assert count(reader) == 1
        node.copy("t", [(2,)])
        assert (count(reader), node.psql("SELECT count(*) FROM t")) == (1, "2")
        reader.execute("SAVEPOINT a")
        node.execute("DROP TABLE t; CREATE TABLE t (other text)")
        assert answer(reader, "SELECT other FROM t").sqlstate == "42703"
        reader.execute("ROLLBACK TO a")
        assert reader.execute("SELECT * FROM t").fetchall() == [(1,)]
        reader.execute("COMMIT")
        assert count(reader) == 0


def test_outside_a_block_every_execution_is_fresh(node):
    node.execute("CREATE TABLE t (n int PRIMARY KEY)")
    with Client(node).log_in() as client:
        for n in 1, 2:
            node.copy("t", [(n,)])
            assert client.ask(extended("SELECT n FROM t") + FLUSH, until="C")[-1] == ("C", f"SELECT {n}")


def test_a_suspended_portal_keeps_its_snapshot(node):
    node.execute("CREATE TABLE t (n int PRIMARY KEY)")
    node.copy("t", [(1,), (2,)])
    with Client(node).log_in() as client:
        client.ask(parse("SELECT n FROM t") + bind() + execute(limit=1) + FLUSH, until="s")
        node.copy("t", [(3,)])
        node.execute("DROP TABLE t")
        assert client.ask(execute() + SYNC)[-2] == ("C", "SELECT 1")


def test_later_statements_of_a_string_see_its_definitions(node):
    script = "SELECT 1; CREATE SCHEMA s; SET search_path = missing, s;"
    script += "CREATE TABLE t (n int); SELECT count(*) FROM s.t"
    assert node.psql(script).splitlines() == ["1", "CREATE SCHEMA", "SET", "CREATE TABLE", "0"]


def test_a_prepared_statement_follows_its_table(node):
    node.execute("CREATE TABLE t (n int)")
    with node.connect(prepare_threshold=0) as connection:
        assert connection.execute("SELECT * FROM t").fetchall() == []
        node.execute("DROP TABLE t; CREATE TABLE t (n int)")
        node.copy("t", [(1,)])
        assert connection.execute("SELECT * FROM t").fetchall() == [(1,)]
        node.execute("DROP TABLE t; CREATE TABLE t (n text)")
        with pytest.raises(psycopg.errors.FeatureNotSupported):
            connection.execute("SELECT * FROM t")
