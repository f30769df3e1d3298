/* Reads an Avro schema, and with it the Kafka Connect schema that it was made from. */
#include "ingest/format/avro.h"

#include <xxhash.h>

struct named_type {
    struct named_type *next;
    struct slice space, name;
    const struct avro_type *type;
};

struct parsing {
    struct arena *arena;
    struct named_type *named;
    size_t named_count;
    struct error *err;
};

/* The members of a type, or of a record's field. */
struct members {
    struct json_value type, name, space, fields, symbols, items, size, fallback;
    struct json_value logical_type, scale, precision, connect_name, connect_type, connect_parameters;
};

static const struct {
    const char *name;
    enum wire_type wire;
} kinds[] = {
    [AVRO_NULL] = {"null", WIRE_UNKNOWN},    [AVRO_BOOLEAN] = {"boolean", WIRE_BOOL},
    [AVRO_INT] = {"int", WIRE_INT32},        [AVRO_LONG] = {"long", WIRE_INT64},
    [AVRO_FLOAT] = {"float", WIRE_FLOAT32},  [AVRO_DOUBLE] = {"double", WIRE_FLOAT64},
    [AVRO_BYTES] = {"bytes", WIRE_BYTES},    [AVRO_STRING] = {"string", WIRE_STRING},
    [AVRO_RECORD] = {"record", WIRE_STRUCT}, [AVRO_ENUM] = {"enum", WIRE_STRING},
    [AVRO_ARRAY] = {"array", WIRE_ARRAY},    [AVRO_MAP] = {"map", WIRE_MAP},
    [AVRO_FIXED] = {"fixed", WIRE_BYTES},
};

static const struct {
    const char *name;
    enum meaning meaning;
    enum time_unit unit;
} logical_types[] = {
    {"decimal", MEANS_DECIMAL},
    {"uuid", MEANS_UUID},
    {"date", MEANS_DATE},
    {"time-millis", MEANS_TIME, UNIT_MS},
    {"time-micros", MEANS_TIME, UNIT_US},
    {"timestamp-millis", MEANS_TIMESTAMPTZ, UNIT_MS},
    {"timestamp-micros", MEANS_TIMESTAMPTZ, UNIT_US},
    {"timestamp-nanos", MEANS_TIMESTAMPTZ, UNIT_NS},
    {"local-timestamp-millis", MEANS_TIMESTAMP, UNIT_MS},
    {"local-timestamp-micros", MEANS_TIMESTAMP, UNIT_US},
    {"local-timestamp-nanos", MEANS_TIMESTAMP, UNIT_NS},
};

static int invalid(const struct parsing *p, const char *problem)
{
    return error_set(p->err, "22P02", NULL, "the Avro schema is not valid: %s", problem);
}

static struct members read_members(struct slice object)
{
    struct members m = {0};
    const struct {
        const char *name;
        struct json_value *slot;
    } slots[] = {
        {"type", &m.type},
        {"name", &m.name},
        {"namespace", &m.space},
        {"fields", &m.fields},
        {"symbols", &m.symbols},
        {"items", &m.items},
        {"values", &m.items},
        {"size", &m.size},
        {"default", &m.fallback},
        {"logicalType", &m.logical_type},
        {"scale", &m.scale},
        {"precision", &m.precision},
        {"connect.name", &m.connect_name},
        {"connect.type", &m.connect_type},
        {"connect.parameters", &m.connect_parameters},
    };
    struct json json = json_of(object);
    struct json_value name;
    for (json_enter(&json, JSON_OBJECT); json_next_member(&json, &name);) {
        struct json_value value = json_read(&json);
        for (size_t i = 0; i < COUNT_OF(slots); i++)
            if (json_is(&name, slots[i].name))
                *slots[i].slot = value;
    }
    return m;
}

/* A name with a dot in it has its own namespace. */
static struct named_type full_name(struct slice name, struct slice space)
{
    const uint8_t *dot = name.size > 0 ? memrchr(name.data, '.', name.size) : NULL;
    if (!dot)
        return (struct named_type){.space = space, .name = name};
    size_t size = (size_t)(dot - name.data);
    return (struct named_type){.space = slice_of(name.data, size),
                               .name = slice_of(dot + 1, name.size - size - 1)};
}

static int find_named(const struct parsing *p, struct slice name, struct slice space,
                      const struct avro_type **type)
{
    struct named_type wanted = full_name(name, space);
    for (const struct named_type *named = p->named; named; named = named->next) {
        *type = named->type;
        if (slice_equal(named->name, wanted.name) && slice_equal(named->space, wanted.space))
            return 0;
    }
    return error_set(p->err, "22P02", "Schemas that refer to other schemas are not supported.",
                     "the Avro schema names a type that it does not define");
}

/* Sets `space` to that of the type's own parts. */
static int add_named(struct parsing *p, const struct members *m, const struct avro_type *type,
                     struct slice *space)
{
    if (m->name.kind != JSON_STRING)
        return invalid(p, "a record, enum or fixed has no name");
    if (p->named_count++ == AVRO_MAX_NAMED_TYPES)
        return error_set(p->err, "54000", NULL, "the Avro schema has more than %d named types",
                         AVRO_MAX_NAMED_TYPES);
    struct named_type named = full_name(m->name.text, m->space.kind == JSON_STRING ? m->space.text : *space);
    named.next = p->named;
    named.type = type;
    *space = named.space;
    p->named = arena_copy(p->arena, &named, sizeof named);
    return p->named ? 0 : error_no_memory(p->err);
}

/* Makes room for a part for each element, and steps into the array. */
static int enter_parts(const struct parsing *p, const struct json_value *array, struct avro_type *type,
                       struct json *json)
{
    if (array->kind != JSON_ARRAY)
        return invalid(p, "fields or symbols are not in an array");
    *json = json_of(array->text);
    json_enter(json, JSON_ARRAY);
    for (struct json counting = *json; json_next_element(&counting); type->count++)
        json_read(&counting);
    if (type->kind != AVRO_ENUM && type->count > RECORD_MAX_FIELDS)
        return error_set(p->err, "54011", NULL, "the schema has more than %d fields", RECORD_MAX_FIELDS);
    type->parts = arena_array(p->arena, type->count, sizeof *type->parts);
    return type->parts ? 0 : error_no_memory(p->err);
}

static int parse_type(struct parsing *p, const struct json_value *value, struct slice space,
                      const struct avro_type **type);

static int parse_fields(struct parsing *p, const struct members *record, struct slice space,
                        struct avro_type *type)
{
    struct json json;
    if (enter_parts(p, &record->fields, type, &json) != 0)
        return -1;
    struct connect_schema *members = arena_array(p->arena, type->count, sizeof *members);
    if (!members)
        return error_no_memory(p->err);
    for (size_t i = 0; json_next_element(&json); i++) {
        struct json_value value = json_read(&json);
        struct members field = value.kind == JSON_OBJECT ? read_members(value.text) : (struct members){0};
        if (field.name.kind != JSON_STRING)
            return invalid(p, "a field has no name");
        type->parts[i].name = field.name.text;
        if (parse_type(p, &field.type, space, &type->parts[i].type) != 0)
            return -1;
        members[i] = type->parts[i].type->described;
        /* Avro writes a default of bytes in another way than JSON's converter, so only its being there
         * counts. */
        if (field.fallback.kind != JSON_NULL)
            members[i].default_value = field.fallback;
        if (members[i].wire == WIRE_BYTES && members[i].default_value.kind != JSON_NONE)
            members[i].default_value = (struct json_value){slice_of_string("[]"), JSON_ARRAY};
        if (json_string(&field.name, p->arena, &members[i].name, p->err) != 0)
            return -1;
    }
    type->described.members = members;
    type->described.member_count = type->count;
    return 0;
}

static int parse_symbols(const struct parsing *p, const struct members *m, struct avro_type *type)
{
    struct json json;
    if (enter_parts(p, &m->symbols, type, &json) != 0)
        return -1;
    for (size_t i = 0; json_next_element(&json); i++) {
        struct json_value symbol = json_read(&json);
        if (symbol.kind != JSON_STRING)
            return invalid(p, "a symbol is not a string");
        type->parts[i].name = symbol.text;
    }
    return 0;
}

/* A union with null is an optional field. Any other says nothing of its values. */
static int parse_union(struct parsing *p, const struct json_value *array, struct slice space,
                       struct avro_type *type)
{
    struct json json;
    size_t other_count = 0;
    bool optional = false;
    type->kind = AVRO_UNION;
    if (enter_parts(p, array, type, &json) != 0)
        return -1;
    for (size_t i = 0; json_next_element(&json); i++) {
        struct json_value value = json_read(&json);
        if (parse_type(p, &value, space, &type->parts[i].type) != 0)
            return -1;
        const struct avro_type *branch = type->parts[i].type;
        if (branch->kind == AVRO_UNION)
            return invalid(p, "a union holds a union");
        if (branch->kind == AVRO_NULL)
            optional = true;
        else
            type->described = other_count++ == 0 ? branch->described : (struct connect_schema){0};
    }
    type->described.optional = optional;
    return 0;
}

static int describe(const struct parsing *p, const struct members *m, struct connect_schema *schema)
{
    static const struct json_value scale = {{(const uint8_t *)"scale", 5}, JSON_STRING};
    static const struct json_value precision = {{(const uint8_t *)"precision", 9}, JSON_STRING};
    for (size_t i = 0; i < COUNT_OF(logical_types); i++)
        if (json_is(&m->logical_type, logical_types[i].name)) {
            schema->meaning = logical_types[i].meaning;
            schema->unit = logical_types[i].unit;
        }
    schema->has_scale = schema->meaning == MEANS_DECIMAL; /* Avro's is 0 unless it is given. */
    if (m->scale.kind != JSON_NONE && schema_set_parameter(schema, &scale, &m->scale, p->arena, p->err) != 0)
        return -1;
    /* Confluent's converter writes a precision of its own where Connect's schema has none. */
    if (m->connect_name.kind == JSON_STRING)
        schema_set_meaning(schema, m->connect_name.text);
    else if (schema_set_parameter(schema, &precision, &m->precision, p->arena, p->err) != 0)
        return -1;
    if (schema_wire_type(&m->connect_type) == WIRE_INT16)
        schema->wire = WIRE_INT16;
    struct json parameters = json_of(m->connect_parameters.text);
    if (m->connect_parameters.kind == JSON_OBJECT &&
        schema_read_parameters(schema, &parameters, p->arena, p->err) != 0)
        return -1;
    return schema->meaning == MEANS_DECIMAL && !schema->has_scale ? invalid(p, "a decimal has no valid scale")
                                                                  : 0;
}

static int parse_contents(struct parsing *p, const struct members *m, struct slice space,
                          struct avro_type *type)
{
    int64_t size;
    bool named = type->kind == AVRO_RECORD || type->kind == AVRO_ENUM || type->kind == AVRO_FIXED;
    if (named && add_named(p, m, type, &space) != 0)
        return -1;
    switch (type->kind) {
    case AVRO_RECORD:
        return parse_fields(p, m, space, type);
    case AVRO_ENUM:
        return parse_symbols(p, m, type);
    case AVRO_FIXED:
        if (!json_integer(&m->size, &size) || size < 0)
            return invalid(p, "a fixed has no size");
        type->count = (size_t)size;
        return 0;
    case AVRO_ARRAY:
    case AVRO_MAP:
        type->parts = arena_array(p->arena, 1, sizeof *type->parts);
        if (!type->parts)
            return error_no_memory(p->err);
        type->count = 1;
        if (parse_type(p, &m->items, space, &type->parts[0].type) != 0)
            return -1;
        type->described.items = type->kind == AVRO_ARRAY ? &type->parts[0].type->described : NULL;
        return 0;
    default:
        return 0;
    }
}

/* The text is known to be well formed, and so its depth is bounded. */
static int parse_type(struct parsing *p, const struct json_value *value, struct slice space,
                      const struct avro_type **type)
{
    struct avro_type *made = arena_array(p->arena, 1, sizeof *made);
    if (!made)
        return error_no_memory(p->err);
    *type = made;
    if (value->kind == JSON_ARRAY)
        return parse_union(p, value, space, made);
    struct members m =
        value->kind == JSON_OBJECT ? read_members(value->text) : (struct members){.type = *value};
    if (value->kind == JSON_OBJECT && (m.type.kind == JSON_OBJECT || m.type.kind == JSON_ARRAY))
        return parse_type(p, &m.type, space, type);
    if (m.type.kind != JSON_STRING)
        return invalid(p, "a type is missing");
    size_t kind = 0;
    while (kind < COUNT_OF(kinds) && !json_is(&m.type, kinds[kind].name))
        kind++;
    if (kind == COUNT_OF(kinds))
        return find_named(p, m.type.text, space, type);
    made->kind = (enum avro_kind)kind;
    made->described.wire = kinds[kind].wire;
    made->described.optional = kind == AVRO_NULL;
    return describe(p, &m, &made->described) == 0 ? parse_contents(p, &m, space, made) : -1;
}

int avro_parse_schema(struct slice text, struct arena *arena, const struct avro_type **type,
                      struct error *err)
{
    struct json json = json_of(text);
    struct json_value value = json_read(&json);
    struct parsing parsing = {arena, .err = err};
    if (json_finish(&json, err) != 0 || parse_type(&parsing, &value, slice_of("", 0), type) != 0)
        return -1;
    struct avro_type *root = arena_copy(arena, *type, sizeof *root);
    if (!root)
        return error_no_memory(err);
    root->described.hash = XXH3_64bits(text.data, text.size) | 1;
    *type = root;
    return 0;
}
