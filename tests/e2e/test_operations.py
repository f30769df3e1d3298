"""Metrics, logs, readiness, and queries and indexes over HTTP."""

import concurrent.futures
import fcntl
import json
import re
import signal
import socket
import subprocess

import pytest
from events import event, feed, wait_for_rows
from harness import BINARY, answer, clean_environment, run, wait_until
from secured import call

ENDLESS = "SELECT count(*) FROM generate_series(1, 1e15::bigint)"

ENDLESS_MATCH = "SELECT repeat('a', 2000000) LIKE '%' || repeat('a', 1000000) || 'b'"


def metrics(node):
    status, text = node.http("/metrics")
    assert status == 200
    samples = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(samples)) == len(samples)
    for name, _ in samples:
        family = re.sub(r"_(bucket|sum|count)$", "", name.partition("{")[0])
        assert f"# TYPE {family} " in text
    return {name: float(number) for name, number in samples}


def ask(node, sql, *params):
    return call(node, "POST", "/v1/query", {"sql": sql, "params": params})


def test_metrics_count_what_happened(node):
    node.execute("""CREATE TABLE "a""\\b" (id int PRIMARY KEY) WITH (topic = 't')""")
    feed(node, "t", [event("c", {"id": number}) for number in range(3)])
    wait_for_rows(node, 'SELECT count(*) FROM "a""\\b"', [(3,)])
    before = metrics(node)
    with node.connect() as connection:
        for sql in "SELECT 1", "SELECT 2", "SELECT 1 / n FROM generate_series(0, 1) n":
            answer(connection, sql)
        assert metrics(node)["ectype_sessions"] >= 1
    feed(node, "t", [event("c", {"id": "none"})])
    wait_until(lambda: metrics(node)["ectype_rejects_total"] == 1)
    after = metrics(node)
    name = "ectype_query_duration_seconds"
    assert after[f"{name}_count"] == after[f'{name}_bucket{{le="+Inf"}}'] == before[f"{name}_count"] + 3
    assert after["ectype_query_errors_total"] == before["ectype_query_errors_total"] + 1
    assert (
        after["ectype_rows_loaded_total"] == after[r'ectype_table_rows{schema="public",table="a\"\\b"}'] == 3
    )
    assert after["ectype_batch_duration_seconds_count"] >= 1
    assert 0 < after["ectype_memory_store_bytes"] < after["process_resident_memory_bytes"]


def test_readiness_follows_lag(start_node):
    node = start_node("--ready-max-lag", 5)
    node.execute("CREATE TABLE t (id int PRIMARY KEY) WITH (topic = 't')")
    assert node.http("/readyz")[0] == 200
    feed(node, "t", [event("c", {"id": 0})])
    wait_for_rows(node, "TABLE t", [(0,)])
    wait_until(lambda: node.http("/readyz")[0] == 200)
    feed(node, "t", [event("c", {"id": "none"}), *(event("c", {"id": number}) for number in range(1, 10))])
    wait_until(lambda: node.http("/readyz") == (503, "further behind the log than --ready-max-lag\n"))
    assert metrics(node)['ectype_source_lag_events{schema="public",table="t",topic="t",partition="0"}'] == 10
    assert node.http("/healthz")[0] == 200
    node.execute("DROP TABLE t")
    wait_until(lambda: node.http("/readyz")[0] == 200)


@pytest.mark.parametrize("ending", ["the replay", "a signal"])
def test_health_is_served_while_the_data_folder_is_replayed(node, ending):
    node.execute("CREATE TABLE t (id int); CHECKPOINT")
    node.stop()
    # Whoever opens a file on which another process has a lease must wait.
    with next(node.data.glob("checkpoints/*/shards")).open("r+b") as shards:
        fcntl.fcntl(shards, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(shards, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        node.start(wait_ready=False)
        assert node.http("/healthz") == (200, "ok\n")
        assert node.http("/readyz") == (503, "replaying the data folder\n")
        assert node.http("/metrics")[0] == 503
        if ending == "a signal":
            node.stop()
            assert "restored" not in node.log
    assert (node if node.process else node.start()).execute("TABLE t") == []


def test_a_table_that_cannot_finish_loading_keeps_the_node_unready(start_node):
    node = start_node("--memory", "2MB")
    feed(node, "t", [event("c", {"id": number, "v": "x" * 10_000}) for number in range(400)])
    node.execute("CREATE TABLE t (id int PRIMARY KEY, v text) WITH (topic = 't')")
    node.wait_for_log("ingest is paused")
    wait_until(lambda: node.http("/readyz") == (503, "loading a table\n"))
    node.execute("DROP TABLE t")
    wait_until(lambda: node.http("/readyz")[0] == 200)


def test_a_costly_constant_holds_up_nobody(start_node):
    node = start_node("--threads", 1)
    with node.connect() as one, node.connect() as other, concurrent.futures.ThreadPoolExecutor() as pool:
        endless = pool.submit(answer, one, ENDLESS_MATCH)
        try:
            wait_until(lambda: metrics(node)["ectype_memory_query_bytes"] > 0)
            assert answer(other, "SELECT 1").rows == [("1",)]
        finally:
            wait_until(lambda: one.cancel() or endless.done())
        assert endless.result().sqlstate == "57014"


def test_statements_share_one_limit_on_memory(start_node):
    node = start_node("--query-memory", "8MB")
    sort = "SELECT repeat('x', 1000) || n FROM generate_series(1, 2500) n ORDER BY 1"
    hold = f"BEGIN; DECLARE c CURSOR FOR {sort}; MOVE c"
    with node.connect() as one, node.connect() as other:
        assert answer(one, hold).sqlstate is None
        assert metrics(node)["ectype_memory_query_bytes"] > 4 << 20
        for sql, params in [
            (hold, None),
            ("SELECT " + " OR ".join(["true"] * 10_000), None),
            ("SELECT 1 -- " + "x" * (5 << 20), None),
            ("SELECT length($1::text)", ["x" * (5 << 20)]),
            ("SELECT x, x, x, x, x FROM repeat('x', 1000000) x", None),
        ]:
            refusal = answer(other, sql, params)
            assert refusal.sqlstate == "53200" and "together" in refusal.message, sql[:50]
            other.execute("ROLLBACK")
        assert answer(other, "SELECT length(repeat('x', 200000))").rows == [("200000",)]
        one.execute("ROLLBACK")
        assert answer(other, hold).sqlstate is None
    wait_until(lambda: metrics(node)["ectype_memory_query_bytes"] == 0)


@pytest.mark.parametrize(
    "sql",
    [
        ENDLESS_MATCH,
        "SELECT 1 WHERE true OR " + " OR ".join(["random() < 0"] * 5000),
    ],
    ids=["a match", "planning"],
)
def test_the_time_limit_covers(module_node, sql):
    with module_node.connect(options=f"-c statement_timeout={200 if 'LIKE' in sql else 1}") as connection:
        assert answer(connection, sql).sqlstate == "57014"


def test_a_node_gives_sessions_their_time_limits(start_node):
    node = start_node("--statement-timeout", "200ms", "--idle-transaction-timeout", "1h")
    assert node.psql("SET statement_timeout = 0; SHOW idle_in_transaction_session_timeout").endswith("1h")
    status, body = ask(node, "SELECT count(*) FROM generate_series(1, 1e15::bigint)")
    assert status != 200 and body["sqlstate"] == "57014"


def test_slow_queries_are_logged_without_their_values(start_node):
    node = start_node("--slow-query", "20ms")
    with node.connect() as connection:
        connection.execute("SET statement_timeout = 30")
        answer(connection, f"SELECT 1; {ENDLESS} /* hunter2 */ WHERE 'hunter2' <> E'hunter2' || $$hunter2$$")
    masked = "SELECT count(*) FROM generate_series(?, ?::bigint) WHERE ? <> ? || ?"
    slow = call(node, "GET", "/v1/slow-queries")[1][0]
    assert (slow["query"], slow["user"], slow["sqlstate"]) == (masked, "tester", "57014")
    assert slow["duration_ms"] >= 30
    assert f'user="tester" sqlstate="57014" query="{masked}"' in node.log and "hunter2" not in node.log


@pytest.mark.parametrize(("level", "levels"), [("info", {"info", "error"}), ("error", {"error"})])
def test_json_logs(tmp_path, level, levels):
    users = tmp_path / 'a"\\\n\udcff'
    users.write_text("")
    places = ["--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--data", tmp_path / "data", "--users", users]
    words = [BINARY, "serve", *places, "--log-format=json", f"--log-level={level}"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, env=clean_environment()) as process:
        try:
            wait_until((tmp_path / "data").exists)
            users.unlink()
            lines = []
            while not lines or lines[-1]["level"] != "error":
                lines.append(json.loads(process.stderr.readline()))
        finally:
            process.terminate()
            process.communicate()
    assert {line["level"] for line in lines} == levels
    assert 'a"\\\n\xff' in lines[-1]["message"] and lines[-1]["time"].endswith("Z")


def test_queries_over_http(module_node):
    sql = "SELECT $1::int + 1 AS n, $2::text AS t, $3::bool AS b, $4::date AS d,"
    sql += " $5::jsonb -> 'a' AS j, 'NaN'::float8 AS f"
    status, body = ask(module_node, sql, 41, 'é"\n', True, None, {"a": [1]})
    assert (status, body["rows"], body["command"]) == (
        200,
        [[42, 'é"\n', True, None, "[1]", "NaN"]],
        "SELECT",
    )
    assert body["columns"][:2] == [{"name": "n", "type": "integer"}, {"name": "t", "type": "text"}]
    assert ask(module_node, "SELECT generate_series(1, 9000)")[1]["rows"] == [[n] for n in range(1, 9001)]
    assert ask(module_node, "CREATE TABLE q (id int)") == (
        200,
        {"columns": [], "rows": [], "command": "CREATE TABLE"},
    )
    for sql in (
        "",
        "BEGIN",
        "DISCARD ALL",
        "SHOW ALL",
        "EXPLAIN TABLE q",
        "DECLARE c CURSOR WITH HOLD FOR TABLE q",
    ):
        assert ask(module_node, sql)[0] == 200
    for sql, sqlstate in [
        ("SELEC", "42601"),
        ("SELECT 1; SELECT 2", "42601"),
        ("SELECT $1", "08P01"),
        ("SELECT '\0'", "22021"),
        ("DELETE FROM q", "25006"),
        ("COPY q FROM STDIN", "0A000"),
        ("COPY q TO STDOUT", "0A000"),
        ("SELECT repeat('x', 1000000) FROM generate_series(1, 20)", "54000"),
    ]:
        status, body = ask(module_node, sql)
        assert (status // 100, body["sqlstate"]) == (4, sqlstate), sql


@pytest.mark.parametrize(
    "body", ["", "{", "[]", "{}", '{"sql": 1}', '{"sql": "", "params": 1}', '{"query": ""}', "[" * 100]
)
def test_malformed_bodies(module_node, body):
    assert call(module_node, "POST", "/v1/query", body)[0] == 400


def test_body_limit_and_continue(module_node):
    assert call(module_node, "POST", "/v1/query", " " * (4 << 20))[0] == 413
    with socket.create_connection(("127.0.0.1", module_node.http_port)) as client:
        client.sendall(b"POST /v1/query HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 10\r\n\r\n")
        assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.sendall(b'{"sql":""}')
        assert client.recv(100).startswith(b"HTTP/1.1 200 ")


@pytest.mark.parametrize("ending", ["client", "node"])
def test_a_query_ends_with(node, ending):
    body = json.dumps({"sql": ENDLESS})
    with socket.create_connection(("127.0.0.1", node.http_port)) as client:
        client.sendall(f"POST /v1/query HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        wait_until(lambda: metrics(node)["ectype_sessions"] == 1)
        if ending == "node":
            node.stop()
            return
    wait_until(lambda: metrics(node)["ectype_sessions"] == 0)


def test_indexes_over_http(node):
    node.execute('CREATE TABLE t (id int, "a"" b" text)')
    index = {"schema_name": "public", "table_name": "t", "index_name": "é/x"}
    body = index | {"columns": ['a" b'], "using": "hash"}
    assert [call(node, "POST", "/v1/indexes", body)[0] for _ in range(2)] == [201, 409]
    definition = 'CREATE INDEX "é/x" ON public.t USING hash ("a"" b")'
    assert call(node, "GET", "/v1/indexes") == (200, [index | {"definition": definition}])
    assert [call(node, "DELETE", "/v1/indexes/public/%C3%A9%2Fx")[0] for _ in range(2)] == [200, 404]
    for columns, status in (["id"], 201), ([], 400), ([1], 400), (['id"); DROP TABLE t; --'], 400):
        assert call(node, "POST", "/v1/indexes", {"table_name": "t", "columns": columns})[0] == status


def test_every_described_request_exists(module_node):
    description = call(module_node, "GET", "/openapi.json")[1]
    assert description["info"]["version"] in run(BINARY, "--version").stdout
    for path, methods in description["paths"].items():
        for method in methods:
            status, body = call(module_node, method.upper(), re.sub(r"\{\w+\}", "sources", path))
            assert status != 405 and body != "no such path\n", path


def test_the_nearest_name_is_suggested(tmp_path):
    (tmp_path / "node.yml").write_text("max_conections: 5\n")
    for words, hint in [
        (["serve", "--memroy", "1GB"], "--memory"),
        (["serve", "-threads=1"], "--threads"),
        (["serve", "--config", tmp_path / "node.yml"], "max-connections"),
        (["stauts"], "status"),
    ]:
        assert f"Did you mean {hint}?" in run(BINARY, *words, check=False).stderr
    assert "Did you mean" not in run(BINARY, "serve", "--zzz", check=False).stderr
