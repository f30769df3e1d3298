"""Point reads alone, and while 20,000 random rows a second are changed.

ectype takes Debezium's events from Kafka, into a node of its own whose table has a secondary index. The
broker and the producer share the cores; a round in which the events go to a topic that nobody reads shows
what they alone cost. The peers are sent the changes directly, 100 at a time.
"""

import itertools
import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from bench import accounts, ingest
from bench.contenders.common import Contender, warm_up
from bench.contenders.postgres import point_reader
from bench.events import Sender, Stream
from bench.load import Client
from bench.processes import wait_for
from bench.results import Entrant, Figures, Options, Result, noting_failure, take_turns
from bench.servers import connect, ectype, service
from bench.tables import Tables
from bench.workloads import POINT_READS, UPDATES

EVENTS_PER_SECOND = 20_000
PERIOD_SECONDS = UPDATES.depth / EVENTS_PER_SECOND
PATIENCE_SECONDS = 60

# Changes rows for so many seconds, having called the function just before. Returns the rate that was reached.
Writer = Callable[[float, Callable[[], None]], float]


def one_round(reader: Client, write: Writer, seconds: float) -> Figures:
    alone = reader.run(seconds)
    rate = write(seconds, partial(reader.start, seconds))
    during = reader.finish()
    return {
        "p99_ms_alone": alone.p99_ms,
        "p99_ms_during": during.p99_ms,
        "times_as_long": during.p99_ms / alone.p99_ms,
        "reads_a_second_during": during.queries / during.seconds,
        "changes_a_second": rate,
    }


@contextmanager
def fed_node(tables: Tables, options: Options) -> Iterator[tuple[Client, dict[str, Writer]]]:
    live, unread, numbers, source = Stream("live"), Stream("unread"), itertools.count(), random.Random(7)

    def write(stream: Stream, seconds: float, begin: Callable[[], None]) -> float:
        messages: list[tuple[str, str, str | None]] = []
        for before in source.choices(tables.accounts, k=int(seconds * EVENTS_PER_SECOND)):
            number = next(numbers)
            after = before._replace(balance=-number)
            messages += stream.messages(number, before.id, before, after)
        begin()
        start = time.monotonic()
        for batch, first in enumerate(range(0, len(messages), UPDATES.depth)):
            time.sleep(max(0, start + batch * PERIOD_SECONDS - time.monotonic()))
            for message in messages[first : first + UPDATES.depth]:
                sender.send(*message)
        sender.flush()
        shown = f"SELECT 1 FROM accounts WHERE id = {after.id} AND balance = {after.balance}".encode()
        if stream is live:
            wait_for(lambda: connection.execute(shown).fetchone(), "the last change", PATIENCE_SECONDS)
        return len(messages) / (time.monotonic() - start)

    with service("kafka") as kafka, ExitStack() as closing:
        live.create(kafka, 1)  # so that the last change shows last
        unread.create(kafka, 1)
        sender = Sender(kafka)
        closing.callback(sender.producer.close)
        for account, number in zip(tables.accounts, numbers, strict=False):
            sender.send(*next(live.messages(number, account.id, None, account)))
            if number % 20_000 == 0:
                sender.flush()
        sender.flush()
        with ectype(options.binary, "--kafka", kafka.address) as node, connect(node) as connection:
            accounts.declare_fed_table(node, live.topic)
            ingest.wait_until_loaded(connection, tables.rows)
            with point_reader(node, range(tables.rows), options.connections) as reader:
                yield reader, {"Kafka": partial(write, live), "Kafka, unread": partial(write, unread)}


@contextmanager
def written_peer(peer: Contender, options: Options) -> Iterator[tuple[Client, dict[str, Writer]]]:
    def write(seconds: float, begin: Callable[[], None]) -> float:
        begin()
        load = writer.run(seconds)
        return load.queries / load.seconds

    server, keys, period_us = peer.servers[0], range(options.rows), round(PERIOD_SECONDS * 1e6)
    with (
        Client(server, peer.routes(POINT_READS)[0], keys, options.connections) as reader,
        Client(server, peer.routes(UPDATES)[0], keys, 1, UPDATES.depth, period_us) as writer,
    ):
        warm_up(peer, writer)
        yield reader, {peer.routes(UPDATES)[0].name: write}


def race(contenders: list[Contender], tables: Tables, options: Options) -> list[Result]:
    with ExitStack() as running:
        entrants: list[Entrant] = []
        for contender in contenders:
            with noting_failure(contender.name):
                if contender.name == "ectype":
                    reader, writers = running.enter_context(fed_node(tables, options))
                elif contender.writable:
                    reader, writers = running.enter_context(written_peer(contender, options))
                else:
                    continue
                for route, write in writers.items():
                    one_round(reader, write, 1)  # warms them
                    result = Result(contender.name, route=route)
                    entrants.append((result, partial(one_round, reader, write, options.seconds)))
        return take_turns(entrants, options.rounds)
