"""The protocol, message by message. Where PostgreSQL can be asked the same, it is the oracle."""

import random
import struct

import pytest
from pgwire import (
    COPY_DONE,
    FLUSH,
    GSS_CODE,
    PROTOCOL_3_0,
    SSL_CODE,
    SYNC,
    Client,
    assert_same_replies,
    bind,
    close,
    describe,
    execute,
    extended,
    message,
    packet,
    parse,
    query,
    sqlstates,
    startup,
)

INT2, INT4, INT8, UNKNOWN = 21, 23, 20, 705
ALL = "SELECT id, name FROM items ORDER BY id"
BY_ID = "SELECT id, name, price FROM items WHERE id = $1"
ALIVE = [("C", "RESET"), ("Z", "I")]


@pytest.fixture(scope="module")
def servers(module_node, module_postgres):
    for server in module_node, module_postgres:
        server.execute("CREATE TABLE items (id int PRIMARY KEY, name varchar(20), price numeric(8,2))")
        server.copy("items", [(1, "één", "1.50"), (2, None, None), (3, "", "-7"), (4, "four", "0")])
    return module_node, module_postgres


CONVERSATIONS = {
    "empty strings": ["", ";", " ; ;", "-- ping", "/* a */"],
    "empty statement": [parse("") + describe("S") + bind() + describe("P") + execute() + execute() + SYNC],
    "several statements": [f"SELECT 1; {ALL};; SHOW TimeZone"],
    "an error ends a string": ["SELECT 1; SELECT * FROM missing; SELECT 2", "SELECT 3"],
    "a syntax error spoils a whole string": ["SELECT 1; SELEC 2"],
    "positions count characters": [
        "SELECT 'ééé', missing FROM items",
        "SELECT 'é€'; SELECT 'é' FROM FROM",
        parse("SELECT 'ééé' FROM missing") + SYNC,
    ],
    "no columns": ["SELECT FROM items", extended("SELECT FROM items") + SYNC],
    "no rows": [extended(BY_ID, b"9") + SYNC, extended(BY_ID, None) + SYNC],
    "a parameter in a string": [BY_ID],
    "text that is not UTF-8": [
        query(b"SELECT '\xff'"),
        parse(b"SELECT '\xc3'") + SYNC,
        extended("SELECT $1::text", b"\xff") + SYNC,
        extended("SELECT $1::text", b"a\0b") + SYNC,
    ],
    "describe before running": [(parse(BY_ID, "s") + describe("S", "s") + FLUSH, "T"), SYNC],
    "declared types": [parse(BY_ID, types=[oid]) + describe("S") + SYNC for oid in (0, UNKNOWN, INT2, INT8)],
    "binary parameters": [
        parse(BY_ID, types=[INT8]) + bind(struct.pack("!q", 1), formats=[1]) + execute() + SYNC,
        parse("SELECT $1::int, $2::int")
        + bind(b"7", struct.pack("!i", -8), formats=[0, 1])
        + execute()
        + SYNC,
        parse(BY_ID) + bind(b"\0\0\0\0\1", formats=[1]) + execute() + SYNC,
        parse(BY_ID) + bind(b"\1", formats=[1]) + execute() + SYNC,
    ],
    "binary results": [
        parse(BY_ID) + bind(b"1", results=formats) + describe("P") + execute() + SYNC
        for formats in ([1], [1, 0, 1], [0], [1, 0])
    ],
    "bad parameters": [
        extended(BY_ID, b"x") + SYNC,
        extended(BY_ID) + SYNC,
        extended(BY_ID, b"1", b"2") + SYNC,
        parse(BY_ID) + bind(b"1", formats=[0, 0]) + SYNC,
        parse(BY_ID) + bind(b"1", formats=[2]) + SYNC,
    ],
    "row limits": [
        parse(ALL) + bind() + execute(limit=3) + execute(limit=3) + execute(limit=3) + SYNC,
        bind() + execute(limit=4) + execute(limit=4) + SYNC,
        bind() + execute(limit=-1) + SYNC,
        bind() + execute(limit=1) + SYNC,
        execute() + SYNC,
    ],
    "a portal without a block": [
        (parse(ALL) + bind(portal="p") + execute("p", 1) + FLUSH, "s"),
        (execute("p", 1) + FLUSH, "s"),
        close("P", "p") + SYNC,
    ],
    "portals in a block": [
        "BEGIN",
        parse(ALL, "s") + bind(portal="p", statement="s") + bind(portal="q", statement="s") + SYNC,
        execute("p", 1) + execute("q", 2) + SYNC,
        "DEALLOCATE s",
        execute("p", 1) + describe("P", "q") + execute("q") + SYNC,
        "CLOSE q",
        "COMMIT",
        execute("p") + SYNC,
    ],
    "portals and savepoints": [
        "BEGIN",
        parse(ALL, "s") + bind(portal="before", statement="s") + execute("before", 1) + SYNC,
        "SAVEPOINT a",
        bind(portal="after", statement="s") + bind(portal="after", statement="s") + SYNC,
        execute("before", 1) + SYNC,
        describe("S", "s") + SYNC,
        "ROLLBACK TO a",
        execute("before", 1) + execute("after") + SYNC,
    ],
    "names": [
        parse(ALL, "s") + parse(ALL, "s") + SYNC,
        close("S", "s") + close("S", "s") + close("P", "none") + bind(statement="s") + SYNC,
        describe("S", "none") + SYNC,
        describe("P", "none") + SYNC,
        parse(ALL, "x" * 70) + bind(statement="x" * 63) + execute() + SYNC,
    ],
    "the unnamed statement": [
        parse(ALL) + SYNC,
        bind() + parse("SELECT 1") + execute() + SYNC,
        "SELECT 2",
        bind() + SYNC,
        parse("SELECT 1") + parse("SELEC") + SYNC,
        bind() + SYNC,
    ],
    "DEALLOCATE": [
        parse(ALL, "a") + parse(ALL, "b") + parse("DEALLOCATE ALL", "c") + SYNC,
        "DEALLOCATE a",
        "DEALLOCATE a",
        bind(statement="c") + execute() + bind(statement="b") + SYNC,
    ],
    "one statement in a Parse": [parse("SELECT 1; SELECT 2") + SYNC, extended("SELECT 1;") + SYNC],
    "an error skips to Sync": [
        extended(ALL) + extended("SELECT * FROM missing") + extended(ALL) + query(ALL) + SYNC,
        extended(ALL) + SYNC,
    ],
    "commands through portals": [
        parse("BEGIN") + bind() + describe("P") + execute(limit=1) + extended(BY_ID, b"1") + SYNC,
        parse("COMMIT", "c") + describe("S", "c") + bind(statement="c") + execute() + SYNC,
        extended("SET extra_float_digits = 3") + execute() + SYNC,
        parse("SHOW extra_float_digits")
        + describe("S")
        + bind(results=[1])
        + execute(limit=1)
        + execute()
        + SYNC,
        extended("DISCARD ALL") + SYNC,
    ],
    "a failed block": [
        parse(ALL, "s") + parse("ROLLBACK", "r") + SYNC,
        "BEGIN; SELECT * FROM missing",
        parse(ALL) + SYNC,
        bind(statement="s") + SYNC,
        "",
        bind(statement="r") + execute() + SYNC,
    ],
    "malformed bodies": [
        message("Q", b"SELECT 1"),
        message("Q", b"SELECT 1\0x"),
        message("P", b"\0SELECT 1\0\0\5") + SYNC,
        parse(BY_ID) + message("B", b"\0\0\0\0\0\1\x7f\xff\xff\xff") + SYNC,
        message("B", b"\0\0\0\0\0\1\xff\xff\xff\xfe\0\0") + SYNC,
        message("D", b"X\0") + SYNC,
        message("C") + SYNC,
        message("E", b"\0") + SYNC,
        "SELECT 1",
    ],
    "COPY messages without a COPY": [
        message("d", b"1\n") + COPY_DONE + message("f", b"no\0") + query("SELECT 1")
    ],
    "an unknown message": [message("z")],
    "Terminate": [message("X")],
}


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_replies_are_postgresqls(servers, name):
    assert_same_replies(*servers, CONVERSATIONS[name])


def test_messages_may_be_cut_anywhere(servers):
    data = extended(BY_ID, b"1") + SYNC
    with Client(servers[0]).log_in() as client, Client(servers[0]).log_in() as other:
        expected = client.ask(data)
        for byte in data:
            client.send(bytes([byte]))
            other.ask(SYNC)
        assert client.until() == expected


def test_a_long_statement_and_a_long_parameter(servers):
    text = "é" * 500_000
    assert_same_replies(*servers, [f"SELECT '{text}'", extended("SELECT $1::text", text.encode()) + SYNC])


@pytest.mark.parametrize("length", [0, 3, (64 << 20) + 1, 0xFFFFFFFF])
def test_an_impossible_length_ends_the_connection(module_node, length):
    with Client(module_node).log_in() as client:
        assert client.ask(b"Q" + struct.pack("!I", length)) == [("E", "FATAL", "08P01"), ("closed",)]


def test_what_is_not_supported_is_refused_and_the_session_goes_on(module_node):
    point = 600
    with Client(module_node).log_in() as client:
        assert sqlstates(client.ask(message("F", bytes(10)))) == ["0A000"]
        assert sqlstates(client.ask(parse("SELECT $1", types=[point]) + SYNC)) == ["0A000"]
        assert sqlstates(client.ask(bind(statement=b"\xff") + SYNC)) == ["26000"]
        assert client.ask(query("RESET ALL")) == ALIVE


def test_damaged_conversations_never_harm_the_node(servers):
    """The fixture fails if the node has crashed or a sanitizer has spoken."""
    chance = random.Random(1)
    valid = (
        parse(BY_ID, "s", [INT4])
        + describe("S", "s")
        + query("BEGIN")
        + bind(b"1", portal="p", statement="s")
    )
    valid += describe("P", "p") + execute("p", 1) + close("S", "s") + SYNC + query(f"SAVEPOINT a; {ALL}; END")
    for _ in range(1000):
        data = bytearray(startup(user="u", options="-c jit=on") + valid)
        for _ in range(chance.randint(1, 4)):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 0x7F, 0xFF, chance.randrange(256)])
        with Client(servers[0]) as client:
            client.send(data)
            client.drain()
    assert servers[0].execute("SELECT count(*) FROM items") == [(4,)]


def test_the_same_settings_are_reported_at_start_up(servers):
    def reported(server):
        with Client(server).log_in(
            client_encoding="'utf-8'", timezone="asia/tokyo", application_name="é"
        ) as client:
            return {reply[1]: reply[2] for reply in client.greeting if reply[0] == "S"}

    ours, theirs = map(reported, servers)
    assert ours.pop("server_version")[:3] == theirs.pop("server_version")[:3]
    assert ours == theirs | {"default_transaction_read_only": "on", "session_authorization": "tester"}


def test_encryption_is_declined_once_each(module_node):
    with Client(module_node) as client:
        for code in GSS_CODE, SSL_CODE:
            client.send(packet(code))
            assert client.stream.read(1) == b"N"
        assert client.log_in().greeting[-1] == ("Z", "I")
    with Client(module_node) as client:
        client.send(packet(SSL_CODE) * 2)
        assert client.stream.read(1) == b"N"
        assert sqlstates(client.until()) == ["0A000"]


@pytest.mark.parametrize("asked", [{"version": PROTOCOL_3_0 + 2}, {"_pq_.a": "1", "_pq_.b": ""}])
def test_a_newer_protocol_is_negotiated_down(servers, asked):
    with Client(servers[0]).log_in(**asked) as ours, Client(servers[1]).log_in(**asked) as theirs:
        assert ours.greeting[:2] == theirs.greeting[:2]
        assert (ours.greeting[0][0], ours.greeting[-1]) == ("v", ("Z", "I"))


@pytest.mark.parametrize(
    ("data", "sqlstate"),
    [
        (startup(database="d"), "28000"),
        (startup(4 << 16, user="u"), "0A000"),
        (packet(PROTOCOL_3_0, b"user\0u\0"), "08P01"),
        (packet(PROTOCOL_3_0, b"user\0u\0\0x"), "08P01"),
        (struct.pack("!I", 7), "08P01"),
        (b"GET / HTTP/1.1\r\n\r\n", "08P01"),
        (startup(user=b"\xff"), "22021"),
        (startup(user="u", nonsense="1"), "42704"),
        (startup(user="u", client_encoding="LATIN1"), "0A000"),
        (startup(user="u", replication="database"), "0A000"),
        (startup(user="u", options="-c statement_timeout=soon"), "22023"),
        (startup(user="u", options="-c"), "42601"),
        (startup(user="u", options="stray"), "42601"),
    ],
)
def test_a_bad_start_is_refused(module_node, data, sqlstate):
    with Client(module_node) as client:
        assert client.ask(data) == [("E", "FATAL", sqlstate), ("closed",)]


@pytest.mark.slow
def test_a_silent_client_is_dropped(module_node):
    with Client(module_node) as client:
        assert client.until() == [("E", "FATAL", "08P01"), ("closed",)]


COPY_T = "COPY t FROM STDIN"
COPIES = {
    "data cut anywhere": [
        (query(COPY_T), "G"),
        message("d", b"1") + message("d") + FLUSH + SYNC + message("d", b"2\n3\n") + COPY_DONE,
    ],
    "statements around it": [
        (query(f"SELECT 1; {COPY_T}; {COPY_T}; SELECT count(*) FROM t"), "G"),
        (message("d", b"".join(b"%d\n" % n for n in range(2, 99_999))) + COPY_DONE, "G"),
        message("d", b"1\n") + COPY_DONE,
    ],
    "through a portal": [(extended(COPY_T) + SYNC, "G"), message("d", b"1\n") + COPY_DONE + SYNC],
    "given up": [(query(COPY_T), "G"), message("d", b"1\n") + message("f", b"no\0")],
    "a bad row": [
        (query(f"{COPY_T}; SELECT 1"), "G"),
        message("d", b"1\nx\n") + message("d", b"2\n") + COPY_DONE,
    ],
}


@pytest.mark.parametrize("name", COPIES)
def test_copy_replies_are_postgresqls(node, postgres, name):
    def replies(server):
        server.execute("CREATE TABLE t (n int PRIMARY KEY)")
        with Client(server).log_in() as client:
            steps = [*COPIES[name], query("SELECT count(*), sum(n) FROM t")]
            return [client.ask(*step) if isinstance(step, tuple) else client.ask(step) for step in steps]

    assert replies(node) == replies(postgres)


@pytest.mark.parametrize("ending", [b"", query("SELECT 1"), message("X")])
def test_a_copy_that_is_broken_off_leaves_nothing(node, ending):
    node.execute("CREATE TABLE t (n int PRIMARY KEY)")
    with Client(node).log_in() as client:
        client.ask(query(COPY_T), until="G")
        client.send(message("d", b"1\n") + ending)
        client.drain()
    node.copy("t", [(2,)])
    assert node.execute("SELECT n FROM t") == [(2,)]
