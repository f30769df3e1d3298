#include "ingest/format/connect_schema.h"

#include <xxhash.h>

static const struct {
    const char *name;
    enum wire_type wire;
} logical_types[] = {
    {"org.apache.kafka.connect.data.Decimal", WIRE_DECIMAL},
    {"org.apache.kafka.connect.data.Date", WIRE_DAYS},
    {"org.apache.kafka.connect.data.Timestamp", WIRE_MILLISECONDS},
    {"io.debezium.time.Date", WIRE_DAYS},
    {"io.debezium.time.Timestamp", WIRE_MILLISECONDS},
    {"io.debezium.time.MicroTimestamp", WIRE_MICROSECONDS},
    {"io.debezium.time.NanoTimestamp", WIRE_NANOSECONDS},
};

static enum wire_type wire_of(const struct json_value *type, const struct json_value *name)
{
    for (size_t i = 0; i < COUNT_OF(logical_types); i++)
        if (json_is(name, logical_types[i].name))
            return logical_types[i].wire;
    if (json_is(type, "bytes"))
        return WIRE_BYTES;
    return name->kind == JSON_STRING ? WIRE_OTHER : WIRE_PLAIN;
}

/* Parameters are strings, though they hold numbers. */
static bool read_scale(struct json *json, int32_t *scale)
{
    bool found = false;
    struct json_value name;
    if (!json_enter(json, JSON_OBJECT))
        return false;
    while (json_next_member(json, &name)) {
        struct json inner = json_of(json_read(json).text);
        struct json_value number = json_read(&inner);
        int64_t integer;
        if (json_is(&name, "scale") && json_integer(&number, &integer) && inner.at == inner.end &&
            integer >= INT16_MIN && integer <= INT16_MAX) {
            *scale = (int32_t)integer;
            found = true;
        }
    }
    return found;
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

/* The text is known to be well formed, and so its depth is bounded. */
static int parse_schema(struct json *json, struct arena *arena, struct connect_schema *schema,
                        struct error *err)
{
    struct json_value member, type = {0}, logical_name = {0}, field_name = {0};
    bool has_scale = false;
    *schema = (struct connect_schema){0};
    if (!json_enter(json, JSON_OBJECT))
        return error_set(err, "22P02", NULL, "a field's schema is not an object");
    while (json_next_member(json, &member)) {
        if (json_is(&member, "type"))
            type = json_read(json);
        else if (json_is(&member, "name"))
            logical_name = json_read(json);
        else if (json_is(&member, "field"))
            field_name = json_read(json);
        else if (json_is(&member, "parameters"))
            has_scale = read_scale(json, &schema->field.scale);
        else if (!json_is(&member, "fields"))
            json_read(json);
        else if (parse_members(json, arena, schema, err) != 0)
            return -1;
    }
    schema->field.wire = wire_of(&type, &logical_name);
    if (schema->field.wire == WIRE_DECIMAL && !has_scale)
        return error_set(err, "22P02", NULL, "the schema of a decimal has no valid scale");
    return json_string(&field_name, arena, &schema->field.name, err);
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
    if (guess < schema->member_count && slice_equal(schema->members[guess].field.name, name))
        return &schema->members[guess];
    for (size_t i = 0; i < schema->member_count; i++)
        if (slice_equal(schema->members[i].field.name, name))
            return &schema->members[i];
    return NULL;
}

void schema_describe_record(const struct connect_schema *schema, struct record *record)
{
    for (size_t i = 0; schema && i < record->count; i++) {
        struct field *field = &record->fields[i];
        const struct connect_schema *member = schema_member(schema, field->name, i);
        if (member) {
            field->wire = member->field.wire;
            field->scale = member->field.scale;
        }
    }
}
