"""A table of every type goes through real Debezium and Kafka, and reads back as its source prints it."""

import pytest
from harness import answer, wait_until
from source_types import MARIADB, POSTGRES, create_table, insert_rows

pytestmark = pytest.mark.slow

MOOD = "CREATE TYPE mood AS ENUM ('sad', 'ok', 'very happy')"
FIRST_USER_OID = 16384
NO_SCHEMAS = {"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false"}
AS_STRINGS = {"decimal.handling.mode": "string", "time.precision.mode": "isostring"}

# MariaDB prints bytes raw, and a TIMESTAMP with no offset.
MARIADB_TEXT = {
    "varbinary": "concat('\\\\x', lower(hex(c_varbinary)))",
    "blob": "concat('\\\\x', lower(hex(c_blob)))",
    "bit": "lpad(bin(c_bit), 8, '0')",
    "timestamp": "concat(c_timestamp, '+00')",
}


def stream_changes(source, columns):
    """The rows from 1 are in the snapshot. These add the same again as changes, and end with row 99."""
    insert_rows(source, columns, 11)
    source.execute("UPDATE every_type SET c_text = 'changed' WHERE id = 2")
    source.execute("UPDATE every_type SET id = 99 WHERE id = 11")


def read_back(node, table):
    with node.connect() as connection:

        def is_complete():
            rejects = connection.execute("SELECT cause FROM ectype.rejects").fetchall()
            assert not rejects
            return answer(connection, f"SELECT 1 FROM {table} WHERE id = 99").rows

        wait_until(is_complete, "the last change")
        return answer(connection, f"SELECT * FROM {table} ORDER BY id")


def by_column(result):
    """Enums' OIDs are each server's own."""
    return {
        name: (min(oid, FIRST_USER_OID), [row[place] for row in result.rows])
        for place, (name, oid) in enumerate(result.columns)
    }


@pytest.mark.parametrize(
    ("settings", "declared"),
    [({}, False), (AS_STRINGS, False), ({}, True), (NO_SCHEMAS, True)],
    ids=["discovered", "strings", "declared", "schemaless"],
)
def test_from_postgresql(debezium, postgres, start_node, settings, declared):
    # In the isostring mode the connector sends 24:00 as 00:00.
    columns = POSTGRES | ({"time": ("time", ["23:59:59.999999"])} if settings is AS_STRINGS else {})
    postgres.execute(MOOD)
    create_table(postgres, columns)
    insert_rows(postgres, columns, 1)
    prefix = debezium.follow_postgres(postgres, settings)
    stream_changes(postgres, columns)
    node = start_node("--kafka", debezium.kafka, *([] if declared else ["--topic-prefix", prefix]))
    if declared:
        node.execute(MOOD)
        create_table(node, columns, f"WITH (topic = '{prefix}.public.every_type')")

    got = read_back(node, "every_type")
    with postgres.connect() as connection:
        assert by_column(got) == by_column(answer(connection, "SELECT * FROM every_type ORDER BY id"))
    ordered = "SELECT id FROM every_type WHERE c_mood >= 'sad'::mood ORDER BY c_mood DESC, c_moods, id"
    assert node.execute(ordered) == postgres.execute(ordered)


def test_from_mariadb(debezium, mariadb, start_node):
    create_table(mariadb, MARIADB)
    insert_rows(mariadb, MARIADB, 1)
    prefix = debezium.follow_mariadb(mariadb)
    stream_changes(mariadb, MARIADB)
    node = start_node("--kafka", debezium.kafka, "--topic-prefix", prefix)

    table = f"{mariadb.database}.every_type"
    printed = ", ".join(MARIADB_TEXT.get(name, f"c_{name}") for name in MARIADB)
    assert read_back(node, table).rows == mariadb.execute(f"SELECT id, {printed} FROM {table} ORDER BY id")
    ordered = f"SELECT c_enum FROM {table} WHERE c_enum IS NOT NULL ORDER BY c_enum"
    assert node.execute(ordered) == mariadb.execute(ordered)
