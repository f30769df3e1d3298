"""Jobs into Hudi through a real Spark, read back by hudi-rs. Each start of Spark takes most of a minute."""

import datetime
import json
import pickle
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from cloning import AWKWARD, AWKWARD_TABLE, config, make_awkward_table, run_job
from harness import controlled_service

# It would run something if it were taken as Scala or by a shell, and match nothing if taken as a pattern.
ODD = "a \"b' `c` $(d) ${e} \\u0022 [f]{g}*é"
ODD_NAME = "a \"b' `c` $(d) $e,%20é"
REGIONS = ["north", "", None, "../../up", "a/b=c", "%2F", 'é,"\n:']
TYPES = {
    "boolean": "bool",
    "smallint": "int32",
    "integer": "int32",
    "positive": "int32",
    "bigint": "int64",
    "real": "float",
    "float4": "float",
    "double precision": "double",
    "float8": "double",
    "numeric(20,4)": "decimal128(20, 4)",
    "bytea": "binary",
    "date": "date32[day]",
    "timestamp": "timestamp[us, tz=UTC]",
    "timestamptz": "timestamp[us, tz=UTC]",
}


@pytest.fixture(scope="module")
def spark():
    with controlled_service("spark") as instance:
        yield instance


@pytest.fixture(scope="module")
def source(module_postgres):
    make_awkward_table(module_postgres)
    module_postgres.execute("""
        CREATE TABLE sales (id int PRIMARY KEY, region text, day date, price numeric(38,18), note text);
        CREATE TABLE keyless AS SELECT unnest(ARRAY[chr(65279) || 'x', 'twice', 'twice', '', NULL]) a;
        CREATE TABLE empty (id int PRIMARY KEY)""")
    price = "12345678901234567890.123456789012345678"
    module_postgres.copy(
        "sales",
        [
            (n, REGIONS[n % len(REGIONS)], f"1582-10-1{int(n == 7)}", price, f"{ODD}\r\n|{n}")
            for n in range(100)
        ],
    )
    return module_postgres


@pytest.fixture
def job(source, spark, tmp_path):
    return {
        "sourceConfig": config(source),
        "cloneConfig": {"dataSourceEnum": "HUDI", "databaseName": "lake"},
        "sourceTableNames": ["sales"],
        "cloneTableNames": ["copy"],
        "hdfsCloneDataPath": f"file://{tmp_path}/lake/t",
        "sparkCustomCommand": f"TZ=Asia/Kathmandu {spark.address} \\\n  --name 'a job'",
        "file-event-listener": {"path": str(tmp_path / "events")},
    }


def read(spark, folder):
    reader = [spark.state / "spark/venv/bin/python", Path(__file__).parent / "read_hudi.py", folder]
    return pickle.loads(subprocess.run(reader, stdout=subprocess.PIPE, check=True).stdout)


def assert_rows(table, expected):
    """repr() tells -0.0 from 0.0 and 1.0 from 1.00, and lets NaN equal itself."""

    def plain(value):
        is_instant = isinstance(value, datetime.datetime) and value.tzinfo
        return value.astimezone(datetime.UTC).replace(tzinfo=None) if is_instant else value

    found = [[row[name] for name in row if not name.startswith("_hoodie_")] for row in table["rows"]]
    ours, theirs = (sorted(repr(list(map(plain, row))) for row in rows) for rows in (found, expected))
    assert ours == theirs


def last_event(tmp_path):
    return json.loads((tmp_path / "events").read_text().splitlines()[-1])


def test_every_type_and_odd_names_in_copy_on_write(job, source, spark, tmp_path):
    job |= {"sourceTableNames": ['Odd "Table"', "keyless", "empty"], "cloneTableNames": [ODD_NAME, "k", "e"]}
    job |= {"hoodieTableType": "COPY_ON_WRITE", "nonPartition": True, "tempDirectory": str(tmp_path / ODD)}
    log = run_job(tmp_path, **job, deleteCache=True)
    assert "numeric becomes string, since it has values that Hudi cannot hold" in log
    lake = tmp_path / "lake/t"
    assert {path.name for path in lake.iterdir()} == {ODD_NAME, "k", "e"} and not list(
        (tmp_path / ODD).iterdir()
    )
    (lake / ODD_NAME).rename(lake / "odd")  # The reader takes its path as a URL.

    table = read(spark, lake / "odd")
    assert table["type"] == "COPY_ON_WRITE"
    columns = ['"select"']
    for number, name in enumerate(AWKWARD):
        column, wanted = f'"c{number} é`]"', TYPES.get(name, "string")
        assert table["columns"][f"c{number}____"] == wanted, name
        text = f"CASE WHEN {column} IS NOT NULL THEN format('%s', {column}) END"
        columns.append(text if wanted == "string" else f"{column}::float8" if wanted == "float" else column)
    assert_rows(table, source.execute(f"SELECT {', '.join(columns)} FROM {AWKWARD_TABLE}"))
    assert_rows(read(spark, lake / "k"), source.execute("TABLE keyless"))
    assert read(spark, lake / "e")["rows"] == []
    assert "partitionKeys" not in last_event(tmp_path)


def test_merge_on_read_is_partitioned_and_added_to(job, source, spark, tmp_path):
    folder, sales = tmp_path / "lake/t", source.execute("TABLE sales")
    job |= {"partitionKey": "region, day", "multiPartitionKeys": True}
    run_job(tmp_path, **job)
    table = read(spark, folder)
    assert (table["name"], table["type"]) == ("copy", "MERGE_ON_READ")
    assert_rows(table, sales)
    assert all(row["_hoodie_record_key"].removeprefix("id:") == str(row["id"]) for row in table["rows"])
    assert {len(path.relative_to(folder).parts) for path in tmp_path.rglob("*.parquet")} == {3}
    event = last_event(tmp_path)
    assert event["eventId"].startswith("ctp-") and event["replicaTableLocation"] == job["hdfsCloneDataPath"]
    assert list(event["partitionKeys"].items()) == [("region", "string"), ("day", "date")]
    assert set(map(tuple, event["modifiedPartitions"])) == {(row[1], str(row[2])) for row in sales}

    (tmp_path / "temp/more.csv").write_text('100|""|2024-02-29||"a|b"\n')
    adding = {"executeExportScript": False, "csvFileName": "more.csv", "createTableInClone": False}
    run_job(tmp_path, **job, **adding)
    assert_rows(read(spark, folder), [*sales, (100, "", datetime.date(2024, 2, 29), None, "a|b")])

    (tmp_path / "temp/more.csv").write_text("x|north|2024-02-29\n")
    types = {"id": "TEXT", "region": "TEXT", "day": "DATE"}
    columns = [{"columnName": name, "mappingDataType": kind} for name, kind in types.items()]
    custom = {"useCustomTables": True, "customTables": [{"tableName": "sales", "columns": columns}]}
    assert "has no column id of type string" in run_job(tmp_path, 1, **job, **adding, **custom)


def test_merge_on_read_without_partitions_after_a_kill_within_the_swap(job, source, spark, tmp_path):
    lake = tmp_path / "lake"
    (lake / "t.ectype-old/.hoodie").mkdir(parents=True)
    (lake / "t.ectype-old/.hoodie/hoodie.properties").write_text("old")
    (lake / "t.ectype-new/half").mkdir(parents=True)
    run_job(tmp_path, **job, nonPartition=True, primaryKey="id,day")
    table = read(spark, lake / "t")
    assert_rows(table, source.execute("TABLE sales"))
    assert table["type"] == "MERGE_ON_READ" and {row["_hoodie_partition_path"] for row in table["rows"]} == {
        ""
    }
    assert all(row["_hoodie_record_key"].startswith(f"id:{row['id']},day:") for row in table["rows"])
    assert [path.name for path in lake.iterdir()] == ["t"] and not (lake / "t/half").exists()


def download(url, folder):
    """Copies a folder from WebHDFS."""
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    folder.mkdir()
    for entry in json.load(fetch(f"{url}?op=LISTSTATUS"))["FileStatuses"]["FileStatus"]:
        child, path = f"{url}/{urllib.parse.quote(entry['pathSuffix'])}", folder / entry["pathSuffix"]
        if entry["type"] == "DIRECTORY":
            download(child, path)
        else:
            path.write_bytes(fetch(f"{child}?op=OPEN").read())


def test_copy_on_write_by_day_through_hdfs(job, source, spark, tmp_path):
    with controlled_service("hdfs") as hdfs:
        home = (hdfs.state / "hdfs/rpc_address").read_text().strip()
        job |= {
            "hdfsCloneDataPath": f"{home}/x/t/",
            "csvSaveInHDFS": True,
            "hdfsSourceDataDir": f"{home}/x/rows/",
        }
        run_job(tmp_path, **job, hoodieTableType="copy_on_write")
        download(hdfs.address.replace("hdfs", "http") + "/webhdfs/v1/x", tmp_path / "x")
    table = read(spark, tmp_path / "x/t")
    assert table["type"] == "COPY_ON_WRITE"
    assert_rows(table, source.execute("TABLE sales"))
    event = last_event(tmp_path)
    [[day]] = event["modifiedPartitions"]
    assert day in (event["startTime"][:10], event["endTime"][:10])
    assert {row["_hoodie_partition_path"] for row in table["rows"]} == {f"_hoodie_date={day}"}
    assert [len(path.read_bytes().splitlines()) for path in (tmp_path / "x/rows").iterdir()] == [100]


def test_a_failure_leaves_what_was_there(job, tmp_path):
    lake = tmp_path / "lake/t"
    old = lake / "a/.hoodie/hoodie.properties"
    old.parent.mkdir(parents=True)
    old.write_text("old")
    (lake / "b").mkdir()
    (lake / "b/letter").write_text("mine")
    job |= {"sourceTableNames": ["sales", "sales"], "cloneTableNames": ["a", "b"]}
    assert "is not empty, and is not a Hudi table" in run_job(tmp_path, 1, **job)
    assert "not a Hudi table" in last_event(tmp_path)["errorMessage"]

    # Hudi fails at the second table, whose partition's name is too long for a folder.
    (lake / "b/letter").unlink()
    job |= {
        "useCustomTables": True,
        "sourceTableNames": None,
        "executeExportScript": False,
        "customTables": [],
    }
    for name, region in ("short", "north"), ("long", "x" * 300):
        (tmp_path / f"temp/Export_from_POSTGRESQL_{name}.csv").write_text(region)
        columns = [{"columnName": "region", "mappingDataType": "TEXT"}]
        job["customTables"].append({"tableName": name, "columns": columns})
    assert "Spark failed" in run_job(tmp_path, 1, **job, partitionKey="region")
    assert sorted(lake.rglob("*")) == [lake / "a", old.parent, old, lake / "b"] and old.read_text() == "old"
