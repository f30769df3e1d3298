"""JSON paths, the functions that make rows of JSON and text, and JSON made of rows."""

import contextlib
import itertools

import pytest
from harness import answer
from samples import JSONS, ROUNDS, Pair, literal, random_json, seeded, words

DOCUMENTS = [
    '{"a": [1, -2.5, "ab", null, {"b": 3}, [4]], "b": {"a": "2e1", "b": true}, "ab": 2}',
    '[{"a": 1, "b": "A\\nb"}, {"a": [2, 3], "b": 0}, 7]',
    *words('3 "ab" null [] {"a":{"a":{"b":[1]}}} [[1,2],[3]]'),
]
ACCESSORS = [
    *words('.a .a .a .b .b ."ab" .* [*] [*] [0] [last] [1,0] [9] [1.7] [$.ab] .** .**{1} .**{last} .type()'),
    *[".size()", ".double()", ".abs()", ".floor()", ".ceiling()", "[0 to last - 1]", ".**{1 to 2}"],
]


@pytest.fixture
def pair(module_node, module_postgres):
    with contextlib.closing(Pair(module_node, module_postgres)) as opened:
        yield opened


def random_value(rng, depth, start="$"):
    if rng.random() < 0.25:
        return rng.choice(words('1 2 -2.5 0 1e1 "ab" "a" null true $x $"y" $z'))
    if depth and rng.random() < 0.2:
        a, b = (random_value(rng, depth - 1, start) for _ in range(2))
        return rng.choice([f"{a} {rng.choice('+-*/%')} {b}", f"-{a}", f"({a} + {b}).abs()"])
    filters = [f" ? ({random_predicate(rng, depth - 1, '@')})"] * 8 if depth else []
    return rng.choice([start, start, start, "$"]) + "".join(
        rng.choices(ACCESSORS + filters, k=rng.randrange(3))
    )


def random_predicate(rng, depth, start="$"):
    if depth and rng.random() < 0.4:
        a, b = (random_predicate(rng, depth - 1, start) for _ in range(2))
        return rng.choice([f"{a} && {b}", f"({a} || {b})", f"!({a})", f"({a}) is unknown"])
    a, b = (random_value(rng, depth, start) for _ in range(2))
    tests = ['starts with "a"', 'like_regex "^b"', 'like_regex "^a.B" flag "si"', 'like_regex "^b" flag "m"']
    comparisons = [f"{a} {operator} {b}" for operator in words("== != <> < <= > >=")]
    return rng.choice([*comparisons, f"exists({a})", f"{a} {rng.choice(tests)}"])


def test_paths(pair):
    rng, queries = seeded("paths"), []
    for _ in range(400 * ROUNDS):
        path = rng.choice(["", "", "lax ", "strict "]) + rng.choice([random_value, random_predicate])(rng, 2)
        document, variables = f"{literal(rng.choice(DOCUMENTS))}::jsonb", """'{"x": 2, "y": ["ab"]}'"""
        name = "jsonb_path_" + rng.choice(words("query query query_array query_first exists match"))
        queries += [
            f"SELECT '{path}'::jsonpath, {document} @? '{path}', {document} @@ '{path}'",
            f"SELECT {name}({document}, '{path}', {variables}, {rng.random() < 0.3})",
        ]
    assert pair.compare(queries) > len(queries) / 2


def test_faulty_paths_have_the_same_sqlstate(pair):
    rng = seeded("faulty paths")
    scraps = [
        *words('$ $ $ @ . .a [ ] * ( ) ? 1 0 1. e - == && ! last "a" , strict TRUE null .size() $a'),
        " ",
    ]
    for _ in range(1000 * ROUNDS):
        sql = f"SELECT '{''.join(rng.choices(scraps, k=rng.randrange(5)))}'::jsonpath"
        assert answer(pair.ours, sql) == answer(pair.theirs, sql), sql


@pytest.mark.parametrize(
    ("path", "sqlstate"),
    [
        ("$.datetime()", "0A000"),
        ("$.keyvalue()", "0A000"),
        ("(" * 300, "54001"),
        ("-" * 300, "54001"),
        ("$[" * 300, "54001"),
    ],
    ids=range(5),
)
def test_path_refusals(pair, path, sqlstate):
    assert answer(pair.ours, "SELECT $1::jsonpath", [path]).sqlstate == sqlstate


def test_the_deepest_values(pair):
    deep = "(repeat('[', 1000) || repeat(']', 1000))::jsonb"
    calls = ["length(jsonb_pretty(v))", "jsonb_strip_nulls(v) = v", "v @> v", "v @? 'strict $.**.a'"]
    assert pair.compare(f"SELECT {each} FROM (SELECT {deep}) t (v)" for each in calls) == len(calls)
    assert answer(pair.ours, f"SELECT jsonb_build_array({deep})").sqlstate == "54001"


@pytest.mark.parametrize("kind", ["json", "jsonb"])
def test_rows_of_parts(pair, kind):
    rng = seeded(kind)
    documents = [*JSONS, *DOCUMENTS, *(random_json(rng) for _ in range(10 * ROUNDS))]
    names = words("each each_text array_elements array_elements_text object_keys")
    cases = itertools.product(names, documents)
    assert pair.compare(f"SELECT * FROM {kind}_{name}({literal(text)})" for name, text in cases)


@pytest.mark.parametrize("kind", ["json", "jsonb"])
def test_records_of_objects(pair, kind):
    members = words('1 2.345 "7" "\\u0061bc" null true [1,null] ["a"] "{1}" {"b":[1]} []')
    objects = [*(f'{{"b": 0, "a": {member}}}' for member in members), "{}", "1", "[]"]
    types = ["int", "numeric(4,1)", "text", "varchar(2)", "bool", "json", "jsonb", "int[]", "text[]"]
    forms = ["{0}_to_record('{1}')", "{0}_to_recordset('[{1}, {{}}]')"]
    cases = itertools.product(forms, objects, types)
    assert pair.compare(f"SELECT * FROM {form.format(kind, text)} t (a {name})" for form, text, name in cases)
    assert not pair.compare(f"SELECT * FROM {kind}_to_recordset('{text}') t (a int)" for text in ["1", "{}"])


def test_json_of_rows(pair):
    rows = (
        """(VALUES (1, 'a"', '{1,2}'::int[], ROW(1.50, NULL)), (2, NULL, NULL, NULL)) t (id, "n m", l, r)"""
    )
    calls = words(
        "to_json(t) to_jsonb(t) row_to_json(t) row_to_json(t,true) json_agg(t) jsonb_agg(t) json_agg(l)"
    )
    calls += ["array_to_json(array_agg(t), true)", "json_object_agg(id, t)", "json_build_array(t, r)"]
    assert pair.compare(f"SELECT {each} FROM {rows}" for each in calls) == len(calls)


def test_rows_of_text(pair):
    calls = [
        *(
            f"string_to_table({args})"
            for args in ["'a,b,,c', ','", "'aé', NULL", "'a,b', ',', 'b'", "'', ','", "NULL, ''"]
        ),
        *(f"regexp_matches('aébab', {args})" for args in ["'a(.)(x)?', 'g'", "'B*', 'gi'", "'b'", "'z'"]),
        *(f"regexp_split_to_table({args})" for args in ["'a  b ', '\\s+'", "'aé', ''", "'', 'a'"]),
    ]
    assert pair.compare(f"SELECT {each}" for each in calls) == len(calls)
