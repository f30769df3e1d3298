"""Columns of every supported type in PostgreSQL and in MariaDB, with values from the ends of their ranges."""

# name: (type, values as text)
POSTGRES = {
    "bool": ("boolean", ["t", "f"]),
    "int2": ("smallint", ["-32768", "32767"]),
    "int4": ("integer", ["-2147483648", "2147483647"]),
    "int8": ("bigint", ["-9223372036854775808", "9223372036854775807"]),
    "float4": ("real", ["0.1", "3.4028235e38", "NaN", "-Infinity"]),
    "float8": ("double precision", ["0.1", "5e-324", "NaN", "Infinity"]),
    "fixed": ("numeric(14,2)", ["39", "-1", "999999999999.99"]),
    "free": ("numeric", ["1.56", "-0.000000000000000000001", "123456789012345678901234567890"]),
    "text": ("text", ["", 'a "b" \\ \n é 😀']),
    "varchar": ("varchar(10)", ["ten ten te", " "]),
    "bpchar": ("char(5)", ["ab", ""]),
    "bytea": ("bytea", ["\\x", "\\x00ff10"]),
    "uuid": ("uuid", ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]),
    "date": ("date", ["2024-02-29", "0001-01-01", "9999-12-31", "1969-12-31"]),
    "far_date": ("date", ["infinity", "-infinity", "0044-03-15 BC", "20000-01-01"]),
    "far_timestamp": ("timestamp", ["-infinity", "0044-03-15 12:00 BC", "20000-01-01"]),
    "far_timestamptz": ("timestamptz", ["-infinity", "0044-03-15 12:00+00 BC", "20000-01-01 00:00+00"]),
    "timestamp": ("timestamp", ["2023-07-26 10:22:47.048491", "1969-12-31 23:59:59.999999", "infinity"]),
    "timestamp3": ("timestamp(3)", ["2023-07-26 10:22:47.048", "1900-01-01", "-infinity"]),
    "timestamptz": ("timestamptz", ["2023-07-26 10:22:47.048491+05:30", "1900-01-01 00:00+00", "infinity"]),
    "time": ("time", ["00:00", "23:59:59.999999", "24:00"]),
    "time3": ("time(3)", ["12:30:01.5"]),
    "timetz": ("timetz", ["12:30:01.000005+00", "00:00+00", "24:00+00"]),
    "interval": ("interval", ["1 year 2 mons 3 days 04:05:06.78", "-1 mon 2 days -00:00:00.000001", "0"]),
    "json": ("json", ['{"b": 1,  "a": [1.0, null], "b": "é"}', "null", '"x"']),
    "jsonb": ("jsonb", ['{"bb": 1, "a": [1.50, null, true]}', "null", "1e3"]),
    "mood": ("mood", ["sad", "very happy"]),
    "int4s": ("integer[]", ["{1,NULL,-3}", "{}"]),
    "int8s": ("bigint[]", ["{9223372036854775807}"]),
    "bools": ("boolean[]", ["{t,f,NULL}"]),
    "float8s": ("double precision[]", ["{0.1,-1e300}"]),
    "fixeds": ("numeric(6,2)[]", ["{1.5,-2}"]),
    "texts": ("text[]", ['{a,"b c","",NULL,"NULL","\\""}']),
    "varchars": ("varchar(5)[]", ["{a,b}"]),
    "uuids": ("uuid[]", ["{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}"]),
    "dates": ("date[]", ["{2024-02-29,1969-12-31}"]),
    "timestamps": ("timestamp[]", ['{"2023-07-26 10:22:47.048491"}']),
    "timestamptzs": ("timestamptz[]", ['{"2023-07-26 10:22:47.048491+00"}']),
    "times": ("time[]", ["{12:30:01.000005}"]),
    "jsonbs": ("jsonb[]", ['{"{\\"a\\": 1}",2}']),
    "moods": ("mood[]", ["{ok,sad}"]),
}

MARIADB = {
    "tiny": ("tinyint", ["-128", "127"]),
    "utiny": ("tinyint unsigned", ["255"]),
    "small": ("smallint", ["-32768", "32767"]),
    "usmall": ("smallint unsigned", ["65535"]),
    "medium": ("mediumint", ["-8388608", "8388607"]),
    "int": ("int", ["-2147483648", "2147483647"]),
    "uint": ("int unsigned", ["4294967295"]),
    "big": ("bigint", ["-9223372036854775808", "9223372036854775807"]),
    "ubig": ("bigint unsigned", ["18446744073709551615", "0"]),
    "float": ("float", ["0.1", "-1.5"]),
    "double": ("double", ["0.1", "-12345.678"]),
    "decimal": ("decimal(14,2)", ["39", "-1", "999999999999.99"]),
    "char": ("char(5)", ["ab", ""]),
    "varchar": ("varchar(10)", ["é 😀 ", ""]),
    "text": ("text", ['a "b"']),
    "varbinary": ("varbinary(8)", ["ab", ""]),
    "blob": ("blob", ["é"]),
    "date": ("date", ["2024-02-29", "1000-01-01", "9999-12-31"]),
    "datetime": ("datetime", ["2023-07-26 10:22:47", "1969-12-31 23:59:59"]),
    "datetime6": ("datetime(6)", ["2023-07-26 10:22:47.048491"]),
    "timestamp": ("timestamp(6) null", ["2023-07-26 10:22:47.048491"]),
    "time": ("time", ["12:30:01", "00:00:00", "-838:59:59"]),
    "time6": ("time(6)", ["23:59:59.999999"]),
    "year": ("year", ["1901", "2155"]),
    "enum": ("enum('small','large','a b')", ["large", "a b", "small"]),
    "set": ("set('x','y','z')", ["x,z", ""]),
    "bit": ("bit(8)", ["A"]),
    "json": ("json", ['{"b": 1,  "a": [1.0, null]}']),
}


def create_table(source, columns, parameters=""):
    listed = ", ".join(f"c_{name} {type_}" for name, (type_, _) in columns.items())
    source.execute(f"CREATE TABLE every_type (id integer PRIMARY KEY, {listed}) {parameters}")


def insert_rows(source, columns, first_id):
    """Adds every value, with NULL where a column has run out, and a last row of NULLs."""
    for place in range(1 + max(len(values) for _, values in columns.values())):
        row = [f"'{values[place]}'" if place < len(values) else "NULL" for _, values in columns.values()]
        source.execute(f"INSERT INTO every_type VALUES ({first_id + place}, {', '.join(row)})")
