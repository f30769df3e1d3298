"""A new node or cluster starts from a stored snapshot, and goes on from topics whose beginnings are gone."""

import contextlib
import uuid

import pytest
from bank import Auditor, Bank
from cloning import Background, attempt, dump, ectype, node_url
from events import Kafka
from harness import Node, wait_until
from replicating import ORDERS, Folder, Job, table

from cluster import Cluster


class LoneNode(Node):
    name = "the node"  # for the auditor


@pytest.fixture
def start(tmp_path, kafka):
    with contextlib.ExitStack() as running:

        def start_one(*flags):
            node = LoneNode(tmp_path / uuid.uuid4().hex, "--kafka", kafka, "--threads", 2, *flags)
            running.callback(node.stop)
            return node.start()

        yield start_one


def offsets(node):
    return node.execute("SELECT topic, partition, next_offset FROM ectype.sources WHERE next_offset > 0")


def expire(kafka, places):
    broker = Kafka(kafka)
    for topic, partition, offset in places:
        broker.forget(topic, offset, partition)


def audit(node, bank):
    """Until it shows a transfer that has not been made yet."""
    wanted = bank.sent + 20
    with Auditor(node, bank) as auditor:
        wait_until(lambda: auditor.has_seen(wanted), f"transfer {wanted}")


def take_snapshot(node, bank, kafka, lake, folder):
    """While transfers go on. All that the node had read before it is then forgotten."""
    wait_until(lambda: attempt(lambda: node.execute("TABLE checking")), "the first transfer")
    audit(node, bank)
    places = offsets(node)
    assert "as of" in Job(folder, node_url(node), lake).run(table("checking"), table("savings"))
    expire(kafka, places)


def test_a_node_goes_on_from_a_snapshot(kafka, start, tmp_path):
    bank, lake = Bank(kafka, 1), Folder(tmp_path / "lake")
    first = start(*bank.flags)
    bank.open(first)
    with bank:
        take_snapshot(first, bank, kafka, lake, tmp_path)
        second = start(*bank.flags)
        for _ in range(2):
            Job(tmp_path, lake, node_url(second)).run(table("checking"), table("savings"))
            audit(second, bank)
        second.kill()  # so that it replays the control log
        audit(second.start(), bank)
        audit(second.restart(), bank)
    assert second.execute("SELECT layout, indexes FROM ectype.tables ORDER BY 1") == [
        ("hashed", 0),
        ("sorted", 1),
    ]
    assert not second.execute("TABLE ectype.rejects")

    expire(kafka, offsets(second))
    late = start(*bank.flags)
    Job(tmp_path, lake, node_url(late)).run(table("checking"))
    wait_until(lambda: late.execute("TABLE ectype.rejects"), "the snapshot to be found too old")
    assert attempt(lambda: late.execute("TABLE checking")) is None


def test_a_cluster_goes_on_from_another_clusters_snapshot(kafka, etcd, tmp_path):
    bank, lake = Bank(kafka, 2), Folder(tmp_path / "lake")
    with Cluster(tmp_path / "new", kafka, etcd, *bank.flags) as new:
        with contextlib.ExitStack() as transfers:
            with Cluster(tmp_path / "old", kafka, etcd, *bank.flags) as old:
                _, follower = old.grow(2)
                bank.open(follower)
                transfers.enter_context(bank)
                take_snapshot(follower, bank, kafka, lake, tmp_path)
            sequencer, other = new.grow(2)
            Job(tmp_path, lake, node_url(other)).run(table("checking"), table("savings"))
            audit(other, bank)
            new.wait_for_copies(2)
            sequencer.kill()
            audit(other, bank)
        for name in "checking", "savings":
            sql = f"SELECT * FROM {name} ORDER BY 1"
            new.wait(lambda sql=sql, name=name: other.try_query(sql) == bank.rows(name), "the last transfer")


def test_discovered_tables_without_a_key_are_seeded(module_postgres, kafka, start, tmp_path):
    source, prefix, lake = module_postgres, f"p{uuid.uuid4().hex}", Folder(tmp_path / "lake")
    source.execute(f"{ORDERS}; CREATE TABLE bag AS SELECT 1 AS n")
    words = ["clone", source.url, f"kafka://{kafka}/{prefix}", "--follow", "--set-replica-identity"]

    def change_and_compare(node):
        source.execute("INSERT INTO bag VALUES (1); UPDATE orders SET total = total + 1")
        for name in "orders", "bag":
            wait_until(lambda name=name: attempt(lambda: dump(node, name)) == dump(source, name), name)

    with Background(tmp_path, *words):
        first, second = start("--topic-prefix", prefix), start("--topic-prefix", prefix)
        for node in first, first, second:
            change_and_compare(node)
        change_and_compare(first)
        Job(tmp_path, node_url(first), lake).run(table(partition_keys=["day"]), table("bag"))
        expire(kafka, offsets(first))
        assert "FULL_OVERWRITE may replace it" in Job(tmp_path, lake, node_url(second)).run(status=1)
        for node in second, start("--topic-prefix", prefix):
            Job(tmp_path, lake, node_url(node)).run(
                table(mode="FULL_OVERWRITE"), table("bag", "FULL_OVERWRITE")
            )
            change_and_compare(node)
        ectype("verify", source.url, node_url(node))
