"""Functions, operators and aggregates are chosen as PostgreSQL chooses them, and give its results."""

import contextlib
import itertools

import pytest
from harness import answer
from samples import EDGES, ROUNDS, ZONES, Pair, literal, sample, seeded, words

OPERATORS = words("= <> < <= > >= + - * / % ^ @ |/ ||/ & | # ~ << >> || ^@ ~~ !~~ ~~* !~~* -> ->>")
FUNCTIONS = words("""
    abs round trunc ceil ceiling floor sign mod div scale sqrt cbrt power pow exp ln log log10 pi
    length char_length character_length octet_length bit_length lower upper initcap substring substr position
    strpos btrim ltrim rtrim left right replace split_part repeat lpad rpad reverse starts_with ascii chr
    like_escape date_trunc extract date_part timezone isfinite make_date to_timestamp
""")
AGGREGATES = words("""
    count sum avg min max bool_and bool_or every variance var_samp var_pop stddev stddev_samp stddev_pop
""")
# By name and last argument.
UNBUILT = {
    *itertools.product(["date_trunc", "extract", "date_part", "timezone"], ["time", "timetz", "interval"]),
    ("||", "jsonb"),
    *((name, "numeric") for name in ["^", "power", "pow", "exp", "ln", "log", "log10"]),
    *(("~", "text"), ("substring", "text"), ("to_timestamp", "text"), ("length", "name")),
}
UNBUILT_BY_FIRST = {("-", "jsonb"), ("timezone", "interval")}
UNITS = words("""
    microseconds milliseconds second minute HOUR day week month quarter year decade century millennium
    timezone timezone_hour timezone_minute dow isodow doy isoyear julian epoch ms mons yrs mm fortnight
""")
SIGNATURES = """
    SELECT array(SELECT typname::text FROM unnest(args) WITH ORDINALITY a (oid, n)
                 JOIN pg_type USING (oid) ORDER BY n)
    FROM (SELECT proname, proargtypes::oid[] FROM pg_proc
          UNION SELECT oprname, array_remove(ARRAY[oprleft, oprright], 0) FROM pg_operator) s (name, args)
    WHERE name = %s ORDER BY 1
"""


@pytest.fixture
def pair(module_node, module_postgres):
    with contextlib.closing(Pair(module_node, module_postgres)) as opened:
        yield opened


def call(name, args):
    if name in OPERATORS:
        return "SELECT " + " ".join([*args[:-1], name, args[-1]])
    return f'SELECT "{name}"({", ".join(args)})'


def argument(rng, name, position, type_name):
    if rng.random() < 0.02:
        return None
    if name in ("date_trunc", "extract", "date_part", "timezone") and type_name == "text":
        names_zone = name == "timezone" or position == 2
        return rng.choice([*ZONES, "pst", "+05:30", "Mars/Base"] if names_zone else UNITS)
    if name in ("repeat", "lpad", "rpad", "make_date") and type_name == "int4":
        return str(rng.randint(-2, 14))
    if name in ("->", "->>") and position == 1:
        return rng.choice(["a", "b", "ab", ""]) if type_name == "text" else str(rng.randint(-3, 3))
    return sample(rng, type_name)


def built_signatures(pair, name):
    for (types,) in pair.theirs.execute(SIGNATURES, [name]).fetchall():
        unbuilt = (name, *types[-1:]) in UNBUILT or (name, *types[:1]) in UNBUILT_BY_FIRST
        if set(types) <= set(EDGES) and not unbuilt:
            yield types


@pytest.mark.parametrize("name", OPERATORS + FUNCTIONS)
def test_every_overload(pair, name):
    rng, signatures = seeded(name), list(built_signatures(pair, name))
    count = max(20, 300 // len(signatures)) * ROUNDS
    for types in signatures:
        pair.execute(f"SET TimeZone = '{rng.choice(ZONES)}'")
        calls = (
            [literal(argument(rng, name, *arg), arg[1]) for arg in enumerate(types)] for _ in range(count)
        )
        if name == "-" and types in (["timestamp"] * 2, ["timestamptz"] * 2):  # See the refusals below.
            calls = (args for args in calls if "294276" not in str(args))
        assert pair.compare(dict.fromkeys(call(name, args) for args in calls)), types


def test_anything_joins_text(pair):
    for type_name, texts in EDGES.items():
        values = [literal(text, type_name) for text in [None, *texts[:6]]]
        forms = [
            "{} || 'x'::text",
            "'x'::text || {}",
            "concat({}, 1, NULL, 'a')",
            "concat_ws('-', {}, NULL, 2.50)",
        ]
        queries = ("SELECT " + form.format(value) for form in forms for value in values)
        assert pair.compare(queries, may_refuse=type_name == "_text")  # That would be array_append().


@pytest.mark.parametrize("name", [*OPERATORS, *FUNCTIONS, *AGGREGATES, *EDGES, "concat", "unnest", "missing"])
def test_overloads_are_chosen_alike(pair, name):
    rng, nulls = seeded(name), [literal(None, type_name) for type_name in ["unknown", *EDGES]]
    pairs = list(itertools.product(nulls, repeat=2))
    calls = [[null] for null in nulls] + (pairs if name in OPERATORS else rng.sample(pairs, 30))
    if name in FUNCTIONS:
        calls += [rng.choices(["NULL", "NULL::int2", "NULL::varchar", "NULL::date"], k=3) for _ in range(10)]
    if name in (
        "=",
        "<>",
        "<",
        "<=",
        ">",
        ">=",
        "*",
        "/",
        "%",
        "^",
    ):  # The grammar has no such prefix operators.
        calls = pairs
    pair.compare((call(name, args) for args in calls), may_refuse=True)


@pytest.mark.parametrize("type_name", EDGES)
def test_aggregates(pair, module_node, module_postgres, type_name):
    rng, table, groups = seeded(type_name), f"grouped_{type_name}", range(12 * ROUNDS)
    values = [(group, sample(rng, type_name)) for group in groups for _ in range(group % 6)]
    rows = [(key, *row) for key, row in enumerate(values + [(group, None) for group in groups])]
    pair.execute(f'CREATE TABLE {table} (id int PRIMARY KEY, part int, v "{type_name}")')
    module_node.copy(table, rows)
    module_postgres.copy(table, rows)
    calls = [f"{name}(v)" for name in AGGREGATES] + ["string_agg(v, ', ')", "string_agg(v, NULL)"]
    assert pair.compare(
        f"SELECT {each} FROM {table} WHERE part = {group}" for each in calls for group in groups
    )


def test_session_functions(module_node):
    sql = "SELECT current_user, session_user, current_database(), current_schema(), left(version(), 14)"
    assert module_node.psql(sql) == "tester|tester|ectype|public|PostgreSQL 15."
    with module_node.connect() as connection:
        assert connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,)


@pytest.mark.parametrize(
    ("expression", "sqlstate", "named"),
    [
        ("generate_series(1, 2)", "0A000", "generate_series(integer, integer)"),
        ("age(now())", "0A000", "age(timestamp with time zone)"),
        ("'{1}'::int[] || 2", "0A000", "integer[] || integer"),
        ("(repeat('[', 1001) || repeat(']', 1001))::jsonb", "54001", "1000"),
        # PostgreSQL 15 lets these three overflow.
        ("'294276-01-01'::timestamp - '1900-01-01'", "22008", "interval out of range"),
        ("'9223372036854775807 us'::interval::interval(1)", "22008", "interval out of range"),
        ("'-9223372036854775808 us'::interval::time", "22008", "time out of range"),
        ("1 = ANY ('{1}'::int[])", "0A000", "ANY"),
        ("ARRAY[1]", "0A000", "not supported"),
        ("('{1}'::int[])[1]", "0A000", "not supported"),
        ("'1'::money", "0A000", "money"),
        ("'J2451187'::date", "0A000", "J2451187"),
        ("repeat('ab', 2000000000)", "54000", "too large"),
        ("lpad('a', 2000000000)", "54000", "too large"),
    ],
)
def test_refusals_name_their_cause(pair, expression, sqlstate, named):
    got = answer(pair.ours, f"SELECT {expression}")
    assert got.sqlstate == sqlstate
    assert named in got.message
