"""Reads of one random row by its key: pgbench against ectype and PostgreSQL, redis-benchmark against Redis.

Clients and servers share the cores, so the figure to compare is queries per second of the server's own CPU.
The contenders take turns within each round, after one round of warming up.
"""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bench import accounts
from bench.processes import BenchError, command, cpu_seconds, per_cpu_second, say
from bench.results import Figures, Options, Result, core_count
from bench.servers import Server, ectype, psql, redis_tool, scratch_folder, service

QUERY = "SELECT branch, balance, price, note FROM accounts WHERE id = :id"
LATENCY_SAMPLE = 0.1  # logging every query would slow the client
WARM_UP_SECONDS = 1


@dataclass(frozen=True)
class Load:
    """What a client reports."""

    queries: int
    per_second: float
    p99_ms: float


def client_threads(options: Options) -> int:
    return max(1, min(options.connections, core_count() // 2))


def reported(pattern: str, output: str) -> str:
    if not (found := re.search(pattern, output)):
        raise BenchError(f"found no {pattern!r} in:\n{output}")
    return found[1]


def run_pgbench(
    server: Server, protocol: str, options: Options, seconds: int, ids: range | None = None
) -> Load:
    ids = ids or range(options.rows)
    with scratch_folder() as folder:
        (folder / "script").write_text(f"\\set id random({ids[0]}, {ids[-1]})\n{QUERY}\n")
        output = command(
            *("pgbench", "--no-vacuum", f"--file={folder}/script", f"--protocol={protocol}"),
            *(f"--client={options.connections}", f"--jobs={client_threads(options)}", f"--time={seconds}"),
            *("--log", f"--log-prefix={folder}/log", f"--sampling-rate={LATENCY_SAMPLE}", server.address),
        )
        lines = [line for log in folder.glob("log.*") for line in log.read_text().splitlines()]
    latencies_us = sorted(int(line.split()[2]) for line in lines)
    if not latencies_us:
        raise BenchError(f"pgbench finished too few queries to sample:\n{output}")
    return Load(
        int(reported(r"actually processed: (\d+)", output)),
        float(reported(r"tps = ([\d.]+)", output)),
        latencies_us[len(latencies_us) * 99 // 100] / 1000,
    )


class RedisClient:
    """redis-benchmark takes a count and not a time, so each run is sized by the pace of the one before."""

    def __init__(self, server: Server, options: Options) -> None:
        self.server, self.options, self.per_second = server, options, 50_000.0

    def __call__(self, seconds: int) -> Load:
        queries, threads = int(self.per_second * seconds), client_threads(self.options)
        flags = ["--csv", "-n", queries, "-c", self.options.connections, "-r", self.options.rows]
        if threads > 1:
            flags += ["--threads", threads]
        output = redis_tool("redis-benchmark", self.server, *flags, "GET", accounts.REDIS_KEY_PATTERN)
        if reported(r"keyspace_misses:(\d+)", redis_tool("redis-cli", self.server, "INFO", "stats")) != "0":
            raise BenchError("redis-benchmark asked for keys that are not there")
        row = next(csv.DictReader(output.splitlines()))
        self.per_second = float(row["rps"])
        return Load(queries, self.per_second, float(row["p99_latency_ms"]))


def measure(server: Server, client: Callable[[int], Load], seconds: int) -> Figures:
    before = cpu_seconds(server.pid)
    load = client(seconds)
    return {
        "queries_per_cpu_second": per_cpu_second(load.queries, cpu_seconds(server.pid) - before),
        "queries_per_second": load.per_second,
        "p99_ms": load.p99_ms,
    }


def load_all(node: Server, postgres: Server, redis: Server, rows: int) -> None:
    say(f"loading {rows:,} rows")
    data = accounts.make_accounts(rows)
    accounts.load_table(node, data)
    accounts.load_postgres(postgres, data)
    accounts.load_redis(redis, data)
    for server in (node, postgres):
        accounts.check_table(server, data)
        for account in (data[0], data[rows // 2], data[-1]):
            found = psql(server, QUERY.replace(":id", str(account.id)))
            if found.replace("|", ",") != account.without_id():
                raise BenchError(f"{server.address} gives {found!r} for {account}")


def run(options: Options) -> list[Result]:
    with service("postgres") as postgres, service("redis") as redis, ectype(options.binary) as node:
        load_all(node, postgres, redis, options.rows)
        contenders: list[tuple[Result, Server, Callable[[int], Load]]] = [
            (Result(f"{name}, {style}"), server, partial(run_pgbench, server, protocol, options))
            for style, protocol in [("prepared", "prepared"), ("literals", "simple")]
            for name, server in [("ectype", node), ("PostgreSQL", postgres)]
        ]
        contenders.append((Result("Redis, GET"), redis, RedisClient(redis, options)))
        for _, _, client in contenders:
            client(WARM_UP_SECONDS)
        for number in range(options.rounds):
            say(f"reads, round {number + 1} of {options.rounds}")
            for result, server, client in contenders:
                result.rounds.append(measure(server, client, options.seconds))
    return [result for result, _, _ in contenders]
