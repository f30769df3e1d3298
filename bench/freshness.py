"""The time from the broker's acknowledgement of an event to its row showing in a query, under a steady load.

One process inserts rows with rising ids into a topic of one partition, and notes when each message is
acknowledged. Another asks for the highest id again and again. The peer is a consumer that notes when each
event arrives. With transactions, an event counts from the acknowledgement of its transaction's last message.
"""

import bisect
import functools
import multiprocessing
import random
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection

import psycopg
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, Producer, TopicPartition

from bench import accounts
from bench.events import EVENTS_PER_TRANSACTION, Stream
from bench.processes import BenchError, say
from bench.results import Figures, Options, Result
from bench.servers import Server, ectype, psql, service

EVENTS_PER_SECOND = 10_000
WARM_UP_SECONDS = 2
PAUSE_SECONDS = 0.0005
PATIENCE_SECONDS = 30

Watcher = Callable[[], Iterator[int]]


def highest_ids(node: Server) -> Iterator[int]:
    with psycopg.connect(node.address, autocommit=True) as connection:
        while True:
            row = connection.execute("SELECT id FROM accounts ORDER BY id DESC LIMIT 1").fetchone()
            yield row[0] if row else -1
            time.sleep(PAUSE_SECONDS)


def highest_offsets(kafka: Server, topic: str) -> Iterator[int]:
    settings = {"group.id": "bench", "enable.auto.commit": False, "fetch.wait.max.ms": 100}
    consumer = Consumer({"bootstrap.servers": kafka.address, **settings})
    consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
    highest = -1
    while True:
        highest += len(consumer.consume(10_000, PAUSE_SECONDS * 2))
        yield highest


def watch(watcher: Watcher, last: int, seconds: float, results: Connection) -> None:
    """Sends back when each new highest number was first seen."""
    sightings = [(-1, 0.0)]
    deadline = time.monotonic() + seconds + PATIENCE_SECONDS
    for highest in watcher():
        if highest > sightings[-1][0]:
            sightings.append((highest, time.monotonic()))
        if highest >= last or time.monotonic() > deadline:
            break
    results.send(sightings)


def produce(kafka: Server, stream: Stream, events: int) -> list[float]:
    """Returns when each event was acknowledged."""
    source, group = random.Random(4), EVENTS_PER_TRANSACTION if stream.marked else 1
    prepared = [list(stream.messages(n, n, None, accounts.make_account(n, source))) for n in range(events)]
    acknowledged = [0.0] * (events // group)

    def note(place: int, error: KafkaError | None, _: Message) -> None:
        if error:
            raise BenchError(f"Kafka did not take an event: {error}")
        acknowledged[place] = time.monotonic()

    producer = Producer({"bootstrap.servers": kafka.address, "enable.idempotence": True})
    producer.list_topics(timeout=PATIENCE_SECONDS)
    start = time.monotonic()
    for number, messages in enumerate(prepared):
        while time.monotonic() < start + number / EVENTS_PER_SECOND:
            producer.poll(0.001)
        for topic, key, value in messages:
            producer.produce(topic, value, key, on_delivery=functools.partial(note, number // group))
        if number % 10 == 0:
            producer.poll(0)
    if producer.flush(PATIENCE_SECONDS) or time.monotonic() - start > 1.1 * events / EVENTS_PER_SECOND:
        raise BenchError("the producer could not keep up the rate")
    return [acknowledged[number // group] for number in range(events)]


def measure(kafka: Server, stream: Stream, watcher: Watcher, seconds: int) -> Figures:
    events = EVENTS_PER_SECOND * (seconds + WARM_UP_SECONDS)
    context = multiprocessing.get_context("fork")
    results, sending_end = context.Pipe(duplex=False)
    process = context.Process(target=watch, args=(watcher, events - 1, seconds, sending_end), daemon=True)
    process.start()
    sending_end.close()
    acknowledged = produce(kafka, stream, events)
    sightings: list[tuple[int, float]] = results.recv()
    process.join()
    if sightings[-1][0] < events - 1:
        raise BenchError(f"only {sightings[-1][0] + 1} events of {events} were seen")
    delays = sorted(
        sightings[bisect.bisect_left(sightings, (number, 0.0))][1] - acknowledged[number]
        for number in range(EVENTS_PER_SECOND * WARM_UP_SECONDS, events)
    )
    return {"median_ms": 1000 * delays[len(delays) // 2], "p99_ms": 1000 * delays[len(delays) * 99 // 100]}


def measure_ectype(kafka: Server, stream: Stream, options: Options) -> Figures:
    stream.create(kafka, 1)
    with ectype(options.binary, "--kafka", kafka.address, *stream.flags) as node:
        accounts.declare_fed_table(node, stream.topic)
        figures = measure(kafka, stream, functools.partial(highest_ids, node), options.seconds)
        if int(psql(node, "SELECT max(id) + 1 - count(*) FROM accounts")) != 0:
            raise BenchError("rows are missing")
    return figures


def run(options: Options) -> list[Result]:
    by_key, whole, only_read = (
        Result("ectype"),
        Result("ectype, transactions"),
        Result("a consumer, only reading"),
    )
    with service("kafka") as kafka:
        for number in range(options.rounds):
            say(f"freshness, round {number + 1} of {options.rounds}")
            plain = Stream(f"read{number}")
            plain.create(kafka, 1)
            watcher = functools.partial(highest_offsets, kafka, plain.topic)
            only_read.rounds.append(measure(kafka, plain, watcher, options.seconds))
            by_key.rounds.append(measure_ectype(kafka, Stream(f"key{number}"), options))
            whole.rounds.append(measure_ectype(kafka, Stream(f"whole{number}", marked=True), options))
    return [by_key, whole, only_read]
