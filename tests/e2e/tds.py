"""A stand-in for SQL Server. It speaks TDS 7.4 on loopback, and knows only the statements that ectype
sends. So it
tests the use of FreeTDS, and not whether SQL Server would take those statements."""

import contextlib
import dataclasses
import re
import socketserver
import struct
import threading

SQL_BATCH, REPLY, ATTENTION, LOGIN, PRELOGIN = 1, 4, 6, 16, 18
COLLATION = bytes.fromhex("0904d00034")
NAME = r"\[(?:[^]]|]])*]"
TABLE = rf"{NAME}\.{NAME}"
STRING = r"N?'(?:[^']|'')*'"


class Refusal(Exception):
    """An error's number and text."""


@dataclasses.dataclass
class Table:
    columns: list  # of (name, type, its numbers, nullable)
    key: list
    indexes: list = dataclasses.field(default_factory=list)  # of (name, unique, columns)
    rows: dict = dataclasses.field(default_factory=dict)  # by key, or else by number


def names(text):
    return tuple(name[1:-1].replace("]]", "]") for name in re.findall(NAME, text))


def unquote(literal):
    """A backslash before a line's end joins the lines, as it does in SQL Server."""
    return re.sub(r"\\\r?\n", "", literal.removeprefix("N")[1:-1].replace("''", "'"))


def read_rows(text):
    row, joins = [], False
    for token in re.findall(
        rf"{STRING}|[^\s,()'+]+|[+)]", text.replace("CONVERT(nvarchar(max), N'')", "N''")
    ):
        if token == ")":
            yield row
            row = []
        elif token != "+":
            value = (
                None if token == "NULL" else unquote(token) if token[-1] == "'" else token.removeprefix("0x")
            )
            row.append(row.pop() + value if joins else value)
        joins = token == "+"


class Database:
    def __init__(self):
        self.tables = {}

    def table(self, text):
        if names(text) not in self.tables:
            raise Refusal(208, f"Invalid object name '{text}'.")
        return self.tables[names(text)]

    def create_table(self, name, body):
        columns = [
            (
                names(column)[0],
                kind,
                [int(n) for n in re.findall(r"\d+", size)] or [-1 if size else 7],
                "NOT" not in rest,
            )
            for column, kind, size, rest in re.findall(rf"({NAME}) (\w+)(\([^)]*\))?([^,]*?NULL)", body)
        ]
        self.tables[names(name)] = Table(columns, list(names(body.partition("PRIMARY KEY")[2])))

    def insert(self, name, text):
        table = self.table(name)
        rows, added = list(read_rows(text)), {}
        if len(rows) > 1000:
            raise Refusal(
                10738, "The number of row value expressions exceeds the maximum allowed number of 1000."
            )
        for row in rows:
            values = dict(zip((column[0] for column in table.columns), row, strict=True))
            for column, kind, numbers, _ in table.columns:
                if kind == "nvarchar" and 0 < numbers[0] < len(values[column] or ""):
                    raise Refusal(2628, "String or binary data would be truncated.")
            key = tuple(values[column] for column in table.key) or len(table.rows) + len(added)
            if key in table.rows or key in added:
                raise Refusal(2627, "Violation of PRIMARY KEY constraint.")
            added[key] = values
        table.rows |= added

    def list_columns(self):
        for (schema, name), table in sorted(self.tables.items()):
            for column, kind, numbers, nullable in table.columns:
                sizes = [numbers[0], numbers[0], numbers[-1]]
                yield [schema, name, column, kind, kind, int(nullable), *sizes, None, None, 0, 0, 0]

    def list_indexes(self):
        for (schema, name), table in self.tables.items():
            for index, unique, columns in [(None, True, table.key), *table.indexes]:
                yield from (
                    [schema, name, index or "PK", int(not index), int(unique), column, 0]
                    for column in columns
                )

    def select(self, columns, name):
        return [[row[column] for column in names(columns)] for row in self.table(name).rows.values()]

    def rename(self, old, new):
        self.tables[names(unquote(old))[0], unquote(new)] = self.tables.pop(names(unquote(old)))

    def run(self, sql):
        """Returns the rows, or None."""
        statements = {
            r"SET .*|BEGIN TRANSACTION|COMMIT|ROLLBACK|IF SCHEMA_ID.*": lambda: None,
            r"DECLARE @outcome.*|SELECT snapshot_isolation_state.*": lambda: [[1]],
            r"SELECT c\.TABLE_SCHEMA.*": lambda: list(self.list_columns()),
            r"SELECT OBJECT_SCHEMA_NAME.*": lambda: list(self.list_indexes()),
            rf"SELECT (.*) FROM ({TABLE})": self.select,
            rf"CREATE TABLE ({TABLE}) \((.*)\)": self.create_table,
            rf"CREATE (UNIQUE )?INDEX ({NAME}) ON ({TABLE}) (.*)": lambda unique, name, table, columns: (
                self.table(table).indexes.append((names(name)[0], bool(unique), names(columns)))
            ),
            rf"INSERT INTO ({TABLE}) VALUES (.*)": self.insert,
            rf"DROP TABLE IF EXISTS ({TABLE})(?:; (.*))?": lambda name, rest: (
                self.tables.pop(names(name), None),
                rest and self.run(rest),
            )[1],
            rf"EXEC sp_rename ({STRING}), ({STRING})": self.rename,
        }
        for pattern, action in statements.items():
            if match := re.fullmatch(pattern, sql, re.DOTALL):
                return action(*match.groups())
        raise Refusal(102, f"Incorrect syntax near {sql[:60]!r}.")


def wide(text):
    return text.encode("utf-16-le")


def token(kind, body):
    return struct.pack("<BH", kind, len(body)) + body


def done(status=0):
    return struct.pack("<BHHQ", 0xFD, status, 0, 0)


def error(number, text):
    return token(0xAA, struct.pack("<IBBH", number, 1, 16, len(text)) + wide(text) + bytes(6)) + done(2)


def result(rows):
    """A column of numbers is an int, and any other an nvarchar(max)."""
    numeric = [any(isinstance(value, int) for value in column) for column in zip(*rows, strict=True)] or [
        False
    ]
    parts = [struct.pack("<BH", 0x81, len(numeric))]
    for is_number in numeric:
        parts += [struct.pack("<IH", 0, 1), b"\x26\x04" if is_number else b"\xe7\xff\xff" + COLLATION, b"\0"]
    for row in rows:
        parts.append(b"\xd1")
        for value, is_number in zip(row, numeric, strict=True):
            if is_number:
                parts.append(struct.pack("<Bi", 4, value))
            elif value is None:
                parts.append(b"\xff" * 8)
            else:
                data = wide(value)
                parts += [
                    struct.pack("<Q", len(data)),
                    struct.pack("<I", len(data)) + data if data else b"",
                    bytes(4),
                ]
    return b"".join(parts) + done()


class Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def log_in(self, message):
        start, length = struct.unpack_from("<HH", message, 44)
        scrambled = (byte ^ 0xA5 for byte in message[start : start + 2 * length])
        if bytes((byte << 4 | byte >> 4) & 0xFF for byte in scrambled) != wide(self.server.password):
            return error(18456, "Login failed for user 'sa'.")
        accepted = token(0xAD, b"\x01\x74\x00\x00\x04\x03" + wide("TDS") + b"\x0f\x00\x00\x00")
        return token(0xE3, b"\x07\x05" + COLLATION + b"\0") + accepted + done()

    def answer(self, kind, message):
        if kind == PRELOGIN:  # a version, and no encryption
            return struct.pack(">BHHBHHB", 0, 11, 6, 1, 17, 1, 0xFF) + b"\x0f\0\0\0\0\0\x02"
        if kind != SQL_BATCH:
            return self.log_in(message) if kind == LOGIN else done(0x20 if kind == ATTENTION else 2)
        try:
            with self.server.lock:
                rows = self.server.database.run(
                    message[struct.unpack_from("<I", message)[0] :].decode("utf-16-le")
                )
        except Refusal as refusal:
            return error(*refusal.args)
        return done() if rows is None else result(rows)

    def handle(self):
        message = b""
        while len(header := self.rfile.read(8)) == 8:
            kind, is_last, size = struct.unpack(">BBH4x", header)
            message += self.rfile.read(size - 8)
            if is_last & 1:
                reply, message = self.answer(kind, message), b""
                for start in range(0, len(reply), 4000):
                    packet = reply[start : start + 4000]
                    self.wfile.write(
                        struct.pack(">BBH4x", REPLY, start + 4000 >= len(reply), len(packet) + 8) + packet
                    )


@contextlib.contextmanager
def stand_in():
    """Yields its URL."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Session) as server:
        server.database, server.lock, server.password = Database(), threading.Lock(), "s3cret"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"sqlserver://sa:s3cret@127.0.0.1:{server.server_address[1]}/test"
        finally:
            server.shutdown()
