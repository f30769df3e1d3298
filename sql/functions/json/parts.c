#include "sql/functions/json/parts.h"

#include "types/ascii.h"

const char *const json_quoted_kinds[] = {
    [JSON_NULL] = "\"null\"",     [JSON_BOOL] = "\"boolean\"", [JSON_NUMBER] = "\"number\"",
    [JSON_STRING] = "\"string\"", [JSON_ARRAY] = "\"array\"",  [JSON_OBJECT] = "\"object\"",
};

struct json_value json_argument(const struct call *call, size_t index)
{
    struct json json = json_value_reader(arg_slice(call, index));
    return json_read(&json);
}

int json_parts_of(const struct call *call, const struct json_value *value, struct json_parts *out)
{
    *out = (struct json_parts){0};
    if (!json_is_container(value))
        return 0;
    out->count = json_value_count(value->text);
    if (!(out->list = arena_array(call->arena, out->count, sizeof *out->list)))
        return error_no_memory(call->err);
    struct json json = json_value_reader(value->text);
    json_enter(&json, value->kind);
    for (struct json_part *part = out->list; part < out->list + out->count; part++) {
        struct json_value name;
        if (value->kind == JSON_ARRAY)
            json_next_element(&json);
        else if (json_next_member(&json, &name) &&
                 json_value_text(&name, call->arena, &part->name, call->err) != 0)
            return -1;
        part->value = json_read(&json);
    }
    return call_charge(call, value->text.size >> 8);
}

int json_check_strings(const struct call *call)
{
    struct slice text = arg_slice(call, 0);
    const uint8_t *end = text.data + text.size;
    if (takes_jsonb(call) || !memmem(text.data, text.size, "\\u", 2))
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

int json_part_value(const struct call *call, const struct json_value *part, bool as_text, struct value *out)
{
    if (part->kind == JSON_NONE || (as_text && part->kind == JSON_NULL))
        return result_value(out, value_null());
    struct slice text = json_value_source(part);
    if (as_text && part->kind == JSON_STRING && json_value_text(part, call->arena, &text, call->err) != 0)
        return -1;
    return result_slice(out, text);
}

bool json_step_index(struct slice step, int64_t *index)
{
    size_t at = 0;
    while (at < step.size && ascii_is_space(step.data[at]))
        at++;
    bool negative = at < step.size && step.data[at] == '-';
    at += negative || (at < step.size && step.data[at] == '+');
    size_t first = at;
    for (*index = 0; at < step.size && ascii_is_digit(step.data[at]) && *index <= INT32_MAX; at++)
        *index = *index * 10 + (step.data[at] - '0');
    *index = negative ? -*index : *index;
    return at > first && at == step.size && *index == (int32_t)*index;
}

int result_json(const struct call *call, int status, struct buffer *text, struct value *out)
{
    if (result_built(call, status, text, out) != 0)
        return -1;
    return value_from_text(call->routine->result_type, NO_TYPMOD, value_slice(out), &format_default,
                           call->arena, out, call->err);
}

int json_keyed_of(const struct call *call, struct json_keyed *out)
{
    struct json_value whole = json_argument(call, 0);
    *out = (struct json_keyed){
        whole, {&out->lone_part, 1}, {&out->lone_key, 1}, {.value = whole}, call->args[1]};
    if ((json_is_container(&whole) && json_parts_of(call, &whole, &out->parts) != 0) ||
        (call->routine->arg_types[1]->element && elements_of(call, &call->args[1], 0, &out->keys) != 0))
        return -1;
    for (size_t i = 0; whole.kind != JSON_OBJECT && i < out->parts.count; i++) {
        struct json_part *part = &out->parts.list[i];
        if (part->value.kind == JSON_STRING &&
            json_value_text(&part->value, call->arena, &part->name, call->err) != 0)
            return -1;
    }
    return 0;
}
