"""The same definitions on a node and on PostgreSQL, under the same user's and database's names."""

from pathlib import Path

from harness import Server, copy_tables

HERE = Path(__file__).parent


def mirror(node, postgres, with_rows=False):
    """Returns the node, as a server that differs from `postgres` only in its port."""
    ours = Server(node.port, postgres.user, postgres.database)
    schema = (HERE / "shop/schema.sql").read_text() + (HERE / "catalog.sql").read_text()
    for server in ours, postgres:
        server.run_psql(stdin=schema)
    if with_rows:
        postgres.run_psql(stdin=(HERE / "shop/data.sql").read_text())
        with postgres.connect() as source, ours.connect() as target:
            copy_tables(source, target)
    return ours
