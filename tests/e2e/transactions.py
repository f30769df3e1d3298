"""Writes source transactions as Debezium's PostgreSQL connector does, and watches what readers see."""

import collections
import dataclasses
import itertools
import threading
import time
import uuid

import psycopg
from events import event
from harness import PATIENCE_S, wait_until


@dataclasses.dataclass
class Message:
    table: str | None  # None for the transaction topic
    key: object
    value: object


class Source:
    """Tables of (id, v). A change is (table, id, v), with None for v to delete."""

    def __init__(self):
        self.prefix = f"s{uuid.uuid4().hex}"
        self.tables = collections.defaultdict(dict)
        self.states = [self.state()]
        self.numbers, self.last_commit = itertools.count(700), 1000

    def topic(self, table):
        return f"{self.prefix}.public.{table}" if table else f"{self.prefix}.transaction"

    def state(self):
        return sorted((table, key, v) for table, rows in self.tables.items() for key, v in rows.items())

    def change(self, table, key, v):
        rows = self.tables[table]
        if v is None:
            del rows[key]
            return event("d", before={"id": key})
        op, rows[key] = "u" if key in rows else "c", v
        return event(op, {"id": key, "v": v})

    def origin(self, table, lsn, **more):
        place = {"connector": "postgresql", "schema": "public", "table": table, "lsn": lsn}
        return {"source": place | {"ts_ms": self.last_commit} | more}

    def commit(self, *changes, first_lsn=None, lsn_step=8):
        """Returns the messages from BEGIN to END."""
        number, lsn, end = next(self.numbers), first_lsn or self.last_commit + 8, self.last_commit + 100_000
        counts = collections.Counter()
        messages = [Message(None, {"id": f"{number}:{lsn}"}, {"status": "BEGIN", "id": f"{number}:{lsn}"})]
        for table, key, v in changes:
            counts[table] += 1
            lsn += lsn_step
            orders = {"total_order": counts.total(), "data_collection_order": counts[table]}
            value = self.change(table, key, v) | {"transaction": {"id": f"{number}:{lsn}"} | orders}
            value |= self.origin(table, lsn, txId=number, sequence=f'["{self.last_commit}","{lsn}"]')
            messages.append(Message(table, {"id": key}, value))
            if v is None:
                messages.append(Message(table, {"id": key}, None))
        totals = [{"data_collection": f"public.{table}", "event_count": n} for table, n in counts.items()]
        mark = {"status": "END", "id": f"{number}:{end}", "event_count": counts.total()}
        messages.append(Message(None, {"id": mark["id"]}, mark | {"data_collections": totals}))
        self.last_commit = end
        self.states.append(self.state())
        return messages

    def snapshot(self):
        rows, messages = self.state(), []
        for place, (table, key, v) in enumerate(rows):
            keys = sorted(self.tables[table])
            marks = {keys[0]: "first_in_data_collection", keys[-1]: "last_in_data_collection"}
            mark = "last" if place == len(rows) - 1 else marks.get(key, "true")
            origin = self.origin(table, self.last_commit + 1, snapshot=mark)
            messages.append(Message(table, {"id": key}, event("r", {"id": key, "v": v}) | origin))
        return messages


def of(table, messages):
    return [message for message in messages if message.table == table]


def without(table, messages):
    return [message for message in messages if message.table != table]


class Watcher(threading.Thread):
    """Runs a query again and again, through restarts of the node. `seen` has each answer that differed from
    the one before, and `refusals` counts the times that a table was loading."""

    def __init__(self, node, sql):
        super().__init__(daemon=True)
        self.node, self.sql = node, sql
        self.seen, self.reads, self.refusals, self.failure, self.done = [], 0, 0, None, False

    def read_on(self, connection):
        while not self.done:
            try:
                rows = connection.execute(self.sql).fetchall()
                if self.seen[-1:] != [rows]:
                    self.seen.append(rows)
                self.reads += 1
            except psycopg.errors.ObjectNotInPrerequisiteState:
                self.refusals += 1
            time.sleep(0.005)

    def run(self):
        while not self.done:
            try:
                with self.node.connect() as connection:
                    self.read_on(connection)
            except psycopg.Error as error:
                if error.sqlstate not in (None, "57P01"):  # which tell that the node has gone
                    self.failure = error
                time.sleep(0.02)

    def wait_for(self, condition, what, timeout_s=PATIENCE_S):
        """Waits for an answer, read after the call, that meets the condition."""
        reads = self.reads + 1

        def is_met():
            assert not self.failure
            return self.reads > reads and condition(self.seen[-1])

        try:
            wait_until(is_met, what, timeout_s)
        except AssertionError as failure:
            sources = self.node.psql("SELECT * FROM ectype.sources")
            raise AssertionError(f"last seen: {self.seen[-1:]}\n{sources}\n{self.node.log}") from failure

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.done = True
        self.join()
