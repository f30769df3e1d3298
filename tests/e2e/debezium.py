"""Real Debezium connectors on Kafka Connect, with the settings that docs/debezium.md asks for.

prefix = debezium.follow_postgres(postgres)
node = start_node("--kafka", debezium.kafka, "--topic-prefix", prefix)
debezium.crash("debezium")
"""

import itertools
import json
import time
import urllib.error
import urllib.request

import confluent_kafka
from harness import ROOT, run, wait_until

CONNECT_PATIENCE_S = 180

SETTINGS = {
    "provide.transaction.metadata": "true",
    "skipped.operations": "none",
    "heartbeat.interval.ms": "500",
    "column.propagate.source.type": ".*",
    "key.converter": "org.apache.kafka.connect.json.JsonConverter",
    "key.converter.replace.null.with.default": "false",
    "value.converter": "org.apache.kafka.connect.json.JsonConverter",
    "value.converter.replace.null.with.default": "false",
    # The rest only make tests quick.
    "poll.interval.ms": "10",
    "retriable.restart.connector.wait.ms": "500",
}
POSTGRES_SETTINGS = {
    "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
    "plugin.name": "pgoutput",
    "interval.handling.mode": "string",
}
MARIADB_SETTINGS = {
    "connector.class": "io.debezium.connector.mariadb.MariaDbConnector",
    "bigint.unsigned.handling.mode": "precise",
    "include.schema.changes": "false",
}


class MariaDB:
    def __init__(self, port, user="root", database="mysql"):
        self.port, self.user, self.database = port, user, database

    def execute(self, sql):
        """The rows as tuples of what the client prints, with None for NULL."""
        place = ["--host=127.0.0.1", f"--port={self.port}", f"--user={self.user}", self.database]
        options = ["--no-defaults", "--default-character-set=utf8mb4", "--batch", "--raw", "-N"]
        lines = run("mariadb", *options, *place, stdin=sql).stdout.splitlines()
        return [tuple(None if text == "NULL" else text for text in line.split("\t")) for line in lines]


class Debezium:
    """A Connect worker and its broker, whose HOST:PORT is `kafka`."""

    def __init__(self, folder):
        self.folder, self.numbers = folder, itertools.count(1)
        self.url = self.kafka = None
        self.connectors, self.slots = [], []

    def control(self, verb, name):
        """Runs scripts/services: verb is "kill" or "start", and name is "debezium" or "kafka"."""
        return run(ROOT / "scripts/services", verb, name, env={"SERVICES_DIR": str(self.folder)}).stdout

    def up(self):
        self.url = self.control("up", "debezium").split()[-1]
        self.kafka = self.control("up", "kafka").split()[-1]
        return self

    def crash(self, name):
        """Kills "debezium" or "kafka" with SIGKILL, and starts it again on the same ports and data."""
        self.control("kill", name)
        self.control("start", name)

    def rest(self, path, method="GET", body=None):
        """Tries again while the worker is starting or rebalancing, or has yet to hear of the connector."""
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Content-Type": "application/json"})
        request.method = method

        def attempt():
            try:
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                    return [json.loads(response.read() or "null")]
            except urllib.error.HTTPError as refusal:
                assert refusal.code in (404, 409, 500, 503), refusal.read().decode()
                return [None] if (method, refusal.code) == ("DELETE", 404) else None

        return wait_until(attempt, f"{method} {path}", CONNECT_PATIENCE_S)[0]

    def is_running(self, name):
        status = self.rest(f"/connectors/{name}/status")
        for part in [status["connector"], *status["tasks"]]:
            assert part["state"] != "FAILED", part["trace"]
        return any(task["state"] == "RUNNING" for task in status["tasks"])

    def follow(self, name, source, settings):
        place = {
            "topic.prefix": name,
            "database.hostname": "127.0.0.1",
            "database.port": str(source.port),
            "database.user": source.user,
            "database.password": "",
        }
        self.connectors.append(name)
        self.rest(f"/connectors/{name}/config", "PUT", SETTINGS | place | settings)

    def wait_for_row(self, name, source, sql):
        def has_row():
            time.sleep(0.1)
            return self.is_running(name) and source.execute(sql)

        wait_until(has_row, f"connector {name} to stream", CONNECT_PATIENCE_S)

    def follow_postgres(self, source, settings=None):
        """Follows every table of the database. Returns the topic prefix once the snapshot is over, so that
        later changes are streamed."""
        name = f"pg{next(self.numbers)}"
        own = {"database.dbname": source.database, "slot.name": name}
        self.slots.append((source, name))
        self.follow(name, source, POSTGRES_SETTINGS | own | (settings or {}))
        streaming = f"""SELECT 1 FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid
                        WHERE slot_name = '{name}' AND state IN ('catchup', 'streaming')"""
        self.wait_for_row(name, source, streaming)
        return name

    def follow_mariadb(self, source, settings=None):
        """As follow_postgres. The topics are PREFIX.DATABASE.TABLE."""
        number = next(self.numbers)
        name = f"maria{number}"
        own = {
            "database.include.list": source.database,
            "database.server.id": str(1000 + number),
            "schema.history.internal.kafka.bootstrap.servers": self.kafka,
            "schema.history.internal.kafka.topic": f"history-{name}",
        }
        [(last_id,)] = source.execute("SELECT connection_id()")
        self.follow(name, source, MARIADB_SETTINGS | own | (settings or {}))
        streaming = f"""SELECT 1 FROM information_schema.processlist
                        WHERE command = 'Binlog Dump' AND id > {last_id}"""
        self.wait_for_row(name, source, streaming)
        return name

    def wait_for_stored_stream(self, name):
        """A connector that is killed before this takes its snapshot again."""

        def is_stored():
            time.sleep(0.1)
            offsets = [entry["offset"] for entry in self.rest(f"/connectors/{name}/offsets")["offsets"]]
            return offsets and not any(offset.get("snapshot") for offset in offsets)

        wait_until(is_stored, f"connector {name} to store an offset", CONNECT_PATIENCE_S)

    def messages(self, topic, count):
        """Waits for the topic's first `count` messages."""
        consumer = confluent_kafka.Consumer({"bootstrap.servers": self.kafka, "group.id": "tests"})
        found = []

        def has_enough():
            found.extend(message for message in consumer.consume(count, 0.2) if not message.error())
            return len(found) >= count

        try:
            wait_until(lambda: topic in consumer.list_topics().topics, f"topic {topic}")
            consumer.assign([confluent_kafka.TopicPartition(topic, 0, confluent_kafka.OFFSET_BEGINNING)])
            wait_until(has_enough, f"{count} messages in {topic}")
        finally:
            consumer.close()
        return found[:count]

    def reset(self):
        """Starts whatever was left killed, and removes the connectors and their replication slots."""
        self.control("start", "kafka")
        self.control("start", "debezium")
        while self.connectors:
            self.rest(f"/connectors/{self.connectors.pop()}", "DELETE")
        while self.slots:
            drop_slot(*self.slots.pop())


def drop_slot(source, name):
    slot = f"FROM pg_replication_slots WHERE slot_name = '{name}'"
    wait_until(lambda: not source.execute(f"SELECT 1 {slot} AND active"), f"slot {name} to be let go")
    source.execute(f"SELECT pg_drop_replication_slot(slot_name) {slot}")
