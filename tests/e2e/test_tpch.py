"""TPC-H's queries at a small scale; `bench/run tpch` compares the answers at scale 1."""

import sys
from pathlib import Path

import pytest
from harness import assert_same, copy_tables, run

from cluster import Cluster

pytestmark = pytest.mark.slow

TPCH = Path(__file__).parent / "tpch"
QUERIES = (TPCH / "queries.sql").read_text().split("\n\n")
SCHEMA = (TPCH / "schema.sql").read_text() + (TPCH / "indexes.sql").read_text()


@pytest.fixture(scope="module")
def oracle(module_postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tpch")
    run(Path(sys.executable).parent / "tpchgen-cli", "csv", "--scale-factor=0.01", f"--output-dir={folder}")
    loads = (f"\\copy {path.stem} FROM '{path}' (FORMAT csv, HEADER)\n" for path in folder.iterdir())
    module_postgres.run_psql(stdin=f"{SCHEMA}{''.join(loads)}ANALYZE;")
    with module_postgres.connect() as connection:
        yield connection


def load_and_compare(node, oracle):
    node.run_psql(stdin=SCHEMA)
    with node.connect() as connection:
        copy_tables(oracle, connection)
        answers = [assert_same(connection, oracle, sql) for sql in QUERIES]
    assert len(answers) == 22 and all(answer.sqlstate is None and answer.rows for answer in answers)


def test_on_one_node(start_node, oracle):
    load_and_compare(start_node("--fragment-cost", 2000), oracle)


def test_on_three_nodes(tmp_path, kafka, etcd, oracle):
    flags = "--shard-size", "256kB", "--copies", 1, "--fragment-cost", 2000
    with Cluster(tmp_path, kafka, etcd, *flags) as cluster:
        load_and_compare(cluster.grow(3)[1], oracle)
