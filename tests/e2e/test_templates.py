"""to_char, to_date, to_timestamp and to_number follow templates as PostgreSQL does."""

import contextlib

import pytest
from harness import answer
from samples import ROUNDS, ZONES, Pair, literal, random_timestamp, sample, seeded, words

OF_TIMES = words(
    "HH HH12 HH24 MI SS MS US FF1 FF4 SSSS SSSSS AM p.m. Y,YYY YYYY YYY YY Y MM DD DDD W WW CC Q RM rm"
)
OF_DATES = words("IYYY IYY IY I IW ID IDDD BC a.d. MONTH Month month Mon DAY Day dy Dy D J TZH TZM")
SEPARATORS = [*words('- - / : . , "T" "a\\"b" é \\" FX'), " ", " ", "  ", "", ""]
COMMON = [
    *words(
        "YYYY-MM-DD DD/MM/YY YYYYMMDD YYYYMMDDHH24MISS IYYY-IW-ID IYYY-IDDD YYYY-DDD J YYYY-WW CC-YY MM-DD"
    ),
    *["YYYY-MM-DD HH24:MI:SS.US TZH:TZM", "FMDay, FMDDth FMMonth YYYY BC", "Mon DD YY HH12:MI:SS.FF2 AM"],
    *['YYYY-MM-DD"T"HH24:MI:SS.MS"Z"', "FXYYYY RM W SSSS"],
]
NUMBERS = words("0 1 -1 0.5 -0.1 12 -12.345 485 1234.5 -34338.492 100 0.004 11 22 3999 1e10 9.995")


@pytest.fixture
def pair(module_node, module_postgres):
    with contextlib.closing(Pair(module_node, module_postgres)) as opened:
        yield opened


def date_template(rng, patterns):
    def piece():
        pattern = rng.choice(patterns)
        decorated = rng.choice(["", "", "", "FM", "TM"]) + pattern + rng.choice([""] * 6 + ["TH", "th"])
        return rng.choice([decorated, decorated, decorated.lower()]) + rng.choice(SEPARATORS)

    return "".join(piece() for _ in range(rng.randrange(6)))


def number_template(rng):
    whole = "".join(rng.choices("999990,G", k=rng.randrange(7)))
    fraction = rng.choice(["", rng.choice("..DV") + "".join(rng.choices("990", k=rng.randrange(4)))])
    before = rng.choice(["", "", "FM"]) + rng.choice([""] * 6 + words('S MI PL SG L $ "a:" B'))
    return before + whole + fraction + rng.choice([""] * 6 + words("S MI PL SG PR TH th % EEEE L"))


@pytest.mark.parametrize("type_name", ["timestamp", "timestamptz", "interval"])
def test_dates_are_written_alike(pair, type_name):
    rng = seeded(type_name)
    patterns = [*OF_TIMES, "Mon"] if type_name == "interval" else [*OF_TIMES, *OF_DATES, *["TZ", "OF"] * 3]
    for zone in ZONES:
        pair.execute(f"SET TimeZone = '{zone}'")
        values = (literal(sample(rng, type_name), type_name) for _ in range(25 * ROUNDS))
        queries = (f"SELECT to_char({value}, '{date_template(rng, patterns)}')" for value in values)
        assert pair.compare(queries, may_refuse=type_name == "interval") > 10


def test_dates_are_read_alike(pair):
    rng = seeded("reading")
    pair.execute("SET TimeZone = 'America/New_York'")
    queries = []
    for _ in range(600 * ROUNDS):
        template = rng.choice([rng.choice(COMMON), date_template(rng, OF_TIMES + OF_DATES) or "Y"])
        template = template.replace("é", "e")  # PostgreSQL's messages would cut it in two.
        ((text,),) = answer(
            pair.theirs, f"SELECT to_char('{random_timestamp(rng)}'::timestamptz, '{template}')"
        ).rows
        if rng.random() < 0.4:
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(["", " ", "-", "3", "x"]) + text[at + rng.randrange(2) :]
        queries.append(f"SELECT {rng.choice(['to_date', 'to_timestamp'])}({literal(text)}, '{template}')")
    assert pair.compare(queries) > len(queries) / 3


@pytest.mark.parametrize("type_name", words("numeric int4 int8 float4 float8"))
def test_numbers_are_written_alike(pair, type_name):
    rng = seeded(type_name)
    usual = [
        f"{number}::{type_name}" if number[0] != "-" else f"({number})::{type_name}" for number in NUMBERS
    ]
    values = (rng.choice([*usual, literal(sample(rng, type_name), type_name)]) for _ in range(300 * ROUNDS))
    queries = [f"SELECT to_char({value}, '{number_template(rng)}')" for value in values]
    queries += [
        f"SELECT to_char({value}, 'RN'), to_char({value}, 'FMrn')" for value in usual if "e" not in value[:2]
    ]
    # V can make PostgreSQL's integer wrap round.
    assert pair.compare(queries, may_refuse=type_name == "int4") > len(queries) / 2


def test_numbers_are_read_alike(pair):
    rng, queries = seeded("to_number"), []
    for _ in range(600 * ROUNDS):
        template = number_template(rng)
        written = answer(pair.theirs, f"SELECT to_char({rng.choice(NUMBERS)}, '{template}')").rows
        text = rng.choice([*(row[0] for row in written * 3), rng.choice(NUMBERS), "$1,234.50-"])
        queries.append(f"SELECT to_number({literal(text)}, '{template}')")
    assert pair.compare(queries) > len(queries) / 3
