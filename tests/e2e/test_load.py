"""Long queries, slow readers and many clients at once: nobody holds up anybody else."""

import concurrent.futures
import signal
import threading
from pathlib import Path

import psycopg
import pytest
from harness import wait_until
from pgwire import SYNC, Client, bind, execute, extended, message, parse, query, sqlstates

pytestmark = pytest.mark.race

ROWS = 3000
POINT = "SELECT n FROM t WHERE n = 7"
ENDLESS = "SELECT count(*) FROM t a, t b, t c, t d WHERE a.n + b.n + c.n + d.n < 0"
FLOOD = "SELECT a.note, b.note FROM t a, t b"  # 18 GB


@pytest.fixture
def node(start_node):
    """With one loop, so that whatever held it up would hold up every client."""
    node = start_node("--threads", 1, env={"ASAN_OPTIONS": "quarantine_size_mb=8"})
    node.execute("CREATE TABLE t (n int PRIMARY KEY, note text)")
    node.copy("t", [(n, "x" * 1000) for n in range(ROWS)])
    return node


def busy_workers(node):
    states = [(task / "stat").read_text() for task in Path(f"/proc/{node.process.pid}/task").iterdir()]
    return sum("(ectype-query) R" in state for state in states)


def start_endless(node):
    client = Client(node).log_in()
    client.ask(query(ENDLESS), until="T")
    return client


def test_a_query_that_outgrows_the_loop_gives_each_row_once(node):
    """The first gives rows and then runs out of budget. The second fills the output before it does."""
    sparse = "SELECT a.n FROM t a, t b WHERE a.n < 30 AND a.n + b.n = 40"
    assert sorted(node.execute(sparse)) == [(n,) for n in range(30)]
    assert node.execute("SELECT n, note FROM t ORDER BY n") == [(n, "x" * 1000) for n in range(ROWS)]


def test_long_queries_hold_up_nobody_and_can_be_cancelled(node):
    clients = [start_endless(node) for _ in range(4)]
    assert node.execute(POINT) == [(7,)]
    assert node.execute("SELECT count(*) FROM t a, t b WHERE a.n < 5 AND a.n + b.n >= 0") == [(5 * ROWS,)]
    node.execute("CREATE TABLE other (n int)")
    for client in clients:
        with client:
            client.cancel()
            assert client.until() == [("E", "ERROR", "57014"), ("Z", "I")]
            assert sqlstates(client.ask(query(POINT))) == []


def test_a_cancel_needs_the_secret_and_a_running_query(node):
    with Client(node).log_in() as client:
        client.cancel()
        assert sqlstates(client.ask(query(POINT))) == []
        client.ask(query("SELECT a.note FROM t a, t b WHERE b.n < 10"), until="D")
        client.cancel(client.key[:7] + bytes([client.key[7] ^ 1]))
        assert client.until()[-2] == ("C", f"SELECT {10 * ROWS}")


def test_statement_timeout(node):
    with node.connect(options="-c statement_timeout=50") as connection:
        with pytest.raises(psycopg.errors.QueryCanceled, match="timeout"):
            connection.execute(ENDLESS)
        connection.execute("SET statement_timeout = 0")
        assert connection.execute(POINT).fetchall() == [(7,)]


def test_a_disconnect_ends_its_query(node):
    with start_endless(node):
        wait_until(lambda: busy_workers(node) == 1, "the query to reach a worker")
    wait_until(lambda: busy_workers(node) == 0, "the query to end")


def test_slow_readers_hold_no_thread_and_little_memory(node):
    before = node.resident_bytes()
    readers = [Client(node).log_in() for _ in range(40)]  # more than there are workers
    for reader in readers:
        reader.ask(query(FLOOD), until="D")
    wait_until(lambda: busy_workers(node) == 0, "every run to be parked")
    assert node.execute("SELECT count(*) FROM t a, t b WHERE a.n < 5 AND a.n + b.n >= 0") == [(5 * ROWS,)]
    assert node.resident_bytes() - before < 400 << 20

    assert all(readers[0].receive()[0] == "D" for _ in range(20_000))
    readers[0].cancel()
    assert readers[0].until()[-2:] == [("E", "ERROR", "57014"), ("Z", "I")]
    for reader in readers:
        with reader:
            pass


def test_a_pipeline_is_read_no_faster_than_its_answers_are(node):
    one = bind(b"1") + execute() + SYNC
    with Client(node).log_in() as client:
        client.ask(parse("SELECT note FROM t WHERE n = $1") + SYNC)
        client.socket.settimeout(2)
        with pytest.raises(TimeoutError):
            for _ in range(10_000):  # 300 MB
                client.send(one * 1000)
        assert node.execute(POINT) == [(7,)]


def test_a_long_pipeline_is_answered_in_order(node):
    def lookup(n):
        heavy = (
            " AND EXISTS (SELECT FROM t a, t b WHERE a.n < 3 AND a.n + b.n > 3000)" if n % 500 == 0 else ""
        )
        return extended(f"SELECT n FROM t WHERE n = $1{heavy}", b"%d" % n)

    with Client(node).log_in() as client:
        sender = threading.Thread(target=client.send, args=[b"".join(map(lookup, range(ROWS))) + SYNC])
        sender.start()
        assert [int(reply[1][6:]) for reply in client.until() if reply[0] == "D"] == list(range(ROWS))
        sender.join()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_shutdown_tells_every_client(node, signal_number):
    idle, in_block, copying, parked = (Client(node).log_in() for _ in range(4))
    in_block.ask(query("BEGIN") + parse("TABLE t") + bind(portal="p") + execute("p", 1) + SYNC, until="s")
    in_block.until()
    copying.ask(query("COPY t FROM STDIN"), until="G")
    copying.send(message("d", b"-1\tlost\n"))
    parked.ask(query(FLOOD), until="D")
    running = start_endless(node)
    with parked:
        node.stop(signal_number)
    for client in idle, in_block, copying, running:
        with client:
            assert client.until() == [("E", "FATAL", "57P01"), ("closed",)]
    assert node.start().execute("SELECT count(*) FROM t") == [(ROWS,)]


def test_blocks_see_whole_copies_while_tables_come_and_go(start_node):
    node = start_node("--threads", 3)
    node.execute("CREATE TABLE ledger (id int PRIMARY KEY, amount int); CREATE INDEX ON ledger (amount)")
    done = threading.Event()

    def write():
        try:
            for batch in range(40):
                node.copy("ledger", [(batch * 200 + n, 1 if n % 2 else -1) for n in range(200)])
                node.execute(f"CREATE TABLE t{batch} (n int); DROP TABLE t{batch}")
        finally:
            done.set()

    def read():
        while not done.is_set():
            with node.connect(autocommit=False) as connection:
                count, total = connection.execute("SELECT count(*), sum(amount) FROM ledger").fetchone()
                assert count % 200 == 0 and not total
                credits = connection.execute("SELECT id FROM ledger WHERE amount = %s", [1]).fetchall()
                assert len(credits) * 2 == count
                assert connection.execute("SELECT id FROM ledger WHERE id = %s", [count]).fetchall() == []

    with concurrent.futures.ThreadPoolExecutor(5) as pool:
        for future in [pool.submit(job) for job in (read, read, read, read, write)]:
            future.result()
    assert node.execute("SELECT count(*) FROM ledger") == [(8000,)]
