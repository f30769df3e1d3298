"""The queries of the public sqllogictest corpus get PostgreSQL's answers."""

import os

import pytest
from harness import SHARED, answer, assert_same, copy_tables

CORPUS = SHARED / "sqllogictest"
# The share of each file's queries that is run. PostgreSQL takes minutes to plan all the large joins.
STRIDE = int(os.environ.get("TEST_SQLLOGICTEST_STRIDE", "10"))

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus is not here")]


def records(path):
    """(kind, SQL) for each record that applies to PostgreSQL."""
    for block in path.read_text().split("\n\n"):
        lines = [line for line in block.splitlines() if line and not line.startswith("#")]
        applies = True
        while lines and lines[0].split()[0] in ("skipif", "onlyif"):
            word, engine = lines.pop(0).split()[:2]
            applies = applies and (engine == "postgresql") == (word == "onlyif")
        if applies and len(lines) > 1:
            yield lines[0].split()[0], "\n".join(lines[1:]).split("\n----")[0]


@pytest.mark.parametrize(
    "name",
    ["select1", "select4", "select5", "index-between-1000-0", "random-aggregates-129", "random-expr-1"],
)
def test_corpus(node, postgres, name):
    everything = list(records(CORPUS / f"{name}.test"))
    queries = [sql for kind, sql in everything if kind == "query"][::STRIDE]
    with node.connect() as ours, postgres.connect() as theirs:
        theirs.execute("SET synchronous_commit = off; SET jit = off")
        for sql in (sql for kind, sql in everything if kind == "statement"):
            theirs.execute(sql)
            if sql.startswith("CREATE"):
                ours.execute(sql)
        copy_tables(theirs, ours)
        answered = [sql for sql in queries if answer(ours, sql).sqlstate != "0A000"]
        for sql in answered:
            assert_same(ours, theirs, sql, ordered=False)
    print(f"{name}: {len(answered)} same, {len(queries) - len(answered)} refused")
    assert len(answered) >= 0.99 * len(queries) > 0
