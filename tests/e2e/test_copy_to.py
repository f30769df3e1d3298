"""COPY TO STDOUT."""

import pytest
from harness import answer
from pgwire import SYNC, Client, assert_same_replies, bind, describe, execute, parse, query, sqlstates
from samples import EDGES

TEXTS = [None, "", "\\N", "\\.", "NULL", 'a"b', "a,b", "a|b", "it's", " é ", "\b\t\n\v\f\r\x01\\", "x" * 300]
OPTIONS = [
    "",
    "(FORMAT csv)",
    "(FORMAT binary)",
    "(HEADER, DELIMITER '|', NULL 'NULL', ENCODING 'utf-8', FREEZE)",
    "(FORMAT csv, HEADER, QUOTE '''', ESCAPE '\\', NULL 'NULL', DELIMITER E'\\t')",
    "(FORMAT csv, FORCE_QUOTE *, HEADER)",
    "(FORMAT csv, FORCE_QUOTE (note))",
    "WITH DELIMITER AS ',' NULL AS ''",
    "CSV HEADER FORCE QUOTE note",
    "WITH BINARY",
]
FAULTY_OPTIONS = [
    "FORMAT xml",
    "FORMAT binary, DELIMITER ','",
    "FORMAT binary, NULL ''",
    "FORMAT binary, HEADER",
    "FORMAT binary, QUOTE 'x'",
    "HEADER match",
    "FORCE_QUOTE *",
    "FORMAT csv, FORCE_QUOTE (missing)",
    "FORMAT csv, FORCE_QUOTE (id)",
    "FORMAT csv, FORCE_QUOTE (note, note)",
    "FORMAT csv, FORCE_NULL (note)",
    "FORMAT csv, FORCE_NOT_NULL (note)",
    "DELIMITER 'ab'",
    "HEADER, HEADER",
    "nonsense",
]


@pytest.fixture(scope="module")
def both(module_node, module_postgres):
    for server in module_node, module_postgres:
        server.execute('CREATE SCHEMA "a""b"; CREATE TABLE "a""b".empty (n int)')
        server.execute(
            'CREATE TABLE notes (id int PRIMARY KEY, note text, "a,\tb" text); CREATE VIEW v AS TABLE notes'
        )
        server.copy("notes", [(key, text, text) for key, text in enumerate(TEXTS)])
    return module_node, module_postgres


@pytest.mark.parametrize("options", OPTIONS)
def test_every_form(both, options):
    sources = ["notes", "public.notes (note)", "notes (note, id)", "(SELECT ')' AS note WHERE false)"]
    sources += ["((SELECT note, id FROM notes) ORDER BY 2 DESC)", "(SELECT generate_series(1, 9000) AS note)"]
    assert_same_replies(*both, [f"COPY {source} TO STDOUT {options}" for source in sources])


@pytest.mark.parametrize("form", ["text", "csv", "binary"])
def test_every_type(both, form):
    def values(type_name):
        return ", ".join(f'($${text}$$::"{type_name}")' for text in EDGES[type_name])

    assert_same_replies(*both, [f"COPY (VALUES {values(name)}) TO STDOUT (FORMAT {form})" for name in EDGES])


def test_faults(both):
    sources = [
        "missing",
        "missing.notes",
        "v",
        "notes (missing)",
        "notes (id, id)",
        "(SELECT 'é', missing)",
        "(SELECT $1)",
    ]
    steps = [f"COPY {source} TO STDOUT" for source in sources]
    steps += [f"COPY notes (note) TO STDOUT ({options})" for options in FAULTY_OPTIONS]
    assert_same_replies(*both, [*steps, "COPY (SELECT 1 / (3 - id) FROM notes) TO STDOUT"])


def test_among_other_statements(both):
    steps = [
        'SELECT 1; COPY "a""b".empty TO STDOUT; COPY (SELECT) TO STDOUT; SELECT 2',
        "COPY BINARY notes TO STDOUT",
        "BEGIN; SET TimeZone = 'Asia/Tokyo'; COPY (SELECT timestamptz 'epoch') TO STDOUT",
        parse("COPY notes TO STDOUT") + describe("S") + bind() + describe("P") + execute(limit=1) + SYNC,
        execute() + SYNC,
        "COPY notes TO STDOUT",
    ]
    assert_same_replies(*both, steps)


@pytest.mark.parametrize(
    ("sql", "sqlstate", "words"),
    [
        ("COPY notes TO '{}/notes'", "0A000", "\\copy"),
        ("COPY notes TO PROGRAM 'true'", "0A000", "program"),
        ("COPY notes TO STDOUT (ENCODING 'latin1')", "0A000", "encoding"),
        ("COPY (DELETE FROM notes RETURNING id) TO STDOUT", "25006", "DELETE"),
    ],
)
def test_refusals_name_their_cause(both, tmp_path, sql, sqlstate, words):
    with both[0].connect() as connection:
        got = answer(connection, sql.format(tmp_path))
    assert got.sqlstate == sqlstate
    assert words in got.message


def test_an_endless_copy_waits_for_its_reader_and_can_be_cancelled(both):
    endless = "COPY (SELECT repeat('a', 1000), generate_series(1, 1e15::int8)) TO STDOUT"
    with Client(both[0]).log_in() as client:
        assert [reply[0] for reply in client.ask(query(endless), until="d")] == ["H", "d"]
        assert both[0].psql("SELECT 1") == "1"
        client.cancel()
        replies = client.until()
        assert sqlstates(replies) == ["57014"]
        assert len(replies) < 50_000  # no more than the sockets hold
