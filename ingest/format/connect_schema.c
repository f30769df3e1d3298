#include "ingest/format/connect_schema.h"

#include <strings.h>
#include <xxhash.h>

static const struct {
    const char *name; /* a final "*" stands for anything, such as a precision */
    enum meaning meaning;
    enum time_unit unit;
} logical_types[] = {
    {"org.apache.kafka.connect.data.Decimal", MEANS_DECIMAL},
    {"org.apache.kafka.connect.data.Date", MEANS_DATE},
    {"org.apache.kafka.connect.data.Time", MEANS_TIME, UNIT_MS},
    {"org.apache.kafka.connect.data.Timestamp", MEANS_TIMESTAMP, UNIT_MS},
    {"io.debezium.data.VariableScaleDecimal", MEANS_VARIABLE_DECIMAL},
    {"io.debezium.data.Bits", MEANS_BITS},
    {"io.debezium.data.Enum", MEANS_ENUM},
    {"io.debezium.data.Json", MEANS_JSON},
    {"io.debezium.data.Uuid", MEANS_UUID},
    {"io.debezium.data.geometry.Point", MEANS_POINT},
    {"io.debezium.time.Date", MEANS_DATE},
    {"io.debezium.time.IsoDate", MEANS_DATE},
    {"io.debezium.time.StructuredDate*", MEANS_DATE},
    {"io.debezium.time.Timestamp", MEANS_TIMESTAMP, UNIT_MS},
    {"io.debezium.time.MicroTimestamp", MEANS_TIMESTAMP, UNIT_US},
    {"io.debezium.time.NanoTimestamp", MEANS_TIMESTAMP, UNIT_NS},
    {"io.debezium.time.IsoTimestamp", MEANS_TIMESTAMP},
    {"io.debezium.time.StructuredTimestamp*", MEANS_TIMESTAMP},
    {"io.debezium.time.ZonedTimestamp", MEANS_TIMESTAMPTZ},
    {"io.debezium.time.StructuredZonedTimestamp*", MEANS_TIMESTAMPTZ},
    {"io.debezium.time.Time", MEANS_TIME, UNIT_MS},
    {"io.debezium.time.MicroTime", MEANS_TIME, UNIT_US},
    {"io.debezium.time.NanoTime", MEANS_TIME, UNIT_NS},
    {"io.debezium.time.IsoTime", MEANS_TIME},
    {"io.debezium.time.StructuredTime*", MEANS_TIME},
    {"io.debezium.time.ZonedTime", MEANS_TIMETZ},
    {"io.debezium.time.StructuredZonedTime*", MEANS_TIMETZ},
    {"io.debezium.time.MicroDuration", MEANS_INTERVAL, UNIT_US},
    {"io.debezium.time.NanoDuration", MEANS_INTERVAL, UNIT_NS},
    {"io.debezium.time.Interval", MEANS_INTERVAL},
    {"io.debezium.time.StructuredDuration*", MEANS_INTERVAL},
    {"io.debezium.time.Year", MEANS_YEAR},
};

void schema_set_meaning(struct connect_schema *schema, struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(logical_types); i++) {
        struct slice known = slice_of_string(logical_types[i].name), given = name;
        if (known.data[known.size - 1] == '*' && --known.size < given.size)
            given.size = known.size;
        if (slice_equal(known, given)) {
            schema->meaning = logical_types[i].meaning;
            schema->unit = logical_types[i].unit;
            return;
        }
    }
}

enum wire_type schema_wire_type(const struct json_value *name)
{
    static const struct {
        const char *name;
        enum wire_type wire;
    } types[] = {
        {"boolean", WIRE_BOOL},    {"int8", WIRE_INT16},     {"int16", WIRE_INT16},
        {"int32", WIRE_INT32},     {"int64", WIRE_INT64},    {"float", WIRE_FLOAT32},
        {"float32", WIRE_FLOAT32}, {"double", WIRE_FLOAT64}, {"float64", WIRE_FLOAT64},
        {"string", WIRE_STRING},   {"bytes", WIRE_BYTES},    {"array", WIRE_ARRAY},
        {"map", WIRE_MAP},         {"struct", WIRE_STRUCT},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (json_is(name, types[i].name))
            return types[i].wire;
    return WIRE_UNKNOWN;
}

/* Parameters are strings, though they hold numbers. */
static bool read_number(const struct json_value *value, int32_t *number)
{
    struct json inner = json_of(value->text);
    struct json_value digits = json_read(&inner);
    int64_t integer;
    if (!json_integer(&digits, &integer) || inner.at != inner.end || integer < INT32_MIN ||
        integer > INT32_MAX)
        return false;
    *number = (int32_t)integer;
    return true;
}

int schema_set_parameter(struct connect_schema *schema, const struct json_value *name,
                         const struct json_value *value, struct arena *arena, struct error *err)
{
    if (json_is(name, "scale"))
        schema->has_scale =
            read_number(value, &schema->scale) && schema->scale >= INT16_MIN && schema->scale <= INT16_MAX;
    else if (json_is(name, "connect.decimal.precision") || json_is(name, "precision") ||
             json_is(name, "length"))
        read_number(value, &schema->length);
    else if (json_is(name, "__debezium.source.column.length"))
        read_number(value, &schema->source_length);
    else if (json_is(name, "__debezium.source.column.scale"))
        read_number(value, &schema->source_scale);
    else if (json_is(name, "__debezium.source.column.type"))
        return json_string(value, arena, &schema->source_type, err);
    else if (json_is(name, "allowed"))
        return json_string(value, arena, &schema->labels, err);
    return 0;
}

int schema_read_parameters(struct connect_schema *schema, struct json *json, struct arena *arena,
                           struct error *err)
{
    struct json_value name;
    for (bool entered = json_enter(json, JSON_OBJECT); entered && json_next_member(json, &name);) {
        struct json_value value = json_read(json);
        if (schema_set_parameter(schema, &name, &value, arena, err) != 0)
            return -1;
    }
    return 0;
}

static int parse_schema(struct json *json, struct arena *arena, struct connect_schema *schema,
                        struct error *err);

static int parse_members(struct json *json, struct arena *arena, struct connect_schema *schema,
                         struct error *err)
{
    struct json counting = *json;
    size_t count = 0;
    if (!json_enter(json, JSON_ARRAY))
        return 0;
    for (json_enter(&counting, JSON_ARRAY); json_next_element(&counting); count++)
        json_read(&counting);
    if (count > RECORD_MAX_FIELDS)
        return error_set(err, "54011", NULL, "the schema has more than %d fields", RECORD_MAX_FIELDS);
    schema->members = arena_array(arena, count, sizeof *schema->members);
    if (!schema->members)
        return error_no_memory(err);
    for (schema->member_count = 0; json_next_element(json); schema->member_count++)
        if (parse_schema(json, arena, &schema->members[schema->member_count], err) != 0)
            return -1;
    return 0;
}

static int parse_items(struct json *json, struct arena *arena, struct connect_schema *schema,
                       struct error *err)
{
    struct connect_schema *items = arena_alloc(arena, sizeof *items);
    schema->items = items;
    return items ? parse_schema(json, arena, items, err) : error_no_memory(err);
}

/* The text is known to be well formed, and so its depth is bounded. */
static int parse_schema(struct json *json, struct arena *arena, struct connect_schema *schema,
                        struct error *err)
{
    struct json_value member, field_name = {0};
    *schema = (struct connect_schema){.optional = true};
    if (!json_enter(json, JSON_OBJECT))
        return error_set(err, "22P02", NULL, "a field's schema is not an object");
    while (json_next_member(json, &member)) {
        int (*parse)(struct json *, struct arena *, struct connect_schema *, struct error *) =
            json_is(&member, "fields")  ? parse_members
            : json_is(&member, "items") ? parse_items
                                        : NULL;
        if (parse || json_is(&member, "parameters")) {
            if ((parse ? parse(json, arena, schema, err)
                       : schema_read_parameters(schema, json, arena, err)) != 0)
                return -1;
            continue;
        }
        struct json_value value = json_read(json);
        if (json_is(&member, "type"))
            schema->wire = schema_wire_type(&value);
        else if (json_is(&member, "name"))
            schema_set_meaning(schema, value.text);
        else if (json_is(&member, "field"))
            field_name = value;
        else if (json_is(&member, "optional"))
            schema->optional = !slice_equal(value.text, slice_of_string("false"));
        else if (json_is(&member, "default") && value.kind != JSON_NULL)
            schema->default_value = value;
    }
    if (schema->meaning == MEANS_DECIMAL && !schema->has_scale)
        return error_set(err, "22P02", NULL, "the schema of a decimal has no valid scale");
    return json_string(&field_name, arena, &schema->name, err);
}

void schema_cache_free(struct schema_cache *cache)
{
    for (size_t i = 0; i < SCHEMA_CACHE_ENTRIES; i++)
        arena_free(&cache->entries[i].arena);
}

int schema_cache_read(struct schema_cache *cache, struct json *json, const struct connect_schema **schema,
                      struct error *err)
{
    for (size_t i = 0; i < SCHEMA_CACHE_ENTRIES; i++) {
        *schema = &cache->entries[i].schema;
        if (cache->entries[i].text.size && json_skip_known(json, cache->entries[i].text))
            return 0;
    }
    struct slice text = json_read(json).text;
    if (json->problem)
        return json_finish(json, err);
    if (text.size > SCHEMA_MAX_BYTES)
        return error_set(err, "54000", NULL, "the schema is larger than %d bytes", SCHEMA_MAX_BYTES);

    struct cached_schema *entry = &cache->entries[cache->next_victim++ % SCHEMA_CACHE_ENTRIES];
    entry->text.size = 0;
    arena_reset(&entry->arena);
    text.data = arena_copy(&entry->arena, text.data, text.size);
    if (!text.data)
        return error_no_memory(err);
    struct json copy = json_of(text);
    if (parse_schema(&copy, &entry->arena, &entry->schema, err) != 0)
        return -1;
    entry->text = text;
    entry->schema.hash = XXH3_64bits(text.data, text.size) | 1;
    *schema = &entry->schema;
    return 0;
}

const struct connect_schema *schema_member(const struct connect_schema *schema, struct slice name,
                                           size_t guess)
{
    if (!schema)
        return NULL;
    if (guess < schema->member_count && slice_equal(schema->members[guess].name, name))
        return &schema->members[guess];
    for (size_t i = 0; i < schema->member_count; i++)
        if (slice_equal(schema->members[i].name, name))
            return &schema->members[i];
    return NULL;
}

bool schema_source_is(const struct connect_schema *schema, const char *type)
{
    size_t size = strlen(type);
    return schema->source_type.size == size &&
           strncasecmp((const char *)schema->source_type.data, type, size) == 0;
}

bool schema_is_unsigned_bigint(const struct connect_schema *schema)
{
    return schema->source_type.size > 0 && schema->wire == WIRE_INT64 &&
           (schema_source_is(schema, "BIGINT UNSIGNED") ||
            schema_source_is(schema, "BIGINT UNSIGNED ZEROFILL"));
}

bool schema_is_varying_bits(const struct connect_schema *schema)
{
    return schema->length <= 0 || schema->length > BITS_MAX_LENGTH || schema_source_is(schema, "VARBIT");
}
