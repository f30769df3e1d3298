"""Change events a second from Kafka into a table with one secondary index, beside kcat, which only reads.

The topics are filled first. ectype is timed from CREATE TABLE until the table answers, and its rows are then
checked. Tombstones and transaction marks do not count as events.
"""

import collections
import random
import resource
import time

import psycopg

from bench import accounts
from bench.accounts import Account
from bench.events import EVENTS_PER_TRANSACTION, Sender, Stream
from bench.processes import BenchError, command, cpu_seconds, install_packages, per_cpu_second, say, wait_for
from bench.results import Figures, Options, Result
from bench.servers import Connection, Server, connect, ectype, service

STREAMS = {
    "no schemas": Stream("plain"),
    "schemas": Stream("described", schemas=True),
    "transactions": Stream("marked", marked=True),
}
PARTITIONS = 4
INSERT_SHARE, DELETE_SHARE = 0.5, 0.05  # the rest are updates of random rows
SLOWEST_EVENTS_PER_SECOND = 5000


def change_one(
    rows: list[Account], new_id: int, source: random.Random
) -> tuple[int, Account | None, Account | None]:
    """Returns the row's id, and the row before and after."""
    choice = source.random()
    if choice < INSERT_SHARE or len(rows) < 2:
        rows.append(accounts.make_account(new_id, source))
        return new_id, None, rows[-1]
    place = source.randrange(len(rows))
    before = rows[place]
    if choice < INSERT_SHARE + DELETE_SHARE:
        rows[place] = rows[-1]
        rows.pop()
        return before.id, before, None
    rows[place] = before._replace(balance=source.randrange(1_000_000))
    return before.id, before, rows[place]


def fill_topics(kafka: Server, stream: Stream, events: int) -> tuple[list[Account], dict[str, int]]:
    """Returns the rows that the events leave, and the number of messages in each topic."""
    stream.create(kafka, PARTITIONS)
    sender, source = Sender(kafka), random.Random(3)
    rows: list[Account] = []
    messages: dict[str, int] = collections.Counter()
    for number in range(events):
        for topic, key, value in stream.messages(number, *change_one(rows, number, source)):
            sender.send(topic, key, value)
            messages[topic] += 1
        if number % 20_000 == 0:
            sender.flush()
    sender.flush()
    return rows, messages


def figures(events: int, seconds: float, cpu: float) -> Figures:
    return {"events_per_second": events / seconds, "events_per_cpu_second": per_cpu_second(events, cpu)}


def wait_until_loaded(connection: Connection, events: int) -> None:
    def answers() -> bool | None:
        try:
            connection.execute("SELECT id FROM accounts WHERE id = 0")
        except psycopg.errors.ObjectNotInPrerequisiteState:
            return None
        return True

    wait_for(answers, "the table to load", 60 + events / SLOWEST_EVENTS_PER_SECOND)


def measure_nodes(nodes: list[Server], stream: Stream, events: int, rows: list[Account]) -> Figures:
    with connect(nodes[-1]) as connection:

        def total_cpu_seconds() -> float:
            return sum(cpu_seconds(node.pid) for node in nodes)

        cpu_before, start = total_cpu_seconds(), time.monotonic()
        accounts.declare_fed_table(nodes[0], stream.topic)
        wait_until_loaded(connection, events)
        seconds, cpu = time.monotonic() - start, total_cpu_seconds() - cpu_before
        accounts.check_table(nodes[-1], rows)
    return figures(events, seconds, cpu)


def measure_ectype(
    kafka: Server, stream: Stream, options: Options, events: int, rows: list[Account]
) -> Figures:
    with ectype(options.binary, "--kafka", kafka.address, *stream.flags) as node:
        return measure_nodes([node], stream, events, rows)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_kcat(kafka: Server, events: int, messages: dict[str, int]) -> Figures:
    # It fetches as ectype does, and prints a dot for each message.
    settings = ["-Xcheck.crcs=true", "-Xfetch.wait.max.ms=100", "-Xfetch.message.max.bytes=4194304"]
    # librdkafka pauses for a second whenever its queue is full.
    settings += ["-Xqueued.min.messages=10000000", "-Xqueued.max.messages.kbytes=1048576"]
    cpu_before, start = children_cpu_seconds(), time.monotonic()
    for topic, count in messages.items():
        dots = command(
            "kcat", "-F/dev/null", "-Ceq", "-obeginning", "-f.", "-b", kafka.address, "-t", topic, *settings
        )
        if len(dots) != count:
            raise BenchError(f"kcat read {len(dots)} messages of {count}")
    seconds, cpu = time.monotonic() - start, children_cpu_seconds() - cpu_before
    return figures(events, seconds, cpu)


def run(options: Options) -> list[Result]:
    install_packages("bench")
    install_packages("postgres")  # for psql
    events = options.events + -options.events % EVENTS_PER_TRANSACTION
    results = []
    with service("kafka") as kafka:
        for name, stream in STREAMS.items():
            say(f"producing {events:,} events: {name}")
            rows, messages = fill_topics(kafka, stream, events)
            measure_kcat(kafka, events, messages)  # warms the broker
            applied, only_read = Result(f"{name}: ectype"), Result(f"{name}: kcat, only reading")
            for number in range(options.rounds):
                say(f"ingest, round {number + 1} of {options.rounds}")
                applied.rounds.append(measure_ectype(kafka, stream, options, events, rows))
                only_read.rounds.append(measure_kcat(kafka, events, messages))
            results += [applied, only_read]
    return results
