"""What the read benchmarks know of a server."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from bench.load import WARM_UP_SECONDS, Hole, Request, Route
from bench.servers import Server
from bench.workloads import Statement, Workload


@dataclass(frozen=True)
class Contender:
    name: str
    servers: list[Server]  # the first is asked, and the CPU time of all is counted
    routes: Callable[[Workload], list[Route]]  # none if it cannot; of several, the fastest is measured
    spell: Callable[[int], bytes] | None = lambda number: (
        b"%d" % number
    )  # in replies; None if they are made up
    warm_up_seconds: float = WARM_UP_SECONDS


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
