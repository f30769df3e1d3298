"""The shop's queries get PostgreSQL's answer, with sorted and with hashed tables."""

import re
from pathlib import Path

import pytest
from harness import assert_same, copy_tables

from cluster import Cluster

SHOP = Path(__file__).parent / "shop"
QUERIES = [
    line for line in (SHOP / "queries.sql").read_text().splitlines() if line and not line.startswith("--")
]
SCHEMA = (SHOP / "schema.sql").read_text()


@pytest.fixture(scope="module")
def oracle(module_postgres):
    module_postgres.run_psql(stdin=SCHEMA + (SHOP / "data.sql").read_text())
    with module_postgres.connect() as connection:
        yield connection


def load(node, oracle, layout):
    node.run_psql(stdin=SCHEMA.replace("\n);", f"\n) WITH (layout = '{layout}');"))
    with node.connect() as connection:
        copy_tables(oracle, connection)


def compare(node, oracle):
    with node.connect() as connection:
        for sql in QUERIES:
            assert_same(connection, oracle, sql, ordered=bool(re.search(r"(?i)order by [^)]*$", sql)))


@pytest.mark.parametrize("layout", ["sorted", "hashed"])
@pytest.mark.parametrize("fragment_cost", [40000, 1])
def test_on_one_node(start_node, oracle, layout, fragment_cost):
    assert len(QUERIES) == 288
    node = start_node("--fragment-cost", fragment_cost, "--threads", 3)
    load(node, oracle, layout)
    compare(node, oracle)


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["sorted", "hashed"])
@pytest.mark.parametrize("fragment_cost", [40000, 1])
def test_on_three_nodes(tmp_path, kafka, etcd, oracle, layout, fragment_cost):
    flags = "--shard-size", "16kB", "--copies", 1, "--fragment-cost", fragment_cost
    with Cluster(tmp_path, kafka, etcd, *flags) as cluster:
        nodes = cluster.grow(3)
        load(nodes[1], oracle, layout)
        compare(nodes[2], oracle)
