"""Seeded random joins, index conditions, subqueries and orders, against PostgreSQL."""

import os
import random

import pytest
from harness import assert_same

SEED = int(os.environ.get("ECTYPE_SEED", "1"))
COLUMNS = ["id", "p", "q", "n"]
TABLES = {
    "t0": ("PRIMARY KEY (id)", "", ["(p)", "(q DESC, p NULLS FIRST)"]),
    "t1": ("PRIMARY KEY (id)", "WITH (layout = 'hashed')", ["USING hash (p)", "(n DESC NULLS LAST)"]),
    "t2": ("PRIMARY KEY (p, id)", "", ["(q, n)"]),
    "t3": ("CHECK (true)", "", []),
}


class Generator:
    def __init__(self, seed):
        self.random, self.aliases = random.Random(seed), 0

    def column(self, names):
        return f"{self.random.choice(names)}.{self.random.choice(COLUMNS)}"

    def constant(self):
        return self.random.choice([*map(str, range(-1, 7)), "2.5", "3.0", "NULL::int", "4::int8"])

    def condition(self, names, depth):
        pick, column = self.random.random(), self.column(names)
        operator = self.random.choice(["=", "=", "=", "<", "<=", ">", ">=", "<>"])
        if pick < 0.25:
            return f"{column} {operator} {self.constant()}"
        if pick < 0.45:
            return f"{self.column(names[-1:])} {operator} {column}"
        if pick < 0.55:
            return f"{column} IN ({', '.join(self.constant() for _ in range(self.random.randint(1, 4)))})"
        if pick < 0.62:
            return f"{column} IS {self.random.choice(['', 'NOT '])}NULL"
        if pick < 0.68 or depth == 0:
            return f"{column} BETWEEN {self.constant()} AND {self.constant()}"
        if pick < 0.88:
            word = self.random.choice(["AND", "AND", "OR"])
            return f"({self.condition(names, depth - 1)} {word} {self.condition(names, depth - 1)})"
        source, inner = self.source(depth - 1, [])
        where = self.condition(self.random.choice([inner, names + inner]), depth - 1)
        test = self.random.choice(
            ["EXISTS", "NOT EXISTS", f"{column} IN", f"{column} NOT IN", f"{column} < ALL"]
        )
        return f"{test} (SELECT {self.column(inner)} FROM {source} WHERE {where})"

    def source(self, depth, lateral):
        """A FROM item and the aliases that it brings."""
        pick = self.random.random()
        self.aliases += 1
        alias = f"r{self.aliases}"
        if depth == 0 or pick < 0.35:
            return f"{self.random.choice(list(TABLES))} {alias}", [alias]
        if pick < 0.5:
            source, inner = self.source(depth - 1, [])
            where = self.condition(lateral + inner, 0)
            columns = ", ".join(f"{self.column(inner)}::int AS {name}" for name in COLUMNS)
            tail = self.random.choice(["", "", "GROUP BY 1, 2, 3, 4", "ORDER BY 2, 1 DESC, 3, 4 LIMIT 4"])
            return f"LATERAL (SELECT {columns} FROM {source} WHERE {where} {tail}) {alias}", [alias]
        kind = self.random.choice(["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"])
        left, left_names = self.source(depth - 1, [])
        right, right_names = self.source(depth - 1, left_names if kind in ("INNER", "LEFT") else [])
        on = f"{self.column(left_names)} = {self.column(right_names)}"
        if self.random.random() < 0.5:
            on += f" AND {self.condition(left_names + right_names, 0)}"
        return f"({left} {kind} JOIN {right} ON {on})", left_names + right_names

    def query(self):
        source, names = self.source(self.random.randint(0, 3), [])
        where = " AND ".join(self.condition(names, 2) for _ in range(self.random.randint(0, 2))) or "true"
        columns = [self.column(names) for _ in range(self.random.randint(1, 3))]
        body = f"{', '.join(columns)} FROM {source} WHERE {where}"
        pick = self.random.random()
        if pick < 0.3:
            return f"SELECT {body}", False
        if pick < 0.5:
            return f"SELECT count(*), sum({self.column(names)}), {body} GROUP BY {', '.join(columns)}", False
        orders = ["", "", "DESC", "DESC", "NULLS FIRST", "DESC NULLS LAST"]
        order = ", ".join(f"{column} {self.random.choice(orders)}" for column in columns)
        limit = self.random.choice(["", "LIMIT 3", "LIMIT 5 OFFSET 2"])
        return f"SELECT {self.random.choice(['', 'DISTINCT'])} {body} ORDER BY {order} {limit}", True


@pytest.fixture(scope="module")
def both(module_node, module_postgres):
    choose = random.Random(SEED).choice
    for table, (key, layout, indexes) in TABLES.items():
        maybe = [None, *range(6)]
        rows = [
            (id, choose(maybe[table == "t2" :]), choose(maybe), choose([2.5, *maybe])) for id in range(14)
        ]
        for server, options in (module_node, layout), (module_postgres, ""):
            server.execute(
                f"CREATE TABLE {table} (id int, p smallint, q bigint, n numeric(4,1), {key}) {options}"
            )
            server.copy(table, rows)
            for index in indexes:
                server.execute(f"CREATE INDEX ON {table} {index}")
    with module_node.connect() as ours, module_postgres.connect() as theirs:
        theirs.execute("SET jit = off")
        yield ours, theirs


def test_random_queries(both):
    generator, answered = Generator(SEED), 0
    for _ in range(2000):
        sql, ordered = generator.query()
        answered += bool(assert_same(*both, sql, ordered=ordered).rows)
    assert answered > 1000
