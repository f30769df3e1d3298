"""Runs ectype and real services for the end-to-end tests, and compares ectype's answers with PostgreSQL's."""

import contextlib
import dataclasses
import itertools
import os
import re
import signal
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

import psycopg

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("TEST_CORPORA", ROOT.parent / "shared"))
BINARY = Path(os.environ.get("TEST_ECTYPE", ROOT / "build/ectype"))
POSTGRES_BIN = Path("/usr/lib/postgresql/15/bin")
PATIENCE_S = 60
FIRST_USER_OID = 16384  # from here on, a type's OID is each server's own choice

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|runtime error:")


def wait_until(condition, what="the condition", timeout_s=PATIENCE_S):
    """Returns the first true result of condition()."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def clean_environment(**extra):
    """This process's variables, without those that would configure ectype or libpq."""
    return {
        name: value for name, value in os.environ.items() if not name.startswith(("ECTYPE_", "PG"))
    } | extra


def run(*command, stdin="", check=True, env=None):
    done = subprocess.run(
        [str(word) for word in command],
        input=stdin,
        capture_output=True,
        text=True,
        env=clean_environment(**env or {}),
    )
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    assert not check or done.returncode == 0, f"{command} ended with {done.returncode}:\n{done.stderr}"
    return done


@dataclasses.dataclass
class Service:
    name: str
    state: Path
    host: str
    address: str | None = None

    def control(self, verb):
        variables = {"SERVICES_DIR": str(self.state), "SERVICES_HOST": self.host}
        return run(ROOT / "scripts/services", verb, self.name, env=variables).stdout

    @property
    def pid(self):
        return int((self.state / self.name / "pid").read_text())


@contextlib.contextmanager
def controlled_service(name, host="127.0.0.1"):
    """A private instance of one of scripts/services."""
    with tempfile.TemporaryDirectory(prefix="ectype-services-") as state:
        instance = Service(name, Path(state), host)
        try:
            instance.address = instance.control("up").splitlines()[-1]
            yield instance
        finally:
            instance.control("down")


@contextlib.contextmanager
def service(name):
    """The same, where only its address is needed."""
    with controlled_service(name) as instance:
        yield instance.address


class Server:
    """Anything that speaks PostgreSQL's protocol on a port."""

    host = "127.0.0.1"

    def __init__(self, port=None, user="tester", database="ectype"):
        self.port, self.user, self.database = port, user, database

    @property
    def url(self):
        return f"postgres://{self.user}@{self.host}:{self.port}/{self.database}"

    def connect(self, autocommit=True, **options):
        return psycopg.connect(self.url, autocommit=autocommit, **options)

    def execute(self, sql, params=None):
        """Runs sql on a connection of its own. Returns its rows, or None if it is not a query."""
        with self.connect() as connection:
            cursor = connection.execute(sql, params)
            return cursor.fetchall() if cursor.description is not None else None

    def copy(self, table, rows):
        with self.connect() as connection, connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def run_psql(self, *arguments, stdin="", check=True):
        options = ["-XAt", "-vON_ERROR_STOP=1"]
        return run(POSTGRES_BIN / "psql", *options, *arguments, self.url, stdin=stdin, check=check)

    def psql(self, sql, stdin=""):
        """What psql prints for sql: a line for each row, with | between the values."""
        return self.run_psql("-c", sql, stdin=stdin).stdout.removesuffix("\n")


class Node(Server):
    """One `ectype serve`. Every start takes new free ports and keeps the data folder."""

    launcher = ()  # words before the command

    def __init__(self, folder, *flags, env=None):
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self.data, self.log_path = folder / "data", folder / "log"
        self.flags, self.env = [str(flag) for flag in flags], env or {}
        self.process = self.http_port = None

    def start(self, wait_ready=True):
        places = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data", self.data]
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [*self.launcher, BINARY, "serve", *places, *self.flags],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=clean_environment(**self.env),
            )
        self.port = int(self.wait_for_log(r"listening for SQL on \S+:(\d+)\n")[1])
        self.http_port = int(self.wait_for_log(r"listening for HTTP on \S+:(\d+)\n")[1])
        if wait_ready:
            self.wait_for_log(r"ready to answer queries")
        return self

    @property
    def log(self):
        """All that the node has printed since it last started."""
        return self.log_path.read_text(errors="replace")

    def wait_for_log(self, pattern):
        def search():
            running = self.process.poll() is None
            found = re.search(pattern, self.log)
            assert found or running, f"the node ended with {self.process.returncode}:\n{self.log}"
            return found

        return wait_until(search, f"{pattern!r} in the log")

    def http(self, path, method="GET"):
        """The status and the body."""
        request = urllib.request.Request(f"http://{self.host}:{self.http_port}{path}", method=method)
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.read().decode()

    def resident_bytes(self):
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def stop(self, signal_number=signal.SIGTERM):
        """Fails if the node had crashed, or does not end cleanly, or a sanitizer has spoken."""
        if not self.process:
            return
        process, self.process = self.process, None
        process.send_signal(signal_number)
        try:
            process.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            raise AssertionError(f"the node did not stop:\n{self.log}") from None
        expected = -signal.SIGKILL if signal_number == signal.SIGKILL else 0
        assert process.returncode == expected, f"the node ended with {process.returncode}:\n{self.log}"
        assert not SANITIZER_REPORT.search(self.log), self.log

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self):
        self.stop()
        return self.start()


@dataclasses.dataclass
class Answer:
    """A statement's outcome as the wire carries it."""

    sqlstate: str | None = None
    columns: list = dataclasses.field(default_factory=list)  # (name, type OID)
    rows: list = dataclasses.field(default_factory=list)  # tuples of text, with None for NULL
    message: str = dataclasses.field(default="", compare=False)


def answer(connection, sql, params=None):
    """Runs sql on a psycopg connection. Any params are text of no declared type, for $1, $2 and so on."""
    if params is None:
        result = connection.pgconn.exec_(sql.encode())
    else:
        texts = [None if param is None else str(param).encode() for param in params]
        result = connection.pgconn.exec_params(sql.encode(), texts)
    if result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
        sqlstate = result.error_field(psycopg.pq.DiagnosticField.SQLSTATE)
        assert sqlstate, f"{sql}: {result.error_message.decode()}"
        return Answer(sqlstate.decode(), message=result.error_message.decode())

    def text(row, column):
        value = result.get_value(row, column)
        return None if value is None else value.decode()

    columns = range(result.nfields)
    return Answer(
        columns=[(result.fname(column).decode(), result.ftype(column)) for column in columns],
        rows=[tuple(text(row, column) for column in columns) for row in range(result.ntuples)],
    )


def assert_same(ours, theirs, sql, params=None, ordered=None):
    """Holds ectype's connection to PostgreSQL's: names, types, text and SQLSTATE. Returns the answer.

    Row order counts if `ordered`, which by default is whether the statement has an ORDER BY.
    """
    got, expected = answer(ours, sql, params), answer(theirs, sql, params)
    for each in got, expected:
        each.columns = [(name, min(oid, FIRST_USER_OID)) for name, oid in each.columns]
    if ordered is None:
        ordered = "order by" in sql.lower()
    if not ordered:
        got.rows.sort(key=repr)
        expected.rows.sort(key=repr)
    assert got == expected, f"{sql}\nectype:     {got!r:.2000}\nPostgreSQL: {expected!r:.2000}"
    return got


def copy_tables(postgres, ours):
    """Copies the rows of every table in PostgreSQL's schema `public` to the ectype table of the same name."""
    for (table,) in postgres.execute(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    ).fetchall():
        with (
            postgres.cursor().copy(f'COPY "{table}" TO STDOUT') as source,
            ours.cursor().copy(f'COPY "{table}" FROM STDIN') as target,
        ):
            for data in source:
                target.write(data)


database_numbers = itertools.count()


@contextlib.contextmanager
def node_starter(tmp_path_factory):
    with contextlib.ExitStack() as running:

        def start(*flags, env=None, wait_ready=True):
            node = Node(tmp_path_factory.mktemp("node"), *flags, env=env)
            running.callback(node.stop)
            return node.start(wait_ready)

        yield start


def new_database(server):
    name = f"test_{next(database_numbers)}"
    server.execute(f"CREATE DATABASE {name}")
    return type(server)(server.port, server.user, name)
