"""Debezium's Avro, written by fastavro, through Kafka and a stand-in for the schema registry."""

import decimal
import io
import json
import math
import uuid

import fastavro
import pytest
from events import Kafka, event, sample, sample_path, wait_for_rows
from harness import BINARY, run, wait_until
from registry import PASSWORD, Registry


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def envelope(**columns):
    source = record("Source", connector="string")
    fields = {"before": ["null", record("Value", **columns)], "after": ["null", "Value"], "source": source}
    return record("Envelope", **fields, op="string") | {"namespace": "shop.public.t"}


KEY, ROW = record("Key", id="int"), envelope(id="int", v=["null", "string"])


@pytest.fixture
def broker(kafka):
    return Kafka(kafka)


@pytest.fixture
def registry():
    registry = Registry()
    yield registry
    registry.close()


@pytest.fixture
def node(start_node, kafka, registry):
    return start_node("--kafka", kafka, "--schema-registry", registry.url)


def follow(node, broker, columns, messages, name="t"):
    topic = broker.topic()
    node.execute(f"CREATE TABLE {name} ({columns}) WITH (topic = '{topic}', format = 'avro')")
    broker.send(topic, messages)
    return topic


def create(registry, number, value="a"):
    return registry.encode(KEY, {"id": number}), registry.encode(ROW, event("c", {"id": number, "v": value}))


def test_changes_and_a_new_schema(node, broker, registry):
    wider = envelope(id="long", added="boolean", v=["string", "null"])
    messages = [create(registry, number, 'é "\\\n') for number in range(4)]
    messages += [
        (registry.encode(KEY, {"id": 0}), None),
        (registry.encode(KEY, {"id": 1}), registry.encode(ROW, event("d"))),
        registry.encode(wider, event("u", {"id": 2, "added": True, "v": None})),
    ]
    follow(node, broker, "id int PRIMARY KEY, v text, added bool", messages)
    wait_for_rows(node, "SELECT * FROM t ORDER BY id", [(2, None, True), (3, 'é "\\\n', None)])
    assert len(registry.requests) == len(registry.schemas) == 3


def test_logical_types(node, broker, registry):
    def named(wire, name, **parameters):
        return {"type": wire, "connect.name": f"io.debezium.{name}", "connect.parameters": parameters}

    money = {"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2}
    columns = {
        "a numeric": (money, decimal.Decimal("-39.10"), "-39.10"),
        "b numeric": (record("V", scale="int", value="bytes"), {"scale": 2, "value": b"\0\x9c"}, "1.56"),
        "c timestamp": (named("long", "time.Timestamp"), 1690366967048, "2023-07-26 10:22:47.048"),
        "d timestamptz": (
            {"type": "long", "logicalType": "timestamp-millis"},
            1000,
            "1970-01-01 00:00:01+00",
        ),
        "e time": (named("int", "time.Time"), 1500, "00:00:01.5"),
        "f text": (named("bytes", "data.Bits", length="10"), b"\1\2", "1000000001"),
        "g bytea": ("bytes", b"\0\xff", "\\x00ff"),
        "h float4": ("float", 0.1, "0.1"),
        "i float8": ("double", math.nan, "NaN"),
        "j int8[]": ({"type": "array", "items": ["null", "long"]}, [-(2**63), None], f"{{{-(2**63)},NULL}}"),
        "k jsonb": ({"type": "map", "values": "string"}, {"x": "y"}, '{"x": "y"}'),
    }
    schema = envelope(**{column[0]: ["null", wire] for column, (wire, _, _) in columns.items()})
    row = {column[0]: value for column, (_, value, _) in columns.items()}
    follow(node, broker, ", ".join(columns), [registry.encode(schema, event("c", row))])
    wait_for_rows(node, "SELECT count(*) FROM t", [(1,)])
    assert node.psql("SELECT * FROM t").split("|") == [text for _, _, text in columns.values()]


@pytest.mark.parametrize("trouble", [503, 404, "silence"])
def test_a_registry_in_trouble_is_waited_for_and_holds_up_no_other_table(node, broker, registry, trouble):
    registry.trouble = trouble
    follow(node, broker, "id int", [create(registry, 1), create(registry, 2)])
    wait_until(lambda: registry.requests, "a request")
    other = broker.topic()
    broker.send(other, [event("c", {"id": 7})])
    node.execute(f"CREATE TABLE other (id int) WITH (topic = '{other}')")
    wait_for_rows(node, "SELECT id FROM other", [(7,)])
    registry.trouble = None
    registry.released.set()
    wait_for_rows(node, "SELECT id FROM t ORDER BY id", [(1,), (2,)])
    assert node.execute("SELECT * FROM ectype.rejects") == []
    assert "is not available, and will be tried again" in node.log
    assert PASSWORD not in node.log


def test_bad_messages_are_rejected_with_their_cause(node, broker, registry):
    _, good = create(registry, 1)
    causes = {
        "schema 5: the registry has no such schema": b"\0\0\0\0\5\0",
        "it ends too soon": good[:-1],
        "does not begin with a zero byte": json.dumps(event("c", {"id": 2})),
    }
    for number, (cause, bad) in enumerate(causes.items()):
        topic = follow(node, broker, "id int", [good, bad], f"t{number}")
        node.wait_for_log(f'topic "{topic}" partition 0 offset 1: .*{cause}')
        wait_for_rows(node, f"SELECT id FROM t{number}", [(1,)])


def test_a_bad_url_is_refused_without_being_shown(tmp_path):
    url = f"ftp://user:{PASSWORD}@127.0.0.1"
    done = run(BINARY, "serve", "--data", tmp_path / "data", "--schema-registry", url, check=False)
    assert done.returncode != 0
    assert "URL is not valid" in done.stderr
    assert PASSWORD not in done.stderr


def test_flinks_samples(node, broker, registry):
    insert, update, delete = (
        sample_path(f"flink/debezium-avro-{op}.txt").read_bytes() for op in ("insert", "update", "delete")
    )
    registry.schemas[int.from_bytes(insert[1:5])] = json.loads(sample("flink/debezium-test-schema.json"))
    topic = follow(node, broker, "id int PRIMARY KEY, name text, weight float4", [insert])
    wait_for_rows(node, "SELECT id, name FROM t", [(1, "lisi")])
    broker.send(topic, [update])
    wait_for_rows(node, "SELECT id, name FROM t", [(1, "zhangsan")])
    broker.send(topic, [delete])
    wait_for_rows(node, "SELECT id, name FROM t", [])


@pytest.mark.parametrize("name", ["debezium_compact_avro_json.1", "debezium_non_compact_avro_json.1"])
def test_risingwaves_samples(node, broker, registry, name):
    """The first line has the schemas of key and value, and the others have them in Avro's JSON encoding."""

    def encode(schema, text):
        return (
            registry.encode(schema, next(fastavro.json_reader(io.StringIO(text), schema))) if text else None
        )

    first, *lines = (line.split("^") for line in sample(f"risingwave/{name}").splitlines())
    messages = [tuple(map(encode, map(json.loads, first), line)) for line in lines]
    follow(node, broker, "order_id int PRIMARY KEY, customer_name text, product_id int", messages)
    wait_for_rows(node, "SELECT * FROM t ORDER BY 1", [(2, "Alice", 2), (3, "Alice", 2)])


def test_risingwaves_schema(node, broker, registry):
    schema = json.loads(sample("risingwave/debezium_avro_msg_schema.avsc"))
    source = {"version": "1", "connector": "mysql", "name": "n", "ts_ms": 1, "db": "d", "server_id": 1}
    row = {"id": 1, "first_name": "Anne", "last_name": "K", "email": "a@example.com"}
    change = event("c", row) | {"source": source | {"file": "b.000001", "pos": 4, "row": 0}}
    follow(node, broker, "id int PRIMARY KEY, first_name text", [registry.encode(schema, change)])
    wait_for_rows(node, "SELECT * FROM t", [(1, "Anne")])


def test_tables_and_transactions_are_found_by_prefix(start_node, kafka, broker, registry):
    prefix = f"avro{uuid.uuid4().hex}"
    place = record("Place", id="string", total_order="long", data_collection_order="long")
    schema = envelope(id="int", v=["null", {"type": "int", "connect.name": "io.debezium.time.Date"}])
    schema["fields"].append({"name": "transaction", "type": place})
    count = record("Count", data_collection="string", event_count="long")
    mark = record(
        "Mark",
        status="string",
        id="string",
        event_count="long",
        data_collections={"type": "array", "items": count},
    )

    def send_mark(status, lsn, events):
        counts = [{"data_collection": "public.t", "event_count": events}] if events else []
        value = {"status": status, "id": f"7:{lsn}", "event_count": events, "data_collections": counts}
        broker.send(f"{prefix}.transaction", [registry.encode(mark, value)])

    broker.topic(name=f"{prefix}.transaction")
    send_mark("BEGIN", 10, 0)
    change = event("c", {"id": 1, "v": 19900})
    change["transaction"] = {"id": "7:11", "total_order": 1, "data_collection_order": 1}
    message = registry.encode(KEY, {"id": 1}), registry.encode(schema, change)
    broker.send(broker.topic(name=f"{prefix}.public.t"), [message])
    send_mark("END", 12, 1)

    node = start_node("--kafka", kafka, "--schema-registry", registry.url, "--topic-prefix", prefix)
    wait_until(
        lambda: node.run_psql("-c", "SELECT * FROM t", check=False).stdout == "1|2024-06-26\n", "the row"
    )
    assert "t_pkey" in node.psql("EXPLAIN SELECT * FROM t WHERE id = 1")
    wait_for_rows(node, "SELECT DISTINCT consistency FROM ectype.sources", [("transaction",)])
