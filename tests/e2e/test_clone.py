"""`ectype clone` and `ectype verify` between databases, files and a node.
TEST_MYSQL=mysql://root@127.0.0.1:PORT runs MariaDB's tests against that server."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import urllib.parse
import uuid
from pathlib import Path

import pytest
from cloning import (
    AWKWARD_TABLE,
    SHOP,
    Background,
    assert_same_tables,
    config,
    dump,
    ectype,
    make_awkward_table,
    mysql_url,
    node_url,
    run_job,
    tables_of,
)
from debezium import MariaDB
from harness import BINARY, new_database, run, service


@pytest.fixture
def target(postgres_service):
    return new_database(postgres_service)


@pytest.fixture(scope="module")
def shop(module_postgres):
    module_postgres.run_psql(stdin=SHOP)
    make_awkward_table(module_postgres)
    return module_postgres


@pytest.fixture
def mysql(request):
    if "TEST_MYSQL" not in os.environ:
        return request.getfixturevalue("mariadb")
    url = urllib.parse.urlsplit(os.environ["TEST_MYSQL"])
    name = f"test_{uuid.uuid4().hex}"
    MariaDB(url.port, url.username).execute(f"CREATE DATABASE {name}")
    return MariaDB(url.port, url.username, name)


DEFINITIONS = """SELECT attrelid::regclass::text, attname, format_type(atttypid, atttypmod), attnotnull,
    attcollation
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE relnamespace = 'public'::regnamespace AND
    relkind = 'r'
    AND attnum > 0 AND attrelid::regclass::text !~ 'Odd' ORDER BY 1, attnum"""
INDEXES = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1"


def test_postgres_to_postgres_twice(shop, target):
    for _ in range(2):
        ectype("clone", shop.url, target.url)
        assert tables_of(target) == tables_of(shop)
        assert target.execute(INDEXES) == shop.execute(INDEXES)
    assert_same_tables(shop, target)
    assert target.execute(DEFINITIONS) == shop.execute(DEFINITIONS)
    ectype("verify", shop.url, target.url)


def test_through_mysql_to_postgres_and_the_cache(shop, mysql, target, node):
    notes = ectype("clone", shop.url, mysql_url(mysql)).stderr
    assert "c25 é`]: interval becomes longtext" in notes
    assert "c5 é`]: real becomes text, since it has values that MySQL cannot hold" in notes
    assert "c4 é`]" not in notes
    assert "type inet is read as text" in notes
    ectype("clone", mysql_url(mysql), target.url)
    assert target.execute(DEFINITIONS) == shop.execute(DEFINITIONS)
    ectype("clone", target.url, node_url(node), "--allow-lossy")
    assert_same_tables(shop, node)
    assert node.psql("SELECT count(*) FROM ectype.tables") == str(len(tables_of(shop)))
    for url in mysql_url(mysql), target.url, node_url(node):
        ectype("verify", shop.url, url)


def test_a_table_of_a_node_is_never_replaced(node, tmp_path):
    words = ["clone", f"file://{tmp_path}", node_url(node)]
    listed = "SELECT table_name FROM ectype.tables"
    (tmp_path / "old.csv").write_text("n\n1\n")
    ectype(*words)
    (tmp_path / "old.csv").write_text("n\n2\n")
    (tmp_path / "new.csv").write_text("n\n3\n4,too many\n")
    refusal = ectype(*words, status=1).stderr
    assert 'has a table "old"' in refusal and "Drop it first" in refusal and "topics" in refusal
    assert node.psql(listed) == "old"
    assert "line 3" in ectype(*words, "--tables", "new", status=1).stderr
    assert node.psql(listed) == "old" and node.psql("TABLE old") == "1"
    node.execute("DROP TABLE old")
    ectype(*words, "--tables", "old")
    assert node.psql("TABLE old") == "2"


def test_mysql_types(mysql, target):
    mysql.execute("""SET sql_mode = '';
        CREATE TABLE t (id int unsigned PRIMARY KEY, big bigint unsigned, day date, due datetime NOT NULL,
            at timestamp(3) NULL, span time, f float, size enum('s','it''s'), flags set('a','b'),
            one bit(1), many bit(9),
            raw varbinary(4), padded int(5) zerofill, name varchar(9) COLLATE utf8mb4_general_ci,
            KEY by_name (name));
        INSERT INTO t VALUES (4294967295, 18446744073709551615, '0000-00-00', '0000-00-00',
        '2024-01-31 01:02:03.456',
            '-838:59:59', 1.2345678, 'it''s', 'a,b', 1, 257, x'00ff', 42, 'é')""")
    notes = ectype("clone", mysql_url(mysql), target.url).stderr
    assert "2 zero dates" in notes and "collation utf8mb4_general_ci is not kept" in notes
    assert target.psql("SELECT *, pg_typeof(id), pg_typeof(big) FROM t") == (
        "4294967295|18446744073709551615||1970-01-01 00:00:00|2024-01-31 01:02:03.456+00|-838:59:59|"
        "1.2345678|it's|a,b|t|257|\\x00ff|42|é|bigint|numeric"
    )
    assert "by_name" in str(target.execute(INDEXES))
    ectype("verify", mysql_url(mysql), target.url)


def test_a_bad_row_is_named_and_the_old_table_stays(mysql, postgres, target):
    mysql.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (7, 'a\\0b'), (9, 'c')"
    )
    target.execute("CREATE TABLE t AS SELECT 'old' AS v")
    assert (
        "table t, row (id)=(7): invalid byte"
        in ectype("clone", mysql_url(mysql), target.url, status=1).stderr
    )
    assert tables_of(target) == ["public.t"] and target.psql("TABLE t") == "old"

    postgres.execute(
        "CREATE TABLE t (k text PRIMARY KEY); INSERT INTO t VALUES ('a'), (repeat('b', 300)), ('c')"
    )
    assert "row (k)=(bbb" in ectype("clone", postgres.url, mysql_url(mysql), status=1).stderr
    assert mysql.execute("SHOW TABLES; SELECT count(*) FROM t") == [("t",), ("3",)]


def test_a_large_table_goes_in_parts_of_one_snapshot(postgres, mysql, target):
    postgres.execute("""CREATE TABLE big (id int PRIMARY KEY, n int, pad text);
        INSERT INTO big SELECT i, 0, repeat('x', 1000) FROM generate_series(-9999, 10000) i""")
    move = "UPDATE big SET n = n + CASE WHEN id < 0 THEN 1 ELSE -1 END WHERE id IN (-9999, 10000)"
    for source, goal, write in (
        (postgres.url, mysql_url(mysql), postgres.execute),
        (mysql_url(mysql), target.url, mysql.execute),
    ):
        with subprocess.Popen([BINARY, "clone", source, goal, "--jobs", "3"]) as job:
            while job.poll() is None:
                write(move)
        assert job.returncode == 0
        mysql.execute("ANALYZE TABLE big")
    assert target.psql("SELECT count(*), sum(n) FROM big") == "20000|0"


def test_a_killed_job_leaves_the_old_tables_and_resumes(postgres, target, tmp_path):
    postgres.execute("""CREATE TABLE first AS SELECT generate_series(1, 5000) AS n;
        CREATE FUNCTION public.gate(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1';
        CREATE TABLE second AS SELECT 1 AS n; CREATE INDEX ON second (gate(n))""")
    target.execute("""CREATE TABLE first AS SELECT 'old' AS v; CREATE FUNCTION gate(int) RETURNS int IMMUTABLE
        LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN $1; END'""")
    with (
        target.connect() as gate,
        Background(tmp_path, "clone", postgres.url, target.url, "--jobs", 1) as job,
    ):
        gate.execute("SELECT pg_advisory_lock(1)")
        job.wait_for(
            lambda: target.execute("SELECT FROM pg_locks WHERE NOT granted AND objid = 1"), "the gate"
        )
        job.stop(signal.SIGKILL)
    assert target.psql("TABLE first") == "old"
    done = ectype("clone", postgres.url, target.url, "--resume")
    assert "public.first: kept from the earlier job" in done.stderr and "2 tables, 1 row," in done.stdout
    assert tables_of(target) == tables_of(postgres)
    assert_same_tables(postgres, target)


def test_schemas_partitions_and_collations(postgres, target):
    postgres.execute("""CREATE SCHEMA "A b"; CREATE TABLE "A b".p (id int PRIMARY KEY,
        v text COLLATE "sv_SE" DEFAULT '',
            twice int GENERATED ALWAYS AS (2 * id) STORED) PARTITION BY RANGE (id);
        CREATE TABLE p1 PARTITION OF "A b".p FOR VALUES FROM (0) TO (2);
        CREATE TABLE p2 PARTITION OF "A b".p DEFAULT;
        CREATE INDEX lowered ON "A b".p (lower(v)) WHERE id > 0;
        INSERT INTO "A b".p VALUES (1, 'ö'), (2, 'z'), (3, 'A');
        CREATE TABLE bare ()""")
    plan = ectype("clone", postgres.url, target.url, "--dry-run")
    assert 'CREATE TABLE "A b"."p"' in plan.stdout and "not copied: defaults, partitioning" in plan.stderr
    assert tables_of(target) == []
    ectype("clone", postgres.url, target.url)
    assert tables_of(target) == ['"A b".p', "public.bare"]
    assert target.psql('SELECT v, twice FROM "A b".p ORDER BY v') == "A|6\nz|4\nö|2"
    assert "lower(v)) WHERE (id > 0)" in target.psql(
        "SELECT indexdef FROM pg_indexes WHERE indexname = 'lowered'"
    )


def test_verify_names_the_rows(postgres, target):
    postgres.execute("""CREATE TABLE t AS SELECT i AS id, 'v' AS v FROM generate_series(1, 1000) i;
        ALTER TABLE t ADD PRIMARY KEY (id); CREATE TABLE bag AS VALUES (1), (1), (2);
        CREATE TABLE gone (a int)""")
    ectype("clone", postgres.url, target.url)
    target.execute("""UPDATE t SET v = NULL WHERE id = 5; DELETE FROM t WHERE id = 6;
        INSERT INTO t VALUES (0, 'v');
        INSERT INTO bag VALUES (1), (1); DROP TABLE gone""")
    assert sorted(ectype("verify", postgres.url, target.url, status=1).stdout.splitlines()) == [
        "public.bag: (column1)=(1) is more often in the target",
        "public.bag: different; 3 rows in the source, 5 in the target",
        'public.gone: cannot be compared: relation "public.gone" does not exist',
        "public.t: (id)=(0) is only in the target",
        "public.t: (id)=(5) differs",
        "public.t: (id)=(6) is missing from the target",
        "public.t: different; 1000 rows in the source, 1000 in the target",
    ]


def test_progress_is_drawn_on_a_terminal(shop, target):
    ours, theirs = pty.openpty()
    with subprocess.Popen([BINARY, "clone", shop.url, target.url], stderr=theirs) as job:
        os.close(theirs)
        drawn = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 65536):
                drawn += chunk
    os.close(ours)
    assert job.returncode == 0 and b"[" + b"#" * 24 + b"]" in drawn


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["{url}"], 2, "give a source and a target"),
        (["shop", "{url}"], 2, "does not begin with a scheme"),
        (["postgres://u:s3cret/x@127.0.0.1/d", "{url}"], 2, "an @ after its host"),
        (["postgres://u:s3cret@127.0.0.1:x/d", "{url}"], 2, "its port"),
        (["{url}", "nowhere://bucket"], 2, "unknown scheme"),
        (["kafka://127.0.0.1:1/shop", "{url}"], 2, "cannot be a source"),
        (["{url}", "{url}", "--tables", "nowhere"], 1, 'no table "nowhere"'),
        (["{url}", "{url}"], 1, "would replace itself"),
        (["{url}", "{url}", "--follow"], 2, "only to kafka://"),
        (["{url}", "file://{folder}", "--resume"], 2, "cannot be resumed"),
        (["{url}", "file://{folder}/one.csv"], 1, "only one table"),
        (["postgres://nobody:s3cret@127.0.0.1:{port}/d", "{url}"], 1, '"nobody" does not exist'),
    ],
)
def test_refusals(shop, tmp_path, words, status, cause):
    words = [word.format(url=shop.url, port=shop.port, folder=tmp_path) for word in words]
    message = ectype("clone", *words, status=status).stderr
    assert cause in message and "s3cret" not in message


def test_csv_both_ways(shop, target, tmp_path):
    ectype("clone", shop.url, f"file://{tmp_path}/out")
    ectype("verify", f"file://{tmp_path}/out", shop.url)
    ectype("clone", shop.url, target.url)
    target.execute(f"TRUNCATE {', '.join(tables_of(target))}")
    ectype("clone", f"file://{tmp_path}/out", target.url)
    assert_same_tables(shop, target)


CLEAN = 'id,note\n1,"a,b;\n""c"""\n2,\n3,""\n4,é 5" nail"\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("id,", '"id",'),
        CLEAN.replace("\n", "\r\n").replace(";\r\n", ";\n") + "\r\n\r\n",
        'id;note\n1;"a,b;\n""c"""\n2;\n3;""\n4;é 5" nail"',
        'id\t note \n1\t"a,b;\n""c"""\n2\t\n\n3\t""\n4\té 5" nail"\n',
        '\ufeffsep=:\nid:note:\n1:"a,b;\n""c""":\n2::\n  \n3:"":\n4:é 5" nail":\n',
    ],
    ids=["clean", "bom", "crlf and blank lines", "semicolons", "tabs", "a named separator that ends lines"],
)
def test_csv_as_people_save_it(target, tmp_path, saved):
    (tmp_path / "notes.csv").write_bytes(saved.encode())
    ectype("clone", f"file://{tmp_path}/notes.csv", target.url)
    assert target.execute("SELECT id, note FROM notes") == [
        ("1", 'a,b;\n"c"'),
        ("2", None),
        ("3", ""),
        ("4", 'é 5" nail"'),
    ]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b'id,note\n1,"a\nb"\nx,c\n', 'line 4 of notes.csv: column "id": invalid input syntax'),
        (b"id,note\n1,a\n2,b,c\n", "line 3 of notes.csv: there are 3 fields"),
        (b'id,note\n1,"open\n2,b\n', "line 2 of notes.csv: unterminated"),
        (b"id,note\n1,caf\xe9\n", 'line 2 of notes.csv: column "note": invalid byte'),
        (b"id,remark\n", 'no column "remark"'),
        (b"id,note\n1,a\n1,b\n", "(id)=(1) is duplicated"),
        ("id,note\n".encode("utf-16"), "UTF-16"),
        (b"", "names of its columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_csv(target, tmp_path, saved, cause):
    target.execute("CREATE TABLE notes (id int PRIMARY KEY, note text); INSERT INTO notes VALUES (0, 'old')")
    (tmp_path / "notes.csv").write_bytes(saved)
    assert cause in ectype("clone", f"file://{tmp_path}", target.url, status=1).stderr
    assert target.psql("TABLE notes") == "0|old"


def test_csv_into_typed_columns(target, tmp_path):
    target.execute("CREATE TABLE days (id int, day date)")
    (tmp_path / "days.csv").write_text("Day,ID\n2024/02/01, 1\n")
    ectype("clone", f"file://{tmp_path}", target.url)
    (tmp_path / "days.csv").write_text("id,day\n2,01/02/2024\n")
    assert "must begin with its year" in ectype("clone", f"file://{tmp_path}", target.url, status=1).stderr
    assert target.psql("TABLE days") == "1|2024-02-01"


def test_a_job_and_its_redis_message(shop, mysql, tmp_path):
    with service("redis") as address:
        host, port = address.split(":")

        def redis(*words):
            return run("redis-cli", "-h", host, "-p", port, *words, env={"REDISCLI_AUTH": "s3cret"}).stdout

        redis("CONFIG", "SET", "requirepass", "s3cret")
        job = {
            "sourceConfig": config(shop),
            "cloneConfig": config(mysql, "RPDSQL"),
            "sourceTableNames": ["stock", "stock"],
            "cloneTableNames": ["a", "b"],
            "outSourceTableSQL": True,
            "outCloneTableSQL": True,
            "colour": "red",
            "redis": {
                "host": host,
                "prot": port,
                "auth": "s3cret",
                "messageKey": "done",
                "expirSecound": 1000,
            },
        }
        assert '"colour" is unknown' in run_job(tmp_path, **job)
        messages = json.loads(redis("GET", "done"))
        assert [(each["code"], each["message"], each["table"]) for each in messages] == [
            (200, "SUCCESS!", name) for name in "ab"
        ]
        assert 0 < int(redis("TTL", "done")) <= 1000
        count = shop.psql("SELECT count(*) FROM stock")
        assert mysql.execute("SELECT count(*) FROM a; SELECT count(*) FROM b") == [(count,), (count,)]
        assert "CREATE TABLE `a`" in (tmp_path / "temp/Clone_RPDSQL_a.sql").read_text()
        assert '"stock"' in (tmp_path / "temp/Source_POSTGRESQL_stock.sql").read_text()

        run_job(tmp_path, 2, **job | {"cloneTableNames": ["a"]})
        assert json.loads(redis("GET", "done"))["code"] == 400
        run_job(tmp_path, 1, **job | {"createTableInClone": False})  # the keys are there already
        assert [each["code"] for each in json.loads(redis("GET", "done"))] == [500, 500]
        assert mysql.execute("SHOW TABLES; SELECT count(*) FROM a") == [("a",), ("b",), (count,)]


def test_a_job_in_two_halves(shop, target, tmp_path):
    name = 'Odd "Table"'
    job = {
        "sourceConfig": config(shop),
        "cloneConfig": config(target),
        "sourceTableNames": [name],
        "cloneTableNames": [name],
    }
    job |= {"lineSeparate": "\\r\\n", "escape": "\\"}
    assert "row (select)=(0): without quotes" in run_job(
        tmp_path, 1, **job, executeLoadScript=False, quote=""
    )
    assert '{"code":200,"message":"SUCCESS!"' in run_job(tmp_path, **job, executeLoadScript=False)
    assert [path.name for path in (tmp_path / "temp").iterdir()] == [f"Export_from_POSTGRESQL_{name}.csv"]
    assert tables_of(target) == []
    run_job(tmp_path, **job, executeExportScript=False, deleteCache=True)
    assert dump(target, AWKWARD_TABLE) == dump(shop, AWKWARD_TABLE)
    assert list((tmp_path / "temp").iterdir()) == []


CUSTOM = {
    "tableName": "categories",
    "primaryKeys": ["id"],
    "columns": [
        {"columnName": "id", "mappingDataType": "DECIMAL", "numericPrecision": 6, "numericScale": 1},
        {
            "columnName": "slug",
            "mappingDataType": "STRING",
            "characterMaximumPosition": 50,
            "nullable": False,
        },
    ],
}


def test_a_job_with_custom_tables(shop, target, tmp_path):
    job = {
        "cloneConfig": config(target),
        "useCustomTables": True,
        "customTables": [CUSTOM],
        "cloneTableNames": ["c"],
    }
    run_job(tmp_path, **job, sourceConfig=config(shop), sourceTableNames=None)
    run_job(tmp_path, **job, sourceConfig=config(shop), sourceTableNames=[None])
    assert dump(target, "c") == dump(shop, "(SELECT id::numeric(6,1), slug FROM categories) c")
    (tmp_path / "temp").mkdir()
    (tmp_path / "temp/more.txt").write_text("9000|new\n")
    run_job(tmp_path, **job, executeExportScript=False, csvFileName="more.txt", createTableInClone=False)
    assert target.psql("SELECT * FROM c WHERE id >= 9000 OR id = (SELECT min(id) FROM c)").count("\n") == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sourceConfig": None}, '"sourceConfig" is missing'),
        ({"sourceConfig": {"datasourceEnum": "hudi"}}, '"sourceConfig.dataSourceEnum" must be'),
        (
            {"cloneConfig": {"dataSourceEnum": "MYSQL", "host": "127.0.0.1", "port": "x"}},
            '"cloneConfig.port" must be',
        ),
        ({"sourceTableNames": "stock"}, '"sourceTableNames" must be a list'),
        ({"sourceTableNames": ["nowhere"]}, '"sourceTableNames": there is no table'),
        ({"debug": "yes"}, '"debug" must be true or false'),
        ({"delimiter": "||", "executeLoadScript": False}, '"delimiter" must be one'),
        ({"redis": {"host": "127.0.0.1"}}, '"redis.messageKey" is missing'),
        (
            {
                "useCustomTables": True,
                "customTables": [CUSTOM | {"columns": [{"columnName": "id", "mappingDataType": "X"}]}],
            },
            '"customTables[0].columns[0].mappingDataType" must be',
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_job_names_the_key(shop, target, tmp_path, change, cause):
    job = {
        "sourceConfig": config(shop),
        "cloneConfig": config(target),
        "sourceTableNames": ["stock"],
        "cloneTableNames": ["s"],
    }
    assert cause in run_job(tmp_path, 2, **job | change)
    assert tables_of(target) == [] and not Path(tmp_path / "temp").exists()
