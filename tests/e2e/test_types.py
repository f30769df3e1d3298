"""Every type reads, prints, converts and sorts as PostgreSQL's does."""

import contextlib
import itertools

import pytest
from samples import EDGES, ROUNDS, ZONES, Pair, literal, sample, seeded, words

ODD_NUMBERS = [
    *["", " ", "+", "-", ".", "+1", " 12 ", "1 2", "1.", ".5", "-.5e1", "1e", "1e+2", "1e 2", "1.2.3", "--1"],
    *[
        "007",
        "1_000",
        "32768",
        "32768x",
        "-32769",
        "2147483648",
        "9223372036854775808",
        "9" * 30 + "x",
        "0x1F",
    ],
    *["nan", "-nan", "inf", "+INF", "-infinity", "infinit", "1e39", "1e-46", " 1e309 ", "1e-400", "1e-16384"],
    *["1e131071", "1e131072", "0e999999", "1e9999999999"],
]
ODD_JSONS = [
    *words(r'01 1. .5 +1 1e 1E+2 -0 1e-3 1e999999 nul True [1,] [ {"a"} {a:1} {"a":1,} "\x" "\u12" "\/" "a'),
    *words(r'"\u0000" "\ud83d" "\ude00\ud83d" {"a":"\u0000","a":1} "\u007f\u001f\b"'),
    *["", " ", "1 2", '"\t"', "[" * 1000 + "]" * 1000],
]
ODD_ARRAYS = [
    *words(r"{ } 1 {1 {1}} {1}x {,} {1,} {,1}"),
    *words(r'{{}} {{},{}} {{1},{2,3}} {{1},2} {1,{2}} {{1}{2}} {"1"2} {1"2"} {"1'),
    *words(
        r"{nUlL} {\NULL} {\1} {1\ {a,{ [2]={1,2} [1:3]={1,2} [2:1]={} [1:1]{1} [1:1][1:1]={1} [a]={1} [1]={}"
    ),
    *words("{{{{{{1}}}}}} {{{{{{{1}}}}}}} [2147483647:2147483647]={1} [-2147483648:-2147483648]={1}"),
    *["", ' { 1 , "2" } ', "{1 2}", "{ }", "{1\\ }", " [1:1] [0:0] = { {1} }"],
]
INTERVAL_FIELDS = [
    *words("1 -2 +3 1.5 -0.25 .5 1. 1-2 -1-11"),
    *words("1-12 4:05 -4:05:06.7 +100:00 1:2.5 1:60 2147483648 1/2 99999999999999999999"),
    *words("us ms second m hours d week mon y decade c millennium qtr ago @ 1d2h fortnight"),
    *["1 day", "2.7 mons", "-1.05 years", "3 hours", "0.0000005 s", "1.3 weeks", "7 ms", "178956971 years"],
]
ISO_FIELDS = words("1Y -2M 1.5M 3W 0.7D T T T 4H 5M -6.789S 1e2S 1e16D 3000000000D 1 X")
INTERVAL_TYPES = [
    f"interval {fields}"
    for fields in ["", "(0)", "year", "month", "day", "hour", "minute", "second(2)", "year to month"]
    + ["day to hour", "day to second(1)", "hour to minute", "minute to second"]
]
ODD_INPUTS = {
    "bool": ["", "TRUE", " tr ", "truex", "y", "NO", "o", "on", "of", "offf", "1", "0", "10"],
    **dict.fromkeys(["int2", "int4", "int8", "float4", "float8", "numeric"], ODD_NUMBERS),
    "bytea": [
        "\\x",
        "\\x0",
        "\\x0g",
        "\\xé",
        "\\x 0A\nff",
        "\\x0 a",
        "\\X00",
        "\\\\",
        "\\",
        "\\101",
        "\\400",
        "é",
    ],
    "uuid": ["", "{" + "A" * 32 + "}", "{" + "a" * 32, "abcd-" * 8, "abcd-" * 7 + "abcd", "ab-" + "a" * 30],
    **dict.fromkeys(["json", "jsonb"], ODD_JSONS),
    **dict.fromkeys(["_int4", "_text"], ODD_ARRAYS),
}
DATES = [
    *words("2024-02-29 2023-02-29 1/8/1999 01/02/03 13/1/99 1999-Jan-08 08-Jan-99 Jan-08-1999 99-Jan-08"),
    *words(
        "19990108 990108 1999.008 1999.1.8 1999-366 0000-01-01 70-1-1 99999999999-1-1 2024-01 2024-01-08-"
    ),
    *["January 8, 1999", "8 sept 1999", "1999 Jan 8", "Fri Jan 8 99", "1 2 3", "2024-03-10", "2024-11-03"],
]
TIMES = [
    *words("04:05 04:05:06.789 02:30 01:30 24:00:00 24:00:01 23:59:60 12:60 1:2.5 040506 0405 040506.5"),
    *words("T04:05:06 t040506-08 04:05:06.1234565 23:59:59.9999999 4: 04:05:06. 12:00am 12:00pm 13:00pm"),
    "allballs",
]
SUFFIXES = [
    *words("Z +02 -0800 +5:30 -1:2:3 +16 +05:60 PST cest UTC+3 EST5EDT america/new_york Japan Mars/Base"),
    *words("BC AD at Monday pm nonsense é 7 2000 + , ."),
]


@pytest.fixture
def pair(module_node, module_postgres):
    with contextlib.closing(Pair(module_node, module_postgres)) as opened:
        yield opened


def datetime_text(rng):
    fields = [rng.choice(DATES), rng.choice(TIMES), rng.choice(SUFFIXES), rng.choice(SUFFIXES)]
    fields = fields[: rng.randint(1, 4)]
    if rng.random() < 0.2:
        rng.shuffle(fields)
    text = rng.choice([" "] * 5 + [""]).join(fields)
    if rng.random() < 0.2:
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", *"-/.: 0T+"]) + text[at + rng.randrange(2) :]
    return text


@pytest.mark.parametrize("type_name", EDGES)
def test_input_and_output(pair, type_name):
    rng = seeded(type_name)
    texts = (
        EDGES[type_name]
        + ODD_INPUTS.get(type_name, [])
        + [sample(rng, type_name) for _ in range(200 * ROUNDS)]
    )
    assert pair.compare(f"SELECT {literal(text, type_name)}" for text in dict.fromkeys(texts))


@pytest.mark.parametrize("digits", [-15, -3, 0, 3])
def test_extra_float_digits(pair, digits):
    pair.execute(f"SET extra_float_digits = {digits}")
    test_input_and_output(pair, "float4")
    test_input_and_output(pair, "float8")


def test_powers_of_two_print_shortest(pair):
    cases = [("float8", range(-1074, 1024)), ("float4", range(-149, 128))]
    assert pair.compare(f"SELECT {literal(repr(2.0**n), name)}" for name, powers in cases for n in powers)


@pytest.mark.parametrize("zone", ZONES)
def test_dates_and_times_in_every_form(pair, zone):
    pair.execute(f"SET TimeZone = '{zone}'")
    rng = seeded(zone)
    test_input_and_output(pair, "timestamptz")
    assert pair.compare(f"SELECT {literal(f'{date} 04:05', 'timestamptz')}" for date in DATES)
    types, count = ["date", "timestamp", "timestamptz"], 300 * ROUNDS
    queries = (f"SELECT {literal(datetime_text(rng), rng.choice(types))}" for _ in range(count))
    assert pair.compare(queries, may_refuse=True) > count / 5


@pytest.mark.parametrize("zone", ZONES[:3])
def test_times_of_day_in_every_form(pair, zone):
    pair.execute(f"SET TimeZone = '{zone}'")
    rng = seeded(zone)
    texts = [*TIMES, *map(" ".join, itertools.product(TIMES, rng.sample(SUFFIXES, 8)))]
    texts += [datetime_text(rng) for _ in range(200 * ROUNDS)]
    queries = (f"SELECT {literal(text, rng.choice(['time', 'timetz']))}" for text in texts)
    assert pair.compare(queries, may_refuse=True) > 50


def test_intervals_in_every_form(pair):
    rng, count = seeded("intervals"), 1000 * ROUNDS
    texts = [" ".join(rng.choices(INTERVAL_FIELDS, k=rng.randint(1, 3))) for _ in range(count)]
    texts += ["P" + "".join(rng.choices(ISO_FIELDS, k=rng.randrange(5))) for _ in range(count // 3)]
    queries = (f"SELECT {literal(text)}::{rng.choice(INTERVAL_TYPES)}" for text in texts)
    assert pair.compare(queries, may_refuse=True) > count / 5


def test_json_has_no_equality_or_order(pair):
    pair.execute("CREATE TABLE documents (j json, a json[])")
    forms = [
        *["SELECT {} FROM documents ORDER BY 1", "SELECT 1 FROM documents GROUP BY {}"],
        *["SELECT DISTINCT {} FROM documents", "SELECT DISTINCT ON ({}) 1 FROM documents"],
        *["SELECT count(DISTINCT {}) FROM documents", "SELECT count(1 ORDER BY {}) FROM documents"],
        *(f"SELECT {{}} FROM documents {word} SELECT NULL" for word in ["UNION", "EXCEPT ALL", "UNION ALL"]),
    ]
    assert pair.compare(form.format(column) for form in forms for column in "ja") == 2
    keys = ["CREATE INDEX ON documents (j)", "CREATE TABLE keyed (j json PRIMARY KEY)"]
    assert pair.compare([*keys, "SELECT '{1}'::json[] = '{1}'", "SELECT '{1}'::json[] < '{1}'"]) == 0
    forms = ["greatest({0}, {0})", "nullif({0}, {0})", "{0} IS DISTINCT FROM {0}", "{0} IN (SELECT {0})"]
    values = ["'1'::json", "'{1}'::json[]"]
    assert pair.compare(f"SELECT {form.format(value)}" for form in forms for value in values) == 0


def test_every_type_has_arrays(pair):
    for name in (name for name in EDGES if not name.startswith("_")):
        texts = (text.replace("\\", "\\\\").replace('"', '\\"') for text in EDGES[name])
        array = literal("{NULL," + ",".join(f'"{text}"' for text in list(texts)[:8]) + "}")
        assert pair.compare([f'SELECT {array}::"{name}"[], {array}::"{name}"[3][]::text[]::"{name}" ARRAY'])


def test_relative_dates_follow_the_transaction(pair):
    pair.execute("SET TimeZone = 'Pacific/Apia'")
    sql = (
        "SELECT 'now'::timestamptz = now(), 'today'::date = now()::date, 'tomorrow'::date - 'yesterday'::date"
    )
    times = "SELECT 'now'::time = localtime, 'now'::timetz = current_time, localtime(0) = now()::time(0)"
    assert pair.compare([sql, times]) == 2


@pytest.mark.parametrize("source", EDGES)
def test_casts(pair, source):
    pair.execute("SET TimeZone = 'America/New_York'")
    rng = seeded(source)
    texts = EDGES[source] + [sample(rng, source) for _ in range(5 * ROUNDS)]
    cases = itertools.product(dict.fromkeys(texts), EDGES)
    queries = (f'SELECT {literal(text, source)}::"{target}"' for text, target in cases)
    # Random text can be a date in a form that is not supported, such as a lone unit.
    assert pair.compare(queries, may_refuse=source in ("text", "varchar", "bpchar", "name"))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *(("numeric", f"numeric({modifiers})") for modifiers in ["5", "12,2", "3,-2", "2,4", "40,20"]),
        *(("text", target) for target in ["varchar(2)", "char(3)", "char"]),
        ("timestamp", "timestamp(0)"),
        ("timestamptz", "timestamptz(3)"),
        ("time", "time(0)"),
        ("timetz", "timetz(2)"),
        *(("interval", target) for target in ["interval(1)", "interval year", "interval day to minute"]),
        ("_numeric", "numeric(5,1)[]"),
        ("_text", "char(2)[]"),
    ],
)
def test_type_modifiers(pair, source, target):
    rng = seeded(target)
    assert pair.compare(
        f"SELECT {literal(sample(rng, source), source)}::{target}" for _ in range(100 * ROUNDS)
    )


@pytest.mark.parametrize("type_name", EDGES)
def test_binary_forms(pair, type_name):
    rng = seeded(type_name)
    for _ in range(30 * ROUNDS):
        sql = f"SELECT {literal(sample(rng, type_name), type_name)}".encode()
        ours, theirs = (
            side.pgconn.exec_params(sql, [], result_format=1) for side in (pair.ours, pair.theirs)
        )
        assert ours.get_value(0, 0) == theirs.get_value(0, 0), sql
        echo = pair.ours.pgconn.exec_params(b"SELECT $1", [theirs.get_value(0, 0)], [theirs.ftype(0)], [1])
        assert echo.get_value(0, 0) == pair.theirs.pgconn.exec_(sql).get_value(0, 0), sql


@pytest.mark.parametrize("type_name", [name for name in EDGES if name != "json"])
def test_stored_values_sort(pair, module_node, module_postgres, type_name):
    rng, table = seeded(type_name), f"sorted_{type_name}"
    rows = list(enumerate([None, *EDGES[type_name], *(sample(rng, type_name) for _ in range(100))]))
    pair.execute(f'CREATE TABLE {table} (id int PRIMARY KEY, v "{type_name}")')
    module_node.copy(table, rows)
    module_postgres.copy(table, rows)
    queries = [
        f"SELECT v, id FROM {table} ORDER BY v {order}, id" for order in ("ASC", "DESC", "NULLS FIRST")
    ]
    assert pair.compare([*queries, f"SELECT count(DISTINCT v) FROM {table}"]) == 4


@pytest.mark.parametrize("type_name", ["time", "timetz", "interval", "jsonb", "_text", "_numeric"])
def test_indexes_and_joins_find_equal_values(pair, module_node, module_postgres, type_name):
    table, rows = f"indexed_{type_name}", list(enumerate([None, *EDGES[type_name]]))
    pair.execute(f'CREATE TABLE {table} (id int PRIMARY KEY, v "{type_name}")')
    module_node.copy(table, rows)
    module_postgres.copy(table, rows)
    queries = [
        f"SELECT v FROM {table} WHERE v {operator} {literal(text)} ORDER BY id"
        for operator, text in itertools.product(["=", "<", ">="], EDGES[type_name])
    ]
    queries.append(f"SELECT a.v, b.v FROM {table} a JOIN {table} b USING (v) ORDER BY a.id, b.id")
    for index in ["USING hash (v)", "(v DESC)"]:
        pair.execute(f"CREATE INDEX ON {table} {index}")
        assert pair.compare(queries) == len(queries)
