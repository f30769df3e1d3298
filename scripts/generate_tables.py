#!/usr/bin/env python3
"""Regenerates the tables of PostgreSQL's types, casts, routines, keywords, catalogs and zone abbreviations.

    scripts/generate_tables.py postgres://postgres@127.0.0.1:PORT/postgres

The server must be a PostgreSQL 15, reached as a superuser. The output is committed, so building needs none.
"""

import argparse
import pathlib
import subprocess

ROOT = pathlib.Path(__file__).resolve().parent.parent
HEADER = "/* Generated from PostgreSQL 15 by scripts/generate_tables.py. Do not edit. */\n"

VOLATILITY = "CASE p.provolatile WHEN 's' THEN 'STABLE' WHEN 'v' THEN 'VOLATILE' ELSE 'IMMUTABLE' END"


def signatures(name: str, args: str, result: str, join: str = "") -> str:
    """Leaves out what takes the type internal, which no SQL expression has. No operator is variadic."""
    return f"""
        SELECT format('{{"%s", %s, {{%s}}, %s, %s, %L, %s%s}},', {name}, p.pronargs,
                      coalesce(nullif(array_to_string({args}, ', '), ''), '0'), {result}, {VOLATILITY},
                      CASE WHEN p.proretset THEN 's' WHEN a.aggkind <> 'n' THEN 'o' ELSE p.prokind END,
                      p.proisstrict::int,
                      CASE WHEN {not join} AND (p.provariadic <> 0 OR p.pronargdefaults > 0)
                           THEN format(', %s, %s', p.provariadic, p.pronargdefaults) END)
        FROM pg_proc p LEFT JOIN pg_aggregate a ON a.aggfnoid = p.oid {join}
        WHERE p.pronamespace = 'pg_catalog'::regnamespace AND 'internal'::regtype <> ALL (p.proargtypes)
        ORDER BY {name}, {args}
    """


def default_class(method: str) -> str:
    """The operator class that an index of the type t gets, or 0."""
    return f"""coalesce((
        SELECT o.oid FROM pg_opclass o JOIN pg_am m ON m.oid = opcmethod JOIN pg_type i ON i.oid = opcintype
        WHERE amname = '{method}' AND opcdefault
          AND (i.oid = t.oid OR (i.typname = 'anyarray' AND t.typcategory = 'A')
               OR (i.typname = 'anyenum' AND t.typname = 'anyenum')
               OR (t.oid, i.oid) IN (SELECT castsource, casttarget FROM pg_cast
                                     WHERE castmethod = 'b' AND castcontext = 'i'))
        ORDER BY i.oid = t.oid DESC, i.typispreferred DESC, o.oid LIMIT 1), 0)"""


def constant_rows(table: str, columns: str, condition: str = "true") -> str:
    """A line of C for each row, which holds it as an item of VALUES. Functions are given by their OIDs."""
    names = columns.split()
    values = ", ".join(name.replace("@", "::oid") for name in names)
    return f"""
        SELECT format('"%s({", ".join(["%L"] * len(names))})"',
                      CASE WHEN row_number() OVER (ORDER BY {names[0]}) > 1 THEN ', ' END, {values})
        FROM {table} WHERE {condition} ORDER BY {names[0]}
    """


TABLES = {
    "sql/functions/tables/types.inc": """
        SELECT format('{%s, %L, %s, "%s", "%s"},', oid, typcategory, typispreferred::int, typname,
                      replace(format_type(oid, NULL), '"', ''))
        FROM pg_type WHERE typnamespace = 'pg_catalog'::regnamespace ORDER BY oid
    """,
    "sql/functions/tables/casts.inc": f"""
        SELECT format('{{%s, %s, CAST_%s, %L, %s}},', castsource, casttarget,
                      CASE castcontext WHEN 'i' THEN 'IMPLICIT' WHEN 'a' THEN 'ASSIGNMENT'
                                       ELSE 'EXPLICIT' END,
                      castmethod, {VOLATILITY})
        FROM pg_cast LEFT JOIN pg_proc p ON p.oid = castfunc ORDER BY castsource, casttarget
    """,
    "sql/functions/tables/functions.inc": signatures("proname", "proargtypes", "prorettype"),
    "sql/functions/tables/operators.inc": signatures(
        "oprname",
        "array_remove(ARRAY[oprleft, oprright], 0)",
        "oprresult",
        "JOIN pg_operator ON oprcode = p.oid",
    ),
    "sql/functions/tables/keywords.inc": """
        SELECT format('{"%s", %L, %s},', word, catcode, barelabel::int)
        FROM pg_get_keywords() ORDER BY word COLLATE "C"
    """,
    # A column whose type is a domain gets the domain's base type, as it does in RowDescription.
    "sql/catalog/tables/relations.inc": """
        SELECT format('{"%s", "%s", %s, %L, %s, COLUMNS(%s)},', relnamespace::regnamespace, relname, c.oid,
                      relkind, relisshared::int,
                      string_agg(format('{"%s", %s, %s, %s%s}', attname,
                                        CASE typtype WHEN 'd' THEN typbasetype ELSE t.oid END,
                                        greatest(atttypmod, typtypmod), attnotnull::int,
                                        CASE WHEN attnum = ANY (conkey) THEN ', 1' END),
                                 ', ' ORDER BY attnum))
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
             JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_constraint ON conrelid = c.oid AND contype = 'p'
        WHERE c.oid < 16384 AND relkind IN ('r', 'v') GROUP BY c.oid ORDER BY c.oid
    """,
    "sql/catalog/tables/types.inc": f"""
        SELECT format('{{%s, "%s", %s, %s, %s, %s, %L, %L, %s, %L, %L, %L, %s, %s, %s, %s, %s, {{%s}}}},',
                      oid, typname, to_json(format_type(oid, NULL)), to_json(format_type(oid, -1)), typlen,
                      typbyval::int, typtype, typcategory, typispreferred::int, typdelim, typalign,
                      typstorage, typelem, typarray, typcollation, {default_class("btree")},
                      {default_class("hash")},
                      array_to_string(ARRAY[typsubscript, typinput, typoutput, typreceive, typsend, typmodin,
                                            typmodout, typanalyze]::oid[], ', '))
        FROM pg_type t
        WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype <> 'c'
          AND typelem NOT IN (SELECT oid FROM pg_type WHERE typtype = 'c')
        ORDER BY oid
    """,
    # Those that the catalogs name.
    "sql/catalog/tables/functions.inc": """
        SELECT format('{%s, "%s"},', oid, oid::regproc) FROM pg_proc
        WHERE proname ~ '^enum_(in|out|recv|send)$' OR oid IN (
            SELECT unnest(ARRAY[typsubscript, typinput, typoutput, typreceive, typsend, typmodin, typmodout,
                                typanalyze]) FROM pg_type
            UNION SELECT unnest(ARRAY[rngcanonical, rngsubdiff]) FROM pg_range
            UNION SELECT amhandler FROM pg_am)
        ORDER BY oid
    """,
    "sql/catalog/tables/ranges.inc": constant_rows(
        "pg_range", "rngtypid rngsubtype rngmultitypid rngcollation rngsubopc rngcanonical@ rngsubdiff@"
    ),
    "sql/catalog/tables/classes.inc": constant_rows(
        "pg_opclass",
        "oid opcmethod opcname opcnamespace opcowner opcfamily opcintype opcdefault opckeytype",
        "opcmethod IN (403, 405)",
    ),
    # An abbreviation that is defined by a zone's name has had several offsets.
    "types/zone_abbreviations.inc": r"""
        SELECT format('{"%s", %s},', lower(m[1]), CASE WHEN m[2] ~ '/' THEN 'OFFSET_VARIES' ELSE m[2] END)
        FROM pg_config,
             regexp_matches(pg_read_file(setting || '/timezonesets/Default'), '^(\w+)\s+(\S+)', 'gn') m
        WHERE name = 'SHAREDIR' ORDER BY m[1] COLLATE "C"
    """,
}


def query(url: str, sql: str) -> str:
    return subprocess.run(
        ["psql", "-XAt", "-c", sql, url], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("url")
    url = parser.parse_args().url
    if not query(url, "SHOW server_version_num").startswith("15"):
        parser.error("the server is not PostgreSQL 15")
    for path, sql in TABLES.items():
        (ROOT / path).write_text(HEADER + query(url, sql))


if __name__ == "__main__":
    main()
