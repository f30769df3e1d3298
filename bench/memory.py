"""Bytes a row.

For ectype, Redis and Tarantool it is the growth of a fresh process's resident memory, so it includes what the
allocator wastes and what loading leaves behind. For PostgreSQL it is the size of the table and its index. For
Ignite it is the pages in use outside the Java heap, which hold the rows and their indexes.
"""

import random
from collections.abc import Callable
from functools import partial

from bench import accounts
from bench.processes import install_packages, reported, resident_bytes, say
from bench.results import Entrant, Figures, Options, Result, take_turns
from bench.servers import ectype, psql, scratch_folder, service

Weigher = Callable[[list[accounts.Account]], int]


def ectype_bytes(options: Options, layout: str, data: list[accounts.Account]) -> int:
    with ectype(options.binary) as node:
        before = resident_bytes(node.pid)
        accounts.load_table(node, data, f"WITH (layout = '{layout}')")
        growth = resident_bytes(node.pid) - before
        accounts.check_table(node, data)
        return growth


def postgres_bytes(data: list[accounts.Account]) -> int:
    with service("postgres") as postgres:
        accounts.load_postgres(postgres, data)
        return int(psql(postgres, "SELECT pg_total_relation_size('accounts')"))


def redis_bytes(data: list[accounts.Account]) -> int:
    with service("redis") as redis:
        before = resident_bytes(redis.pid)
        accounts.load_redis(redis, data)
        return resident_bytes(redis.pid) - before


def self_loaded_bytes(name: str, data: list[accounts.Account]) -> int:
    with scratch_folder() as folder:
        (folder / "accounts.csv").write_text(accounts.as_csv(data))
        with service(name, SERVICES_TABLES=str(folder)) as server:
            assert server.log
            return int(reported(r"tables take (\d+) bytes", server.log.read_text()))


def run(options: Options) -> list[Result]:
    in_order = accounts.make_accounts(options.rows)
    shuffled = random.Random(2).sample(in_order, len(in_order))
    install_packages("postgres")  # for psql
    contenders: list[tuple[str, str, Weigher]] = [
        ("ectype", "ectype, sorted", partial(ectype_bytes, options, "sorted")),
        ("ectype", "ectype, hashed", partial(ectype_bytes, options, "hashed")),
        ("postgres", "PostgreSQL", postgres_bytes),
        ("redis", "Redis", redis_bytes),
        ("tarantool", "Tarantool", partial(self_loaded_bytes, "tarantool")),
        ("ignite", "Ignite", partial(self_loaded_bytes, "ignite")),
    ]

    def figures(name: str, weigh: Weigher) -> Figures:
        say(f"memory of {name}")
        return {
            "bytes_a_row_loaded_in_order": weigh(in_order) / options.rows,
            "bytes_a_row_loaded_at_random": weigh(shuffled) / options.rows,
        }

    entrants: list[Entrant] = [
        (Result(name), partial(figures, name, weigh))
        for key, name, weigh in contenders
        if key in options.only
    ]
    return take_turns(entrants, 1)
