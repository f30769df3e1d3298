"""The servers that speak PostgreSQL's protocol, which are sent the same bytes.

A prepared statement takes Bind, Execute and Sync, with text both ways. A pipeline has one Sync, at its end.
PostgreSQL has its tables frozen, analysed and in shared buffers, and keeps its parallel workers. It does not
wait for the disk, and has no JIT compiling, which costs it more than it gains here. ectype has its defaults.
"""

import socket
import struct
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial

from bench.contenders.common import Contender, decimal_keys, with_literals
from bench.load import Client, Request, Route, Step, receive, size
from bench.processes import BenchError, install_packages, native_program
from bench.results import Options, core_count
from bench.servers import Cluster, Server, ectype, psql, service, settled_homes
from bench.tables import DEFINITIONS, Tables
from bench.workloads import POINT, POINT_READS, RANGE, Statement, Workload

POSTGRES_SETTINGS = {
    "work_mem": "256MB",
    "random_page_cost": "1.1",
    "jit": "off",
    "synchronous_commit": "off",
}
BUFFER_BYTES_A_ROW = 300
LINE_CACHE_SECONDS = 5  # for a node to fetch the rows of the others
BEGIN, COMMIT = Statement("begin", "BEGIN", 0), Statement("commit", "COMMIT", 0)


def message(kind: bytes, *body: bytes) -> bytes:
    return kind + struct.pack(">i", sum(map(len, body)) + 4) + b"".join(body)


def message_with_holes(kind: bytes, body: Request) -> Request:
    return [kind + struct.pack(">i", size(body) + 4), *body]


def exchange(connection: socket.socket, request: bytes) -> None:
    connection.sendall(request)
    kind = b""
    while kind != b"Z":
        kind, length = struct.unpack(">ci", receive(connection, 5))
        body = receive(connection, length - 4)
        if kind == b"E":
            raise BenchError(body.replace(b"\0", b" ").decode())


def execute(statement: Statement, rows: int) -> Request:
    keys = decimal_keys(statement, rows)
    bind: Request = [b"\0%s\0" % statement.name.encode(), struct.pack(">hh", 0, len(keys))]
    for key in keys:
        bind += [struct.pack(">i", key.width), key]
    return [*message_with_holes(b"B", [*bind, bytes(2)]), message(b"E", bytes(5))]


def begin(workload: Workload, rows: int, connection: socket.socket) -> list[Step]:
    exchange(connection, message(b"", struct.pack(">hh", 3, 0), b"user\0postgres\0database\0postgres\0\0"))
    statements = [BEGIN, *workload.statements, COMMIT] if workload.transaction else workload.statements
    if workload.literals or workload.scan:
        return [Step(message_with_holes(b"Q", [*with_literals(s, rows), b"\0"]), s.rows) for s in statements]
    for name, sql, _ in set(statements):
        exchange(connection, message(b"P", f"{name}\0{sql}\0".encode(), bytes(2)) + message(b"S"))
    depth = workload.depth
    return [Step([*execute(s, rows) * depth, message(b"S")], s.rows * depth) for s in statements]


def sql_routes(rows: int, workload: Workload) -> list[Route]:
    name = "SQL" if workload.literals or workload.scan else "prepared SQL"
    return [Route(name, "postgres", partial(begin, workload, rows))]


def point_reader(server: Server, ids: range, connections: int) -> Client:
    return Client(server, sql_routes(ids.stop, POINT_READS)[0], ids, connections)


def load(server: Server, tables: Tables) -> None:
    """sysbench's index on k is left out everywhere, since no read uses it."""
    for name in tables.names:
        psql(server, f"CREATE TABLE {DEFINITIONS[name]}")
        psql(server, f"\\copy {name} FROM '{tables.file(name)}' (FORMAT csv)")
    if "transfers" in tables.names:
        psql(server, "CREATE INDEX ON transfers (payer)")
    psql(server, "CHECKPOINT")


@contextmanager
def start_ectype(options: Options, tables: Tables, name: str = "ectype", *flags: str) -> Iterator[Contender]:
    install_packages("postgres")  # for psql
    with ectype(options.binary, *flags) as node:
        load(node, tables)
        yield Contender(name, [node], partial(sql_routes, tables.rows), writable=False)


def start_all_cores(options: Options, tables: Tables) -> AbstractContextManager[Contender]:
    """With connections on every event loop from the start, and none in reserve."""
    return start_ectype(options, tables, "ectype, all cores", "--threads", str(core_count()))


@contextmanager
def start_cluster(options: Options, tables: Tables) -> Iterator[Contender]:
    install_packages("postgres")
    with service("kafka") as kafka, service("etcd") as etcd, Cluster(options.binary, kafka, etcd) as cluster:
        nodes = [cluster.add() for _ in range(3)]
        load(nodes[0], tables)
        settled_homes(nodes[0])
        routes = partial(sql_routes, tables.rows)
        yield Contender(
            "ectype, three nodes", nodes, routes, writable=False, warm_up_seconds=LINE_CACHE_SECONDS
        )


def tune(postgres: Server) -> None:
    for name, value in POSTGRES_SETTINGS.items():
        psql(postgres, f"ALTER ROLE postgres SET {name} = '{value}'")


@contextmanager
def start_postgres(_: Options, tables: Tables) -> Iterator[Contender]:
    megabytes = 256 + tables.rows * len(tables.names) * BUFFER_BYTES_A_ROW // 2**20
    with service("postgres", SERVICES_POSTGRES_BUFFERS=f"{megabytes}MB") as server:
        tune(server)
        load(server, tables)
        psql(server, "VACUUM (FREEZE, ANALYZE)")
        relations = "pg_class WHERE relnamespace = 'public'::regnamespace"
        psql(server, f"CREATE EXTENSION pg_prewarm; SELECT pg_prewarm(oid) FROM {relations}; CHECKPOINT")
        yield Contender("PostgreSQL", [server], partial(sql_routes, tables.rows))


def limit_routes(rows: int, workload: Workload) -> list[Route]:
    if workload.statements not in ([POINT], [RANGE]) or workload.literals:
        return []
    counted = [s._replace(sql=f"{s.rows} {s.sql}") for s in workload.statements]
    return [Route("no work", "postgres", partial(begin, replace(workload, statements=counted), rows))]


@contextmanager
def start_limit(_: Options, tables: Tables) -> Iterator[Contender]:
    with subprocess.Popen([native_program("limit")], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            server = Server(f"127.0.0.1:{int(process.stdout.readline())}", process.pid)
            yield Contender(
                "the limit", [server], partial(limit_routes, tables.rows), spell=None, writable=False
            )
        finally:
            process.kill()
