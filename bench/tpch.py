"""The queries of TPC-H at scale 1, with the same indexes in both servers. These are no official results."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.analytics import timed
from bench.contenders.postgres import tune
from bench.processes import ROOT, BenchError, command, say
from bench.results import Options, Result
from bench.servers import Cluster, Connection, Server, connect, ectype, psql, scratch_folder, service

TPCH = ROOT / "tests/e2e/tpch"


def load(server: Server, folder: Path) -> None:
    psql(server, (TPCH / "schema.sql").read_text())
    for path in folder.iterdir():
        psql(server, f"\\copy {path.stem} FROM '{path}' (FORMAT csv, HEADER)")
    psql(server, (TPCH / "indexes.sql").read_text())


@contextmanager
def loaded_beside(node: Server) -> Iterator[Server]:
    """Loads the node, and gives a PostgreSQL with the same rows and the buffers to hold them."""
    with service("postgres", SERVICES_POSTGRES_BUFFERS="3GB") as postgres:
        tune(postgres)
        with scratch_folder() as folder:
            say("generating and loading TPC-H")
            command("tpchgen-cli", "csv", "--scale-factor=1", f"--output-dir={folder}")
            load(node, folder)
            load(postgres, folder)
        psql(postgres, "VACUUM (FREEZE, ANALYZE)")
        psql(postgres, "CHECKPOINT")
        yield postgres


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


def race_all(node: Server, options: Options) -> list[Result]:
    queries = (TPCH / "queries.sql").read_text().split("\n\n")
    with (
        loaded_beside(node) as postgres,
        connect(node) as ours,
        connect(postgres) as theirs,
    ):
        results = [race(f"Q{n}", sql, ours, theirs, options.rounds) for n, sql in enumerate(queries, 1)]
    medians = [result.medians() for result in results]
    means = {key: statistics.geometric_mean(figures[key] for figures in medians) for key in medians[0]}
    return [*results, Result("geometric mean", [means])]


def run(options: Options) -> list[Result]:
    with ectype(options.binary) as node:
        return race_all(node, options)


def run_cluster(options: Options) -> list[Result]:
    with (
        service("kafka") as kafka,
        service("etcd") as etcd,
        Cluster(options.binary, kafka, etcd, "--copies", "1") as cluster,
    ):
        return race_all([cluster.add() for _ in range(3)][1], options)
