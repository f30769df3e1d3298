"""What the read benchmarks know of a server."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.load import WARM_UP_SECONDS, Client, Hole, Request, Route, Step, measure
from bench.processes import cpu_seconds
from bench.servers import Server
from bench.workloads import Statement, Workload

JVM_WARM_UP_SECONDS_MAX = 60
COMPILING_SHARE_MAX = 0.03


@dataclass(frozen=True)
class Contender:
    name: str
    servers: list[Server]  # the first is asked, and the CPU time of all is counted
    routes: Callable[[Workload], list[Route]]  # none if it cannot; of several, the fastest is measured
    # How a number stands in its replies. None if the replies are made up.
    spell: Callable[[int], bytes] | None = lambda number: b"%d" % number
    writable: bool = True
    jvm: bool = False
    warm_up_seconds: float = WARM_UP_SECONDS


def compiler_seconds(pid: int) -> float:
    """The CPU time of a JVM's compiler threads."""
    nanoseconds = 0
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):  # it has just ended
            if "Compiler" in (task / "comm").read_text():
                nanoseconds += int((task / "schedstat").read_text().split()[0])
    return nanoseconds / 1e9


def warm_up(contender: Contender, client: Client) -> float:
    """Returns the pace at the end. A JVM is run until its compilers have all but stopped."""
    pid = contender.servers[0].pid
    for _ in range(JVM_WARM_UP_SECONDS_MAX if contender.jvm else 0):
        compiling, working = compiler_seconds(pid), cpu_seconds(pid)
        client.run(1)
        if compiler_seconds(pid) - compiling < COMPILING_SHARE_MAX * (cpu_seconds(pid) - working):
            break
    return measure(contender.servers, client.run, contender.warm_up_seconds)["per_cpu_second"]


def workload_steps(workload: Workload, ask: Callable[[Statement], Request]) -> list[Step]:
    """For protocols that give each request a reply of its own. They need no BEGIN or COMMIT."""
    return [
        Step(ask(s) * workload.depth, s.rows * workload.depth, workload.depth) for s in workload.statements
    ]


def decimal_keys(statement: Statement, rows: int) -> list[Hole]:
    return [Hole("d", len(str(rows)), addend) for addend in statement.addends()]


def with_literals(statement: Statement, rows: int) -> Request:
    first, *others = re.split(rb"\$\d", statement.sql.encode())
    request: Request = [first]
    for hole, text in zip(decimal_keys(statement, rows), others, strict=True):
        request += [hole, text]
    return request


def with_question_marks(statement: Statement) -> bytes:
    return re.sub(rb"\$\d", b"?", statement.sql.encode())
