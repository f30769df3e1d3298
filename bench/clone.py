"""`ectype clone` beside pgcopydb and pgloader, and the time from a commit at the source to its row in the
cache.

Each tool copies the same table, with its primary key and one more index, into an empty database of the same
PostgreSQL server, with a worker for each core. CPU time is that of the tool and the servers together.
Both ectype and pgcopydb analyse the copy, and pgcopydb also vacuums it.
"""

import multiprocessing
import resource
import time
import urllib.parse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psycopg

from bench import accounts
from bench.freshness import WARM_UP_SECONDS, highest_ids, watch
from bench.processes import BenchError, command, cpu_seconds, install_packages, say
from bench.results import Figures, Options, Result, core_count
from bench.servers import Server, ectype, psql, scratch_folder, service

COMMITS_PER_SECOND = 1000
INDEX = "CREATE INDEX by_balance ON accounts (balance)"
CONTENTS = "SELECT count(*), sum(balance), sum(price), sum(length(note)) FROM accounts"

Tool = Callable[[str, str], object]


def database(server: Server, name: str) -> Server:
    return Server(urllib.parse.urlsplit(server.address)._replace(path=f"/{name}").geturl(), server.pid)


def total_cpu_seconds(servers: list[Server]) -> float:
    tools = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (
        tools.ru_utime + tools.ru_stime + sum(cpu_seconds(pid) for pid in {server.pid for server in servers})
    )


def measure_copy(tool: Tool, source: Server, postgres: Server, expected: str) -> Figures:
    psql(postgres, "CREATE DATABASE target")
    psql(postgres, "CHECKPOINT")
    target = database(postgres, "target")
    cpu_before, start = total_cpu_seconds([source, target]), time.monotonic()
    tool(source.address, target.address)
    seconds = time.monotonic() - start
    cpu = total_cpu_seconds([source, target]) - cpu_before
    # pgloader names a schema after MariaDB's database.
    found = psql(target, f"SET search_path = public, bench; {CONTENTS}")
    indexes = psql(target, "SELECT count(*) FROM pg_indexes WHERE tablename = 'accounts'")
    if (found, indexes) != (expected, "2"):
        raise BenchError(f"the copy has {found} and {indexes} indexes, and not {expected} and 2")
    psql(postgres, "DROP DATABASE target WITH (FORCE)")
    return {"seconds": seconds, "rows_a_second": int(expected.split("|")[0]) / seconds, "CPU_seconds": cpu}


def compare(
    tools: dict[str, Tool], source: Server, postgres: Server, expected: str, rounds: int
) -> list[Result]:
    results = [Result(name) for name in tools]
    for number in range(rounds):
        say(f"clone, round {number + 1} of {rounds}")
        for result in results:
            result.rounds.append(measure_copy(tools[result.name], source, postgres, expected))
    return results


def ectype_clone(binary: Path, source: str, target: str) -> None:
    command(binary, "clone", source, target, "--jobs", core_count())


def pgcopydb(source: str, target: str) -> None:
    with scratch_folder() as folder:
        jobs = ["--table-jobs", core_count(), "--index-jobs", core_count()]
        command("pgcopydb", "clone", "--source", source, "--target", target, "--dir", folder / "work", *jobs)


def pgloader(source: str, target: str) -> None:
    with scratch_folder() as folder:
        command("pgloader", "--root-dir", folder, "--with", "prefetch rows = 10000", source, target)


def run_postgres(options: Options) -> list[Result]:
    install_packages("bench-clone")
    with service("postgres") as postgres:
        psql(postgres, "CREATE DATABASE source")
        source = database(postgres, "source")
        accounts.load_table(source, accounts.make_accounts(options.rows))
        psql(source, INDEX)
        psql(source, "VACUUM (FREEZE, ANALYZE) accounts")
        tools: dict[str, Tool] = {"ectype": partial(ectype_clone, options.binary), "pgcopydb": pgcopydb}
        return compare(tools, source, postgres, psql(source, CONTENTS), options.rounds)


def run_mariadb(options: Options) -> list[Result]:
    install_packages("bench-clone")
    with service("postgres") as postgres, service("mariadb") as mariadb:
        place = ["--host=127.0.0.1", f"--port={urllib.parse.urlsplit(mariadb.address).port}", "--user=root"]
        script = f"""SET sql_log_bin = 0; SET GLOBAL innodb_buffer_pool_size = 512 * 1024 * 1024;
            CREATE DATABASE bench; USE bench; CREATE TABLE {accounts.DEFINITION};
            INSERT INTO accounts SELECT seq, seq % 1000, floor(rand(1) * 1e6), floor(rand(2) * 1e7) / 100,
            sha1(seq)
                FROM seq_1_to_{options.rows};
            {INDEX}; ANALYZE TABLE accounts; {CONTENTS}"""
        expected = command("mariadb", "--no-defaults", "--batch", "-N", *place, stdin=script).splitlines()[-1]
        tools: dict[str, Tool] = {"ectype": partial(ectype_clone, options.binary), "pgloader": pgloader}
        return compare(
            tools, database(mariadb, "bench"), postgres, expected.replace("\t", "|"), options.rounds
        )


def commit_steadily(source: Server, count: int) -> list[float]:
    """Returns when each commit was acknowledged."""
    committed = []
    with psycopg.connect(source.address, autocommit=True) as connection:
        start = time.monotonic()
        for number in range(count):
            time.sleep(max(0, start + number / COMMITS_PER_SECOND - time.monotonic()))
            connection.execute("INSERT INTO accounts VALUES (%s, 1, 2, 3.5, 'note')", (number,))
            committed.append(time.monotonic())
    return committed


def measure_follow(source: Server, options: Options) -> Figures:
    count = COMMITS_PER_SECOND * (options.seconds + WARM_UP_SECONDS)
    psql(source, f"DROP TABLE IF EXISTS accounts; CREATE TABLE {accounts.DEFINITION}")
    with ectype(options.binary, "--source", source.address, "--source-slot", "bench") as node:
        context = multiprocessing.get_context("fork")
        results, sending_end = context.Pipe(duplex=False)
        arguments = (partial(highest_ids, node), count - 1, options.seconds, sending_end)
        process = context.Process(target=watch, args=arguments, daemon=True)
        process.start()
        sending_end.close()
        committed = commit_steadily(source, count)
        sightings: list[tuple[int, float]] = results.recv()
        process.join()
        if psql(node, CONTENTS) != psql(source, CONTENTS):
            raise BenchError("the cache differs from the source")
    seen: list[float] = []
    for highest, moment in sightings:
        seen += [moment] * (highest + 1 - len(seen))
    delays = sorted(seen[n] - committed[n] for n in range(COMMITS_PER_SECOND * WARM_UP_SECONDS, count))
    return {
        "commits_a_second": count / (committed[-1] - committed[0]),
        "median_ms": 1000 * delays[len(delays) // 2],
        "p99_ms": 1000 * delays[len(delays) * 99 // 100],
    }


def run_follow(options: Options) -> list[Result]:
    result = Result("ectype serve --source")
    with service("postgres") as source:
        for number in range(options.rounds):
            say(f"following, round {number + 1} of {options.rounds}")
            result.rounds.append(measure_follow(source, options))
    return [result]
