#!/usr/bin/env python3
"""Regenerates the tables of PostgreSQL's built-in types, casts, routines, keywords and zone abbreviations.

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
        SELECT format('"%s",', word) FROM pg_get_keywords() WHERE catcode <> 'U' ORDER BY word COLLATE "C"
    """,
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
