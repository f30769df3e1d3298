"""Real drivers and tools."""

import asyncio
import datetime
import decimal
import io
import uuid

import asyncpg
import psycopg
import psycopg2
import pytest
from harness import POSTGRES_BIN, run

COLUMNS = {
    "id int PRIMARY KEY": 1,
    "flag bool": True,
    "small smallint": -2,
    "big bigint": 1 << 40,
    "single real": 1.5,
    "wide float8": 0.1,
    "price numeric(12,2)": decimal.Decimal("-1234.50"),
    "note text": "it's é\t€",
    "code char(3)": "ab ",
    "raw bytea": b"\0\xff",
    "key uuid": uuid.UUID(int=7),
    "day date": datetime.date(1999, 12, 31),
    "moment timestamp": datetime.datetime(2024, 2, 29, 1, 2, 3, 4),
    "instant timestamptz": datetime.datetime(2024, 2, 29, 1, 2, 3, tzinfo=datetime.UTC),
}
NAMES = [column.split()[0] for column in COLUMNS]
ROW = tuple(COLUMNS.values())
NUMBERS = 1000


@pytest.fixture(scope="module")
def node(module_node):
    module_node.execute(
        f"CREATE TABLE every ({', '.join(COLUMNS)}); CREATE TABLE numbers (n int PRIMARY KEY)"
    )
    module_node.copy("every", [ROW])
    module_node.copy("numbers", [(n,) for n in range(1, NUMBERS + 1)])
    return module_node


def test_psql(node):
    script = "CREATE TABLE notes (n int, note text);\n"
    script += "COPY notes FROM STDIN;\n1\té\n2\t\\N\n\\.\nTABLE notes ORDER BY n;"
    assert node.run_psql(stdin=script).stdout.splitlines() == ["CREATE TABLE", "COPY 2", "1|é", "2|"]
    line, caret = node.run_psql("-c", "SELECT 1, missing FROM notes", check=False).stderr.splitlines()[1:3]
    assert caret.index("^") == line.index("missing")


def test_psql_copies_to_a_file_and_fetches_in_parts(node, tmp_path):
    path = tmp_path / "every.csv"
    assert node.psql(f"\\copy every (note, code) to '{path}' csv header force quote code") == "COPY 1"
    assert path.read_text() == 'note,code\nit\'s é\t€,"ab "\n'
    assert node.psql("\\copy (SELECT note, NULL FROM every) to stdout") == "it's é\\t€\t\\N"
    fetched = node.run_psql("-vFETCH_COUNT=64", "-c", "TABLE numbers ORDER BY n").stdout
    assert list(map(int, fetched.split())) == list(range(1, NUMBERS + 1))


@pytest.mark.race
@pytest.mark.parametrize("binary", [False, True])
def test_psycopg_cursors(node, binary):
    with node.connect(autocommit=False) as connection:
        with connection.cursor("c", binary=binary, scrollable=True) as cursor:
            cursor.execute("SELECT n FROM numbers WHERE n > %s ORDER BY n", [10])
            assert [n for (n,) in cursor] == list(range(11, NUMBERS + 1))
            cursor.scroll(5, "absolute")
            assert cursor.fetchone() == (16,)
        with connection.cursor("h", binary=binary, withhold=True) as cursor:
            cursor.execute("TABLE every")
            connection.commit()
            assert cursor.fetchall() == [ROW]


@pytest.mark.parametrize("form", ["text", "binary"])
def test_psycopg_copies_out(node, form):
    with node.connect() as connection, connection.cursor() as cursor:
        types = [column.type_code for column in cursor.execute("TABLE every").description]
        for source, rows in ("every", [ROW]), ("(TABLE every LIMIT 0)", []):
            with cursor.copy(f"COPY {source} TO STDOUT (FORMAT {form})") as copy:
                copy.set_types(types)
                assert list(copy.rows()) == rows


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_psycopg_sends_and_receives_every_type(node, placeholder, binary):
    with node.connect(autocommit=False, prepare_threshold=1) as connection:
        for name, value in zip(NAMES, ROW, strict=True):
            cast = "::bpchar" if name == "code" else ""
            for _ in range(3):
                sql = f"SELECT * FROM every WHERE {name} = {placeholder}{cast}"
                assert connection.execute(sql, [value], binary=binary).fetchall() == [ROW], name


def test_psycopg_pipelines_streams_and_nests(node):
    with node.connect() as connection:
        with connection.pipeline():
            cursors = [connection.execute("SELECT n FROM numbers WHERE n = %s", [n]) for n in range(1, 501)]
        assert [cursor.fetchone()[0] for cursor in cursors] == list(range(1, 501))
        assert sum(n for (n,) in connection.cursor().stream("SELECT n FROM numbers")) == 500500
        with connection.transaction():
            with pytest.raises(psycopg.errors.DivisionByZero), connection.transaction():
                connection.execute("SELECT 1 / (n - 1) FROM numbers")
            assert connection.execute("SELECT count(*) FROM numbers").fetchone() == (NUMBERS,)


def test_libpq_sees_a_read_only_server(node):
    node.connect(target_session_attrs="read-only").close()
    with pytest.raises(psycopg.OperationalError, match="read-only"):
        node.connect(target_session_attrs="read-write")


def test_psycopg2(node):
    connection = psycopg2.connect(node.url)
    connection.set_session(isolation_level="SERIALIZABLE", readonly=True)
    with connection, connection.cursor() as cursor:
        cursor.execute("SELECT price, day FROM every WHERE note = %s AND instant = %s", (ROW[7], ROW[13]))
        assert cursor.fetchall() == [(ROW[6], ROW[11])]
    with pytest.raises(psycopg2.errors.ReadOnlySqlTransaction), connection, connection.cursor() as cursor:
        cursor.execute("DELETE FROM every")
    connection.reset()
    connection.close()


def test_psycopg2_cursors_and_copy(node):
    connection = psycopg2.connect(node.url)
    with connection, connection.cursor('a "name"') as cursor:
        cursor.itersize = 300
        cursor.execute("SELECT n FROM numbers WHERE n > %s ORDER BY n", (10,))
        assert [n for (n,) in cursor] == list(range(11, NUMBERS + 1))
    connection.autocommit = True
    with connection.cursor("held", scrollable=False, withhold=True) as cursor:
        cursor.execute("TABLE numbers ORDER BY n")
        assert cursor.fetchmany(2) == [(1,), (2,)]
    with connection.cursor() as cursor:
        cursor.copy_to(copied := io.StringIO(), "every", sep="|", null="", columns=["id", "day"])
        assert copied.getvalue() == "1|1999-12-31\n"
    connection.close()


def with_asyncpg(node, steps):
    async def connected():
        connection = await asyncpg.connect(node.url)
        try:
            await steps(connection)
        finally:
            await connection.close()

    asyncio.run(connected())


def test_asyncpg_sends_and_receives_every_type(node):
    async def steps(connection):
        for name, value in zip(NAMES, ROW, strict=True):
            assert tuple(await connection.fetchrow(f"SELECT * FROM every WHERE {name} = $1", value)) == ROW, (
                name
            )

    with_asyncpg(node, steps)


def test_asyncpg_cursors(node):
    async def steps(connection):
        async with connection.transaction(isolation="repeatable_read", readonly=True):
            cursor = connection.cursor("SELECT n FROM numbers WHERE n > $1 ORDER BY n", 10, prefetch=64)
            assert [n async for (n,) in cursor] == list(range(11, NUMBERS + 1))
            cursor = await connection.cursor("TABLE numbers ORDER BY n")
            assert await cursor.forward(500) == 500
            assert tuple(await cursor.fetchrow()) == (501,)

    with_asyncpg(node, steps)


def test_asyncpg_copies_out(node):
    async def steps(connection):
        sql, copied = "SELECT id, code FROM every WHERE day = $1 AND note = $2", io.BytesIO()
        assert await connection.copy_from_query(sql, ROW[11], ROW[7], output=copied, format="csv") == "COPY 1"
        assert await connection.copy_from_table("every", columns=["flag"], output=copied) == "COPY 1"
        assert copied.getvalue() == b"1,ab \nt\n"

    with_asyncpg(node, steps)


def test_asyncpg_resets_what_returns_to_its_pool(node):
    async def steps():
        async with asyncpg.create_pool(node.url, min_size=1, max_size=1) as pool:
            pid = await pool.fetchval("SELECT pg_backend_pid()")
            await pool.execute("SET TimeZone = 'Asia/Tokyo'; DECLARE c CURSOR WITH HOLD FOR TABLE numbers")
            assert await pool.fetchval("SHOW TimeZone") == "UTC"
            with pytest.raises(asyncpg.InvalidCursorNameError):
                await pool.execute("MOVE c")
            assert await pool.fetchval("SELECT pg_backend_pid()") == pid

    asyncio.run(steps())


def test_asyncpg_prepares_again_when_a_table_changes(node):
    async def steps(connection):
        await connection.execute("CREATE TABLE changing (n int)")
        assert await connection.fetch("SELECT * FROM changing") == []
        node.execute("DROP TABLE changing; CREATE TABLE changing (note text)")
        node.copy("changing", [("new",)])
        assert await connection.fetchval("SELECT * FROM changing") == "new"

    with_asyncpg(node, steps)


@pytest.mark.race
@pytest.mark.parametrize("mode", ["simple", "extended", "prepared"])
def test_pgbench(node, mode):
    script = f"""
        \\set n random(1, {NUMBERS})
        SELECT n AS found FROM numbers WHERE n = :n \\gset
        \\if :found != :n
            SELECT wrong_answer;
        \\endif
    """
    done = run(POSTGRES_BIN / "pgbench", "-nf-", "-c8", "-j2", "-t200", "-M", mode, node.url, stdin=script)
    assert "actually processed: 1600/1600" in done.stdout
