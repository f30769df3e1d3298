"""Checkpoints: warm restarts, crashes, damage, a full disk, and the trimming of the logs."""

import concurrent.futures
import os
import random
import resource
import shutil
import time

import psycopg
import pytest
from events import Account, Kafka, assert_accounts, event, feed, random_changes, wait_for_rows
from harness import BINARY, run, wait_until

SEED = int(os.environ.get("ECTYPE_SEED", "1"))
SEGMENT_ROWS = 180  # of bulky rows, which then more than fill a segment


def checkpoints(node):
    return sorted((node.data / "checkpoints").iterdir())


def segments(node, topic):
    return sorted((node.data / "topics" / topic).iterdir())


def declare_accounts(node, topic="accounts", options=""):
    node.execute(f"CREATE TABLE accounts ({Account.COLUMNS}) WITH (topic = '{topic}'{options})")
    node.execute("CREATE INDEX ON accounts (branch)")


def add_rows(node, first, count, padding=0):
    """The table has no key, so an event that is applied twice shows."""
    feed(node, "t", [event("c", {"n": n}) | {"x": "x" * padding} for n in range(first, first + count)])


def expect_rows(node, count):
    wait_for_rows(node, "SELECT count(*), count(DISTINCT n) FROM t", [(count, count)])


def flip(path, place):
    data = bytearray(path.read_bytes())
    data[place] ^= 0x10
    path.write_bytes(data)


@pytest.mark.parametrize("layout", ["sorted", "hashed"])
def test_a_restart_needs_no_events_from_before_the_checkpoint(node, layout):
    rng, model = random.Random(SEED), {}
    declare_accounts(node, options=f", layout = '{layout}'")
    node.execute("CREATE SCHEMA other")
    node.execute("CREATE TABLE other.plain (n int, word text)")
    node.copy("other.plain", [(1, "a"), (1, "a"), (2, None)])
    feed(node, "accounts", random_changes(rng, model, 1500))
    assert_accounts(node, "accounts", model)
    assert node.psql("CHECKPOINT") == "CHECKPOINT"
    node.copy("other.plain", [(3, "c")])
    node.execute("CREATE TABLE later (n int)")
    feed(node, "accounts", random_changes(rng, model, 500))
    node.kill()
    min((node.data / "rows").iterdir()).unlink()
    assert "restored checkpoint 1 " in node.start().log
    assert_accounts(node, "accounts", model)
    assert node.psql("SELECT * FROM other.plain ORDER BY n") == "1|a\n1|a\n2|\n3|c"
    assert node.execute("SELECT * FROM later") == []
    assert "restored checkpoint 2 " in node.restart().log
    assert_accounts(node, "accounts", model)


@pytest.mark.race
def test_checkpoints_are_periodic_and_only_follow_changes(start_node):
    node = start_node("--checkpoint-interval", "10ms")
    node.execute("CREATE TABLE t (n int)")
    for n in range(4):
        before = checkpoints(node)
        node.copy("t", [(n,)])
        wait_until(lambda before=before: checkpoints(node) != before, "a checkpoint")
    node.execute("CHECKPOINT")
    kept = checkpoints(node)
    with node.connect(autocommit=False) as connection:
        connection.execute("SELECT * FROM t")
        connection.execute("CHECKPOINT")
    node.stop()
    assert checkpoints(node) == kept
    assert len(kept) == 2


@pytest.mark.parametrize("interval", ["soon", "-1s", "5 weeks", "nan", ""])
def test_a_bad_interval_is_refused(tmp_path, interval):
    done = run(BINARY, "serve", "--data", tmp_path, f"--checkpoint-interval={interval}", check=False)
    assert done.returncode == 2
    assert "is not a length of time" in done.stderr


@pytest.mark.race
def test_kills_during_checkpoints_and_ingest_lose_and_double_nothing(start_node):
    rng, model = random.Random(SEED), {}
    node = start_node("--checkpoint-interval", "1ms")
    declare_accounts(node)
    node.execute("CREATE TABLE t (n int) WITH (topic = 't')")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        for turn in range(12):
            feeds = [
                pool.submit(feed, node, "accounts", random_changes(rng, model, 600)),
                pool.submit(add_rows, node, turn * 2000, 2000),
            ]
            feeds[turn % 2].result()
            time.sleep(rng.random() * 0.04)
            node.kill()
            node.start(wait_ready=turn % 3 == 0)
            assert "cannot be used" not in node.log
            for done in feeds:
                done.result()
    node.wait_for_log("ready to answer queries")
    assert_accounts(node, "accounts", model)
    expect_rows(node, 24000)


DAMAGE = {
    "removed": lambda path: path.unlink(),
    "emptied": lambda path: os.truncate(path, 0),
    "cut in half": lambda path: os.truncate(path, path.stat().st_size // 2),
    "short of a byte": lambda path: os.truncate(path, path.stat().st_size - 1),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "of another version": lambda path: flip(path, 7),
    "wrong in the middle": lambda path: flip(path, path.stat().st_size // 2),
    "wrong at the end": lambda path: flip(path, -1),
}


def test_a_damaged_checkpoint_falls_back_to_the_one_before_and_then_to_the_log(node, tmp_path):
    node.execute("CREATE TABLE t (n int) WITH (topic = 't')")
    node.execute("CREATE INDEX ON t (n)")
    for first in (0, 500):
        add_rows(node, first, 500)
        expect_rows(node, first + 500)
        node.execute("CHECKPOINT")
    node.kill()
    older, newer = checkpoints(node)
    shutil.copytree(node.data, tmp_path / "sound")
    swapped = ("shards", lambda path: shutil.copy(older / "shards", path))
    files = sorted(path.name for path in newer.iterdir())
    for name, damage in [(name, damage) for name in files for damage in DAMAGE.values()] + [swapped]:
        damage(newer / name)
        node.start()
        assert "checkpoint 2 cannot be used" in node.log
        assert "restored checkpoint 1 " in node.log
        assert node.execute("SELECT count(*) FROM t WHERE n >= 0") == [(1000,)]
        node.kill()
        shutil.copytree(tmp_path / "sound", node.data, dirs_exist_ok=True)

    flip(older / "shards", -1)
    newer.rename(newer.with_suffix(".partial"))
    node.start()
    assert "checkpoint 2, which was left unfinished" in node.log
    assert "falling back to the log" in node.log
    expect_rows(node, 1000)
    node.restart()
    assert older not in checkpoints(node)
    expect_rows(node, 1000)


def test_the_log_is_trimmed_to_the_older_checkpoint_beside_running_feeds(node):
    node.execute("CREATE TABLE t (n int) WITH (topic = 't')")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        feeds = [pool.submit(add_rows, node, i * SEGMENT_ROWS, SEGMENT_ROWS, 100_000) for i in range(3)]
        while not all(done.done() for done in feeds):
            node.execute("CHECKPOINT")
            time.sleep(0.02)
        for done in feeds:
            done.result()
    count = 3 * SEGMENT_ROWS
    expect_rows(node, count)
    node.execute("CHECKPOINT")
    add_rows(node, count, SEGMENT_ROWS, 100_000)
    count += SEGMENT_ROWS
    expect_rows(node, count)
    node.execute("CHECKPOINT")
    assert 2 * SEGMENT_ROWS < int(segments(node, "t")[0].stem) <= 3 * SEGMENT_ROWS
    node.kill()

    older, newer = checkpoints(node)
    flip(newer / "manifest", -1)
    expect_rows(node.start(), count)
    node.kill()

    flip(older / "manifest", -1)
    node.start().wait_for_log("the log no longer reaches back to offset 0")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
        node.execute("SELECT count(*) FROM t")


def test_copied_rows_are_trimmed_and_missed_if_both_checkpoints_are_lost(node):
    node.execute("CREATE TABLE t (n int)")
    for n in range(3):
        node.copy("t", [(n,)])
        node.execute("CHECKPOINT")
    assert len(list((node.data / "rows").iterdir())) == 1
    node.kill()
    older, newer = checkpoints(node)
    shutil.rmtree(newer)
    expect_rows(node.start(), 3)
    node.kill()
    shutil.rmtree(older)
    with pytest.raises(AssertionError, match="the log no longer reaches back"):
        node.start()
    node.process = None


def test_a_control_log_that_is_behind_the_checkpoint_is_refused(node):
    node.execute("CREATE TABLE t (n int)")
    node.stop()
    os.truncate(node.data / "control.log", 20)
    with pytest.raises(AssertionError, match="lacks records that the checkpoint holds"):
        node.start()
    node.process = None


def test_a_full_disk_fails_the_checkpoint_and_not_the_node(node):
    node.execute("CREATE TABLE t (n int) WITH (topic = 't')")
    node.execute("CHECKPOINT")
    add_rows(node, 0, 10000)
    expect_rows(node, 10000)
    limits = resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (50_000, limits[1]))
    with pytest.raises(psycopg.errors.DiskFull):
        node.execute("CHECKPOINT")
    assert len(checkpoints(node)) == 1
    add_rows(node, 10000, 1)
    expect_rows(node, 10001)
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, limits)
    node.execute("CHECKPOINT")
    node.kill()
    expect_rows(node.start(), 10001)


def test_an_index_that_is_being_built_survives(node):
    node.execute("CREATE TABLE t (n int PRIMARY KEY, m int)")
    node.copy("t", ((n, n * 7919 % 1000) for n in range(100_000)))
    logged = (node.data / "control.log").stat().st_size
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(node.execute, "CREATE INDEX ON t (m)")
        wait_until(lambda: (node.data / "control.log").stat().st_size > logged)
        node.execute("CHECKPOINT")
        node.kill()
    node.start()
    assert "t_m_idx" in node.psql("EXPLAIN SELECT n FROM t WHERE m = 7")
    assert len(node.execute("SELECT n FROM t WHERE m = 7")) == 100


@pytest.mark.slow
def test_kafka_is_read_on_from_the_checkpoint(start_node, kafka):
    rng, model, broker = random.Random(SEED), {}, Kafka(kafka)
    topic = broker.topic(3)
    node = start_node("--kafka", kafka)
    declare_accounts(node, topic)
    for _ in range(2):
        broker.send(topic, random_changes(rng, model, 800))
        assert_accounts(node, "accounts", model)
        node.stop()
        broker.send(topic, random_changes(rng, model, 200))
        assert "restored checkpoint" in node.start().log
    assert_accounts(node, "accounts", model)
    node.stop()
    done = run(
        BINARY, "serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--data", node.data, check=False
    )
    assert "follow Kafka" in done.stderr


@pytest.mark.slow
def test_lost_checkpoints_are_not_made_up_for_by_what_kafka_has_left(start_node, kafka):
    broker = Kafka(kafka)
    topic = broker.topic()
    node = start_node("--kafka", kafka)
    node.execute(f"CREATE TABLE t (n int) WITH (topic = '{topic}')")
    broker.send(topic, [event("c", {"n": n}) for n in range(3)])
    expect_rows(node, 3)
    node.stop()
    broker.forget(topic, 2)
    expect_rows(node.start(), 3)
    node.stop()
    for checkpoint in checkpoints(node):
        flip(checkpoint / "shards", -1)
    for _ in range(2):
        node.start().wait_for_log("the log no longer reaches back to offset 0")
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
            node.execute("SELECT * FROM t")
        node.stop()
