"""Makes Debezium's messages, and sends them through the embedded log or Kafka."""

import base64
import dataclasses
import datetime
import decimal
import json
import uuid

import confluent_kafka
import confluent_kafka.admin
import psycopg
import pytest
from harness import BINARY, PATIENCE_S, SHARED, run, wait_until

EPOCH = datetime.datetime(1970, 1, 1)


def event(op, after=None, before=None):
    return {"before": before, "after": after, "source": {"connector": "postgresql"}, "op": op, "ts_ms": 1}


def text_of(part):
    return part if part is None or isinstance(part, str | bytes) else json.dumps(part)


def keyed(message):
    """A message is a value, or (key, value). Each is JSON-able, text or bytes to send as is, or None."""
    key, value = message if isinstance(message, tuple) else (None, message)
    return text_of(key), text_of(value)


def feed(node, topic, messages):
    lines = (value if key is None else f"{key}\t{value or ''}" for key, value in map(keyed, messages))
    run(BINARY, "feed", topic, "--data", node.data, stdin="\n".join(lines))


def sample_path(name):
    """A file of another project's events. The test is skipped without it."""
    path = SHARED / "cdc" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return path


def sample(name):
    return sample_path(name).read_text()


class Kafka:
    def __init__(self, address):
        self.settings = {"bootstrap.servers": address, "log_level": 0}
        self.admin = confluent_kafka.admin.AdminClient(self.settings)

    def topic(self, partitions=1, name=None, config=None):
        name = name or f"test.{uuid.uuid4().hex}"
        new = confluent_kafka.admin.NewTopic(name, partitions, config=config or {})
        self.admin.create_topics([new])[name].result()
        self.wait_for_partitions(name, partitions)
        return name

    def wait_for_partitions(self, topic, count):
        def known():
            topics = self.admin.list_topics(timeout=PATIENCE_S).topics
            return topic in topics and len(topics[topic].partitions) == count

        wait_until(known, f"{count} partitions")

    def forget(self, topic, before_offset, partition=0):
        """As retention would."""
        place = confluent_kafka.TopicPartition(topic, partition, before_offset)
        for deletion in self.admin.delete_records([place]).values():
            deletion.result()

    def producer(self, **settings):
        return confluent_kafka.Producer(self.settings | {"enable.idempotence": True} | settings)

    def send(self, topic, messages, partition=-1, producer=None):
        producer = self.producer() if producer is None else producer
        failures = []
        for key, value in map(keyed, messages):
            producer.produce(
                topic, value, key, partition, on_delivery=lambda error, _: failures.append(error)
            )
        assert producer.flush(PATIENCE_S) == 0
        assert not any(failures)


def wait_for_rows(node, sql, expected):
    """Waits until the query gives these rows. The table may be loading until then."""
    seen = []

    def matches():
        try:
            seen[:] = node.execute(sql)
        except psycopg.errors.ObjectNotInPrerequisiteState:
            return False
        return seen == expected

    try:
        wait_until(matches, sql)
    except AssertionError:
        assert seen == expected, node.log
        raise


@dataclasses.dataclass(frozen=True)
class Account:
    """A row of the table that random changes are made to."""

    id: int
    branch: int | None
    price: decimal.Decimal
    note: str | None
    changed: datetime.datetime

    COLUMNS = "id bigint PRIMARY KEY, branch int, price numeric(12,2), note text, changed timestamp"

    def wire(self):
        unscaled = int(self.price * 100)
        digits = unscaled.to_bytes(unscaled.bit_length() // 8 + 1, signed=True)
        micros = (self.changed - EPOCH) // datetime.timedelta(microseconds=1)
        return dataclasses.asdict(self) | {"price": base64.b64encode(digits).decode(), "changed": micros}


def with_schemas(key, value):
    """Wraps an account's message as Kafka Connect does by default."""
    columns = [
        {"type": "int64", "field": "id"},
        {"type": "int32", "field": "branch"},
        {
            "type": "bytes",
            "name": "org.apache.kafka.connect.data.Decimal",
            "parameters": {"scale": "2"},
            "field": "price",
        },
        {"type": "string", "field": "note"},
        {"type": "int64", "name": "io.debezium.time.MicroTimestamp", "field": "changed"},
    ]
    rows = [{"type": "struct", "fields": columns, "field": field} for field in ("before", "after")]
    return (
        {"schema": {"type": "struct", "fields": columns[:1]}, "payload": key},
        value and {"schema": {"type": "struct", "fields": rows}, "payload": value},
    )


def random_changes(rng, model, count):
    """Changes `model`, a dict of accounts by id, and returns the messages that tell of it."""
    messages = []
    for _ in range(count):
        key = {"id": rng.randrange(-50, 1500) * 2**44 + 1}
        old = model.pop(key["id"], None)
        if old and rng.random() < 0.3:
            sent = [event("d", before=rng.choice([key, old.wire(), None])), None]
        else:
            new = model[key["id"]] = Account(
                key["id"],
                rng.choice([None, *range(20)]),
                decimal.Decimal(rng.randrange(-(10**9), 10**9)).scaleb(-2),
                rng.choice([None, "", 'é "\\', "x" * rng.randrange(3000), f"note {rng.random()}"]),
                EPOCH + datetime.timedelta(microseconds=rng.randrange(2 * 10**15)),
            )
            before = old and rng.choice([old.wire(), None])
            sent = [event("u" if old else rng.choice("cr"), new.wire(), before)]
        # A row's key is always written the same way, since its bytes choose the partition.
        wrap = with_schemas if key["id"] % 3 == 0 else lambda *message: message
        messages += [wrap(key, value) for value in sent]
    return messages


def assert_accounts(node, table, model):
    """psycopg and psql see exactly the model's rows: all of them, by key, and by the index on branch."""
    rows = [dataclasses.astuple(model[key]) for key in sorted(model)]
    wait_for_rows(node, f"SELECT * FROM {table} ORDER BY id", rows)
    with node.connect() as connection:
        for key in range(-50 * 2**44 + 1, 1500 * 2**44, 7 * 2**44):
            found = connection.execute(f"SELECT * FROM {table} WHERE id = %s", [key]).fetchall()
            assert found == [row for row in rows if row[0] == key]
        for branch in range(20):
            found = connection.execute(f"SELECT * FROM {table} WHERE branch = %s", [branch]).fetchall()
            assert sorted(found) == [row for row in rows if row[1] == branch]
    by_index = f"SELECT id, price FROM {table} WHERE branch = 7"
    assert f"{table}_branch_idx" in node.psql(f"EXPLAIN {by_index}")
    assert sorted(node.psql(by_index).splitlines()) == sorted(f"{r[0]}|{r[2]}" for r in rows if r[1] == 7)
    assert node.psql(f"SELECT price FROM {table} WHERE id = {rows[0][0]}") == str(rows[0][2])
    assert node.psql(f"SELECT count(*) FROM {table}") == str(len(rows))
