"""The command line, the configuration and the HTTP port."""

import re
import socket

import pytest
from harness import BINARY, run, wait_until
from pgwire import Client, sqlstates

CLUSTER = ["--etcd", "127.0.0.1:1", "--kafka", "127.0.0.1:1"]  # Wrong usage ends before either is called.


def serve(tmp_path, *flags, env=None):
    places = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data", tmp_path / "data"]
    return run(BINARY, "serve", *places, *flags, check=False, env=env)


def test_help_and_version():
    assert re.fullmatch(r"ectype \d+\.\d+\.\d+\n", run(BINARY, "--version").stdout)
    assert "serve" in run(BINARY, "--help").stdout
    assert "--listen HOST:PORT" in run(BINARY, "serve", "--help").stdout
    assert run(BINARY, check=False).returncode == run(BINARY, "dance", check=False).returncode == 2


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--colour=hunter2"], "unknown option --colour"),
        (["hunter2"], "is not an option"),
        (["--threads"], "--threads needs a value"),
        (["--threads", "0"], '--threads: "0" is not a number from 1'),
        (["--threads=2x"], "is not a number"),
        (["--memory", "lots"], "is not a size"),
        (["--memory", "-1GB"], "is not a size"),
        (["--listen", "5439"], "is not an address and a port"),
        (["--listen", "127.0.0.1:65536"], "is not an address and a port"),
        (["--listen", "0.0.0.0:0"], "is not a loopback address"),
        (["--http", "[::]:0"], "is not a loopback address"),
        (["--kafka-option", "sasl.password=hunter2"], "needs --kafka"),
        (["--allow-insecure-network=maybe"], "is neither true nor false"),
        (["--allow-insecure-network=false", "--listen", "0.0.0.0:0"], "is not a loopback address"),
        (["--etcd", "127.0.0.1:1"], "--etcd needs --kafka"),
        (["--copies", "2"], "--copies needs --etcd"),
        (["--etcd-password", "hunter2"], "--etcd-password needs --etcd"),
        ([*CLUSTER, "--etcd", "http://me:hunter2@127.0.0.1:1"], "URL number 1 holds a user or a password"),
        ([*CLUSTER, "--etcd", "127.0.0.1:1,"], "URL number 2 is not of the form"),
        ([*CLUSTER, "--etcd", "ftp://127.0.0.1:1"], "is not of the form"),
        ([*CLUSTER, "--etcd", "http://127.0.0.1:1", "--etcd-ca", __file__], "is not https"),
        ([*CLUSTER, "--etcd-ca", "/no/such.pem"], "could not read /no/such.pem"),
        ([*CLUSTER, "--etcd-cert", __file__], "certificate and key must be given together"),
        ([*CLUSTER, "--etcd-password", "hunter2"], "user and password must be given together"),
        ([*CLUSTER, "--cluster", "a/b"], "a cluster's name must be"),
        ([*CLUSTER, "--peer", "0.0.0.0:0", "--allow-insecure-network"], "is a wildcard address"),
        ([*CLUSTER, "--peer", "192.0.2.1:0"], "is not a loopback address"),
        ([*CLUSTER, "--copies", "0"], "is not a number from 1 to 128"),
        ([*CLUSTER, "--shard-size", "15kB"], "is not a size of at least 16kB"),
        ([*CLUSTER, "--line-cache", "1GB", "--memory", "1GB"], "must be less than --memory"),
        ([*CLUSTER, "--restart-wait", "soon"], "is not a length of time"),
        (["--config", "/no/such.yml"], "could not open /no/such.yml"),
    ],
)
def test_wrong_usage_is_refused_before_anything_is_touched(tmp_path, flags, words):
    done = serve(tmp_path, *flags)
    assert done.returncode == 2
    assert words in done.stderr and "hunter2" not in done.stderr
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("threads: 1\ncolour: red\n", 'line 2: unknown option "colour"'),
        ("\nthreads: none\n", 'line 2: "none" is not a number'),
        ("threads: [1, 2]\n", "line 1: expected a single value"),
        ("threads: 1\nthreads: 2\n", "line 2: this option is given twice"),
        ("threads: 1\n  memory: 1GB\n", "line 2: mapping values are not allowed"),
        ("- threads\n", "line 1: expected lines of the form"),
        ("threads: 1\n---\nthreads: 2\n", "line 3: expected only one document"),
        ("kafka_option: {a: b}\n", "needs --kafka"),
    ],
)
def test_a_wrong_file_is_refused_with_its_line(tmp_path, text, words):
    (tmp_path / "node.yml").write_text(text)
    done = serve(tmp_path, env={"ECTYPE_CONFIG": str(tmp_path / "node.yml")})
    assert done.returncode == 2
    assert words in done.stderr


def test_flags_prevail_over_variables_and_those_over_the_file(start_node, tmp_path):
    config = tmp_path / "node.yml"
    config.write_text("threads: 3\nmemory: 1.5GB\n")
    assert "3 threads and 1536 MiB" in start_node("--config", config).log
    variables = {"ECTYPE_THREADS": "4", "ECTYPE_MEMORY": "64m"}
    assert "5 threads and 64 MiB" in start_node("--config", config, "--threads=5", env=variables).log


def test_a_port_or_a_folder_in_use_is_a_failure(node, tmp_path):
    for flag in "--listen", "--http":
        done = serve(tmp_path, flag, f"localhost:{node.port}")
        assert done.returncode == 1
        assert f"127.0.0.1:{node.port}: address already in use" in done.stderr
    assert serve(tmp_path, "--data", node.data).returncode == 1


def test_connections_are_limited(start_node):
    node = start_node("--max-connections", 1)

    def refusals():
        with Client(node).log_in() as client:
            return sqlstates(client.greeting)

    with Client(node).log_in() as only:
        assert refusals() == ["53300"]
        only.cancel()
    wait_until(lambda: not refusals(), "the place to be free again")


@pytest.mark.slow
def test_clients_wait_until_the_node_is_ready(start_node):
    with socket.create_server(("127.0.0.1", 0)) as silent_broker:
        node = start_node("--kafka", f"127.0.0.1:{silent_broker.getsockname()[1]}")
        node.execute("CREATE TABLE t (n int PRIMARY KEY) WITH (topic = 't')")
        node.stop()
        node.start(wait_ready=False)
        assert node.http("/healthz")[0] == 200
        with Client(node).log_in() as client:
            assert sqlstates(client.greeting) == ["57P03"] or node.http("/readyz")[0] == 200
        node.stop()


def test_http(module_node):
    assert module_node.http("/healthz") == (200, "ok\n")
    assert module_node.http("/readyz?verbose") == (200, "ready\n")
    assert module_node.http("/readyz", "HEAD") == (200, "")
    assert module_node.http("/readyz", "DELETE")[0] == 405
    assert module_node.http("/nothing")[0] == 404
    assert module_node.http("/" + "x" * 3000)[0] == 414
    with socket.create_connection(("127.0.0.1", module_node.http_port)) as client:
        client.sendall(b"\0 not HTTP\r\n\r\n")
        assert client.recv(100).startswith(b"HTTP/1.1 400 ")
