"""Samples of every stored format, as a release wrote them. test_released.py opens those in tests/released.

usage: build/venv/bin/python tests/e2e/released.py tests/released/NUMBER

It writes a new set with TEST_ECTYPE, and never touches an old one. The answers in a set are PostgreSQL's.
"""

import base64
import contextlib
import json
import re
import shutil
import socket
import sys
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

import confluent_kafka
from cloning import attempt, ectype, node_url
from events import Kafka, event, feed, wait_for_rows
from harness import PATIENCE_S, Node, Server, answer, service, wait_until
from replicating import Folder, Job, table
from samples import literal
from secured import Users

NAME = "released"  # of the cluster, the slot and the prefix
NOTES = "released-notes"
OLD_PEER = "127.0.77.1", 7439

VALUES = {
    "boolean": ["t", "f"],
    "smallint": ["-32768", "7"],
    "integer": ["-2147483648", "70000"],
    "bigint": ["9223372036854775807", "-1"],
    "real": ["1.1", "NaN"],
    "double precision": ["-1e100", "-0"],
    "numeric": ["1.500", "-123456789012345678901234567890.5"],
    "numeric(14,2)": ["125.50", "NaN"],
    "text": ["é 😀 'a', \"b\"\n\\", ""],
    "varchar(5)": ["a ", "ééééé"],
    "char(3)": ["a", "abc"],
    "name": ["pg_class", "é"],
    "bytea": ["\\x00ff5c", "\\x"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "00000000-0000-0000-0000-000000000000"],
    "date": ["2024-02-29", "0044-03-15 BC"],
    "timestamp": ["1969-12-31 23:59:59.5", "infinity"],
    "timestamptz(3)": ["2024-03-10 02:30:00.123-08", "-infinity"],
    "time": ["23:59:59.999999", "24:00"],
    "timetz": ["12:00+05:30", "00:00-15"],
    "interval": ["1 year 2 mons -3 days 04:05:06.789", "-1 us"],
    "json": ['{"a": 1,  "a": 2}', "null"],
    "jsonb": ['{"b": [1.10, null, true], "é": {"c": "d"}}', '"x"'],
    "jsonpath": ["$.a[*] ? (@ > 1)", "strict $"],
    "mood": ["sad", "it's ok"],
    "oid": ["4294967295", "0"],
    "xid": ["7", "8"],
    '"char"': ["a", "z"],
    "regtype": ["integer", "text[]"],
    "integer[]": ["{{1,2},{3,NULL}}", "[0:1]={1,2}"],
    "text[]": ['{"a,b","",NULL}', "{}"],
    "numeric[]": ["{1.0,NaN}", "{2}"],
    "mood[]": ["{sad,happy}", "{}"],
}
COLUMNS = {f"c{number}": kind for number, kind in enumerate(VALUES)}
INDEXED = {name: kind for name, kind in COLUMNS.items() if kind not in ("json", "jsonpath", "xid")}
LONG = "".join(f"{n}," for n in range(320))  # takes overflow lines

# The node takes the parameters after WITH, and PostgreSQL goes without.
DEFINITIONS = [
    "CREATE TYPE mood AS ENUM ('sad', 'it''s ok', 'happy')",
    "CREATE SCHEMA sales",
    f"CREATE TABLE every_type (id int PRIMARY KEY, {', '.join(map(' '.join, COLUMNS.items()))})",
    *(f"CREATE INDEX ON every_type ({name})" for name in INDEXED),
    "CREATE TABLE sales.hashed (k text, n int, v text, PRIMARY KEY (k, n)) WITH (layout = 'hashed')",
    "CREATE INDEX ON sales.hashed USING hash (n)",
    'CREATE TABLE keyless (n int, word text COLLATE "sv_SE")',
    "CREATE TABLE altered (id int PRIMARY KEY, gone text, old varchar(5) NOT NULL DEFAULT 'x', n int)",
    "CREATE TABLE dropped (id int)",
]
ROWS = {
    "every_type": [(n, *(pair[n] if n < 2 else None for pair in VALUES.values())) for n in range(3)],
    "sales.hashed": [(f"k{n}", n % 5, None) for n in range(20)] + [(LONG[:300], 9, LONG)],
    "keyless": [(1, "ö"), (1, "ö"), (2, "z"), (None, "å")],
    "altered": [(1, "a", "One", 10), (2, "b", "Two", None)],
    "dropped": [(1,)],
}
CHANGES = [
    "ALTER TABLE altered DROP COLUMN gone",
    "ALTER TABLE altered RENAME COLUMN old TO new",
    "ALTER TABLE altered ALTER COLUMN n TYPE bigint, ADD COLUMN channel text NOT NULL DEFAULT 'web'",
    "CREATE INDEX lowered ON altered (lower(new))",
    "CREATE UNIQUE INDEX partial ON altered (n DESC NULLS LAST, id) WHERE channel = 'web'",
    "CREATE VIEW sales.counts AS SELECT n, count(*) FROM sales.hashed GROUP BY n",
    "DROP TABLE dropped",
]

TABLE_QUERIES = [
    "TABLE every_type ORDER BY id",
    "TABLE sales.hashed ORDER BY k",
    "TABLE keyless ORDER BY word",
    "TABLE altered ORDER BY id",
]
NODE_QUERIES = [
    "TABLE notes ORDER BY n",
    "TABLE sales.counts ORDER BY n",
    "SELECT indexdef FROM pg_indexes WHERE tablename = 'altered' ORDER BY indexname",
    """SELECT table_name, count(*) FROM information_schema.columns
        WHERE table_schema IN ('public', 'sales') GROUP BY 1 ORDER BY 1""",
]
# These find their rows only if keys are still encoded and hashed as they were.
LOOK_UPS = [
    *(
        f"SELECT id FROM every_type WHERE {name} = {literal(VALUES[kind][0])}::{kind}"
        for name, kind in INDEXED.items()
    ),
    "SELECT n FROM sales.hashed WHERE k = 'k7' AND n = 2",
    f"SELECT length(v) FROM sales.hashed WHERE k = '{LONG[:300]}' AND n = 9",
    "SELECT count(*) FROM sales.hashed WHERE n = 3",
    "SELECT id FROM altered WHERE lower(new) = 'two'",
    "SELECT id FROM altered WHERE n = 10 AND channel = 'web'",
]


def answers(server, queries):
    with server.connect() as connection:
        given = {sql: answer(connection, sql) for sql in queries}
    assert not any(each.sqlstate for each in given.values()), given
    return {sql: [[name for name, _ in each.columns], *map(list, each.rows)] for sql, each in given.items()}


@contextlib.contextmanager
def closed_port(address=("127.0.0.1", 0)):
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(address)
        yield holder.getsockname()[1]


def etcd_call(etcd, verb, **fields):
    body = json.dumps({name: base64.b64encode(data).decode() for name, data in fields.items()})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{etcd}/v3/kv/{verb}", body.encode()) as reply:
        return json.load(reply)


def fill(server, is_node):
    for sql in DEFINITIONS:
        server.execute(sql if is_node else re.sub(r" WITH \(.*", "", sql))
    for name, rows in ROWS.items():
        server.copy(name, rows)
    for sql in CHANGES:
        server.execute(sql)


def live(node, send):
    """Leaves a checkpoint, and more in the logs. `notes` has no key, so it shows a repeated event."""
    fill(node, is_node=True)
    send([event("c", {"n": 1})])
    node.execute(f"CREATE TABLE notes (n int) WITH (topic = '{NOTES}')")
    send([event("c", {"n": "bad"}), event("c", {"n": 2})])
    wait_until(lambda: node.execute("TABLE ectype.rejects"), "the bad event")
    node.execute("CALL ectype.skip_event()")
    wait_for_rows(node, "SELECT count(*) FROM notes", [(2,)])
    node.execute("CHECKPOINT")
    node.copy("altered", [(3, "Three", 30, "shop")])
    send([event("c", {"n": 3})])
    wait_for_rows(node, "SELECT count(*) FROM notes", [(3,)])


def read_topic(kafka, topic):
    consumer = confluent_kafka.Consumer({"bootstrap.servers": kafka, "group.id": NAME})
    with contextlib.closing(consumer):
        _, end = consumer.get_watermark_offsets(confluent_kafka.TopicPartition(topic, 0), timeout=PATIENCE_S)
        consumer.assign([confluent_kafka.TopicPartition(topic, 0, 0)])
        messages = consumer.consume(end, PATIENCE_S)
    assert len(messages) == end
    return [[part and base64.b64encode(part).decode() for part in (m.key(), m.value())] for m in messages]


def save(path, value):
    lines = (f" {json.dumps(key)}: {json.dumps(item)}" for key, item in value.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_node(out, work):
    node = Node(work / "node").start()
    try:
        live(node, lambda messages: feed(node, NOTES, messages))
    finally:
        node.kill()
    shutil.copytree(node.data, out / "node")
    users = Users(out / "users")
    users.add("ops", role="administrator")
    users.add("shop", "keyless", "sales.*")


def write_cluster(out, work, kafka, etcd):
    broker = Kafka(kafka)
    broker.topic(name=NOTES)
    flags = "--kafka", kafka, "--etcd", etcd, "--cluster", NAME, "--peer", "{}:{}".format(*OLD_PEER)
    node = Node(work / "member", *flags).start()
    try:
        live(node, lambda messages: broker.send(NOTES, messages))
        Job(work, node_url(node), Folder(out / "seeds")).run(table("notes"))
        [view] = etcd_call(etcd, "range", key=f"/ectype/{NAME}/view".encode())["kvs"]
    finally:
        node.kill()
    shutil.copytree(node.data, out / "member")
    (out / "view").write_bytes(base64.b64decode(view["value"]))
    topics = NOTES, f"ectype.{NAME}.control", f"ectype.{NAME}.rows"
    save(out / "topics.json", {topic: read_topic(kafka, topic) for topic in topics})


def write_follower(out, work, postgres):
    """The last change comes by replication, after the checkpoint."""
    tables = "every_type,sales.hashed,keyless,altered"
    flags = "--source", postgres.url, "--source-slot", NAME, "--source-tables", tables, "--source-allow-lossy"
    node = Node(work / "follower", *flags).start()
    try:
        wait_until(lambda: attempt(lambda: node.execute(f"SELECT 1 FROM {tables} LIMIT 1")), "the copy")
        node.execute("CHECKPOINT")
        postgres.execute("INSERT INTO altered VALUES (3, 'Three', 30, 'shop')")
        wait_for_rows(node, "SELECT count(*) FROM altered", [(3,)])
    finally:
        node.kill()
    shutil.copytree(node.data, out / "follower")


def write_store(out, work, postgres):
    sales = {"database-name": "sales", "table-name": "hashed"}
    tables = table("every_type"), table("keyless"), table("altered", partition_keys=["channel"])
    Job(work, postgres.url, Folder(out / "store")).run(*tables, table() | {"source-table": sales})


def write(out):
    out.mkdir(parents=True)
    with (
        tempfile.TemporaryDirectory() as work,
        service("postgres") as url,
        service("kafka") as kafka,
        service("etcd") as etcd,
    ):
        postgres = Server(urllib.parse.urlsplit(url).port, "postgres", "postgres")
        fill(postgres, is_node=False)
        write_follower(out, Path(work), postgres)
        write_store(out, Path(work), postgres)
        write_node(out, Path(work))
        write_cluster(out, Path(work), kafka, etcd)
        postgres.execute("CREATE TABLE notes (n int); INSERT INTO notes VALUES (1), (2), (3)")
        groups = {"tables": TABLE_QUERIES, "node": NODE_QUERIES, "look-ups": LOOK_UPS}
        for name, queries in groups.items():
            save(out / f"answers-{name}.json", answers(postgres, queries))
    (out / "release").write_text(ectype("--version").stdout)


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve())
