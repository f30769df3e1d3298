/* -> and ->>, and the casts from jsonb. Both types hold text, so a part of a value is a part of its text. */
#include "types/json.h"

#include "sql/functions/implementation.h"

static bool is_jsonb(const struct call *call)
{
    return call->routine->arg_types[0] == &type_jsonb;
}

static struct json_value whole_value(const struct call *call)
{
    struct json json = json_value_reader(arg_slice(call, 0));
    return json_read(&json);
}

/* PostgreSQL reads every string of a json on the way, and fails if any cannot be text. */
static int check_strings(const struct call *call)
{
    struct slice text = arg_slice(call, 0);
    const uint8_t *end = text.data + text.size;
    if (is_jsonb(call) || !memmem(text.data, text.size, "\\u", 2))
        return 0;
    for (const uint8_t *at = text.data; (at = memchr(at, '"', (size_t)(end - at)));) {
        struct json json = json_of(slice_of(at, (size_t)(end - at)));
        struct json_value string = json_read(&json);
        struct slice unused;
        if (json_value_text(&string, call->arena, &unused, call->err) != 0)
            return -1;
        at = json.at;
    }
    return 0;
}

static int result_part(const struct call *call, const struct json_value *part, struct value *out)
{
    bool as_text = call->routine->result_type == &type_text;
    if (check_strings(call) != 0)
        return -1;
    if (part->kind == JSON_NONE || (as_text && part->kind == JSON_NULL))
        return result_value(out, value_null());
    struct slice text = json_value_source(part);
    if (as_text && part->kind == JSON_STRING && json_value_text(part, call->arena, &text, call->err) != 0)
        return -1;
    return result_slice(out, text);
}

/* Of members with the same name, the last counts. */
static int member(const struct call *call, struct value *out)
{
    struct json json = json_value_reader(arg_slice(call, 0));
    struct json_value name, found = {0};
    for (bool entered = json_enter(&json, JSON_OBJECT); entered && json_next_member(&json, &name);) {
        struct slice text;
        if (json_value_text(&name, call->arena, &text, call->err) != 0)
            return -1;
        struct json_value value = json_read(&json);
        if (slice_equal(text, arg_slice(call, 1)))
            found = value;
    }
    return result_part(call, &found, out);
}

/* Negative places count from the end. A lone scalar of jsonb acts as an array of one. */
static int element(const struct call *call, struct value *out)
{
    struct json json = json_value_reader(arg_slice(call, 0));
    struct json_value found = {0};
    int64_t place = call->args[1].integer;
    enum json_kind kind = json_peek(&json);
    if (kind == JSON_ARRAY) {
        if (place < 0)
            place += (int64_t)json_value_count(arg_slice(call, 0));
        for (json_enter(&json, JSON_ARRAY); place >= 0 && json_next_element(&json); place--) {
            struct json_value value = json_read(&json);
            if (place == 0)
                found = value;
        }
    } else if (kind != JSON_OBJECT && is_jsonb(call) && (place == 0 || place == -1)) {
        found = json_read(&json);
    }
    return result_part(call, &found, out);
}

static int to_scalar(const struct call *call, struct value *out)
{
    static const char *const kinds[] = {
        [JSON_NULL] = "null",     [JSON_BOOL] = "boolean", [JSON_NUMBER] = "numeric",
        [JSON_STRING] = "string", [JSON_ARRAY] = "array",  [JSON_OBJECT] = "object"};
    const struct type *type = call->routine->result_type;
    struct json_value scalar = whole_value(call);
    if (scalar.kind != (type == &type_bool ? JSON_BOOL : JSON_NUMBER))
        return error_set(call->err, "22023", NULL, "cannot cast jsonb %s to type %s", kinds[scalar.kind],
                         type->sql_name);
    struct value read;
    if (value_from_text(type->family == KEY_INTEGER ? &type_numeric : type, NO_TYPMOD, scalar.text,
                        &format_default, call->arena, &read, call->err) != 0)
        return -1;
    struct call rounding = {call->routine, &read, call->arena, call->environment, call->err};
    return type->family == KEY_INTEGER ? cast_numeric_to_integer(&rounding, out) : result_value(out, read);
}

const struct implementation json_functions[] = {
    {"->", "?t", member},       {"->>", "?t", member},       {"->", "?i", element},
    {"->>", "?i", element},     {"bool", "k", to_scalar},    {"int2", "k", to_scalar},
    {"int4", "k", to_scalar},   {"int8", "k", to_scalar},    {"float4", "k", to_scalar},
    {"float8", "k", to_scalar}, {"numeric", "k", to_scalar}, {0},
};
