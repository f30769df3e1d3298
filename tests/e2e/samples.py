"""Edge cases and seeded random values of every type, as text, and a way to compare many queries at once."""

import os
import random
import struct

from harness import answer


def words(text):
    return text.split()


# A larger ECTYPE_ROUNDS makes a longer search.
ROUNDS = int(os.environ.get("ECTYPE_ROUNDS", "1"))

ZONES = [
    *words("UTC America/New_York Europe/Dublin Asia/Kolkata Australia/Lord_Howe Pacific/Apia"),
    *words("America/Sao_Paulo Africa/Casablanca America/Nuuk GMT-03:30 -7.5 AAA3BBB,J60/-1,300/26"),
]
FLOATS = words("0 -0 1 -1 0.5 1.5 2.5 -2.5 0.1 3 10 32767.5 2147483647.5 9.223372e18 NaN Infinity -Infinity")
TEXTS = [
    *["", " ", "a", "A", "ab", "abc", "abcabc", "a,b,,c", ",", "  a b  ", "a ", "1", "it's", "x1y z-w"],
    *[
        "é",
        "Éa",
        "straße",
        "ǆ İı ȿ",
        "日本語",
        "😀a",
        "%",
        "_",
        "a%",
        "%b_",
        "%É%",
        "\\",
        "a\\",
        "%\\%",
        "é" * 40,
    ],
]
TIMESTAMPS = [
    *["infinity", "-infinity", "epoch", "2000-01-01", "1999-12-31 23:59:59.999999", "0001-01-01 BC"],
    *[
        "2024-03-10 02:30",
        "2024-11-03 01:30",
        "2021-01-03 12:00:01.5",
        "2018-11-04 00:30",
        "2011-12-30 12:00",
    ],
    *["4714-11-24 00:00 BC", "294276-12-31 23:59:59.999999", "0101-06-01 BC", "1883-11-18 12:00"],
]
TIMES_OF_DAY = words("00:00 24:00 23:59:59.999999 12:00 02:30 01:02:03.5")
INTERVALS = [
    *[
        "0",
        "1 mon",
        "30 days",
        "720:00",
        "1 day",
        "-1 day +24:00",
        "1 year -1 day 00:00:00.000001",
        "-00:00:01.5",
    ],
    *["2147483647 mons", "-2147483648 days", "2562047788:00:54.1", "-9223370000000000001 us", "-13 mons 1 s"],
]
JSONS = [
    *words(
        'null true false 0 -0.0 1 1.0 1e2 -1.5 -10 32767.5 1e40 "" "a" "\\n" "\\u0001" "é" "\\u00e9" [] {}'
    ),
    *words(
        '[[]] [null] [1,"a",[2]] [1.00,"a",[2]] {"a":null} {"b":1,"a":{"ab":[1]},"b":2} {"aa":1,"c":"\\""}'
    ),
    *[' { "a" : [ 1 , 2 ] , "\\u0061b" : "\\ud83d\\ude00" } '],
]
EDGES = {
    "bool": ["t", "f"],
    "int2": words("0 1 -1 2 3 -7 15 100 32767 -32768"),
    "int4": words("0 1 -1 2 3 -2 5 12 31 33 233 2024 55296 32768 2147483647 -2147483648"),
    "int8": words("0 1 -1 2 63 2147483648 9007199254740993 9223372036854775807 -9223372036854775808"),
    "float4": [*FLOATS, "3.4028235e38", "1e-45", "1.17549435e-38", "16777216", "1e6"],
    "float8": [*FLOATS, "1.7976931348623157e308", "5e-324", "1e23", "1e15", "1e-5", "710", "1e200"],
    "numeric": [
        *words("0 0.00 1 1.0 -1 0.5 -0.5 2.5 9999 10000 0.0001 0.00009 1e-30 1e40 1e400 1e-400 32767.5"),
        *words("9223372036854775807 -9223372036854775808 9223372036854775808 NaN Infinity -Infinity"),
    ],
    "text": TEXTS,
    "varchar": TEXTS,
    "bpchar": TEXTS,
    "name": TEXTS,
    "bytea": ["", "a", "abc", "\\x00", "\\x0001ff", "\\x61c3", "\\x25", "\\x5f5f", "\\x5c"],
    "uuid": ["0" * 32, "f" * 32, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "date": [*TIMESTAMPS, "5874897-12-31", "294277-01-01"],
    "timestamp": TIMESTAMPS,
    "timestamptz": [*TIMESTAMPS, "2024-11-03 05:30Z"],
    "time": TIMES_OF_DAY,
    "timetz": [*TIMES_OF_DAY, "13:00+01", "11:00-01", "00:00+15:59:59", "24:00-15:59"],
    "interval": INTERVALS,
    "json": JSONS,
    "jsonb": JSONS,
    "_int4": words(
        "{} {1} {1,2} {NULL} {1,NULL} {-1,70000} {{1,2}} {{1},{2}} [0:1]={1,2} [-1:-1][2:3]={{1,2}}"
    ),
    "_text": ["{}", '{""}', '{a,"b c"}', '{NULL,"NULL"}', '{"\\"\\\\","{,}"}', "{1,2}", "{{é},{a}}"],
    "_numeric": words("{} {1.0} {1} {NaN,1e30} {2.5,NULL}"),
}


def seeded(purpose):
    return random.Random(f"{os.environ.get('ECTYPE_SEED', '1')} {purpose}")


def random_decimal(rng):
    whole, fraction = (rng.choice([0, 1, 2, 4, 9, 18, 19, 30]) for _ in range(2))
    decimals = "".join(rng.choices("01234567899900", k=fraction))
    return f"{rng.choice(['', '-'])}{rng.randrange(10**whole)}.{decimals}"


def random_timestamp(rng):
    year = rng.choice([rng.randint(1, 4000), rng.randint(1890, 2050), rng.randint(1890, 2050)])
    date = f"{year:04}-{rng.randint(1, 12)}-{rng.randint(1, 28)}{rng.choice([''] * 9 + [' BC'])}"
    return f"{date} {rng.randrange(24)}:{rng.randrange(60)}:{rng.random() * 60:.{rng.randrange(7)}f}"


def random_interval(rng):
    units = rng.sample(words("years mons weeks days hours mins secs"), rng.randint(1, 4))
    return " ".join(f"{rng.uniform(-50, 50):.{rng.choice([0, 0, 1, 7])}f} {unit}" for unit in units)


def random_json(rng, depth=3):
    parts = [random_json(rng, depth - 1) for _ in range(rng.randrange(4) if depth else 0)]
    members = (f'"{rng.choice(["a", "b", "ab", "é", ""])}":{part}' for part in parts)
    number = f"{rng.uniform(-12, 12):.{rng.randrange(3)}f}"
    return rng.choice([rng.choice(JSONS), number, f"[{','.join(parts)}]", f"{{{','.join(members)}}}"])


def sample(rng, type_name):
    """An edge case or a random value."""
    if rng.random() < 0.6 or type_name in ("bool", "bytea", "uuid"):
        return rng.choice(EDGES[type_name])
    if type_name.startswith("_"):
        texts = (sample(rng, type_name[1:]).replace("\\", "\\\\") for _ in range(rng.randrange(4)))
        return "{" + ",".join(f'"{text}"' for text in texts) + "}"
    if type_name == "interval":
        return random_interval(rng)
    if type_name in ("json", "jsonb"):
        return random_json(rng)
    if type_name in ("time", "timetz"):
        return random_timestamp(rng).split()[-1] + rng.choice(["+00", "-08", "+05:30"])
    if type_name.startswith("int"):
        return str(rng.choice([1, -1]) * rng.getrandbits(rng.randint(1, 8 * int(type_name[3]) - 1)))
    if type_name.startswith("float") and rng.random() < 0.5:
        code = "f" if type_name == "float4" else "d"
        return repr(struct.unpack(code, rng.randbytes(struct.calcsize(code)))[0])
    if type_name in ("float4", "float8", "numeric"):
        return random_decimal(rng)
    if type_name in ("date", "timestamp", "timestamptz"):
        return random_timestamp(rng)
    return "".join(rng.choices("aabÉé%_\\ ", k=rng.randrange(6)))


def literal(text, type_name="unknown"):
    quoted = "NULL" if text is None else "'" + text.replace("'", "''") + "'"
    return quoted if type_name == "unknown" else f'{quoted}::"{type_name}"'


class Pair:
    """A connection to ectype and one to PostgreSQL."""

    def __init__(self, node, postgres):
        self.ours, self.theirs = node.connect(), postgres.connect()

    def close(self):
        self.ours.close()
        self.theirs.close()

    def execute(self, sql):
        self.ours.execute(sql)
        self.theirs.execute(sql)

    def compare(self, queries, may_refuse=False):
        """Holds names, types, text, SQLSTATEs and messages to PostgreSQL's. Returns how many gave rows."""
        differences, answered = [], 0
        for sql in queries:
            got = answer(self.ours, sql)
            if may_refuse and got.sqlstate == "0A000":
                continue
            expected = answer(self.theirs, sql)
            answered += got.sqlstate is None
            if got != expected or got.message.split("\n")[0][:200] != expected.message.split("\n")[0][:200]:
                differences.append(f"{sql:.300}\n  ectype:     {got!r:.300}\n  PostgreSQL: {expected!r:.300}")
        assert not differences, f"{len(differences)} differences:\n" + "\n".join(differences[:10])
        return answered
