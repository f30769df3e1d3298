"""Change events a second from a Kafka topic into a table, beside kcat, which only reads the topic.

The topic is filled first, with schemaless Debezium JSON as the PostgreSQL connector writes it. ectype is
timed from CREATE TABLE until the table answers, and its rows are then checked. Tombstones do not count.
"""

import base64
import random
import resource
import time

import psycopg
from confluent_kafka import KafkaError, Message, Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from bench import accounts
from bench.accounts import Account
from bench.processes import BenchError, command, cpu_seconds, install_packages, per_cpu_second, say, wait_for
from bench.results import Figures, Options, Result
from bench.servers import Server, ectype, service

TOPIC = "bank.public.accounts"
PARTITIONS = 4
INSERT_SHARE, DELETE_SHARE = 0.5, 0.05  # the rest are updates of random rows
SLOWEST_EVENTS_PER_SECOND = 5000


def row_json(account: Account | None) -> str:
    if account is None:
        return "null"
    price = base64.b64encode(account.cents.to_bytes(account.cents.bit_length() // 8 + 1, "big")).decode()
    return (
        f'{{"id":{account.id},"branch":{account.branch},"balance":{account.balance},'
        f'"price":"{price}","note":"{account.note}"}}'
    )


def event_json(number: int, before: Account | None, after: Account | None) -> str:
    operation = "c" if before is None else "d" if after is None else "u"
    ms, lsn = 1_700_000_000_000 + number, 24_000_000 + 184 * number
    times = f'"ts_ms":{ms},"ts_us":{ms}000,"ts_ns":{ms}000000'
    return (
        f'{{"before":{row_json(before)},"after":{row_json(after)},'
        f'"source":{{"version":"3.0.8.Final","connector":"postgresql","name":"bank","snapshot":"false",'
        f'"db":"bank","sequence":"[\\"{lsn - 184}\\",\\"{lsn}\\"]",{times},"schema":"public",'
        f'"table":"accounts","txId":{700 + number // 5},"lsn":{lsn},"xmin":null}},'
        f'"transaction":null,"op":"{operation}",{times}}}'
    )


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


def fill_topic(kafka: Server, events: int) -> tuple[list[Account], int]:
    """Returns the rows that the events leave, and the number of messages."""
    admin = AdminClient({"bootstrap.servers": kafka.address})
    admin.create_topics([NewTopic(TOPIC, PARTITIONS, 1)])[TOPIC].result()
    failures: list[KafkaError] = []

    def note_failure(error: KafkaError | None, _: Message) -> None:
        if error:
            failures.append(error)

    producer = Producer(
        {"bootstrap.servers": kafka.address, "enable.idempotence": True, "delivery.report.only.error": True}
    )
    rows: list[Account] = []
    source, messages = random.Random(3), 0
    for number in range(events):
        account_id, before, after = change_one(rows, number, source)
        event = event_json(number, before, after)
        for value in [event] if after else [event, None]:
            producer.produce(TOPIC, value, f'{{"id":{account_id}}}', on_delivery=note_failure)
            messages += 1
        if (number % 20_000 == 0 or number == events - 1) and (producer.flush(120) or failures):
            raise BenchError(f"Kafka did not take the events: {failures[0] if failures else 'timed out'}")
    return rows, messages


def figures(events: int, seconds: float, cpu: float) -> Figures:
    return {"events_per_second": events / seconds, "events_per_cpu_second": per_cpu_second(events, cpu)}


def measure_ectype(kafka: Server, options: Options, rows: list[Account]) -> Figures:
    with (
        ectype(options.binary, "--kafka", kafka.address) as node,
        psycopg.connect(node.address, autocommit=True) as connection,
    ):

        def answers() -> bool | None:
            try:
                connection.execute("SELECT id FROM accounts WHERE id = 0")
            except psycopg.errors.ObjectNotInPrerequisiteState:
                return None
            return True

        cpu_before, start = cpu_seconds(node.pid), time.monotonic()
        connection.execute(
            f"CREATE TABLE {accounts.DEFINITION} WITH (topic = '{TOPIC}', decimals = 'precise')"
        )
        wait_for(answers, "the table to load", 60 + options.events / SLOWEST_EVENTS_PER_SECOND)
        seconds, cpu = time.monotonic() - start, cpu_seconds(node.pid) - cpu_before
        accounts.check_table(node, rows)
    return figures(options.events, seconds, cpu)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_kcat(kafka: Server, events: int, messages: int) -> Figures:
    # It fetches as ectype does, and prints a dot for each message.
    settings = ["-Xcheck.crcs=true", "-Xfetch.wait.max.ms=100", "-Xfetch.message.max.bytes=4194304"]
    # librdkafka pauses for a second whenever its queue is full.
    settings += ["-Xqueued.min.messages=10000000", "-Xqueued.max.messages.kbytes=1048576"]
    cpu_before, start = children_cpu_seconds(), time.monotonic()
    dots = command(
        "kcat", "-F/dev/null", "-Ceq", "-obeginning", "-f.", "-b", kafka.address, "-t", TOPIC, *settings
    )
    seconds, cpu = time.monotonic() - start, children_cpu_seconds() - cpu_before
    if len(dots) != messages:
        raise BenchError(f"kcat read {len(dots)} messages of {messages}")
    return figures(events, seconds, cpu)


def run(options: Options) -> list[Result]:
    install_packages("bench")
    install_packages("postgres")  # for psql
    applied, only_read = Result("ectype"), Result("kcat, only reading")
    with service("kafka") as kafka:
        say(f"producing {options.events:,} events")
        rows, messages = fill_topic(kafka, options.events)
        measure_kcat(kafka, options.events, messages)  # warms the broker
        for number in range(options.rounds):
            say(f"ingest, round {number + 1} of {options.rounds}")
            applied.rounds.append(measure_ectype(kafka, options, rows))
            only_read.rounds.append(measure_kcat(kafka, options.events, messages))
    return [applied, only_read]
