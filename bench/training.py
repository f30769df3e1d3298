"""The work that `scripts/build tuned` profiles: python -m bench.training BINARY

It is the benchmarks' reads and events at a small size, and for parsing and planning, the queries of the
tests' shop on empty tables.
"""

import contextlib
import os
import random
import signal
import sys
from pathlib import Path

import psycopg

from bench import accounts, ingest
from bench.contenders import postgres
from bench.load import Client
from bench.processes import ROOT, command, install_packages, wait_for
from bench.servers import Server, connect, ectype, psql, scratch_folder
from bench.tables import Tables
from bench.workloads import WORKLOADS

ROWS, EVENTS, SECONDS_A_WORKLOAD = 200_000, 100_000, 0.5
SHOP = ROOT / "tests/e2e/shop"


def take_events(binary: Path, node: Server, data: Path) -> None:
    for stream in ingest.STREAMS["no schemas"], ingest.STREAMS["schemas"]:
        rows: list[accounts.Account] = []
        source = random.Random(3)
        lines = [
            f"{key}\t{value or 'null'}\n"
            for number in range(EVENTS)
            for _, key, value in stream.messages(number, *ingest.change_one(rows, number, source))
        ]
        command(binary, "feed", stream.topic, "--data", data, stdin="".join(lines))
        accounts.declare_fed_table(node, stream.topic)
        with connect(node) as connection:
            ingest.wait_until_loaded(connection, EVENTS)
        accounts.check_table(node, rows)
        psql(node, "DROP TABLE accounts")


def serve_reads(node: Server, folder: Path) -> None:
    postgres.load(node, Tables(folder, ROWS, (name for each in WORKLOADS.values() for name in each.tables)))
    for workload in WORKLOADS.values():
        with Client(node, postgres.sql_routes(ROWS, workload)[0], workload.keys(ROWS), 2) as client:
            client.run(SECONDS_A_WORKLOAD)


def plan_queries(node: Server) -> None:
    with connect(node) as connection:
        connection.execute((SHOP / "schema.sql").read_bytes())
        for sql in (SHOP / "queries.sql").read_bytes().splitlines():
            with contextlib.suppress(psycopg.DataError, psycopg.ProgrammingError, psycopg.NotSupportedError):
                connection.execute(sql)


def main(binary: Path) -> None:
    install_packages("postgres")  # for psql
    with scratch_folder() as folder, ectype(binary, data=folder / "data") as node:
        take_events(binary, node, folder / "data")
        serve_reads(node, folder)
        plan_queries(node)
        # The profile is written at a clean exit.
        os.kill(node.pid, signal.SIGTERM)
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        wait_for(lambda: os.waitid(os.P_PID, node.pid, flags), "ectype to stop", 60)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
