"""Bytes a row.

For ectype and Redis it is the growth of a fresh process's resident memory, so it includes what the allocator
wastes and what loading leaves behind. For PostgreSQL it is the size of the table and its index.
"""

import random
from collections.abc import Callable
from functools import partial

from bench import accounts
from bench.processes import install_packages, resident_bytes, say
from bench.results import Options, Result
from bench.servers import ectype, psql, service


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


def run(options: Options) -> list[Result]:
    in_order = accounts.make_accounts(options.rows)
    shuffled = random.Random(2).sample(in_order, len(in_order))
    install_packages("postgres")  # for psql
    contenders: list[tuple[str, Callable[[list[accounts.Account]], int]]] = [
        ("ectype, sorted", partial(ectype_bytes, options, "sorted")),
        ("ectype, hashed", partial(ectype_bytes, options, "hashed")),
        ("PostgreSQL", postgres_bytes),
        ("Redis", redis_bytes),
    ]
    results = []
    for name, measure in contenders:
        say(f"memory of {name}")
        figures = {
            "bytes_a_row_loaded_in_order": measure(in_order) / options.rows,
            "bytes_a_row_loaded_at_random": measure(shuffled) / options.rows,
        }
        results.append(Result(name, [figures]))
    return results
