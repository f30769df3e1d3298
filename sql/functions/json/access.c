/* Reaching into a value, describing it, and the casts from jsonb. */
#include "sql/functions/json/parts.h"

static int result_part(const struct call *call, const struct json_value *part, struct value *out)
{
    return json_check_strings(call) != 0
               ? -1
               : json_part_value(call, part, call->routine->result_type == &type_text, out);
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
    } else if (kind != JSON_OBJECT && takes_jsonb(call) && (place == 0 || place == -1)) {
        found = json_read(&json);
    }
    return result_part(call, &found, out);
}

/* Of members with the same name, the last that leads anywhere counts. */
static int descend(const struct call *call, const struct json_value *from, const struct value *steps,
                   size_t count, struct json_value *found)
{
    if (count == 0) {
        *found = *from;
        return 0;
    }
    struct json_parts parts;
    if (json_parts_of(call, from, &parts) != 0)
        return -1;
    int64_t index = -1;
    if (from->kind == JSON_ARRAY && !json_step_index(value_slice(steps), &index))
        return 0;
    index += index < 0 ? (int64_t)parts.count : 0;
    for (size_t i = 0; i < parts.count; i++) {
        bool chosen = from->kind == JSON_ARRAY ? (int64_t)i == index
                                               : slice_equal(parts.list[i].name, value_slice(steps));
        if (chosen && descend(call, &parts.list[i].value, steps + 1, count - 1, found) != 0)
            return -1;
    }
    return 0;
}

static int follow(const struct call *call, const struct value *steps, size_t count, struct value *out)
{
    for (size_t i = 0; i < count; i++)
        if (steps[i].null)
            return result_value(out, value_null());
    struct json_value whole = json_argument(call, 0), found = {0};
    return descend(call, &whole, steps, count, &found) != 0 ? -1 : result_part(call, &found, out);
}

static int follow_array(const struct call *call, struct value *out)
{
    struct elements path;
    return elements_of(call, &call->args[1], 0, &path) != 0 ? -1 : follow(call, path.list, path.count, out);
}

static int follow_arguments(const struct call *call, struct value *out)
{
    return follow(call, call->args + 1, call->routine->arg_count - 1, out);
}

static int type_of(const struct call *call, struct value *out)
{
    struct json json = json_value_reader(arg_slice(call, 0));
    const char *quoted = json_quoted_kinds[json_peek(&json)];
    return result_slice(out, slice_of(quoted + 1, strlen(quoted) - 2));
}

static int array_length(const struct call *call, struct value *out)
{
    struct json json = json_value_reader(arg_slice(call, 0));
    enum json_kind kind = json_peek(&json);
    if (kind != JSON_ARRAY)
        return error_set(call->err, "22023", NULL, "cannot get array length of a %s",
                         kind == JSON_OBJECT ? "non-array" : "scalar");
    return result_integer(out, (int64_t)json_value_count(arg_slice(call, 0)));
}

static int to_scalar(const struct call *call, struct value *out)
{
    static const char *const kinds[] = {
        [JSON_NULL] = "null",     [JSON_BOOL] = "boolean", [JSON_NUMBER] = "numeric",
        [JSON_STRING] = "string", [JSON_ARRAY] = "array",  [JSON_OBJECT] = "object"};
    const struct type *type = call->routine->result_type;
    struct json_value scalar = json_argument(call, 0);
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
    {"->", "?t", member},
    {"->>", "?t", member},
    {"->", "?i", element},
    {"->>", "?i", element},
    {"bool", "k", to_scalar},
    {"int2", "k", to_scalar},
    {"int4", "k", to_scalar},
    {"int8", "k", to_scalar},
    {"float4", "k", to_scalar},
    {"float8", "k", to_scalar},
    {"numeric", "k", to_scalar},
    {"#>", "?a", follow_array},
    {"#>>", "?a", follow_array},
    {"json_extract_path", "jt*", follow_arguments},
    {"json_extract_path_text", "jt*", follow_arguments},
    {"jsonb_extract_path", "kt*", follow_arguments},
    {"jsonb_extract_path_text", "kt*", follow_arguments},
    {"json_typeof", "j", type_of},
    {"jsonb_typeof", "k", type_of},
    {"json_array_length", "j", array_length},
    {"jsonb_array_length", "k", array_length},
    {0},
};
