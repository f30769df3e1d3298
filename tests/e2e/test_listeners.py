"""The events of a job, through a file, Redis, Kafka and a webhook. SNS is in tests/extended."""

import concurrent.futures
import contextlib
import http.server
import json
import os
import re
import socket
import threading

import confluent_kafka
import pytest
from cloning import config, ectype, run_job, write_job
from events import Kafka
from harness import PATIENCE_S, new_database, run, service

SECRET = "s3cret"
TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
ODD = 'a "b"\\\né'


@pytest.fixture(scope="module")
def source(module_postgres):
    module_postgres.execute("CREATE TABLE t AS SELECT 7 AS id, 'seven' AS name")
    return module_postgres


@pytest.fixture(scope="module")
def target(postgres_service):
    return new_database(postgres_service)


@pytest.fixture
def job(source, target):
    """It copies `t` to `u`. The servers ask for no password, and ignore the one that is given."""
    target.execute("DROP TABLE IF EXISTS u")
    return {
        "sourceConfig": config(source) | {"password": SECRET},
        "cloneConfig": config(target) | {"password": SECRET},
        "sourceTableNames": ["t"],
        "cloneTableNames": ["u"],
        "debug": True,
    }


FAILING = {"createTableInClone": False, "cloneTableNames": ["absent"]}


def events_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def types_of(messages):
    return [json.loads(message)["type"] for message in messages]


def test_each_type_has_its_fields(job, source, target, tmp_path):
    job["file-event-listener"] = {"path": str(tmp_path / "events"), "headers": {ODD: ODD, "n": 1}}
    ectype("clone", write_job(tmp_path, **job), "--dry-run")
    assert not (tmp_path / "events").exists()
    log = run_job(tmp_path, **job | {"sourceTableNames": ["t", "t"], "cloneTableNames": ["u", ODD]})
    log += run_job(tmp_path, 1, **job | FAILING)
    assert SECRET not in log + (tmp_path / "events").read_text()

    events = events_in(tmp_path / "events")
    ids = [event.pop("eventId") for event in events]
    assert all(re.fullmatch(r"ctt-\d{8}T\d{6}\.\d{3}Z-[A-Za-z0-9]{8}", each) for each in ids)
    assert [ids.index(each) for each in ids] == [0, 1, 0, 1, 4, 4]
    for event in events:
        start = event.pop("startTime")
        end = start if event["type"] == "START" else event.pop("endTime")
        assert re.fullmatch(TIME, start) and re.fullmatch(TIME, end) and start <= end
    assert "absent" in events[-1].pop("errorMessage")

    uri = f"postgres://127.0.0.1:{target.port}/{target.database}"
    common = {
        "protocolVersion": "1.2",
        "headers": {ODD: ODD, "n": "1"},
        "sourceTable": f"{source.database}.t",
    }
    common |= {"replicaTableLocation": uri, "replicaMetastoreUris": uri}
    assert all(event.pop("bytesReplicated") >= len("7seven") for event in events[2:4])
    stages = [("START", "u"), ("START", ODD), ("SUCCESS", "u"), ("SUCCESS", ODD)]
    assert events == [
        common | {"type": stage, "replicaTable": f"{target.database}.{name}"}
        for stage, name in [*stages, ("START", "absent"), ("FAILURE", "absent")]
    ]


def test_a_replication_job_in_yaml(source, tmp_path):
    with webhook([]) as (url, requests):
        text = f"""\
source-catalog: {{name: shop, uri: "{source.url.replace("@", f":{SECRET}@")}"}}
replica-catalog: {{name: lake, uri: "file://{tmp_path}/lake"}}
table-replications:
  - source-table: {{database-name: public, table-name: t}}
webhook-event-listener:
  url: {url}
  headers: {{team: billing}}
"""
        (tmp_path / "job.yml").write_text(f"{text}  colour: red\n")
        refusal = ectype("replicate", tmp_path / "job.yml", status=2).stderr
        assert "line 8 of" in refusal and '.colour" is unknown' in refusal and not requests
        (tmp_path / "job.yml").write_text(text)
        log = ectype("replicate", tmp_path / "job.yml").stderr
    bodies = [body.decode() for _, _, body in requests]
    assert types_of(bodies) == ["START", "SUCCESS"] and SECRET not in refusal + log + "".join(bodies)
    assert all(json.loads(body)["headers"] == {"team": "billing"} for body in bodies)


def test_half_a_line_does_not_spoil_the_next(job, tmp_path):
    (tmp_path / "events").write_text('{"cut')
    run_job(tmp_path, **job | {"file-event-listener": {"path": str(tmp_path / "events")}})
    assert types_of((tmp_path / "events").read_text().splitlines()[1:]) == ["START", "SUCCESS"]


def test_redis_list_and_channel(job, tmp_path):
    with service("redis") as address:
        host, port = address.split(":")
        with socket.create_connection((host, port), PATIENCE_S) as link, link.makefile("rb") as replies:
            link.sendall(f"CONFIG SET requirepass {SECRET}\r\nSUBSCRIBE news\r\n".encode())
            assert b":1\r\n" in replies
            block = {"host": host, "port": port, "auth": SECRET, "list": ODD, "channel": "news"}
            log = run_job(tmp_path, **job | {"redis-event-listener": block})
            published = (line.decode().strip() for line in replies if line.startswith(b"{"))
            heard = [next(published), next(published)]
        log += run_job(tmp_path, **job | {"redis-event-listener": block | {"auth": f"{SECRET}!"}})
        listed = run("redis-cli", "-h", host, "-p", port, "LRANGE", ODD, 0, -1, env={"REDISCLI_AUTH": SECRET})
    assert listed.stdout.splitlines() == heard and types_of(heard) == ["START", "SUCCESS"]
    assert "Redis refused AUTH: WRONGPASS" in log and SECRET not in log


def test_kafka_topics_by_type(job, target, kafka, tmp_path):
    broker = Kafka(kafka)
    usual, failures = broker.topic(), broker.topic()
    block = {"brokers": kafka, "topic": usual, "fail-topic": failures, "options": {"sasl.password": SECRET}}
    job["kafka-event-listener"] = block
    log = run_job(tmp_path, **job) + run_job(tmp_path, 1, **job | FAILING)
    assert SECRET not in log and "did not take" not in log
    with contextlib.closing(confluent_kafka.Consumer(broker.settings | {"group.id": usual})) as consumer:
        for topic, expected in (usual, ["START", "SUCCESS", "START"]), (failures, ["FAILURE"]):
            place = confluent_kafka.TopicPartition(topic, 0, 0)
            consumer.assign([place])
            messages = consumer.consume(consumer.get_watermark_offsets(place)[1], PATIENCE_S)
            assert types_of(message.value() for message in messages) == expected
            assert messages[-1].key().decode() == f"{target.database}.absent"


@contextlib.contextmanager
def webhook(statuses):
    """Gives its URL and the requests that it has had. It answers with these statuses, and then with 204."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(statuses.pop(0) if statuses else 204, SECRET)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://user:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}", requests
        finally:
            server.shutdown()


def test_webhook_is_tried_again_but_not_redirected(job, tmp_path):
    with webhook([503, 200, 307]) as (url, requests):
        block = {"url": url, "http-headers": {"X-Token": SECRET, "X-Empty": "", "X-Blank": " "}}
        log = run_job(tmp_path, **job | {"webhook-event-listener": block})
    assert types_of(body for _, _, body in requests) == ["START", "START", "SUCCESS"]
    for path, headers, body in requests:
        assert (path, headers["X-Token"], headers["Content-Type"]) == (
            f"/{SECRET}",
            SECRET,
            "application/json",
        )
        assert headers["X-Empty"] == headers["X-Blank"] == ""
        assert headers["Authorization"].startswith("Basic ") and SECRET.encode() not in body
    assert re.findall(r"did not take (\w+).*status (\d+)", log) == [("SUCCESS", "307")] and SECRET not in log


@pytest.fixture
def dead_port():
    """It is ours, and refuses connections. After listen(), it takes them and never answers."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound


def test_a_target_that_is_down_is_a_failure(job, dead_port, tmp_path):
    job["cloneConfig"]["port"] = dead_port.getsockname()[1]
    log = run_job(tmp_path, 1, **job | {"file-event-listener": {"path": str(tmp_path / "events")}})
    start, end = events_in(tmp_path / "events")
    assert (start["type"], end["type"]) == ("START", "FAILURE") and "refused" in end["errorMessage"]
    assert SECRET not in log + json.dumps([start, end])


def blocks_for(bound):
    host, port = bound.getsockname()
    blocks = {
        "redis": {"host": host, "port": port, "auth": SECRET, "list": "x"},
        "kafka": {"brokers": f"{host}:{port}", "topic": "x"},
        "webhook": {"url": f"http://user:{SECRET}@{host}:{port}/{SECRET}"},
    }
    return {f"{kind}-event-listener": block | {"timeout-seconds": 1} for kind, block in blocks.items()}


def test_listeners_that_fail_do_not_fail_the_copy(job, target, dead_port, tmp_path):
    os.mkfifo(tmp_path / "unread")
    blocks = blocks_for(dead_port)
    del blocks["kafka-event-listener"]  # It would wait, as below.
    blocks["file-event-listener"] = {"path": str(tmp_path / "unread")}
    log = run_job(tmp_path, **job | blocks)
    assert all(log.count(f"{key} did not take") == 2 for key in blocks) and SECRET not in log
    assert target.psql("TABLE u") == "7|seven"


@pytest.mark.slow
def test_listeners_that_hang_are_passed_over(job, target, dead_port, tmp_path):
    dead_port.listen(100)
    blocks = blocks_for(dead_port)
    job |= {
        "sourceTableNames": ["t"] * 3,
    }
    jobs = []
    for key, block in blocks.items():
        (tmp_path / key).mkdir()
        names = {"cloneTableNames": [f"{key}{number}" for number in range(3)]}
        heard = {"file-event-listener": {"path": str(tmp_path / key / "events")}}
        jobs.append(job | names | {key: block} | heard)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        logs = list(pool.map(lambda key, each: run_job(tmp_path / key, **each), blocks, jobs))
    for key, log in zip(blocks, logs, strict=True):
        assert log.count(f"{key} did not take") == 6 and log.count("passed over") == 3 and SECRET not in log
        assert len(events_in(tmp_path / key / "events")) == 6
        assert target.psql(f'TABLE "{key}2"') == "7|seven"


# These jobs are refused before they connect to anything.
LOOPBACK = {"endpoint": "http://127.0.0.1:1"}
TOPIC = "arn:aws:sns:eu-west-1:123456789012:t"


@pytest.mark.parametrize(
    ("kind", "block", "cause"),
    [
        ("mail", {}, '"mail-event-listener" is unknown'),
        ("file", "events", '"file-event-listener" must be a block'),
        ("file", {}, '"file-event-listener.path" is missing'),
        ("file", {"path": ["x"]}, '.path" must be a single value'),
        ("file", {"path": "x", "headers": {"a": {}}}, '.headers" must have a single value'),
        ("file", {"path": "x", "headers": {"a": "x" * 16384}}, '.headers" is larger than 16 KiB'),
        ("file", {"path": "x", "timeout-seconds": 0}, '.timeout-seconds" must be a whole number'),
        ("redis", {"host": "127.0.0.1"}, 'needs "list" or "channel"'),
        ("kafka", {"brokers": "127.0.0.1:1", "fail-topic": "a b"}, '.fail-topic" must be'),
        ("kafka", {"brokers": "127.0.0.1:1", "topic": "t", "options": {"acks": SECRET}}, 'option "acks"'),
        ("webhook", {"url": f"file:///{SECRET}"}, '.url" must be a URL'),
        ("webhook", {"url": "http://127.0.0.1:1", "http-headers": {"A": f"{SECRET}\r\nB: c"}}, "line break"),
        ("sns", LOOPBACK, '.topic" is missing'),
        ("sns", LOOPBACK | {"topic": "t"}, '.topic" must be as arn:'),
        ("sns", LOOPBACK | {"topic": TOPIC, "subject": "a\nb"}, '.subject" must be one line'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_block_is_refused(job, target, tmp_path, kind, block, cause):
    log = run_job(tmp_path, 2, **job | {f"{kind}-event-listener": block})
    assert cause in log and "of the job file" in log and SECRET not in log
    assert target.psql("SELECT to_regclass('u')") == ""


def test_an_error_names_the_line(job, tmp_path):
    log = run_job(
        tmp_path, 2, **job | {"redis-event-listener": {"colour": 1, "host": "127.0.0.1", "port": "x"}}
    )
    lines = (tmp_path / "job.json").read_text().splitlines()
    assert '"port": "x"' in lines[int(re.search(r"line (\d+) of", log)[1]) - 1]
    assert '"redis-event-listener.colour" is unknown' in log
