"""Redis, with nothing on disk, and each table laid out for the very questions that are asked of it.

A row is one string, which is smaller and quicker to read than a hash. Ranges come from sorted sets that hold
the rows again, and the index is a list for each payer. It has no scans.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench import accounts, workloads
from bench.contenders.common import Contender, decimal_keys, workload_steps
from bench.load import Hole, Request, Route, size
from bench.results import Options
from bench.servers import Server, redis_pipe, redis_tool, service
from bench.tables import Tables
from bench.workloads import Statement, Workload

KEY = Hole("d", 12)
ROUTE_NAMES = {
    "point": "GET",
    "range": "ZRANGE",
    "join": "Lua",
    "mix_point": "GET, ZRANGE, Lua",
    "update": "SET",
}


def command(*words: str | Request) -> Request:
    request: Request = [b"*%d\r\n" % len(words)]
    for word in words:
        parts: Request = [word.encode()] if isinstance(word, str) else word
        request += [b"$%d\r\n" % size(parts), *parts, b"\r\n"]
    return request


def request(statement: Statement, rows: int) -> Request:
    bounds: list[Request] = [[key] for key in decimal_keys(statement, rows)]
    return {
        workloads.POINT: command("GET", [b"a:", KEY]),
        workloads.RANGE: command("ZRANGE", "accounts", *bounds, "BYSCORE"),
        workloads.JOIN: command("FCALL", "join", "1", [b"t:", KEY]),
        workloads.UPDATE: command("SET", [b"a:", KEY], f"500,7,50000.00,{'0' * 40}"),
        workloads.MIX_POINT: command("GET", [b"s:", KEY]),
        workloads.MIX_RANGE: command("ZRANGE", "c", *bounds, "BYSCORE"),
        workloads.MIX_SUM: command("FCALL", "mix_sum", "1", "k", *bounds),
        workloads.MIX_ORDER: command("FCALL", "mix_order", "1", "c", *bounds),
        workloads.MIX_DISTINCT: command("FCALL", "mix_order", "1", "c", *bounds),  # a set has no repeats
    }[statement]


def routes(rows: int, workload: Workload) -> list[Route]:
    if workload.scan or workload.literals:
        return []
    steps = workload_steps(workload, partial(request, rows=rows))
    return [Route(ROUTE_NAMES[workload.statements[0].name], "redis", lambda _: steps)]


def load(server: Server, tables: Tables) -> None:
    functions = Path(__file__).with_suffix(".lua").read_text()
    redis_tool("redis-cli", server, "-e", "FUNCTION", "LOAD", functions)
    if "accounts" in tables.names:
        accounts.load_redis(server, tables.accounts)
        redis_pipe(server, (f"ZADD accounts {a.id} {a.without_id()}" for a in tables.accounts))
    if "transfers" in tables.names:
        redis_pipe(
            server, (f"RPUSH t:{t.payer:012} a:{t.payee:012},{t.id},{t.amount}" for t in tables.transfers)
        )
    if "sbtest1" in tables.names:
        redis_pipe(server, (f"SET s:{row.id:012} {row.c}" for row in tables.sbtest1))
        redis_pipe(server, (f"ZADD c {row.id} {row.c}" for row in tables.sbtest1))
        redis_pipe(server, (f"ZADD k {row.id} {row.k}.{row.id:010}" for row in tables.sbtest1))


@contextmanager
def start(_: Options, tables: Tables) -> Iterator[Contender]:
    with service("redis") as server:
        load(server, tables)
        yield Contender("Redis", [server], partial(routes, tables.rows))
