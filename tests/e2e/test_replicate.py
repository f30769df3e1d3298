"""`ectype replicate` and `housekeep`, between PostgreSQL, folders and a node. tests/extended has S3, HDFS,
Kafka and the kills."""

import json
import os

import pytest
from cloning import AWKWARD_TABLE, dump, ectype, make_awkward_table, node_url
from replicating import ORDERS, Folder, Job, check_modes, ids_of, table


@pytest.fixture
def lake(tmp_path):
    return Folder(tmp_path / "lake")


@pytest.fixture
def job(postgres, lake, tmp_path):
    postgres.execute(ORDERS)
    return Job(tmp_path, postgres.url, lake)


@pytest.mark.parametrize("keys", [[], ["day", "region"]])
def test_the_four_modes(postgres, lake, tmp_path, keys):
    check_modes(postgres, tmp_path, lake, Folder(tmp_path / "mirror"), keys)


def test_every_type_comes_back_from_a_store(postgres, lake, node, tmp_path):
    make_awkward_table(postgres)
    postgres.execute("CREATE TABLE lone AS VALUES (''), ('\\.'), (NULL)")
    name, copy = AWKWARD_TABLE[1:-1].replace('""', '"'), Folder(tmp_path / "copy")
    Job(tmp_path, postgres.url, lake).run(table(name, partition_keys=["c11 é`]"]), table("lone"))
    Job(tmp_path, lake, copy).run(table(name), table("lone"))
    back = {"database-name": "back"}
    Job(tmp_path, copy, postgres.url).run(table(name, replica=back), table("lone", replica=back))
    Job(tmp_path, copy, node_url(node)).run(table(name), table("lone"), flags=["--allow-lossy"])
    for each in AWKWARD_TABLE, "lone":
        assert dump(postgres, f"back.{each}") == dump(node, each) == dump(postgres, each)

    postgres.execute(f"CREATE TABLE by_copy (LIKE {AWKWARD_TABLE})")
    for key in copy.data_keys("public/Odd%20%22Table%22"):
        with (
            postgres.connect() as connection,
            connection.cursor().copy("COPY by_copy FROM STDIN CSV HEADER") as load,
        ):
            load.write(copy.read(key))
    assert dump(postgres, "by_copy") == dump(postgres, AWKWARD_TABLE)


def test_filters_limits_changes_and_deletes(job, postgres, lake):
    def modified(strategy="UPSERT", **source):
        job.run(table(strategy=strategy, partition_keys=["day", "region"], **source))
        return [f"{day[-1]}{region}" for day, region in job.events[-1]["modifiedPartitions"]]

    assert modified(partition_filter="day > '2027-01-01'") == [] and lake.partitions() == {}
    assert modified(partition_filter="NOT (day <> '2026-1-2') and region in ('us', \"x\")") == ["2us"]
    assert job.events[-1]["partitionKeys"] == {"day": "date", "region": "text"}
    assert modified(generate_partition_filter=True, partition_limit=3) == ["2eu", "3eu", "3us"]
    assert modified(generate_partition_filter=True) == ["1eu", "1us"]
    postgres.execute("UPDATE orders SET total = total; UPDATE orders SET total = 0 WHERE id = 3")
    assert modified(generate_partition_filter=True) == ["1us"]
    postgres.execute("DELETE FROM orders WHERE day = '2026-01-03'")
    assert modified(generate_partition_filter=True) == [] and len(lake.partitions()) == 6
    assert modified("PROPAGATE_DELETES", partition_limit=1) == ["2us"] and lake.ids() == ids_of(postgres)

    postgres.execute("DROP TABLE orders")
    job.run(status=1)
    job.run(table("typo", strategy="PROPAGATE_DELETES", replica={"table-name": "orders"}), status=1)
    for _ in range(2):
        job.run(table(strategy="PROPAGATE_DELETES"))
    job.housekeep()
    assert lake.manifest()["dropped"] and lake.files() == ["_ectype", *lake.manifests()]


def test_a_dry_run_changes_nothing(job, lake):
    said = job.run(
        table(partition_keys=["day"], partition_limit=2),
        table(replica={"table-name": "o"}),
        flags=["--dry-run"],
    )
    assert "would run FULL by streaming, about 8 rows, 2 of 3 partitions" in said
    assert not lake.path.exists() and not job.events_path.exists()


def test_housekeeping_takes_only_what_has_expired_and_is_the_replicas(job, lake, tmp_path):
    job.run()
    job.run()
    abandoned = "public/orders/ctt-20200101T000000.000Z-aaaaaaaa/part-00000-00000.csv"
    lake.write(abandoned, b"id\n")
    os.utime(lake.path / abandoned, (0, 0))
    lake.write("public/orders/notes/mine.csv", b"id\n")
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/kept").touch()
    (lake.path / abandoned).with_name("link").symlink_to(tmp_path / "outside")
    before = lake.files()
    assert "would remove 4 files" in job.housekeep(flags=["--dry-run"]) and lake.files() == before
    job.housekeep(expiry="PT1H")
    assert set(before) - set(lake.files()) == {abandoned}
    job.housekeep()
    assert lake.orphans() == ["public/orders/notes/mine.csv"] and (tmp_path / "outside/kept").exists()
    assert len(list((lake.path / "public/orders").glob("ct*"))) == 1


def test_dropping_a_mirror_deletes_no_data(job, lake, postgres, tmp_path):
    job.run(table(partition_keys=["day"]))
    mirror, gone = Folder(tmp_path / "mirror"), table(mode="METADATA_MIRROR", strategy="PROPAGATE_DELETES")
    mirroring, data = Job(tmp_path, lake, mirror), lake.data_keys()
    mirroring.run(gone)
    (lake.path / lake.manifests()[0]).unlink()
    assert "dropped" in mirroring.run(gone)
    mirroring.housekeep(gone)
    assert set(data) < set(lake.files()) and len(mirror.manifests()) == 1

    job.run(table(mode="METADATA_MIRROR", replica={"table-name": "pointer"}))
    said = ectype("clone", lake.url, f"file://{tmp_path}/csv", status=1).stderr
    assert f"its rows are in postgres://127.0.0.1:{postgres.port}" in said


def test_names_and_values_stay_inside_the_replica(postgres, lake, tmp_path):
    values = ["..", "../../x", "/", "", None, "__HIVE_DEFAULT_PARTITION__", "é" * 400, "é" * 401]
    postgres.execute('CREATE TABLE ".." (id int, "../k" text)')
    postgres.copy('".."', enumerate(values))
    Job(tmp_path, postgres.url, lake).run(
        table("..", partition_keys=["../k"], replica={"database-name": "../.."})
    )
    folder = "%2E.%2F../%2E."
    assert set(lake.partitions(folder)) == {(value,) for value in values}
    assert lake.files() == sorted(["_ectype", *lake.manifests(folder), *lake.data_keys(folder)])
    assert {key.count("/") for key in lake.data_keys(folder)} == {4} and lake.ids(folder) == list(range(8))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["events.jsonl", "job.yml", "lake"]


def test_what_replication_did_not_make_is_not_overwritten(job, postgres, lake, node, tmp_path):
    lake.write("public/theirs/data.csv", b"id\n")
    own = Folder(tmp_path / "own")
    tables = [
        table(mode="FULL_OVERWRITE", replica={"table-name": "theirs"}),
        table(replica={"table-location": own.url}),
        table(replica={"table-name": "second", "table-location": own.url}),
        table("missing"),
    ]
    assert job.run(*tables, status=3).count("ectype did not make what is there") == 2
    assert [event["type"] for event in job.events[1::2]] == ["FAILURE", "SUCCESS", "FAILURE", "FAILURE"]
    job.housekeep(*tables, status=3)
    assert lake.read("public/theirs/data.csv") and len(own.files()) == 2
    ectype("verify", lake.url, postgres.url)

    node.execute("CREATE TABLE orders (id int)")
    for server, url in (postgres, postgres.url), (node, node_url(node)):
        back = Job(tmp_path, lake, url)
        assert "replication did not make" in back.run(table(mode="FULL_OVERWRITE"), status=1)
        for _ in range(2):
            back.run(table(replica={"table-name": "twin"}))
        assert ids_of(server, "twin") == ids_of(postgres)
        assert server.execute("SELECT count(*) FROM pg_indexes WHERE tablename = 'twin'") == [(2,)]
        assert server.execute("SELECT indexname FROM pg_indexes WHERE indexname = 'twin_pkey'")
    node.kill()
    assert ids_of(node.start(), "twin") == ids_of(postgres)


def test_damage_is_caught_and_the_replica_stays(job, postgres, lake, tmp_path):
    job.run()
    copy = Folder(tmp_path / "copy")
    onward = [Job(tmp_path, lake, copy), Job(tmp_path, lake, f"{postgres.url}?schema=back")]
    for each in onward:
        each.run()
    [key], manifest = lake.data_keys(), lake.manifests()[0]
    data, text = lake.read(key), lake.read(manifest)
    for damaged in data.replace(b"eu", b"ev", 1), data.replace(b"\n1,", b"\nx,"), data[:-9], data + b"\n":
        lake.write(key, damaged)
        assert all("checksum does not match" in each.run(status=1) for each in onward)
    assert copy.ids() == ids_of(postgres, "back.orders") == ids_of(postgres)
    for damaged, cause in (
        (text.replace(b'"rows": 12', b'"rows": 13'), "checksum does not match"),
        (text.replace(b'"version": 1', b'"version": 2'), "not of version 1"),
        (text[:-20], "damaged"),
    ):
        lake.write(manifest, damaged)
        assert cause in ectype("verify", lake.url, postgres.url, status=1).stderr


def test_a_node_is_a_source_of_one_snapshot_with_its_position(postgres, start_node, lake, tmp_path):
    postgres.execute(ORDERS)
    node, other = start_node("--source", postgres.url, "--source-slot", "replicated"), start_node()
    postgres.execute("DELETE FROM orders WHERE id = 5")
    [(position,)] = postgres.execute("SELECT pg_current_wal_insert_lsn()::text")
    node.psql(f"SET ectype.position_timeout = '60s'; SET ectype.min_position = '{position}'; SELECT 1")
    Job(tmp_path, node_url(node), lake).run(table(partition_keys=["day"]))
    stored = lake.manifest()["properties"]["position"]
    assert postgres.execute("SELECT %s::pg_lsn >= %s", [stored, position]) == [(True,)]
    ectype("clone", lake.url, node_url(other))
    ectype("verify", node_url(other), node_url(node))
    assert ids_of(other) == ids_of(postgres)
    postgres.execute("DELETE FROM orders WHERE id = 6")
    Job(tmp_path, postgres.url, lake).run(table(partition_keys=["day"], partition_limit=1))
    assert "position" not in lake.manifest()["properties"]
    node.stop()
    ectype("slots", postgres.url, "--drop", "replicated")


JOB = """\
source-catalog: {uri: "postgres://u:secret@127.0.0.1:1/shop"}
replica-catalog: {uri: "file://LAKE"}
copier-options: {max-parallel: 2}
housekeeping: {expired-path-duration: P3D}
table-replications:
  - replication-mode: FULL
    source-table:
      database-name: public
      table-name: orders
      partition-keys: [day]
"""


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("postgres:", "postgress:", 1, "unknown scheme"),
        ('"postgres://u:secret@127.0.0.1:1/shop"', "kafka://127.0.0.1:1/p", 1, "cannot be a source"),
        ("file://LAKE", "s3://Bucket", 2, "lower case"),
        ("max-parallel: 2", "max-parallel: 0", 3, "from 1 to 64"),
        ("max-parallel: 2", "copier: s3-to-s3", 3, "cannot copy"),
        ("max-parallel: 2", "s3-endpoint-uri: host", 3, "must be http"),
        ("P3D", "P1M", 4, "a duration"),
        ("FULL", "ALL", 6, "must be FULL, FULL_OVERWRITE"),
        ("      table-name: orders\n", "", 7, "needs table-name"),
        ("      table-name", "\ttable-name", 9, "invalid YAML"),
        ("[day]", "[" * 5000, 10, "nested too deeply"),
        ("[day]", "[day]\n      table-name: again", 11, "given twice"),
        ("[day]", "[day]\n      partition-limt: 1", 11, 'no key "partition-limt"'),
        ("[day]", "[day]\n      partition-filter: day > 1; DROP", 11, "needs AND or OR"),
        ("[day]", "[day]\n      partition-filter: id = 1", 11, "not a partition key"),
        ("[day]", "[day]\n    replica-table: {table-location: 'file:///none/../etc'}", 11, "has a part"),
        ("[day]", "[day]\n  - source-table: {database-name: public, table-name: orders}", 11, "both become"),
        ("[day]", "[day]\nfile-event-listener: {}", 11, "path"),
        ("[day]", "[day]\nmail-event-listener: [to]", 11, "is unknown"),
    ],
)
def test_a_wrong_job_is_refused_with_its_line(lake, tmp_path, old, new, line, cause):
    (tmp_path / "job.yml").write_text(JOB.replace(old, new).replace("LAKE", str(lake.path)))
    said = ectype("replicate", tmp_path / "job.yml", status=2).stderr
    assert f"line {line} of the job file" in said and cause in said and "secret" not in said
    assert not lake.path.exists()


def test_a_job_file_as_windows_saves_it(job, lake, postgres):
    text = JOB.replace("LAKE", str(lake.path)).replace("postgres://u:secret@127.0.0.1:1/shop", postgres.url)
    job.path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    ectype("replicate", job.path)
    assert lake.ids() == ids_of(postgres) and "@" not in json.dumps(lake.manifest()["source-uri"])
