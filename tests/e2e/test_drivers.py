"""Programs that use real drivers and ORMs print the same against a node as against PostgreSQL."""

import asyncio
import collections
import concurrent.futures
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import asyncpg
import psycopg
import pytest
from harness import POSTGRES_BIN, ROOT, Node, Server, run, wait_until
from mirror import mirror
from psycopg.types import TypeInfo
from psycopg.types.enum import EnumInfo

PROGRAMS = Path(__file__).parent / "drivers"


@pytest.fixture(scope="module")
def debian():
    """Where Debian's packages of the drivers are unpacked."""
    return Path(run(ROOT / "scripts/drivers").stdout.splitlines()[-1]) / "usr"


@pytest.fixture(scope="module")
def servers(module_node, module_postgres):
    return mirror(module_node, module_postgres, with_rows=True), module_postgres


def assert_same_output(servers, command, labels, env=None):
    """Runs command(server) for both. Each of the labels must begin a line. Returns the output."""
    with concurrent.futures.ThreadPoolExecutor() as pool:
        ours, theirs = pool.map(lambda server: run(*command(server), env=env).stdout, servers)
    assert ours.splitlines() == theirs.splitlines()
    printed = collections.Counter(line.partition(":")[0] for line in ours.splitlines())
    assert not [label for label in labels if not printed[label]]
    return ours


def jdbc_command(debian):
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=America/New_York"]
    program = [*java, "-cp", debian / "share/java/postgresql.jar", PROGRAMS / "Jdbc.java"]
    return lambda server: [
        *program,
        f"jdbc:postgresql://127.0.0.1:{server.port}/{server.database}?user={server.user}",
    ]


@pytest.mark.slow
def test_jdbc(servers, debian):
    labels = ["round 8", "fetched", "write", "table", "column", "key", "index", "result column", "session"]
    assert_same_output(servers, jdbc_command(debian), labels)


@pytest.mark.slow
def test_node_postgres(servers, debian):
    assert_same_output(
        servers,
        lambda server: ["node", PROGRAMS / "node_pg.js", server.url],
        ["row", "named", "script", "error", "fetched"],
        {"NODE_PATH": str(debian / "share/nodejs")},
    )


@pytest.mark.slow
def test_pgx(servers, debian, tmp_path):
    go = debian / "lib/go-1.19"
    env = {"GOROOT": go, "GOPATH": debian / "share/gocode", "GOCACHE": debian.parent / "go-cache"}
    env = {name: str(path) for name, path in env.items()} | {
        "GO111MODULE": "off",
        "GOFLAGS": "",
        "GOENV": "off",
    }
    unoptimised = ["-gcflags=github.com/...=-N -l", "-gcflags=golang.org/...=-N -l", "-ldflags=-w"]
    run(go / "bin/go", "build", *unoptimised, "-o", tmp_path / "pgx", PROGRAMS / "pgx.go", env=env)
    assert_same_output(
        servers, lambda server: [tmp_path / "pgx", server.url], ["row", "simple", "batch", "write"]
    )


def python_environment(request, version):
    """The older releases are Debian's, and the newer ones are among the pinned Python tools."""
    is_debian = version in ("1.4", "3.2")
    return (
        {"PYTHONPATH": str(request.getfixturevalue("debian") / "lib/python3/dist-packages")}
        if is_debian
        else {}
    )


@pytest.mark.slow
@pytest.mark.parametrize(("version", "driver"), [("1.4", "psycopg2"), ("2.1", "psycopg")])
def test_sqlalchemy(servers, request, version, driver):
    program = [sys.executable, PROGRAMS / "sqlalchemy_app.py"]
    output = assert_same_output(
        servers,
        lambda server: [*program, server.url.replace("postgres:", f"postgresql+{driver}:")],
        ["columns", "indexes", "table", "get", "row"],
        python_environment(request, version),
    )
    assert output.startswith(f"version: {version}.")


@pytest.mark.slow
@pytest.mark.parametrize("version", ["3.2", "5.2"])
def test_django(servers, request, version):
    output = assert_same_output(
        servers,
        lambda server: [sys.executable, PROGRAMS / "django_app.py", server.url],
        ["class OrderItems(models.Model)", "constraints", "get", "rows", "iterated"],
        python_environment(request, version),
    )
    assert output.startswith(f"version: {version}.")
    assert "Unable to inspect" not in output


def test_asyncpg_looks_up_types(servers):
    async def read(server):
        connection = await asyncpg.connect(server.url)
        try:
            return [
                [tuple(row) for row in await connection.fetch(*query)]
                for query in [
                    (
                        "SELECT id, sizes, tags FROM products WHERE id = ANY ($1::int8[]) ORDER BY id",
                        [1, 2, 3],
                    ),
                    ("SELECT $1::mood, $2::mood[], $3::numeric[]", "ok", ["sad", None], [1]),
                    (
                        'SELECT $1::"Back Office"."Grade"[], $2::regclass, current_setting($3)',
                        ["a"],
                        "orders",
                        "work_mem",
                    ),
                ]
            ]
        finally:
            await connection.close()

    ours, theirs = (asyncio.run(read(server)) for server in servers)
    assert ours == theirs
    assert ours[1] == [("ok", ["sad", None], [1])]


def test_psycopg_looks_up_types(servers):
    with servers[0].connect() as connection:
        assert TypeInfo.fetch(connection, "hstore") is None
        number = TypeInfo.fetch(connection, "integer")
        assert (number.name, number.oid, number.array_oid, number.regtype) == ("int4", 23, 1007, "integer")
        mood = EnumInfo.fetch(connection, "mood")
        assert mood.labels == ["sad", "ok", "it's great"]
        psycopg.types.enum.register_enum(mood, connection)
        assert connection.execute("SELECT ARRAY[%b]", [mood.enum.ok], binary=True).fetchone() == (
            [mood.enum.ok],
        )


@pytest.fixture(scope="module")
def accounts(tmp_path_factory):
    """A node with pgbench's tables, and the rows that -S reads at scale 1."""
    node = Node(tmp_path_factory.mktemp("accounts")).start()
    node.execute("CREATE TABLE pgbench_branches (bid int PRIMARY KEY, bbalance int, filler char(88))")
    node.execute(
        "CREATE TABLE pgbench_accounts (aid int PRIMARY KEY, bid int, abalance int, filler char(84))"
    )
    node.copy("pgbench_branches", [(1, 0, None)])
    node.psql(
        "COPY pgbench_accounts (aid, abalance) FROM STDIN", "".join(f"{n}\t0\n" for n in range(1, 100001))
    )
    yield node
    node.stop()


def select_only(server, mode):
    done = run(POSTGRES_BIN / "pgbench", "-S", "-c8", "-j2", "-t100", "-M", mode, server.url)
    assert "actually processed: 800/800" in done.stdout
    assert "scaling factor: 1\n" in done.stdout


@pytest.mark.parametrize("mode", ["simple", "extended", "prepared"])
def test_pgbench_select_only(accounts, mode):
    select_only(accounts, mode)


@pytest.fixture
def pooled(accounts, debian, tmp_path):
    """The node behind a PgBouncer that shares two connections, a transaction at a time."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={accounts.port} user={accounts.user}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_reset_query_always = 1\n"
    )
    user = ["-u", "nobody"] if os.geteuid() == 0 else []  # It will not run as root.
    log = tmp_path / "log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [debian / "sbin/pgbouncer", *user, tmp_path / "pgbouncer.ini"], stderr=output
        )
    try:
        wait_until(lambda: "process up" in log.read_text() or process.poll() is not None, "PgBouncer")
        assert process.poll() is None, log.read_text()
        yield Server(port, accounts.user, accounts.database)
        assert not re.search("WARNING|ERROR", log.read_text())
    finally:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_through_pgbouncer(pooled):
    for mode in "simple", "extended":
        select_only(pooled, mode)
    zones = {"Asia/Tokyo": "09:00", "UTC": "00:00", "America/Lima": "19:00"}
    clients = {zone: pooled.connect(prepare_threshold=None) for zone in zones}
    for zone, client in clients.items():
        client.execute(f"SET TimeZone = '{zone}'")
    for zone, client in [*clients.items()] * 2:
        with client.transaction():
            assert client.execute("SELECT to_char(to_timestamp(%s), 'HH24:MI')", [0]).fetchone() == (
                zones[zone],
            )
    for client in clients.values():
        client.close()
    assert "public|pgbench_accounts|table|tester" in pooled.psql(r"\dt")
