"""SQL Server as a source and a target, through FreeTDS, against the stand-in in tds.py.
TEST_SQL_SERVER=sqlserver://USER:PASSWORD@HOST/DATABASE runs them against a real one,
whose tables they replace."""

import os
import re

import pytest
from cloning import SHOP, ectype, make_awkward_table
from harness import new_database
from tds import stand_in


@pytest.fixture
def sql_server():
    if "TEST_SQL_SERVER" in os.environ:
        yield os.environ["TEST_SQL_SERVER"]
        return
    with stand_in() as url:
        yield url


def test_there_and_back(postgres, postgres_service, sql_server):
    postgres.run_psql(stdin=SHOP + "CREATE TABLE many AS SELECT generate_series(1, 2500) AS n")
    make_awkward_table(postgres)
    assert "interval becomes nvarchar(max)" in ectype("clone", postgres.url, sql_server).stderr
    ectype("verify", postgres.url, sql_server)
    back = new_database(postgres_service)
    ectype("clone", sql_server, back.url + "?schema=public")
    ectype("verify", postgres.url, back.url)
    types = "SELECT pg_typeof(public_id), pg_typeof(is_active), pg_typeof(created_at) FROM customers LIMIT 1"
    assert back.psql(types) == postgres.psql(types)
    assert (
        back.psql("SELECT indexname FROM pg_indexes WHERE tablename = 'stock' ORDER BY 1")
        == "stock_pkey\nstock_product_idx"
    )


def test_a_bad_row_is_named_and_the_old_table_stays(postgres, sql_server):
    postgres.execute("CREATE TABLE t (k text PRIMARY KEY); INSERT INTO t VALUES ('a')")
    ectype("clone", postgres.url, sql_server)
    postgres.execute("INSERT INTO t VALUES (repeat('b', 500)), ('c')")
    assert re.search(
        r"row \(k\)=\(bbb.*truncated", ectype("clone", postgres.url, sql_server, status=1).stderr
    )
    postgres.execute("DELETE FROM t WHERE k > 'a'")
    ectype("verify", postgres.url, sql_server)


def test_a_wrong_password(postgres, sql_server):
    message = ectype("clone", re.sub(r":[^:]*@", ":mistaken@", sql_server), postgres.url, status=1).stderr
    assert "Login failed" in message and "mistaken" not in message
