"""Drives native/load.c, which sends requests that are spelled out here and counts the rows that come back."""

import contextlib
import socket
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from bench.processes import BenchError, cpu_seconds, native_program, per_cpu_second
from bench.results import Figures
from bench.servers import Server

WARM_UP_SECONDS = 0.5


@dataclass(frozen=True)
class Hole:
    """Room for a random key, in decimal, big-endian or little-endian. An addend is added to the last key."""

    kind: Literal["d", "b", "l"]
    width: int
    addend: int = 0

    def __len__(self) -> int:
        return self.width


Request = list[bytes | Hole]


def size(request: Request) -> int:
    return sum(map(len, request))


def blank(request: Request) -> bytes:
    return b"".join(bytes(len(part)) if isinstance(part, Hole) else part for part in request)


class Step(NamedTuple):
    """One round trip."""

    request: Request
    rows: int
    replies: int = 1

    def orders(self) -> Iterator[str]:
        yield f"step {self.replies} {self.rows} {blank(self.request).hex()}"
        for place, part in enumerate(self.request):
            if isinstance(part, Hole):
                yield f"hole {part.kind} {size(self.request[:place])} {part.width} {part.addend}"


class Route(NamedTuple):
    """A way to ask a server for a workload's answer. `begin` readies a connection and gives the steps."""

    name: str
    protocol: str
    begin: Callable[[socket.socket], list[Step]]
    lowest_key: int = 0


def receive(connection: socket.socket, count: int) -> bytes:
    data = connection.recv(count, socket.MSG_WAITALL) if count else b""
    if len(data) < count:
        raise BenchError("the server has closed the connection")
    return data


class Load(NamedTuple):
    queries: int
    seconds: float
    median_ms: float | None
    p99_ms: float


class Client(contextlib.ExitStack):
    """Its connections last from round to round, so that no server is charged for opening them."""

    def __init__(
        self, server: Server, route: Route, keys: range, connections: int, depth: int = 1, period_us: int = 0
    ) -> None:
        """A cycle of the route's steps counts as `depth` queries."""
        super().__init__()
        self.depth = depth
        if not (keys := range(max(keys.start, route.lowest_key), keys.stop)):
            raise BenchError(f"this route needs keys from {route.lowest_key:,} up; raise --rows")
        with contextlib.ExitStack() as opened:
            sockets = []
            for _ in range(connections):
                connection = opened.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                steps = route.begin(connection)
                sockets.append(connection.fileno())
            words = [native_program("load", "replies"), route.protocol, keys[0], len(keys), period_us]
            self.process = subprocess.Popen(
                [str(word) for word in [*words, *sockets]],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                pass_fds=sockets,
            )
        self.enter_context(self.process)
        self.callback(self.process.kill)
        self.tell("\n".join(order for step in steps for order in step.orders()))

    def tell(self, order: str) -> None:
        print(order, file=self.process.stdin, flush=True)

    def hear(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        if not line or "load: " in line:
            raise BenchError(line.partition("load: ")[2].strip() or "the client has ended")
        return line

    def show(self, key: int) -> bytes:
        """The replies to one cycle with this key in every hole."""
        self.tell(f"show {key}")
        return bytes.fromhex(self.hear())

    def start(self, seconds: float) -> None:
        self.tell(f"run {seconds * 1000}")

    def finish(self) -> Load:
        cycles, *times = self.hear().split()
        return Load(int(cycles) * self.depth, *map(float, times))

    def run(self, seconds: float) -> Load:
        self.start(seconds)
        return self.finish()


def measure(servers: Sequence[Server], run: Callable[[float], Load], seconds: float) -> Figures:
    before = sum(cpu_seconds(server.pid) for server in servers)
    load = run(seconds)
    cpu = sum(cpu_seconds(server.pid) for server in servers) - before
    return {
        "per_cpu_second": per_cpu_second(load.queries, cpu),
        "per_second": load.queries / load.seconds,
        **({} if load.median_ms is None else {"median_ms": load.median_ms}),
        "p99_ms": load.p99_ms,
    }
