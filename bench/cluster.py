"""Three nodes beside a lone one. They share the machine's cores, so CPU time is that of all three."""

from contextlib import ExitStack
from functools import partial

from bench import accounts, ingest
from bench.contenders.postgres import point_reader
from bench.load import WARM_UP_SECONDS, Client, measure
from bench.processes import BenchError, install_packages, reported, resident_bytes, say
from bench.results import Entrant, Figures, Options, Result, take_turns
from bench.servers import Cluster, Server, ectype, psql, service, settled_homes
from bench.workloads import GROUP_BY, SUM

HOT_ROWS = 10_000


def own_figure(node: Server, expression: str) -> int:
    return int(psql(node, f"SELECT {expression} FROM ectype.nodes WHERE self"))


def load_and_weigh(nodes: list[Server], data: list[accounts.Account]) -> Figures:
    """The most that any of the nodes takes."""
    before = [resident_bytes(node.pid) for node in nodes]
    accounts.load_table(nodes[0], data)
    settled_homes(nodes[0])
    return {
        "megabytes_of_rows": max(own_figure(node, "memory_bytes") for node in nodes) / 1e6,
        "megabytes_resident": max(resident_bytes(n.pid) - b for n, b in zip(nodes, before, strict=True))
        / 1e6,
    }


def report_traffic(node: Server) -> None:
    table_bytes = int(psql(node, "SELECT sum(bytes) FROM ectype.shards"))
    for name, statement in ("filtered sum", SUM), ("GROUP BY", GROUP_BY):
        plan = psql(node, f"EXPLAIN ANALYZE {statement.sql}")
        lines, moved = (int(reported(rf"{label}: (\d+)", plan)) for label in ("Lines Read", "Bytes Moved"))
        print(f"On three nodes, the {name} moved {moved + 1024 * lines:,} of {table_bytes:,} bytes.")


def run_memory(options: Options) -> list[Result]:
    install_packages("postgres")  # for psql
    data = accounts.make_accounts(options.rows)
    with ectype(options.binary) as lone:
        alone = load_and_weigh([lone], data)
    with (
        service("kafka") as kafka,
        service("etcd") as etcd,
        Cluster(options.binary, kafka, etcd, "--copies", "1") as cluster,
    ):
        nodes = [cluster.add() for _ in range(3)]
        shared = load_and_weigh(nodes, data)
        before = settled_homes(nodes[0])
        report_traffic(nodes[1])
        fourth = cluster.add()
        after, name = settled_homes(fourth), psql(fourth, "SELECT name FROM ectype.nodes WHERE self")
        accounts.check_table(fourth, data)
    moved = [after[shard] for shard in before if after[shard] != before[shard]]
    print(f"\nOf {len(before)} shards, {moved.count(name)} moved to a fourth node, and", end=" ")
    print(f"{len(moved) - moved.count(name)} elsewhere.")
    return [Result("lone node", [alone]), Result("fullest of three, one copy", [shared])]


def find_rows(node: Server, options: Options, remote: bool) -> range:
    """Fewer than a shard has, so the two ends tell where all are."""

    def is_remote(account_id: int) -> bool:
        before = own_figure(node, "cache_hits + fetches")
        psql(node, f"SELECT * FROM accounts WHERE id = {account_id}")
        return own_figure(node, "cache_hits + fetches") > before

    for first in range(0, options.rows - HOT_ROWS, HOT_ROWS):
        if is_remote(first) == is_remote(first + HOT_ROWS - 1) == remote:
            return range(first, first + HOT_ROWS)
    raise BenchError("the table is too small to have both local and remote rows; raise --rows")


def measure_reads(nodes: list[Server], reader: Server, client: Client, seconds: int) -> Figures:
    client.run(WARM_UP_SECONDS)
    before = own_figure(reader, "messages_sent")
    figures = measure(nodes, client.run, seconds)
    messages = own_figure(reader, "messages_sent") - before
    return figures | {"messages_a_query": messages / (figures["per_second"] * seconds)}


def run_reads(options: Options) -> list[Result]:
    """Cold reads are those of a node whose cache is too small to help."""
    install_packages("postgres")
    with (
        service("kafka") as kafka,
        service("etcd") as etcd,
        Cluster(options.binary, kafka, etcd, "--copies", "1") as cluster,
        ExitStack() as clients,
    ):
        nodes = [cluster.add(), cluster.add(), cluster.add("--line-cache", "64kB")]
        accounts.load_table(nodes[0], accounts.make_accounts(options.rows))
        settled_homes(nodes[0])
        entrants: list[Entrant] = []
        for name, node, remote in [
            ("local rows", nodes[1], False),
            ("remote rows, warm", nodes[1], True),
            ("remote rows, cold", nodes[2], True),
        ]:
            ids = find_rows(node, options, remote)
            client = clients.enter_context(point_reader(node, ids, options.connections))
            entrants.append((Result(name), partial(measure_reads, nodes, node, client, options.seconds)))
        return take_turns(entrants, options.rounds)


def run_ingest(options: Options) -> list[Result]:
    install_packages("postgres")
    stream = ingest.STREAMS["no schemas"]
    alone, by_copies = (
        Result("lone node"),
        {copies: Result(f"three nodes, copies = {copies}") for copies in "12"},
    )
    with service("kafka") as kafka, service("etcd") as etcd:
        rows, _ = ingest.fill_topics(kafka, stream, options.events)
        for number in range(options.rounds):
            say(f"ingest in a cluster, round {number + 1} of {options.rounds}")
            alone.rounds.append(ingest.measure_ectype(kafka, stream, options, options.events, rows))
            for copies, result in by_copies.items():
                with Cluster(options.binary, kafka, etcd, "--copies", copies) as cluster:
                    nodes = [cluster.add() for _ in range(3)]
                    result.rounds.append(ingest.measure_nodes(nodes, stream, options.events, rows))
    return [alone, *by_copies.values()]
