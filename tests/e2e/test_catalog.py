"""pg_catalog and information_schema agree with those of a PostgreSQL that has the same definitions."""

import re

import pytest
from harness import POSTGRES_BIN, ROOT, answer, assert_same, run
from mirror import mirror
from samples import ROUNDS, seeded, words

OURS = "('public', 'Back Office')"
OUR_RELATIONS = "(SELECT oid FROM pg_class WHERE relnamespace::regnamespace::text ~ 'public|Back')"


@pytest.fixture(scope="module")
def servers(module_node, module_postgres):
    return mirror(module_node, module_postgres), module_postgres


@pytest.fixture
def both(servers):
    with servers[0].connect() as ours, servers[1].connect() as theirs:
        yield ours, theirs


def columns_but(connection, relation, left_out):
    names = [name for name, _ in answer(connection, f"SELECT * FROM {relation} LIMIT 0").columns]
    assert set(words(left_out)) <= set(names)
    return ", ".join(name for name in names if name not in words(left_out))


@pytest.mark.parametrize(
    "command",
    [r"\dt", r"\d", r"\di", r"\dv", r"\dn", r"\dT", r"\dT+ mood", r'\dt "Back Office".*', r"\dt ord*", r"\ds"]
    + [r"\d public.*", r'\d "Back Office".*', r"\d+ orders*", r"\d+ defaults", r"\d+ every_type*"]
    + [r"\d missing", r"\l :DBNAME", r"\dy", r"\dm", r"\dp orders"],
)
def test_psql_describes_alike(servers, command):
    ours, theirs = (run(POSTGRES_BIN / "psql", "-X", server.url, stdin=command) for server in servers)
    assert (ours.stdout, ours.stderr) == (theirs.stdout, theirs.stderr)
    assert "ERROR" not in ours.stderr


def test_psql_lists_tables_without_sizes(servers):
    assert servers[0].psql(r"\d+ ").splitlines()[1] == "public|categories|table|postgres|permanent|heap||"


def test_every_relation_has_postgresqls_columns(both):
    listed = both[0].execute("SELECT oid::regclass::text FROM pg_class WHERE oid < 16384").fetchall()
    assert len(listed) > 50
    for (name,) in listed:
        ours, theirs = (side.pgconn.exec_(f"SELECT * FROM {name} LIMIT 0".encode()) for side in both)
        assert ours.nfields == theirs.nfields > 0, name
        for column in range(ours.nfields):
            parts = ["fname", "ftablecol", "fmod"] + ["ftype"] * (ours.fname(column) != b"attmissingval")
            for part in parts:
                assert getattr(ours, part)(column) == getattr(theirs, part)(column), (name, column, part)
        if name not in ("pg_settings", "pg_views", "information_schema.views"):
            assert answer(both[0], f"SELECT * FROM {name}").sqlstate is None, name


# The relation, the columns that hold OIDs or that docs/clients.md lists as different, and what replaces them.
CONTENTS = [
    (
        "pg_class",
        "oid relnamespace reltype relfilenode relpages reltuples reltoastrelid relfrozenxid relminmxid",
        f"oid::regclass, relnamespace::regnamespace FROM pg_class WHERE oid IN {OUR_RELATIONS}",
    ),
    (
        "pg_attribute",
        "attrelid atttypid attcollation attmissingval",
        "attrelid::regclass, atttypid::regtype, format_type(atttypid, atttypmod), collname FROM pg_attribute"
        f" LEFT JOIN pg_collation c ON c.oid = attcollation WHERE attnum > 0 AND attrelid IN {OUR_RELATIONS}",
    ),
    (
        "pg_attrdef",
        "oid adrelid adbin",
        "adrelid::regclass, pg_get_expr(adbin, adrelid), pg_get_expr(adbin, adrelid, true) FROM pg_attrdef",
    ),
    (
        "pg_index",
        "indexrelid indrelid indcollation indexprs indpred",
        "indrelid::regclass, pg_get_indexdef(indexrelid), pg_get_indexdef(indexrelid, n, true),"
        " pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid, true),"
        " (SELECT collname FROM pg_collation WHERE oid = indcollation[n])"
        f" FROM pg_index, generate_series(-1, 5) n WHERE indrelid IN {OUR_RELATIONS}",
    ),
    (
        "pg_constraint",
        "oid connamespace conrelid conindid",
        "connamespace::regnamespace, conrelid::regclass, conindid::regclass, pg_get_constraintdef(oid)"
        f" FROM pg_constraint WHERE conrelid IN {OUR_RELATIONS}",
    ),
    (
        "pg_type",
        "oid typnamespace typelem typarray",
        "CASE WHEN oid < 16384 THEN oid END, oid::regtype, typnamespace::regnamespace, typelem::regtype,"
        " typarray::regtype, format_type(oid, -1), pg_type_is_visible(oid) FROM pg_type"
        " WHERE typrelid = 0 AND typelem NOT IN (SELECT oid FROM pg_type WHERE typrelid <> 0)"
        " AND typnamespace <> 'information_schema'::regnamespace",
    ),
    ("pg_enum", "oid enumtypid", "enumtypid::regtype FROM pg_enum"),
    ("pg_range", "", "1 FROM pg_range"),
    ("pg_am", "", "1 FROM pg_am WHERE amname IN ('heap', 'btree', 'hash')"),
    ("pg_opclass", "", "1 FROM pg_opclass WHERE opcmethod IN (403, 405)"),
    ("pg_collation", "", "pg_collation_is_visible(oid) FROM pg_collation WHERE oid < 1000"),
    ("pg_namespace", "oid nspacl", "oid::regnamespace FROM pg_namespace WHERE nspname <> 'pg_toast'"),
    (
        "pg_database",
        "oid datfrozenxid datminmxid datcollversion",
        "1 FROM pg_database WHERE datname = current_database()",
    ),
    ("pg_roles", "", "oid::regrole FROM pg_roles WHERE oid = 6171"),
    ("pg_tables", "", f"1 FROM pg_tables WHERE schemaname IN {OURS}"),
    ("pg_indexes", "", f"1 FROM pg_indexes WHERE schemaname IN {OURS}"),
    ("pg_views", "definition", f"1 FROM pg_views WHERE schemaname IN {OURS}"),
]


@pytest.mark.parametrize(("relation", "left_out", "rest"), CONTENTS, ids=[case[0] for case in CONTENTS])
def test_catalog_contents(both, relation, left_out, rest):
    assert assert_same(*both, f"SELECT {columns_but(both[0], relation, left_out)}, {rest}").rows


@pytest.mark.parametrize(
    ("view", "condition"),
    [
        ("schemata", "schema_name <> 'pg_toast'"),
        ("tables", f"table_schema IN {OURS} AND table_name <> 'big_orders'"),
        ("columns", f"table_schema IN {OURS} AND table_name <> 'big_orders'"),
        ("table_constraints", f"table_schema IN {OURS} AND constraint_type <> 'CHECK'"),
        ("key_column_usage", f"table_schema IN {OURS}"),
        ("constraint_column_usage", f"table_schema IN {OURS}"),
        ("constraint_table_usage", f"table_schema IN {OURS}"),
        ("information_schema_catalog_name", "true"),
    ],
)
def test_information_schema(both, view, condition):
    assert assert_same(*both, f"SELECT * FROM information_schema.{view} WHERE {condition}").rows


QUERIES = rf"""
SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = 'public' ORDER BY 1
SELECT table_name, check_clause FROM information_schema.table_constraints NATURAL JOIN information_schema.check_constraints WHERE table_schema IN {OURS}
SELECT data_type, count(*), max(c.numeric_scale) FROM information_schema.columns c WHERE table_schema = 'public' GROUP BY data_type
SELECT t.table_name, t.table_type, t IS NULL FROM (VALUES ('orders'), ('none')) v (name) LEFT JOIN information_schema.tables t ON table_name = name
SELECT c.relname, count(*) FROM pg_class c JOIN pg_index ON indrelid = c.oid WHERE c.oid >= 16384 AND relkind = 'r' GROUP BY c.oid
SELECT relkind FROM pg_class GROUP BY relname
SELECT attname FROM pg_attribute WHERE attrelid = 'stock'::regclass AND attnum > 0 GROUP BY attrelid, attnum
SELECT attname FROM pg_attribute GROUP BY attrelid
SELECT commit_action FROM information_schema.tables GROUP BY table_name
SELECT (SELECT max(t.commit_action)) FROM information_schema.tables t
SELECT (SELECT table_type), count(*) FROM information_schema.tables WHERE table_schema = 'public' GROUP BY table_type
SELECT t::text FROM information_schema.tables t WHERE table_name = 'stock'
SELECT amname FROM pg_am WHERE oid = 2 GROUP BY oid
SELECT pg_catalog.pg_class.relname FROM pg_catalog.pg_class WHERE oid = 'orders'::regclass
SELECT * FROM pg_nothing
SELECT * FROM pg_catalog.orders
SELECT * FROM tables
SELECT 'pg_proc'::regclass::oid, 0::regclass, 7::int8::regclass, '7'::regclass, '-'::regtype, 7::regtype, 790::regtype
SELECT ARRAY['orders'::regclass, '"Back Office".orders'], to_json('orders_pkey'::regclass), ROW('mood[]'::regtype)
SELECT 'array_in'::regproc::oid, 'pg_catalog.array_in'::regproc, 750::regproc, 0::oid::regproc
SELECT format_type(NULL, 1), format_type(0, 1), format_type(7, NULL), format_type(1042, -1), format_type(1014, 7)
SELECT pg_get_indexdef(7), pg_get_constraintdef(7), pg_table_is_visible(7), pg_type_is_visible(7), pg_get_viewdef(7)
SELECT pg_get_indexdef('orders'::regclass), pg_get_constraintdef('orders_status_idx'::regclass), pg_get_userbyid(7)
SELECT pg_get_serial_sequence('orders', 'id'), obj_description('orders'::regclass), col_description('orders'::regclass, 1)
SELECT pg_get_serial_sequence('orders', 'none')
SELECT pg_size_pretty(sign * ((10240::int8 << shift) + step)) FROM generate_series(0, 49) shift, unnest(ARRAY[0, -1, -512, -513, -524288, -524289]) step, unnest(ARRAY[1, -1]) sign
SELECT * FROM pg_get_keywords()
SELECT (information_schema._pg_expandarray(indkey)).n, information_schema._pg_expandarray(indkey) FROM pg_index WHERE indexrelid = 'stock_pkey'::regclass
SELECT * FROM information_schema._pg_expandarray('[3:4]={{a,NULL}}'::text[]) a, information_schema._pg_expandarray('{{{{1}},{{2}}}}'::int[]) b
SELECT * FROM information_schema._pg_expandarray('{{}}'::int[])
SELECT information_schema._pg_expandarray(1)
SELECT name, setting, unit FROM pg_settings WHERE name IN ('max_index_keys', 'work_mem', 'lock_timeout', 'search_path', 'is_superuser')
SELECT current_setting('Work_Mem'), current_setting('a.b', true), pg_is_in_recovery()
SELECT current_setting('a.b')
SELECT set_config('a.b', 'c', true), set_config('TimeZone', 'asia/tokyo', false), set_config('work_mem', NULL, NULL)
SELECT current_setting('a.b'), pg_get_expr(adbin, adrelid) FROM pg_attrdef
SELECT set_config('a.b', current_setting('a.b') || 'x', false), (SELECT count(*) FROM generate_series(1, 50000))
SELECT set_config('work_mem', 'x', false)
SELECT set_config(NULL, 'x', false)
"""  # noqa: E501


def test_queries(both):
    for sql in QUERIES.strip().splitlines():
        assert_same(*both, sql)


def test_row_descriptions_lead_to_the_catalog(both):
    ours = both[0]
    for relation in "orders", "big_orders", "pg_class", "information_schema.tables":
        result = ours.pgconn.exec_(f"SELECT * FROM (SELECT * FROM {relation}) s LIMIT 0".encode())
        for column in range(result.nfields):
            assert ours.execute(
                "SELECT attrelid::regclass::text, attname, atttypid, atttypmod FROM pg_attribute"
                " WHERE attrelid = %s AND attnum = %s",
                [result.ftable(column), result.ftablecol(column)],
            ).fetchall() == [
                (relation, result.fname(column).decode(), result.ftype(column), result.fmod(column))
            ]


NAMES = {
    "regclass": [
        "orders",
        ' "Back Office" . ORDERS ',
        "public.orders_pkey",
        "pg_class",
        '"ORDERS"',
        "no.orders",
    ]
    + ["information_schema.tables", "tables", "", "a b", '"a', "a.", "a.b.c", "a.b.c.d", '"a""b"', "é" * 70],
    "regtype": ["INT", "double  precision[3]", "varchar(3)", "timestamp(1) with time zone", "money", "inet[]"]
    + [
        '"char"',
        "char",
        "mood",
        "public.mood[]",
        '"Back Office"."Grade"',
        '"Grade"',
        "no.mood",
        "none",
        "int4(",
    ]
    + ["int) + (1", "int, 1", "", "int4(3)", "pg_catalog._int4", "int -- x", "numeric(0)", "record"],
    "regnamespace": ["PUBLIC", '"Back Office"', "pg_catalog", "none", "a.b"],
    "regrole": ["postgres", "pg_database_owner", "none", "a.b"],
}


@pytest.mark.parametrize(
    "path", ["public", '"Back Office", none, public, public', "information_schema, pg_catalog", "''"]
)
def test_names_follow_the_search_path(both, path):
    assert_same(*both, f"SET search_path = {path}")
    assert_same(*both, "SELECT current_schemas(true), current_schemas(false), current_schema")
    assert_same(
        *both, f"SELECT oid::regclass, pg_table_is_visible(oid) FROM pg_class WHERE oid IN {OUR_RELATIONS}"
    )
    assert_same(*both, "SELECT table_name FROM tables WHERE table_name = 'orders'")
    for kind, names in NAMES.items():
        for name in names:
            assert_same(*both, f"SELECT '{name}'::{kind}")
            assert_same(*both, f"SELECT $1::{kind}", [name])
            assert_same(*both, f"SELECT $1::text::{kind}::text", [name])
            assert_same(*both, f"SELECT to_{kind}($1)", [name])


EXPRESSIONS = """
upper(k) || j; c + d * 2 - (c - 1); (c + 1) * (b / 2) % 3; -c; -(c + 1); c + -1; g * 1.5 + 2; f / 2;
d + 5000000000; c::text; l::text; l::varchar; j::varchar(3); (ab ->> 'n')::int; (ab ->> 'n')::int + 1;
(c + 1)::numeric + 1; ab -> 'a' ->> 0; ab #>> '{a,b}'; coalesce(l, 'x'); coalesce(c, d, 0); left(l, 3);
md5(j || k); abs(c + 1); date_trunc('day', u); u::date; u + '1 day'; u + interval '1 day'; lower(m);
c IS NULL; (c + 1) IS NOT NULL; NOT a; a AND c > 0 OR NOT (b = 1 AND a); a AND (c > 0 OR b < 0); NOT NOT a;
NOT c IS NULL; a IS NOT TRUE; (c = 1) = a; c IN (1, 2); d NOT IN (1, 2) AND a; l IN ('a', 'b'); j IN ('a');
m IN ('a', 'b') OR a; ai = 'ok'; ai IN ('ok', 'sad'); g IN (1, 2.5); j LIKE 'a%'; l NOT ILIKE 'a%';
j ~ '^a'; r > '2024-01-31'; r > DATE '2024-01-31'; l <> ''; g > 0; af @> '{1}';
q = '00000000-0000-0000-0000-000000000000'; a = false; coalesce(j, NULL); l = 'x'::varchar(3);
c::int8::text; e > 1e3; g > -0.5; ab ? 'k'; (l || 'x')::varchar; c::numeric(9,2)
"""
UNDESCRIBED = "CASE WHEN a THEN 1 END; c BETWEEN 1 AND 2; nullif(c, 0); af[1]; trim(j); extract(year FROM r)"


FORMS = {
    "number": "b; c; d; e; g; h; 1; -2; 1.5; 5000000000; ({number} + {number}); ({number} - {number});"
    " ({number} * {number}); ({number} / {number}); (- {number}); ({number})::int; ({number})::numeric;"
    " ({number})::numeric(9,2); ({number})::float8; ({text})::int; abs({number}); length({text});"
    " coalesce({number}, {number}); ({bool})::int; (r - r)",
    "text": "j; k; l; m; o; 'x'; '1'::text; ({text} || {text}); lower({text}); ({number})::text;"
    " ({text})::text; ({text})::varchar; ({text})::varchar(4); ({text})::char(2); (ab ->> {text});"
    " coalesce({text}, {text}); left({text}, 2); NULL",
    "bool": "a; true; ({number} < {number}); ({text} = {text}); ({text} LIKE {text}); ({bool} AND {bool});"
    " ({bool} OR {bool}); (NOT {bool}); ({bool} IS FALSE); ({number} IS NULL); ({text} IS NOT NULL);"
    " ({bool} = {bool}); ({number} IN (1, 2.5)); ({number} NOT IN (1, 2)); ({text} IN ('a', 'b'));"
    " ({text} IN ('a')); coalesce({bool}, {bool})",
}


def random_expression(chance, kind, depth):
    forms = [form for form in FORMS[kind].split("; ") if ("{" in form) == (depth > 0)]
    return re.sub(
        r"{(\w+)}",
        lambda part: random_expression(chance, part[1], chance.randrange(depth)),
        chance.choice(forms),
    )


@pytest.fixture
def describe_index(node, postgres):
    """Gives whether an index of the expression is described, as PostgreSQL does, rather than refused."""
    columns = re.search(r"(?s)CREATE TABLE every_type .*?;", (ROOT / "tests/e2e/catalog.sql").read_text())[0]
    setup = "CREATE TYPE mood AS ENUM ('sad', 'ok');" + columns.replace('"Back Office"."Grade"', "int")
    shown = (
        "SELECT pg_get_indexdef(indexrelid), pg_get_indexdef(indexrelid, 0, true), attname, atttypmod"
        " FROM pg_index JOIN pg_attribute ON attrelid = indexrelid"
        " WHERE indexrelid = 'tried'::regclass"
    )
    with node.connect() as ours, postgres.connect() as theirs:
        assert_same(ours, theirs, setup)

        def describe(expression):
            create = f"DROP INDEX IF EXISTS tried; CREATE INDEX tried ON every_type (({expression}))"
            create += f" WHERE ({expression}) IS NULL"
            if answer(theirs, create).sqlstate:
                return False
            if refusal := answer(ours, create).sqlstate:
                assert refusal == "42P17", create  # A float's text depends on a setting.
                return False
            return answer(ours, shown).sqlstate != "0A000" and bool(assert_same(ours, theirs, shown).rows)

        yield describe


def test_index_expressions(describe_index):
    assert [text for text in EXPRESSIONS.split(";") if not describe_index(text)] == []
    assert [text for text in UNDESCRIBED.split(";") if describe_index(text)] == []


def test_random_index_expressions(describe_index):
    chance, count = seeded("indexes"), 150 * ROUNDS
    described = sum(
        describe_index(random_expression(chance, chance.choice([*FORMS]), 3)) for _ in range(count)
    )
    assert described > count / 2


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM pg_proc",
        "SELECT * FROM pg_stat_user_tables",
        "SELECT * FROM information_schema.routines",
        "SELECT boot_val FROM pg_settings",
        "SELECT definition FROM pg_views",
        "SELECT pg_relation_size('orders')",
        "SELECT 'lower'::regproc",
        "SELECT 870::regproc",
        "SELECT format_type(1560, 3)",
        "SELECT format_type(1186, 7)",
        "SELECT 'orders'::regtype",
        "SELECT 'a'::information_schema.sql_identifier",
        "SELECT set_config('transaction_isolation', 'serializable', true)",
        "CREATE VIEW named AS SELECT 'orders'::regclass::oid",
        "CREATE TABLE named (relation regclass)",
        "CREATE TABLE named (rights aclitem[])",
    ],
)
def test_refusals(both, sql):
    assert answer(both[0], sql).sqlstate == "0A000"


def test_joins_and_subqueries_look_catalogs_up_by_hash(both):
    """Scans within loops would take minutes on a few thousand tables."""
    default = "(SELECT adbin FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum)"
    for sql in f"SELECT {default} FROM pg_attribute", "SELECT * FROM information_schema.columns":
        plan = "\n".join(line for (line,) in both[0].execute(f"EXPLAIN {sql}"))
        assert plan.count("Hash Lookup") == plan.count("Catalog Scan") - 1 > 0, plan


def test_the_catalog_follows_changes_snapshots_and_restarts(node):
    described = "SELECT oid, relname, relnamespace, reltuples FROM pg_class WHERE oid >= 16384 ORDER BY oid"
    node.execute("CREATE SCHEMA s; CREATE TABLE s.t (a int UNIQUE, b serial, c int CHECK (c > 0))")
    node.execute(
        "CREATE VIEW names AS SELECT attname, attnum, atthasdef FROM pg_attribute WHERE attrelid = 16384"
    )
    node.copy("s.t", [(1, 1, 1), (2, 2, 2)])
    with node.connect(autocommit=False) as block:
        assert block.execute("TABLE names").fetchall() == [("a", 1, False), ("b", 2, False), ("c", 3, False)]
        node.execute("ALTER TABLE s.t DROP COLUMN b")
        assert len(block.execute("TABLE names").fetchall()) == 3
    before = node.execute(described)
    assert [(name, rows) for _, name, _, rows in before] == [("t", 2), ("t_a_key", 2), ("names", -1)]
    for statement in "SELECT", "CHECKPOINT":
        node.execute(statement)
        node.restart()
        assert node.execute(described) == before
        assert node.execute("SELECT conname, contype FROM pg_constraint") == [("t_a_key", "u")]
        assert node.execute("TABLE names") == [("a", 1, False), ("c", 2, False)]


def test_indexes_under_a_locale(start_node):
    node = start_node("--collation", "en_US.UTF-8")
    node.execute("CREATE TABLE t (a text PRIMARY KEY, b text UNIQUE) WITH (layout = 'hashed')")
    node.execute("CREATE INDEX bytes ON t (b text_pattern_ops, lower(a))")
    assert node.psql("SELECT indexdef FROM pg_indexes ORDER BY indexname").splitlines() == [
        'CREATE INDEX bytes ON public.t USING btree (b COLLATE "C", lower(a))',
        "CREATE UNIQUE INDEX t_b_key ON public.t USING btree (b)",
        "CREATE UNIQUE INDEX t_pkey ON public.t USING btree (a)",
    ]
    assert node.psql(r"\l") == "ectype|tester|UTF8|en_US.UTF-8|en_US.UTF-8||libc|"
