"""Seconds from starting the process, after kill -9, until it answers with all its rows.

ectype reads a checkpoint of the table and one secondary index. Redis reads a snapshot that it saved.
"""

import subprocess
import time
from pathlib import Path

from bench import accounts
from bench.processes import BenchError, install_packages, say, wait_for
from bench.results import Figures, Options, Result
from bench.servers import ectype, psql, redis_tool, scratch_folder, service


def restart_ectype(options: Options, data: Path, rows: list[accounts.Account]) -> Figures:
    start = time.monotonic()
    with ectype(options.binary, data=data) as node:
        seconds = time.monotonic() - start
        accounts.check_table(node, rows)
    return {"seconds": seconds}


def restart_redis(folder: Path, count: int) -> Figures:
    log = folder / "log"
    log.write_text("")
    places = [
        "--port",
        "0",
        "--unixsocket",
        str(folder / "socket"),
        "--dir",
        str(folder),
        "--logfile",
        str(log),
    ]
    start = time.monotonic()
    with subprocess.Popen(["redis-server", "--save", "", *places]) as process:
        try:
            wait_for(lambda: "ready to accept" in log.read_text().lower() or None, "Redis to start", 120)
            seconds = time.monotonic() - start
        finally:
            process.kill()
    if f"keys loaded: {count}," not in log.read_text():
        raise BenchError(f"Redis did not load {count} keys\n{log.read_text()}")
    return {"seconds": seconds}


def run(options: Options) -> list[Result]:
    install_packages("postgres")  # for psql
    rows = accounts.make_accounts(options.rows)
    ours, theirs = Result("ectype"), Result("Redis")
    with scratch_folder() as data, scratch_folder() as dump:
        with ectype(options.binary, data=data) as node:
            accounts.load_table(node, rows)
            psql(node, "CREATE INDEX ON accounts (balance)")
            psql(node, "CHECKPOINT")
        with service("redis") as redis:
            accounts.load_redis(redis, rows)
            redis_tool("redis-cli", redis, "--rdb", dump / "dump.rdb")
        for number in range(options.rounds):
            say(f"restart, round {number + 1} of {options.rounds}")
            ours.rounds.append(restart_ectype(options, data, rows))
            theirs.rounds.append(restart_redis(dump, len(rows)))
    return [ours, theirs]
