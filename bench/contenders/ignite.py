"""Apache Ignite, set up by IgniteNode.java and asked in its thin clients' protocol.

Points come from its key-value API. Ranges are tried both with getAll and with SQL. SQL is marked as local,
and the server keeps its plans. Changes are put.
"""

import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from bench import workloads
from bench.contenders.common import Contender, with_literals, with_question_marks, workload_steps
from bench.load import Hole, Request, Route, Step, blank, receive, size
from bench.processes import BenchError
from bench.results import Options
from bench.servers import service
from bench.tables import Tables
from bench.workloads import Statement, Workload

GET, PUT, GET_ALL, SQL_FIELDS = 1000, 1001, 1003, 2004
INTEGER, STRING, KEEP_BINARY = b"\x03", b"\x09", 1
HEADER_BYTES = 12
PAGE_ROWS = 2 * workloads.BRANCHES  # so that every answer is one page
HANDSHAKE: Request = [struct.pack("<iBhhhB", 8, 1, 1, 2, 0, 2)]  # of a thin client, of version 1.2.0
CACHES = {
    workloads.POINT: "accounts",
    workloads.RANGE: "accounts",
    workloads.MIX_POINT: "sbtest1",
    workloads.MIX_RANGE: "sbtest1",
}


def packet(operation: int, cache: str, body: Request) -> Request:
    cache_id = 0
    for letter in cache:  # Java's hash of a string
        cache_id = (31 * cache_id + ord(letter)) % 2**32
    request: Request = [struct.pack("<hqIB", operation, operation, cache_id, KEEP_BINARY), *body]
    return [struct.pack("<i", size(request)), *request]


def exchange(connection: socket.socket, request: Request) -> bytes:
    connection.sendall(blank(request))
    return receive(connection, int.from_bytes(receive(connection, 4), "little"))


def text(parts: Request) -> Request:
    return [STRING, struct.pack("<i", size(parts)), *parts]


def keys(addends: list[int]) -> Request:
    """Their count, and each."""
    request: Request = [struct.pack("<i", len(addends))]
    for addend in addends:
        request += [INTEGER, Hole("l", 4, addend)]
    return request


def query(sql: Request, addends: list[int]) -> Request:
    # Any kind of statement; no distributed joins; local; four more flags; no timeout; no names of columns.
    settings = struct.pack("<7BqB", 0, False, True, False, False, False, False, 0, False)
    limits = struct.pack("<ii", PAGE_ROWS, 0)
    return packet(SQL_FIELDS, "", [*text([b"PUBLIC"]), limits, *text(sql), *keys(addends), settings])


def routes(rows: int, workload: Workload) -> list[Route]:
    def ask(key_value_rows: int, statement: Statement) -> Request:
        if workload.literals:
            return query(with_literals(statement, rows), [])
        if statement not in CACHES or statement.rows > key_value_rows:
            return query([with_question_marks(statement)], statement.addends())
        if statement.rows == 1:
            return packet(GET, CACHES[statement], keys([0])[1:])
        return packet(GET_ALL, CACHES[statement], keys(list(range(statement.rows))))

    def begin(key_value_rows: int, connection: socket.socket) -> list[Step]:
        if exchange(connection, HANDSHAKE) != b"\x01":
            raise BenchError("Ignite refuses the handshake")
        if workload == workloads.UPDATES:
            first_row = exchange(connection, packet(GET, "accounts", [INTEGER, bytes(4)]))[HEADER_BYTES:]
            return workload_steps(workload, lambda _: packet(PUT, "accounts", [*keys([0])[1:], first_row]))
        return workload_steps(workload, partial(ask, key_value_rows))

    # By each route's name, the most rows that it takes from the key-value API.
    ways = {
        workloads.POINT: {"SQL" if workload.literals else "get": 1},
        workloads.RANGE: {"SQL": 1, "getAll": workloads.RANGE_ROWS},
        workloads.MIX_POINT: {"get, SQL": 1},
        workloads.UPDATE: {"put": 1},
        workloads.HASH_JOIN: {},  # its SQL has no hash join
    }.get(workload.statements[0], {"SQL": 1})
    return [Route(name, "ignite", partial(begin, most)) for name, most in ways.items()]


def spell(value: int) -> bytes:
    return value.to_bytes(8, "little").rstrip(b"\0")


@contextmanager
def start(_: Options, tables: Tables) -> Iterator[Contender]:
    with service("ignite", SERVICES_TABLES=str(tables.written())) as server:
        yield Contender("Ignite", [server], partial(routes, tables.rows), spell, jvm=True)
