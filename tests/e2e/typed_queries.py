"""Random queries over columns of every everyday type, each of which has exactly one right answer.

No expression can fail, since SQL leaves open whether a failing one is reached. Where one of several equal
values (1.0, 1.00) is picked or put first, they are first made alike. Floats are never summed.
"""

import random
import re

from samples import literal, words

VALUES = {
    "int": words("-3 -1 0 0 1 1 2 2 3 5 12"),
    "numeric": words("-2.5 0.0 0.125 1.0 1.00 2.50 3.0 10.01 12345678901234567890.5"),
    "float8": words("-1.5 -0 0 0.1 1 2.5 1e10"),
    "bool": ["t", "f"],
    "text": ["", "a", "a", "A", "ab", "ab ", "b", "a,b,,c", "é", "Éa b", "日本", "x1y22", "it's"],
    "date": words("1999-12-31 2024-01-31 2024-02-29 2024-03-10 2024-03-10 2024-03-11 2024-11-03"),
    "timestamp": words("1999-12-31T23:59:59.5 2024-02-29 2024-03-10 2024-03-10T02:30 2024-11-03T01:30"),
    "timestamptz": words(
        "2000-01-01Z 2024-03-10Z 2024-03-10T07:00Z 2024-03-11T04:00Z 2024-11-03T05:30:00.25Z"
    ),
    "interval": ["0", "1 day", "24:00", "1 mon", "30 days", "-1 day +02:00", "1 year 00:00:01.5", "-90 min"],
    "uuid": ["0" * 32, "f" * 32, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "bytea": ["", "a", "ab", "\\x00ff"],
    "jsonb": words("""
        null true 1 "a" [] {} [1,2] [1,"a",[2]] {"a":1} {"a":1,"b":"é"} {"a":{"b":[1,2]},"ab":null} [{"a":2}]
    """),
    "ints": words("{} {1} {1,2} {2,1,2} {3,NULL} {0,5,-1,12} [0:1]={1,2}"),
    "texts": ["{}", "{a}", "{a,b}", "{b,NULL,é}", '{"",ab,a}'],
}
TYPES = list(VALUES)
SQL_NAMES = {name: name for name in TYPES} | {"ints": "int[]", "texts": "text[]"}
# The name, the declared type and the kind of each column but `id`.
COLUMNS = [(f"c_{kind}", SQL_NAMES[kind], kind) for kind in TYPES] + [
    ("small", "smallint", "int"),
    ("price", "numeric(24,2)", "numeric"),
    ("label", "varchar(8)", "text"),
]
TABLES = {
    "w0": (
        "",
        ["(c_text, c_date DESC)", "(c_numeric)", "(c_timestamptz DESC)", "(lower(label))", "(c_ints)"],
    ),
    "w1": (
        "WITH (layout = 'hashed')",
        ["USING hash (c_text)", "(c_interval)", "(c_float8)", "(c_timestamp) WHERE c_bool", "(c_jsonb)"],
    ),
    "w2": ("", ["(label DESC NULLS LAST)", "(c_date)", "USING hash (price)", "(c_uuid, c_bytea)", "(small)"]),
}
ALIKE = {"numeric": "trim_scale({})", "float8": "({} + 0)", "interval": "justify_interval({})"}

# <kind> is any expression of that kind, <T> one of the kind being made, and <U> one of a second kind.
WORDS = {
    "cmp": words("= = = <> < <= > >="),
    "not": ["", "NOT"],
    "digit": words("0 1 2 3"),
    "count": words("1 2 3"),
    "unit": words("'year' 'quarter' 'month' 'week' 'day' 'hour' 'minute'"),
    "field": words("year month day dow doy week isoyear epoch"),
    "zone": words("'UTC' 'America/New_York' 'Asia/Kolkata' 'Australia/Lord_Howe'"),
    "like": words("'a%' '%b' '_' '%a%' 'É%' '%'"),
    "regex": words(r"'a' '^a.' '[a-c]+' '\d+' '(a|é)(b)?' ',|\s'"),
    "key": words("'a' 'b' 'ab' 0 1 (-1)"),
    "path": words("'$.a' '$[*]' '$.**.b' '$.*' '$[*]?(@>1)' '$.a.b[last]' '$.size()'"),
    "layout": ["'YYYY-MM-DD HH24:MI'", "'Dy, FMDDth Mon'", "'IYYY-IW Q'", "'HH12 am TZ'"],
}
ANY_KIND = """
    COALESCE(<T>, <T>) ; NULLIF(<T>, <T>) ; CASE WHEN <bool> THEN <T> ELSE <T> END
    CASE <U> WHEN <U> THEN <T> WHEN <U> THEN <T> END ; GREATEST(<T>, <T>) ; LEAST(<T>, <T>, <T>)
"""
FORMS = {
    "int": """
        <int> + <int> ; <int> - <int> ; <int> * <digit> ; <int> / NULLIF(<int>, 0) ; <int> % <count>
        abs(<int>) ; <int> & <int> ; length(<text>) ; strpos(<text>, <text>) ; octet_length(<bytea>)
        (<date> - <date>) % 50 ; cardinality(<ints>) ; (<ints>)[<int>] ; array_position(<texts>, <text>)
        array_upper(<ints>, 1) ; <bool>::int ; (<numeric> % 9)::int ; regexp_count(<text>, <regex>)
        num_nulls(<U>, <T>) ; jsonb_array_length(jsonb_path_query_array(<jsonb>, <path>))
        extract(month FROM <timestamptz>)::int
    """,
    "numeric": """
        <numeric> + <numeric> ; <numeric> - <int> ; <numeric> * <numeric> ; <numeric> / NULLIF(<numeric>, 0)
        <int>::numeric / 7 ; round(<numeric>, <digit>) ; trunc(<numeric>) ; ceil(<numeric>)
        sqrt(abs(<numeric>)) ; extract(<field> FROM <date>) ; extract(<field> FROM <timestamptz>)
        extract(epoch FROM <interval>) ; <float8>::numeric ; <numeric>::text::numeric
    """,
    "float8": """
        <float8> + <float8> ; <float8> * <int> ; <float8> / NULLIF(<float8>, 0) ; <numeric>::float8
        round(<float8>) ; sqrt(abs(<float8>)) ; atan(<float8>) ; date_part(<unit>, <timestamp>) ; - <float8>
    """,
    "bool": """
        <U> <cmp> <U> ; <U> <cmp> <U> ; <U> <cmp> <U> ; <U> IS <not> NULL ; <U> IS <not> DISTINCT FROM <U>
        <U> <not> BETWEEN <U> AND <U> ; <U> BETWEEN SYMMETRIC <U> AND <U> ; <U> <not> IN (<U>, <U>, <U>)
        <bool> AND <bool> ; <bool> OR <bool> ; NOT <bool> ; <bool> IS <not> TRUE ; <bool> IS <not> UNKNOWN
        <int> <cmp> <numeric> ; <float8> <cmp> <int> ; <date> <cmp> <timestamptz> ; <timestamp> <cmp> <date>
        <timestamptz> <cmp> <timestamp> ; (<U>, <int>) <cmp> (<U>, <int>)
        <text>::char(3) <cmp> <text>::char(2) ; <text> <not> LIKE <like> ; <text> ILIKE <like>
        <text> ~ <regex> ; <text> !~* <regex> ; <text> SIMILAR TO <like> ; starts_with(<text>, <text>)
        <int> <cmp> ANY (<ints>) ; <text> <cmp> ALL (<texts>) ; <ints> && <ints> ; <texts> @> <texts>
        <jsonb> @> <jsonb> ; <jsonb> ? <text> ; <jsonb> ?| <texts> ; <jsonb> @? <path>
        (<date>, <date>) OVERLAPS (<timestamp>, <interval>)
    """,
    "text": """
        <text> || <text> ; <text> || <int> ; <U>::text ; concat(<U>, <T>) ; concat_ws('-', <text>, <U>)
        lower(<text>) ; upper(<text>) ; initcap(<text>) ; btrim(<text>, <text>) ; reverse(<text>)
        md5(<text>) ; substr(<text>, <int>, <digit>) ; left(<text>, <int>) ; right(<text>, <int>)
        lpad(<text>, <digit>, <text>) ; replace(<text>, <text>, <text>) ; split_part(<text>, ',', <count>)
        translate(<text>, <text>, <text>) ; regexp_replace(<text>, <regex>, '[\\&]', 'g')
        substring(<text> FROM <regex>) ; <text>::varchar(2)::text ; format('%s %L', <U>, <text>)
        to_char(<timestamptz>, <layout>) ; to_char(<numeric>, 'FM990.00') ; encode(<bytea>, 'hex')
        array_to_string(<ints>, ',', '*') ; (<texts>)[<int>] ; <jsonb> ->> <key> ; <jsonb> #>> <texts>
        jsonb_typeof(<jsonb>) ; <jsonb>::json ->> <key> ; ROW(<U>, <text>)::text
        json_build_object('k', <U>)::text ; row_to_json(ROW(<U>, <int>))::text ; <timestamp>::time::text
    """,
    "date": "<date> + <int> ; <timestamp>::date ; <timestamptz>::date ; make_date(2024, <count>, 28)",
    "timestamp": """
        <timestamp> + <interval> ; <date> - <interval> ; date_trunc(<unit>, <timestamp>)
        <timestamptz>::timestamp ; <timestamptz> AT TIME ZONE <zone> ; <date> + <timestamp>::time
        date_bin('7 hours', <timestamp>, <timestamp>)
    """,
    "timestamptz": """
        <timestamptz> + <interval> ; date_trunc(<unit>, <timestamptz>)
        date_trunc(<unit>, <timestamptz>, <zone>) ; <timestamp> AT TIME ZONE <zone> ; <date>::timestamptz
        <timestamp>::timestamptz
    """,
    "interval": """
        <interval> + <interval> ; - <interval> ; <interval> * <digit> ; <interval> / <count>
        justify_hours(<interval>) ; <timestamp> - <timestamp> ; <timestamptz> - <timestamptz>
        age(<timestamp>, <timestamp>) ; make_interval(days => <int>, mins => <int>)
    """,
    "uuid": "md5(<text>)::uuid",
    "bytea": "<bytea> || <bytea> ; convert_to(<text>, 'UTF8') ; substring(<bytea> FROM <count>)",
    "jsonb": """
        <jsonb> -> <key> ; <jsonb> #> <texts> ; (<jsonb>)[<key>] ; <jsonb> || <jsonb>
        jsonb_strip_nulls(<jsonb>) ; to_jsonb(<texts>) ; to_jsonb(<timestamptz>)
        jsonb_build_array(<int>, <text>, <jsonb>) ; jsonb_build_object('a', <jsonb>, 'b', <bool>) - <text>
        jsonb_path_query_first(<jsonb>, <path>) ; jsonb_set(jsonb_build_object('a', <int>), '{b}', <jsonb>)
    """,
    "ints": """
        ARRAY[<int>, <int>]::int[] ; <ints> || <ints> ; <ints> || <int>::int ; (<ints>)[<int>:<int>]
        array_remove(<ints>, <int>::int) ; array_positions(<texts>, <text>)
    """,
    "texts": """
        ARRAY[<text>, <text>]::text[] ; <texts> || <texts> ; string_to_array(<text>, ',') ; <ints>::text[]
        regexp_match(<text>, <regex>) ; regexp_split_to_array(<text>, <regex>) ; (<texts>)[:<digit>]
    """,
}
# Set-returning calls, and the kinds of their columns.
GENERATORS = [
    ("unnest(<ints>)", ["int"]),
    ("unnest(<texts>)", ["text"]),
    ("generate_series(1, <int> % 4)", ["int"]),
    (
        "generate_series(timestamptz '2024-03-09', LEAST(<timestamptz>, '2024-03-12'), '1 day')",
        ["timestamptz"],
    ),
    ("regexp_split_to_table(left(<text>, 6), <regex>)", ["text"]),
    ("regexp_matches(left(<text>, 6), <regex>, 'g')", ["texts"]),
    ("jsonb_path_query(<jsonb>, <path>)", ["jsonb"]),
    ("jsonb_array_elements_text(jsonb_build_array(<int>) || <jsonb>)", ["text"]),
    ("jsonb_each(jsonb_build_object('a', <jsonb>, 'b', <int>))", ["text", "jsonb"]),
    ("unnest(<ints>, <texts>)", ["int", "text"]),
]
# The call, with {0} for its argument; the kinds that it takes; and the kind that it gives, if another.
EXTREMES = words("int numeric float8 text date timestamp timestamptz interval ints texts")
AGGREGATES = [
    ("min({0})", EXTREMES, None),
    ("max({0})", EXTREMES, None),
    ("count({0})", TYPES, "int"),
    ("sum({0})", ["int", "numeric", "interval"], None),
    ("avg({0})", ["int", "numeric"], "numeric"),
    ("avg({0})", ["interval"], None),
    ("stddev({0})", ["int", "numeric"], "numeric"),
    ("bool_and({0})", ["bool"], None),
    ("bit_or({0})", ["int"], None),
]
ORDERED_AGGREGATES = [
    ("count(DISTINCT {0})", TYPES, "int"),
    ("sum(DISTINCT {0})", ["int", "numeric"], None),
    ("array_agg({0} ORDER BY {0} DESC)", ["int"], "ints"),
    ("array_agg(DISTINCT {0})", ["text"], "texts"),
    ("string_agg({0}, ',' ORDER BY {0})", ["text"], None),
    ("jsonb_agg({0} ORDER BY {0} NULLS FIRST)", TYPES, "jsonb"),
    ("mode() WITHIN GROUP (ORDER BY {0})", TYPES, None),
    ("percentile_disc(0.5) WITHIN GROUP (ORDER BY {0} DESC)", TYPES, None),
    ("percentile_cont(0.25) WITHIN GROUP (ORDER BY {0})", ["float8", "interval"], None),
]
BY_PEERS = [("rank()", TYPES, "int"), ("dense_rank()", TYPES, "int"), ("percent_rank()", TYPES, "float8")]
BY_PLACE = [
    (call, TYPES, None) for call in ["lag({0})", "lead({0}, 2, {0})", "last_value({0})", "nth_value({0}, 2)"]
]
BY_PLACE += [("ntile(3)", TYPES, "int"), ("json_agg({0})", TYPES, "text")]
DAYS = ["interval '1 day'", "interval '1 mon'", "interval '5 hours'"]
DISTANCES = dict.fromkeys(["date", "timestamp", "timestamptz", "interval"], DAYS)
DISTANCES |= {"int": ["1", "3"], "numeric": ["0", "1.5"], "float8": ["0.1", "2"]}
ORDERS = ["", "", "DESC", "NULLS FIRST", "DESC NULLS LAST"]


def rows(rng):
    def value(kind):
        return None if rng.random() < 0.15 else rng.choice(VALUES[kind])

    return [(key, *(value(kind) for _, _, kind in COLUMNS)) for key in range(8)]


def alike(sql, kind):
    return ALIKE.get(kind, "{}").format(sql)


class TypedGenerator:
    """A scope is a list of (column, kind). Two generators with one `shape_seed` differ only in literals."""

    def __init__(self, shape_seed, literal_seed):
        self.random, self.literals = random.Random(shape_seed), random.Random(literal_seed)
        self.choose, self.aliases = self.random.choice, 0

    def chance(self, share):
        return self.random.random() < share

    def alias(self):
        self.aliases += 1
        return f"r{self.aliases}"

    def kinds(self, scope=()):
        return [self.choose([kind for _, kind in scope] or TYPES) for _ in range(self.random.randint(1, 3))]

    def constant(self, kind):
        text = self.literals.choice(VALUES[kind])
        if self.chance(0.05):
            return f"NULL::{SQL_NAMES[kind]}"
        return f"({text})" if kind in ("int", "numeric") else f"{literal(text)}::{SQL_NAMES[kind]}"

    def fill(self, form, scope, depth, kind=None):
        other = self.kinds(scope)[0]

        def part(match):
            name = {"T": kind, "U": other}.get(match[1], match[1])
            return self.choose(WORDS[name]) if name in WORDS else self.expression(name, scope, depth)

        return re.sub(r"<(\w+)>", part, form)

    def expression(self, kind, scope, depth):
        if depth <= 0 or self.chance(0.25):
            columns = [column for column, each in scope if each == kind]
            return self.choose(columns) if columns and self.chance(0.75) else self.constant(kind)
        if depth > 1 and self.chance(0.08):
            return f"({self.sublink(kind, scope)})"
        forms = ANY_KIND if self.chance(0.15) else FORMS[kind]
        form = self.choose(re.split(r" ; |\n", forms.strip())).strip()
        return f"({self.fill(form, scope, depth - 1, kind)})"

    def sublink(self, kind, scope):
        if kind == "bool":
            kinds = self.kinds(scope)[:2]
            left = ", ".join(self.expression(each, scope, 0) for each in kinds)
            test = self.choose(
                ["EXISTS", "NOT EXISTS", "({}) IN", "({}) NOT IN", "({}) < ANY", "({}) >= ALL"]
            )
            return f"{test.format(left)} ({self.select(kinds, scope, 0)})"
        if kind in ("ints", "texts"):
            return f"ARRAY({self.plain([kind[:-1]], scope, 0)} ORDER BY 1)"
        return f"{self.plain([kind], scope, 0, picked=True)} ORDER BY 1 {self.choose(ORDERS)} LIMIT 1"

    def condition(self, scope, outer):
        """Often one that an index or a hash table can serve."""
        if self.chance(0.5):
            return self.expression("bool", scope + outer, 2)
        column, kind = self.choose(scope)
        return f"{column} {self.choose(WORDS['cmp'])} {self.expression(kind, outer, self.choose([0, 0, 1]))}"

    def named(self, sql, kinds):
        alias = self.alias()
        names = [f"c{place}" for place in range(len(kinds))]
        return f"{sql} {alias} ({', '.join(names)})", [
            (f"{alias}.{n}", k) for n, k in zip(names, kinds, strict=True)
        ]

    def leaf(self, outer, depth):
        if depth > 0 and self.chance(0.5):
            kinds = self.kinds() + self.kinds(outer)
            return self.named(f"LATERAL ({self.select(kinds, outer, depth - 1)})", kinds)
        if outer and self.chance(0.2):
            call, kinds = self.choose(GENERATORS)
            return self.named(self.fill(call, outer, 1), kinds)
        alias = self.alias()
        columns = [(f"{alias}.{name}", kind) for name, _, kind in [("id", "int", "int"), *COLUMNS]]
        return f"{self.choose(list(TABLES))} {alias}", columns

    def source(self, outer, depth):
        """What follows FROM, with any WHERE, and its scope."""
        sql, scope = self.leaf(outer, depth)
        if self.chance(0.35):
            join = self.choose(["INNER", "LEFT", "LEFT", "RIGHT", "FULL"])
            right, added = self.leaf(outer + scope if join in ("INNER", "LEFT") else outer, depth)
            pairs = [f"{a} = {b}" for a, first in scope for b, second in added if first == second]
            on = self.choose(pairs) if pairs else "true"
            if join != "FULL" and self.chance(0.4):
                on = f"{self.choose([on, 'true'])} AND {self.condition(added, scope)}"
            sql, scope = f"{sql} {join} JOIN {right} ON {on}", scope + added
        return f"{sql} WHERE {self.condition(scope, outer)}" if self.chance(0.5) else sql, scope

    def outputs(self, kinds, scope, picked, depth=2):
        """The casts keep an output of its kind's own type, whatever the column that it comes from."""
        values = [(f"{self.expression(kind, scope, depth)}::{SQL_NAMES[kind]}", kind) for kind in kinds]
        return ", ".join(alike(*value) if picked else value[0] for value in values)

    def plain(self, kinds, outer, depth, picked=False):
        source, scope = self.source(outer, depth)
        return f"SELECT {self.outputs(kinds, scope + outer, picked)} FROM {source}"

    def staged(self, outer, depth, tail=""):
        """A subquery whose equal values are alike."""
        kinds = self.kinds() + self.kinds()
        return self.named(f"({self.plain(kinds, outer, depth, picked=True)} {tail})", kinds)

    def call(self, calls, scope, suffix=""):
        column, kind = self.choose(scope)
        form, _, result = self.choose([each for each in calls if kind in each[1]])
        filtered = f" FILTER (WHERE {self.expression('bool', scope, 1)})"
        if not any(form == each[0] for each in AGGREGATES + ORDERED_AGGREGATES) or self.chance(0.75):
            filtered = ""
        return f"({form.format(column)}{filtered}{suffix})::{SQL_NAMES[result or kind]}", result or kind

    def wrap(self, kinds, values, rest, outer, picked):
        """Selects `values`, and makes `kinds` of them."""
        inner = f"(SELECT {', '.join(sql for sql, _ in values)} {rest})"
        source, scope = self.named(inner, [kind for _, kind in values])
        if kinds is None:
            return f"SELECT * FROM {source}"
        where = self.condition(scope, outer) if self.chance(0.3) else "true"
        return f"SELECT {self.outputs(kinds, scope, picked, 1)} FROM {source} WHERE {where}"

    def grouped(self, outer, depth):
        sets = self.choose(["{0}", "{0}", "ROLLUP ({0})", "CUBE ({0})", "GROUPING SETS (({0}), {0}, ())"])
        # Once it flattens a subquery, PostgreSQL 15 confuses keys of grouping sets that are one column.
        source, scope = self.staged(outer, depth, "" if sets == "{0}" else "OFFSET 0")
        keys = self.random.sample(scope, self.random.randint(0, 2))
        values = keys + [self.call(AGGREGATES + ORDERED_AGGREGATES, scope) for _ in range(2)]
        listed = ", ".join(column for column, _ in keys)
        if keys:
            values.append((f"GROUPING({listed})", "int"))
        having = f"HAVING {self.expression('bool', values, 1)}" if self.chance(0.2) else ""
        return values, f"FROM {source} GROUP BY {sets.format(listed) if keys else '()'} {having}"

    def windowed(self, outer, depth):
        source, scope = self.staged(outer, depth)
        unit, keys = self.choose(["ROWS", "RANGE", "GROUPS"]), self.random.sample(scope, len(scope))
        offsets = DISTANCES.get(keys[0][1], []) if unit == "RANGE" else ["0", "1", "2"]
        near = [
            f"{self.choose(offsets)} {side}" if offsets else "CURRENT ROW"
            for side in ("PRECEDING", "FOLLOWING")
        ]
        start = self.choose(["UNBOUNDED PRECEDING", near[0], "CURRENT ROW"])
        end = self.choose(["UNBOUNDED FOLLOWING", near[1], "CURRENT ROW"])
        exclude = self.choose(["NO OTHERS", "NO OTHERS", "CURRENT ROW", "GROUP", "TIES"])
        order = ", ".join(f"{key} {self.choose(ORDERS)}" for key, _ in (keys if unit == "ROWS" else keys[:1]))
        partition = self.choose(["", f"PARTITION BY {self.choose(scope)[0]}"])
        calls = AGGREGATES + BY_PEERS + (BY_PLACE if unit == "ROWS" else [])
        window = f"{partition} ORDER BY {order} {unit} BETWEEN {start} AND {end} EXCLUDE {exclude}"
        return scope + [
            self.call(calls, scope, " OVER w") for _ in range(2)
        ], f"FROM {source} WINDOW w AS ({window})"

    def expanded(self, outer, depth):
        source, scope = self.source(outer, depth)
        calls = self.random.sample([each for each in GENERATORS if len(each[1]) == 1], 2)
        values = [(self.fill(call, scope, 1), kinds[0]) for call, kinds in calls]
        return [*values, self.choose(scope)], f"FROM {source}"

    def recursive(self, outer, depth):
        kinds, name = self.kinds(), self.alias()
        previous, scope = self.named(name, ["int", *kinds])
        step = f"SELECT {scope[0][0]} + 1, {self.outputs(kinds, scope, True, 1)} FROM {previous}"
        first = f"SELECT 0, * FROM ({self.plain(kinds, outer, depth, picked=True)}) s"
        body = f"{first} UNION {self.choose(['', 'ALL'])} {step} WHERE {scope[0][0]} < 2"
        source, scope = self.named(f"(WITH RECURSIVE {name} AS ({body}) TABLE {name})", ["int", *kinds])
        return scope, f"FROM {source}"

    def order(self, kinds):
        return ", ".join(f"{place + 1} {self.choose(ORDERS)}" for place in range(len(kinds)))

    def select(self, kinds, outer, depth, picked=False):
        pick = self.random.random()
        if pick < 0.35:
            return self.plain(kinds, outer, depth, picked)
        if pick < 0.45:
            operator = f"{self.choose(['UNION', 'UNION', 'INTERSECT', 'EXCEPT'])} {self.choose(['', 'ALL'])}"
            return (
                f"({self.select(kinds, outer, 0, True)}) {operator} ({self.plain(kinds, outer, depth, True)})"
            )
        if pick < 0.55:
            distinct = self.choose(["", "DISTINCT", "DISTINCT ON (1)"])
            limit = self.choose(["", "LIMIT 3", "LIMIT 4 OFFSET 1", "FETCH FIRST 2 ROWS WITH TIES"])
            body = self.plain(kinds, outer, depth, picked=True).removeprefix("SELECT")
            return f"SELECT {distinct} {body} ORDER BY {self.order(kinds)} {limit}"
        if pick < 0.6:
            name, how = self.alias(), self.choose(["", "MATERIALIZED", "NOT MATERIALIZED"])
            body = self.select(kinds, outer, 0, picked)
            return f"WITH {name} AS {how} ({body}) TABLE {name} UNION ALL TABLE {name}"
        if pick < 0.65:
            return (
                f"VALUES ({self.outputs(kinds, outer, picked, 1)}), ({self.outputs(kinds, outer, picked, 1)})"
            )
        return self.wrap(kinds, *self.stage(outer, depth), outer, picked)

    def stage(self, outer, depth):
        stages = [self.grouped, self.grouped, self.windowed, self.windowed, self.expanded, self.recursive]
        return self.choose(stages)(outer, depth)

    def query(self):
        """The SQL, and whether its order counts."""
        pick, kinds, depth = self.random.random(), self.kinds(), self.choose([0, 0, 1])
        if pick < 0.3:
            return self.wrap(None, *self.stage([], depth), [], False), False
        if pick < 0.5:
            source, scope = self.source([], depth)
            return (
                f"SELECT {', '.join(self.expression(kind, scope, 3) for kind in kinds)} FROM {source}",
                False,
            )
        if pick < 0.65:
            return f"{self.plain(kinds, [], depth, picked=True)} ORDER BY {self.order(kinds)}", True
        return self.select(kinds, [], depth), False
