/* Functions that make rows of a value's parts. */
#include "sql/functions/json/parts.h"
#include "sql/functions/row_functions.h"

struct expansion {
    struct json_parts parts;
    size_t next;
};

/* The last three are the words of the error for a value of the wrong kind. With no verb it names the call. */
static int start(const struct call *call, struct expansion *expansion, enum json_kind wanted,
                 const char *verb, const char *other, const char *scalar)
{
    struct json_value whole = json_argument(call, 0);
    const char *found = json_is_container(&whole) ? other : scalar;
    if (whole.kind != wanted && verb)
        return error_set(call->err, "22023", NULL, "cannot %s %s", verb, found);
    if (whole.kind != wanted)
        return error_set(call->err, "22023", NULL, "cannot call %s on %s", call->routine->name, found);
    return json_parts_of(call, &whole, &expansion->parts);
}

static bool gives_text(const struct call *call)
{
    return strstr(call->routine->name, "_text");
}

static int start_members(const struct call *call, void *state)
{
    if (takes_jsonb(call))
        return start(call, state, JSON_OBJECT, NULL, "a non-object", "a non-object");
    return start(call, state, JSON_OBJECT, "deconstruct", "an array as an object", "a scalar") != 0
               ? -1
               : json_check_strings(call);
}

static int start_keys(const struct call *call, void *state)
{
    return start(call, state, JSON_OBJECT, NULL, "an array", "a scalar") != 0 ? -1 : json_check_strings(call);
}

static int start_elements(const struct call *call, void *state)
{
    if (takes_jsonb(call))
        return start(call, state, JSON_ARRAY, "extract elements from", "an object", "a scalar");
    if (start(call, state, JSON_ARRAY, NULL, "a non-array", "a scalar") != 0)
        return -1;
    return gives_text(call) ? json_check_strings(call) : 0;
}

static const struct json_part *take(struct expansion *expansion)
{
    return expansion->next < expansion->parts.count ? &expansion->parts.list[expansion->next++] : NULL;
}

static int next_key(const struct call *call, void *state, struct value *row)
{
    (void)call;
    const struct json_part *part = take(state);
    if (part)
        result_slice(row, part->name);
    return part != NULL;
}

static int next_element(const struct call *call, void *state, struct value *row)
{
    const struct json_part *part = take(state);
    return !part ? 0 : json_part_value(call, &part->value, gives_text(call), row) == 0 ? 1 : -1;
}

static int next_member(const struct call *call, void *state, struct value *row)
{
    struct expansion copy = *(struct expansion *)state;
    next_key(call, &copy, &row[0]);
    return next_element(call, state, &row[1]);
}

static int convert_array(const struct call *call, const struct json_value *array, const struct field *field,
                         struct value *out);

/* A value is read from its text, or a string from its characters, unless the column is itself JSON. */
static int convert(const struct call *call, const struct json_value *value, const struct field *field,
                   struct value *out)
{
    if (value->kind == JSON_NONE || value->kind == JSON_NULL)
        return result_value(out, value_null());
    if (field->type->element && value->kind != JSON_STRING)
        return convert_array(call, value, field, out);
    if (json_part_value(call, value, field->type != &type_json && field->type != &type_jsonb, out) != 0)
        return -1;
    if (field->type == &type_json && value->escaped && !takes_jsonb(call)) { /* Its escapes are made plain. */
        struct buffer text = {0};
        if (json_part_value(call, value, true, out) != 0)
            return -1;
        json_append_quoted(value_slice(out), &text);
        return result_buffer(call, &text, out);
    }
    return value_from_text(field->type, field->typmod, value_slice(out), &call->environment->format,
                           call->arena, out, call->err);
}

static int convert_array(const struct call *call, const struct json_value *array, const struct field *field,
                         struct value *out)
{
    struct json_parts parts;
    if (array->kind != JSON_ARRAY)
        return error_set(call->err, "22P02", NULL, "expected JSON array");
    if (json_parts_of(call, array, &parts) != 0)
        return -1;
    struct value *elements = arena_array(call->arena, parts.count, sizeof *elements);
    if (!elements)
        return error_no_memory(call->err);
    struct field element = {field->name, field->type->element, field->typmod};
    for (size_t i = 0; i < parts.count; i++) {
        if (parts.list[i].value.kind == JSON_ARRAY)
            return error_set(call->err, "0A000", NULL, "%s of nested arrays is not supported",
                             call->routine->name);
        if (convert(call, &parts.list[i].value, &element, &elements[i]) != 0)
            return -1;
    }
    return array_make(field->type, elements, parts.count, call->arena, out, call->err);
}

static int fill_row(const struct call *call, struct json_parts members, struct value *row)
{
    const struct fields *fields = call->routine->fields;
    for (size_t i = 0; i < fields->count; i++) {
        struct json_value found = {0};
        for (size_t at = 0; at < members.count; at++)
            if (slice_equal(members.list[at].name, slice_of_string(fields->list[i].name)))
                found = members.list[at].value;
        if (convert(call, &found, &fields->list[i], &row[i]) != 0)
            return -1;
    }
    return 0;
}

static int check_fields(const struct call *call)
{
    if (!call->routine->fields)
        return error_set(call->err, "0A000", NULL, "could not determine row type for result of %s",
                         call->routine->name);
    return json_check_strings(call);
}

static int start_records(const struct call *call, void *state)
{
    struct expansion *expansion = state;
    if (check_fields(call) != 0 ||
        start(call, state, JSON_ARRAY, NULL, takes_jsonb(call) ? "a non-array" : "an object",
              takes_jsonb(call) ? "a non-array" : "a scalar") != 0)
        return -1;
    for (size_t i = 0; i < expansion->parts.count; i++)
        if (expansion->parts.list[i].value.kind != JSON_OBJECT)
            return error_set(call->err, "22023", NULL, "argument of %s must be an array of objects",
                             call->routine->name);
    return 0;
}

static int next_record(const struct call *call, void *state, struct value *row)
{
    const struct json_part *part = take(state);
    struct json_parts members;
    if (!part)
        return 0;
    return json_parts_of(call, &part->value, &members) == 0 && fill_row(call, members, row) == 0 ? 1 : -1;
}

static int to_record(const struct call *call, struct value *out)
{
    struct json_value whole = json_argument(call, 0);
    struct json_parts members;
    if (check_fields(call) != 0 || json_parts_of(call, &whole, &members) != 0)
        return -1;
    if (whole.kind != JSON_OBJECT)
        return error_set(call->err, "22023", NULL, "cannot call populate_composite on %s",
                         whole.kind == JSON_ARRAY ? "an array" : "a scalar");
    struct value *row = arena_array(call->arena, call->routine->fields->count, sizeof *row);
    if (!row)
        return error_no_memory(call->err);
    return fill_row(call, members, row) != 0
               ? -1
               : record_make(call->routine->fields, row, call->arena, out, call->err);
}

static const struct field json_pair[] = {{"key", &type_text, NO_TYPMOD}, {"value", &type_json, NO_TYPMOD}};
static const struct field jsonb_pair[] = {{"key", &type_text, NO_TYPMOD}, {"value", &type_jsonb, NO_TYPMOD}};
static const struct field text_pair[] = {{"key", &type_text, NO_TYPMOD}, {"value", &type_text, NO_TYPMOD}};

enum { STATE_SIZE = sizeof(struct expansion) };
static const struct generator_methods json_members = {STATE_SIZE, start_members, next_member, {json_pair, 2}};
static const struct generator_methods jsonb_members = {
    STATE_SIZE, start_members, next_member, {jsonb_pair, 2}};
static const struct generator_methods text_members = {STATE_SIZE, start_members, next_member, {text_pair, 2}};
static const struct generator_methods json_elements = {
    STATE_SIZE, start_elements, next_element, {json_pair + 1, 1}};
static const struct generator_methods jsonb_elements = {
    STATE_SIZE, start_elements, next_element, {jsonb_pair + 1, 1}};
static const struct generator_methods text_elements = {
    STATE_SIZE, start_elements, next_element, {text_pair + 1, 1}};
static const struct generator_methods keys = {STATE_SIZE, start_keys, next_key};
static const struct generator_methods records = {STATE_SIZE, start_records, next_record};

const struct implementation json_expand_functions[] = {
    {"json_each", "j", .generator = &json_members},
    {"jsonb_each", "k", .generator = &jsonb_members},
    {"json_each_text", "j", .generator = &text_members},
    {"jsonb_each_text", "k", .generator = &text_members},
    {"json_array_elements", "j", .generator = &json_elements},
    {"jsonb_array_elements", "k", .generator = &jsonb_elements},
    {"json_array_elements_text", "j", .generator = &text_elements},
    {"jsonb_array_elements_text", "k", .generator = &text_elements},
    {"json_object_keys", "j", .generator = &keys},
    {"jsonb_object_keys", "k", .generator = &keys},
    {"json_to_recordset", "j", .generator = &records},
    {"jsonb_to_recordset", "k", .generator = &records},
    {"json_to_record", "j", to_record},
    {"jsonb_to_record", "k", to_record},
    {0},
};
