#include "ingest/format/derive.h"

#include "ingest/format/convert.h"
#include "ingest/format/formats.h"
#include "types/array.h"

enum { UNSIGNED_BIGINT_DIGITS = 20 };

/* One column in the making. An array's `source` is that of the whole column, and `schema` that of its items.
 */
struct deriving {
    const struct connect_schema *schema;
    struct connect_schema source;
    enum connector connector;
    struct column *column;
    struct arena *arena;
    struct error *err;
};

static bool source_is_any(const struct deriving *d, const char *const *types)
{
    for (; *types; types++)
        if (schema_source_is(&d->source, *types))
            return true;
    return false;
}

#define SOURCE_IS(d, ...) source_is_any(d, (const char *const[]){__VA_ARGS__, NULL})

/* Modifiers that the type cannot take are left out: the values fit the bare type all the same. */
static const struct type *with_modifiers(const struct deriving *d, const struct type *type, int32_t first,
                                         int32_t second, size_t count)
{
    struct error ignored;
    if (type_make_typmod(type, (int32_t[]){first, second}, count, &d->column->typmod, &ignored) != 0)
        d->column->typmod = NO_TYPMOD;
    return type;
}

static const struct type *type_of_string(const struct deriving *d)
{
    bool from_postgresql = d->connector == CONNECTOR_POSTGRESQL;
    if (from_postgresql && SOURCE_IS(d, "BPCHAR"))
        return with_modifiers(d, &type_bpchar, d->source.source_length, 0, 1);
    if (SOURCE_IS(d, "VARCHAR") || (!from_postgresql && SOURCE_IS(d, "CHAR", "NCHAR", "NVARCHAR")))
        return with_modifiers(d, &type_varchar, d->source.source_length, 0, 1);
    return &type_text;
}

static const struct type *type_of_wire(const struct deriving *d)
{
    enum wire_type wire = d->schema->wire;
    if ((wire == WIRE_STRING || wire == WIRE_FLOAT64) &&
        SOURCE_IS(d, "NUMERIC", "DECIMAL", "DECIMAL UNSIGNED", "NUMERIC UNSIGNED"))
        return with_modifiers(d, &type_numeric, d->source.source_length, d->source.source_scale, 2);
    switch (wire) {
    case WIRE_BOOL:
        return d->connector == CONNECTOR_POSTGRESQL && schema_source_is(d->schema, "BIT") ? &type_text
                                                                                          : &type_bool;
    case WIRE_INT16:
        return &type_int2;
    case WIRE_INT32:
        return &type_int4;
    case WIRE_INT64:
        return schema_is_unsigned_bigint(d->schema)
                   ? with_modifiers(d, &type_numeric, UNSIGNED_BIGINT_DIGITS, 0, 2)
                   : &type_int8;
    case WIRE_FLOAT32:
        return &type_float4;
    case WIRE_FLOAT64:
        return &type_float8;
    case WIRE_STRING:
        return type_of_string(d);
    case WIRE_BYTES:
        return &type_bytea;
    case WIRE_UNKNOWN:
        return NULL;
    default:
        return &type_jsonb;
    }
}

static const struct type *type_of_meaning(const struct deriving *d)
{
    const struct connect_schema *schema = d->schema;
    switch (schema->meaning) {
    case MEANS_DECIMAL:
        return with_modifiers(d, &type_numeric, schema->length, schema->scale, 2);
    case MEANS_VARIABLE_DECIMAL:
        return &type_numeric;
    case MEANS_BITS:
        return schema_is_varying_bits(schema) ? &type_bytea : &type_text;
    case MEANS_ENUM:
        return &type_text;
    case MEANS_JSON: /* Only json keeps the text of PostgreSQL's json, and it prints jsonb's rightly too. */
        return d->connector == CONNECTOR_MYSQL || SOURCE_IS(d, "JSONB", "HSTORE") ? &type_jsonb : &type_json;
    case MEANS_UUID:
        return &type_uuid;
    case MEANS_POINT:
        return d->connector == CONNECTOR_MYSQL ? &type_jsonb : &type_text;
    case MEANS_DATE:
        return &type_date;
    case MEANS_TIME: /* MySQL's runs from -838 to 838 hours. */
        return d->connector == CONNECTOR_MYSQL ? &type_interval : &type_time;
    case MEANS_TIMETZ:
        return &type_timetz;
    case MEANS_TIMESTAMP:
        return &type_timestamp;
    case MEANS_TIMESTAMPTZ:
        return &type_timestamptz;
    case MEANS_INTERVAL:
        return &type_interval;
    default:
        return type_of_wire(d);
    }
}

/* MySQL's connector writes a comma in a label as "\,". */
static int read_labels(const struct deriving *d, struct derived_enum *derived)
{
    struct slice list = d->schema->labels;
    char *text = arena_alloc(d->arena, list.size + 1);
    const char **labels = arena_array(d->arena, list.size + 1, sizeof *labels);
    if (!text || !labels)
        return error_no_memory(d->err);
    if (text_check(list, d->err) != 0 || text_check(d->source.source_type, d->err) != 0)
        return -1;
    labels[derived->label_count++] = text;
    for (size_t i = 0; i < list.size; i++) {
        bool escaped = d->connector == CONNECTOR_MYSQL && list.data[i] == '\\' && i + 1 < list.size &&
                       list.data[i + 1] == ',';
        i += escaped;
        bool ends = list.data[i] == ',' && !escaped;
        *text++ = (char)(ends ? 0 : list.data[i]);
        if (ends)
            labels[derived->label_count++] = text;
    }
    *text = '\0';
    derived->labels = labels;
    if (d->connector != CONNECTOR_POSTGRESQL || d->source.source_type.size == 0)
        return 0;
    char *name = arena_string(d->arena, d->source.source_type);
    if (!name)
        return error_no_memory(d->err);
    for (char *at = name; *at; at++) /* The connector has made it upper case. */
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at + ('a' - 'A') : *at);
    derived->name = name;
    return 0;
}

/* For a default that is a function, such as now() or nextval(), Debezium gives the type's zero. Only
 * PostgreSQL's connector does so for other types than times. */
static bool may_stand_for_function(const struct deriving *d, const char *text)
{
    static const char *const zeros[] = {"", "f", "{}", "00000000-0000-0000-0000-000000000000"};
    if (strncmp(text, "1970-01-01", 10) == 0 || strncmp(text, "00:00:00", 8) == 0)
        return true;
    if (d->connector == CONNECTOR_MYSQL)
        return false;
    for (size_t i = 0; i < COUNT_OF(zeros); i++)
        if (strcmp(text, zeros[i]) == 0)
            return true;
    return text[strspn(text, "0.")] == '\0';
}

static int read_default(const struct deriving *d, const struct connect_schema *schema)
{
    struct column *column = d->column;
    struct field field = {schema->name, schema->default_value, schema};
    struct reading reading = {.connector = d->connector};
    struct value value;
    struct error cause;
    column->has_default = schema->default_value.kind != JSON_NONE;
    if (!column->has_default)
        return 0;
    if (convert_field(&field, column, &reading, d->arena, &value, &cause) != 0)
        return error_is(&cause, "53200") ? error_no_memory(d->err) : 0;
    struct buffer text = {0};
    value_to_text(column->type, &value, &format_default, &text);
    const char *kept = buffer_keep(&text, d->arena, d->err);
    if (!kept)
        return -1;
    column->default_text = may_stand_for_function(d, kept) ? NULL : kept;
    return 0;
}

static int read_name(const struct deriving *d, struct slice name)
{
    if (text_check(name, d->err) != 0)
        return -1;
    if (name.size == 0 || name.size > NAME_MAX_BYTES)
        return error_set(d->err, "42622", "Declare the table by hand, without that column.",
                         "the name of field \"%.*s\" does not have 1 to %d bytes", (int)name.size,
                         name.size ? (const char *)name.data : "", NAME_MAX_BYTES);
    d->column->name = arena_string(d->arena, name);
    return d->column->name ? 0 : error_no_memory(d->err);
}

static int derive_column(struct deriving *d, struct derived_enum *derived)
{
    const struct connect_schema *whole = d->schema;
    struct column *column = d->column;
    *column = (struct column){.typmod = NO_TYPMOD, .not_null = !whole->optional};
    if (read_name(d, whole->name) != 0)
        return -1;
    d->source = *whole;
    bool is_array = whole->wire == WIRE_ARRAY && whole->items;
    while (d->schema->wire == WIRE_ARRAY && d->schema->items)
        d->schema = d->schema->items;
    struct slice *source_type = &d->source.source_type;
    if (is_array && source_type->size > 0 && source_type->data[0] == '_')
        *source_type = slice_of(source_type->data + 1, source_type->size - 1);
    column->type = type_of_meaning(d);
    if (column->type && is_array)
        column->type = type_array_of(column->type);
    if (!column->type)
        return error_set(d->err, "0A000", "Declare the table by hand.",
                         "the schema gives field \"%s\" no known type", column->name);
    if (d->schema->meaning == MEANS_ENUM && d->schema->labels.size > 0 && read_labels(d, derived) != 0)
        return -1;
    return read_default(d, whole);
}

static int derive_key(const struct record *key, const struct connect_schema *row, struct arena *arena,
                      struct derived_table *table, struct error *err)
{
    if (key->count > KEY_MAX_COLUMNS)
        return error_set(err, "54011", NULL, "the key has more than %d fields", KEY_MAX_COLUMNS);
    table->key = arena_array(arena, key->count, sizeof *table->key);
    if (!table->key)
        return error_no_memory(err);
    for (; table->key_count < key->count; table->key_count++) {
        const struct connect_schema *member = schema_member(row, key->fields[table->key_count].name, 0);
        if (!member)
            return error_set(err, "42703", "Declare the table by hand.",
                             "the key has a field that the row lacks");
        size_t column = (size_t)(member - row->members);
        table->key[table->key_count].column = (uint16_t)column;
        table->columns[column].not_null = true;
    }
    return 0;
}

int derive_table(struct decoder *decoder, struct slice key, const struct event *event, struct arena *arena,
                 struct derived_table *table, struct error *err)
{
    const struct connect_schema *row = event->row_schema;
    if (!row)
        return error_set(err, "22023", "Set schemas.enable=true on the converter, or declare the table.",
                         "the event has no schema");
    if (row->member_count > TABLE_MAX_COLUMNS)
        return error_set(err, "54011", NULL, "tables can have at most %d columns", TABLE_MAX_COLUMNS);
    *table = (struct derived_table){arena_array(arena, row->member_count, sizeof *table->columns),
                                    arena_array(arena, row->member_count, sizeof *table->enums),
                                    row->member_count};
    if (!table->columns || !table->enums)
        return error_no_memory(err);
    for (size_t i = 0; i < row->member_count; i++) {
        struct deriving d = {&row->members[i],   {{0}}, event->origin.connector,
                             &table->columns[i], arena, err};
        if (derive_column(&d, &table->enums[i]) != 0)
            return -1;
        if (schema_member(row, row->members[i].name, 0) != &row->members[i])
            return error_set(err, "42701", NULL, "the schema has field \"%s\" twice", table->columns[i].name);
    }
    struct event keyed = *event;
    if (key.size > 0 && !keyed.key.present && decoder_read_key(decoder, key, &keyed, err) != 0)
        return -1;
    if (key.size > 0 && !keyed.key.present &&
        (keyed.bare_key.value.kind != JSON_NONE || !message_is_json(key)))
        return error_set(err, "22023", "Declare the table by hand.",
                         "the message's key does not name its columns");
    return derive_key(&keyed.key, row, arena, table, err);
}
