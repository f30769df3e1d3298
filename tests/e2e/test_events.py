"""What events do to tables, through the embedded log; and `ectype feed`."""

import concurrent.futures
import datetime
import decimal
import itertools
import json
import os
import random
import shutil
import subprocess

import pytest
from events import Account, assert_accounts, event, feed, random_changes, sample, wait_for_rows
from harness import BINARY, ROOT, run

SEED = int(os.environ.get("ECTYPE_SEED", "1"))
KEYED, KEYLESS = "id int PRIMARY KEY, v text", "id int, v text"
UNCHANGED = "__debezium_unavailable_value"
table_names = (f"t{number}" for number in itertools.count())


def row(number, value="a"):
    return {"id": number, "v": value}


def create(number, value="a"):
    return event("c", row(number, value))


def load(node, columns, messages, options=""):
    """Feeds a new topic and declares a table of the same name."""
    name = next(table_names)
    feed(node, name, messages)
    node.execute(f"CREATE TABLE {name} ({columns}) WITH (topic = '{name}'{options})")
    return name


APPLIED = {
    "a repeated snapshot row is an upsert": (KEYED, [create(1), event("r", row(1, "b"))], [(1, "b")]),
    "an update may come first": (KEYED, [event("u", row(1))], [(1, "a")]),
    "an update may change the key": (KEYED, [create(1), event("u", row(2), row(1))], [(2, "a")]),
    "a delete takes its key from before": (KEYED, [create(1), event("d", before={"id": 1})], []),
    "a delete takes its key from the message": (KEYED, [create(1), ({"id": 1}, event("d"))], []),
    "a delete of nothing does nothing": (KEYED, [create(1), ({"id": 2}, event("d"))], [(1, "a")]),
    "a tombstone alone deletes": (KEYED, [create(1), ({"id": 1}, None)], []),
    "a tombstone may be wrapped": (
        KEYED,
        [create(1), ({"schema": None, "payload": {"id": 1}}, {"schema": None, "payload": None})],
        [],
    ),
    "a key may be a lone value": (KEYED, [create(1), ("1", None)], []),
    "a key that is not JSON is not needed": (KEYED, [("****", event("u", row(1)))], [(1, "a")]),
    "a key may have columns named like the wrapper": (
        "schema text, payload text, PRIMARY KEY (schema, payload)",
        [event("c", {"schema": "a", "payload": "b"}), ({"schema": "a", "payload": "b"}, None)],
        [],
    ),
    "a truncate empties the table in order": (KEYED, [create(1), event("t"), create(2)], [(2, "a")]),
    "a message is passed over": (KEYED, [event("m"), create(1)], [(1, "a")]),
    "an unchanged value is kept": (
        KEYED + ", b bytea, n int",
        [
            event("c", row(1, "long" * 5000) | {"b": "AP8=", "n": 1}),
            event("u", row(1, UNCHANGED) | {"b": "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==", "n": 2}),
        ],
        [(1, "long" * 5000, b"\0\xff", 2)],
    ),
    "names may differ in case": (KEYED, [event("c", {"V": "a", "ID": 1})], [(1, "a")]),
    "an exact name wins": (KEYED, [event("c", {"V": "b", "id": 1, "v": "a"})], [(1, "a")]),
    "without a key, equal rows count": (
        KEYLESS,
        [create(1), create(1), create(1), event("d", before=row(1)), ({"id": 1}, None)],
        [(1, "a"), (1, "a")],
    ),
    "without a key, before finds the row": (
        KEYLESS,
        [create(1, None), create(2), event("u", row(3, UNCHANGED), row(1, None))],
        [(2, "a"), (3, None)],
    ),
}


@pytest.mark.parametrize("claim", APPLIED)
def test_applied(module_node, claim):
    columns, messages, rows = APPLIED[claim]
    table = load(module_node, columns, messages)
    wait_for_rows(module_node, f"SELECT * FROM {table} ORDER BY 1", rows)
    assert f'topic "{table}" partition' not in module_node.log


REFUSED = [
    (KEYED, {"id": 2}, 'no "op"'),
    (KEYED, event("x", row(2)), "none of r, c, u"),
    (KEYED, event("c"), 'no "after"'),
    (KEYED, event("c", [2]), "not an object"),
    (KEYED, create("two"), 'column "id": cannot read a string as type integer'),
    (KEYED, create(2**31), "out of range"),
    (KEYED, create(None), "not-null"),
    (KEYED, create(2, "\0"), 'column "v"'),
    (KEYED, event("c", {"v": "a"}), 'no field "id"'),
    (KEYED, event("d"), "does not give the primary key"),
    (KEYED, ({"other": 1}, None), "does not give the primary key"),
    (KEYED, ({"other": 1}, event("u", row(1))), "does not give the primary key"),
    (KEYED, event("u", row(2, UNCHANGED)), "no stored row has it"),
    (KEYED, event("u", row(2, 5), row(1)), 'column "v"'),
    (KEYED + " DEFAULT 'x'", event("c", {"id": 2}), 'no field "v"'),
    (KEYLESS, event("u", row(2)), 'no "before"'),
    (KEYLESS, event("d", before=row(2)), "no stored row matches"),
    (KEYLESS, event("c", {"other": 1}), "none of the table's columns"),
]


@pytest.mark.parametrize(("columns", "bad", "cause"), REFUSED)
def test_a_bad_event_stops_its_table_after_the_events_before_it(module_node, columns, bad, cause):
    table = load(module_node, columns, [create(1), bad, create(3)])
    module_node.wait_for_log(f'stopped at topic "{table}" partition 0 offset 1: .*{cause}')
    wait_for_rows(module_node, f"SELECT * FROM {table}", [(1, "a")])
    assert module_node.log.count(f'topic "{table}" partition') == 1


def test_a_stopped_table_holds_up_no_other_and_can_be_declared_anew(node):
    node.execute("CREATE TABLE narrow (id smallint PRIMARY KEY) WITH (topic = 'shared')")
    node.execute("CREATE TABLE wide (id int PRIMARY KEY) WITH (topic = 'shared')")
    feed(node, "shared", [create(1), create(70000), create(2)])
    wait_for_rows(node, "SELECT id FROM wide ORDER BY id", [(1,), (2,), (70000,)])
    assert node.execute("SELECT id FROM narrow") == [(1,)]
    node.execute("DROP TABLE narrow")
    node.execute("CREATE TABLE narrow (id int PRIMARY KEY) WITH (topic = 'shared')")
    wait_for_rows(node, "SELECT count(*) FROM narrow", [(3,)])


def test_columns_that_come_and_go_are_reported(module_node):
    table = load(module_node, KEYED, [event("c", {"id": 1}), event("c", row(2) | {"added": 1})])
    wait_for_rows(module_node, f"SELECT * FROM {table} ORDER BY id", [(1, None), (2, "a")])
    module_node.wait_for_log(f'{table}": an event has no field "v"')
    module_node.wait_for_log(f'{table}" leaves out fields of its events, such as "added"')


@pytest.mark.parametrize(("mode", "value"), [("string", "1234.00"), ("precise", "-26588.24")])
def test_a_table_can_say_how_decimals_are_written(module_node, mode, value):
    table = load(module_node, "v numeric(10,2)", [event("c", {"v": "1234"})], f", decimals = '{mode}'")
    wait_for_rows(module_node, f"SELECT v FROM {table}", [(decimal.Decimal(value),)])


def test_random_changes_survive_a_kill(node):
    rng, model = random.Random(SEED), {}
    node.execute(f"CREATE TABLE accounts ({Account.COLUMNS}) WITH (topic = 'a')")
    node.execute("CREATE INDEX ON accounts (branch DESC)")
    feed(node, "a", random_changes(rng, model, 3000))
    assert_accounts(node, "accounts", model)
    node.kill()
    feed(node, "a", random_changes(rng, model, 1000))
    assert node.start().execute("SELECT count(*) FROM accounts") == [(len(model),)]
    assert_accounts(node, "accounts", model)


def test_ingest_pauses_when_memory_is_full_and_loses_nothing(start_node):
    node, count = start_node("--memory", "32MB"), 9000
    node.execute(f"CREATE TABLE ballast ({KEYED})")
    node.copy("ballast", [(number, "b" * 2000) for number in range(count)])
    node.execute(f"CREATE TABLE t ({KEYLESS}) WITH (topic = 't')")
    feed(node, "t", [create(number, "x" * 2000) for number in range(count)])
    node.wait_for_log("ingest is paused")
    [(held, highest)] = node.execute("SELECT count(*), max(id) FROM t")
    assert 0 < held == highest + 1 < count
    node.execute("DROP TABLE ballast")
    wait_for_rows(node, "SELECT count(*), sum(id) FROM t", [(count, sum(range(count)))])
    node.wait_for_log("ingest has resumed")


PRODUCTS = "id int PRIMARY KEY, name text, description text, weight float8"
CUSTOMERS = "id int PRIMARY KEY, first_name text, last_name text, email text"


@pytest.mark.parametrize("with_key", [True, False])
@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("flink/debezium-data-schema-exclude.txt", PRODUCTS),
        ("flink/debezium-data-schema-include.txt", PRODUCTS),
        ("flink/debezium-postgres-data-schema-exclude.txt", PRODUCTS),
        ("flink/debezium-postgres-data-schema-include.txt", PRODUCTS),
        ("risingwave/debezium_log.1", CUSTOMERS),
        ("risingwave/debezium_log_no_schema_field.1", CUSTOMERS),
    ],
)
def test_other_projects_events(module_node, name, columns, with_key):
    lines, model = sample(name).splitlines(), {}
    for change in (json.loads(line).get("payload") or json.loads(line) for line in lines):
        model.pop((change["before"] or {}).get("id"), None)
        if change["after"]:
            model[change["after"]["id"]] = tuple(change["after"].values())
    table = load(module_node, columns if with_key else columns.replace(" PRIMARY KEY", ""), lines)
    wait_for_rows(module_node, f"SELECT * FROM {table} ORDER BY id", sorted(model.values()))


def test_a_sample_delete_with_no_key_at_all_is_refused(module_node):
    table = load(
        module_node, PRODUCTS, sample("flink/debezium-postgres-data-replica-identity.txt").splitlines()
    )
    module_node.wait_for_log(f'topic "{table}" partition 0 offset 15: .*primary key')
    wait_for_rows(module_node, f"SELECT weight FROM {table} WHERE id = 111", [(5.17,)])


def test_samples_of_many_types(module_node):
    lines = [json.dumps(json.loads(sample("spiceai/all_types.json")))]
    columns = "numeric_column numeric, timestamp_column timestamp, date_column date, bool_column bool"
    table = load(module_node, columns + ", timestamptz_column timestamptz, uuid_column uuid", lines)
    wait_for_rows(module_node, f"SELECT count(*) FROM {table}", [(1,)])
    assert module_node.psql(f"SELECT * FROM {table}") == (
        "6.000000000|2024-06-26 11:12:51.219026|2024-06-26|t|2024-06-26 02:12:51.219026+00|"
        "86f701e6-f8f8-4dc4-8cbd-ed84280b5b84"
    )
    columns = (
        "id int PRIMARY KEY, f_blob bytea, f_bigint_unsigned numeric(20), f_datetime timestamp, f_enum text"
    )
    table = load(module_node, columns, sample("seatunnel/debezium_data.txt").splitlines())
    expected = (3, b"hello", 987654321, datetime.datetime(2022, 4, 27, 14, 30), "enum2")
    wait_for_rows(module_node, f"SELECT * FROM {table} WHERE id = 3", [expected])

    columns = "l_orderkey int, l_linenumber int, l_tax numeric(4,2), PRIMARY KEY (l_orderkey, l_linenumber)"
    lines = sample("risingwave/debezium_ignore_case_json.1").splitlines()
    lines[-1] = lines[-1].replace('"snapshot":"true"', '"snapshot":"last"')  # The sample is cut short.
    table = load(module_node, columns, lines)
    wait_for_rows(module_node, f"SELECT count(*), sum(l_tax) FROM {table}", [(3, decimal.Decimal("0.12"))])

    messages = [tuple(line.split("^", 1)) for line in sample("risingwave/debezium_mess_key.1").splitlines()]
    table = load(module_node, "order_id int PRIMARY KEY, product_id int", messages)
    wait_for_rows(module_node, f"SELECT * FROM {table} ORDER BY 1", [(1, 3), (2, 2), (3, 2)])


def test_feed_reads_files_as_editors_save_them(node, tmp_path):
    one, two, three = (json.dumps(create(number)) for number in (1, 2, 3))
    text = f'\ufeff{one}\r\n\r\n\t{two}\t\r\nnull\t{three}\r\n{{"id":2}}\t\r\n{{"id":3}}\tnull'
    (tmp_path / "events").write_bytes(text.encode())
    assert (
        run(BINARY, "feed", "--data", node.data, "t", tmp_path / "events").stdout
        == "appended 5 events to t\n"
    )
    node.execute(f"CREATE TABLE t ({KEYED}) WITH (topic = 't')")
    wait_for_rows(node, "SELECT id FROM t", [(1,)])


def test_feed_takes_all_of_a_file_or_none_and_says_how_much_of_a_pipe(node, tmp_path):
    text = f"{json.dumps(create(1))}\n{{oops\n{json.dumps(create(2))}\n"
    (tmp_path / "events").write_text(text)
    for source, appended in [(tmp_path / "events", "0 events"), ("-", "1 event ")]:
        done = run(BINARY, "feed", "t", source, "--data", node.data, stdin=text, check=False)
        assert done.returncode == 1
        assert "line 2: invalid JSON" in done.stderr
        assert f"appended {appended}" in done.stderr
    node.execute(f"CREATE TABLE t ({KEYLESS}) WITH (topic = 't')")
    wait_for_rows(node, "SELECT id FROM t", [(1,)])


@pytest.mark.parametrize(
    ("arguments", "status"), [([], 2), (["a", "b", "c"], 2), (["../t"], 1), (["t", "none"], 1)]
)
def test_feed_refuses_bad_arguments(tmp_path, arguments, status):
    assert run(BINARY, "feed", "--data", tmp_path / "data", *arguments, check=False).returncode == status
    assert not (tmp_path / "data").exists()


def test_feed_passes_on_events_while_its_input_stays_open(node):
    node.execute(f"CREATE TABLE t ({KEYED}) WITH (topic = 't')")
    with subprocess.Popen(
        [BINARY, "feed", "t", "--data", node.data], stdin=subprocess.PIPE, text=True
    ) as feeder:
        for number in (1, 2):
            print(json.dumps(create(number)), file=feeder.stdin, flush=True)
            wait_for_rows(node, "SELECT max(id) FROM t", [(number,)])
    assert feeder.returncode == 0


def test_feeders_take_turns(node):
    node.execute(f"CREATE TABLE t ({KEYLESS}) WITH (topic = 't')")
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: feed(node, "t", [create(number, "x" * 500)] * 2000), range(8)))
    wait_for_rows(node, "SELECT id, count(*) FROM t GROUP BY id ORDER BY id", [(n, 2000) for n in range(8)])


def test_a_torn_topic_is_mended_and_a_damaged_one_is_reported(node):
    node.execute(f"CREATE TABLE t ({KEYED}) WITH (topic = 't')")
    node.stop()
    for number in (1, 2):
        feed(node, "t", [create(number)])
    [path] = (node.data / "topics/t").iterdir()
    path.write_bytes(path.read_bytes()[:-3])
    assert node.start().execute("SELECT id FROM t") == [(1,)]
    feed(node, "t", [create(3, "marked")])
    feed(node, "t", [create(4)])
    wait_for_rows(node, "SELECT id FROM t ORDER BY id", [(1,), (3,), (4,)])

    node.stop()
    shutil.rmtree(node.data / "checkpoints")
    path.write_bytes(path.read_bytes().replace(b"marked", b"marred"))
    node.start().wait_for_log("partition 0 offset 1: .* is damaged")
    assert node.execute("SELECT id FROM t") == [(1,)]
    assert "is damaged" in run(BINARY, "feed", "t", "--data", node.data, stdin="{}", check=False).stderr


def test_demo():
    shown = run(ROOT / "scripts/demo", env={"DEMO_ECTYPE": str(BINARY)}).stdout
    totals = [line.split("|")[-1].strip() for line in shown.splitlines() if line.startswith(" Lisbon")]
    assert totals == ["164.50", "189.50", "64.00"]
    assert "psql " in shown
