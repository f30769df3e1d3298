"""Queries that threads and nodes share: the same answers and errors, with limits that reach every part."""

import concurrent.futures
import contextlib
import datetime
import decimal
import random
import re
from pathlib import Path

import psycopg
import pytest
from harness import answer, assert_same, wait_until

from cluster import Cluster

pytestmark = pytest.mark.race

FLAGS = "--fragment-cost", 2000, "--threads", 3
COUNT = 12000
START = datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)
ROWS = [
    (
        n,
        n * 37 % 101 or None,
        decimal.Decimal(n * 13 % 999).scaleb(30 if n == 77 else -2),
        f"{n * 7919 % 10007:060}",
        START + datetime.timedelta(hours=n),
        n / 4,
    )
    for n in random.Random(1).sample(range(COUNT), COUNT)
]
QUERIES = [
    "SELECT count(*), count(k), sum(price), avg(price), min(s), max(at), stddev(k), sum(x) FROM t",
    "SELECT k, sum(price) FILTER (WHERE id % 2 = 0), max(s), var_pop(id), bool_or(id > 11990) FROM t"
    " GROUP BY k HAVING count(*) > 118",
    "SELECT date_trunc('month', at), count(*) FROM t WHERE at < now() GROUP BY 1",
    "SELECT round(stddev(x)::numeric, 6), avg(x) FROM t",
    "SELECT sum(k), count(*) FROM t WHERE s LIKE '%none'",
    "SELECT count(DISTINCT k), string_agg(right(s, 1), '' ORDER BY id) FROM t WHERE id % 50 = 1",
    "SELECT id, s FROM t WHERE s LIKE '%77' ORDER BY id",
    "SELECT id FROM t WHERE s LIKE '%77' AND id BETWEEN 1000 AND 11000 ORDER BY id DESC",
    "SELECT k, id FROM t WHERE k > 3 AND id % 97 = 0 ORDER BY k DESC, id DESC",
    "SELECT id, s FROM t ORDER BY s DESC, id LIMIT 7 OFFSET 3",
    "SELECT id FROM t ORDER BY price, id LIMIT 200000",
    "SELECT id, k FROM t ORDER BY k DESC NULLS LAST, id DESC LIMIT 150",
    "SELECT id, k FROM t ORDER BY k NULLS FIRST, id DESC LIMIT 300",
    *(
        f"SELECT count(*), sum(id) FROM t WHERE k {op} 50 AND x >= 0"
        for op in ("<", "<=", "=", ">=", ">", "<>")
    ),
    "SELECT count(*), count(b.id) FROM t a LEFT JOIN t b ON b.x = a.k * 40 WHERE coalesce(b.k, 0) < 50",
    "SELECT FROM t WHERE s LIKE '%77'",
    f"SELECT id, k FROM t WHERE id IN ({', '.join(map(str, range(-9, COUNT + 99, 29)))}) ORDER BY id DESC",
    "SELECT a.k, count(*), sum(b.price) FROM t a JOIN t b ON b.s = a.s AND b.k < 50 GROUP BY a.k",
    "SELECT count(b.id) FROM t a LEFT JOIN t b ON b.id = a.k * 200",
    "SELECT count(*) FROM t WHERE x > (SELECT avg(x) FROM t) AND k IN (SELECT k FROM t WHERE s LIKE '%777')",
    "SELECT count(*) FROM t a WHERE EXISTS (SELECT FROM t b WHERE b.x = a.id AND b.k > a.k)",
    "WITH w AS (SELECT k, count(*) n FROM t GROUP BY k)"
    " SELECT count(*) FROM t JOIN w USING (k) WHERE n = (SELECT max(n) FROM w)",
    "SELECT sum(1 / (id - 9000)) FROM t",
    "SELECT id FROM t WHERE 1 / (id - 9000) = 7",
    "SELECT count(*) FROM t WHERE k > (SELECT id FROM t WHERE id < 2)",
    "SELECT count(*) FROM t WHERE s < current_setting('TimeZone') AND ROW(k, 1)::text > '(5'",
    # The keys of these look-ups are warmed: with NULLs among them, and backward.
    "SELECT a.id, b.s FROM t a LEFT JOIN t b ON b.id = a.k WHERE a.id BETWEEN 50 AND 250 ORDER BY a.id",
    "SELECT s FROM t WHERE k = 7 ORDER BY id DESC",
]
SLOW = "SELECT sum(length(md5(repeat(a.s, 2000 + b.k)))) FROM t a JOIN t b ON b.k = a.k"


def load(server, parameters=""):
    columns = "id int PRIMARY KEY, k int, price numeric, s text, at timestamptz, x float8"
    server.execute(f"CREATE TABLE t ({columns}) {parameters}")
    server.execute("CREATE INDEX ON t (k)")
    server.copy("t", ROWS)


@pytest.fixture(scope="module")
def oracle(module_postgres):
    load(module_postgres)
    with module_postgres.connect() as connection:
        yield connection


def analysis(connection, sql):
    return "\n".join(line for (line,) in connection.execute(f"EXPLAIN ANALYZE {sql}"))


def compare(node, oracle):
    with node.connect() as connection:
        for each in connection, oracle:
            each.execute("SET TimeZone = 'Asia/Kolkata'")
        for sql in QUERIES:
            assert_same(connection, oracle, sql)
        assert_same(
            connection, oracle, "SELECT sum(id) FROM t WHERE s LIKE $1 AND at > $2", ["%3", "2024-06-01"]
        )


@pytest.mark.parametrize("layout", ["sorted", "hashed"])
def test_threads(start_node, oracle, layout):
    node = start_node(*FLAGS)
    load(node, f"WITH (layout = '{layout}')")
    compare(node, oracle)
    with node.connect() as connection:
        plan = analysis(connection, QUERIES[0])
        assert "Partial Aggregate" in plan and re.search(r"Parts: \d\d+ here \(threads=3\)", plan), plan


def test_the_arms_of_an_or_see_the_whole_row(start_node, oracle):
    node = start_node("--fragment-cost", 1, "--threads", 2)
    load(node)
    with node.connect() as connection:
        for test in "t IS NULL", "t IS NOT NULL", "t::text LIKE '%7,%'":
            sql = f"SELECT id FROM t WHERE (id < 60 OR k = 5) AND {test}"
            assert re.search(r"Append.*\n *->  Gather", analysis(connection, sql))
            assert_same(connection, oracle, sql)


def test_rows_come_before_the_error_that_follows_them(start_node):
    node = start_node(*FLAGS)
    load(node)
    with node.connect(autocommit=False) as connection, connection.cursor("c") as cursor:
        cursor.execute(
            "SELECT id FROM t WHERE s LIKE '%1' AND 1 / (id - 9009) IS NOT NULL OR id = 9009 / (id - 9009)"
        )
        expected = sorted(row[0] for row in ROWS if row[3].endswith("1") and row[0] < 9009)
        assert [n for (n,) in cursor.fetchmany(len(expected))] == expected
        with pytest.raises(psycopg.errors.DivisionByZero):
            cursor.fetchone()


def test_a_part_with_very_many_rows_is_streamed(start_node):
    node = start_node("--fragment-cost", 1, "--threads", 2)
    node.execute("CREATE TABLE few (n int PRIMARY KEY)")
    node.copy("few", [(1,), (2,), (3,)])
    with node.connect() as connection:
        connection.execute("SET ectype.statement_memory = '2MB'")
        rows = connection.execute("SELECT n, g FROM few, generate_series(n, 50000) g").fetchall()
    assert rows == [(n, g) for n in (1, 2, 3) for g in range(n, 50001)]


@pytest.fixture
def nodes(tmp_path, kafka, etcd):
    with Cluster(tmp_path, kafka, etcd, *FLAGS, "--shard-size", "32kB") as cluster:
        yield cluster.grow(3)


def is_at_work(node):
    """Whether a thread for other nodes' fragments is."""
    for path in Path(f"/proc/{node.process.pid}/task").glob("*/stat"):
        with contextlib.suppress(OSError):  # It has just ended.
            if "(ectype-fragment) R" in path.read_text():
                return True
    return False


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["sorted", "hashed"])
def test_nodes(nodes, oracle, layout):
    load(nodes[0], f"WITH (layout = '{layout}', copies = 1)")
    compare(nodes[1], oracle)
    [(table_bytes,)] = nodes[1].execute("SELECT sum(bytes) FROM ectype.shards WHERE index_name IS NULL")
    with nodes[1].connect() as connection:
        plan = analysis(connection, "SELECT sum(price) FROM t WHERE x > 5")
        assert "forwarded (nodes=2" in plan and "Lines Read: 0 " in plan and "redone" not in plan, plan
        assert int(re.search(r"Bytes Moved: (\d+)", plan)[1]) < table_bytes / 100
        assert re.search(r"Seq Scan on t .*actual rows=\d+ loops=[3-9]\)", plan), plan
    with nodes[2].connect() as connection:  # It has none of the lines in its cache.
        keys = analysis(connection, QUERIES[12])
        assert "forwarded (nodes=2" in keys and "Lines Read: 0 " in keys, keys


@pytest.mark.slow
def test_short_ranges_are_read_through_the_cache(tmp_path, kafka, etcd):
    """A table this small is not sampled: any range is planned for 19 rows, and 10 are worth forwarding."""
    count = 1900
    with Cluster(tmp_path, kafka, etcd, "--fragment-cost", 200, "--shard-size", "32kB") as cluster:
        node, other, _ = cluster.grow(3)
        node.execute("CREATE TABLE t (id int PRIMARY KEY, s text) WITH (copies = 1)")
        node.copy("t", [(n, "x" * 500) for n in range(count)])
        spread = "SELECT count(*) > 20 AND count(DISTINCT node) = 3 FROM ectype.shards"
        wait_until(lambda: node.execute(spread) == other.execute(spread) == [(True,)], "the shards to spread")

        def plans(reader, length):
            with reader.connect() as connection:
                for low in range(0, count - length, 50):
                    sql = f"SELECT sum(id) FROM t WHERE id BETWEEN {low} AND {low + length - 1}"
                    yield analysis(connection, sql)
                    assert connection.execute(sql).fetchall() == [(sum(range(low, low + length)),)]

        short = list(plans(node, 9))
        assert any("Gather" in plan and "Lines Read: 0 " not in plan for plan in short), short
        assert not any("forwarded" in plan for plan in short), short
        assert any("forwarded" in plan for plan in list(plans(other, 10)))


@pytest.mark.slow
def test_limits_reach_other_nodes(nodes):
    load(nodes[0], "WITH (copies = 1)")
    with nodes[0].connect() as connection, concurrent.futures.ThreadPoolExecutor() as pool:
        cancelled = pool.submit(answer, connection, SLOW)
        wait_until(lambda: is_at_work(nodes[1]), "the fragment")
        connection.cancel()
        assert cancelled.result().sqlstate == "57014"
        wait_until(lambda: not any(map(is_at_work, nodes)), "the fragments to stop", 20)

        connection.execute("SET statement_timeout = 300")
        assert answer(connection, SLOW).sqlstate == "57014"
        wait_until(lambda: not any(map(is_at_work, nodes)), "the fragments to stop", 20)

        connection.execute("RESET statement_timeout; SET ectype.statement_memory = '1MB'")
        assert answer(connection, "SELECT k, max(repeat(s, 5000)) FROM t GROUP BY k").sqlstate == "53200"
        assert connection.execute("SELECT count(*) FROM t").fetchall() == [(COUNT,)]


@pytest.mark.slow
def test_a_node_dies_under_its_fragment(nodes):
    load(nodes[0])
    sql = "SELECT count(*), sum(length(md5(repeat(s, 1000)))) FROM t"
    with nodes[0].connect() as connection, concurrent.futures.ThreadPoolExecutor() as pool:
        outcome = pool.submit(answer, connection, sql)
        wait_until(lambda: any(map(is_at_work, nodes[1:])), "a fragment")
        (nodes[1] if is_at_work(nodes[1]) else nodes[2]).kill()
        assert outcome.result().rows == [(str(COUNT), str(32 * COUNT))]
