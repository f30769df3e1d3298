"""Ingest from a real Kafka broker."""

import os
import random
import signal
import threading
from pathlib import Path

import confluent_kafka
import confluent_kafka.admin
import psycopg
import pytest
from events import Account, Kafka, assert_accounts, event, random_changes, wait_for_rows
from harness import BINARY, PATIENCE_S, ROOT, run, wait_until

SEED = int(os.environ.get("ECTYPE_SEED", "1"))


@pytest.fixture
def broker(kafka):
    return Kafka(kafka)


@pytest.fixture
def node(start_node, kafka):
    return start_node("--kafka", kafka)


def declare(node, topic, table="t"):
    node.execute(f"CREATE TABLE {table} (id int PRIMARY KEY) WITH (topic = '{topic}')")


def creates(*ids):
    return [({"id": number}, event("c", {"id": number})) for number in ids]


def wait_for_ids(node, *ids, table="t"):
    wait_for_rows(node, f"SELECT id FROM {table} ORDER BY id", [(number,) for number in ids])


def test_random_changes_give_the_models_rows_and_survive_a_kill(node, broker):
    rng, model, topic = random.Random(SEED), {}, broker.topic(partitions=3)
    layouts = {"sorted": "btree", "hashed": "hash"}
    for layout, method in layouts.items():
        # The second table joins a topic that the first has read, and both indexes are built on rows.
        broker.send(topic, random_changes(rng, model, 2000))
        node.execute(f"CREATE TABLE {layout} ({Account.COLUMNS}) WITH (topic='{topic}', layout='{layout}')")
        node.execute(f"CREATE INDEX ON {layout} USING {method} (branch)")
    broker.send(topic, random_changes(rng, model, 4000))
    for table in layouts:
        assert_accounts(node, table, model)

    broker.send(topic, random_changes(rng, model, 2000))
    node.kill()
    broker.send(topic, random_changes(rng, model, 1000))
    node.start()
    for table in layouts:
        assert node.execute(f"SELECT count(*) FROM {table}") == [(len(model),)], (
            "it serves only when caught up"
        )
        assert_accounts(node, table, model)


def test_a_topic_may_appear_later_and_gain_partitions(node, broker):
    topic = f"later.{os.getpid()}"
    declare(node, topic)
    assert node.execute("SELECT * FROM t") == []
    assert topic not in broker.admin.list_topics(timeout=PATIENCE_S).topics, "the node creates no topic"
    broker.send(broker.topic(name=topic), creates(1))
    wait_for_ids(node, 1)
    broker.admin.create_partitions([confluent_kafka.admin.NewPartitions(topic, 2)])[topic].result()
    broker.wait_for_partitions(topic, 2)
    broker.send(topic, creates(2), partition=1)
    wait_for_ids(node, 1, 2)


def test_a_dropped_table_can_be_declared_again(node, broker):
    topic = broker.topic()
    for number in range(3):
        broker.send(topic, creates(number))
        declare(node, topic)
        wait_for_ids(node, *range(number + 1))
        node.execute("DROP TABLE t")


def test_only_committed_kafka_transactions_count(node, broker):
    topic = broker.topic()
    producer = broker.producer(**{"transactional.id": topic})
    producer.init_transactions(PATIENCE_S)
    for number, end in [(1, producer.commit_transaction), (2, producer.abort_transaction), (3, lambda: None)]:
        producer.begin_transaction()
        broker.send(topic, creates(number), producer=producer)
        end()
    declare(node, topic)
    wait_for_ids(node, 1)
    producer.commit_transaction()
    wait_for_ids(node, 1, 3)
    assert node.restart().execute("SELECT id FROM t ORDER BY id") == [(1,), (3,)]


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_batches(node, broker, codec):
    topic = broker.topic()
    broker.send(topic, creates(*range(200)), producer=broker.producer(**{"compression.type": codec}))
    declare(node, topic)
    wait_for_ids(node, *range(200))


def test_a_table_opens_though_its_topic_never_falls_silent(node, broker):
    topic, producer, done = broker.topic(), broker.producer(), threading.Event()

    def keep_sending():
        while not done.is_set():
            broker.send(topic, creates(1), producer=producer)

    broker.send(topic, creates(1), producer=producer)
    sender = threading.Thread(target=keep_sending)
    sender.start()
    try:
        declare(node, topic)
        wait_for_ids(node, 1)
    finally:
        done.set()
        sender.join()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"op":"c","after":{"id":', "invalid JSON"),
        ("\0\0\0\0\1", "Avro"),
        (event("t"), "truncate has no order"),
    ],
)
def test_a_bad_event_stops_its_partition_in_the_same_place_after_a_restart(node, broker, bad, cause):
    topic = broker.topic(partitions=2)
    declare(node, topic)
    broker.send(topic, [*creates(1), bad, *creates(2)], partition=1)
    broker.send(topic, creates(3), partition=0)
    for _ in range(2):
        node.wait_for_log(f'stopped at topic "{topic}" partition 1 offset 1: .*{cause}')
        wait_for_ids(node, 1, 3)
        node.restart()


def test_expired_offsets_rebuild_the_table_from_what_is_left(node, broker):
    topic = broker.topic()
    broker.send(topic, creates(1))
    declare(node, topic)
    wait_for_ids(node, 1)
    node.process.send_signal(signal.SIGSTOP)
    try:
        # The first batch answers a fetch that may be waiting at the broker.
        for number in (1, 2, 3):
            broker.send(topic, creates(number))
        broker.forget(topic, 3)
    finally:
        node.process.send_signal(signal.SIGCONT)
    node.wait_for_log(f'having lost topic "{topic}" partition 0 offset [12]: Kafka cannot deliver')
    wait_for_ids(node, 3)
    assert node.execute("SELECT sqlstate FROM ectype.rejects") == [("72000",)]


def test_the_broker_goes_down_and_comes_back(start_node, tmp_path):
    script, env, state = ROOT / "scripts/services", {"SERVICES_DIR": str(tmp_path)}, tmp_path / "kafka"
    try:
        address = run(script, "up", "kafka", env=env).stdout.split()[-1]
        topic = Kafka(address).topic()
        Kafka(address).send(topic, creates(1))
        running, restarted = start_node("--kafka", address), start_node("--kafka", address)
        for node in running, restarted:
            declare(node, topic)
            wait_for_ids(node, 1)

        pid = int((state / "pid").read_text())
        os.kill(pid, signal.SIGKILL)
        wait_until(
            lambda: not run("cat", Path(f"/proc/{pid}/cmdline"), check=False).stdout, "the broker to end"
        )
        running.wait_for_log("Kafka is unreachable")
        restarted.restart()
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="loading"):
            restarted.execute("SELECT * FROM t")
        restarted.execute("CREATE TABLE local (id int)")
        restarted.copy("local", [(5,)])
        assert restarted.execute("SELECT * FROM local") == [(5,)]
        assert running.execute("SELECT * FROM t") == [(1,)]

        run(state / "start")
        wait_until(lambda: "Kafka Server started" in (state / "server.log").read_text(), "the broker", 180)
        Kafka(address).send(topic, creates(2))
        for node in running, restarted:
            wait_for_ids(node, 1, 2)
            node.wait_for_log("Kafka answers again")
            assert node.log.count("Kafka") < 15, "the outage does not flood the log"
            node.stop()
    finally:
        run(script, "down", "kafka", env=env)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("no.such.option=hunter2", 'unknown Kafka option "no.such.option"'),
        ("security.protocol=hunter2", 'invalid value for Kafka option "security.protocol"'),
        ("auto.offset.reset=latest", 'must stay "error"'),
    ],
)
def test_bad_options_are_refused_without_their_values(kafka, tmp_path, option, message):
    places = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data", tmp_path]
    done = run(BINARY, "serve", *places, "--kafka", kafka, "--kafka-option", option, check=False)
    assert done.returncode != 0
    assert message in done.stderr
    assert "hunter2" not in done.stderr
