/* The functions that tell about the objects of the catalogs. Most give NULL for an OID that nothing has. */
#include "sql/catalog/definition_text.h"
#include "sql/catalog/object_names.h"
#include "sql/catalog/type_facts.h"
#include "sql/functions/implementation.h"
#include "storage/snapshot.h"

#include <inttypes.h>

static const struct catalog *catalog_of(const struct call *call)
{
    return snapshot_catalog(call->environment->snapshot);
}

static uint32_t oid_argument(const struct call *call)
{
    return (uint32_t)call->args[0].integer;
}

/* Returns 1 with the relation of the first argument, 0 with a NULL result, or -1. */
static int find_relation(const struct call *call, struct catalog_relation *relation, struct value *out)
{
    enum { TABLES_PER_STEP = 32 };
    *out = value_null();
    if (call_charge(call, catalog_table_count(catalog_of(call)) / TABLES_PER_STEP) != 0)
        return -1;
    return relation_by_oid(catalog_of(call), oid_argument(call), relation) &&
           relation_is_granted(call->environment, relation);
}

/* Whether there is a last argument that is a boolean, and it is true. */
static bool wants_pretty(const struct call *call)
{
    size_t last = call->routine->arg_count - 1;
    return call->routine->arg_types[last] == &type_bool && call->args[last].integer;
}

static int format_type(const struct call *call, struct value *out)
{
    if (call->args[0].null)
        return result_value(out, value_null());
    struct buffer name = {0};
    int32_t typmod = (int32_t)call->args[1].integer;
    int found = type_append_name(catalog_of(call), call->environment, oid_argument(call),
                                 call->args[1].null ? NULL : &typmod, &name, call->err);
    if (found == 0)
        buffer_append_string(&name, oid_argument(call) ? "???" : "-");
    return result_built(call, found < 0, &name, out);
}

static int index_definition(const struct call *call, struct value *out)
{
    struct catalog_relation relation;
    int found = find_relation(call, &relation, out);
    if (found <= 0 || !relation.index)
        return found < 0 ? -1 : 0;
    int64_t column = call->routine->arg_count > 1 ? call->args[1].integer : 0;
    struct buffer text = {0};
    int status = 0;
    if (column == 0)
        status = index_append_definition(call, &relation, wants_pretty(call), &text);
    else if (column > 0 && (size_t)column <= relation.index->column_count)
        status = index_append_column(call, &relation, (size_t)column - 1, wants_pretty(call), &text);
    return result_built(call, status, &text, out);
}

static int constraint_definition(const struct call *call, struct value *out)
{
    struct catalog_relation relation;
    int found = find_relation(call, &relation, out);
    if (found <= 0 || !relation_is_constraint(&relation))
        return found < 0 ? -1 : 0;
    struct buffer text = {0};
    constraint_append_definition(&relation, &text);
    return result_buffer(call, &text, out);
}

static int expression_text(const struct call *call, struct value *out)
{
    struct buffer text = {0};
    int found = node_tree_append(call, arg_slice(call, 0), wants_pretty(call), &text);
    return found == 0 ? result_value(out, value_null()) : result_built(call, found < 0, &text, out);
}

static int view_definition(const struct call *call, struct value *out)
{
    struct catalog_relation relation;
    int found = find_relation(call, &relation, out);
    if (found <= 0 || relation.kind != 'v')
        return found < 0 ? -1 : 0;
    return error_set(call->err, "0A000", NULL, "showing the definition of view \"%s\" is not supported",
                     relation.name);
}

static int table_is_visible(const struct call *call, struct value *out)
{
    struct catalog_relation relation;
    int found = find_relation(call, &relation, out);
    return found <= 0
               ? found
               : result_integer(out, relation_is_visible(catalog_of(call), call->environment, &relation));
}

static int type_is_visible(const struct call *call, struct value *out)
{
    const struct type *type = type_by_oid(oid_argument(call));
    if (builtin_facts_of(oid_argument(call)))
        return result_integer(out, true);
    if (!type || !enum_schema(catalog_of(call), type))
        return result_value(out, value_null());
    return result_integer(out, enum_is_visible(catalog_of(call), call->environment, type));
}

/* All collations are in pg_catalog. */
static int collation_is_visible(const struct call *call, struct value *out)
{
    return result_value(out, oid_argument(call) ? value_integer(true) : value_null());
}

static int is_publishable(const struct call *call, struct value *out)
{
    struct catalog_relation relation;
    int found = find_relation(call, &relation, out);
    return found <= 0 ? found : result_integer(out, relation.kind == 'r' && !relation.system);
}

static int user_name(const struct call *call, struct value *out)
{
    const char *name = role_name(call->environment, oid_argument(call));
    if (name)
        return result_slice(out, slice_of_string(name));
    struct buffer text = {0};
    buffer_printf(&text, "unknown (OID=%u)", oid_argument(call));
    return result_buffer(call, &text, out);
}

static int encoding_name(const struct call *call, struct value *out)
{
    enum { UTF8_ENCODING = 6 };
    if (call->args[0].integer != UTF8_ENCODING)
        return error_set(call->err, "0A000", NULL, "encodings other than UTF8 are not supported");
    return result_slice(out, slice_of_string("UTF8"));
}

static int serial_sequence(const struct call *call, struct value *out)
{
    struct catalog_relation relation;
    if (relation_read_name(call->environment, arg_slice(call, 0), &relation, call->err) != 0)
        return -1;
    if (relation.table && rights_check_read(call->environment->rights, relation.table->schema,
                                            relation.table->name, call->err) != 0)
        return -1;
    struct slice name = arg_slice(call, 1);
    for (size_t i = 0; i < relation_column_count(&relation); i++)
        if (slice_equal(slice_of_string(relation_column(&relation, i).name), name))
            return result_value(out, value_null());
    return error_set(call->err, "42703", NULL, "column \"%.*s\" of relation \"%s\" does not exist",
                     (int)name.size, name.data, relation.name);
}

/* Each unit is used up to 10,240 of it, counted before the last half is rounded away from zero. */
static int pretty_size(const struct call *call, struct value *out)
{
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
    enum { MOST = 10240 };
    int64_t size = call->args[0].integer;
    size_t unit = 0;
    if (size <= -MOST || size >= MOST) {
        int64_t halves = size / 512;
        for (unit = 1; unit + 1 < COUNT_OF(units) && (halves <= 1 - 2 * MOST || halves >= 2 * MOST - 1);
             unit++)
            halves /= 1024;
        size = (halves + (halves < 0 ? -1 : 1)) / 2;
    }
    struct buffer text = {0};
    buffer_printf(&text, "%" PRId64 " %s", size, units[unit]);
    return result_buffer(call, &text, out);
}

static int nothing(const struct call *call, struct value *out)
{
    (void)call;
    return result_value(out, value_null());
}

static int never(const struct call *call, struct value *out)
{
    (void)call;
    return result_integer(out, false);
}

const struct implementation catalog_functions[] = {
    {"format_type", "oi", format_type},
    {"pg_get_indexdef", "o*", index_definition},
    {"pg_get_constraintdef", "o*", constraint_definition},
    {"pg_get_expr", "to*", expression_text},
    {"pg_get_viewdef", "o*", view_definition},
    {"pg_table_is_visible", "o", table_is_visible},
    {"pg_type_is_visible", "o", type_is_visible},
    {"pg_collation_is_visible", "o", collation_is_visible},
    {"pg_relation_is_publishable", "o", is_publishable},
    {"pg_get_userbyid", "o", user_name},
    {"pg_encoding_to_char", "i", encoding_name},
    {"pg_get_serial_sequence", "tt", serial_sequence},
    {"pg_size_pretty", "i", pretty_size},
    {"pg_is_in_recovery", "", never},
    /* A node keeps no comments, partitions, statistics objects or triggers. */
    {"obj_description", "o*", nothing},
    {"col_description", "oi", nothing},
    {"shobj_description", "ot", nothing},
    {"pg_get_partkeydef", "o", nothing},
    {"pg_get_statisticsobjdef_columns", "o", nothing},
    {"pg_get_triggerdef", "o*", nothing},
    /* A table has no files to measure. psql's listings ask, so the size is NULL rather than refused. */
    {"pg_table_size", "o", nothing},
    {0},
};
