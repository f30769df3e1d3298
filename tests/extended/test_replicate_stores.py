"""Replication with MinIO and HDFS: modes, copiers, credentials, faults, kills and memory."""

import collections
import itertools
import json
import os
import signal
import subprocess
import urllib.parse

import pytest
from cloning import AWKWARD_TABLE, dump, ectype, make_awkward_table, node_url
from harness import BINARY, clean_environment, run, service
from replicating import ORDERS, Folder, Job, check_modes, ids_of, table
from stores import KEY_ID, SECRET, Bucket, HdfsFolder, forward, http_server, tcp_proxy

LARGE = (
    "CREATE TABLE orders AS SELECT n AS id, repeat(md5(n::text), 32) AS text FROM generate_series(1, {}) n"
)
IN_PARTS = LARGE.format(20_000)


@pytest.fixture(scope="module")
def minio():
    with service("minio") as url:
        yield url


@pytest.fixture(scope="module")
def hdfs():
    with service("hdfs") as url:
        yield url


@pytest.fixture(autouse=True)
def only_dummy_keys(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("HADOOP_USER_NAME", "test")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def new_store(request, tmp_path):
    numbers = itertools.count()

    def make(kind):
        if kind == "file":
            return Folder(tmp_path / f"store{next(numbers)}")
        return (Bucket if kind == "minio" else HdfsFolder)(request.getfixturevalue(kind))

    return make


@pytest.mark.parametrize("keys", [[], ["day", "region"]])
@pytest.mark.parametrize("kind", ["minio", "hdfs"])
def test_the_four_modes(postgres, new_store, tmp_path, kind, keys):
    check_modes(postgres, tmp_path, new_store(kind), new_store(kind), keys)


def test_database_to_s3_to_hdfs_to_the_cache(postgres, new_store, start_node, tmp_path):
    make_awkward_table(postgres)
    postgres.execute(ORDERS)
    name, bucket, folder, node = (
        AWKWARD_TABLE[1:-1].replace('""', '"'),
        new_store("minio"),
        new_store("hdfs"),
        start_node(),
    )
    Job(tmp_path, postgres.url, bucket).run(table(), table(name, partition_keys=["c11 é`]", "c20 é`]"]))
    Job(tmp_path, bucket, folder).run(table(), table(name))
    Job(tmp_path, folder, node_url(node)).run(table(), table(name), flags=["--allow-lossy"])
    for url in bucket.address, folder.address, node_url(node):
        assert ectype("verify", postgres.url, url).stdout.count(": same") == 2
    assert dump(node, AWKWARD_TABLE) == dump(postgres, AWKWARD_TABLE)
    cloned = new_store("minio")
    ectype("clone", folder.address, cloned.address)
    assert cloned.ids() == ids_of(postgres)


@pytest.mark.parametrize(
    ("named", "used", "copies", "parts"),
    [(None, "s3-to-s3", 1, 0), ("s3-multipart", "s3-multipart", 0, 3), ("streaming", "streaming", 0, 3)],
)
def test_each_copier(postgres, minio, tmp_path, named, used, copies, parts):
    postgres.execute(IN_PARTS)
    first, second, seen = Bucket(minio), Bucket(minio), []
    assert "by s3-multipart" in Job(tmp_path, postgres.url, first).run(flags=["--jobs", 1])
    with http_server(lambda request: seen.append(request) or forward(request, minio)) as proxy:
        job = Job(tmp_path, first, second, copier=named, s3_endpoint_uri=f"http://{proxy}")
        assert f"by {used}" in job.run()
        assert sum("x-amz-copy-source" in request.headers for request in seen) == copies
        assert sum("partNumber" in request.path for request in seen) == parts
        assert any(each.command == "GET" and each.path.endswith(".csv") for each in seen) == (not copies)
        [key] = first.data_keys()
        first.write(key, first.read(key).replace(b"\n7,", b"\n8,"))
        assert "checksum does not match" in job.run(status=1)
    assert second.ids() == ids_of(postgres) and second.orphans() == []


@pytest.mark.parametrize(("kind", "count"), [("minio", 1100), ("hdfs", 50)])
def test_listings_of_several_pages(postgres, new_store, tmp_path, kind, count):
    postgres.execute(f"CREATE TABLE orders AS SELECT generate_series(1, {count}) AS id")
    lake = new_store(kind)
    job = Job(tmp_path, postgres.url, lake)
    job.run(table(partition_keys=["id"]))
    job.run(table(mode="FULL_OVERWRITE"))
    assert lake.orphans() == [] and lake.ids() == ids_of(postgres)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"s3_server_side_encryption": True}, "AES256"),
        ({"s3_kms_key_id": "ectype-key"}, "aws:kms"),
        ({}, None),
    ],
)
def test_a_role_and_encryption(postgres, minio, tmp_path, options, expected):
    postgres.execute(IN_PARTS)
    first, second, seen = Bucket(minio), Bucket(minio), []
    Job(tmp_path, postgres.url, first, **options).run(flags=["--jobs", 1])
    with http_server(lambda request: seen.append(request) or forward(request, minio)) as proxy:
        role = "arn:aws:iam::123456789012:role/writer"
        Job(tmp_path, first, second, assume_role=role, s3_endpoint_uri=f"http://{proxy}", **options).run()
    assert [urllib.parse.parse_qs(each.body.decode())["RoleArn"] for each in seen if each.path == "/"] == [
        [role]
    ]
    for each in seen:
        assert ("x-amz-security-token" in each.headers) == (second.name in each.path)
    for bucket in first, second:
        assert {bucket.request("GET", key)[0]["x-amz-server-side-encryption"] for key in bucket.files()} == {
            expected
        }
    ectype("verify", postgres.url, second.address)


def test_where_credentials_come_from(postgres, minio, tmp_path, monkeypatch):
    postgres.execute(ORDERS)
    bucket, asked = Bucket(minio), []
    job = Job(tmp_path, postgres.url, bucket)

    def instance(request):
        asked.append((request.command, request.headers["x-aws-ec2-metadata-token"]))
        keys = json.dumps(
            {"AccessKeyId": KEY_ID, "SecretAccessKey": SECRET, "Expiration": "2100-01-01T00:00:00Z"}
        )
        return 200, {}, {"token": "token", "": "role", "role": keys}[request.path.split("/")[-1]].encode()

    with http_server(instance) as mock:
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", f"http://{mock}")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
        said = job.run(status=1)
        assert "SignatureDoesNotMatch" in said and "wrong-secret" not in said + job.events_path.read_text()
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        assert "no AWS credentials" in job.run(status=1) and asked == []
        Job(tmp_path, postgres.url, bucket, instance_metadata=True).run()
        assert asked == [("PUT", None), ("GET", "token"), ("GET", "token")]

        monkeypatch.setenv("AWS_PROFILE", "lake")
        keys = f"aws_access_key_id = {KEY_ID}\r\naws_secret_access_key={SECRET}\r\n"
        for name, section in ("credentials", "lake"), ("config", "profile lake"):
            (tmp_path / name).write_text(f"\ufeff[{section}]\r\n{keys}[default]\r\naws_access_key_id = x\r\n")
            job.run()
            (tmp_path / name).unlink()


def test_faults_are_retried(postgres, minio, tmp_path):
    """Each request fails before it takes effect, then after, and downloads are cut short."""
    postgres.execute(IN_PARTS)
    bucket, tries = Bucket(minio), collections.Counter()

    def faulty(request):
        tries[request.command, request.path] += 1
        count = tries[request.command, request.path]
        status, headers, body = (503, {}, b"") if count == 1 else forward(request, minio)
        if request.command == "GET" and request.path.endswith(".csv"):
            return status, headers, body[: 5 << 20]
        return (500, {}, b"") if count == 2 else (status, headers, body)

    with http_server(faulty) as proxy:
        bucket.options = {"s3-endpoint-uri": f"http://{proxy}"}
        job = Job(tmp_path, postgres.url, bucket)
        job.run(flags=["--jobs", 1])
        ectype("verify", postgres.url, bucket.address)
        job.housekeep()
    assert bucket.ids() == ids_of(postgres) and bucket.orphans() == []


@pytest.mark.parametrize("rival", ["replicate", "housekeep"])
def test_a_job_that_is_overtaken_changes_nothing(postgres, minio, tmp_path, rival):
    postgres.execute(ORDERS)
    bucket = Bucket(minio)
    (tmp_path / "rival").mkdir()
    other = Job(tmp_path / "rival", postgres.url, bucket)
    other.run()

    def interfere(request):
        if rival == "replicate" and request.command == "PUT" and request.path.endswith(".json"):
            other.run()
        answer = forward(request, minio)
        if rival == "housekeep" and request.path.endswith(".csv"):
            other.housekeep()
        return answer

    with http_server(interfere) as proxy:
        assert "meanwhile" in Job(tmp_path, postgres.url, bucket, s3_endpoint_uri=f"http://{proxy}").run(
            status=1
        )
    assert bucket.manifest()["event-id"] in {event["eventId"] for event in other.events}
    assert bucket.ids() == ids_of(postgres)


class Assassin:
    """Kills a verb when a server answers it for the nth time."""

    def __init__(self):
        self.process, self.left = None, 0

    def on_reply(self):
        self.left -= 1
        if self.left == 0:
            self.process.kill()
            self.process.wait()

    def survives(self, step, *words):
        self.left = step
        self.process = subprocess.Popen([BINARY, *map(str, words)], env=clean_environment())
        status, self.left = self.process.wait(), 0
        assert status in (0, -signal.SIGKILL)
        return status == 0


def kill_at_every_step(postgres, survives, contents):
    """The source changes before each try, so the old and the new replica always differ. Returns the kills."""
    for step in itertools.count(1):
        old = contents()
        postgres.execute(
            "UPDATE orders SET id = id + 100000 WHERE id IN (SELECT id FROM orders ORDER BY id LIMIT 3)"
        )
        if survives(step):
            assert contents() == ids_of(postgres)
            return step - 1
        assert contents() in (old, ids_of(postgres)), step


@pytest.mark.parametrize(("mode", "keys"), [("FULL", ["region"]), ("FULL_OVERWRITE", [])])
@pytest.mark.parametrize("kind", ["minio", "hdfs"])
def test_kills_at_every_request(postgres, new_store, tmp_path, kind, mode, keys):
    postgres.execute(IN_PARTS if kind == "minio" and not keys else ORDERS)
    lake, assassin, wanted = new_store(kind), Assassin(), table(mode=mode, partition_keys=keys)
    server = (lake.endpoint if kind == "minio" else lake.url).split("/")[2]
    with tcp_proxy(server, assassin.on_reply) as proxy:
        job = Job(tmp_path, postgres.url, lake)
        job.run(wanted)
        path = tmp_path / "killed.yml"
        path.write_text(job.path.read_text().replace(server, proxy))
        left = []

        def survives(step):
            has_ended = assassin.survives(step, "replicate", path, "--jobs", 1)
            left.extend(lake.orphans())
            job.housekeep(wanted)
            assert lake.orphans() == []
            return has_ended

        assert kill_at_every_step(postgres, survives, lake.ids) > 5 and left
        for step in itertools.count(1):
            job.run(table(partition_keys=keys))
            has_ended = assassin.survives(step, "housekeep", path)
            assert lake.ids() == ids_of(postgres)
            job.housekeep(wanted)
            assert lake.orphans() == []
            if has_ended:
                break


@pytest.mark.parametrize("call", ["mkdir", "write", "fsync", "renameat2", "unlink", "rmdir"])
def test_kills_at_every_change_to_a_folder(postgres, new_store, tmp_path, call):
    postgres.execute(ORDERS)
    lake, wanted = new_store("file"), table(mode="FULL_OVERWRITE", partition_keys=["region"])
    job = Job(tmp_path, postgres.url, lake, max_parallel=1)  # strace counts each thread's calls apart
    job.run(wanted)

    def survives(step):
        tracing = ["strace", "-fo/dev/null", f"-etrace={call}", f"-einject={call}:signal=KILL:when={step}"]
        done = run(
            *tracing, BINARY, "replicate", job.path, check=False, env={"ASAN_OPTIONS": "detect_leaks=0"}
        )
        assert done.returncode in (0, -signal.SIGKILL), done.stderr
        return done.returncode == 0

    assert kill_at_every_step(postgres, survives, lake.ids) > 0
    job.housekeep(wanted)
    assert lake.orphans() == [] and len(list((lake.path / "public/orders").glob("ct*"))) == 1


@pytest.mark.parametrize("kind", ["node", "postgres"])
def test_kills_at_every_statement(postgres, new_store, start_node, tmp_path, kind):
    postgres.execute(ORDERS)
    assassin, wanted = Assassin(), table(replica={"table-name": "twin"})
    server = start_node() if kind == "node" else postgres
    with tcp_proxy(f"127.0.0.1:{server.port}", assassin.on_reply) as proxy:
        url = (node_url(server) if kind == "node" else server.url).replace(f"127.0.0.1:{server.port}", proxy)
        job = Job(tmp_path, postgres.url, url)
        job.run(wanted)
        kills = kill_at_every_step(
            postgres,
            lambda step: assassin.survives(step, "replicate", job.path),
            lambda: ids_of(server, "twin"),
        )
    assert kills > 5 and not server.execute("SELECT 1 FROM pg_tables WHERE tablename LIKE 'ectype_new%'")


def test_mariadb_to_a_store_and_back(new_store, tmp_path):
    with service("mariadb") as url:
        port = urllib.parse.urlsplit(url).port
        sql = ["mariadb", "--no-defaults", "-Nuroot", "-h127.0.0.1", f"-P{port}", "-e"]
        run(
            *sql,
            "CREATE DATABASE public; USE public; CREATE TABLE orders AS SELECT seq AS id FROM seq_1_to_9",
        )
        database, lake = f"mysql://root@127.0.0.1:{port}/public", new_store("file")
        Job(tmp_path, database, lake).run(table(), table(replica={"table-name": "again"}))
        back = Job(tmp_path, lake, database)
        assert "replication did not make" in back.run(status=1)
        for _ in range(2):
            back.run(table("again"))
        assert run(*sql, "SELECT sum(id) FROM public.again").stdout == "45\n"


def test_two_gigabytes_in_bounded_memory(postgres, new_store, tmp_path):
    postgres.execute(
        LARGE.format(2_100_000).replace("TABLE", "UNLOGGED TABLE").replace(" FROM", ", n % 200 AS part FROM")
    )
    bucket, folder = new_store("minio"), new_store("hdfs")
    for source, replica, keys in (
        (postgres.url, bucket, []),
        (bucket, folder, []),
        (folder, new_store("file"), ["part"]),
    ):
        job = Job(tmp_path, source, replica)
        words = [BINARY, "replicate", job.write(table(partition_keys=keys)), "--jobs", 8]
        peak_kib = int(run("/usr/bin/time", "-f%M", *words).stderr.split()[-1])
        print(f"to {replica.url[:4]}: {job.events[-1]['bytesReplicated']} bytes, {peak_kib} KiB at most")
        assert job.events[-1]["bytesReplicated"] > 2 << 30 and peak_kib < 256_000_000 / 1024
    row_counts = [
        sum(each["rows"] for each in store.partitions().values()) for store in (bucket, folder, replica)
    ]
    assert row_counts == [2_100_000] * 3
