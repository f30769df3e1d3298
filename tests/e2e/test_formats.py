"""Plain JSON, Maxwell and Canal; handling modes; and unchanged values."""

import itertools
import json

import pytest
from events import event, feed, sample, wait_for_rows
from harness import wait_until

KEYED = "id int PRIMARY KEY, v text"
UNCHANGED = "__debezium_unavailable_value"
table_names = (f"f{number}" for number in itertools.count())


def load(node, columns, messages, **options):
    name = next(table_names)
    feed(node, name, messages)
    listed = ", ".join(f"{key} = '{value}'" for key, value in (options | {"topic": name}).items())
    node.execute(f"CREATE TABLE {name} ({columns}) WITH ({listed})")
    return name


def assert_prints(node, table, expected):
    """Every row as psql prints it, in any order."""

    def printed():
        return sorted(node.run_psql("-c", f"SELECT * FROM {table}", check=False).stdout.splitlines())

    wait_until(lambda: printed() == sorted(expected) or f'topic "{table}" partition' in node.log)
    assert f'topic "{table}" partition' not in node.log, node.log
    assert printed() == sorted(expected)


def maxwell(kind, data, table="t", **more):
    return {"database": "d", "table": table, "type": kind, "data": data} | more


def canal(kind, data, old=None):
    return {"database": "d", "table": "t", "type": kind, "isDdl": data is None, "data": data, "old": old}


def at(lsn, change):
    return change | {"source": {"connector": "postgresql", "txId": 9, "lsn": lsn}}


CASES = {
    "json: the value is the row, and null deletes": (
        {"format": "json"},
        KEYED,
        [{"id": 1, "v": "a"}, {"id": 2, "v": "b"}, {"id": 1, "v": "c"}, ({"id": 2}, None)],
        ["1|c"],
    ),
    "json: the key need not be repeated": (
        {"format": "json"},
        "id text PRIMARY KEY, v int",
        [({"id": "a"}, {"v": 1}), ("007", {"v": 2}), ('"c"', {"v": 3}), ("d", {"v": 4}), ("d", None)],
        ["a|1", "007|2", "c|3"],
    ),
    "json: values are as people write them": (
        {"format": "json"},
        "n numeric(6,2), payload jsonb, t timestamptz, a int[], i interval",
        [{"n": "1234", "payload": {"a": [1]}, "t": "2024-01-02T03:04:05+01:00", "a": [1], "i": "P1D"}],
        ['1234.00|{"a": [1]}|2024-01-02 02:04:05+00|{1}|1 day'],
    ),
    "json: a row may have only a payload": ({"format": "json"}, "payload jsonb", [{"payload": {}}], ["{}"]),
    "json: flattened events have schemas and __deleted": (
        {"format": "json"},
        KEYED,
        [
            {"schema": {"type": "struct"}, "payload": {"id": 1, "v": "a", "__deleted": "false"}},
            {"id": 2, "v": "b"},
            {"id": 2, "v": None, "__deleted": "true"},
        ],
        ["1|a"],
    ),
    "maxwell: bootstrap, DDL and a change of key": (
        {"format": "maxwell"},
        KEYED,
        [
            maxwell("bootstrap-start", {}),
            maxwell("bootstrap-insert", {"id": 1, "v": ["x", "y"]}),
            maxwell("table-alter", None),
            maxwell("update", {"id": 2, "v": ["x", "y"]}, old={"id": 1}),
        ],
        ["2|x,y"],
    ),
    "maxwell: one table of several": (
        {"format": "maxwell", "source_table": "d.t"},
        KEYED,
        [maxwell("insert", {"id": 1, "v": "a"}), maxwell("delete", {"id": 1}, "other")],
        ["1|a"],
    ),
    "canal: a truncate, and batches without a key": (
        {"format": "canal"},
        "id int, b bytea",
        [
            canal("INSERT", [{"id": "9", "b": ""}]),
            canal("TRUNCATE", None),
            canal("INSERT", [{"id": "1", "b": "\xff"}, {"id": "1", "b": "\xff"}]),
            canal("UPDATE", [{"id": "2", "b": "\xff"}], [{"id": "1"}]),
        ],
        ["1|\\xff", "2|\\xff"],
    ),
    "a table says what its events cannot": (
        {"binaries": "hex", "times": "connect", "decimals": "string"},
        "b bytea, t timestamp, n numeric(6,2)",
        [event("c", {"b": "00ff", "t": 1500, "n": "1234"})],
        ["\\x00ff|1970-01-01 00:00:01.5|1234.00"],
    ),
    "unchanged values of every shape are kept": (
        {},
        "id int PRIMARY KEY, j jsonb, t text[], n int8[]",
        [
            event("c", {"id": 1, "j": "[1]", "t": ["a"], "n": [5]}),
            event("u", {"id": 1, "j": UNCHANGED, "t": [UNCHANGED], "n": list(UNCHANGED.encode())}),
        ],
        ["1|[1]|{a}|{5}"],
    ),
    "unchanged values survive changes of key": (
        {},
        KEYED,
        [
            at(1, event("c", {"id": 1, "v": "one"})),
            at(2, event("c", {"id": 2, "v": "two"})),
            at(3, event("d", before={"id": 1})),
            ({"id": 1}, None),
            at(3, event("c", {"id": 11, "v": UNCHANGED})),
            at(4, event("d", before={"id": 2})),
            at(4, event("c", {"id": 12, "v": UNCHANGED})),
        ],
        ["11|one", "12|two"],
    ),
    "NULL stays NULL where the schema has a default": (
        {},
        "v text DEFAULT 'x'",
        [
            {
                "schema": {"fields": [{"field": "after", "fields": [{"field": "v", "default": "x"}]}]},
                "payload": event("c", {"v": None}),
            }
        ],
        [""],
    ),
}


@pytest.mark.parametrize("claim", CASES)
def test_applied(module_node, claim):
    options, columns, messages, rows = CASES[claim]
    assert_prints(module_node, load(module_node, columns, messages, **options), rows)


FIRST = {
    "debezium": at(1, event("c", {"id": 1, "v": "a"})),
    "json": {"id": 1, "v": "a"},
    "maxwell": maxwell("insert", {"id": 1, "v": "a"}),
    "canal": canal("INSERT", [{"id": "1", "v": "a"}]),
}


@pytest.mark.parametrize(
    ("format_", "bad", "cause"),
    [
        ("debezium", at(2, event("c", {"id": 2, "v": UNCHANGED})), "no stored row has it"),
        ("json", {"id": "two"}, 'column "id": invalid input syntax'),
        ("maxwell", FIRST["debezium"], 'no "type"'),
        ("maxwell", FIRST["canal"], "not Maxwell's"),
        ("maxwell", maxwell("insert", {"id": 2}, "other"), "more than one table"),
        ("canal", FIRST["maxwell"], "not Canal's"),
        ("canal", canal("UPDATE", [{"id": "2"}], []), 'fewer rows in "old"'),
        ("canal", canal("INSERT", [{"id": "2", "v": "b"}, {"id": "x", "v": "c"}]), 'column "id"'),
    ],
)
def test_a_bad_message_changes_nothing(module_node, format_, bad, cause):
    table = load(module_node, KEYED, [FIRST[format_], bad], format=format_)
    module_node.wait_for_log(f'topic "{table}" partition 0 offset 1: .*{cause}')
    wait_for_rows(module_node, f"SELECT * FROM {table}", [(1, "a")])


def test_options_survive_a_restart(node):
    options = {"format": "maxwell", "source_table": "t", "binaries": "hex", "times": "connect"}
    table = load(node, "b bytea, t time", [], **options)
    node.restart()
    feed(node, table, [maxwell("insert", {"b": "00ff", "t": 1500}, name) for name in ("t", "other")])
    assert_prints(node, table, ["\\x00ff|00:00:01.5"])


def replay(lines, key, table):
    """The rows that Maxwell's or Canal's messages leave, worked out independently."""
    rows = {}
    for message in map(json.loads, lines):
        batch = message["data"] if isinstance(message["data"], list) else [message["data"]]
        olds = message.get("old") or {}
        for place, row in enumerate(batch if message["data"] and table in (None, message["table"]) else []):
            old = olds[place] if isinstance(olds, list) else olds
            rows.pop((old or {}).get(key, row[key]), None)
            if message["type"].lower() != "delete":
                rows[row[key]] = row
    return rows.values()


PRODUCTS = "id int PRIMARY KEY, name text, description text, weight numeric"


@pytest.mark.parametrize(
    ("name", "columns", "source_table"),
    [
        ("flink/maxwell-data.txt", PRODUCTS, None),
        ("flink/canal-data.txt", PRODUCTS, None),
        ("flink/canal-data-filter-table.txt", PRODUCTS, "product"),
        ("flink/canal-data-filter-table.txt", "order_number int PRIMARY KEY, order_date date", "orders"),
        ("seatunnel/maxwell_data.txt", PRODUCTS, None),
        ("seatunnel/canal_data.txt", PRODUCTS, None),
        ("risingwave/maxwell_json.1", "id int PRIMARY KEY, is_adult int2, birthday timestamp", None),
        ("risingwave/cannal_json.1", "id int PRIMARY KEY, balance numeric(10,2), reg_time timestamp", None),
        ("risingwave/canal_json_double_field.1", "v1 int PRIMARY KEY, v2 int", None),
    ],
)
def test_other_projects_events(module_node, name, columns, source_table):
    lines, names = sample(name).splitlines(), [column.split()[0] for column in columns.split(", ")]
    options = {"format": "maxwell" if "maxwell" in name else "canal"}
    options |= {"source_table": source_table} if source_table else {}
    assert replay(lines[:-1], names[0], source_table)
    for part in (lines[:-1], lines):
        rows = replay(part, names[0], source_table)
        expected = ["|".join("" if row[n] is None else str(row[n]) for n in names) for row in rows]
        assert_prints(module_node, load(module_node, columns, part, **options), expected)


def test_samples_of_times_arrays_and_bits(module_node):
    columns = "time_column time, timetz_column timetz, int2_array_column int2[], bool_array_column bool[]"
    table = load(module_node, columns, [json.loads(sample("spiceai/all_types.json"))])
    assert_prints(module_node, table, ["11:12:51.219026|02:12:51.219026+00|{1,2}|{t,f}"])
    columns = "f_bit64 text, f_time time, f_json jsonb, f_year int2"
    table = load(module_node, columns, sample("seatunnel/debezium_data.txt").splitlines()[:1])
    assert_prints(module_node, table, ["01" * 32 + '|14:30:00|{"key": "value"}|2022'])
