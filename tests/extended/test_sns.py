"""Events through SNS, from replication and clone jobs. moto checks signatures, and delivers to its SQS."""

import json
import socket
import urllib.parse
import urllib.request
import uuid
from xml.etree import ElementTree

import pytest
from cloning import config, ectype, run_job
from harness import service

LIMIT_BYTES = 262144
SUBJECT = "Tables & more: 100% é"
HEADERS = {"team": "a&b=c +é"}


class Moto:
    def __init__(self, url):
        self.url = url
        self.open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open

    def call(self, service_name, action, **parameters):
        """moto takes the service and the region from the signature, which it checks only on request."""
        scope = f"Credential=test/20260101/eu-west-1/{service_name}/aws4_request"
        headers = {"Authorization": f"AWS4-HMAC-SHA256 {scope}, SignedHeaders=host, Signature=0"}
        form = urllib.parse.urlencode({"Action": action, **parameters}).encode()
        return ElementTree.parse(self.open(urllib.request.Request(self.url, form, headers)))

    def check_signatures(self, checks):
        body, headers = b"0" if checks else b"inf", {"Content-Type": "text/plain"}
        self.open(urllib.request.Request(f"{self.url}/moto-api/reset-auth", body, headers))

    def topic(self, fifo=False):
        """Its ARN. A queue of the same name is subscribed to it."""
        name = uuid.uuid4().hex + ".fifo" * fifo
        of_topic = {"Attributes.entry.1.key": "FifoTopic", "Attributes.entry.1.value": "true"} if fifo else {}
        of_queue = {"Attribute.1.Name": "FifoQueue", "Attribute.1.Value": "true"} if fifo else {}
        arn = self.call("sns", "CreateTopic", Name=name, **of_topic).findtext(".//{*}TopicArn")
        self.call("sqs", "CreateQueue", QueueName=name, **of_queue)
        self.call("sns", "Subscribe", TopicArn=arn, Protocol="sqs", Endpoint=arn.replace(":sns:", ":sqs:"))
        return arn

    def received(self, arn):
        """Each has the `Subject` and the `Message`."""
        self.check_signatures(False)
        queue = "/".join([self.url, *arn.split(":")[-2:]])
        reply = self.call("sqs", "ReceiveMessage", QueueUrl=queue, MaxNumberOfMessages=10)
        return [json.loads(body.text) for body in reply.findall(".//{*}Body")]

    def events(self, arn):
        return [json.loads(each["Message"]) for each in self.received(arn)]


@pytest.fixture(scope="module")
def moto_service():
    with service("moto") as url:
        yield Moto(url)


@pytest.fixture
def moto(moto_service, monkeypatch, tmp_path):
    """Jobs get the keys of a user who may only publish."""
    moto_service.check_signatures(False)
    user = {"UserName": uuid.uuid4().hex}
    rule = {"Effect": "Allow", "Action": "sns:Publish", "Resource": "*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
    moto_service.call("iam", "CreateUser", **user)
    moto_service.call("iam", "PutUserPolicy", **user, PolicyName="publish", PolicyDocument=policy)
    key = moto_service.call("iam", "CreateAccessKey", **user)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", key.findtext(".//{*}AccessKeyId"))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", key.findtext(".//{*}SecretAccessKey"))
    monkeypatch.delenv("AWS_SESSION_TOKEN", raising=False)
    for variable in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE":
        monkeypatch.setenv(variable, str(tmp_path / "absent"))
    return moto_service


@pytest.fixture(scope="module")
def source(module_postgres):
    module_postgres.execute("CREATE TABLE t AS SELECT 7 AS id")
    return module_postgres


@pytest.fixture
def job(source):
    source.execute("DROP TABLE IF EXISTS u")
    places = {"sourceConfig": config(source), "cloneConfig": config(source)}
    return places | {"sourceTableNames": ["t"], "cloneTableNames": ["u"], "debug": True}


def test_a_clone_job_uses_a_topic_for_each_type(moto, job, tmp_path):
    topics = {key: moto.topic() for key in ("topic", "start-topic", "success-topic", "fail-topic")}
    job["sns-event-listener"] = topics | {"endpoint": moto.url, "subject": SUBJECT, "headers": HEADERS}
    moto.check_signatures(True)
    log = run_job(tmp_path, **job) + run_job(tmp_path, 2, **job | {"sourceTableNames": ["absent"]})
    assert "did not take" not in log
    expected = [], ["START", "START"], ["SUCCESS"], ["FAILURE"]
    for arn, types in zip(topics.values(), expected, strict=True):
        found = [(each["Subject"], json.loads(each["Message"])) for each in moto.received(arn)]
        assert [(subject, event["type"], event["headers"]) for subject, event in found] == [
            (SUBJECT, name, HEADERS) for name in types
        ]


def test_a_fifo_topic_and_a_type_without_a_topic(moto, job, tmp_path):
    topic = moto.topic(fifo=True)
    log = run_job(tmp_path, **job | {"sns-event-listener": {"success-topic": topic, "endpoint": moto.url}})
    assert [event["type"] for event in moto.events(topic)] == ["SUCCESS"] and "did not take" not in log


def test_a_wrong_key_and_a_hang_do_not_fail_the_copy(moto, job, source, monkeypatch, tmp_path):
    block = {"topic": moto.topic(), "endpoint": moto.url, "timeout-seconds": 30}
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "s3cret")
    moto.check_signatures(True)
    log = run_job(tmp_path, **job | {"sns-event-listener": block})
    assert log.count("SignatureDoesNotMatch") == 2 and moto.events(block["topic"]) == []
    with socket.create_server(("127.0.0.1", 0)) as silent:
        block |= {"endpoint": f"http://127.0.0.1:{silent.getsockname()[1]}", "timeout-seconds": 1}
        log += run_job(tmp_path, **job | {"sns-event-listener": block})
    assert log.count("sns-event-listener did not take") == 4 and "s3cret" not in log
    assert source.psql("TABLE u") == "7"


def replicate(source, folder, listener, tables, status=0):
    job = {
        "source-catalog": {"name": "shop", "uri": source.url.replace("@", ":s3cret@")},
        "replica-catalog": {"name": "lake", "uri": f"file://{folder}/lake"},
        "table-replications": [{"source-table": {"database-name": "public"} | table} for table in tables],
        "sns-event-listener": listener,
    }
    (folder / "job.yml").write_text(json.dumps(job, indent=1))  # which is YAML too
    log = ectype("replicate", folder / "job.yml", status=status).stderr
    assert "did not take" not in log and "s3cret" not in log


def test_a_replication_job_announces_each_table(moto, source, tmp_path):
    topics = {key: moto.topic() for key in ("topic", "success-topic", "fail-topic")}
    listener = topics | {"endpoint": moto.url, "region": "eu-west-1", "subject": SUBJECT, "headers": HEADERS}
    moto.check_signatures(True)
    tables = [{"table-name": "absent"}, {"table-name": "t", "partition-keys": ["id"]}]
    replicate(source, tmp_path, listener, tables, status=3)
    received = [each for arn in topics.values() for each in moto.received(arn)]
    assert [each["Subject"] for each in received] == [SUBJECT] * 4 and "s3cret" not in str(received)
    events = [json.loads(each["Message"]) for each in received]
    assert [(event["type"], event["sourceTable"]) for event in events] == [
        ("START", "public.absent"),
        ("START", "public.t"),
        ("SUCCESS", "public.t"),
        ("FAILURE", "public.absent"),
    ]
    for event in events:
        assert (event["headers"], event["sourceCatalog"], event["replicaCatalog"]) == (
            HEADERS,
            "shop",
            "lake",
        )
        assert event["replicaMetastoreUris"] == f"file://{tmp_path}/lake"
    _, start, success, failure = events
    assert success["eventId"] == start["eventId"] and success["eventId"].startswith("ctp-")
    assert (success["partitionKeys"], success["modifiedPartitions"]) == ({"id": "integer"}, [["7"]])
    assert success["bytesReplicated"] == sum(path.stat().st_size for path in tmp_path.rglob("*.csv")) > 0
    assert "absent" in failure["errorMessage"]


def test_a_message_one_byte_too_long_is_truncated(moto, source, tmp_path):
    source.execute(
        "CREATE TABLE wide AS SELECT n, n || repeat('é', 500) AS k FROM generate_series(100, 349) n"
    )

    def success(padding):
        topic = moto.topic()
        listener = {"success-topic": topic, "endpoint": moto.url, "headers": {"pad": "x" * padding}}
        replicate(source, tmp_path, listener, [{"table-name": "wide", "partition-keys": ["k"]}])
        [message] = (each["Message"] for each in moto.received(topic))
        return len(message.encode()), json.loads(message)

    room = LIMIT_BYTES - success(0)[0]
    size, whole = success(room)
    assert size == LIMIT_BYTES and len(whole["modifiedPartitions"]) == 250 and "messageTruncated" not in whole
    size, cut = success(room + 1)
    assert size < LIMIT_BYTES and cut["messageTruncated"] is True and cut["modifiedPartitions"] == []
    assert cut.keys() - whole.keys() == {"messageTruncated"} and cut["partitionKeys"] == {"k": "text"}
