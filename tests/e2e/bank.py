"""Transfers between two tables, sent through Kafka as source transactions, and readers that audit them."""

import collections
import itertools
import json
import operator
import random
import threading
import time

import psycopg
from events import Kafka
from harness import PATIENCE_S
from transactions import Source

from cluster import is_passing

ACCOUNTS = 2000  # in each table
LOW, HIGH = 100, 130  # the balances that are read through the index
BY_INDEX = f"SELECT sum(id) FROM checking WHERE v BETWEEN {LOW} AND {HIGH}"

# Row 0 of `checking` holds minus the number of the last transfer. The rest must be what the source had then.
AUDIT = f"""
    SELECT (SELECT -v FROM checking WHERE id = 0), c.total + s.total, c.weighted, s.weighted, s.accounts,
           coalesce(({BY_INDEX}), 0)
    FROM (SELECT sum(v) AS total, sum(id::bigint * v) AS weighted FROM checking WHERE id > 0) c,
         (SELECT sum(v) AS total, sum(id::bigint * v) AS weighted, count(*) AS accounts FROM savings) s"""


def share_of_audit(table, key, v):
    if v is None or key == 0:
        return 0, 0, 0, 0, 0
    if table == "checking":
        return v, key * v, 0, 0, key if LOW <= v <= HIGH else 0
    return v, 0, key * v, 1, 0


class Worker(threading.Thread):
    """Calls step() again and again, for the length of a `with` block."""

    def __init__(self):
        super().__init__(daemon=True)
        self.done, self.failure = False, None

    def run(self):
        try:
            while not self.done:
                self.step()
        except Exception as failure:
            self.failure = failure

    def check(self):
        if self.failure:
            raise self.failure

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, failing, *_):
        self.done = True
        if not failing:  # Otherwise it may be waiting for a node that is frozen.
            self.join(PATIENCE_S)
            assert not self.is_alive(), "a query has not returned"
            self.check()


class Ledger(Source):
    """It keeps the audit's answer, and not every row, for each state."""

    audit = (0, 0, 0, 0, 0)

    def state(self):
        return self.audit

    def change(self, table, key, v):
        old, new = share_of_audit(table, key, self.tables[table].get(key)), share_of_audit(table, key, v)
        self.audit = tuple(map(operator.add, self.audit, map(operator.sub, new, old)))
        return super().change(table, key, v)


class Bank(Worker):
    """Transfer number n is the ledger's state n; the first opens the accounts."""

    def __init__(self, address, seed):
        super().__init__()
        self.ledger, self.random, self.sent = Ledger(), random.Random(seed), 0
        self.new_keys = itertools.count(ACCOUNTS + 1)
        broker = Kafka(address)
        for table, partitions in ("checking", 2), ("savings", 3), (None, 1):
            broker.topic(partitions, self.ledger.topic(table))
        self.producer = broker.producer(**{"linger.ms": 0})
        self.flags = ["--transaction-topic", self.ledger.topic(None)]

    def open(self, node):
        for table, layout in ("checking", "sorted"), ("savings", "hashed"):
            options = f"topic = '{self.ledger.topic(table)}', layout = '{layout}'"
            node.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, v int) WITH ({options})")
        node.execute("CREATE INDEX by_balance ON checking (v)")
        accounts = itertools.product(["checking", "savings"], range(1, ACCOUNTS + 1))
        self.commit(*((table, key, self.random.randrange(1000)) for table, key in accounts))

    def commit(self, *changes):
        for message in self.ledger.commit(("checking", 0, -self.sent - 1), *changes):
            value = message.value and json.dumps(message.value)
            self.producer.produce(self.ledger.topic(message.table), value, json.dumps(message.key))
        assert self.producer.flush(PATIENCE_S) == 0
        self.sent += 1

    def step(self):
        checking, savings = self.ledger.tables["checking"], self.ledger.tables["savings"]
        payer, payee = self.random.randint(1, ACCOUNTS), self.random.choice(list(savings))
        amount = self.random.randint(-savings[payee], checking[payer])
        changes = [("checking", payer, checking[payer] - amount)]
        if self.random.random() < 0.2:  # The payee moves to a new account.
            changes += [("savings", payee, None), ("savings", next(self.new_keys), savings[payee] + amount)]
        else:
            changes += [("savings", payee, savings[payee] + amount)]
        self.commit(*changes)
        time.sleep(0.01)

    def rows(self, table):
        return sorted(self.ledger.tables[table].items())


Sighting = collections.namedtuple("Sighting", "time transfer")


class Auditor(Worker):
    """Reads from one node, through its faults. It fails on any state that the source never had, and on one
    that is older than the last on the same connection."""

    def __init__(self, node, bank):
        super().__init__()
        self.node, self.states = node, bank.ledger.states
        self.sightings, self.errors = [], collections.Counter()

    def step(self):
        try:
            with self.node.connect() as connection:
                self.read_on(connection)
        except psycopg.Error as error:
            self.note(error)

    def note(self, error):
        assert is_passing(error), f"{self.node.name} answered {error.sqlstate}: {error}"
        self.errors[error.sqlstate or "no connection"] += 1
        time.sleep(0.02)

    def read_on(self, connection):
        last = 1
        while not self.done and not connection.closed:
            try:
                transfer, *audit = connection.execute(AUDIT).fetchone()
            except psycopg.Error as error:
                self.note(error)
                continue
            assert transfer and transfer >= last, f"{self.node.name} went from transfer {last} to {transfer}"
            expected = self.states[transfer]
            assert tuple(audit) == expected, f"{self.node.name} has {audit} at {transfer}, not {expected}"
            self.sightings.append(Sighting(time.monotonic(), last := transfer))
            time.sleep(0.03)

    def has_seen(self, transfer):
        self.check()
        return self.sightings and self.sightings[-1].transfer >= transfer

    def pauses(self, since, transfer):
        """The longest wait for an answer, and for a newer one, from then until now. The second is at least
        the wait for that transfer."""
        seen, now = list(self.sightings), time.monotonic()
        answers = [at for at, _ in seen if at > since]
        news = [b.time for a, b in itertools.pairwise(seen) if b.time > since and b.transfer > a.transfer]
        caught_up = next(at for at, number in seen if number >= transfer)

        def longest_gap(times):
            return max(b - a for a, b in itertools.pairwise([since, *times, now]))

        return longest_gap(answers), max(longest_gap(news), caught_up - since)
