"""The tables of the read workloads, made once and only when needed, as rows and as CSV files."""

import random
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bench import accounts

DEFINITIONS = {
    "accounts": accounts.DEFINITION,
    "transfers": "transfers (id int PRIMARY KEY, payer int, payee int, amount int)",
    "sbtest1": "sbtest1 (id int PRIMARY KEY, k int NOT NULL, c char(120) NOT NULL, pad char(60) NOT NULL)",
}
TRANSFERS_A_PAYER = 10
PAYERS_MAX = 100_000
AS_DIGITS = str.maketrans("abcdef", "012345")


class Transfer(NamedTuple):
    id: int
    payer: int
    payee: int
    amount: int


class SysbenchRow(NamedTuple):
    id: int
    k: int
    c: str
    pad: str


def payer_count(rows: int) -> int:
    return min(rows // TRANSFERS_A_PAYER, PAYERS_MAX)


def digit_groups(groups: int, source: random.Random) -> str:
    """Digits and dashes, as long as sysbench makes them."""
    return source.randbytes(6 * groups).hex("-", 6).translate(AS_DIGITS)[: 12 * groups - 1]


class Tables:
    def __init__(self, folder: Path, rows: int, names: Iterable[str]) -> None:
        self.folder, self.rows, self.names = folder, rows, sorted(set(names))

    @cached_property
    def accounts(self) -> list[accounts.Account]:
        return accounts.make_accounts(self.rows)

    @cached_property
    def transfers(self) -> list[Transfer]:
        """Every payer has as many, scattered over the table, to payees among all accounts."""
        source = random.Random(5)
        payers = list(range(payer_count(self.rows))) * TRANSFERS_A_PAYER
        source.shuffle(payers)
        return [
            Transfer(number, payer, source.randrange(self.rows), source.randrange(1_000_000))
            for number, payer in enumerate(payers)
        ]

    @cached_property
    def sbtest1(self) -> list[SysbenchRow]:
        """With ids from 1."""
        source = random.Random(6)
        return [
            SysbenchRow(n, source.randrange(self.rows) + 1, digit_groups(10, source), digit_groups(5, source))
            for n in range(1, self.rows + 1)
        ]

    def file(self, name: str) -> Path:
        path = self.folder / f"{name}.csv"
        if not path.exists():
            with path.open("w") as file:
                if name == "accounts":
                    file.write(accounts.as_csv(self.accounts))
                else:
                    file.writelines(f"{a},{b},{c},{d}\n" for a, b, c, d in getattr(self, name))
        return path

    def written(self) -> Path:
        """The folder, with a file for each table."""
        for name in self.names:
            self.file(name)
        return self.folder
