"""What a release has stored can still be read, and a later version of a format is refused by name."""

import base64
import contextlib
import ctypes
import hashlib
import json
import re
import shutil

import psycopg
import pytest
from cloning import attempt, ectype, node_url
from events import Kafka, event, feed, wait_for_rows
from harness import ROOT, Node, wait_until
from released import NAME, NOTES, OLD_PEER, answers, closed_port, etcd_call
from replicating import Folder, Job, table
from secured import log_in

SAMPLES = ROOT / "tests/released/1"
DIGEST = "01f7e93b570dfb0d"


def expected(group):
    return json.loads((SAMPLES / f"answers-{group}.json").read_text())


def check(server, *groups):
    for group in groups:
        assert answers(server, expected(group)) == expected(group)


def check_node(node, send):
    wait_for_rows(node, "SELECT count(*) FROM notes", [(3,)])
    check(node, "tables", "node", "look-ups")
    plans = answers(node, [f"EXPLAIN {sql}" for sql in expected("look-ups")])
    assert not [sql for sql, plan in plans.items() if "Seq Scan" in str(plan)]
    assert node.execute("SELECT table_name FROM ectype.tables WHERE layout = 'hashed'") == [("hashed",)]
    send([event("c", {"n": 4})])
    wait_for_rows(node, "TABLE notes ORDER BY n", [(1,), (2,), (3,), (4,)])
    assert "cannot be used" not in node.log


@pytest.fixture
def node_on(tmp_path):
    """node_on(sample, *flags) gives a node on a copy of that data folder. It has not started."""
    with contextlib.ExitStack() as running:

        def make(sample, *flags):
            node = Node(tmp_path / sample, *flags)
            running.callback(node.stop)
            shutil.copytree(SAMPLES / sample, node.data)
            return node

        yield make


def refusal(node):
    return ectype("serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--data", node.data, status=1).stderr


def xxh3(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.restype = ctypes.c_uint64
    return function(data, ctypes.c_size_t(len(data))).to_bytes(8)


def set_byte(path, place, value):
    data = bytearray(path.read_bytes())
    data[place] = value
    path.write_bytes(data)


def test_the_samples_are_as_they_were_written():
    files = sorted(path for path in SAMPLES.rglob("*") if path.is_file())
    contents = b"".join(str(path.relative_to(SAMPLES)).encode() + path.read_bytes() for path in files)
    assert hashlib.sha256(contents).hexdigest()[:16] == DIGEST, "make the reader take the old samples instead"


@pytest.mark.parametrize("has_checkpoint", [True, False], ids=["checkpoint", "logs"])
def test_a_data_folder(node_on, has_checkpoint):
    node = node_on("node")
    if not has_checkpoint:
        shutil.rmtree(node.data / "checkpoints")
    check_node(node.start(), lambda messages: feed(node, NOTES, messages))
    assert ("restored checkpoint" in node.log) == has_checkpoint


def test_users(node_on):
    node = node_on("node", "--users", SAMPLES / "users").start()
    with log_in(node, "shop") as reader, log_in(node, "ops") as administrator:
        assert reader.execute("SELECT count(*) FROM keyless, sales.hashed").fetchone() == (4 * 21,)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute("TABLE altered")
        administrator.execute("CHECKPOINT")


@pytest.mark.parametrize("has_checkpoint", [True, False], ids=["checkpoint", "logs"])
def test_the_folder_of_a_node_with_a_source(node_on, has_checkpoint):
    """Only a node that can read its journal starts while the source is down."""
    with closed_port() as port:
        flags = "--source", f"postgres://postgres@127.0.0.1:{port}/postgres", "--source-slot", NAME
        node = node_on("follower", *flags, "--source-allow-lossy")
        if not has_checkpoint:
            shutil.rmtree(node.data / "checkpoints")
            (node.data / "control.log").unlink()  # so that the definitions are read from the events
        node.start()
        wait_until(lambda: attempt(lambda: node.execute("SELECT 1 FROM every_type, sales.hashed, keyless")))
        wait_until(lambda: attempt(lambda: node.execute("SELECT 1 FROM altered WHERE id = 3")))
        check(node, "tables")
        assert ("restored checkpoint" in node.log) == has_checkpoint
        node.stop()


def test_a_store(postgres):
    ectype("clone", f"file://{SAMPLES}/store", postgres.url)
    check(postgres, "tables")


@pytest.mark.slow
def test_a_cluster_and_a_seed(node_on, start_node, kafka, etcd, tmp_path):
    broker = Kafka(kafka)
    for topic, messages in json.loads((SAMPLES / "topics.json").read_text()).items():
        pairs = [tuple(part and base64.b64decode(part) for part in pair) for pair in messages]
        broker.send(broker.topic(name=topic), pairs)
    etcd_call(etcd, "put", key=f"/ectype/{NAME}/view".encode(), value=(SAMPLES / "view").read_bytes())
    with closed_port(OLD_PEER):
        flags = "--kafka", kafka, "--etcd", etcd, "--cluster", NAME, "--restart-wait", "1ms"
        node = node_on("member", *flags).start()
    check_node(node, lambda messages: broker.send(NOTES, messages))
    assert "restored checkpoint" in node.log
    node.stop()

    shutil.rmtree(node.data)
    wait_for_rows(node.start(), "SELECT count(*) FROM notes", [(4,)])
    check(node, "tables", "look-ups")
    node.stop()

    seeded = start_node("--kafka", kafka)
    Job(tmp_path, Folder(SAMPLES / "seeds"), node_url(seeded)).run(table("notes"))
    wait_for_rows(seeded, "TABLE notes ORDER BY n", [(1,), (2,), (3,), (4,)])

    broker.send(f"ectype.{NAME}.control", [b"\x02 of a later release"])
    node.start(wait_ready=False).wait_for_log(r'control" has a message of version 2')


@pytest.mark.parametrize("pattern", ["control.log", "skips.log", "rows/*"])
def test_a_later_log_keeps_the_node_from_starting(node_on, pattern):
    node = node_on("node")
    for path in node.data.glob(pattern):
        set_byte(path, 7, 2)
    assert "has format version 2, not 1" in refusal(node)


def test_a_later_checkpoint_or_segment_is_named(node_on):
    node = node_on("node")
    for path in *node.data.glob("checkpoints/*/manifest"), *node.data.glob("topics/*/*.log"):
        set_byte(path, 7, 2)
    node.start(wait_ready=False).wait_for_log(
        r'cannot be used: file ".*/manifest" has format version 2, not 1'
    )
    node.wait_for_log(rf'{NOTES}/\d+\.log" has format version 2, not 1')


@pytest.mark.parametrize("versions", [b"\2\1", b"\1\2"], ids=["manifest", "pages"])
def test_a_later_checkpoint_gives_way_to_the_logs(node_on, versions):
    node = node_on("node")
    [path] = node.data.glob("checkpoints/*/manifest")
    data = path.read_bytes()
    payload = versions + data[26:]
    path.write_bytes(data[:16] + xxh3(payload) + payload)
    assert "its format has version {}.{}, not 1.1".format(*versions) in node.start().log
    check(node, "tables")


def test_a_later_seed_is_refused(node):
    seed = b"\2" + xxh3(b"\2")
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="seed is not of version 1"):
        node.execute(f"CALL ectype.replica('check', 'public', 't', 's', '\\x{seed.hex()}', 'FULL')")


def test_later_or_damaged_topics_of_a_clone_are_refused(node_on, tmp_path):
    node, source = node_on("follower", "--topic-prefix", "later"), tmp_path / "t.csv"
    source.write_text("n\n1\n")

    def messages(topic, pattern):
        return re.findall(pattern, next((node.data / "topics" / topic).glob("*.log")).read_bytes())

    journal = messages("source.ectype-journal", rb'{"version".*?"xxh3":"\w+"}')[-1].decode()
    for text, cause in [
        (journal.replace('"version":1', '"version":2'), "is not of version 1"),
        (journal.replace('"rows":4', '"rows":5'), "its checksum does not match"),
        ("{}", "does not end with a journal"),
    ]:
        feed(node, "source.ectype-journal", [text])
        assert (
            cause in ectype("clone", f"file://{source}", f"log://{node.data}?prefix=source", status=1).stderr
        )

    [opening] = messages("source.public.keyless", rb'{"[ -~]*"definition":[ -~]*}')
    later = json.JSONDecoder().raw_decode(opening.decode())[0]
    later["definition"]["version"] = 2
    feed(node, "later.public.t", [later])
    node.start(wait_ready=False).wait_for_log("the table's definition in the event is not of version 1")
