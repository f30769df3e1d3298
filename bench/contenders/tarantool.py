"""Tarantool's in-memory engine, set up by tarantool.lua.

Points come from a hash index and ranges from a tree, by its own protocol's SELECT. For all else, prepared SQL
and a Lua function are both tried. Literals go to its SQL.
"""

import socket
import struct
from collections.abc import Callable, Iterator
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

GREETING_BYTES, HEADER_BYTES = 128, 23
SELECT, UPDATE, CALL, EXECUTE, PREPARE = 1, 4, 10, 11, 13
SPACE, INDEX, LIMIT, ITERATOR, KEY, TUPLE, FUNCTION = 0x10, 0x11, 0x12, 0x14, 0x20, 0x21, 0x22
SQL_TEXT, SQL_BIND, STATEMENT_ID = 0x40, 0x41, 0x43
ACCOUNTS, SBTEST, TREE, HASH, EQUAL, FROM = 600, 602, 0, 1, 0, 5
SET_BALANCE = b"\x91\x93\xa1=\x02\x07"  # [["=", 2, 7]]
# Its indexes find a number only in its shortest form, and a hole has one width. So lower keys are left out.
LOWEST_WIDE_KEY = 2**16

SELECTS = {
    workloads.POINT: (ACCOUNTS, HASH, EQUAL),
    workloads.RANGE: (ACCOUNTS, TREE, FROM),
    workloads.MIX_POINT: (SBTEST, HASH, EQUAL),
    workloads.MIX_RANGE: (SBTEST, TREE, FROM),
}


def number(value: int) -> Request:
    return [struct.pack(">BI", 0xCE, value)]


def text(parts: Request) -> Request:
    return [struct.pack(">BH", 0xDA, size(parts)), *parts]


def keys(addends: list[int]) -> Request:
    request: Request = [bytes([0x90 + len(addends)])]
    for addend in addends:
        request += [b"\xce", Hole("b", 4, addend)]
    return request


def packet(kind: int, body: dict[int, Request]) -> Request:
    request: Request = [bytes([0x82, 0, kind, 1, 0, 0x80 + len(body)])]
    for key, value in body.items():
        request += [bytes([key]), *value]
    return [*number(size(request)), *request]


def direct(statement: Statement) -> Request | None:
    if statement == workloads.UPDATE:
        return packet(UPDATE, {SPACE: number(ACCOUNTS), KEY: keys([0]), TUPLE: [SET_BALANCE]})
    if statement not in SELECTS:
        return None
    space, index, iterator = map(number, SELECTS[statement])
    limit = number(statement.rows)
    return packet(SELECT, {SPACE: space, INDEX: index, ITERATOR: iterator, LIMIT: limit, KEY: keys([0])})


def called(_: socket.socket, statement: Statement) -> Request:
    return packet(CALL, {FUNCTION: text([statement.name.encode()]), TUPLE: keys(statement.addends())})


def prepared(connection: socket.socket, statement: Statement) -> Request:
    # With a LIMIT it sorts in one direction only.
    sql = with_question_marks(statement).replace(b"DESC, id", b"DESC, 2147483647 - id DESC")
    connection.sendall(blank(packet(PREPARE, {SQL_TEXT: text([sql])})))
    body = receive(connection, int.from_bytes(receive(connection, 5)[1:]))[HEADER_BYTES:]
    if body[1:3] != bytes([STATEMENT_ID, 0xCE]):
        raise BenchError(f"Tarantool does not prepare {statement.sql}: {body!r}")
    return packet(EXECUTE, {STATEMENT_ID: [body[2:7]], SQL_BIND: keys(statement.addends())})


def routes(rows: int, workload: Workload) -> list[Route]:
    def begin(ask: Callable[[socket.socket, Statement], Request], connection: socket.socket) -> list[Step]:
        receive(connection, GREETING_BYTES)
        return workload_steps(workload, lambda s: (not workload.literals and direct(s)) or ask(connection, s))

    def spelled_out(_: socket.socket, statement: Statement) -> Request:
        return packet(EXECUTE, {SQL_TEXT: text(with_literals(statement, rows))})

    ways: dict[str, Callable[[socket.socket, Statement], Request]]
    if workload.statements == [workloads.HASH_JOIN]:
        ways = {}  # its SQL has no hash join
    elif workload.literals:
        ways = {"SQL": spelled_out}
    elif all(map(direct, workload.statements)):
        ways = {"box API": called}
    else:
        also = "box API, " if any(map(direct, workload.statements)) else ""
        ways = {f"{also}Lua": called, f"{also}prepared SQL": prepared}
    lowest_key = LOWEST_WIDE_KEY if not workload.literals and any(map(direct, workload.statements)) else 0
    return [Route(name, "tarantool", partial(begin, ask), lowest_key) for name, ask in ways.items()]


def spell(value: int) -> bytes:
    return value.to_bytes((value.bit_length() + 7) // 8)


@contextmanager
def start(_: Options, tables: Tables) -> Iterator[Contender]:
    with service("tarantool", SERVICES_TABLES=str(tables.written()), SERVICES_TARANTOOL_HASH="1") as server:
        yield Contender("Tarantool", [server], partial(routes, tables.rows), spell)
