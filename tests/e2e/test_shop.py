"""The shop's queries get PostgreSQL's answer or 0A000, with sorted and with hashed tables."""

import re
from pathlib import Path

import pytest
from harness import answer, assert_same, copy_tables

SHOP = Path(__file__).parent / "shop"
QUERIES = [
    line for line in (SHOP / "queries.sql").read_text().splitlines() if line and not line.startswith("--")
]
# Raise it as features arrive: it keeps a refusal from standing in for an answer.
LEAST_ANSWERED = 288

SCHEMA = (SHOP / "schema.sql").read_text()


@pytest.fixture(scope="module")
def oracle(module_postgres):
    module_postgres.run_psql(stdin=SCHEMA + (SHOP / "data.sql").read_text())
    with module_postgres.connect() as connection:
        yield connection


@pytest.mark.parametrize("layout", ["sorted", "hashed"])
def test_shop_queries(node, oracle, layout):
    node.run_psql(stdin=SCHEMA.replace("\n);", f"\n) WITH (layout = '{layout}');"))
    answered = 0
    with node.connect() as connection:
        copy_tables(oracle, connection)
        for sql in QUERIES:
            if answer(connection, sql).sqlstate != "0A000":
                assert_same(connection, oracle, sql, ordered=bool(re.search(r"(?i)order by [^)]*$", sql)))
                answered += 1
    assert answered >= LEAST_ANSWERED
