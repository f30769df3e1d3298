"""Whole source transactions and loading, on a real Kafka broker. In each test a reader looks all the time,
and may see only states that the source had, in their order."""

import contextlib
import os
import random

import confluent_kafka
import confluent_kafka.admin
import psycopg
import pytest
from events import Kafka, wait_for_rows
from harness import PATIENCE_S, wait_until
from transactions import Source, Watcher, of, without

SEED = int(os.environ.get("ECTYPE_SEED", "1"))
ROWS = "SELECT 'a', id, v FROM a UNION ALL SELECT 'b', id, v FROM b ORDER BY 1, 2"


class Pipeline(Source):
    """The tables a and b, their topics, and a node that follows them."""

    def __init__(self, address, start_node, partitions, config):
        super().__init__()
        self.broker, self.address, self.start_node = Kafka(address), address, start_node
        self.partitions = {"a": 1, "b": 1, None: 1} | partitions
        for table, count in self.partitions.items():
            self.broker.topic(count, self.topic(table), config if table else None)
        self.producer = self.broker.producer(**{"linger.ms": 0})
        self.node = self.watcher = None

    def declare(self, table, v_type="int", options=""):
        columns = f"id int PRIMARY KEY, v {v_type}"
        self.node.execute(f"CREATE TABLE {table} ({columns}) WITH (topic = '{self.topic(table)}'{options})")

    def follow(self, **b):
        self.node = self.start_node("--kafka", self.address, "--transaction-topic", self.topic(None))
        self.declare("a")
        self.declare("b", **b)
        self.watcher = Watcher(self.node, ROWS)
        self.watcher.start()

    def partition_of(self, message):
        return message.key["id"] % self.partitions[message.table] if message.table else 0

    def send(self, messages, partition=None, producer=None):
        batches = {}
        for message in messages:
            place = message.table, self.partition_of(message) if partition is None else partition
            batches.setdefault(place, []).append((message.key, message.value))
        for (table, number), batch in batches.items():
            self.broker.send(
                self.topic(table), batch, number, self.producer if producer is None else producer
            )

    def expire(self, table, offset):
        self.broker.forget(self.topic(table), offset)

    def shows(self, number=-1):
        """Waits for the state after that many commits, or after the last."""
        self.watcher.wait_for(lambda rows: rows == self.states[number], self.states[number])

    def holds_back(self, table, number):
        """The node has messages in the topic that it has not applied, and goes on showing that state."""
        lag = f"SELECT sum(lag) FROM ectype.sources WHERE topic = '{self.topic(table)}'"
        wait_until(lambda: self.node.execute(lag)[0][0], "messages to wait")
        reads = self.watcher.reads
        self.watcher.wait_for(lambda _: self.watcher.reads > reads + 20, "more reads")
        assert self.watcher.seen[-1] == self.states[number]

    def check(self):
        self.watcher.__exit__()
        assert not self.watcher.failure
        states = iter(self.states)
        for rows in self.watcher.seen:
            assert rows in states, f"{rows} is out of place in {self.watcher.seen}"


@pytest.fixture
def pipeline(kafka, start_node):
    with contextlib.ExitStack() as checks:

        def make(marks=1, config=None, **partitions):
            made = Pipeline(kafka, start_node, partitions | {None: marks}, config)
            checks.callback(made.check)
            return made

        yield make


def both(source, v, key=1):
    return source.commit(("a", key, v), ("b", key, v))


@pytest.mark.parametrize("late", ["a", None])
def test_a_transaction_waits_for_its_slowest_topic(pipeline, late):
    p = pipeline()
    p.follow()
    first, second = both(p, 1), both(p, 2)
    p.send(without(late, first + second))
    p.holds_back("b", 0)
    p.send(of(late, first))
    p.shows(1)
    p.holds_back("b", 1)
    p.send(of(late, second))
    p.shows(2)
    assert p.node.execute("SELECT DISTINCT consistency FROM ectype.sources") == [("transaction",)]


def test_partitions_run_ahead_of_each_other_and_the_node_is_killed(pipeline):
    p, rng, queues = pipeline(a=3, b=2), random.Random(SEED), {}
    p.follow()
    for v in range(200):
        places = {(rng.choice("ab"), rng.randrange(6)) for _ in range(rng.randrange(5))}
        changes = [
            (t, key, None if key in p.tables[t] and rng.random() < 0.3 else v) for t, key in sorted(places)
        ]
        for message in p.commit(*changes):
            queues.setdefault((message.table, p.partition_of(message)), []).append(message)
    for turn in range(40):
        queue, count = rng.choice(list(queues.values())), rng.randrange(30)
        p.send(queue[:count])
        del queue[:count]
        if turn == 15:
            p.node.execute("CHECKPOINT")
        if turn == 25:
            p.node.kill()
            p.node.start(wait_ready=False)
    for queue in queues.values():
        p.send(queue)
    p.shows()


def test_a_topic_may_run_further_ahead_than_the_node_will_hold(pipeline):
    p = pipeline()
    p.follow()
    messages = [message for v in range(60) for message in both(p, v)]
    for message in of("a", messages):
        message.value["padding"] = "x" * 100_000
    p.send(without("b", messages))
    p.holds_back("a", 0)
    p.send(of("b", messages))
    p.shows()


def test_positions_that_fall_or_are_shared_are_no_repeats(pipeline):
    p = pipeline()
    p.follow()
    p.send(p.commit(("a", 1, 1), first_lsn=900))
    p.send(p.commit(("a", 2, 2), first_lsn=100))
    p.send(p.commit(("a", 3, 3), ("a", 4, 3), ("a", 5, 3), lsn_step=0))
    p.send(p.commit(("a", 1, None), ("a", 6, 1), lsn_step=0))
    p.send(p.commit())
    p.shows()
    wait_for_rows(p.node, "SELECT DISTINCT position FROM ectype.sources", [(f"0/{p.last_commit:X}",)])


def as_sql_server(messages, database):
    """Its transactions are named by their commit's LSN, which has colons of its own."""
    lsn = f"00000025:{int(messages[-1].value['id'].split(':')[1]):08x}:0001"
    for number, message in enumerate(messages):
        if not message.table:
            message.value["id"] = lsn
            for count in message.value.get("data_collections", []):
                count["data_collection"] = f"{database}.{count['data_collection']}"
            continue
        message.value["transaction"]["id"] = lsn
        place = {"commit_lsn": lsn, "change_lsn": f"00000025:00000001:{number:04x}", "event_serial_no": 1}
        names = {"connector": "sqlserver", "db": database, "schema": "public", "table": message.table}
        message.value["source"] = place | names
    return messages


def test_sql_servers_transactions(pipeline):
    p = pipeline()
    p.follow()
    first, second, third = (as_sql_server(both(p, v), p.prefix) for v in (1, 2, 3))
    p.send(first + without("b", second))
    p.shows(1)
    p.holds_back("a", 1)
    p.send(of("b", second) + first + third)
    p.shows()


def test_an_incremental_snapshot_upserts_beside_the_stream(pipeline):
    p = pipeline()
    p.follow()
    p.send(both(p, 1))
    p.shows()
    [_, row, _] = p.commit(("a", 2, 2))
    row.value |= {"op": "r", "transaction": None} | p.origin("a", None, snapshot="incremental")
    p.send([row, row] + both(p, 3))
    p.shows()
    assert p.watcher.refusals == 0


def test_repeats_never_take_a_reader_back(pipeline):
    p = pipeline(a=2)
    p.follow()
    sent = [both(p, 1), p.commit(("a", 1, None), ("b", 1, 2)), both(p, 3)]
    for messages in sent:
        p.send(messages)
    p.shows()
    for restarts in False, True:
        if restarts:
            p.node.restart()
        for messages in sent[1:]:
            p.send(messages)
            wait_for_rows(p.node, "SELECT sum(lag) FROM ectype.sources", [(0,)])
            p.shows()
        sent.append(both(p, len(sent), key=2))
        p.send(sent[-1])
        p.shows()


def test_a_connector_that_restarts_within_a_transaction_may_count_only_the_rest(pipeline):
    p = pipeline()
    p.follow()
    p.send(both(p, 1))
    p.shows()
    begin, *events, end = p.commit(("a", 1, 2), ("b", 1, 2), ("a", 2, 2), ("a", 3, 2))
    p.send([begin, *events[:2]])
    for order, message in enumerate(events[2:], 1):
        message.value["transaction"] |= {"total_order": order, "data_collection_order": order}
    end.value |= {"event_count": 2, "data_collections": [{"data_collection": "public.a", "event_count": 2}]}
    p.send([begin, end, events[2]])
    p.holds_back(None, 1)
    p.send(events[3:])
    p.shows()
    p.send(both(p, 3))
    p.shows()


def test_a_transaction_topic_of_several_partitions_is_ordered_by_commit(pipeline):
    p = pipeline(marks=3)
    p.follow()
    p.send(both(p, 1))
    p.shows()
    second, third, fourth = p.commit(("a", 1, 2)), p.commit(("b", 1, 3)), both(p, 4)
    p.send(without(None, second + third + fourth))
    p.send(of(None, fourth), partition=0)
    p.send(of(None, third), partition=1)
    p.holds_back(None, 1)
    p.send(of(None, second), partition=2)
    p.shows()


def test_without_a_transaction_topic_keys_keep_their_order_and_the_view_says_so(pipeline, start_node):
    p = pipeline(a=2)
    p.follow()
    node = start_node("--kafka", p.address)
    node.execute(f"CREATE TABLE a (id int PRIMARY KEY, v int) WITH (topic = '{p.topic('a')}')")
    first, second, third = both(p, 1), both(p, 2), both(p, 3, key=2)
    p.send(of("a", first + second + first + third))
    wait_for_rows(node, "SELECT sum(next_offset) FROM ectype.sources", [(4,)])
    assert node.execute("SELECT * FROM a ORDER BY id") == [(1, 2), (2, 3)]
    assert node.execute("SELECT DISTINCT consistency FROM ectype.sources") == [("key",)]
    p.holds_back("a", 0)


def test_a_table_serves_nothing_until_its_snapshot_is_complete(pipeline):
    p = pipeline()
    p.commit(*[(table, key, 1) for table in "ab" for key in range(4)])
    rows = p.snapshot()
    last = rows.pop(3)
    p.follow()
    p.send(rows)
    wait_for_rows(p.node, "SELECT count(*) FROM b", [(4,)])
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="loading"):
        p.node.execute("SELECT * FROM a")
    assert p.node.execute("SELECT state FROM ectype.sources WHERE table_name = 'a'") == [("loading",)]
    p.send([last])
    p.shows()


def test_a_second_snapshot_sweeps_the_rows_that_were_deleted_unseen(pipeline):
    p = pipeline(b=2)
    p.follow()
    p.send(p.commit(*[(table, key, 1) for table in "ab" for key in range(4)]))
    p.shows()
    p.commit(("a", 0, None), ("b", 3, None), ("a", 1, 2))
    p.send(p.snapshot())
    p.shows()
    assert "has a second snapshot" in p.node.log
    p.send(both(p, 3))
    p.shows()


def test_a_table_that_is_added_later_joins_at_a_commit(pipeline):
    p = pipeline(c=2)
    p.follow()
    for v in range(5):
        p.send(p.commit(("a", 1, v), ("c", v % 2, v)))
    p.states = [[row for row in state if row[0] != "c"] for state in p.states]
    p.shows()
    p.declare("c")
    with Watcher(p.node, "SELECT (SELECT v FROM a), (SELECT max(v) FROM c)") as pair:
        for v in range(5, 10):
            pair.wait_for(lambda rows, v=v: rows == [(v - 1, v - 1)], "both tables")
            messages = p.commit(("a", 1, v), ("c", v % 2, v))
            p.states[-1] = [("a", 1, v)]
            p.send(without("c", messages))
            p.holds_back("a", -2)
            p.send(of("c", messages))
    assert all(a == c for [(a, c)] in pair.seen)
    assert p.watcher.refusals == 0, "the other tables are served meanwhile"


def test_keys_move_to_a_new_partition(pipeline):
    p = pipeline()
    p.follow()
    first, second, third = both(p, 1), both(p, 2), both(p, 3)
    p.send(first)
    p.shows(1)
    topic = p.topic("a")
    p.broker.admin.create_partitions([confluent_kafka.admin.NewPartitions(topic, 2)])[topic].result()
    p.broker.wait_for_partitions(topic, 2)
    p.producer = p.broker.producer()
    p.send(of("a", third), partition=1)
    p.send(without("a", second + third))
    p.holds_back("a", 1)
    p.send(of("a", second), partition=0)
    p.shows()
    p.node.kill()
    p.node.start()
    p.shows()


def test_aborted_kafka_transactions_and_their_markers_are_passed_over(pipeline):
    p = pipeline()
    p.follow()
    producer = p.broker.producer(**{"transactional.id": p.prefix})
    producer.init_transactions(PATIENCE_S)
    for v in range(3):
        messages = p.commit(("a", 1, v), ("b", v, v), *[("b", v - 1, None)] * (v > 0))
        for end, padding in (producer.abort_transaction, 100), (producer.commit_transaction, 0):
            of("a", messages)[0].value["after"]["v"] = v + padding
            producer.begin_transaction()
            p.send(messages, producer=producer)
            end()
        p.shows()
    wait_for_rows(p.node, "SELECT sum(lag) FROM ectype.sources", [(0,)])
    assert p.watcher.refusals == 0
    assert p.node.restart().execute(ROWS) == p.states[-1]


def test_a_compacted_topic_loads_though_old_counts_cannot_be_met(pipeline):
    p = pipeline(config={"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0", "segment.ms": "1"})
    topic = p.topic("a")
    for v in range(6):
        p.send(p.commit(("a", v % 2, v), ("a", 2, None if v % 2 else v), ("b", 1, v)))

    def is_compacted():
        p.send(both(p, len(p.states), key=3))
        consumer = confluent_kafka.Consumer(p.broker.settings | {"group.id": "tests"})
        consumer.assign([confluent_kafka.TopicPartition(topic, 0, confluent_kafka.OFFSET_BEGINNING)])
        with contextlib.closing(consumer):
            return consumer.poll(PATIENCE_S).offset() > 4

    wait_until(is_compacted, "the broker to compact")
    del p.states[:-1]
    p.follow()
    p.shows()
    p.send(both(p, 100))
    p.shows()


@pytest.mark.parametrize("commits_left", [0, 2])
def test_tables_load_though_the_transaction_topic_has_expired(pipeline, commits_left):
    p = pipeline(a=2)
    for v in range(5):
        p.send(both(p, v, key=v % 3))
    p.expire(None, 10 - 2 * commits_left)
    del p.states[:5]
    if commits_left == 0:
        p.send(both(p, 5))
    p.follow()
    p.shows()


def test_commits_that_expire_while_the_node_is_down_are_made_up_for(pipeline):
    p = pipeline()
    p.follow()
    p.send(both(p, 1))
    p.shows()
    p.node.stop()
    for v in 2, 3, 4:
        p.send(both(p, v, key=v))
    p.expire(None, 6)
    p.node.start()
    p.shows()
    assert p.node.execute("SELECT topic, sqlstate FROM ectype.rejects") == [(p.topic(None), "72000")]


def test_events_that_expire_while_the_node_is_down_rebuild_the_table(pipeline):
    p = pipeline()
    p.follow()
    p.send(both(p, 1))
    p.shows()
    p.node.stop()
    for v in 2, 3, 4:
        p.send(both(p, v))
    p.expire("a", 3)
    p.node.start()
    p.shows()
    assert p.node.execute('SELECT table_name, "offset", sqlstate FROM ectype.rejects') == [("a", 1, "72000")]


def stop_at_a_value_too_large(p):
    p.follow(v_type="smallint")
    for v, key in (1, 1), (70000, 2), (3, 1):
        p.send(both(p, v, key))
    rejects = 'SELECT DISTINCT topic, partition, "offset", sqlstate, skipped FROM ectype.rejects'
    wait_for_rows(p.node, rejects, [(p.topic("b"), 0, 1, "22003", False)])
    wait_for_rows(p.node, "SELECT DISTINCT state FROM ectype.sources WHERE table_name = 'a'", [("stopped",)])
    p.shows(1)


def leave_out_the_bad_row(p):
    p.states = [[row for row in state if row != ("b", 2, 70000)] for state in p.states]


def test_a_bad_event_stops_all_tables_at_the_last_whole_transaction_until_its_cause_is_fixed(pipeline):
    p = pipeline()
    stop_at_a_value_too_large(p)
    p.node.restart()
    p.holds_back("a", 1)
    p.node.execute("ALTER TABLE b ALTER COLUMN v TYPE int")
    p.node.execute("CALL ectype.resume()")
    p.shows()


def test_a_skipped_event_leaves_the_rest_of_its_transaction(pipeline):
    p = pipeline()
    stop_at_a_value_too_large(p)
    leave_out_the_bad_row(p)
    p.node.execute("CALL ectype.skip_event('b')")
    p.shows()
    p.node.kill()
    p.node.start()
    p.shows()


def test_a_table_can_skip_and_record(pipeline):
    p = pipeline()
    p.follow(v_type="smallint", options=", on_error = 'skip'")
    p.send(both(p, 70000, key=2))
    garbled = both(p, 5, key=3)
    of("b", garbled)[0].value = '{"op":'
    p.send(garbled + both(p, 6, key=3))
    leave_out_the_bad_row(p)
    p.states[2].remove(("b", 3, 5))
    p.shows()
    rejects = p.node.execute('SELECT "offset", sqlstate, skipped FROM ectype.rejects')
    assert sorted(rejects) == [(0, "22003", True), (1, "22P02", True)]
