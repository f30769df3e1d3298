"""A client that sends the protocol's messages just as it is told, and decodes the replies for comparison."""

import contextlib
import socket
import struct

from harness import PATIENCE_S

PROTOCOL_3_0 = 3 << 16
CANCEL_CODE, SSL_CODE, GSS_CODE = 80877102, 80877103, 80877104


def string(text):
    return (text if isinstance(text, bytes) else text.encode()) + b"\0"


def numbers(code, values):
    return struct.pack(f"!H{len(values)}{code}", len(values), *values)


def packet(code, body=b""):
    return struct.pack("!II", 8 + len(body), code) + body


def startup(version=PROTOCOL_3_0, **pairs):
    return packet(version, b"".join(string(name) + string(value) for name, value in pairs.items()) + b"\0")


def message(kind, body=b""):
    return kind.encode() + struct.pack("!I", 4 + len(body)) + body


def query(sql):
    return message("Q", string(sql))


def parse(sql, name="", types=()):
    return message("P", string(name) + string(sql) + numbers("I", types))


def bind(*params, portal="", statement="", formats=(), results=()):
    values = b"".join(
        b"\xff" * 4 if param is None else struct.pack("!I", len(param)) + param for param in params
    )
    body = numbers("h", formats) + struct.pack("!H", len(params)) + values + numbers("h", results)
    return message("B", string(portal) + string(statement) + body)


def describe(kind, name=""):
    return message("D", kind.encode() + string(name))


def execute(portal="", limit=0):
    return message("E", string(portal) + struct.pack("!i", limit))


def close(kind, name=""):
    return message("C", kind.encode() + string(name))


def extended(sql, *params):
    return parse(sql) + bind(*params) + describe("P") + execute()


SYNC, FLUSH, COPY_DONE = message("S"), message("H"), message("c")


def decode_columns(body):
    """Without the table's OID, which is each server's own."""
    columns, rest = [], body[2:]
    while rest:
        name, rest = rest.split(b"\0", 1)
        columns.append((name.decode(), *struct.unpack("!hIhih", rest[4:18])))
        rest = rest[18:]
    return columns


def decode(kind, body):
    if kind in "EN":
        fields = {chr(field[0]): field[1:].decode() for field in body.split(b"\0") if field}
        return (kind, fields["S"], fields["C"], *([int(fields["P"])] if "P" in fields else []))
    if kind == "T":
        return kind, decode_columns(body)
    if kind in "CSZ":
        return (kind, *body.decode().removesuffix("\0").split("\0"))
    return (kind, body) if body else (kind,)


class Client:
    """A bare socket, until log_in()."""

    def __init__(self, server):
        self.server = server
        self.socket = socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stream.close()
        self.socket.close()

    def log_in(self, **pairs):
        self.greeting = self.ask(
            startup(**{"user": self.server.user, "database": self.server.database} | pairs)
        )
        self.key = next((reply[1] for reply in self.greeting if reply[0] == "K"), None)
        return self

    def send(self, data):
        self.socket.sendall(data)

    def receive(self):
        """The next reply, or ("closed",)."""
        try:
            header = self.stream.read(5)
        except ConnectionResetError:
            header = b""
        if not header:
            return ("closed",)
        return decode(chr(header[0]), self.stream.read(int.from_bytes(header[1:]) - 4))

    def until(self, kinds="Z"):
        replies = [self.receive()]
        while replies[-1] != ("closed",) and replies[-1][0] not in kinds:
            assert kinds == "Z" or replies[-1][0] != "E", replies[-1]
            replies.append(self.receive())
        return replies

    def ask(self, data, until="Z"):
        self.send(data)
        return self.until(until)

    def drain(self):
        """Says that no more will come, and waits for the server to hang up."""
        with contextlib.suppress(OSError):  # It may have done so already.
            self.socket.shutdown(socket.SHUT_WR)
        with contextlib.suppress(ConnectionResetError):
            while self.stream.read1():
                pass

    def cancel(self, key=None):
        with Client(self.server) as other:
            assert other.ask(packet(CANCEL_CODE, key or self.key)) == [("closed",)]


def transcript(server, steps):
    """The replies to each step: SQL, bytes that earn one ReadyForQuery, or (bytes, the last reply's type)."""
    like_ectype = r"-c default_transaction_read_only=on -c default_transaction_isolation=repeatable\ read"
    with Client(server).log_in(options=like_ectype) as client:
        steps = [query(step) if isinstance(step, str) else step for step in steps]
        return [client.ask(*step) if isinstance(step, tuple) else client.ask(step) for step in steps]


def assert_same_replies(ours, theirs, steps):
    for step, got, expected in zip(steps, transcript(ours, steps), transcript(theirs, steps), strict=True):
        assert got == expected, step


def sqlstates(replies):
    return [reply[2] for reply in replies if reply[0] == "E"]
