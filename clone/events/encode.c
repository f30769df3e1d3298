#include "clone/events/encode.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "clone/endpoint.h"
#include "ingest/format/encodings.h"
#include "types/enum.h"

#include <ctype.h>

#define PLACEHOLDER_TAIL "_debezium_unavailable_value"

const uint8_t value_unchanged[1];

/* What is not listed is a plain string. */
static const struct {
    const struct type *type;
    const char *wire, *meaning;
} wire_forms[] = {
    {&type_bool, "boolean"},
    {&type_int2, "int16"},
    {&type_int4, "int32"},
    {&type_int8, "int64"},
    {&type_float4, "float"},
    {&type_float8, "double"},
    {&type_bytea, "bytes"},
    {&type_uuid, "string", "io.debezium.data.Uuid"},
    {&type_json, "string", "io.debezium.data.Json"},
    {&type_jsonb, "string", "io.debezium.data.Json"},
    {&type_date, "string", "io.debezium.time.IsoDate"},
    {&type_timestamp, "string", "io.debezium.time.IsoTimestamp"},
    {&type_timestamptz, "string", "io.debezium.time.ZonedTimestamp"},
};

/* Every field is optional, since "before" may hold only the key. */
static void append_field_schema(struct buffer *out, const struct clone_column *column)
{
    const char *wire = "string", *meaning = NULL;
    for (size_t i = 0; i < COUNT_OF(wire_forms); i++)
        if (wire_forms[i].type == column->type) {
            wire = wire_forms[i].wire;
            meaning = wire_forms[i].meaning;
        }
    buffer_printf(out, "{\"type\":\"%s\",\"optional\":true", wire);
    if (meaning)
        json_append_text(out, ",\"name\":", meaning);
    json_append_text(out, ",\"field\":", column->name);
    buffer_append_byte(out, '}');
}

/* Of the key's columns, or of all if it is NULL. The object is left open. */
static void append_row_schema(struct buffer *out, const struct clone_table *table,
                              const struct clone_index *key)
{
    buffer_append_string(out, "{\"type\":\"struct\",\"optional\":true,\"fields\":[");
    for (size_t i = 0; i < (key ? key->column_count : table->column_count); i++) {
        buffer_append_string(out, i ? "," : "");
        append_field_schema(out, &table->columns[key ? key->columns[i].column : i]);
    }
    buffer_append_byte(out, ']');
}

#define FIELD(type, name) "{\"type\":\"" type "\",\"optional\":true,\"field\":\"" name "\"}"

static const char *make_value_head(const struct clone_table *table, struct arena *arena, struct error *err)
{
    /* clang-format off */
    static const char rest[] =
        "{\"type\":\"struct\",\"fields\":[" FIELD("string", "connector") "," FIELD("string", "name") ","
        FIELD("string", "schema") "," FIELD("string", "table") "," FIELD("int64", "ts_ms") ","
        FIELD("string", "snapshot") "," FIELD("string", "sequence") "," FIELD("int64", "txId") ","
        FIELD("int64", "lsn") "],\"field\":\"source\"},"
        "{\"type\":\"struct\",\"optional\":true,\"fields\":[" FIELD("string", "id") ","
        FIELD("int64", "total_order") "," FIELD("int64", "data_collection_order") "],\"field\":\"transaction\"},"
        FIELD("string", "op") "," FIELD("int64", "ts_ms") "]},\"payload\":";
    /* clang-format on */
    struct buffer out = {0};
    buffer_append_string(&out, "{\"schema\":{\"type\":\"struct\",\"fields\":[");
    append_row_schema(&out, table, NULL);
    buffer_append_string(&out, ",\"field\":\"before\"},");
    append_row_schema(&out, table, NULL);
    buffer_printf(&out, ",\"field\":\"after\"},%s", rest);
    return buffer_keep(&out, arena, err);
}

int event_form_make(struct event_form *form, const char *prefix, const char *schema, const char *name,
                    const struct clone_table *table, bool with_schemas, struct arena *arena,
                    struct error *err)
{
    struct buffer out = {0};
    json_append_text(&out, ",\"source\":{\"connector\":\"postgresql\",\"name\":", prefix);
    json_append_text(&out, ",\"schema\":", schema);
    json_append_text(&out, ",\"table\":", name);
    *form = (struct event_form){table, buffer_keep(&out, arena, err)};
    if (!form->source_head || !table)
        return form->source_head ? 0 : -1;
    if (!(form->member_heads = arena_array(arena, table->column_count, sizeof *form->member_heads)))
        return error_no_memory(err);
    for (size_t i = 0; i < table->column_count; i++) {
        json_append_text(&out, "", table->columns[i].name);
        buffer_append_byte(&out, ':');
        if (!(form->member_heads[i] = buffer_keep(&out, arena, err)))
            return -1;
    }
    if (!with_schemas)
        return 0;
    buffer_append_string(&out, "{\"schema\":");
    append_row_schema(&out, table, &table->key);
    buffer_append_string(&out, "},\"payload\":");
    form->key_head = buffer_keep(&out, arena, err);
    return form->key_head && (form->value_head = make_value_head(table, arena, err)) ? 0 : -1;
}

static bool take_suffix(struct slice *text, const char *suffix)
{
    size_t size = strlen(suffix);
    bool found = text->size >= size && memcmp(text->data + text->size - size, suffix, size) == 0;
    text->size -= found ? size : 0;
    return found;
}

/* ISO 8601 as Java has it: 1 BC is the year 0, and a year of five digits has a sign. */
static void append_moment(struct buffer *out, struct slice text)
{
    bool before_christ = take_suffix(&text, " BC");
    take_suffix(&text, "+00");
    uint64_t year;
    if (!origin_take_number(&text, &year)) {
        json_append_string(out, text);
        return;
    }
    year -= before_christ;
    buffer_append_string(out, before_christ && year > 0 ? "\"-" : year > 9999 ? "\"+" : "\"");
    json_append_number(out, year < 10 ? "000" : year < 100 ? "00" : year < 1000 ? "0" : "", year);
    size_t start = out->size;
    buffer_append(out, text.data, text.size);
    uint8_t *space = out->failed ? NULL : memchr(out->data + start, ' ', text.size);
    if (space)
        *space = 'T';
    buffer_append_string(out, "Z\"");
}

static void append_bytes(struct buffer *out, struct slice text)
{
    struct arena arena = {0};
    struct slice bytes;
    struct error ignored;
    buffer_append_byte(out, '"');
    if (text.size >= 2 && bytes_from_hex(slice_after(text, 2), &arena, &bytes, &ignored) == 0)
        base64_append(bytes, out);
    else
        out->failed = true;
    buffer_append_byte(out, '"');
    arena_free(&arena);
}

/* A node knows the placeholder by how it is written, so a true value that looks like it gets an escape. */
static void disguise_placeholder(struct buffer *out, size_t start)
{
    enum { LONGEST_BYTES = 128 };
    char text[LONGEST_BYTES];
    size_t size = out->size - start;
    if (out->failed || size < sizeof PLACEHOLDER_TAIL || size >= sizeof text)
        return;
    const char *written = (const char *)out->data + start + 1;
    if (!strncmp(written, "__de", 4) || !strncmp(written, "X19k", 4) || !strncmp(written, "5f5f", 4) ||
        !strncmp(written, "{\\\"__de", 7)) {
        memcpy(text, written, size - 1);
        out->size = start + 1;
        buffer_printf(out, "\\u%04x%.*s", text[0], (int)size - 2, text + 1);
    }
}

static void append_value(struct buffer *out, const struct type *type, struct slice text)
{
    size_t start = out->size;
    enum key_family family = type->family;
    if (value_is_absent(text)) {
        buffer_append_string(out, "null");
    } else if (text.data == value_unchanged && family == KEY_BYTEA) {
        buffer_append_byte(out, '"');
        base64_append(slice_of_string("_" PLACEHOLDER_TAIL), out);
        buffer_append_byte(out, '"');
    } else if (text.data == value_unchanged) {
        buffer_append_string(out, "\"_" PLACEHOLDER_TAIL "\"");
    } else if (family == KEY_BOOL) {
        buffer_append_string(out, text.data[0] == 't' ? "true" : "false");
    } else if ((family == KEY_INTEGER || family == KEY_FLOAT) && isdigit(text.data[text.size - 1])) {
        buffer_append(out, text.data, text.size);
    } else if (family == KEY_DATE || family == KEY_TIMESTAMP || family == KEY_TIMESTAMPTZ) {
        append_moment(out, text);
    } else {
        (family == KEY_BYTEA ? append_bytes : json_append_string)(out, text);
        disguise_placeholder(out, start);
    }
}

static void append_row(struct buffer *out, const struct event_form *form, const struct slice *values,
                       bool key_only)
{
    const struct clone_table *table = form->table;
    buffer_append_string(out, values ? "{" : "null");
    for (size_t i = 0; values && i < (key_only ? table->key.column_count : table->column_count); i++) {
        size_t column = key_only ? table->key.columns[i].column : i;
        buffer_append(out, ",", i > 0);
        buffer_append_string(out, form->member_heads[column]);
        append_value(out, table->columns[column].type, values[column]);
    }
    buffer_append(out, "}", values != NULL);
}

static void append_index(struct buffer *out, const struct clone_index *index)
{
    json_append_text(out, "{\"name\":", index->name);
    json_append_number(out, ",\"unique\":", index->unique);
    json_append_number(out, ",\"hashed\":", index->hashed);
    buffer_append_string(out, ",\"columns\":[");
    for (size_t i = 0; i < index->column_count; i++)
        buffer_printf(out, "%s[%zu,%d,%d]", i ? "," : "", index->columns[i].column,
                      index->columns[i].descending, index->columns[i].nulls_first);
    buffer_append_string(out, "]}");
}

static void append_column(struct buffer *out, const struct clone_column *column)
{
    const struct type *element = column_element(column);
    json_append_text(out, "{\"name\":", column->name);
    json_append_text(out, ",\"type\":", element->name);
    json_append_text(out, ",\"collation\":", column->collation);
    buffer_printf(out, ",\"array\":%d,\"modifier\":%d,\"not_null\":%d", element != column->type,
                  column->typmod, column->not_null);
    if (element->family == KEY_ENUM) {
        size_t count;
        const struct slice *labels = enum_labels(element, &count);
        buffer_append_string(out, ",\"labels\":[");
        for (size_t i = 0; i < count; i++) {
            buffer_append(out, ",", i > 0);
            json_append_string(out, labels[i]);
        }
        buffer_append_byte(out, ']');
    }
    buffer_append_byte(out, '}');
}

/* For ingest/discovery/announcement.h. */
static void append_definition(struct buffer *out, const struct clone_table *table)
{
    json_append_number(out, ",\"definition\":{\"version\":", ANNOUNCEMENT_VERSION);
    buffer_append_string(out, ",\"columns\":[");
    for (size_t i = 0; i < table->column_count; i++) {
        buffer_append(out, ",", i > 0);
        append_column(out, &table->columns[i]);
    }
    buffer_append_string(out, "],\"indexes\":[");
    append_index(out, &table->key);
    for (size_t i = 0; i < table->index_count; i++)
        if (table->indexes[i].column_count > 0) {
            buffer_append_byte(out, ',');
            append_index(out, &table->indexes[i]);
        }
    buffer_append_string(out, "]}");
}

static void append_source(struct buffer *out, const struct event_form *form, const struct event_facts *facts)
{
    buffer_append_string(out, form->source_head);
    json_append_text(out, ",\"ectype\":", clone_part_names[facts->part]);
    json_append_number(out, ",\"ts_ms\":", facts->time_ms);
    json_append_number(out, ",\"lsn\":", facts->lsn);
    if (facts->part == CLONE_CLOSING)
        json_append_number(out, ",\"rows\":", facts->row_count);
    if (facts->part == CLONE_OPENING || facts->part == CLONE_CLOSING || facts->op == 'r')
        json_append_text(out, ",\"snapshot\":",
                         facts->op == 'r'               ? "true"
                         : facts->part == CLONE_OPENING ? "first"
                                                        : "last");
    if (facts->transaction) {
        json_append_number(out, ",\"txId\":", facts->transaction);
        json_append_number(out, ",\"commit_start\":", facts->commit);
        json_append_number(out, ",\"sequence\":\"[\\\"", facts->previous_commit);
        json_append_number(out, "\\\",\\\"", facts->lsn);
        json_append_number(out, "\\\"]\"},\"transaction\":{\"id\":\"", facts->transaction);
        json_append_number(out, ":", facts->lsn);
        json_append_number(out, "\",\"total_order\":", facts->order);
        json_append_number(out, ",\"data_collection_order\":", facts->table_order);
    }
    buffer_append_byte(out, '}');
}

int event_encode(const struct event_form *form, const struct event_facts *facts, struct buffer *key,
                 struct buffer *value, struct error *err)
{
    const struct slice *keyed = facts->after ? facts->after : facts->before;
    buffer_clear(key);
    buffer_clear(value);
    /* Without a schema the key would tell a node nothing that the value does not. */
    if (keyed && form->key_head && form->table->key.column_count > 0) {
        buffer_append_string(key, form->key_head);
        append_row(key, form, keyed, true);
        buffer_append_byte(key, '}');
    }
    buffer_append_string(value, form->value_head ? form->value_head : "");
    buffer_append_string(value, "{\"before\":");
    append_row(value, form, facts->before, facts->before_is_key);
    buffer_append_string(value, ",\"after\":");
    append_row(value, form, facts->after, false);
    append_source(value, form, facts);
    if (facts->part == CLONE_OPENING)
        append_definition(value, form->table);
    buffer_append_string(value, ",\"op\":\"");
    buffer_append_byte(value, (uint8_t)facts->op);
    json_append_number(value, "\",\"ts_ms\":", (uint64_t)clock_wall_us() / 1000);
    buffer_append_string(value, form->value_head ? "}}" : "}");
    return key->failed || value->failed ? error_no_memory(err) : 0;
}

static void read_place(struct json *json, struct event_facts *facts)
{
    struct json_value name;
    for (bool entered = json_enter(json, JSON_OBJECT); entered && json_next_member(json, &name);) {
        if (json_is(&name, "payload") || json_is(&name, "source") || json_is(&name, "transaction")) {
            read_place(json, facts);
            continue;
        }
        struct json_value value = json_read(json);
        if (json_is(&name, "ectype"))
            facts->part = clone_part_of(&value);
        else if (json_is(&name, "commit_start"))
            facts->commit = origin_number(&value);
        else if (json_is(&name, "data_collection_order"))
            facts->table_order = origin_number(&value);
    }
}

struct event_facts event_read_place(struct slice value)
{
    struct event_facts facts = {0};
    struct json json = json_of(value);
    if (value.size > 0)
        read_place(&json, &facts);
    return facts;
}
