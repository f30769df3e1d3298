/* What each relation of pg_catalog holds. One that is not listed here is refused. */
#include "sql/catalog/listing.h"
#include "sql/catalog/oids.h"

static void list_schemas(struct listing *listing)
{
    const char *schema;
    for (size_t i = 0; !listing->failed && (schema = schema_at(listing->catalog, i)); i++) {
        uint32_t oid = schema_oid(schema);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (listing->rows.values[earlier * listing->relation->column_count].integer == oid)
                listing->failed = error_set(listing->call->err, "0A000", "Give one of them another name.",
                                            "schemas \"%s\" and \"%s\" have the same OID",
                                            schema_at(listing->catalog, earlier), schema);
        LIST_ROW(listing, {"oid", as_number(oid)}, {"nspname", as_text(schema)},
                 {"nspowner", as_number(oid == OID_PUBLIC ? OID_DATABASE_OWNER : OID_USER)});
    }
}

/* clang-format off */
const struct system_contents pg_catalog_contents[] = {
    {"pg_attrdef", list_defaults},
    {"pg_attribute", list_attributes},
    {"pg_class", list_classes},
    {"pg_collation", list_collations},
    {"pg_constraint", list_constraints},
    {"pg_enum", list_enum_labels},
    {"pg_index", list_indexes},
    {"pg_namespace", list_schemas},
    {"pg_settings", list_settings},
    {"pg_type", list_types},

    {"pg_am", .query =
        "SELECT * FROM (VALUES (2::oid, 'heap', 3, 't'), (403, 'btree', 330, 'i'), (405, 'hash', 331, 'i'))"
        " v (oid, amname, amhandler, amtype)"},
    {"pg_opclass", .query =
        "SELECT * FROM (VALUES "
#include "sql/catalog/tables/classes.inc"
        ") v (oid, opcmethod, opcname, opcnamespace, opcowner, opcfamily, opcintype, opcdefault, opckeytype)"},
    {"pg_range", .query =
        "SELECT * FROM (VALUES "
#include "sql/catalog/tables/ranges.inc"
        ") v (rngtypid, rngsubtype, rngmultitypid, rngcollation, rngsubopc, rngcanonical, rngsubdiff)"},
    {"pg_tablespace", .query =
        "SELECT * FROM (VALUES (1663::oid, 'pg_default', 10), (1664, 'pg_global', 10)) v (oid, spcname, spcowner)"},
    {"pg_database", .query =
        "SELECT 5::oid AS oid, current_database() AS datname, 10 AS datdba, 6 AS encoding, 'c' AS datlocprovider,"
        " false AS datistemplate, true AS datallowconn, -1 AS datconnlimit, '0' AS datfrozenxid,"
        " '0' AS datminmxid, 1663 AS dattablespace, current_setting('lc_collate') AS datcollate,"
        " current_setting('lc_ctype') AS datctype"},
    {"pg_roles", .query =
        "SELECT oid, pg_get_userbyid(oid) AS rolname,"
        " oid = 10 AND current_setting('is_superuser')::bool AS rolsuper, true AS rolinherit,"
        " false AS rolcreaterole, false AS rolcreatedb, oid = 10 AS rolcanlogin, false AS rolreplication,"
        " -1 AS rolconnlimit, '********' AS rolpassword, false AS rolbypassrls"
        " FROM (VALUES (10::oid), (6171)) v (oid)"},
    {"pg_user", .query =
        "SELECT rolname AS usename, oid AS usesysid, rolcreatedb AS usecreatedb, rolsuper AS usesuper,"
        " rolreplication AS userepl, rolbypassrls AS usebypassrls, rolpassword AS passwd"
        " FROM pg_roles WHERE rolcanlogin"},
    {"pg_tables", .query =
        "SELECT nspname AS schemaname, relname AS tablename, current_user AS tableowner,"
        " relhasindex AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity"
        " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'r'"},
    {"pg_views", .query =
        "SELECT nspname AS schemaname, relname AS viewname, current_user AS viewowner,"
        " pg_get_viewdef(c.oid) AS definition"
        " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'v'"},
    {"pg_indexes", .query =
        "SELECT nspname AS schemaname, t.relname AS tablename, i.relname AS indexname,"
        " pg_get_indexdef(indexrelid) AS indexdef"
        " FROM pg_index JOIN pg_class t ON t.oid = indrelid JOIN pg_class i ON i.oid = indexrelid"
        " JOIN pg_namespace n ON n.oid = t.relnamespace"},

    /* A node has none of these things. */
    {"pg_auth_members"}, {"pg_default_acl"}, {"pg_description"}, {"pg_event_trigger"}, {"pg_extension"},
    {"pg_foreign_data_wrapper"}, {"pg_foreign_server"}, {"pg_foreign_table"}, {"pg_inherits"}, {"pg_matviews"},
    {"pg_partitioned_table"}, {"pg_policies"}, {"pg_policy"}, {"pg_publication"}, {"pg_publication_namespace"},
    {"pg_publication_rel"}, {"pg_publication_tables"}, {"pg_sequence"}, {"pg_sequences"}, {"pg_shdescription"},
    {"pg_statistic_ext"}, {"pg_trigger"},
    {0},
};
/* clang-format on */
