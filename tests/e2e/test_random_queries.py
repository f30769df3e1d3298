"""Seeded random queries against PostgreSQL. ECTYPE_SEED and ECTYPE_ROUNDS vary and lengthen the search."""

import os
import random

import pytest
import typed_queries
from harness import assert_same, new_database, node_starter
from samples import ZONES

SEED = int(os.environ.get("ECTYPE_SEED", "1"))
ROUNDS = int(os.environ.get("ECTYPE_ROUNDS", "1"))
COLUMNS = ["id", "p", "q", "n"]
TABLES = {
    "t0": (
        "PRIMARY KEY (id)",
        "",
        ["(p)", "(q DESC, p NULLS FIRST)", "((p + q))", "(n) WHERE p IS NOT NULL"],
    ),
    "t1": ("PRIMARY KEY (id)", "WITH (layout = 'hashed')", ["USING hash (p)", "(n DESC NULLS LAST)"]),
    "t2": ("PRIMARY KEY (p, id)", "", ["(q, n)", "(n DESC) WHERE q IN (1, 2, 3) OR p = 0"]),
    "t3": ("CHECK (true)", "", []),
}
VIEWS = {
    "v0": "SELECT a.id, a.p, b.q, b.n FROM t0 a LEFT JOIN t1 b ON b.id = a.q",
    "v1": "SELECT * FROM t0 WHERE id < 5 UNION ALL SELECT * FROM t2 WHERE id < 6",
    "v2": "SELECT min(id) AS id, p, q, sum(n) AS n FROM t2 GROUP BY p, q",
}
WITH = """WITH RECURSIVE shared AS (SELECT * FROM t1 WHERE id > 4),
    walk AS (SELECT * FROM t0 WHERE id < 3 UNION SELECT t0.* FROM walk JOIN t0 ON t0.id = walk.q + 2)"""
ORDERS = ["", "", "DESC", "DESC", "NULLS FIRST", "DESC NULLS LAST"]


class Generator:
    def __init__(self, seed):
        self.random, self.aliases = random.Random(seed), 0

    def column(self, names):
        return f"{self.random.choice(names)}.{self.random.choice(COLUMNS)}"

    def constant(self):
        return self.random.choice([*map(str, range(-1, 7)), "2.5", "3.0", "NULL::int", "4::int8"])

    def array(self, names):
        items = [self.constant() for _ in range(self.random.randint(1, 9))]
        items[0] = self.random.choice([items[0], self.column(names)])
        return self.random.choice(["ARRAY[{}]", "ARRAY[{}]", "(ARRAY[{}])[2:4]"]).format(", ".join(items))

    def condition(self, names, depth):
        pick, column = self.random.random(), self.column(names)
        operator = self.random.choice(["=", "=", "=", "<", "<=", ">", ">=", "<>"])
        if pick < 0.03:
            return f"{names[-1]}.p + {names[-1]}.q {operator} {self.constant()}"
        if pick < 0.08:
            return f"{column} {operator} {self.random.choice(['ANY', 'ANY', 'ALL'])} ({self.array(names)})"
        if pick < 0.1:
            return f"({column}, {self.column(names)}) {operator} ({self.constant()}, {self.constant()})"
        if pick < 0.11:
            return f"{self.random.choice(names)} IS {self.random.choice(['', 'NOT '])}NULL"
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

    def leaf(self, alias, lateral):
        pick = self.random.random()
        if pick < 0.9:
            return f"{self.random.choice([*TABLES, *TABLES, *VIEWS, 'shared', 'shared', 'walk'])} {alias}"
        last = f"{self.column(lateral)}::int % 4" if lateral else "3"
        functions = f"generate_series(0, {last}), unnest('{{1,NULL,1}}'::int[], '{{2,5}}'::int8[])"
        return f"ROWS FROM ({functions}) WITH ORDINALITY {alias} (n, p, q, id)"

    def source(self, depth, lateral):
        """A FROM item and the aliases that it brings."""
        pick = self.random.random()
        self.aliases += 1
        alias = f"r{self.aliases}"
        if depth == 0 or pick < 0.35:
            return self.leaf(alias, lateral), [alias]
        if pick < 0.5:
            source, inner = self.source(depth - 1, [])
            where = self.condition(lateral + inner, 0)
            columns = ", ".join(f"{self.column(inner)}::int AS {name}" for name in COLUMNS)
            tail = self.random.choice(["", "", "GROUP BY 1, 2, 3, 4", "ORDER BY 2, 1 DESC, 3, 4 LIMIT 4"])
            if self.random.random() < 0.2:
                body = f"SELECT {columns} FROM {source} WHERE {where} {tail}"
                return (
                    f"LATERAL (WITH w AS ({body}) TABLE w UNION ALL SELECT * FROM w WHERE p > 2) {alias}",
                    [alias],
                )
            return f"LATERAL (SELECT {columns} FROM {source} WHERE {where} {tail}) {alias}", [alias]
        kind = self.random.choice(["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"])
        left, left_names = self.source(depth - 1, [])
        right, right_names = self.source(depth - 1, left_names if kind in ("INNER", "LEFT") else [])
        on = f"{self.column(left_names)} = {self.column(right_names)}"
        if self.random.random() < 0.5:
            on += f" AND {self.condition(left_names + right_names, 0)}"
        return f"({left} {kind} JOIN {right} ON {on})", left_names + right_names

    def frame(self, unit, call):
        offsets = [self.random.choice([0, 1, 2, 5, 40]) for _ in range(2)]
        bounds = ["UNBOUNDED PRECEDING", "{} PRECEDING", "CURRENT ROW", "{} FOLLOWING", "UNBOUNDED FOLLOWING"]
        start = self.random.randrange(4)
        end = self.random.randrange(max(start, 1), 5)
        exclude = self.random.choice(["NO OTHERS"] * 3 + ["CURRENT ROW", "GROUP", "TIES"])
        if exclude == "TIES" and "_value" in call and (start == 3 or end == 1):  # It would be refused.
            exclude = "GROUP"
        return f"{unit} BETWEEN {bounds[start]} AND {bounds[end]} EXCLUDE {exclude}".format(*offsets)

    def window_call(self, columns):
        """Only rows that are alike in all of `columns` may tie where their places count."""
        choose = self.random.choice
        value, unit = choose(columns), choose(["ROWS", "RANGE", "GROUPS"])
        partition = choose(["", f"PARTITION BY {choose(columns)}"])
        keys = self.random.sample(columns, len(columns)) if unit == "ROWS" else [choose(columns)]
        order = ", ".join(f"{key} {choose(ORDERS)}" for key in keys)
        calls = ["sum({})", "count({})", "min({})", "max({})", "avg({})", "count(*) FILTER (WHERE {} > 1)"]
        calls += ["rank()", "dense_rank()", "cume_dist()"]
        if unit == "ROWS":
            calls += ["lag({})", "lead({}, 2)", "first_value({})", "last_value({})", "nth_value({}, 3)"]
            calls += ["ntile(4)", "array_agg({})", "row_number()"]
        call = choose(calls).format(value)
        return f"{call} OVER ({partition} ORDER BY {order} {self.frame(unit, call)})"

    def grouping(self, columns, names):
        choose, value = self.random.choice, self.column(names)
        sets = choose(["{}", "ROLLUP ({})", "CUBE ({})", "GROUPING SETS ({}, ())"]).format(", ".join(columns))
        calls = ["sum({})", "count(DISTINCT ({}, 1))", "mode() WITHIN GROUP (ORDER BY {})"]
        calls += [
            "percentile_cont(0.25) WITHIN GROUP (ORDER BY {})",
            "rank(2) WITHIN GROUP (ORDER BY {} DESC)",
        ]
        calls += ["(SELECT max({}))"]
        return f"count(*), {choose(calls).format(value)}, GROUPING({choose(columns)})", sets

    def query(self):
        sql, ordered = self.select()
        return f"{WITH} {sql}" if "shared" in sql or "walk" in sql else sql, ordered

    def select(self):
        source, names = self.source(self.random.randint(0, 3), [])
        where = " AND ".join(self.condition(names, 2) for _ in range(self.random.randint(0, 2))) or "true"
        # PostgreSQL 15 can mistake a grouping column that is selected twice for another that equals it.
        columns = list(dict.fromkeys(self.column(names) for _ in range(self.random.randint(1, 3))))
        body = f"{', '.join(columns)} FROM {source} WHERE {where}"
        pick = self.random.random()
        if pick < 0.15:
            return f"SELECT {body}", False
        if pick < 0.2:
            whole = f"{self.random.choice(names)}::text"
            return f"SELECT {whole}, unnest({self.array(names)}), generate_series(1, 2), {body}", False
        if pick < 0.4:
            return f"SELECT {self.window_call(columns)}, {body}", False
        if pick < 0.6:
            aggregates, sets = self.grouping(columns, names)
            return f"SELECT {aggregates}, {body} GROUP BY {sets}", False
        order = ", ".join(f"{column} {self.random.choice(ORDERS)}" for column in columns)
        limit = self.random.choice(["", "LIMIT 3", "LIMIT 5 OFFSET 2", "FETCH FIRST 2 ROWS WITH TIES"])
        return f"SELECT {self.random.choice(['', 'DISTINCT'])} {body} ORDER BY {order} {limit}", True


@pytest.fixture(scope="module", params=[40000, 1], ids=["alone", "in fragments"])
def module_node(request, tmp_path_factory):
    with node_starter(tmp_path_factory) as start:
        yield start("--fragment-cost", request.param, "--threads", 3)


@pytest.fixture(scope="module")
def module_postgres(module_node, postgres_service):
    return new_database(postgres_service)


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
    for server in module_node, module_postgres:
        for view, query in VIEWS.items():
            server.execute(f"CREATE VIEW {view} AS {query}")
    with module_node.connect() as ours, module_postgres.connect() as theirs:
        theirs.execute("SET jit = off")
        yield ours, theirs


def test_random_queries(both):
    generator, answered = Generator(SEED), 0
    for _ in range(2000 * ROUNDS):
        sql, ordered = generator.query()
        answered += bool(assert_same(*both, sql, ordered=ordered).rows)
    assert answered > 1000 * ROUNDS


@pytest.fixture(scope="module")
def typed(both, module_node, module_postgres):
    rng = random.Random(SEED)
    columns = ", ".join(f"{name} {declared}" for name, declared, _ in typed_queries.COLUMNS)
    for table, (layout, indexes) in typed_queries.TABLES.items():
        rows = typed_queries.rows(rng)
        for server, options in (module_node, layout), (module_postgres, ""):
            server.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, {columns}) {options}")
            server.copy(table, rows)
            for index in indexes:
                server.execute(f"CREATE INDEX ON {table} {index}")
    zone = rng.choice(ZONES)
    for connection in both:
        connection.execute(f"SET TimeZone = '{zone}'")
    return both


def test_random_typed_queries(typed):
    """Each shape runs twice with other literals, so that the second may take the plan of the first."""
    faults, answered = [], 0
    for number in range(1500 * ROUNDS):
        sql, ordered = typed_queries.TypedGenerator(f"{SEED} {number // 2}", f"{SEED} {number}").query()
        try:
            got = assert_same(*typed, sql, ordered=ordered)
            assert not got.sqlstate, f"{sql}\nfails on both: {got.message}"
            answered += bool(got.rows)
        except AssertionError as fault:
            faults.append(str(fault).split("\nassert ")[0])
    assert not faults, f"{len(faults)} faults:\n" + "\n\n".join(sorted(faults, key=len)[:8])
    assert answered > 1000 * ROUNDS
