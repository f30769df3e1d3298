"""Every example in the docs is run as it stands there, or is listed in NOT_RUN."""

import json
import re
import shutil
import urllib.parse

import pytest
from cloning import attempt, ectype
from debezium import Debezium, MariaDB
from events import event, wait_for_rows
from examples import PAGES, Reader, commands_in, example, shape, unclaimed
from harness import Server, service, wait_until
from registry import Registry
from released import closed_port
from replicating import Folder
from secured import Authority
from stores import KEY_ID, SECRET, Bucket, http_server
from test_sns import Moto

NOT_RUN = {
    "README.md": ["scripts/demo"],
    "CONTRIBUTING.md": ["larger", "rows_read"],
    "development.md": ["savepoints", "cluster_simulation_test", "TEST_CLUSTER_FAULTS", "services up"],
    "operations.md": ["apt-get install"],
    "cluster.md": ["INVACK"],
}
SHOP = """
    CREATE TABLE customers (id int PRIMARY KEY, email text);
    CREATE TABLE orders (id bigint PRIMARY KEY, day date, total numeric(14,2), note text);
    INSERT INTO customers VALUES (1, 'ana@shop');
    INSERT INTO orders VALUES (7, '2026-03-01', 125.5, 'seventh'), (101, '2026-02-28', 3, 'later')"""
ORDERS = "SELECT id FROM orders ORDER BY id"


def claims(**blocks):
    """A test's examples, as PARAMETER=(PAGE, WORDS)."""
    return pytest.mark.parametrize(
        list(blocks), [pytest.param(*(example(*place) for place in blocks.values()), id="")]
    )


def service_fixture(name):
    def up():
        with service(name) as address:
            yield address

    return pytest.fixture(up, scope="module", name=name)


# The databases are not the shared ones, since the examples need users and slots.
postgres, mariadb = map(service_fixture, ["postgres", "mariadb"])
minio, moto, spark = map(service_fixture, ["minio", "moto", "spark"])


@pytest.fixture
def administrator(postgres):
    return Server(urllib.parse.urlsplit(postgres).port, "postgres", "postgres")


@pytest.fixture
def reader(tmp_path):
    with Reader(tmp_path) as reader:
        yield reader


@pytest.fixture
def shop(administrator, reader):
    """Its users have only the rights that the docs ask for."""
    administrator.execute("CREATE USER app REPLICATION; CREATE USER reader IN ROLE pg_read_all_data")
    administrator.execute("CREATE DATABASE shop OWNER app")
    shop = Server(administrator.port, "app", "shop")
    shop.execute(SHOP)
    place = f"127.0.0.1:{shop.port}"
    reader.stand_ins |= {"USER@HOST/DATABASE": f"app@{place}/shop", "@db/": f"@{place}/"}
    reader.stand_ins |= {'"db.example"': f'"127.0.0.1", "port": {shop.port}', "db.example": place}
    yield shop
    reader.stop()
    administrator.execute("DROP DATABASE shop WITH (FORCE)")
    administrator.execute("DROP USER app, reader")


@pytest.fixture
def old_shop(mariadb, reader):
    server = MariaDB(urllib.parse.urlsplit(mariadb).port)
    server.execute("""CREATE OR REPLACE DATABASE shop; CREATE OR REPLACE USER app@'127.0.0.1';
        GRANT ALL ON shop.* TO app@'127.0.0.1';
        DELETE FROM mysql.global_priv WHERE user = ''; FLUSH PRIVILEGES;
        CREATE TABLE shop.orders (id bigint PRIMARY KEY); INSERT INTO shop.orders VALUES (1), (2)""")
    reader.stand_ins |= {'"old.example"': f'"127.0.0.1", "port": {server.port}'}
    reader.stand_ins |= {"old.example": f"127.0.0.1:{server.port}"}
    return server


@pytest.fixture
def broker(kafka, reader, request):
    """Each test has a prefix of its own in place of `shop`."""
    prefix = request.node.originalname
    reader.stand_ins |= {f"{host}:9092": kafka for host in ("localhost", "127.0.0.1", "broker", "kafka")}
    reader.stand_ins |= {f"{kafka}/shop": f"{kafka}/{prefix}", "prefix shop": f"prefix {prefix}"}
    reader.stand_ins |= {"shop.transaction": f"{prefix}.transaction"}
    return prefix


@pytest.fixture
def topics(shop, broker, reader):
    reader.run("ectype clone postgres://app@db.example/shop kafka://broker:9092/shop --follow\n")
    return broker


@pytest.fixture
def bucket(minio, reader):
    bucket = Bucket(minio)
    reader.stand_ins["s3://backups"] = bucket.url
    reader.env |= {"AWS_ENDPOINT_URL": minio, "AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
    return bucket


@pytest.fixture
def certificates(reader):
    authority = Authority(reader.folder)
    authority.issue("node")
    for name in "ca.crt", "cluster-ca.crt":
        shutil.copy(authority.file, reader.folder / name)
    reader.stand_ins["cache.example"] = "127.0.0.1"


def wait_for_orders(node, *ids):
    wait_until(lambda: attempt(lambda: node.execute(ORDERS)) == [(n,) for n in ids], f"orders {ids}")


def test_no_example_is_forgotten():
    for page, blocks in NOT_RUN.items():
        for words in blocks:
            example(page, words)
    assert not [block for block in unclaimed if block[0] not in ("architecture.md", "performance.md")]


@claims(
    follow=("README.md", "--source"),
    connect=("clients.md", "psql"),
    own_writes=("sql.md", "min_position"),
    cursor=("server.md", "DECLARE"),
    copy_out=("server.md", "orders.csv"),
    requests=("operations.md", "/v1/query"),
    slots=("clone.md", "ectype slots"),
)
def test_a_node_with_a_source(reader, shop, follow, connect, own_writes, cursor, copy_out, requests, slots):
    assert "seventh" in reader.run(follow)
    assert "ana@shop" in reader.run(connect, stdin="TABLE customers")

    at_source, at_cache = own_writes.split("-- At the cache:")
    shop.execute("UPDATE orders SET note = 'changed' WHERE id = 7")
    assert "changed" in reader.sql(re.sub(r"\w+/\w+", shop.psql(at_source), at_cache))

    assert "101|2026-02-28|3.00|later" in reader.sql(cursor)
    reader.run(copy_out)
    assert (reader.folder / "orders.csv").read_text() == "id,day,total,note\n7,2026-03-01,125.50,changed\n"
    status, *_, reply = reader.run(requests).splitlines()
    assert "name" in status and json.loads(reply)["rows"] == [[7, "2026-03-01", 125.5, "changed"]]

    reader.stop()
    [(name,)] = shop.execute("SELECT slot_name FROM pg_replication_slots")
    assert name in reader.run(slots.replace("NAME", name))
    assert shop.execute("SELECT 1 FROM pg_replication_slots UNION SELECT 1 FROM pg_publication") == []


@claims(replay=("replay.md", "ectype replay"), report=("replay.md", "286 same"))
def test_replay(reader, shop, replay, report):
    shop.execute("CREATE TABLE t AS VALUES (1), (2)")
    reader.run("ectype serve\n")
    reader.sql("CREATE TABLE t (column1 int);\nCOPY t FROM STDIN;\n1\n\\.\n")
    reader.write("queries.sql", "SELECT 1;\nSELECT 1::money;\nTABLE t;\n")
    assert shape(reader.run(replay, status=1)) == shape(report)


@claims(verbs=("clone.md", "ectype verify"), job=("clone.md", "sourceConfig"))
def test_clones(reader, shop, old_shop, broker, verbs, job):
    *copies, verify = commands_in(verbs)
    reader.run("".join(copies))
    wait_for_orders(reader.node, 1, 2)
    reader.run(verify)
    reader.write("job.json", job)
    reader.run("ectype clone job.json\n")
    assert shop.execute("TABLE orders_copy ORDER BY 1") == [(1,), (2,)]


@claims(
    table=("ingest.md", "CREATE TABLE"),
    alter=("ingest.md", "ALTER TABLE"),
    copy=("ingest.md", "countries"),
    feed=("ingest.md", "ectype feed"),
    stopped=("ingest.md", "stopped at"),
    slow=("operations.md", "slow query"),
)
def test_the_embedded_log(reader, table, alter, copy, feed, stopped, slow):
    reader.run("ectype serve --slow-query 1ms\n")
    reader.sql(table + alter + "CREATE TABLE countries (code text, name text)")
    reader.write("countries.csv", "code,name\nPT,Portugal\n")
    assert reader.run(copy) == "COPY 1\n"

    def change(number, total):
        return json.dumps(event("c", {"id": number, "customer_id": 1, "total": total})) + "\n"

    reader.write("changes.jsonl", change(7, 1) + change(8, 2))
    reader.run(feed)
    wait_for_rows(reader.node, "SELECT id, channel FROM orders", [(8, "web")])
    reader.run("ectype feed shop.public.orders\n", stdin=change(9, 10**14))
    wait_until(lambda: shape(stopped) in shape(reader.log()), "the bad event")

    reader.sql("SELECT count(*) FROM generate_series(1, 1000000)")
    line = re.sub(r'"(shop|SELECT.*)"', '"[^"]+"', shape(slow))
    wait_until(lambda: re.search(line, shape(reader.log())), "the slow query")


@claims(
    collation=("sql.md", "--collation"),
    indexes=("sql.md", "lower(email)"),
    plan=("sql.md", "EXPLAIN ANALYZE"),
    enum=("types.md", "CREATE TYPE"),
    maxwell=("events.md", "maxwell"),
)
def test_sql(reader, collation, indexes, plan, enum, maxwell):
    reader.env["ECTYPE_THREADS"] = "2"
    reader.run(collation)
    assert reader.sql("SELECT 'a' < 'B'") == "t\n"
    reader.sql(enum + maxwell + "CREATE TABLE customers (email text)")
    row = {"database": "shop", "table": "orders", "type": "insert", "data": {"id": 7, "total": 1.5}}
    reader.run("ectype feed maxwell\n", stdin=json.dumps(row))
    wait_for_orders(reader.node, 7)
    reader.sql("ALTER TABLE orders ADD placed_at timestamptz, ADD status text;" + indexes)

    reader.sql("CREATE TABLE accounts (id int PRIMARY KEY, branch int, balance int, price numeric(10,2))")
    reader.node.copy("accounts", ((n, n % 1000, n * 7919 % 10**6, 1) for n in range(10**6)))
    query, shown = plan.split("\n\n")
    assert shape(reader.sql(query)) == shape(shown)


@claims(
    discover=("README.md", "--kafka"),
    consistent=("consistency.md", "--transaction-topic"),
    serve=("server.md", "/var/lib/ectype"),
    options=("server.md", "client.id"),
    avro=("events.md", "--schema-registry"),
)
def test_nodes_on_kafka(reader, topics, discover, consistent, serve, options, avro):
    reader.run(discover)
    wait_for_orders(reader.node, 7, 101)
    for command in commands_in(consistent):
        reader.run(command)
        wait_for_rows(reader.node, "SELECT DISTINCT consistency FROM ectype.sources", [("transaction",)])
    reader.stand_ins["/var/lib/ectype"] = "ectype-data"
    assert "seventh" in reader.run(serve, stdin="TABLE orders")
    reader.write("options.yml", options)
    reader.run("ectype serve --config options.yml\n")
    assert "8192 MiB" in reader.log()

    registry = Registry()
    reader.callback(registry.close)
    reader.stand_ins["https://USER:PASSWORD@registry.example:8081"] = registry.url
    reader.run(avro)


@claims(
    serve=("security.md", "user add"),
    line=("security.md", "SCRAM-SHA-256"),
    requests=("security.md", "--cacert"),
    to_kafka=("security.md", "SASL_SSL"),
)
def test_security(reader, certificates, serve, line, requests, to_kafka):
    """test_security.py has a broker that takes such options. Here the node only has to accept them."""
    reader.env["PGPASSWORD"] = "--"
    assert "shop" in reader.run(serve, stdin="--\nSELECT current_user")
    assert re.search(re.escape(line).replace(re.escape("..."), r"\S+"), (reader.folder / "users").read_text())
    reader.stand_ins |= {"PASSWORD=...": "PASSWORD=--", "--user ops https": "--user ops:-- https"}
    assert "ectype_ready 1" in reader.run(requests)

    reader.stand_ins |= {
        "broker.example:9093": f"127.0.0.1:{reader.enter_context(closed_port())}",
        "/etc/ectype/kafka-": "",
    }
    reader.write("options.yml", to_kafka)
    reader.run("ectype serve --config options.yml --data other\n")


@claims(serve=("cluster.md", "--etcd"))
def test_a_cluster(reader, topics, etcd, certificates, serve):
    reader.stand_ins["http://etcd:2379"] = etcd
    reader.run("ectype user add ops --role administrator --users users\n", stdin="hers")
    reader.run(serve)
    reader.node.user = "ops:hers"
    wait_for_orders(reader.node, 7, 101)


@claims(
    job=("replicate.md", "source-catalog"),
    verbs=("replicate.md", "housekeep"),
    layout=("replicate.md", "_manifests"),
    listeners=("listeners.md", "sns-event-listener"),
    webhook=("listeners.md", "webhook-event-listener"),
    message=("listeners.md", "protocolVersion"),
)
def test_replication(reader, shop, bucket, moto, job, verbs, layout, listeners, webhook, message):
    sns, posts = Moto(moto), []
    topic = sns.topic()
    reader.stand_ins |= {"arn:aws:sns:eu-west-1:123456789012:tables": topic}
    reader.stand_ins |= {"sns-event-listener:": f"sns-event-listener:\n  endpoint: {moto}"}
    hooks = reader.enter_context(http_server(lambda request: posts.append(request) or (204, {}, b"")))
    reader.stand_ins["https://hooks.example"] = f"http://{hooks}"
    reader.write("job.yml", job + listeners + webhook.strip()[1:-1])
    reader.run(verbs)

    events = [json.loads(line) for line in (reader.folder / "events.jsonl").read_text().splitlines()]
    assert events == [json.loads(post.body) for post in posts]
    assert sns.events(topic) == [each | {"headers": {"team": "billing"}} for each in events]
    shown, sent = json.loads(reader.here(message)), events[-1]
    assert set(sent) - set(shown) == {"sourceCatalog", "replicaCatalog"}
    varying = {"startTime", "endTime", "eventId", "bytesReplicated"}
    assert {key: sent[key] for key in shown.keys() - varying} == {
        key: shown[key] for key in shown.keys() - varying
    }

    def pattern(path):
        return shape(re.sub(r"Z-\w{8}/", "Z/", path))

    paths = layout.replace("DATABASE/TABLE", "shop/public/orders").split()
    assert set(map(pattern, paths)) <= set(map(pattern, bucket.files()))


@claims(verbs=("replicate.md", "seed.yml"))
def test_a_seed(reader, shop, topics, bucket, start_node, kafka, verbs):
    old = start_node("--kafka", kafka, "--topic-prefix", topics)
    wait_for_orders(old, 7, 101)
    reader.stand_ins = {"old.example:5439": f"127.0.0.1:{old.port}"} | reader.stand_ins
    for name, source, replica, mode in re.findall(
        r"(\w+\.yml) +# from (\S+) to ([^\s,]+)(?:, in mode (\w+))?", verbs
    ):
        tables = [
            {
                "replication-mode": mode or "FULL",
                "source-table": {"database-name": "public", "table-name": "orders"},
            }
        ]
        job = {
            "source-catalog": {"uri": source},
            "replica-catalog": {"uri": replica},
            "table-replications": tables,
        }
        reader.write(name, json.dumps(job))
    reader.run(verbs)
    shop.execute("DELETE FROM orders WHERE id = 7")
    wait_for_orders(reader.node, 101)


@claims(register=("debezium.md", "curl"), mysql=("debezium.md", "MariaDbConnector"))
def test_debezium(reader, shop, old_shop, administrator, register, mysql):
    connect = Debezium(reader.folder / "services")
    try:
        connect.up()
        administrator.execute("CREATE USER debezium SUPERUSER")
        old_shop.execute("CREATE USER debezium IDENTIFIED BY 'PASSWORD'; GRANT ALL ON *.* TO debezium")
        reader.stand_ins |= {"http://127.0.0.1:8083": connect.url, "127.0.0.1:9092": connect.kafka}
        reader.stand_ins['"5432"'] = f'"{shop.port}"'
        assert "error_code" not in reader.run(register)
        wait_for_orders(reader.node, 7, 101)

        first, second = re.search(r"'({.*})'", register, re.DOTALL)[1].split("\n\n")
        kept = re.findall(r'"(?:database\.(?:hostname|user|password))".*', first)
        settings = json.loads("{" + "".join(kept) + second) | json.loads(reader.here(mysql))
        connect.rest(
            "/connectors/old/config",
            "PUT",
            settings | {"database.port": old_shop.port, "topic.prefix": "old"},
        )
        reader.run("ectype serve --kafka 127.0.0.1:9092 --topic-prefix old --data old\n")
        wait_until(lambda: attempt(lambda: reader.node.execute("TABLE shop.orders")) == [(1,), (2,)])
    finally:
        reader.stop()
        connect.control("down", "debezium")


@claims(job=("hudi.md", "HUDI"))
def test_hudi(reader, shop, spark, job):
    """A folder stands for HDFS, which test_hudi.py has."""
    reader.stand_ins["hdfs://namenode.example:9000"] = f"file://{reader.folder}"
    reader.stand_ins["spark-shell --master 'local[4]' --jars hudi-spark3.5-bundle_2.12-1.1.1.jar"] = spark
    reader.write("job.json", job)
    reader.run("ectype clone job.json\n")
    folders = {name.split("/")[0] for name in Folder(reader.folder / "lake/orders").files()}
    assert folders == {".hoodie", "day=2026-02-28", "day=2026-03-01"}


def test_links_lead_somewhere():
    def anchors(path):
        titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)}

    for path in PAGES.values():
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
            assert anchor in anchors(path.parent / name if name else path), (path, name)


def test_the_flags_are_those_of_the_help():
    verbs = re.findall(r"^  (\w+) ", ectype("--help").stdout, re.MULTILINE)
    helps = {verb: set(re.findall(r"--[a-z-]+", ectype(verb, "--help").stdout)) for verb in verbs}
    assert helps["serve"] == set(re.findall(r"`(--[a-z-]+)", PAGES["server.md"].read_text()))
    manual = "".join(path.read_text() for path in PAGES.values())
    assert {flag for flags in helps.values() for flag in flags if flag not in manual} <= {"--password"}


def test_the_views_have_the_columns_that_are_listed(start_node):
    node = start_node()
    rows = re.findall(
        r"^\| `(ectype\.\w+)` \|.*?([^|]*)\|$",
        PAGES["sql.md"].read_text().split("## Reading")[0] + PAGES["cluster.md"].read_text(),
        re.MULTILINE,
    )
    assert len(rows) == 8
    for view, listed in rows:
        with node.connect() as connection:
            connection.pgconn.prepare(b"", f"TABLE {view}".encode())
            shown = connection.pgconn.describe_prepared(b"")
        columns = [shown.fname(n).decode() for n in range(shown.nfields)]
        assert columns == re.findall(r"`(\w+)`", re.sub(r"\(.*?\)", "", listed)), view


def test_the_metrics_and_requests_are_those_that_are_listed(start_node):
    node, page = start_node(), PAGES["operations.md"].read_text()
    names = "".join(re.findall(r"^\| `(?!GET|ectype)[^|]*", page, re.MULTILINE))
    served = re.findall(r"^# TYPE ectype_(\w+)", node.http("/metrics")[1], re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", names)) == set(served)
    for path in re.findall(r"`GET (/\S*)`", page):
        assert node.http(path)[0] == 200, path
