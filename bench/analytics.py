"""The scans at ten times the rows, and beside point reads."""

import re
import threading
import time
from pathlib import Path
from typing import Any

from bench import accounts
from bench.contenders.postgres import point_reader
from bench.processes import install_packages, resident_bytes, say
from bench.results import Figures, Options, Result
from bench.servers import Connection, Server, connect, ectype, psql
from bench.workloads import GROUP_BY, SCANS


def timed(connection: Connection, sql: str) -> tuple[float, list[tuple[Any, ...]]]:
    """Milliseconds, and the rows in some fixed order."""
    start = time.monotonic()
    rows = connection.execute(sql.encode()).fetchall()
    return (time.monotonic() - start) * 1000, sorted(rows)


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
            for name, scan in SCANS.items():
                sql = scan.statements[0].sql
                rounds = [time_and_memory(node, connection, sql) for _ in range(options.rounds)]
                results.append(Result(f"{name}, {copies * options.rows:,} rows", rounds))
    return results


def run_beside_scan(options: Options) -> list[Result]:
    """Point reads on one connection, while another repeats the GROUP BY."""
    install_packages("postgres")
    alone, beside = Result("alone"), Result("beside a scan")
    with ectype(options.binary) as node, connect(node) as connection:
        accounts.load_table(node, accounts.make_accounts(options.rows))

        def scan(done: threading.Event) -> None:
            while not done.is_set():
                timed(connection, GROUP_BY.sql)

        for result in [alone, beside] * options.rounds:
            done = threading.Event()
            if result is alone:
                done.set()
            scanner = threading.Thread(target=scan, args=[done])
            scanner.start()
            try:
                with point_reader(node, range(options.rows), 1) as client:
                    load = client.run(options.seconds)
            finally:
                done.set()
                scanner.join()
            result.rounds.append({"per_second": load.queries / load.seconds, "p99_ms": load.p99_ms})
    return [alone, beside]
