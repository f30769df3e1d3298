"""What the tests of cloning share."""

import contextlib
import json
import signal
import subprocess
from pathlib import Path

import psycopg
from harness import BINARY, PATIENCE_S, SANITIZER_REPORT, clean_environment, run, wait_until

SHOP = "".join((Path(__file__).parent / "shop" / name).read_text() for name in ("schema.sql", "data.sql"))

# Each type with values that have broken other tools.
AWKWARD = {
    "boolean": ["t", "f"],
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648", "0"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "real": ["1.1", "16777216", "1.2345678e-10"],
    "float4": ["NaN", "-Infinity", "-0", "3.4028235e38", "1e-45"],
    "double precision": ["0.1", "1.7976931348623157e308", "1e100"],
    "float8": ["NaN", "Infinity", "-0", "5e-324"],
    "numeric": ["1.500", "NaN", "-Infinity", "1e80", "1234"],
    "numeric(20,4)": ["-9999999999999999.9999", "0.0001"],
    "decimal(5,2)": ["NaN", "1"],
    "text": ["", "NULL", "\\N", 'a|b,"c"\n\'é\t\\\r\n😀 ', "__debezium_unavailable_value", "\\.", "\\\n"],
    "varchar(5)": ["", "a ", "ééééé"],
    "char(3)": ["", "a", "abc"],
    "bytea": ["\\x", "\\x00ff5c270a", "__debezium_unavailable_value"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "date": ["0001-01-01", "9999-12-31", "2024-02-29"],
    "pg_catalog.date": ["infinity", "-infinity", "0001-01-01 BC", "4713-01-01 BC", "12345-01-01"],
    "timestamp": ["2024-02-29 23:59:59.999999", "1969-12-31 23:59:59.5"],
    "timestamp(3)": ["infinity", "0044-03-15 12:00:00.123 BC", "294276-12-31 23:59:59"],
    "timestamptz": ["2024-03-10 02:30:00-08", "1900-01-01 00:00:00+00"],
    "timestamptz(0)": ["-infinity", "0001-12-31 23:00:00+00 BC"],
    "time": ["00:00:00", "23:59:59.999999"],
    "time(0)": ["24:00:00"],
    "timetz": ["12:00:00+05:30"],
    "interval": ["1 year 2 mons -3 days 04:05:06.789", "-178000000 years", "0"],
    "json": ['{"a": 1,  "a": 2}', "null", '"x"'],
    "jsonb": ['{"b": [1.10, null], "é": "\\\\"}', "null"],
    "integer[]": ["{}", "{{1,2},{3,NULL}}", "[0:1]={1,2}"],
    "text[]": ['{"a,b","",NULL,"NULL","\\\\"}', "{__debezium_unavailable_value}"],
    "numeric[]": ["{1.0,NaN}"],
    "mood": ["sad", "it's, ok"],
    "mood[]": ["{happy,sad}"],
    "inet": ["10.0.0.1/8"],
    "int4range": ["[1,5)", "empty"],
    "positive": ["7"],
}
AWKWARD_TABLE = '"Odd ""Table"""'


def make_awkward_table(postgres):
    columns = ", ".join(f'"c{number} é`]" {name}' for number, name in enumerate(AWKWARD))
    postgres.execute(f"""
        CREATE TYPE mood AS ENUM ('sad', 'it''s, ok', 'happy');
        CREATE DOMAIN positive AS int CHECK (VALUE > 0);
        CREATE TABLE {AWKWARD_TABLE} ("select" int PRIMARY KEY, {columns})""")
    fill_awkward_table(postgres)


def fill_awkward_table(postgres, first=0):
    rows = range(1 + max(map(len, AWKWARD.values())))
    postgres.copy(
        AWKWARD_TABLE,
        [
            [first + row, *(values[row] if row < len(values) else None for values in AWKWARD.values())]
            for row in rows
        ],
    )


def dump(server, table):
    """The table as text, which does not rest on `ectype verify`."""
    with (
        server.connect() as connection,
        connection.cursor().copy(f"COPY (SELECT * FROM {table}) TO STDOUT") as copy,
    ):
        return sorted(bytes(row) for row in copy)


def tables_of(postgres):
    sql = "SELECT format('%I.%I', schemaname, tablename) FROM pg_tables WHERE schemaname !~ '^(pg_|inform)'"
    return sorted(name for (name,) in postgres.execute(sql))


def assert_same_tables(source, target):
    for table in tables_of(source):
        assert dump(target, table) == dump(source, table), table


def node_url(node):
    return f"ectype://127.0.0.1:{node.port}"


def mysql_url(server):
    return f"mysql://{server.user}@127.0.0.1:{server.port}/{server.database}"


def ectype(*words, status=0):
    done = run(BINARY, *words, check=False)
    assert done.returncode == status, f"{done.stdout}\n{done.stderr}"
    return done


def config(server, kind="postgresql"):
    place = {"host": "127.0.0.1", "port": str(server.port), "username": server.user, "password": None}
    return {"dataSourceEnum": kind, **place, "databaseName": server.database}


def write_job(folder, **keys):
    """As an editor on Windows would save it."""
    text = json.dumps({"tempDirectory": str(folder / "temp"), **keys}, indent=2)
    (folder / "job.json").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() + b"\r\n")
    return folder / "job.json"


def run_job(folder, status=0, **keys):
    return ectype("clone", write_job(folder, **keys), status=status).stderr


def attempt(action):
    """Its result, or None while a table is loading or is not there yet."""
    try:
        return action()
    except psycopg.Error as error:
        if error.sqlstate not in ("55000", "42P01", "3F000"):
            raise
        return None


class Background(contextlib.AbstractContextManager):
    """A verb that runs beside the test. It is killed when the block ends, unless it was stopped."""

    def __init__(self, folder, *words):
        self.words, self.log_path = [str(word) for word in words], folder / "verb.log"
        self.start()

    def start(self):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [BINARY, *self.words], stdout=log, stderr=log, env=clean_environment()
            )

    @property
    def log(self):
        return self.log_path.read_text()

    def wait_for(self, condition, what):
        def is_met():
            assert self.process.poll() is None, self.log
            return condition()

        return wait_until(is_met, what)

    def stop(self, signal_number=signal.SIGTERM):
        self.process.send_signal(signal_number)
        status = self.process.wait(PATIENCE_S)
        assert not SANITIZER_REPORT.search(self.log), self.log
        return status

    def __exit__(self, failure, *_):
        self.stop(signal.SIGKILL)
        if failure:
            print(self.log)
