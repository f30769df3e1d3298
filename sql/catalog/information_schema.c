/* What each view of information_schema holds. One that is not listed here is refused. */
#include "sql/catalog/system_relation.h"

/* clang-format off */
#define RELATIONS "pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
#define TABLE_NAME "current_database() AS table_catalog, n.nspname AS table_schema, relname AS table_name"
#define CONSTRAINT_NAME \
    "current_database() AS constraint_catalog, nspname AS constraint_schema, conname AS constraint_name"
#define KEY_COLUMNS \
    RELATIONS " JOIN pg_constraint ON conrelid = c.oid" \
    " CROSS JOIN unnest(conkey) WITH ORDINALITY k (number, place)" \
    " JOIN pg_attribute ON attrelid = c.oid AND attnum = number"
/* PostgreSQL shows each NOT NULL as a CHECK. */
#define NOT_NULLS \
    "(SELECT attrelid AS conrelid, attname, concat_ws('_', relnamespace, attrelid, attnum, 'not_null') AS conname" \
    " FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE attnotnull)"

const struct system_contents information_schema_contents[] = {
    {"information_schema_catalog_name", .query = "SELECT current_database() AS catalog_name"},
    {"schemata", .query =
        "SELECT current_database() AS catalog_name, nspname AS schema_name,"
        " pg_get_userbyid(nspowner) AS schema_owner FROM pg_namespace"},
    {"tables", .query =
        "SELECT " TABLE_NAME ", CASE relkind WHEN 'r' THEN 'BASE TABLE' ELSE 'VIEW' END AS table_type,"
        " CASE relkind WHEN 'r' THEN 'YES' ELSE 'NO' END AS is_insertable_into, 'NO' AS is_typed"
        " FROM " RELATIONS " WHERE relkind <> 'i'"},
    {"views", .query =
        "SELECT " TABLE_NAME ", pg_get_viewdef(c.oid) AS view_definition, 'NONE' AS check_option,"
        " 'NO' AS is_updatable, 'NO' AS is_insertable_into, 'NO' AS is_trigger_updatable,"
        " 'NO' AS is_trigger_deletable, 'NO' AS is_trigger_insertable_into"
        " FROM " RELATIONS " WHERE relkind = 'v'"},
    {"columns", .query =
        "SELECT " TABLE_NAME ", attname AS column_name, attnum AS ordinal_position,"
        " pg_get_expr(adbin, adrelid) AS column_default,"
        " CASE WHEN attnotnull THEN 'NO' ELSE 'YES' END AS is_nullable,"
        " CASE WHEN typelem <> 0 AND typlen = -1 THEN 'ARRAY' WHEN typtype = 'e' THEN 'USER-DEFINED'"
        "  ELSE format_type(atttypid, NULL) END AS data_type,"
        " CASE WHEN builtin IN ('bpchar', 'varchar') THEN size END AS character_maximum_length,"
        " CASE WHEN builtin IN ('bpchar', 'varchar', 'text') THEN coalesce(size * 4, 1 << 30)"
        "  END AS character_octet_length,"
        " CASE WHEN builtin IN ('int2', 'int4', 'int8') THEN typlen * 8 WHEN builtin = 'float4' THEN 24"
        "  WHEN builtin = 'float8' THEN 53 WHEN builtin = 'numeric' THEN size >> 16 END AS numeric_precision,"
        " CASE WHEN builtin IN ('int2', 'int4', 'int8', 'float4', 'float8') THEN 2"
        "  WHEN builtin = 'numeric' THEN 10 END AS numeric_precision_radix,"
        " CASE WHEN builtin IN ('int2', 'int4', 'int8') THEN 0"
        "  WHEN builtin = 'numeric' THEN size & 65535 END AS numeric_scale,"
        " CASE WHEN builtin = 'date' THEN 0"
        "  WHEN builtin IN ('time', 'timetz', 'timestamp', 'timestamptz', 'interval')"
        "  THEN least(atttypmod & 65535, 6) END AS datetime_precision,"
        " CASE WHEN builtin = 'interval' THEN"
        "  upper(substring(format_type(atttypid, atttypmod) FROM ' (.*)')) END AS interval_type,"
        " CASE WHEN collname IS NOT NULL THEN current_database() END AS collation_catalog,"
        " CASE WHEN collname IS NOT NULL THEN 'pg_catalog' END AS collation_schema, collname AS collation_name,"
        " current_database() AS udt_catalog, tn.nspname AS udt_schema, typname AS udt_name,"
        " attnum AS dtd_identifier, 'NO' AS is_self_referencing, 'NO' AS is_identity, 'NO' AS identity_cycle,"
        " 'NEVER' AS is_generated, CASE relkind WHEN 'r' THEN 'YES' ELSE 'NO' END AS is_updatable"
        " FROM " RELATIONS
        " JOIN (SELECT *, nullif(atttypmod, -1) - 4 AS size FROM pg_attribute) a ON attrelid = c.oid"
        " JOIN (SELECT *, CASE WHEN typnamespace = 11 THEN typname END AS builtin FROM pg_type) t"
        "  ON t.oid = atttypid"
        " JOIN pg_namespace tn ON tn.oid = typnamespace"
        " LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum"
        " LEFT JOIN pg_collation l ON l.oid = attcollation AND collname <> 'default'"
        " WHERE relkind <> 'i'"},
    {"table_constraints", .query =
        "SELECT " CONSTRAINT_NAME ", " TABLE_NAME ", constraint_type, 'NO' AS is_deferrable,"
        " 'NO' AS initially_deferred, 'YES' AS enforced,"
        " CASE constraint_type WHEN 'UNIQUE' THEN 'YES' END AS nulls_distinct"
        " FROM " RELATIONS " JOIN (SELECT conrelid, conname,"
        "   CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END AS constraint_type FROM pg_constraint"
        "  UNION ALL SELECT conrelid, conname, 'CHECK' FROM " NOT_NULLS " s) k ON conrelid = c.oid"},
    {"check_constraints", .query =
        "SELECT " CONSTRAINT_NAME ", attname || ' IS NOT NULL' AS check_clause"
        " FROM " RELATIONS " JOIN " NOT_NULLS " k ON conrelid = c.oid"},
    {"key_column_usage", .query =
        "SELECT " CONSTRAINT_NAME ", " TABLE_NAME ", attname AS column_name, place AS ordinal_position"
        " FROM " KEY_COLUMNS},
    {"constraint_column_usage", .query =
        "SELECT " CONSTRAINT_NAME ", " TABLE_NAME ", attname AS column_name FROM " KEY_COLUMNS},
    {"constraint_table_usage", .query =
        "SELECT " CONSTRAINT_NAME ", " TABLE_NAME " FROM " RELATIONS " JOIN pg_constraint ON conrelid = c.oid"},

    /* A node has none of these things. */
    {"referential_constraints"}, {"sequences"}, {"triggers"},
    {0},
};
/* clang-format on */
