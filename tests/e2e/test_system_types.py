"""The types of PostgreSQL's catalogs are read, printed, cast and compared as it does."""

import contextlib
import itertools

import pytest
from harness import answer
from samples import Pair, literal, words

VALUES = {
    "oid": [*words("0 26 4294967295 -1 -2147483648 2147483648"), " 7 "],
    "char": ["", "a", "r", "ab", "é", "\\377", "\\101", "\\9"],
    "xid": words("0 7 4294967295"),
    "int2vector": ["", "1", " 1  -2 ", "2", "1 2 3"],
    "oidvector": ["", "23", "1 4294967295", "2 1 1"],
    "regtype": ["int4", "integer", "text[]", "double precision", '"char"', "bpchar"],
    "_oid": words("{} {1,NULL,4294967295} {2}"),
    "_char": ["{}", '{a,""}'],
    "_xid": words("{1,2}"),
    "pg_node_tree": [None],
}
OTHERS = {
    "int2": words("-1 65"),
    "int4": words("-1 7 65 128"),
    "int8": words("-1 7 4294967295 4294967296"),
    **dict.fromkeys(words("text varchar bpchar name"), ("", "7", "é", "r ")),
    "_int2": ["{1,-2}", "[0:0]={1}"],
    "_int4": ["{-1}"],
    "numeric": ["1"],
}
FAULTS = {"oid": ["", "x", "1x", "4294967296", "-2147483649", "9" * 30], "int2vector": words("x 32768")}


@pytest.fixture
def pair(module_node, module_postgres):
    with contextlib.closing(Pair(module_node, module_postgres)) as opened:
        yield opened


def literals(*tables):
    return [literal(text, name) for table in tables for name, texts in table.items() for text in texts]


def test_text_and_binary(pair):
    assert pair.compare(f"SELECT {value}" for value in literals(VALUES, FAULTS))
    for value in literals(VALUES):
        ours, theirs = (
            side.pgconn.exec_params(f"SELECT {value}".encode(), [], result_format=1)
            for side in (pair.ours, pair.theirs)
        )
        sent = theirs.get_value(0, 0)
        assert ours.get_value(0, 0) == sent, value
        if sent is not None:
            back = pair.ours.pgconn.exec_params(b"SELECT $1", [sent], [theirs.ftype(0)], [1], 1)
            assert back.get_value(0, 0) == sent, value


def test_casts(pair):
    targets = [name for name in VALUES if name not in ("regtype", "xid", "_xid", "pg_node_tree")]
    cases = [
        *itertools.product(literals(VALUES), [*targets, *OTHERS]),
        *itertools.product(literals(OTHERS), targets),
    ]
    # PostgreSQL would make text that is not UTF-8.
    cases = [
        case for case in cases if case[1] != "bpchar" or not any(high in case[0] for high in ["é", "377"])
    ]
    assert pair.compare(f'SELECT {value}::"{target}"' for value, target in cases)


def test_comparisons(pair):
    for name in VALUES:
        own = literals({name: VALUES[name]})
        operators = ["=", "<>"] if name == "_xid" else ["=", "<>", "<"]
        cases = itertools.product(own, operators, [*own, "7", "-1", "7::int8", "'r'::text"])
        assert pair.compare(f"SELECT {a} {operator} {b}" for a, operator, b in cases)
        if "xid" not in name:
            rows = ", ".join(f"({value})" for value in own)
            assert pair.compare([f"SELECT DISTINCT v FROM (VALUES {rows}) t (v) ORDER BY v"])


def test_vectors_are_arrays(pair):
    forms = ["array_to_string({}, ',')", "array_lower({}, 1)", "array_upper({}, 1)", "cardinality({})"]
    vectors = ["'3 1'::int2vector", "'23 25 16'::oidvector"]
    assert pair.compare("SELECT " + form.format(vector) for form in forms for vector in vectors) == 8


@pytest.mark.parametrize(
    "expression",
    [
        "'010'::xid",
        "''::pg_node_tree",
        "ARRAY['1'::int2vector]",
        "ARRAY(SELECT '1'::oidvector)",
        "array_agg('1'::int2vector)",
    ],
)
def test_refusals(pair, expression):
    assert answer(pair.ours, f"SELECT {expression}").sqlstate == "0A000"
