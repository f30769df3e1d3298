"""Jobs into Hudi, up to the call of Spark. tests/extended/test_hudi.py has the real one."""

import signal
from pathlib import Path

import pytest
from cloning import Background, config, ectype, run_job, write_job
from harness import wait_until


@pytest.fixture(scope="module")
def source(module_postgres):
    module_postgres.execute("""
        CREATE TABLE t (id int PRIMARY KEY, "2nd name" text, price numeric(5,2), photo bytea);
        INSERT INTO t VALUES (1, 'a', 1), (2, '', 'NaN');
        CREATE TABLE twins ("a b" int, "A-b" int);
        CREATE TABLE marked (_hoodie_is_deleted bool)""")
    return module_postgres


@pytest.fixture
def job(source, tmp_path):
    return {
        "sourceConfig": config(source),
        "cloneConfig": {"dataSourceEnum": "hudi"},
        "sourceTableNames": ["t"],
        "cloneTableNames": ["u"],
        "hdfsCloneDataPath": f"file://{tmp_path}/lake/",
        "sparkCustomCommand": "true --conf password=s3cret \\\n",
    }


def test_a_dry_run_shows_the_table(job, tmp_path):
    done = ectype("clone", write_job(tmp_path, **job), "--dry-run")
    assert done.stdout.splitlines()[1:] == [
        "CREATE TABLE `u` (",
        "    `id` int,",
        "    `_2nd_name` string,",
        "    `price` decimal(5,2),",
        "    `photo` binary,",
        "    `_hoodie_date` string",
        ") USING hudi",
        "PARTITIONED BY (_hoodie_date)",
        "TBLPROPERTIES (type = 'mor', primaryKey = 'id')",
        f"LOCATION 'file://{tmp_path}/lake';",
    ]
    assert "its name becomes _2nd_name" in done.stderr and not (tmp_path / "temp").exists()


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"sparkCustomCommand": None}, 2, '"sparkCustomCommand" is missing'),
        ({"hdfsCloneDataPath": "hdfs:///"}, 2, "must be a folder below the root"),
        ({"hdfsCloneDataPath": "lake"}, 2, "must be a folder below the root"),
        ({"hdfsCloneDataPath": "/lake/.."}, 2, "must not have . or .."),
        ({"hdfsCloneDataPath": "hdfs://me:s3cret@127.0.0.1/lake"}, 2, "must not hold a password"),
        ({"hdfsCloneDataPath": "/lake/*"}, 2, "must not have any of"),
        ({"hoodieTableType": "cow"}, 2, '"hoodieTableType" must be'),
        ({"csvSaveInHDFS": True}, 2, '"hdfsSourceDataDir" is missing'),
        ({"sourceTableNames": ["t", "t"], "cloneTableNames": ["u", "../v"]}, 2, "cannot be that of a folder"),
        ({"primaryKey": "id, nothing"}, 2, 'names a column "nothing"'),
        ({"partitionKey": "id,price"}, 2, "multiPartitionKeys"),
        ({"partitionKey": "photo"}, 2, "cannot make a key of bytes"),
        ({"sourceTableNames": ["twins"]}, 2, "would have the same name"),
        ({"sourceTableNames": ["marked"]}, 2, "Hudi keeps for itself"),
        ({"primaryKey": "id,2nd name"}, 1, "row (id)=(2): Hudi takes no key that is NULL or empty"),
        ({"createTableInClone": False}, 1, 'row (id)=(2): column "price" has a value'),
        ({}, 1, "ended with status 0 and no outcome"),
        ({"sparkCustomCommand": "./no-spark-here"}, 1, "ended with status 127"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_hudi_cannot_take(job, tmp_path, change, status, cause):
    log = run_job(tmp_path, status, **job | change)
    assert cause in log and "s3cret" not in log
    assert not list(tmp_path.glob("temp/*/rows*")) and (status == 1 or not (tmp_path / "temp").exists())


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_spark_ends_with_the_job(job, tmp_path, how):
    pid_file = tmp_path / "pid"
    job["sparkCustomCommand"] = f"sh -c 'echo $$ >{pid_file}; exec sleep 300'"
    with Background(tmp_path, "clone", write_job(tmp_path, **job)) as running:
        pid = running.wait_for(lambda: pid_file.exists() and pid_file.read_text().strip(), "the command")
        assert "another job is writing" in run_job(tmp_path, 1, **job)
        assert running.stop(how) == (1 if how == signal.SIGTERM else -how)
    wait_until(lambda: not Path(f"/proc/{pid}/cwd").exists(), "the command's end")
