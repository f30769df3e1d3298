"""What clients can cost a node of 512 MB, and the others who use it."""

import concurrent.futures
import contextlib
import multiprocessing
import os
import re
import resource
import time
from pathlib import Path

import psycopg
import pytest
from harness import PATIENCE_S, answer, run
from pgwire import Client, query

BUDGET_BYTES = 512 << 20
REFUSALS = {"53200", "54000", "54001"}
HEAVY = {
    "recursion": "WITH RECURSIVE r(n) AS (SELECT 1::bigint UNION SELECT n + 1 FROM r) SELECT count(*) FROM r",
    "sort": "SELECT n, repeat('x', 100) || n AS t FROM generate_series(1, 1e9::bigint) n ORDER BY t DESC",
    "terms": "SELECT " + " + ".join(["1"] * 200_000),
    "alternatives": "SELECT " + " OR ".join(["random() < 0"] * 200_000),
    "columns": "VALUES " + ",".join(["(1,1,1,1)"] * 200_000),
    "long literal": "SELECT '" + "x" * (60 << 20) + "'",
    "wide row": "SELECT x, x, x, x, x, x, x, x FROM repeat('x', 25000000) x",
    "string": "SELECT repeat('xx', 1073741824)",
    "aggregated string": "SELECT string_agg(repeat('x', 1000), '') FROM generate_series(1, 2000000)",
}


def time_point_reads(node, started, done, longest):
    with node.connect() as connection:
        started.set()
        while not done.wait(0.002):
            start = time.monotonic()
            assert connection.execute("SELECT id FROM small WHERE id = 1").fetchall() == [(1,)]
            longest.value = max(longest.value, time.monotonic() - start)


@contextlib.contextmanager
def bystander(node):
    """Fails if a point read waits 250 ms meanwhile, or the process has ever passed 125% of its budget."""
    # In a process of its own, so that it never waits for this interpreter.
    started, done, longest = multiprocessing.Event(), multiprocessing.Event(), multiprocessing.Value("d")
    reader = multiprocessing.Process(target=time_point_reads, args=(node, started, done, longest))
    reader.start()
    try:
        assert started.wait(PATIENCE_S)
        yield
    finally:
        done.set()
        reader.join()
    assert reader.exitcode == 0
    peak = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{node.process.pid}/status").read_text())[1]) << 10
    print(f"longest wait {longest.value * 1000:.0f} ms, peak {peak >> 20} MiB")
    assert peak <= BUDGET_BYTES * 1.25
    assert longest.value < 0.25


@pytest.fixture
def node(start_node):
    node = start_node("--memory", "512MB", "--max-connections", 5100)
    node.execute("CREATE TABLE small (id int PRIMARY KEY); CREATE TABLE big (id int PRIMARY KEY, t text)")
    node.copy("small", [(1,)])
    return node


@pytest.mark.parametrize("name", HEAVY)
def test_a_heavy_statement_is_refused(node, name):
    with bystander(node), node.connect() as connection:
        assert answer(connection, HEAVY[name]).sqlstate in REFUSALS


def test_a_long_flat_expression_is_answered(node):
    with bystander(node):
        assert node.execute("SELECT " + " OR ".join(["random() < 0"] * 10_000)) == [(False,)]


def test_a_client_that_never_reads(node):
    with bystander(node), Client(node).log_in() as client:
        client.send(query("SELECT repeat('x', 1000) FROM generate_series(1, 1e9::bigint)"))
        time.sleep(2)


def fill(node):
    with node.connect() as connection, pytest.raises(psycopg.errors.OutOfMemory):
        for start in range(0, 1_000_000, 10_000):
            with connection.cursor().copy("COPY big FROM STDIN") as copy:
                copy.write("".join(f"{number}\t{'x' * 1000}\n" for number in range(start, start + 10_000)))


def test_everything_at_once_with_more_data_than_fits(node):
    def abuse(name):
        with node.connect() as connection:
            return answer(connection, HEAVY[name]).sqlstate

    with bystander(node), contextlib.ExitStack() as held, concurrent.futures.ThreadPoolExecutor(12) as pool:
        fill(node)
        for _ in range(4):
            client = held.enter_context(Client(node)).log_in()
            client.send(query("SELECT repeat('x', 1000) FROM generate_series(1, 1e9::bigint)"))
        for name in HEAVY:
            assert abuse(name) in REFUSALS, name
        assert set(pool.map(abuse, [*HEAVY] * 6)) <= REFUSALS


def test_a_full_disk(start_node, tmp_path):
    if os.geteuid() != 0:
        pytest.skip("it mounts a small file system")
    disk, rows = tmp_path / "disk", [(number, "x" * 1000) for number in range(500)]
    disk.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk)
    try:
        node = start_node("--data", disk)
        node.execute("CREATE TABLE t (id int, t text)")
        node.copy("t", rows)
        with pytest.raises(OSError, match="No space"):
            (disk / "ballast").write_bytes(b"x" * (4 << 20))
        for work in lambda: node.execute("CHECKPOINT"), lambda: node.copy("t", rows):
            with pytest.raises(psycopg.errors.DiskFull):
                work()
        assert node.execute("SELECT count(*) FROM t") == [(500,)]
        (disk / "ballast").unlink()
        node.copy("t", rows)
        node.execute("CHECKPOINT")
        node.kill()
        assert node.start().execute("SELECT count(*) FROM t") == [(1000,)]
    finally:
        run("umount", "--lazy", disk)


def test_five_thousand_connections(node):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with bystander(node), contextlib.ExitStack() as held:
        clients = [held.enter_context(Client(node)).log_in() for _ in range(5000)]
        for client in clients:
            assert ("C", "SELECT 1") in client.ask(query("SELECT id FROM small"))
