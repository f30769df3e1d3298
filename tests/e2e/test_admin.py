"""Admin requests over HTTP, and the verbs that make them, on a lone node."""

import concurrent.futures
import contextlib
import http.client
import json
import os
import pty
import socket
import subprocess

import psycopg
import pytest
from harness import BINARY, clean_environment, run, wait_until

ODD_NAME = 'é "q" \\ \x1b[2J 表'


@pytest.fixture(scope="module")
def shop(module_node):
    module_node.execute("CREATE TABLE plain (id int PRIMARY KEY)")
    module_node.copy("plain", [(n,) for n in range(12345)])
    quoted = ODD_NAME.replace('"', '""')
    module_node.execute(f"CREATE TABLE \"{quoted}\" (id int PRIMARY KEY) WITH (topic = 'odd')")
    return module_node


def verb(port, *words):
    return run(BINARY, *words, "--http", f"127.0.0.1:{port}", check=False)


def request(node, method, path, **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", node.http_port)) as connection:
        connection.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_a_view_reads_as_it_does_in_sql(shop):
    status, body = shop.http("/v1/tables")
    with shop.connect(row_factory=psycopg.rows.dict_row) as connection:
        rows = connection.execute("SELECT * FROM ectype.tables").fetchall()
    assert status == 200 and json.loads(body) == rows
    assert {row["table_name"]: row["rows"] for row in rows} == {"plain": 12345, ODD_NAME: 0}
    assert shop.http("/v1/rejects") == (200, "[]\n")
    assert shop.http("/v1/tables", "HEAD") == (200, "")


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("POST", "/v1/tables", 405),
        ("GET", "/v1/checkpoint", 405),
        ("GET", "/v1/nodes/a:1/drain", 405),
        ("OPTIONS", "/v1/checkpoint", 405),
        ("GET", "/v1/", 404),
        ("POST", "/v1/nodes//drain", 404),
        ("POST", "/v1/nodes/%00/drain", 404),
        ("POST", "/v1/nodes/a%", 404),
        ("POST", f"/v1/nodes/{'a' * 64}/drain", 404),
        ("POST", "/v1/nodes/%5B::1%5D:1/drain", 409),
    ],
)
def test_paths_and_methods(shop, method, path, status):
    assert request(shop, method, path)[0] == status


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        ({"Origin": "http://shop.example"}, "another origin"),
        ({"Origin": "http://127.0.0.1:1"}, "another origin"),
        ({"Origin": "null"}, "another origin"),
        ({"Origin": ""}, "another origin"),
        ({"Content_Type": "text/plain; application/json"}, "Content-Type"),
        ({"Content_Type": "application/x-www-form-urlencoded"}, "Content-Type"),
        ({"Host": "shop.example", "Origin": "http://shop.example"}, "Host header"),
        ({"Host": "127.0.0.1.shop.example:9439"}, "Host header"),
    ],
)
def test_other_sites_are_refused(shop, headers, words):
    status, body = request(shop, "POST", "/v1/checkpoint", **headers)
    assert status == 403 and words in body
    assert request(shop, "GET", "/v1/tables", **headers)[0] == (200 if "Content_Type" in headers else 403)


def test_the_nodes_own_pages_are_let_in(shop):
    for host in f"127.0.0.1:{shop.http_port}", "localhost:8080", "[::1]":
        headers = {"Host": host, "Origin": f"http://{host}", "Content_Type": "application/json"}
        assert request(shop, "POST", "/v1/checkpoint", **headers)[0] == 200
    with socket.create_connection(("127.0.0.1", shop.http_port)) as client:
        client.sendall(b"GET /v1/tables HTTP/1.1\r\nHost: local\r\nhost: host\r\n\r\n")
        assert client.recv(100).startswith(b"HTTP/1.1 400 ")


def test_checkpoint(node):
    def files():
        return set(node.data.glob("checkpoint*/**/*"))

    node.execute("CREATE TABLE t (id int PRIMARY KEY)")
    node.copy("t", [(1,)])
    before = files()
    done = verb(node.http_port, "checkpoint")
    assert (done.returncode, done.stdout) == (0, "checkpoint taken\n")
    assert files() - before
    assert json.loads(verb(node.http_port, "checkpoint", "--json").stdout) == {"checkpoint": "done"}


@pytest.mark.race
def test_a_node_stops_cleanly_under_requests(node):
    answered = []

    def ask(path, method):
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                answered.append(request(node, method, path)[0])

    with concurrent.futures.ThreadPoolExecutor() as pool:
        for _ in range(2):
            pool.submit(ask, "/v1/checkpoint", "POST")
            pool.submit(ask, "/v1/tables", "GET")
        try:
            wait_until(lambda: len(answered) > 50, "answers")
        finally:
            node.stop()
    assert set(answered) == {200}


def test_tables_in_a_pipe_and_on_a_terminal(shop):
    assert verb(shop.http_port, "tables", "--json").stdout == shop.http("/v1/tables")[1]
    heading, *rows = [line.split("\t") for line in verb(shop.http_port, "tables").stdout.splitlines()]
    assert {row[heading.index("table_name")]: row[heading.index("rows")] for row in rows} == {
        "plain": "12345",
        ODD_NAME.replace("\x1b", "\\x1b"): "0",
    }

    screen, terminal = pty.openpty()
    variables = clean_environment(ECTYPE_HTTP=f"localhost:{shop.http_port}")
    subprocess.run([BINARY, "tables"], stdout=terminal, env=variables, check=True)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as output:
        while part := output.read(4096):
            shown += part
    heading, *rows = shown.decode().replace("表", "##").splitlines()
    layout, count_end = heading.index("layout"), heading.index("rows") + len("rows")
    assert [row[layout:].split()[0] for row in rows] == ["sorted", "sorted"]
    assert sorted(row[count_end - 5 : count_end] for row in rows) == ["    0", "12345"]


def test_failures_and_wrong_usage(shop):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cases = [
            (closed.getsockname()[1], ["status"], 1, "no answer from 127.0.0.1"),
            (shop.port, ["tables"], 1, "--http names"),
            (shop.http_port, ["drain", "127.0.0.1:1"], 1, "not in a cluster"),
            (shop.http_port, ["drain"], 2, "give the node's name"),
            (shop.http_port, ["drain", "../checkpoint"], 2, "give the node's name"),
            (shop.http_port, ["tables", "plain"], 2, "is not an option"),
        ]
        for port, words, status, message in cases:
            done = verb(port, *words)
            assert (done.returncode, done.stdout) == (status, "") and message in done.stderr, done
    assert "usage: ectype drain NODE" in run(BINARY, "drain", "--help").stdout
