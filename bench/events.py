"""Debezium's JSON for the accounts table, as the PostgreSQL connector writes it, and a way to send it."""

import base64
import json
from collections.abc import Iterator

from confluent_kafka import KafkaError, Message, Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from bench.accounts import Account
from bench.processes import BenchError
from bench.servers import Server

EVENTS_PER_TRANSACTION = 5
FIRST_MS, FIRST_LSN, LSN_STEP, FIRST_TRANSACTION = 1_700_000_000_000, 24_000_000, 184, 700


def fields(*described: str) -> list[dict[str, object]]:
    """Each is NAME:TYPE."""
    pairs = (text.split(":") for text in described)
    return [{"type": kind, "optional": name != "id", "field": name} for name, kind in pairs]


def struct(name: str, members: list[dict[str, object]], **more: object) -> dict[str, object]:
    return {"type": "struct", "fields": members, "optional": True, "name": name, **more}


def value_schema() -> dict[str, object]:
    row = fields("id:int32", "branch:int32", "balance:int32", "price:bytes", "note:string")
    row[3] |= {
        "name": "org.apache.kafka.connect.data.Decimal",
        "version": 1,
        "parameters": {"scale": "2", "connect.decimal.precision": "12"},
    }
    times = ["ts_ms:int64", "ts_us:int64", "ts_ns:int64"]
    names = ["version", "connector", "name", "snapshot", "db", "sequence", "schema", "table"]
    source = fields(*(f"{name}:string" for name in names), *times, "txId:int64", "lsn:int64", "xmin:int64")
    block = fields("id:string", "total_order:int64", "data_collection_order:int64")
    return struct(
        "bank.public.accounts.Envelope",
        [
            *(struct("bank.public.accounts.Value", row, field=side) for side in ("before", "after")),
            struct("io.debezium.connector.postgresql.Source", source, field="source"),
            struct("event.block", block, field="transaction"),
            *fields("op:string", *times),
        ],
    )


VALUE_SCHEMA = json.dumps(value_schema(), separators=(",", ":"))
KEY_SCHEMA = json.dumps(struct("bank.public.accounts.Key", fields("id:int32")), separators=(",", ":"))


def row_json(account: Account | None) -> str:
    if account is None:
        return "null"
    price = base64.b64encode(account.cents.to_bytes(account.cents.bit_length() // 8 + 1, "big")).decode()
    return (
        f'{{"id":{account.id},"branch":{account.branch},"balance":{account.balance},'
        f'"price":"{price}","note":"{account.note}"}}'
    )


class Stream:
    """One table's topic, and its transaction topic if the stream is `marked`. Events are numbered from 0."""

    def __init__(self, prefix: str, *, schemas: bool = False, marked: bool = False) -> None:
        self.topic, self.marks = f"{prefix}.public.accounts", f"{prefix}.transaction"
        self.schemas, self.marked = schemas, marked
        self.topics = [self.topic, self.marks] if marked else [self.topic]
        self.flags = ["--transaction-topic", self.marks] if marked else []

    def create(self, kafka: Server, partitions: int) -> None:
        admin = AdminClient({"bootstrap.servers": kafka.address})
        topics = [NewTopic(topic, partitions if topic == self.topic else 1, 1) for topic in self.topics]
        for created in admin.create_topics(topics).values():
            created.result()

    def event_json(self, number: int, before: Account | None, after: Account | None) -> str:
        operation = "c" if before is None else "d" if after is None else "u"
        ms, lsn = FIRST_MS + number, FIRST_LSN + LSN_STEP * number
        transaction, place = divmod(number, EVENTS_PER_TRANSACTION)
        transaction += FIRST_TRANSACTION
        last_commit = lsn - LSN_STEP * (place + 1) + 8
        times = f'"ts_ms":{ms},"ts_us":{ms}000,"ts_ns":{ms}000000'
        block = (
            f'{{"id":"{transaction}:{lsn}","total_order":{place + 1},"data_collection_order":{place + 1}}}'
        )
        return (
            f'{{"before":{row_json(before)},"after":{row_json(after)},'
            f'"source":{{"version":"3.0.8.Final","connector":"postgresql","name":"bank","snapshot":"false",'
            f'"db":"bank","sequence":"[\\"{last_commit}\\",\\"{lsn}\\"]",{times},"schema":"public",'
            f'"table":"accounts","txId":{transaction},"lsn":{lsn},"xmin":null}},'
            f'"transaction":{block if self.marked else "null"},"op":"{operation}",{times}}}'
        )

    def mark(self, number: int, status: str, lsn_offset: int, counts: str) -> tuple[str, str, str]:
        transaction = FIRST_TRANSACTION + number // EVENTS_PER_TRANSACTION
        name = f"{transaction}:{FIRST_LSN + LSN_STEP * number + lsn_offset}"
        value = f'{{"status":"{status}","id":"{name}",{counts},"ts_ms":{FIRST_MS + number}}}'
        return self.marks, f'{{"id":"{name}"}}', value

    def messages(
        self, number: int, account_id: int, before: Account | None, after: Account | None
    ) -> Iterator[tuple[str, str, str | None]]:
        """The topic, key and value of all that goes with one event."""
        place = number % EVENTS_PER_TRANSACTION
        if self.marked and place == 0:
            yield self.mark(number, "BEGIN", 0, '"event_count":null,"data_collections":null')
        key, value = f'{{"id":{account_id}}}', self.event_json(number, before, after)
        if self.schemas:
            key = f'{{"schema":{KEY_SCHEMA},"payload":{key}}}'
            value = f'{{"schema":{VALUE_SCHEMA},"payload":{value}}}'
        yield self.topic, key, value
        if after is None:
            yield self.topic, key, None
        if self.marked and place == EVENTS_PER_TRANSACTION - 1:
            count = f'"event_count":{EVENTS_PER_TRANSACTION}'
            collections = f'"data_collections":[{{"data_collection":"public.accounts",{count}}}]'
            yield self.mark(number, "END", 8, f"{count},{collections}")


class Sender:
    def __init__(self, kafka: Server) -> None:
        settings = {"enable.idempotence": True, "delivery.report.only.error": True}
        self.producer = Producer({"bootstrap.servers": kafka.address, **settings})
        self.failures: list[KafkaError] = []

    def note_failure(self, error: KafkaError | None, _: Message) -> None:
        if error:
            self.failures.append(error)

    def send(self, topic: str, key: str, value: str | None) -> None:
        self.producer.produce(topic, value, key, on_delivery=self.note_failure)

    def flush(self) -> None:
        if self.producer.flush(120) or self.failures:
            raise BenchError(f"Kafka did not take the events: {self.failures or 'timed out'}")
