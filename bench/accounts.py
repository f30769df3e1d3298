"""The table that every benchmark uses, the same in each server."""

import random
from typing import NamedTuple

from bench.processes import BenchError
from bench.servers import Server, psql, redis_pipe, redis_tool

DEFINITION = "accounts (id int PRIMARY KEY, branch int, balance int, price numeric(12,2), note text)"


class Account(NamedTuple):
    id: int
    branch: int
    balance: int
    cents: int
    note: str

    def without_id(self) -> str:
        return f"{self.branch},{self.balance},{self.cents // 100}.{self.cents % 100:02},{self.note}"


def make_account(account_id: int, source: random.Random) -> Account:
    branch, balance, cents = source.randrange(1000), source.randrange(1_000_000), source.randrange(10_000_000)
    return Account(account_id, branch, balance, cents, source.randbytes(20).hex())


def make_accounts(count: int) -> list[Account]:
    """With ids from 0, in order."""
    source = random.Random(1)
    return [make_account(account_id, source) for account_id in range(count)]


def as_csv(accounts: list[Account]) -> str:
    return "".join(f"{account.id},{account.without_id()}\n" for account in accounts)


def declare_fed_table(node: Server, topic: str) -> None:
    """UNIQUE, which ectype does not enforce, gives the table its index before the first event."""
    indexed = DEFINITION.replace("balance int", "balance int UNIQUE")
    psql(node, f"CREATE TABLE {indexed} WITH (topic = '{topic}', decimals = 'precise')")


def check_table(server: Server, accounts: list[Account]) -> None:
    expected = f"{len(accounts)}|{sum(account.balance for account in accounts)}"
    found = psql(server, "SELECT count(*), sum(balance) FROM accounts")
    if found != expected:
        raise BenchError(f"{server.address} has count and sum {found}, not {expected}")


def load_table(server: Server, accounts: list[Account], parameters: str = "") -> None:
    psql(server, f"CREATE TABLE {DEFINITION} {parameters}")
    psql(server, "COPY accounts FROM STDIN (FORMAT csv)", stdin=as_csv(accounts))


def load_postgres(server: Server, accounts: list[Account]) -> None:
    """Leaves the table and its index frozen, analysed and in shared buffers, with no work pending."""
    load_table(server, accounts)
    psql(server, "VACUUM (FREEZE, ANALYZE) accounts")
    psql(server, "CREATE EXTENSION pg_prewarm; SELECT pg_prewarm('accounts'), pg_prewarm('accounts_pkey')")
    psql(server, "CHECKPOINT")


def load_redis(server: Server, accounts: list[Account]) -> None:
    """One string a row, which is smaller and quicker to read than a hash."""
    redis_pipe(server, (f"SET a:{account.id:012} {account.without_id()}" for account in accounts))
    if (found := redis_tool("redis-cli", server, "DBSIZE")) != str(len(accounts)):
        raise BenchError(f"Redis has {found} keys, not {len(accounts)}")
