"""The read workloads on every contender, each of which is loaded once.

Clients and servers share the cores, so the figure to compare is queries per second of the server's own CPU.
For each workload the answers are checked and the servers warmed; then they take turns within each round.
"""

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, ExitStack
from functools import partial

from bench import during_ingest, sysbench
from bench.contenders import ignite, postgres, redis, tarantool
from bench.contenders.common import Contender, warm_up
from bench.load import Client, Route, measure
from bench.processes import BenchError, install_packages, say
from bench.results import Entrant, Options, Result, noting_failure, take_turns
from bench.servers import scratch_folder
from bench.tables import Tables
from bench.workloads import MIX, POINT_READS, WORKLOADS, Evidence, Workload

CONTENDERS: dict[str, Callable[[Options, Tables], AbstractContextManager[Contender]]] = {
    "ectype": postgres.start_ectype,
    "all-cores": postgres.start_all_cores,
    "cluster": postgres.start_cluster,
    "postgres": postgres.start_postgres,
    "redis": redis.start,
    "tarantool": tarantool.start,
    "ignite": ignite.start,
    "limit": postgres.start_limit,
}
BENCHMARKS = {**WORKLOADS, "sysbench": MIX, "during-ingest": POINT_READS}  # the last changes rows


def check_answer(contender: Contender, replies: bytes, evidence: Evidence) -> None:
    if not contender.spell:
        return
    in_cents = replies.replace(b".", b"")
    for value in evidence:
        spelled = value.encode() if isinstance(value, str) else contender.spell(value)
        if spelled not in replies and spelled not in in_cents:
            raise BenchError(f"the answer lacks {value}")


def race(workload: Workload, contenders: list[Contender], tables: Tables, options: Options) -> list[Result]:
    keys = workload.keys(options.rows)
    probe = keys[-1]
    evidence = workload.evidence(tables, probe)
    connections = 1 if workload.scan else options.connections

    def warmed(contender: Contender, route: Route) -> tuple[float, Entrant]:
        client = clients.enter_context(Client(contender.servers[0], route, keys, connections, workload.depth))
        check_answer(contender, client.show(probe), evidence)
        one_round = partial(measure, contender.servers, client.run, options.seconds)
        return warm_up(contender, client), (Result(contender.name, route=route.name), one_round)

    with ExitStack() as clients:
        entrants = []
        for contender in contenders:
            with noting_failure(contender.name):
                if tried := [warmed(contender, route) for route in contender.routes(workload)]:
                    entrants.append(max(tried, key=lambda pair: pair[0])[1])
        return take_turns(entrants, options.rounds)


def race_sysbench(contenders: list[Contender], _: Tables, options: Options) -> list[Result]:
    install_packages("bench-reads")
    entrants: list[Entrant] = []
    for contender in contenders:
        if contender.servers[0].address.startswith("postgres:"):
            client = partial(sysbench.run, contender.servers[0], options)
            one_round = partial(measure, contender.servers, client, options.seconds)
            entrants.append((Result(contender.name, route="prepared SQL"), one_round))
    return take_turns(entrants, options.rounds)


def run(names: list[str], options: Options) -> Generator[tuple[str, list[Result]], None, None]:
    others: dict[str, Callable[[list[Contender], Tables, Options], list[Result]]] = {
        "sysbench": race_sysbench,
        "during-ingest": during_ingest.race,
    }
    with scratch_folder() as folder, ExitStack() as running:
        tables = Tables(folder, options.rows, (table for name in names for table in BENCHMARKS[name].tables))
        contenders = []
        for key in filter(options.only.__contains__, CONTENDERS):
            say(f"loading {key} with {', '.join(tables.names)}")
            with noting_failure(key):
                contenders.append(running.enter_context(CONTENDERS[key](options, tables)))
        for name in filter(names.__contains__, BENCHMARKS):
            say(name)
            with noting_failure(name):
                yield name, others.get(name, partial(race, BENCHMARKS[name]))(contenders, tables, options)
