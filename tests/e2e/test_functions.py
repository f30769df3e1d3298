"""Functions, operators and aggregates are chosen as PostgreSQL chooses them, and give its results."""

import contextlib
import itertools

import pytest
from harness import answer
from samples import EDGES, ROUNDS, ZONES, Pair, literal, sample, seeded, words

OPERATORS = words("= <> < <= > >= + - * / % ^ @ |/ ||/ & | # ~ << >> || ^@ ~~ !~~ ~~* !~~* -> ->>")
OPERATORS += words("@> <@ && #> #>> #- ? ?| ?& !~ ~* !~*")
FUNCTIONS = words("""
    abs round trunc ceil ceiling floor sign mod div scale sqrt cbrt power pow exp ln log log10 pi length
    char_length character_length octet_length bit_length lower upper initcap substring substr position
    strpos btrim ltrim rtrim left right replace split_part repeat lpad rpad reverse starts_with ascii chr
    like_escape date_trunc extract date_part timezone isfinite make_date to_timestamp cardinality
    array_ndims array_dims array_length array_lower array_upper array_append array_prepend array_cat
    trim_array array_fill array_to_string string_to_array array_position array_positions array_remove
    array_replace width_bucket quote_ident quote_literal quote_nullable md5 sha224 sha256 sha384 sha512
    encode decode to_hex convert_from convert_to get_byte set_byte get_bit set_bit bit_count overlay
    translate sin cos tan cot asin acos atan atan2 sinh cosh tanh asinh acosh atanh sind cosd tand cotd
    asind acosd atand atan2d degrees radians gcd lcm factorial min_scale trim_scale pg_typeof num_nulls
    num_nonnulls json_extract_path json_extract_path_text jsonb_extract_path jsonb_extract_path_text
    json_typeof jsonb_typeof json_array_length jsonb_array_length jsonb_set jsonb_set_lax jsonb_insert
    json_strip_nulls jsonb_strip_nulls jsonb_pretty json_object jsonb_object array_to_json jsonb_exists
    jsonb_exists_any jsonb_exists_all jsonb_contains jsonb_contained jsonb_concat jsonb_delete_path
    regexp_like regexp_count regexp_instr regexp_substr regexp_replace regexp_match regexp_split_to_array
    similar_to_escape age justify_hours justify_days justify_interval date_bin overlaps make_time
    make_timestamp make_timestamptz make_interval
""")
AGGREGATES = words("""
    count sum avg min max bool_and bool_or every variance var_samp var_pop stddev stddev_samp stddev_pop
    bit_and bit_or bit_xor array_agg json_agg jsonb_agg
""")
# The first is not built, and the second is in test_templates.py.
LEFT_OUT = [("length", ["bytea", "name"]), ("to_timestamp", ["text", "text"])]
UNITS = words("""
    microseconds milliseconds second minute HOUR day week month quarter year decade century millennium
    timezone timezone_hour timezone_minute dow isodow doy isoyear julian epoch ms mons yrs mm fortnight
""")
SMALL = words("-2 -1 0 1 1 2 2 3 4 9")
BASE64 = [*words("YQ== YWI= YWJj YQ=a Y=== YQ YQ==YWJj é 61 6 6g \\x61 a\\001\\\\ \\9"), "", "YW\nJj 61"]
PATHS = words("""
    {} {a} {b} {0} {-1} {1} {9} {-9} {a,ab} {a,ab,0} {a,0} {0,a} {2,0} {0,0} {a,b} {NULL} {a,NULL} {{a,b}}
    {é,x}
""")
DOCUMENTS = [
    *words('[] {} 1 "a" [1] [1.0,"a"] ["a","b",null] [[2]] [1,"a",[2],{"a":1}] [{"a":1,"b":[]},[0,1]]'),
    *words('{"a":{"ab":[1,2]},"b":null} {"a":{"ab":[1]}} {"a":[{"b":1},3],"é":{}} {"a":{"ab":0},"a":2}'),
    *words('{"a":1} {"a":{}} [{}]'),
]
BY_PATH = """
    #> #>> #- ?| ?& - jsonb_set jsonb_set_lax jsonb_insert jsonb_delete_path jsonb_exists_any jsonb_exists_all
"""
BY_KEY = """
    -> ->> ? - jsonb_exists json_extract_path json_extract_path_text jsonb_extract_path
    jsonb_extract_path_text
"""
REGEXP = (
    "regexp_like regexp_count regexp_instr regexp_substr regexp_replace regexp_match regexp_split_to_array"
)
# What to try in place of a type's samples: functions, places of the argument, its types, and the choices.
CHOICES = [
    ("timezone", [0], "interval", ["0", "5:30", "-08:00:01.5", "1 day"]),
    ("make_timestamp make_timestamptz", [0], "int4", words("2024 2011 1 -44 1883 0")),
    (
        "make_time make_timestamp make_timestamptz make_interval",
        range(6),
        "int4",
        words("1 2 3 3 10 11 12 24 30 0"),
    ),
    (
        "make_time make_timestamp make_timestamptz make_interval",
        range(7),
        "float8",
        words("0 5.5 59.9999999 60 61 -1 1e-7"),
    ),
    ("make_timestamptz", [6], "text", [*ZONES[:6], "pst", "+05:30", "-8", "+16", "5", "Mars/Base"]),
    (
        "overlaps",
        range(4),
        "timestamp timestamptz",
        [None, *words("2024-03-09 2024-03-10 2024-03-11 2024-04-10 infinity")],
    ),
    ("overlaps", range(4), "interval", [None, "0", "1 day", "-1 day", "24:00", "1 mon", "3:00"]),
    (
        f"{BY_PATH} {BY_KEY} @> <@ || jsonb_contains jsonb_contained",
        [0, 1],
        "json jsonb",
        DOCUMENTS * 2 + EDGES["json"],
    ),
    (f"{BY_PATH} json_object jsonb_object", [0, 1], "_text", PATHS),
    (BY_KEY, [1, 2], "text", ["a", "a", "b", "ab", "", "0", " 1", "-1"]),
    ("jsonb_set_lax", [2], "jsonb", [None, "7"]),
    ("jsonb_set_lax", [4], "text", words("delete_key return_target use_json_null raise_exception other")),
    (REGEXP, [0], "text", ["", "abcabc", "aéb aab", "A\nb"]),
    (REGEXP, [1], "text", words("a (a)(b)? b* . é|(c) ^. $ (")),
    ("regexp_replace", [2], "text", words("- [\\1\\2] \\&\\& \\\\ \\x\\")),
    (REGEXP, range(2, 7), "text", ["", "", "i", "n", "g", "gi", "z", "q"]),
    (REGEXP, range(2, 7), "int4", words("1 1 1 1 1 0 0 2 2 3 7 8 -1")),
    ("array_length array_lower array_upper trim_array get_byte set_byte get_bit", [1], "int4 int8", SMALL),
    ("set_bit overlay array_position width_bucket", [1, 2, 3], "int4 int8", SMALL),
    ("array_fill", [1, 2], "_int4", words("{} {2} {3} {0} {1,2} {2,2} {-1} {NULL} {{1}} {1,1,1,1,1,1,1}")),
    ("encode decode", [1], "text", words("hex base64 BASE64 escape rot13")),
    ("encode", [0], "bytea", [*EDGES["bytea"], "a" * 56, "b" * 57, "c" * 115]),
    ("decode", [0], "text", BASE64),
    ("convert_from", [1], "name", words("UTF8 utf-8 latin1")),
    ("convert_to", [0], "text", ["", "a", "straße é"]),
    ("convert_to", [1], "name", words("UTF8 ISO_8859_1")),
    ("quote_ident", [0], "text", [*EDGES["text"], *words('select abort between _a1 a$ a"b user')]),
    ("factorial", [0], "int8", words("-1 0 1 20 21 100 32178")),
    ("width_bucket", [0, 1, 2], "float8", words("0 1 -1 0.1 2.5 3 10 1e-5 NaN Infinity")),
    ("sind cosd tand cotd", [0], "float8", [*(str(7.5 * n) for n in range(-50, 50)), "-0", "inf", "NaN"]),
    ("asind acosd", [0], "float8", [*(str(n / 20) for n in range(-21, 22)), "-0", "NaN"]),
]
# The types that stand in for polymorphic ones.
STAND_INS = [
    {
        **dict.fromkeys(words("any anyelement anynonarray anycompatible"), element),
        **dict.fromkeys(words("anyarray anycompatiblearray"), f"_{element}"),
    }
    for element in ["int4", "text", "numeric"]
]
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
    if name in ("->", "->>", "-") and type_name == "int4" and rng.random() < 0.7:
        return str(rng.randint(-3, 3))
    if rng.random() < 0.02:
        return None
    if name in ("date_trunc", "extract", "date_part", "timezone") and type_name == "text":
        names_zone = name == "timezone" or position == 2
        return rng.choice([*ZONES, "pst", "+05:30", "Mars/Base"] if names_zone else UNITS)
    if name in ("repeat", "lpad", "rpad", "make_date") and type_name == "int4":
        return str(rng.randint(-2, 14))
    for names, places, types, choices in CHOICES:
        if name in words(names) and position in places and type_name in words(types):
            return rng.choice(choices)
    return sample(rng, type_name)


def built_signatures(pair, name):
    declared = pair.theirs.execute(SIGNATURES, [name]).fetchall()
    if "extract_path" in name:  # These are variadic.
        declared = [([types[0], *["text"] * count],) for (types,) in declared for count in (1, 2)]
    if name in ("jsonb_set", "jsonb_set_lax", "jsonb_insert"):  # These have defaults.
        declared += [(types[:3],) for (types,) in declared]
    concrete = (
        tuple(chosen.get(each, each) for each in types) for (types,) in declared for chosen in STAND_INS
    )
    for types in map(list, dict.fromkeys(concrete)):
        if set(types) <= set(EDGES) and (name, types) not in LEFT_OUT:
            yield types


@pytest.mark.parametrize("name", OPERATORS + FUNCTIONS)
def test_every_overload(pair, name):
    rng, signatures = seeded(name), list(built_signatures(pair, name))
    count = max(15, 120 // len(signatures)) * ROUNDS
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
            "quote_nullable({})",
        ]
        queries = ("SELECT " + form.format(value) for form in forms for value in values)
        assert pair.compare(queries)


def test_anything_becomes_json(pair):
    pair.execute("SET TimeZone = 'America/New_York'")
    forms = ["to_{0}({1})", "{0}_build_array({1}, 'a', NULL)", "{0}_build_object({1}, {1}, 'a', 1)"]
    values = [literal(text, name) for name, texts in EDGES.items() for text in [None, *texts]]
    cases = zip(itertools.product(values, ["json", "jsonb"]), itertools.cycle(forms))
    assert pair.compare("SELECT " + form.format(kind, value) for (value, kind), form in cases)
    assert pair.compare(
        f"SELECT {kind}_build_{rest}"
        for kind in ["json", "jsonb"]
        for rest in ["array()", "object()", "object(1)"]
    )


def test_format(pair):
    rng = seeded("format")
    pieces = words("%s %s %I %L %% %1$s %2$L %3$I %5s %-5L %*s %*2$s %1$-*3$s % %0$s %é %9$s %*1 é %1")
    values = words("NULL 3 -4 true 'a''b' 'Ab\\' 'select' 2.50 'é'::char(3) '{1,2}'::int[]")
    texts = ("".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(300 * ROUNDS))
    assert pair.compare(f"SELECT format('{text}', {', '.join(rng.choices(values, k=3))})" for text in texts)


def test_powers_and_logarithms_of_everyday_numbers(pair):
    rng = seeded("powers")

    def number(size):
        return f"({rng.uniform(0, rng.choice([1, 2, size])):.{rng.choice([0, 1, 2, 2, 6, 25])}f})::numeric"

    forms = [
        "{0} ^ {1}",
        "{0} ^ (-{1})",
        "(-{0}) ^ round({1})",
        "ln({0}), log({0})",
        "log({1}, {0})",
        "exp({1}), exp(-{1})",
    ]
    queries = ["SELECT " + rng.choice(forms).format(number(10000), number(40)) for _ in range(300 * ROUNDS)]
    assert (
        pair.compare([*queries, "SELECT 100 ^ 0.5, 0.5 ^ 17, 1000 ^ (1 / 3.0), log(2.0, 64)"])
        > len(queries) / 2
    )


def test_regression(pair, module_node, module_postgres):
    rng, groups = seeded("regression"), range(15 * ROUNDS)
    numbers = [None, *words("0 1 1 2.5 -7 0.1 1e10 3") * 4, "NaN", "Infinity", "1e200"]
    points = [(group, *rng.choices(numbers, k=2)) for group in groups for _ in range(group % 5)]
    pair.execute("CREATE TABLE points (id int PRIMARY KEY, part int, x float8, y float8)")
    for server in module_node, module_postgres:
        server.copy("points", [(key, *point) for key, point in enumerate(points)])
    names = [f"regr_{each}" for each in words("count sxx syy sxy avgx avgy r2 slope intercept")]
    cases = itertools.product([*names, "corr", "covar_pop", "covar_samp"], groups)
    assert pair.compare(f"SELECT {name}(y, x) FROM points WHERE part = {group}" for name, group in cases)


def test_random_values_differ_from_row_to_row(pair):
    rows = ", ".join(f"({n})" for n in range(100))
    got = pair.ours.execute(f"SELECT random(), gen_random_uuid() FROM (VALUES {rows}) v").fetchall()
    assert all(0 <= fraction < 1 and uuid.version == 4 for fraction, uuid in got)
    assert [len(set(column)) for column in zip(*got, strict=True)] == [100, 100]


@pytest.mark.parametrize("name", [*OPERATORS, *FUNCTIONS, *AGGREGATES, *EDGES, "concat", "unnest", "missing"])
def test_overloads_are_chosen_alike(pair, name):
    rng, nulls = seeded(name), [literal(None, type_name) for type_name in ["unknown", *EDGES]]
    pairs = list(itertools.product(nulls, repeat=2))
    calls = [[null] for null in nulls] + (pairs if name in OPERATORS else rng.sample(pairs, 15))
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
    calls += [
        "json_object_agg(id, v)",
        "jsonb_object_agg(v, id)",
        "json_object_agg(v, id) FILTER (WHERE v IS NOT NULL)",
    ]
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
        ("to_ascii('a')", "0A000", "to_ascii(unknown)"),
        ("setseed(0)", "0A000", "setseed(integer)"),
        ("ARRAY[ROW(1)] @> ARRAY[ROW(1)]", "0A000", "array of records"),
        ("convert_to('a', 'KOI8R')", "0A000", "KOI8R"),
        ("array_fill(repeat('a', 1000000), '{100000}')", "53200", "memory"),
        ("format('%2000000000s', 1)", "53200", "memory"),
        ("(repeat('[', 1001) || repeat(']', 1001))::jsonb", "54001", "1000"),
        # PostgreSQL 15 lets these three overflow.
        ("'294276-01-01'::timestamp - '1900-01-01'", "22008", "interval out of range"),
        ("'9223372036854775807 us'::interval::interval(1)", "22008", "interval out of range"),
        ("'-9223372036854775808 us'::interval::time", "22008", "time out of range"),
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
