"""The admin verbs on a cluster."""

import json

import pytest
from harness import BINARY, ROOT, run

from cluster import Cluster

pytestmark = pytest.mark.slow

ROWS = 5000


def test_status_checkpoint_and_drain(tmp_path, kafka, etcd):
    with Cluster(tmp_path, kafka, etcd, "--shard-size", "16kB", "--copies", 1) as cluster:
        first, second, third = nodes = cluster.grow(3)
        second.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")
        second.copy("t", [(n, f"row {n:030}") for n in range(ROWS)])

        listed = json.loads(second.verb("status", "--json").stdout)
        assert {row["name"]: (row["role"], row["self"], row["http_address"]) for row in listed} == {
            node.name: (
                "sequencer" if node is first else "member",
                node is second,
                f"127.0.0.1:{node.http_port}",
            )
            for node in nodes
        }
        shards = json.loads(third.http("/v1/shards")[1])
        assert {shard["role"] for shard in shards if shard["table_name"] == "t"} >= {"owner"}
        third.verb("checkpoint")
        unknown = first.verb("drain", "127.0.0.1:1", check=False)
        assert unknown.returncode == 1 and "127.0.0.1:1" in unknown.stderr

        assert second.verb("drain", third.name).stdout == f"{third.name} has left the cluster\n"
        assert third.name not in second.members()
        third.wait_for_exit()
        assert json.loads(first.verb("drain", first.name, "--json").stdout) == {"drained": first.name}
        first.wait_for_exit()
        cluster.wait_for_members([second])
        assert second.execute("SELECT count(*), sum(id) FROM t") == [(ROWS, sum(range(ROWS)))]


def test_demo():
    shown = run(ROOT / "scripts/demo", "cluster", env={"DEMO_ECTYPE": str(BINARY)}).stdout
    before, after = shown.split("The sequencer is killed")
    assert "20000 | 190000.00" in before and "(3 rows)" in before
    assert "25000 | 237500.00" in after and "(2 rows)" in after
