"""Handling modes and unchanged values, from PostgreSQL through a real connector."""

import contextlib

import pytest
from harness import wait_until

pytestmark = pytest.mark.slow

COLUMNS = """id int PRIMARY KEY, n numeric(9,2), b bytea, d date, t time(3), ts timestamp(3), tz timestamptz,
             i interval"""
ROWS = """(1, 1234, '\\x00fbff', '2024-02-29', '12:30:01.5', '1969-12-31 23:59:59.999', '2024-01-01 00:00+02',
           '-01:02:03.5'), (2, -0.01, '', '1900-01-01', '00:00', '2200-01-01', 'infinity', '0'),
          (3, 0, NULL, 'infinity', NULL, 'infinity', '-infinity', NULL),
          (4, NULL, NULL, '-infinity', NULL, '-infinity', NULL, NULL)"""
SCHEMALESS = {"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false"}


def modes(decimal, binary, time, interval="string"):
    names = ["decimal.handling.mode", "binary.handling.mode", "time.precision.mode", "interval.handling.mode"]
    return dict(zip(names, [decimal, binary, time, interval], strict=True))


def assert_copied(node, postgres, table):
    sql = f"SELECT * FROM {table} ORDER BY id"
    expected = postgres.psql(sql)

    def copied():
        return node.run_psql("-c", sql, check=False).stdout.removesuffix("\n")

    with contextlib.suppress(AssertionError):
        wait_until(lambda: copied() == expected, "the rows")
    assert copied() == expected, node.log


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        (modes("string", "hex", "connect", "numeric"), "binaries = 'hex'"),
        (modes("double", "base64-url-safe", "isostring"), "binaries = 'base64-url-safe'"),
        (modes("precise", "base64", "structured"), "binaries = 'base64'"),
        (modes("string", "base64", "nanoseconds") | SCHEMALESS, "decimals = 'string', times = 'nanoseconds'"),
        (modes("precise", "bytes", "adaptive", "numeric") | SCHEMALESS, "decimals = 'precise'"),
    ],
)
def test_modes(start_node, debezium, postgres, settings, options):
    postgres.execute(f"CREATE TABLE t ({COLUMNS}); INSERT INTO t VALUES {ROWS}")
    prefix = debezium.follow_postgres(postgres, settings)
    postgres.execute("INSERT INTO t SELECT id + 10, n, b, d, t, ts, tz, i FROM t")
    node = start_node("--kafka", debezium.kafka)
    node.execute(f"CREATE TABLE t ({COLUMNS}) WITH (topic = '{prefix}.public.t', {options})")
    assert_copied(node, postgres, "t")


def test_odd_types_and_unchanged_values(start_node, debezium, postgres):
    odd = "id int PRIMARY KEY, d date, ts timestamp, tz timestamptz, one {}, ten {}, p {}, a {}"
    postgres.execute(f"CREATE TABLE odd ({odd.format('bit', 'bit(10)', 'point', 'inet')})")
    add_odd = """INSERT INTO odd VALUES
        ({0}1, 'infinity', '-infinity', '-infinity', '1', '0000000101', '(1.5,-2)', '127.0.0.1/8'),
        ({0}2, '-infinity', '12000-01-01', '12000-01-01Z', '0', '1000000000', '(0,1e100)', '::1')"""
    postgres.execute(add_odd.format(1))

    large = {
        "text": "string_agg(md5(g::text), '')",
        "bytea": "string_agg(sha256(g::text::bytea), '')",
        "jsonb": "jsonb_agg(md5(g::text))",
        "text[]": "array_agg(md5(g::text))",
        "int[]": "array_agg(hashint4(g))",
        "bigint[]": "array_agg(hashint4extended(g, 1))",
        "uuid[]": "array_agg(md5(g::text)::uuid)",
    }
    columns = "id int PRIMARY KEY, n int, " + ", ".join(f"c{n} {type_}" for n, type_ in enumerate(large))
    postgres.execute(f"CREATE TABLE large ({columns})")
    postgres.execute(
        f"INSERT INTO large SELECT 1, 0, {', '.join(large.values())} FROM generate_series(1, 3000) g"
    )

    defaulted = "id int PRIMARY KEY, v text DEFAULT 'x'"
    postgres.execute(f"CREATE TABLE defaulted ({defaulted}); INSERT INTO defaulted VALUES (1, NULL)")

    prefix = debezium.follow_postgres(postgres)
    postgres.execute("INSERT INTO defaulted VALUES (2, NULL), (3, DEFAULT)")
    postgres.execute(add_odd.format(2))
    postgres.execute("UPDATE large SET n = 1")
    postgres.execute("UPDATE large SET id = id + 1000")
    assert b"__debezium_unavailable_value" in debezium.messages(f"{prefix}.public.large", 5)[4].value()

    node = start_node("--kafka", debezium.kafka)
    node.execute(f"CREATE TABLE odd ({odd.format(*['text'] * 4)}) WITH (topic = '{prefix}.public.odd')")
    node.execute(f"CREATE TABLE large ({columns}) WITH (topic = '{prefix}.public.large')")
    node.execute(f"CREATE TABLE defaulted ({defaulted}) WITH (topic = '{prefix}.public.defaulted')")
    for table in "large", "odd", "defaulted":
        assert_copied(node, postgres, table)


def test_many_changes_of_key_across_partitions(start_node, debezium, postgres):
    postgres.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text); ALTER TABLE t ALTER v SET STORAGE EXTERNAL"
    )
    postgres.execute("INSERT INTO t SELECT g, repeat(md5(g::text), 100) FROM generate_series(1, 300) g")
    partitioned = {
        "topic.creation.default.partitions": "1",
        "topic.creation.default.replication.factor": "1",
        "topic.creation.groups": "rows",
        "topic.creation.rows.include": ".*public.t",
        "topic.creation.rows.partitions": "3",
    }
    prefix = debezium.follow_postgres(postgres, partitioned)

    node = start_node("--kafka", debezium.kafka, "--transaction-topic", f"{prefix}.transaction")
    node.execute(f"CREATE TABLE t (id int PRIMARY KEY, v text) WITH (topic = '{prefix}.public.t')")
    assert_copied(node, postgres, "t")
    postgres.execute("UPDATE t SET id = id + 1000")
    assert_copied(node, postgres, "t")

    node.execute("DROP TABLE t")
    node.execute(f"CREATE TABLE t (id int PRIMARY KEY, v text) WITH (topic = '{prefix}.public.t')")
    assert_copied(node, postgres, "t")


def test_a_null_that_may_be_an_unchanged_array_is_refused(start_node, debezium, postgres):
    columns = "id int PRIMARY KEY, n int, small float8[], large float8[]"
    for table in ("plain", "whole"):
        postgres.execute(f"CREATE TABLE {table} ({columns})")
        postgres.execute(
            f"INSERT INTO {table} SELECT 1, 0, '{{1}}', array_agg(sqrt(g)) FROM generate_series(1, 3000) g"
        )
    postgres.execute("ALTER TABLE whole REPLICA IDENTITY FULL")
    prefix = debezium.follow_postgres(postgres)
    node = start_node("--kafka", debezium.kafka)
    for table in ("whole", "plain"):
        node.execute(f"CREATE TABLE {table} ({columns}) WITH (topic = '{prefix}.public.{table}')")
    for change in ("n = 1, small = NULL", "id = 2", "large = NULL"):
        postgres.execute(f"UPDATE whole SET {change}")
        assert_copied(node, postgres, "whole")
    postgres.execute("UPDATE plain SET n = 1, small = NULL")
    node.wait_for_log('column "large": .* may stand for a large array')
