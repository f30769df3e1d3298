"""Three nodes, each in a network namespace, take faults under transfers from Kafka while all are audited.

By default there is one fault of each kind. TEST_CLUSTER_FAULTS=all gives every kind to every node, and holds
recovery to its time. Only the size of shards is not the default, so that small tables spread."""

import contextlib
import os
import signal
import time

import pytest
from bank import BY_INDEX, HIGH, LOW, Auditor, Bank
from harness import ROOT, controlled_service, run
from network import HUB, private_network

from cluster import SQL_PORT, Cluster

pytestmark = pytest.mark.slow

SEED = int(os.environ.get("ECTYPE_SEED", "1"))
EVERY_FAULT = os.environ.get("TEST_CLUSTER_FAULTS") == "all"
RECOVERY_S = 5
OUTAGE_S = 5  # longer than a lease


@contextlib.contextmanager
def killed(node):
    node.kill()
    yield
    node.start()


@contextlib.contextmanager
def frozen(node):
    node.freeze()
    yield
    node.thaw()


@contextlib.contextmanager
def cut_off(node):
    """From its peers, etcd and Kafka, but not from its auditor."""
    node.namespace.cut_off(spared_ports=[SQL_PORT])
    yield
    node.namespace.reconnect()


@contextlib.contextmanager
def cut_from_peers(node):
    """It keeps its lease."""
    node.namespace.cut_off()
    yield
    node.namespace.reconnect()


@contextlib.contextmanager
def etcd_killed(etcd):
    etcd.control("kill")
    yield
    etcd.control("start")


@contextlib.contextmanager
def etcd_frozen(etcd):
    os.kill(etcd.pid, signal.SIGSTOP)
    yield
    os.kill(etcd.pid, signal.SIGCONT)


class Trial:
    def __init__(self, cluster, bank, auditors):
        self.cluster, self.bank, self.auditors = cluster, bank, auditors
        self.pauses = []

    def wait_for_news(self, nodes):
        """Until each has shown a transfer that has not been begun yet."""
        transfer = self.bank.sent + 2

        def shown():
            for worker in self.bank, *self.auditors.values():
                worker.check()
            return all(self.auditors[node].has_seen(transfer) for node in nodes)

        self.cluster.wait(shown, f"transfer {transfer} on {[node.name for node in nodes]}")

    @contextlib.contextmanager
    def timed(self, what, nodes):
        """Records how long those nodes' reads and ingest paused during the block."""
        since, transfer = time.monotonic(), self.bank.sent + 2
        yield
        self.wait_for_news(nodes)
        reads, ingest = map(max, zip(*(self.auditors[n].pauses(since, transfer) for n in nodes), strict=True))
        self.pauses.append((what, reads, ingest))
        print(f"{what:60} reads paused {reads:.2f} s, ingest {ingest:.2f} s", flush=True)

    def wait_until_whole(self):
        self.cluster.wait_for_members(self.cluster.nodes)
        self.cluster.wait_for_copies(2)
        self.wait_for_news(self.cluster.nodes)

    def strike(self, fault, victim):
        others = [node for node in self.cluster.nodes if node is not victim]
        role = "sequencer" if victim is self.cluster.sequencer() else "member"
        what = f"{role} {victim.name} {fault.__name__}"
        with contextlib.ExitStack() as lasting:
            with self.timed(what, others):
                lasting.enter_context(fault(victim))
                self.cluster.wait_for_members(others)
            with self.timed(f"{what}, returning", others):
                lasting.close()
                self.wait_until_whole()

    def lose_etcd(self, outage, etcd):
        def go_on():
            end = time.monotonic() + OUTAGE_S
            while time.monotonic() < end:
                self.wait_for_news(self.cluster.nodes)

        with self.timed(outage.__name__, self.cluster.nodes):
            with outage(etcd):
                go_on()
            go_on()
            self.wait_until_whole()


def run_faults(trial, etcd):
    cluster = trial.cluster
    if EVERY_FAULT:
        # A node returns as the junior, so one pass hits the sequencer each time, and the other the rest.
        for fault in killed, frozen, cut_off, cut_from_peers:
            for victim in [*cluster.nodes, *reversed(cluster.nodes)]:
                trial.strike(fault, victim)
        trial.lose_etcd(etcd_frozen, etcd)
    else:
        trial.strike(killed, cluster.sequencer())
        trial.strike(
            frozen, next(node for node in reversed(cluster.nodes) if node is not cluster.sequencer())
        )
    trial.lose_etcd(etcd_killed, etcd)
    trial.strike(cut_off, cluster.sequencer())  # Views must change again after the outage.


def assert_nothing_is_lost(cluster, bank):
    last = f"SELECT 1 FROM checking WHERE id = 0 AND v = {-bank.sent}"
    indexed = sum(key for key, v in bank.rows("checking") if LOW <= v <= HIGH)
    for node in cluster.nodes:
        cluster.wait(lambda node=node: node.try_query(last), "the last transfer")
        for table in "checking", "savings":
            assert node.execute(f"SELECT id, v FROM {table} ORDER BY id") == bank.rows(table)
        assert node.execute(BY_INDEX) == [(indexed,)]
        whole_index = node.execute("SELECT v, id FROM checking ORDER BY v")
        assert sorted(whole_index) == sorted((v, key) for key, v in bank.rows("checking"))


def test_transfers_outlive_faults(tmp_path):
    for name in "kafka", "etcd":
        run(ROOT / "scripts/services", "fetch", name)  # There is no way out of the namespaces.
    with contextlib.ExitStack() as stack:
        hosts = stack.enter_context(private_network(3))
        kafka, etcd = (stack.enter_context(controlled_service(name, HUB)) for name in ("kafka", "etcd"))
        bank = Bank(kafka.address, SEED)
        flags = [*bank.flags, "--shard-size", "16kB"]
        cluster = stack.enter_context(Cluster(tmp_path, kafka.address, etcd.address, *flags))
        nodes = [cluster.add(namespace=host) for host in hosts]
        cluster.wait_for_members(nodes)
        bank.open(nodes[1])
        for node in nodes:
            cluster.wait(lambda node=node: node.try_query("SELECT 1 FROM checking WHERE id = 0"), "accounts")
        assert "by_balance" in nodes[0].psql(f"EXPLAIN {BY_INDEX}")

        auditors = {node: stack.enter_context(Auditor(node, bank)) for node in nodes}
        trial = Trial(cluster, bank, auditors)
        with bank:
            trial.wait_until_whole()
            holders = nodes[0].execute("SELECT DISTINCT node FROM ectype.shards")
            assert len(holders) == 3, "every node has something to lose"
            run_faults(trial, etcd)
        assert_nothing_is_lost(cluster, bank)
        for node, auditor in auditors.items():
            print(f"{node.name}: {len(auditor.sightings)} audits, and the errors {dict(auditor.errors)}")

    if EVERY_FAULT:
        assert [pause for pause in trial.pauses if max(pause[1:]) > RECOVERY_S] == []
