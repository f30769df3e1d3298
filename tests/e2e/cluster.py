"""Several nodes as one cluster: on loopback, or each in a network namespace."""

import contextlib
import signal
import uuid

import psycopg
from harness import BINARY, PATIENCE_S, Node, run, wait_until

PEER_PORT, SQL_PORT, HTTP_PORT = 7439, 5439, 9439


class Member(Node):
    """In a namespace it keeps its addresses, and so its name, through restarts."""

    def __init__(self, folder, *flags, namespace=None):
        if namespace:
            self.host, self.launcher = namespace.host, namespace.launcher
            ports = {"peer": PEER_PORT, "listen": SQL_PORT, "http": HTTP_PORT}
            flags += ("--allow-insecure-network", *(f"--{k}={self.host}:{port}" for k, port in ports.items()))
        super().__init__(folder, *flags)
        self.namespace, self.name = namespace, None

    def start(self, wait_ready=True):
        super().start(wait_ready)
        self.name = self.wait_for_log(r"listening for peers on (\S+)\n")[1]
        return self

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def wait_for_exit(self):
        """Fails unless it ends by itself, and cleanly."""
        self.process.wait(PATIENCE_S)
        self.stop()

    def verb(self, *words, check=True):
        return run(BINARY, *words, "--http", f"{self.host}:{self.http_port}", check=check)

    def try_query(self, sql):
        """The rows, or None if it cannot answer now."""
        try:
            return self.execute(sql)
        except psycopg.Error as error:
            if not is_passing(error):
                raise
            return None

    def members(self):
        rows = self.try_query("SELECT name FROM ectype.nodes WHERE state = 'up'")
        return {name for (name,) in rows or []}


def is_passing(error):
    """Whether it says that the node or the data is out of reach for now, which is no wrong answer."""
    return error.sqlstate is None or error.sqlstate[:2] in ("08", "40", "55", "57", "58", "72")


class Cluster(contextlib.ExitStack):
    """Leaving its `with` block stops the nodes, and fails unless each stops cleanly."""

    def __init__(self, folder, kafka, etcd, *flags):
        super().__init__()
        self.folder, self.name, self.nodes = folder, f"c{uuid.uuid4().hex}", []
        self.flags = ["--kafka", kafka, "--etcd", etcd, "--cluster", self.name, "--threads", 2, *flags]

    def add(self, *flags, namespace=None):
        """Starts a node and waits until it is ready, so the first is the sequencer."""
        node = Member(self.folder / f"node{len(self.nodes)}", *self.flags, *flags, namespace=namespace)
        self.nodes.append(node)
        self.callback(node.stop)
        self.callback(lambda: node.process and node.thaw())
        return node.start()

    def grow(self, count, *flags):
        nodes = [self.add(*flags) for _ in range(count)]
        self.wait_for_members(self.running)
        return nodes

    @property
    def running(self):
        return [node for node in self.nodes if node.process]

    def logs(self):
        return "".join(f"\n--- {node.name}\n{node.log[-4000:]}" for node in self.nodes)

    def wait(self, condition, what):
        """As wait_until(), but it ends as soon as a node dies, and shows the logs."""

        def is_met():
            for node in self.running:
                assert node.process.poll() is None, f"{node.name} ended with {node.process.returncode}"
            return condition()

        try:
            return wait_until(is_met, what)
        except AssertionError as failure:
            raise AssertionError(f"{failure}{self.logs()}") from None

    def wait_for_members(self, nodes):
        names = {node.name for node in nodes}
        self.wait(lambda: all(node.members() == names for node in nodes), f"the members to be {names}")

    def wait_for_copies(self, copies):
        """Until every shard has that many, so that another node may be lost."""
        counts = "SELECT count(*) FROM ectype.shards GROUP BY schema_name, table_name, index_name, shard"
        node = self.running[0]
        self.wait(lambda: set(node.try_query(counts) or []) == {(copies,)}, f"{copies} copies of each shard")

    def sequencer(self):
        sql = "SELECT name FROM ectype.nodes WHERE role = 'sequencer'"
        [(name,)] = self.wait(lambda: self.running[0].try_query(sql), "a sequencer")
        return next(node for node in self.running if node.name == name)
