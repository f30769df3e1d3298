"""Regular expressions match what PostgreSQL's match, with the same groups, and within bounds."""

import contextlib
import sys

import pytest
from harness import answer
from samples import ROUNDS, Pair, literal, seeded, words

ATOMS = [*words(r"a a a b b c ab é A . . [ab] [^a] [a-cé] \w \W \d \s \S [\W1] [^\Sb] [[:upper:]] \n"), " "]
CONSTRAINTS = words(r"^ $ \y \Y \m \M \A \Z (?=a) (?!b+c) (?<=a) (?<!b) [[:<:]]")
QUANTIFIERS = ["", "", "", "", *words("* * + + ? *? +? ?? {2} {0,2} {1,2}? {2,} {1,1}? {0}")]
SCRAPS = [
    *words(r"a b 1 2 , - - ^ $ . * + ? | ( ( ) ) [ [ ] ] { } \ \ (?: (?i) (?x) (?#c) (?z) # é x u c 0 : ="),
    *words(r"[:alpha:] [:bad:] [.a.] [=a=] {1,2} {3,1} {256} ***= \u0061 \141 \x62 \d \b \1 \é"),
    " ",
]


@pytest.fixture
def pair(module_node, module_postgres):
    with contextlib.closing(Pair(module_node, module_postgres)) as opened:
        yield opened


def random_pattern(rng, depth=2):
    def piece():
        if rng.random() < 0.1:
            return rng.choice(CONSTRAINTS)
        if depth and rng.random() < 0.45:
            return (
                rng.choice(["(", "(", "(?:"]) + random_pattern(rng, depth - 1) + ")" + rng.choice(QUANTIFIERS)
            )
        return rng.choice(ATOMS) + rng.choice(QUANTIFIERS)

    branches = range(rng.choice([1, 1, 1, 2, 3]))
    return "|".join("".join(piece() for _ in range(rng.choice([0, 1, 1, 2, 2, 3]))) for _ in branches)


def on_texts(rng, expression, letters="aaaabbbc é1A\n"):
    texts = ("".join(rng.choices(letters, k=rng.randrange(9))) for _ in range(8))
    return f"SELECT t, {expression} FROM (VALUES {', '.join(f'({literal(text)})' for text in texts)}) v (t)"


def matching(rng, pattern):
    flags = rng.choice(["", "", "", "i", "n", "p", "w"])
    given = f"t, {literal(pattern)}"
    calls = f"regexp_match({given}, '{flags}'), regexp_replace({given}, '<\\&>', 'g{flags}')"
    return on_texts(rng, f"{calls}, t ~ {literal(pattern)}, regexp_split_to_array({given})")


def test_random_patterns(pair):
    rng, count = seeded("patterns"), 300 * ROUNDS
    assert pair.compare(matching(rng, random_pattern(rng)) for _ in range(count)) == count


def test_a_count_of_one_lends_its_preference(pair):
    rng = seeded("once")
    forms = words("(?:{})b* (?:a{})b* (?:{}b)b*? {}b* {}b*? (?:{})?(b*) (?:{}|b)a* ({})*")
    pieces = [atom + count for atom in words("(a) () (a+) (a+?) (?:a)") for count in ["{1,1}", "{1,1}?"]]
    assert pair.compare(matching(rng, form.format(piece)) for form in forms for piece in pieces) == 80


def test_a_look_ahead_binds_only_its_branch(pair):
    assert pair.compare(["SELECT 'b' ~ '(|(?=a)c){1,1}?', 'b' ~ '(|(?=a)c)'"])


def test_back_references(pair):
    rng = seeded("references")
    forms = words(r"({})\1 ({})\1+ ({}).*\1 ^({})b?\1$ (?:({})\1)+ ({})(\1|b)* ({})\1{{2}}")
    queries = [matching(rng, rng.choice(forms).format(random_pattern(rng, 0))) for _ in range(100 * ROUNDS)]
    assert pair.compare(queries, may_refuse=True) > 0.8 * len(queries)


def test_random_syntax(pair):
    rng = seeded("syntax")
    patterns = ("".join(rng.choices(SCRAPS, k=rng.randint(1, 5))) for _ in range(600 * ROUNDS))
    queries = [on_texts(rng, f"regexp_match(t, {literal(each)})", "aab12-]{,^ ") for each in patterns]
    assert pair.compare(queries, may_refuse=True) > len(queries) / 4


def test_similar_to(pair):
    rng = seeded("similar")
    scraps = words('a a b % % _ | * + ? (a|b) [ab] [^a] [%] []_] . \\ #" #" #% é {2} ^')
    patterns = [literal("".join(rng.choices(scraps, k=rng.randint(1, 5)))) for _ in range(100 * ROUNDS)]
    forms = ["t SIMILAR TO {}", "t NOT SIMILAR TO {} ESCAPE ''", "substring(t SIMILAR {} ESCAPE '#')"]
    assert pair.compare(on_texts(rng, form.format(each), "aaabb%.é") for each in patterns for form in forms)


@pytest.mark.parametrize("name", words("word alpha digit space upper punct cntrl blank"))
def test_classes_hold_the_same_characters(pair, name):
    """PostgreSQL picks out the members, and neither they nor the rest may then surprise ectype."""
    codes = [*range(1, 0xD800), *range(0xE000, 0x20000), *range(0x20000, sys.maxunicode, 64)]
    split = f"""
        SELECT string_agg(c, '') FROM unnest(%s::int[]) code, chr(code) c, regexp_like(c, '[[:{name}:]]') held
        GROUP BY held ORDER BY held
    """
    others, members = (text for (text,) in pair.theirs.execute(split, ["{" + str(codes)[1:-1] + "}"]))
    got = answer(
        pair.ours, f"SELECT substring($1, '[[:{name}:]]'), substring($2, '[^[:{name}:]]')", [others, members]
    )
    assert got.rows == [(None, None)]


def test_patterns_that_defeat_backtracking(pair):
    calls = [
        "repeat('a', 5000) || '!' ~ '^(a+)+$'",
        "repeat('a', 5000) || '!' ~ '(a|aa)*$'",
        "regexp_match(repeat('a', 50) || '!ab', '(a*)*b')",
        "length(substring(repeat('ab', 50000) || 'c', '((?:a|b)*)c'))",
    ]
    assert pair.compare(f"SELECT {each}" for each in calls) == len(calls)


def test_a_long_match_can_be_stopped(pair):
    pair.ours.execute("SET statement_timeout = 50")
    assert answer(pair.ours, r"SELECT repeat('ab', 5000) || 'c' ~ '^(.*)(.*)(.*)\3\2\1$'").sqlstate == "57014"


@pytest.mark.parametrize(
    ("pattern", "sqlstate"),
    [
        ("(?<=a+)b", "0A000"),
        ("(?b)a", "0A000"),
        ("[[.space.]]", "0A000"),
        (r"\ud800", "0A000"),
        pytest.param("(" * 101 + ")" * 101, "54000", id="deep"),
        pytest.param("a" * 32769, "54000", id="long"),
        ("((ab){255}){255}", "54000"),
    ],
)
def test_refusals(pair, pattern, sqlstate):
    assert answer(pair.ours, "SELECT 'a' ~ $1", [pattern]).sqlstate == sqlstate
