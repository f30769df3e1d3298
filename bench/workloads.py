"""What the read benchmarks ask, in SQL, and what the answers must hold."""

import collections
import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bench.tables import TRANSFERS_A_PAYER, Tables, payer_count

RANGE_ROWS = 100
PIPELINE_DEPTH = 16
BRANCHES = 1000
ROWS_MIN = 30_000  # so that every branch has an account

Evidence = Sequence[str | int]


class Statement(NamedTuple):
    """$1 is a random key, and $2 the last of the range that starts there."""

    name: str
    sql: str
    rows: int

    def addends(self) -> list[int]:
        return [0, RANGE_ROWS - 1][: self.sql.count("$")]


COLUMNS, IN_RANGE = "branch, balance, price, note", "WHERE id BETWEEN $1 AND $2"
POINT = Statement("point", f"SELECT {COLUMNS} FROM accounts WHERE id = $1", 1)
RANGE = Statement("range", f"SELECT {COLUMNS} FROM accounts {IN_RANGE} ORDER BY id", RANGE_ROWS)
JOIN = Statement(
    "join",
    "SELECT t.id, t.amount, a.note FROM transfers t JOIN accounts a ON a.id = t.payee WHERE t.payer = $1",
    TRANSFERS_A_PAYER,
)
UPDATE = Statement("update", "UPDATE accounts SET balance = 7 WHERE id = $1", 1)

MIX_POINT = Statement("mix_point", "SELECT c FROM sbtest1 WHERE id = $1", 1)
MIX_RANGE = Statement("mix_range", f"SELECT c FROM sbtest1 {IN_RANGE}", RANGE_ROWS)
MIX_SUM = Statement("mix_sum", f"SELECT SUM(k) FROM sbtest1 {IN_RANGE}", 1)
MIX_ORDER = Statement("mix_order", f"SELECT c FROM sbtest1 {IN_RANGE} ORDER BY c", RANGE_ROWS)
MIX_DISTINCT = Statement("mix_distinct", f"SELECT DISTINCT c FROM sbtest1 {IN_RANGE} ORDER BY c", RANGE_ROWS)

SUM = Statement("sum", "SELECT sum(balance) FROM accounts WHERE branch < 500", 1)
GROUP_BY = Statement("group_by", "SELECT branch, sum(price) FROM accounts GROUP BY branch", BRANCHES)
TOP = Statement("top", "SELECT id, balance FROM accounts ORDER BY balance DESC, id LIMIT 10", 10)
HASH_JOIN = Statement(
    "hash_join",
    """SELECT count(*) FROM accounts a JOIN accounts b ON a.balance = b.balance
       WHERE a.id < 10000 AND b.id BETWEEN 100000 AND 199999""",
    1,
)


@dataclass(frozen=True)
class Workload:
    """One cycle sends each statement in turn, `depth` times at once."""

    statements: list[Statement]
    evidence: Callable[[Tables, int], Evidence]  # values that the replies for a key hold; prices are in cents
    keys: Callable[[int], range] = range  # given the number of accounts
    tables: tuple[str, ...] = ("accounts",)
    depth: int = 1
    literals: bool = False
    transaction: bool = False
    scan: bool = False  # on one connection


def notes(count: int) -> Callable[[Tables, int], Evidence]:
    return lambda tables, key: [row.note for row in tables.accounts[key : key + count]]


def payees(tables: Tables, key: int) -> Evidence:
    paid = [row for row in tables.transfers if row.payer == key]
    return [*(tables.accounts[row.payee].note for row in paid), *(row.amount for row in paid)]


def mixed(tables: Tables, key: int) -> Evidence:
    rows = tables.sbtest1[key - 1 : key - 1 + RANGE_ROWS]
    return [*(row.c for row in rows), sum(row.k for row in rows)]


def filtered_sum(tables: Tables, _: int) -> Evidence:
    return [sum(row.balance for row in tables.accounts if row.branch < 500)]


def branch_sums(tables: Tables, _: int) -> Evidence:
    sums: dict[int, int] = collections.defaultdict(int)
    for row in tables.accounts:
        sums[row.branch] += row.cents
    return list(sums.values())


def richest(tables: Tables, _: int) -> Evidence:
    return [row.id for row in heapq.nlargest(10, tables.accounts, key=lambda row: row.balance)]


def equal_balances(tables: Tables, _: int) -> Evidence:
    counts = collections.Counter(row.balance for row in tables.accounts[:10_000])
    return [sum(counts[row.balance] for row in tables.accounts[100_000:200_000])]


POINT_READS = Workload([POINT], notes(1))
UPDATES = Workload([UPDATE], notes(0), depth=100)
MIX = Workload(
    [*[MIX_POINT] * 10, MIX_RANGE, MIX_SUM, MIX_ORDER, MIX_DISTINCT],
    mixed,
    lambda rows: range(1, rows - RANGE_ROWS),
    ("sbtest1",),
    transaction=True,
)
SCANS = {
    "sum": Workload([SUM], filtered_sum, scan=True),
    "group-by": Workload([GROUP_BY], branch_sums, scan=True),
    "top-10": Workload([TOP], richest, scan=True),
    "hash-join": Workload([HASH_JOIN], equal_balances, scan=True),
}
WORKLOADS = {
    "point": POINT_READS,
    "literal": replace(POINT_READS, literals=True),
    "pipelined": replace(POINT_READS, depth=PIPELINE_DEPTH),
    "range": Workload([RANGE], notes(RANGE_ROWS), lambda rows: range(rows - RANGE_ROWS)),
    "join": Workload([JOIN], payees, lambda rows: range(payer_count(rows)), ("accounts", "transfers")),
    "mix": MIX,
    **SCANS,
}
