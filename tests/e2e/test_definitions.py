"""CREATE and DROP, held to PostgreSQL's SQLSTATEs."""

import concurrent.futures

import pytest
from harness import BINARY, answer, assert_same, run

LONG = "é" * 31

SAME_AS_POSTGRES = f"""
CREATE TABLE t (id int PRIMARY KEY, a text NOT NULL UNIQUE, b int, UNIQUE (a, b), UNIQUE (id), UNIQUE (a))
CREATE TABLE t (id int)
CREATE TABLE IF NOT EXISTS t (other text)
SELECT * FROM t
CREATE TABLE t_pkey (id int)
CREATE TABLE u (a int, a int)
CREATE TABLE u (a int PRIMARY KEY, b int PRIMARY KEY)
CREATE TABLE u (a int, PRIMARY KEY (b))
CREATE TABLE u (a int, PRIMARY KEY (a, a))
CREATE TABLE u (a int NULL NOT NULL)
CREATE TABLE u (a int DEFAULT 1 DEFAULT 2)
CREATE TABLE u (a serial DEFAULT 1)
CREATE TABLE u (a int DEFAULT 'x')
CREATE TABLE u (a no_such_type)
CREATE TABLE u (a varchar(0))
CREATE TABLE u (a int) WITH (no_such_option = 1)
CREATE TABLE u (a int CONSTRAINT t PRIMARY KEY)
CREATE TABLE u (a int CONSTRAINT u UNIQUE)
CREATE TABLE u (a int CONSTRAINT same UNIQUE, b int CONSTRAINT same UNIQUE)
CREATE TABLE u ({", ".join(f"c{number} int" for number in range(1601))})
CREATE TABLE nowhere.u (a int)
CREATE TABLE pg_catalog.u (a int)
SELECT * FROM u
CREATE TABLE empty ()
SELECT count(*) FROM empty
CREATE INDEX ON t (b)
CREATE INDEX ON t (b DESC NULLS LAST)
CREATE UNIQUE INDEX CONCURRENTLY ON t USING btree (b, a text_pattern_ops) INCLUDE (id)
CREATE INDEX ON t (b, b)
CREATE INDEX named ON t USING hash (a)
CREATE INDEX named ON t (b)
CREATE INDEX IF NOT EXISTS named ON t (b)
CREATE INDEX t ON t (b)
CREATE INDEX ON t (missing)
CREATE INDEX ON missing (a)
CREATE INDEX ON named (a)
DROP INDEX t_pkey
DROP INDEX t
DROP TABLE named
DROP INDEX named, missing
DROP INDEX named, named
DROP INDEX named
DROP INDEX IF EXISTS named
DROP INDEX t_b_idx, t_b_idx1, t_b_a_id_idx, t_b_b1_idx
CREATE TABLE t_a_key ()
CREATE TABLE t_a_b_key ()
CREATE TABLE t_id_key ()
CREATE TABLE t_a_key1 ()
CREATE TABLE {LONG} ({LONG} int PRIMARY KEY)
CREATE INDEX ON {LONG} ({LONG})
DROP INDEX {"é" * 14}_{"é" * 14}_idx
DROP INDEX {"é" * 29}_pkey
DROP TABLE t, missing
SELECT * FROM t
DROP TABLE IF EXISTS missing, nowhere.t, t
SELECT * FROM t
DROP TABLE nowhere.t
CREATE SCHEMA s
CREATE SCHEMA s
CREATE SCHEMA IF NOT EXISTS s
CREATE SCHEMA pg_mine
CREATE TABLE s."Mixed Case" ("a b" int)
SELECT * FROM s."Mixed Case"
SET search_path = s, public
CREATE TABLE empty (x int)
SELECT * FROM s.empty
DROP SCHEMA s
DROP SCHEMA s CASCADE
DROP SCHEMA s
DROP SCHEMA IF EXISTS s
SELECT count(*) FROM empty
SET search_path = nowhere
CREATE TABLE t (a int)
"""

PASTED = """
CREATE UNLOGGED TABLE public.orders (
    id bigint GENERATED ALWAYS AS IDENTITY,
    number serial,
    parent bigint REFERENCES orders ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    status character varying(20) COLLATE pg_catalog."default" DEFAULT 'new'::character varying NOT NULL,
    total numeric(14,2) CONSTRAINT positive CHECK (total >= 0),
    placed timestamp(3) with time zone DEFAULT now(),
    code char(2) NULL,
    CONSTRAINT orders_pk PRIMARY KEY (id),
    FOREIGN KEY (parent) REFERENCES orders (id),
    CHECK (parent <> id)
) WITH (fillfactor = 70, autovacuum_enabled = false) TABLESPACE pg_default
"""


def test_statements_end_as_in_postgres(node, postgres):
    with node.connect() as ours, postgres.connect() as theirs:
        for sql in [PASTED, "SELECT * FROM orders", *SAME_AS_POSTGRES.strip().splitlines()]:
            assert_same(ours, theirs, sql)


@pytest.mark.parametrize(
    ("sql", "sqlstate"),
    [
        ("CREATE TEMP TABLE u (a int)", "0A000"),
        ("CREATE TABLE u (a int) PARTITION BY RANGE (a)", "0A000"),
        ("CREATE TABLE u () INHERITS (t)", "0A000"),
        ("CREATE TABLE u (LIKE t)", "0A000"),
        ("CREATE TABLE u (a int, b int GENERATED ALWAYS AS (a) STORED)", "0A000"),
        ('CREATE TABLE u (a text COLLATE "en-US-x-icu")', "0A000"),
        ("CREATE TABLE u (a int) WITH (topic = 'a', format = 'xml')", "22023"),
        ("CREATE TABLE u (a int) WITH (topic = '../a')", "22023"),
        ("CREATE TABLE u (a int) WITH (topic = '')", "22023"),
        ("CREATE TABLE u (a int) WITH (topic = 'a', topic = 'b')", "22023"),
        ("CREATE TABLE u (a int) WITH (layout = 'round')", "22023"),
        ("CREATE TABLE u (a int) WITH (copies = 0)", "22023"),
        ("CREATE INDEX ON t ((t::text))", "0A000"),
        ("CREATE INDEX ON t USING gin (a)", "0A000"),
        ("CREATE TEMP VIEW v AS SELECT 1", "0A000"),
        ("DROP MATERIALIZED VIEW v", "0A000"),
        ("CREATE TABLE v (a int) WITH (layout = hashed, copies = 'all')", None),
        ("CREATE INDEX ON t USING hash (a DESC)", None),
    ],
)
def test_statements_beyond_postgres(module_node, sql, sqlstate):
    with module_node.connect() as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS t (a text)")
        assert answer(connection, sql).sqlstate == sqlstate


def test_sessions_that_race_all_succeed(node):
    def define(_):
        with node.connect() as connection:
            for number in range(10):
                connection.execute(f"CREATE TABLE IF NOT EXISTS t{number} (a int)")
            connection.execute("CREATE INDEX ON t0 (a)")

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(define, range(4)))
    node.execute("DROP INDEX t0_a_idx, t0_a_idx1, t0_a_idx2, t0_a_idx3")


def test_an_index_that_does_not_fit_fails_and_leaves_nothing(start_node):
    node = start_node("--memory", "32MB")
    node.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")
    node.copy("t", [(number, f"{number:0200}") for number in range(75000)])
    for _ in range(2):
        with node.connect() as connection:
            assert answer(connection, "CREATE INDEX big ON t (v)").sqlstate == "53200"
            assert answer(connection, "DROP INDEX big").sqlstate == "42704"
        node.kill()
        assert node.start().execute("SELECT count(*) FROM t") == [(75000,)]


def test_a_second_node_cannot_share_the_data_folder(node):
    done = run(
        BINARY, "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data", node.data, check=False
    )
    assert done.returncode == 1
    assert "in use by another node" in done.stderr
