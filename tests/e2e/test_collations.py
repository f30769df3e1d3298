"""COLLATE, and ordering by a locale of the C library, against PostgreSQL."""

import os
import random

import pytest
from harness import BINARY, Node, Server, answer, assert_same, run

SCHEMA = """
CREATE TABLE t (id int PRIMARY KEY, plain text, us text COLLATE "en_US.utf8" UNIQUE,
                sv varchar COLLATE "sv_SE", raw text COLLATE "C",
                padded char(6) COLLATE "en_US", list text[] COLLATE "en_US");
CREATE INDEX ON t (sv DESC, plain);
CREATE INDEX ON t (plain COLLATE "sv_SE");
CREATE INDEX ON t (padded);
CREATE INDEX ON t (list);
CREATE TABLE keyed (word text COLLATE "en_US" PRIMARY KEY);
"""
COLUMNS = ["plain", "us", "sv", "raw", "padded", "list", 'plain COLLATE "sv_SE"', 'us COLLATE "default"']
BY_COLUMN = [
    "SELECT id FROM t ORDER BY {0}, id",
    "SELECT id FROM t ORDER BY {0} DESC, id LIMIT 20",
    "SELECT id FROM t WHERE {0} > (SELECT {0} FROM t WHERE id = 5)"
    " AND {0} <= (SELECT max({0}) FROM t WHERE id < 9)",
    "SELECT x.id, y.id FROM t x JOIN t y ON x.id < 4 AND y.{0} = x.{0}",
    "SELECT min({0}), max({0}), percentile_disc(0.5) WITHIN GROUP (ORDER BY {0}) FROM t",
    "SELECT id, rank() OVER (ORDER BY {0}), min({0}) OVER (ORDER BY id ROWS 50 PRECEDING) FROM t",
    "SELECT id, greatest({0}, lag({0}) OVER (ORDER BY id)) FROM t",
    "SELECT c FROM (SELECT {0} AS c FROM t UNION SELECT NULL) s ORDER BY c",
    "SELECT id FROM t ORDER BY ROW({0}, id)",
]
QUERIES = [
    *(sql.format(column) for sql in BY_COLUMN for column in COLUMNS),
    "SELECT word FROM keyed WHERE word >= 'b' ORDER BY word",
    "SELECT id FROM t WHERE us IN ('a', 'B', 'b') OR us < ANY ('{A,_}') OR (sv, id) > ('z', 3)",
    "SELECT string_agg(DISTINCT us, ','), string_agg(sv, ',' ORDER BY sv) FROM t",
    "SELECT DISTINCT ON (left(us, 1)) left(us, 1) FROM t ORDER BY left(us, 1), id",
    "SELECT id FROM t ORDER BY us || plain, coalesce(sv, 'x'), id",
    "SELECT g FROM t, unnest(list) g ORDER BY g",
    "SELECT id, upper(raw), lower(us), initcap(raw || plain), raw ILIKE 'é%' FROM t",
    "SELECT upper('é'::name), upper('é'::text), upper('é' COLLATE \"C\")",
    "SELECT 'a' < 'B', 'a' < 'B' COLLATE \"en_US\", 'a'::name < 'B', 'a' COLLATE pg_catalog.\"POSIX\" < 'B'",
    'SELECT id, us < sv COLLATE "C", length(us || sv) FROM t',
    "SELECT us < sv FROM t",
    "SELECT us = sv FROM t",
    "SELECT id FROM t ORDER BY us || sv",
    "SELECT us FROM t UNION SELECT sv FROM t",
    "SELECT us FROM t UNION ALL SELECT sv FROM t",
    'SELECT us COLLATE "C" < sv COLLATE "en_US" FROM t',
    'SELECT id COLLATE "C" FROM t',
    'SELECT us COLLATE "xx_XX" FROM t',
    'SELECT us COLLATE "../en_US" FROM t',
]


def fill(*servers):
    choose = random.Random(int(os.environ.get("ECTYPE_SEED", "1")))
    letters = "aAbBzZéÉäÄöåßœı1 9-_.'я中😀"
    words = sorted({"".join(choose.choices(letters, k=choose.randint(0, 5))) for _ in range(200)})
    choose.shuffle(words)
    rows = [
        (
            id,
            *choose.choices(words, k=1),
            word,
            *choose.choices(words, k=3),
            choose.choices([*words, None], k=id % 3),
        )
        for id, word in enumerate(words)
    ]
    for server in servers:
        server.run_psql(stdin=SCHEMA)
        server.copy("t", rows)
        server.copy("keyed", [(word,) for word in words])


@pytest.fixture(scope="module", params=["C.UTF-8", "en_US.UTF-8"])
def both(request, tmp_path_factory, postgres_service):
    locale = request.param
    source = Server(postgres_service.port, postgres_service.user, f"collated_{locale[0].lower()}")
    postgres_service.execute(f"CREATE DATABASE {source.database} TEMPLATE template0 LOCALE '{locale}'")
    node = Node(tmp_path_factory.mktemp("node"), "--collation", locale).start()
    try:
        fill(node, source)
        node.execute("CHECKPOINT")
        with node.restart().connect() as ours, source.connect() as theirs:
            yield ours, theirs
    finally:
        node.stop()


def test_same_as_postgres(both):
    for sql in [*QUERIES, "SHOW lc_collate"]:
        assert_same(*both, sql, ordered=" ORDER BY " in sql and "OVER" not in sql)


@pytest.mark.parametrize(
    ("sql", "index"),
    [
        ("SELECT id FROM t WHERE us > 'b' ORDER BY us LIMIT 1", "t_us_key"),
        ("SELECT id FROM t WHERE plain COLLATE \"sv_SE\" BETWEEN 'a' AND 'b'", "t_plain_idx"),
        ("SELECT id FROM t WHERE plain = 'a'", "t_plain_idx"),
        ("SELECT id FROM t WHERE us COLLATE \"C\" BETWEEN 'a' AND 'b'", None),
    ],
)
def test_an_index_serves_only_its_own_order(both, sql, index):
    plan = str(answer(both[0], f"EXPLAIN {sql}").rows)
    assert (f"using {index}" if index else "Seq Scan") in plan
    assert "Sort" not in plan


def test_what_a_locale_would_change_is_refused(node):
    with node.connect() as connection:
        for sql in "SELECT upper('i' COLLATE \"tr_TR\")", "SELECT 1 ORDER BY ROW('a' COLLATE \"en_US\", 'b')":
            assert answer(connection, sql).sqlstate == "0A000"


def test_a_missing_locale_stops_the_start(tmp_path):
    done = run(BINARY, "serve", "--data", tmp_path, "--collation", "xx_XX.UTF-8", check=False)
    assert done.returncode != 0
    assert 'collation "xx_XX.UTF-8"' in done.stderr
