"""Queries that read much of the table, beside PostgreSQL; at ten times the rows; and beside point reads."""

import dataclasses
import re
import threading
import time
from pathlib import Path
from typing import Any

import psycopg

from bench import accounts
from bench.processes import BenchError, install_packages, resident_bytes, say
from bench.reads import run_pgbench
from bench.results import Figures, Options, Result
from bench.servers import Server, ectype, psql, service

QUERIES = {
    "filtered sum": "SELECT sum(balance) FROM accounts WHERE branch < 500",
    "GROUP BY": "SELECT branch, sum(price) FROM accounts GROUP BY branch",
    "top 10": "SELECT id, balance FROM accounts ORDER BY balance DESC, id LIMIT 10",
    "join": """SELECT count(*) FROM accounts a JOIN accounts b ON a.balance = b.balance
               WHERE a.id < 10000 AND b.id BETWEEN 100000 AND 199999""",
}
# It keeps its parallel workers. JIT compiling costs it more than it gains on these queries.
POSTGRES_SETTINGS = "SET work_mem = '256MB'; SET random_page_cost = 1.1; SET jit = off"
RUNS_A_ROUND = 3

Connection = psycopg.Connection[tuple[Any, ...]]


def connect(server: Server, settings: str = "") -> Connection:
    connection = psycopg.connect(server.address, autocommit=True, prepare_threshold=None)
    connection.execute(settings.encode())
    return connection


def timed(connection: Connection, sql: str) -> tuple[float, list[tuple[Any, ...]]]:
    """Milliseconds, and the rows in some fixed order."""
    start = time.monotonic()
    rows = connection.execute(sql.encode()).fetchall()
    return (time.monotonic() - start) * 1000, sorted(rows)


def race(name: str, sql: str, ours: Connection, theirs: Connection, runs: int) -> Result:
    """The first run warms both, and compares their answers."""
    if timed(ours, sql)[1] != timed(theirs, sql)[1]:
        raise BenchError(f"the answers differ for {name}")
    result = Result(name)
    for _ in range(runs):
        our_ms, their_ms = timed(ours, sql)[0], timed(theirs, sql)[0]
        result.rounds.append(
            {"ectype_ms": our_ms, "PostgreSQL_ms": their_ms, "times_as_fast": their_ms / our_ms}
        )
    return result


def run(options: Options) -> list[Result]:
    with service("postgres") as postgres, ectype(options.binary) as node:
        data = accounts.make_accounts(options.rows)
        accounts.load_table(node, data)
        accounts.load_postgres(postgres, data)
        with connect(node) as ours, connect(postgres, POSTGRES_SETTINGS) as theirs:
            runs = options.rounds * RUNS_A_ROUND
            return [race(name, sql, ours, theirs, runs) for name, sql in QUERIES.items()]


def time_and_memory(node: Server, connection: Connection, sql: str) -> Figures:
    Path(f"/proc/{node.pid}/clear_refs").write_text("5")  # resets the peak
    before, (milliseconds, _) = resident_bytes(node.pid), timed(connection, sql)
    peak = re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{node.pid}/status").read_text())[0]
    return {"ms": milliseconds, "extra_megabytes": max(int(peak) * 1024 - before, 0) / 1e6}


def run_growth(options: Options) -> list[Result]:
    """The larger table is the smaller ten times over, under new ids."""
    install_packages("postgres")  # for psql
    results = []
    with ectype(options.binary) as node, connect(node) as connection:
        data = accounts.make_accounts(options.rows)
        accounts.load_table(node, data)
        rests = [account.without_id() for account in data]
        for copies, added in (1, range(0)), (10, range(1, 10)):
            say(f"queries over {copies * options.rows:,} rows")
            for copy in added:
                rows = "".join(f"{number},{rest}\n" for number, rest in enumerate(rests, copy * options.rows))
                psql(node, "COPY accounts FROM STDIN (FORMAT csv)", stdin=rows)
            for name, sql in QUERIES.items():
                rounds = [time_and_memory(node, connection, sql) for _ in range(options.rounds)]
                results.append(Result(f"{name}, {copies * options.rows:,} rows", rounds))
    return results


def run_beside_scan(options: Options) -> list[Result]:
    """Point reads on one connection, while another repeats the GROUP BY."""
    install_packages("postgres")
    options = dataclasses.replace(options, connections=1)
    alone, beside = Result("alone"), Result("beside a scan")
    with ectype(options.binary) as node, connect(node) as connection:
        accounts.load_table(node, accounts.make_accounts(options.rows))

        def scan(done: threading.Event) -> None:
            while not done.is_set():
                timed(connection, QUERIES["GROUP BY"])

        for result in [alone, beside] * options.rounds:
            done = threading.Event()
            if result is alone:
                done.set()
            scanner = threading.Thread(target=scan, args=[done])
            scanner.start()
            try:
                load = run_pgbench(node, "prepared", options, options.seconds)
            finally:
                done.set()
                scanner.join()
            result.rounds.append({"queries_per_second": load.per_second, "p99_ms": load.p99_ms})
    return [alone, beside]
