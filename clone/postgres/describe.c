/* Reads table definitions from PostgreSQL's catalogs, in the snapshot that their rows will be read in. */
#include "clone/postgres/postgres.h"

#include "types/array.h"
#include "types/enum.h"

#include <stdlib.h>

static const char tables_sql[] =
    "SELECT c.oid, n.nspname, c.relname, c.relkind = 'p', (SELECT sum(greatest(reltuples, 0))::bigint"
    " FROM pg_class WHERE oid = c.oid AND relkind = 'r' OR relkind = 'r' AND oid IN"
    " (SELECT relid FROM pg_partition_tree(c.oid))),"
    " coalesce((SELECT max(pg_relation_size(relid)) FROM pg_partition_tree(c.oid)), pg_relation_size(c.oid))"
    " / current_setting('block_size')::int,"
    " coalesce((SELECT sum(pg_table_size(relid)) FROM pg_partition_tree(c.oid)), pg_table_size(c.oid)),"
    " concat_ws(', ', (SELECT 'defaults' FROM pg_attribute WHERE attrelid = c.oid"
    " AND (atthasdef OR attidentity <> '') LIMIT 1),"
    " (SELECT 'foreign keys' FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f' LIMIT 1),"
    " (SELECT 'checks' FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('c', 'x') LIMIT 1),"
    " (SELECT 'triggers' FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal LIMIT 1),"
    " CASE WHEN c.relrowsecurity THEN 'row security' END, CASE WHEN c.relacl IS NOT NULL THEN 'grants' END,"
    " CASE WHEN c.relhassubclass THEN 'partitioning or inheritance' END),"
    " (SELECT datcollate FROM pg_database WHERE datname = current_database()),"
    " (SELECT to_jsonb(d) ->> 'datlocprovider' <> 'c' FROM pg_database d WHERE datname = current_database())"
    " FROM " POSTGRES_USER_TABLES " AND $1::text IN ('', n.nspname) ORDER BY 2, 3";
enum { T_OID, T_SCHEMA, T_NAME, T_PARTITIONED, T_ROWS, T_PAGES, T_BYTES, T_LEFT, T_LOCALE, T_ICU };

/* A domain stands for its base type. */
static const char columns_sql[] =
    "SELECT a.attname, b.oid, b.typmod, a.attnotnull, a.attgenerated <> '', format_type(b.oid, b.typmod),"
    " CASE WHEN e.typtype = 'e' THEN e.oid END, e.typname, e.oid <> t.oid,"
    " CASE WHEN l.collprovider = 'd' THEN d.datcollate WHEN l.collprovider = 'c' THEN l.collcollate END,"
    " CASE WHEN l.collprovider = 'd' AND to_jsonb(d) ->> 'datlocprovider' <> 'c' THEN 'of the database'"
    " WHEN l.collprovider NOT IN ('c', 'd') THEN l.collname END,"
    " CASE WHEN l.collprovider <> 'd' AND l.collnamespace = 'pg_catalog'::regnamespace THEN l.collname END,"
    " (SELECT nspname FROM pg_namespace WHERE oid = e.typnamespace),"
    " CASE WHEN b.oid <> a.atttypid THEN format_type(a.atttypid, NULL) END"
    " FROM pg_attribute a CROSS JOIN LATERAL (WITH RECURSIVE chain(oid, typmod, depth) AS ("
    " SELECT a.atttypid, a.atttypmod, 0 UNION ALL SELECT typbasetype, typtypmod, depth + 1"
    " FROM chain JOIN pg_type USING (oid) WHERE typtype = 'd') SELECT * FROM chain ORDER BY depth DESC LIMIT "
    "1) b"
    " JOIN pg_type t ON t.oid = b.oid"
    " JOIN pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' THEN t.typelem ELSE t.oid END"
    " LEFT JOIN pg_collation l ON l.oid = a.attcollation JOIN pg_database d ON d.datname = current_database()"
    " WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum";
enum {
    C_NAME,
    C_TYPE,
    C_TYPMOD,
    C_NOT_NULL,
    C_GENERATED,
    C_TYPE_TEXT,
    C_ENUM,
    C_ELEMENT_NAME,
    C_IS_ARRAY,
    C_LOCALE,
    C_OWN_ORDER,
    C_COLLATION,
    C_ELEMENT_SCHEMA,
    C_DOMAIN
};

static const char indexes_sql[] =
    "SELECT c.relname, i.indisprimary, i.indisunique, m.amname = 'hash',"
    " m.amname IN ('btree', 'hash') AND i.indexprs IS NULL AND i.indpred IS NULL,"
    " (SELECT string_agg((SELECT count(*) FROM pg_attribute WHERE attrelid = i.indrelid AND attnum > 0"
    " AND attnum < i.indkey[k] AND NOT attisdropped) || ' ' || i.indoption[k], ' ' ORDER BY k)"
    " FROM generate_series(0, i.indnkeyatts - 1) k), i.indnkeyatts,"
    " substr(d.text, strpos(d.text, t.name) + length(t.name) - length('USING ')),"
    " i.indimmediate AND (i.indisreplident AND r.relreplident = 'i' OR i.indisprimary AND r.relreplident <> "
    "'i')"
    " FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am m ON m.oid = c.relam"
    " JOIN pg_class r ON r.oid = i.indrelid, pg_get_indexdef(i.indexrelid) d(text),"
    " concat(' ', i.indrelid::regclass, ' USING ') t(name) WHERE i.indrelid = $1 AND i.indisvalid ORDER BY 1";
enum { I_NAME, I_PRIMARY, I_UNIQUE, I_HASHED, I_PLAIN, I_COLUMNS, I_COUNT, I_TEXT, I_IDENTITY };
enum { INDEX_DESCENDING = 1, INDEX_NULLS_FIRST = 2 };

struct describing {
    struct postgres *postgres;
    PGconn *session;
    struct arena *arena;
    bool out_of_memory;
    struct error *err;
};

static const char *keep(struct describing *d, const PGresult *result, int row, int column)
{
    const char *text = PQgetvalue(result, row, column);
    const char *kept = *text ? arena_string(d->arena, slice_of_string(text)) : NULL;
    d->out_of_memory = d->out_of_memory || (*text && !kept);
    return kept;
}

static int64_t number(const PGresult *result, int row, int column)
{
    return strtoll(PQgetvalue(result, row, column), NULL, 10);
}

static int read_enum(struct describing *d, const PGresult *columns, int row, struct clone_column *column)
{
    PGresult *result =
        session_query(d->session, "SELECT enumlabel FROM pg_enum WHERE enumtypid = $1 ORDER BY enumsortorder",
                      PQgetvalue(columns, row, C_ENUM), d->err);
    if (!result)
        return -1;
    size_t count = (size_t)PQntuples(result);
    struct slice *labels = arena_array(d->arena, count, sizeof *labels);
    for (size_t i = 0; labels && i < count; i++)
        labels[i] = slice_of_string(PQgetvalue(result, (int)i, 0));
    int status =
        labels ? type_enum(PQgetvalue(columns, row, C_ELEMENT_NAME), labels, count, &column->type, d->err)
               : error_no_memory(d->err);
    PQclear(result);
    if (status == 0 && result_is_true(columns, row, C_IS_ARRAY))
        column->type = type_array_of(column->type);
    column->enum_schema = keep(d, columns, row, C_ELEMENT_SCHEMA);
    return status;
}

/* The catalogs' own types, such as regtype, mean nothing in another database. */
static const struct type *portable_type(uint32_t oid)
{
    static const struct type *const portable[] = {
        &type_bool,    &type_int2,  &type_int4,    &type_int8,   &type_float4,    &type_float8,
        &type_numeric, &type_text,  &type_varchar, &type_bpchar, &type_name,      &type_bytea,
        &type_uuid,    &type_date,  &type_time,    &type_timetz, &type_timestamp, &type_timestamptz,
        &type_json,    &type_jsonb, &type_interval};
    for (size_t i = 0; i < COUNT_OF(portable); i++) {
        const struct type *array = type_array_of(portable[i]);
        if (portable[i]->oid == oid || (array && array->oid == oid))
            return portable[i]->oid == oid ? portable[i] : array;
    }
    return NULL;
}

static int read_columns(struct describing *d, const PGresult *result, struct clone_table *table,
                        struct postgres_table *own)
{
    size_t count = table->column_count = (size_t)PQntuples(result);
    const char **types = arena_array(d->arena, 2 * count, sizeof *types);
    if (!types || !(table->columns = arena_array(d->arena, count, sizeof *table->columns)))
        return error_no_memory(d->err);
    own->column_types = types;
    own->column_collations = types + count;
    for (int i = 0; i < (int)count; i++) {
        struct clone_column *column = &table->columns[i];
        *column = (struct clone_column){
            keep(d, result, i, C_NAME), portable_type((uint32_t)number(result, i, C_TYPE)),
            (int32_t)number(result, i, C_TYPMOD), result_is_true(result, i, C_NOT_NULL),
            result_is_true(result, i, C_GENERATED)};
        types[i] = keep(d, result, i, C_TYPE_TEXT);
        types[count + i] = keep(d, result, i, C_COLLATION);
        column->own_order = keep(d, result, i, C_OWN_ORDER);
        column->collation = column->own_order ? NULL : keep(d, result, i, C_LOCALE);
        if (!PQgetisnull(result, i, C_ENUM) && read_enum(d, result, i, column) != 0)
            return -1;
        if (!column->type) {
            column_set_type(column, &type_text, 0, 0, 0);
            column->own_type = types[i];
        }
        if (!PQgetisnull(result, i, C_DOMAIN) && !table->left_behind)
            table->left_behind = "domains";
    }
    return 0;
}

static int read_indexes(struct describing *d, const PGresult *result, struct clone_table *table)
{
    if (!(table->indexes = arena_array(d->arena, (size_t)PQntuples(result), sizeof *table->indexes)))
        return error_no_memory(d->err);
    for (int i = 0; i < PQntuples(result); i++) {
        bool is_key = result_is_true(result, i, d->postgres->by_replica_identity ? I_IDENTITY : I_PRIMARY);
        struct clone_index *index = is_key ? &table->key : &table->indexes[table->index_count++];
        size_t count = result_is_true(result, i, I_PLAIN) ? (size_t)number(result, i, I_COUNT) : 0;
        *index = (struct clone_index){keep(d, result, i, I_NAME),
                                      result_is_true(result, i, I_UNIQUE),
                                      result_is_true(result, i, I_HASHED),
                                      arena_array(d->arena, count, sizeof *index->columns),
                                      count,
                                      keep(d, result, i, I_TEXT)};
        if (!index->columns)
            return error_no_memory(d->err);
        char *at = PQgetvalue(result, i, I_COLUMNS);
        for (size_t k = 0; k < count; k++) {
            size_t column = strtoul(at, &at, 10), flags = strtoul(at, &at, 10);
            index->columns[k] =
                (struct clone_index_column){column, flags & INDEX_DESCENDING, flags & INDEX_NULLS_FIRST};
        }
    }
    return 0;
}

static int read_table(struct describing *d, const PGresult *result, int row, struct clone_table *table)
{
    struct postgres_table *own = arena_alloc(d->arena, sizeof *own);
    if (!own)
        return error_no_memory(d->err);
    *own =
        (struct postgres_table){(uint32_t)number(result, row, T_OID), (uint64_t)number(result, row, T_PAGES),
                                result_is_true(result, row, T_PARTITIONED)};
    *table = (struct clone_table){keep(d, result, row, T_SCHEMA),
                                  keep(d, result, row, T_NAME),
                                  d->postgres->base.methods->kind,
                                  .row_estimate = (uint64_t)number(result, row, T_ROWS),
                                  .byte_estimate = (uint64_t)number(result, row, T_BYTES),
                                  .left_behind = keep(d, result, row, T_LEFT),
                                  .database_locale = keep(d, result, row, T_LOCALE),
                                  .database_uses_icu = result_is_true(result, row, T_ICU),
                                  .own = own};
    const char *oid = PQgetvalue(result, row, T_OID);
    PGresult *columns = session_query(d->session, columns_sql, oid, d->err);
    PGresult *indexes = columns ? session_query(d->session, indexes_sql, oid, d->err) : NULL;
    int status = indexes && read_columns(d, columns, table, own) == 0 ? read_indexes(d, indexes, table) : -1;
    PQclear(columns);
    PQclear(indexes);
    return status == 0 && d->out_of_memory ? error_no_memory(d->err) : status;
}

int postgres_describe(struct endpoint *endpoint, struct clone_tables *tables, struct error *err)
{
    struct postgres *postgres = (struct postgres *)endpoint;
    struct describing d = {postgres, postgres_session(postgres, 0, err), &endpoint->arena, .err = err};
    if (!d.session ||
        (!postgres->snapshot[0] &&
         session_value(d.session,
                       "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT pg_export_snapshot()", NULL,
                       postgres->snapshot, sizeof postgres->snapshot, err) != 0))
        return -1;
    const char *schema = endpoint->location.schema;
    PGresult *result = session_query(d.session, tables_sql, schema ? schema : "", err);
    if (!result)
        return -1;
    tables->count = (size_t)PQntuples(result);
    tables->items = arena_array(d.arena, tables->count, sizeof *tables->items);
    int status = tables->items ? 0 : error_no_memory(err);
    for (size_t i = 0; status == 0 && i < tables->count; i++)
        status = read_table(&d, result, (int)i, &tables->items[i]);
    PQclear(result);
    return status;
}
