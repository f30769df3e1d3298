"""TLS, passwords, roles and grants, through real clients."""

import concurrent.futures
import json
import shutil
import signal
import socket
import ssl
import struct
import types
from pathlib import Path

import psycopg
import pytest
from events import Kafka, event, wait_for_rows
from harness import BINARY, POSTGRES_BIN, ROOT, Node, answer, controlled_service, run, wait_until
from pgwire import SSL_CODE, Client, message, packet, query, sqlstates, startup, string
from secured import Authority, Users, call, log_in, password_of

from cluster import Cluster, Member

SCHEMA = """
CREATE TABLE open (id int PRIMARY KEY, note text);
CREATE TABLE secret (id int PRIMARY KEY, pin text DEFAULT 'unset');
CREATE SCHEMA sales;
CREATE TABLE sales.secret (id int PRIMARY KEY);
CREATE TABLE "Odd "" name" (id int);
CREATE VIEW shown AS SELECT id FROM secret;
CREATE VIEW unshown AS SELECT id FROM open
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A node with one loop, so that all users share its plans."""
    folder = tmp_path_factory.mktemp("site")
    authority, users = Authority(folder), Users(folder / "users")
    users.add("root", role="administrator")
    users.add("ann", "OPEN", "public.shown", "sales.*", '"Odd "" name"')
    users.add("all", "*")
    users.add("watcher", "ectype.*")
    node = Node(folder, "--users", users.path, *authority.flags(), "--threads", 1).start()
    site = types.SimpleNamespace(node=node, authority=authority, users=users)
    site.connect = lambda user, **options: log_in(node, user, authority, **options)
    site.call = lambda *words, **more: call(node, *words, authority=authority, **more)
    try:
        with site.connect("root") as root:
            root.execute(SCHEMA)
            with root.cursor().copy("COPY secret FROM STDIN") as copy:
                copy.write_row((1, "4711"))
        yield site
        assert "hunter2" not in node.log
    finally:
        node.stop()


def psql(site, settings, check=True):
    place = f"host=localhost port={site.node.port} user=ann sslrootcert={site.authority.file} {settings}"
    variables = {"PGPASSWORD": password_of("ann")}
    return run(POSTGRES_BIN / "psql", "-XAtc", "SELECT current_user", place, env=variables, check=check)


@pytest.mark.parametrize(
    "settings", ["channel_binding=require", "channel_binding=disable", "ssl_max_protocol_version=TLSv1.2"]
)
def test_psql_with_verify_full(site, settings):
    assert psql(site, f"sslmode=verify-full {settings}").stdout == "ann\n"


@pytest.mark.slow
def test_jdbc_with_verify_full(site):
    jar = Path(run(ROOT / "scripts/drivers").stdout.splitlines()[-1]) / "usr/share/java/postgresql.jar"
    url = f"jdbc:postgresql://localhost:{site.node.port}/ectype?sslmode=verify-full&sslrootcert="
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", jar, Path(__file__).parent / "drivers/JdbcTls.java"]
    assert run(*java, f"{url}{site.authority.file}", "ann", password_of("ann")).stdout == "ann\n"


def test_a_certificate_makes_tls_necessary(site):
    assert "only connections with TLS" in psql(site, "sslmode=disable", check=False).stderr
    assert call(site.node, "GET", "/v1/tables", user="root")[0] == 403
    assert call(site.node, "GET", "/readyz") == site.call("GET", "/readyz") == (200, "ready\n")
    with Client(site.node) as client:
        assert sqlstates(client.ask(packet(SSL_CODE) + startup(user="ann"))) == ["08P01"]
    with Client(site.node) as client:
        client.send(packet(SSL_CODE))
        assert client.stream.read(1) == b"S"
        client.send(startup(user="ann"))
        client.drain()


@pytest.mark.parametrize("user", ["ann", "nobody"])
def test_wrong_password_and_unknown_user_look_alike(site, user):
    refusal = f'password authentication failed for user "{user}"'
    with pytest.raises(psycopg.OperationalError, match=refusal):
        site.connect(user, password="hunter2")
    status, body = site.call("GET", "/v1/indexes", user=user, password="hunter2")
    assert (status, body["message"]) == (401, refusal)
    logged = 'a wrong password for the user "ann"' if user == "ann" else "an unknown user"
    assert f"refused {logged} from 127.0.0.1" in site.node.log
    assert "nobody" not in site.node.log


def test_failed_log_ins_are_throttled_for_that_name_alone(site):
    def log_in_wrongly():
        with pytest.raises(psycopg.OperationalError) as refusal:
            site.connect("guesser", password="hunter2")
        return str(refusal.value)

    def ask(**password):
        return site.call("GET", "/", user="guesser", **password)

    site.users.add("guesser")
    wait_until(lambda: "reloaded the users" in site.node.log)
    for _ in range(10):
        assert "password authentication failed" in log_in_wrongly()
    wait_until(lambda: "too many failed log-ins" in log_in_wrongly())
    wait_until(lambda: ask(password="hunter2") and "too many failed log-ins" in str(ask()))
    site.connect("ann").close()
    wait_until(lambda: ask()[0] == 200)


def test_large_messages_and_cancelling_with_tls(site):
    with site.connect("ann") as ann, concurrent.futures.ThreadPoolExecutor() as pool:
        for size in 8000, 9000, 16380, 17000, 3_000_000:
            assert ann.execute("SELECT %s::text", ["x" * size]).fetchone() == ("x" * size,)
        rows = ann.execute("SELECT repeat('y', 1000) FROM generate_series(1, 20000)").fetchall()
        assert rows == [("y" * 1000,)] * 20000
        endless = pool.submit(answer, ann, "SELECT count(*) FROM generate_series(1, 1e15::bigint)")
        wait_until(lambda: ann.cancel() or endless.done())
        assert endless.result().sqlstate == "57014"
    status, body = site.call(
        "POST", "/v1/query", {"sql": "SELECT repeat($1, 10)", "params": ["z" * 900000]}, "ann"
    )
    assert (status, body["rows"]) == (200, [["z" * 9000000]])


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM secret",
        "SELECT pin FROM secret WHERE id = 1",
        "SELECT count(*) FROM open JOIN secret USING (id)",
        "SELECT (SELECT pin FROM secret)",
        "SELECT 1 WHERE false AND EXISTS (TABLE secret)",
        "WITH open AS (TABLE secret) TABLE open",
        "SELECT id FROM shown UNION SELECT id FROM secret",
        "TABLE unshown",
        "EXPLAIN SELECT * FROM secret",
        "EXPLAIN ANALYZE SELECT * FROM secret",
        "PREPARE p AS TABLE secret; EXECUTE p",
        "DECLARE c CURSOR WITH HOLD FOR TABLE secret",
        "TABLE ectype.tables",
        "TABLE ectype.rejects",
        "TABLE ectype.statements",
    ],
)
def test_reading_needs_a_grant_even_with_a_shared_plan(site, sql):
    with site.connect("root") as root, site.connect("ann") as ann:
        assert answer(root, sql).sqlstate is None
        assert answer(ann, sql).sqlstate == "42501"
    if ";" not in sql:
        status, body = site.call("POST", "/v1/query", {"sql": sql}, "ann")
        assert (status, body["sqlstate"]) == (403, "42501")


@pytest.mark.parametrize("source", ["secret", "(SELECT pin FROM secret)"])
def test_copying_out_needs_a_grant(site, source):
    with (
        site.connect("ann") as ann,
        pytest.raises(psycopg.errors.InsufficientPrivilege),
        ann.cursor().copy(f"COPY {source} TO STDOUT") as copy,
    ):
        list(copy)


def test_what_grants_allow(site):
    with site.connect("ann") as ann, site.connect("all") as all_, site.connect("watcher") as watcher:
        assert answer(ann, 'TABLE shown UNION TABLE sales.secret UNION TABLE "Odd "" name"').rows == [("1",)]
        assert answer(ann, "SHOW is_superuser").rows == [("off",)]
        assert answer(all_, "SELECT pin FROM secret").rows == [("4711",)]
        assert answer(watcher, "SELECT count(*) FROM ectype.tables").rows == [("4",)]
        for user, name in (all_, "ectype.tables"), (watcher, "ectype.rejects"), (watcher, "open"):
            assert answer(user, f"TABLE {name}").sqlstate == "42501"

        ann.execute("SET search_path = sales; PREPARE p AS SELECT id FROM secret; EXECUTE p")
        assert answer(ann, "SET search_path = public; EXECUTE p").sqlstate == "42501"


def test_catalogs_list_only_what_is_granted(site):
    listings = [
        "SELECT count(*) FROM pg_class WHERE relname IN ('secret', 'secret_pkey') AND relnamespace = 2200",
        "SELECT count(*) FROM information_schema.columns WHERE column_name = 'pin'",
        "SELECT count(*) FROM pg_attribute WHERE attname = 'pin'",
        "SELECT count(*) FROM pg_attrdef",
        "SELECT count(*) FROM pg_views WHERE viewname = 'unshown'",
    ]
    with site.connect("root") as root, site.connect("ann") as ann:
        for sql in listings:
            assert answer(root, sql).rows != answer(ann, sql).rows == [("0",)], sql
    indexes = site.call("GET", "/v1/indexes", user="ann")[1]
    assert [(row["schema_name"], row["table_name"]) for row in indexes] == [
        ("public", "open"),
        ("sales", "secret"),
    ]


def test_an_oid_tells_nothing_of_a_table_without_a_grant(site):
    with site.connect("root") as root, site.connect("ann") as ann:
        [(table,)] = answer(root, "SELECT adrelid FROM pg_attrdef").rows
        [(key,)] = answer(root, "SELECT 'public.secret_pkey'::regclass::oid").rows
        for call_ in (
            f"pg_get_indexdef({key})",
            f"pg_get_constraintdef({key})",
            f"pg_table_is_visible({table})",
        ):
            assert answer(root, f"SELECT {call_}").rows != answer(ann, f"SELECT {call_}").rows == [(None,)]
        assert answer(ann, f"SELECT {table}::regclass").rows == [(table,)]
        assert answer(ann, "SELECT pg_get_serial_sequence('secret', 'pin')").sqlstate == "42501"


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE mine (id int)",
        "CREATE VIEW leak AS TABLE secret",
        "CREATE INDEX ON open (note)",
        "CREATE SCHEMA mine",
        "ALTER TABLE open ADD COLUMN mine int",
        "DROP TABLE open CASCADE",
        "COPY open FROM STDIN",
        "CHECKPOINT",
        "ANALYZE",
    ],
)
def test_a_reader_changes_nothing(site, sql):
    with site.connect("all") as reader:
        assert answer(reader, sql).sqlstate == "42501"
    assert site.call("POST", "/v1/query", {"sql": sql}, "all")[0] == 403


def test_a_reader_cannot_lift_the_memory_limit(start_node, site):
    node = start_node("--users", site.users.path, "--statement-memory", "1MB")
    sort = "SELECT count(*) FROM (SELECT DISTINCT n FROM generate_series(1, 200000) n) s"
    for user, lifted in ("ann", "53200"), ("root", None):
        with log_in(node, user) as connection:
            assert answer(connection, sort).sqlstate == "53200"
            assert answer(connection, f"SET ectype.statement_memory = '1GB'; {sort}").sqlstate == lifted


def test_a_reader_cannot_become_another(site):
    with site.connect("ann") as ann:
        for sql in "SET ROLE root", "SET SESSION AUTHORIZATION root", "SET is_superuser = on":
            answer(ann, sql)
            assert answer(ann, "TABLE secret").sqlstate == "42501"


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("GET", "/", {"root", "all", "watcher"}),
        ("GET", "/metrics", {"root", "watcher"}),
        ("GET", "/v1/tables", {"root", "watcher"}),
        ("GET", "/v1/rejects", {"root"}),
        ("GET", "/v1/statements", {"root"}),
        ("GET", "/v1/slow-queries", {"root"}),
        ("POST", "/v1/checkpoint", {"root"}),
        ("POST", "/v1/nodes/a:1/drain", {"root"}),
        ("POST", "/v1/indexes", {"root"}),
        ("DELETE", "/v1/indexes/public/none", {"root"}),
    ],
)
def test_http_paths_by_user(site, method, path, allowed):
    assert site.call(method, path)[0] == 401
    assert {
        user for user in ("root", "all", "watcher") if site.call(method, path, user=user)[0] != 403
    } == allowed
    assert site.call(method, path, user="root", headers={"Origin": "https://shop.example"})[0] == 403


def test_verbs_log_in(site):
    words = [
        BINARY,
        "status",
        "--json",
        "--http",
        f"localhost:{site.node.http_port}",
        "--tls-ca",
        site.authority.file,
    ]
    assert "password are needed" in run(*words, check=False).stderr
    done = run(*words, "--user", "root", env={"ECTYPE_PASSWORD": password_of("root")})
    assert [node["self"] for node in json.loads(done.stdout)] == [True]


def test_users_reload_under_open_sessions(site):
    site.users.add("bob", "open")
    wait_until(lambda: site.call("GET", "/", user="bob")[0] == 200)
    with site.connect("bob") as bob:
        bob.execute("PREPARE p AS TABLE open; EXECUTE p")
        site.users.verb("revoke", "bob", "public.open")
        wait_until(lambda: answer(bob, "EXECUTE p").sqlstate == "42501")
        site.users.verb("remove", "bob")
        wait_until(lambda: site.call("GET", "/", user="bob")[0] == 401)
        with pytest.raises(psycopg.OperationalError, match="the user was removed"):
            bob.execute("SELECT 1")


def test_certificates_reload_and_bad_files_change_nothing(start_node, tmp_path):
    old, new, users = Authority(tmp_path / "old"), Authority(tmp_path / "new"), Users(tmp_path / "users")
    users.add("ann")
    flags = old.flags()
    node = start_node("--users", users.path, *flags)
    with log_in(node, "ann", old) as before:
        users.path.write_text("ann reader hunter2\n")
        flags[3].write_text("hunter2")
        node.process.send_signal(signal.SIGHUP)
        node.wait_for_log("keeping the old users: .*line 1")
        node.wait_for_log("keeping the old certificates")
        log_in(node, "ann", old).close()
        for fresh, path in zip(new.issue(), flags[1::2], strict=True):
            shutil.copy(fresh, path)
        node.wait_for_log("reloaded the certificates")
        log_in(node, "ann", new).close()
        with pytest.raises(psycopg.OperationalError, match="certificate verify failed"):
            log_in(node, "ann", old)
        assert answer(before, "SELECT 1").rows == [("1",)]
    assert "hunter2" not in node.log


def test_passwords_without_tls_and_as_postgresql_keeps_them(start_node, postgres, tmp_path):
    users = Users(tmp_path / "users")
    postgres.execute("DROP ROLE IF EXISTS moved; CREATE ROLE moved PASSWORD 'pä\u00adss \u2168'")
    [(verifier,)] = postgres.execute("SELECT rolpassword FROM pg_authid WHERE rolname = 'moved'")
    postgres.execute("DROP ROLE moved")
    users.path.write_bytes(
        f"\ufeff# From the source.\r\n\r\n# Old Macs.\rmoved\treader  {verifier} t # hers".encode()
    )
    passwords = {"moved": "päss IX", "wide": "\u2168\u00a0x", "unpreparable": "a\u0007\u2168"}
    for name in "wide", "unpreparable":
        users.add(name, password=passwords[name])
    assert "# From the source." in users.path.read_text()
    node = start_node("--users", users.path)
    for name, password in passwords.items():
        log_in(node, name, password=password).close()
        assert call(node, "GET", "/", user=name, password=password)[0] == 200

    def first(text, mechanism="SCRAM-SHA-256"):
        return message("p", string(mechanism) + struct.pack("!I", len(text)) + text)

    for sent in [
        query("SELECT 1"),
        message("p", b"hunter2\0"),
        first(b""),
        first(b"n,a=root,n=,r=x"),
        first(b"n,,n=,r="),
        first(b"p=tls-server-end-point,,n=,r=x", "SCRAM-SHA-256-PLUS"),
        first(b"n,,n=,r=x") + message("p", b"c=biws,r=x,p=" + b"A" * 43 + b"="),
        first(b"n,,n=,r=x") + query("SELECT 1"),
    ]:
        with Client(node) as client:
            replies = client.ask(startup(user="wide") + sent)
            assert (sqlstates(replies), replies[-1]) == (["08P01"], ("closed",)), sent


def test_the_user_verb(tmp_path):
    users = Users(tmp_path / "users")
    users.add("ann", "Orders", '"My schema".*')
    users.add("bob")
    users.verb("grant", "ann", "orders")
    users.verb("role", "bob", "administrator")
    before = users.path.read_text()
    users.verb("password", "bob", stdin="other\r\n")
    assert users.path.read_text() != before and "hunter2" not in before
    assert users.path.stat().st_mode & 0o777 == 0o600
    listed = 'ann\treader\t"My schema".* public.orders\nbob\tadministrator\t\n'
    for words, stdin, complaint in [
        (["add", "ann"], "x", "already exists"),
        (["add", "a b"], "x", "no blank"),
        (["add", "eve"], "", "a password must be"),
        (["add", "eve", "--role", "boss"], "x", "administrator or reader"),
        (["grant", "eve", "t"], "", "there is no user"),
        (["grant", "ann", "a.b.c"], "", "a grant must be"),
        (["grant", "ann", '"a\nroot administrator"'], "", "a grant must be"),
        (["revoke", "ann", "t"], "", "has no grant"),
        (["promote", "ann"], "", "expected an action"),
    ]:
        done = users.verb(*words, stdin=stdin, check=False)
        assert done.returncode and complaint in done.stderr, words
    assert users.verb("list").stdout == listed


def test_bad_files_stop_a_start(tmp_path):
    certificate, _ = Authority(tmp_path).issue()
    for flags, complaint in [
        (["--users", tmp_path / "absent"], "No such file"),
        (["--tls-cert", certificate], "need each other"),
        (["--tls-cert", certificate, "--tls-key", tmp_path / "authority.key"], "could not load the TLS key"),
    ]:
        places = ["--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--data", tmp_path / "data"]
        done = run(BINARY, "serve", *places, *flags, check=False)
        assert done.returncode and complaint in done.stderr


@pytest.mark.slow
def test_peers_use_mutual_tls(tmp_path, kafka, etcd):
    ours, theirs = Authority(tmp_path / "ours"), Authority(tmp_path / "theirs")
    with Cluster(
        tmp_path, kafka, etcd, "--tls-ca", ours.file, "--copies", 1, "--shard-size", "64kB"
    ) as cluster:
        first, second = (cluster.add(*ours.flags(name)) for name in ("first", "second"))
        first.execute("CREATE TABLE t (id int PRIMARY KEY, note text)")
        second.copy("t", [(number, "x" * 500) for number in range(4000)])
        for node in first, second:
            cluster.wait(
                lambda n=node: n.try_query("SELECT sum(length(note)) FROM t") == [(2000000,)], "rows"
            )

        host, port = first.name.split(":")
        for files, cause in (None, "did not return a certificate"), (theirs.issue(), "mutual TLS refuses"):
            context = ssl.create_default_context(cafile=ours.file)
            if files:
                context.load_cert_chain(*files)
            with (
                context.wrap_socket(socket.create_connection((host, port)), server_hostname=host) as caller,
                pytest.raises(ssl.SSLError, match="alert"),
            ):
                caller.recv(1)
            first.wait_for_log(cause)

        misnamed = Member(tmp_path / "misnamed", *cluster.flags, *ours.flags("misnamed", "127.0.0.2"))
        cluster.callback(misnamed.stop)
        misnamed.start(wait_ready=False)
        cluster.wait(
            lambda: (
                "IP address mismatch" in first.log + second.log or "does not name" in first.log + second.log
            ),
            "a refusal of the name",
        )
        assert "ready to answer" not in misnamed.log
        misnamed.stop()

        plain = Member(tmp_path / "plain", "--kafka", kafka, "--etcd", etcd, "--cluster", cluster.name)
        cluster.callback(plain.stop)
        plain.start(wait_ready=False)
        cluster.wait(
            lambda: (
                any("wrong version number" in node.log for node in (first, second))
                or "not a frame" in plain.log
            ),
            "a refusal",
        )
        assert "ready to answer" not in plain.log
        plain.stop()
        cluster.wait(lambda: first.try_query("SELECT count(*) FROM t") == [(4000,)], "the rows again")


@pytest.mark.slow
def test_kafka_over_sasl_and_tls(tmp_path, start_node, monkeypatch):
    authority = Authority(tmp_path)
    (tmp_path / "broker.pem").write_text("".join(file.read_text() for file in reversed(authority.issue())))
    monkeypatch.setenv("SERVICES_KAFKA_PEM", str(tmp_path / "broker.pem"))
    with controlled_service("kafka") as service:
        broker = Kafka(service.address)
        topic = broker.topic()
        broker.send(topic, [event("c", {"id": 7})])

        def start(password, **more):
            options = ["security.protocol=SASL_SSL", "sasl.mechanism=PLAIN", "sasl.username=ectype"]
            options += [f"sasl.password={password}", f"ssl.ca.location={authority.file}"]
            address = (service.state / "kafka/secure_address").read_text().strip()
            return start_node("--kafka", address, env={"ECTYPE_KAFKA_OPTION": "\n".join(options)}, **more)

        node = start("ectype-secret")
        node.execute(f"CREATE TABLE t (id int PRIMARY KEY) WITH (topic = '{topic}')")
        wait_for_rows(node, "TABLE t", [(7,)])
        refused = start("hunter2", wait_ready=False)
        refused.wait_for_log("(?i)authentication failed")
        for each in node, refused:
            each.stop()
        assert "hunter2" not in refused.log and "ectype-secret" not in node.log
