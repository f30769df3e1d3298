"""What the planner chooses from its samples, and what EXPLAIN and ectype.statements tell of it."""

import re

import psycopg
import pytest
from harness import answer, assert_same

SCHEMA = """
CREATE TABLE users (id int PRIMARY KEY, country int, name text);
CREATE TABLE posts (id int PRIMARY KEY, author int, state text, day int, score int, body text);
CREATE INDEX ON posts (author);
CREATE INDEX ON posts (state);
CREATE INDEX ON posts (day DESC, score DESC);
"""
USERS = [(n, n % 50, f"user {n}") for n in range(3000)]
POSTS = [
    (n, n * 7 % 3000, "draft" if n % 1000 == 0 else "live", n // 5000, n * 31 % 997 or None, f"post {n}")
    for n in range(20000)
]


@pytest.fixture(scope="module")
def both(module_node, module_postgres):
    for server in module_node, module_postgres:
        server.run_psql(stdin=SCHEMA)
        server.copy("users", USERS)
        server.copy("posts", POSTS)
    with module_node.connect() as ours, module_postgres.connect() as theirs:
        yield ours, theirs


def plan_of(connection, sql, options="ANALYZE"):
    return "\n".join(line for (line,) in connection.execute(f"EXPLAIN ({options}) {sql}"))


def rows_read(plan):
    """By all its scans, if none has a filter."""
    scans = re.findall(r"Scan .*actual rows=(\d+) loops=(\d+)", plan)
    return sum(int(rows) * int(loops) for rows, loops in scans)


@pytest.mark.parametrize(
    ("sql", "expected", "absent"),
    [
        ("SELECT * FROM posts WHERE state = 'draft'", "posts_state_idx", "Seq"),
        ("SELECT * FROM posts WHERE state = 'live'", "Seq Scan", "Index"),
        ("SELECT id FROM posts WHERE state = 'live' AND author = 14", "posts_author_idx", "state_idx"),
        ("SELECT id, author FROM posts WHERE author < 9", "Index Only Scan", "Seq"),
        ("SELECT * FROM posts WHERE author = 7 OR id = 1 OR state = 'draft'", "Append", "Seq"),
        ("SELECT * FROM posts WHERE author = 7 OR body = 'post 3'", "Seq Scan", "Append"),
        (
            "SELECT * FROM posts WHERE author IN (SELECT id FROM users WHERE name = 'user 7')",
            "author_idx",
            "Seq Scan on posts",
        ),
        ("SELECT id FROM posts ORDER BY day, score LIMIT 1", "Backward", "Sort"),
        (
            "SELECT id FROM posts WHERE author = 7 ORDER BY day DESC, score DESC LIMIT 3",
            "author_idx",
            "day_score",
        ),
        ("SELECT id FROM posts ORDER BY body DESC LIMIT 3", "Top-N", "Index"),
        ("SELECT * FROM posts p JOIN users u ON u.id = author WHERE name = 'user 7'", "author_idx", "Hash"),
        ("SELECT count(*) FROM posts p JOIN users u ON u.country = p.score", "Hash Lookup", "Index Scan"),
        (
            "SELECT * FROM posts p JOIN users u ON u.id = author ORDER BY p.id DESC LIMIT 5",
            "users_pkey",
            "Sort",
        ),
        (
            "SELECT id FROM users u WHERE NOT EXISTS (SELECT FROM posts WHERE score = u.id)",
            "Hash Lookup",
            "Index Scan",
        ),
        (
            "SELECT p.id FROM posts p, users u"
            " WHERE (u.id = author AND u.id = 1) OR (u.id = author AND u.id = 2)",
            "author_idx",
            "Seq",
        ),
    ],
)
def test_choices(both, sql, expected, absent):
    assert assert_same(*both, sql).rows
    plan = plan_of(both[0], sql)
    assert expected in plan and absent not in plan, plan


@pytest.mark.parametrize(
    "condition",
    [
        "(day, score) < (2, 500)",
        "(day, score, id) <= (2, 500, 12000)",
        "day < 2 OR (day = 2 AND score < 500)",
        "(day, score) < (2, NULL)",
        "(day, score) > (2, 500)",
        "day >= 2 AND (day, score) > (1, 500)",
        "day <= 2 OR (day = 2 AND score < 500)",
        "day > 2 AND (day, score) > (2, 500)",
    ],
)
def test_keyset_pages(both, condition):
    for order in "day DESC, score DESC, id", "day, score, id DESC":
        assert_same(*both, f"SELECT id FROM posts WHERE {condition} ORDER BY {order} LIMIT 30")
    assert_same(*both, f"SELECT count(*) FROM posts WHERE {condition}")


def test_a_keyset_page_starts_at_its_row(both):
    """Thousands of rows have that day and a higher score, and reading one of them fails the query."""
    guard = "1 / (CASE WHEN day = 2 AND score > 500 THEN 0 ELSE 1 END) = 1"
    page = "(day, score) < (2, 500) ORDER BY day DESC, score DESC LIMIT 9"
    sql = f"SELECT id FROM posts WHERE {guard} AND {page}"
    assert len(both[0].execute(sql).fetchall()) == 9


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM posts WHERE state = 'live'",
        "SELECT * FROM posts WHERE score BETWEEN 100 AND 300 AND body LIKE '%1%'",
        "SELECT * FROM posts WHERE day = 3 AND id >= 15000",
        "SELECT * FROM posts p JOIN users u ON u.id = p.author WHERE u.country < 10",
        "SELECT * FROM users u JOIN posts p ON p.author = u.country * 100",
        "SELECT author FROM posts GROUP BY author",
    ],
)
def test_estimates_are_within_a_factor_of_two(both, sql):
    estimated, actual = map(
        int, re.search(r"rows=(\d+)\) \(actual rows=(\d+)", plan_of(both[0], sql)).groups()
    )
    assert actual / 2 <= estimated <= actual * 2


def test_a_long_run_gets_a_plan_for_its_own_values(both):
    """The scan goes in order of id, and the index of `day` does not."""
    sql = "SELECT id, body FROM posts WHERE day >= %s"
    for prepare in False, True:
        both[0].execute("ANALYZE")
        assert both[0].execute(sql, [9], prepare=prepare).fetchall() == []
        assert [n for n, _ in both[0].execute(sql, [0], prepare=prepare)] == list(range(len(POSTS)))


def test_analyze(both):
    for sql in "ANALYZE", "ANALYZE posts, users", "ANALYZE missing":
        assert_same(*both, sql)
    assert answer(both[0], "VACUUM").sqlstate == "0A000"


def test_explain_options(both):
    sql = "SELECT name FROM users WHERE id < 3"
    assert (
        plan_of(both[0], sql, "COSTS off") == "Index Scan using users_pkey on users\n  Index Cond: (id < 3)"
    )
    assert "actual" not in plan_of(both[0], sql, "ANALYZE false")
    analyzed = plan_of(both[0], sql)
    assert rows_read(analyzed) == 3 and re.search(r"\nExecution Time: [\d.]+ ms$", analyzed)
    assert "never executed" in plan_of(both[0], "SELECT (SELECT max(id) FROM posts) FROM users WHERE id < 0")
    for sql in "EXPLAIN (COSTS maybe) SELECT 1", "EXPLAIN ANALYZE SELECT 1 / (id - 5) FROM users":
        assert_same(*both, sql)


def test_statements_are_counted_by_shape_without_their_values(node):
    node.execute("CREATE TABLE t (id int PRIMARY KEY, s text)")
    node.copy("t", [(n, "x") for n in range(9000)])
    node.execute("SELECT count(*) FROM t")
    for ids in "1, 2", "3,4,5":
        node.execute(f"SELECT id /* secret */ FROM t WHERE id IN ({ids}) AND s <> E'secret' || $x$secret$x$;")
    with pytest.raises(psycopg.errors.DivisionByZero):
        node.execute("SELECT 1 / id FROM t WHERE id = %s", [0])
    rows = node.execute("SELECT query, calls, errors, rows, total_ms >= max_ms FROM ectype.statements")
    assert sorted(rows) == [
        ("SELECT ? / id FROM t WHERE id = $1", 1, 1, 0, True),
        ("SELECT count(*) FROM t", 1, 0, 1, True),
        ("SELECT id FROM t WHERE id IN (?, ?) AND s <> ? || ?", 2, 0, 5, True),
    ]
