/* The text and binary forms of json and jsonb. A jsonb has its numbers printed as numerics are, and its
 * members in the order of their names' sizes and then bytes, with only the last of each name. */
#include "types/json.h"

#include <stdlib.h>

#include "types/ascii.h"
#include "types/methods.h"

enum { JSONB_VERSION = 1, SHORT_NUMBER_BYTES = 64 };

int json_value_text(const struct json_value *string, struct arena *arena, struct slice *text,
                    struct error *err)
{
    if (json_string(string, arena, text, err) != 0)
        return error_is(err, "22P02") ? error_set(err, "22P02", "A surrogate must be one of a pair.",
                                                  "invalid input syntax for type json")
                                      : -1;
    if (string->escaped && memchr(text->data, 0, text->size))
        return error_set(err, "22P05", "\\u0000 cannot be converted to text.",
                         "unsupported Unicode escape sequence");
    return 0;
}

size_t json_value_count(struct slice text)
{
    struct json json = json_value_reader(text);
    struct json_value name;
    enum json_kind kind = json_peek(&json);
    size_t count = 0;
    if ((kind == JSON_OBJECT || kind == JSON_ARRAY) && json_enter(&json, kind))
        for (; kind == JSON_OBJECT ? json_next_member(&json, &name) : json_next_element(&json); count++)
            json_read(&json);
    return count;
}

static int check(const struct input *input, struct json_value *whole)
{
    struct json json = json_value_reader(input->bytes);
    *whole = json_read(&json);
    if (json_finish(&json, input->err) == 0)
        return 0;
    if (strstr(json.problem, "too deeply"))
        return error_set(input->err, "54001", NULL, "JSON is nested more than %d deep", JSON_VALUE_MAX_DEPTH);
    error_describe(input->err, "22P02", NULL, "invalid input syntax for type json");
    error_context(input->err, "JSON data, byte %zu: %s", json.problem_offset + 1, json.problem);
    return -1;
}

static int json_from_text(const struct input *input, struct value *out)
{
    struct json_value whole;
    *out = value_bytes(input->bytes.data, input->bytes.size);
    return check(input, &whole);
}

void json_append_quoted(struct slice text, struct buffer *out)
{
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        const char *found = strchr(special, text.data[i]);
        if (found)
            buffer_printf(out, "\\%c", letters[found - special]);
        else if (text.data[i] < ' ')
            buffer_printf(out, "\\u%04x", text.data[i]);
        else
            buffer_append_byte(out, text.data[i]);
    }
    buffer_append_byte(out, '"');
}

static int append_number(const struct input *input, struct slice text, struct buffer *out)
{
    bool as_printed = text.size < SHORT_NUMBER_BYTES && text.data[0] != '-';
    for (size_t i = 0; as_printed && i < text.size; i++)
        as_printed = !ascii_is_letter(text.data[i]);
    struct value number;
    if (as_printed)
        buffer_append(out, text.data, text.size);
    else if (value_from_text(&type_numeric, NO_TYPMOD, text, &format_default, input->arena, &number,
                             input->err) == 0)
        value_to_text(&type_numeric, &number, &format_default, out);
    else
        return -1;
    return 0;
}

static int append_value(const struct input *input, const struct json_value *value, struct buffer *out);

static int append_array(const struct input *input, struct slice text, struct buffer *out)
{
    struct json json = json_value_reader(text);
    json_enter(&json, JSON_ARRAY);
    buffer_append_byte(out, '[');
    for (const char *separator = ""; json_next_element(&json); separator = ", ") {
        struct json_value element = json_read(&json);
        buffer_append_string(out, separator);
        if (append_value(input, &element, out) != 0)
            return -1;
    }
    buffer_append_byte(out, ']');
    return 0;
}

struct member {
    struct slice name;
    struct json_value value;
};

static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    if (a->name.size != b->name.size)
        return a->name.size < b->name.size ? -1 : 1;
    int order = slice_compare(a->name, b->name);
    return order ? order
                 : (a->value.text.data > b->value.text.data) - (a->value.text.data < b->value.text.data);
}

static int append_object(const struct input *input, struct slice text, struct buffer *out)
{
    size_t count = json_value_count(text);
    struct member *members = arena_array(input->arena, count, sizeof *members);
    if (!members)
        return error_no_memory(input->err);
    struct json json = json_value_reader(text);
    json_enter(&json, JSON_OBJECT);
    struct json_value name;
    for (struct member *member = members; json_next_member(&json, &name); member++) {
        if (json_value_text(&name, input->arena, &member->name, input->err) != 0)
            return -1;
        member->value = json_read(&json);
    }
    qsort(members, count, sizeof *members, compare_members);
    buffer_append_byte(out, '{');
    for (size_t i = 0; i < count; i++) {
        size_t start = out->size;
        json_append_quoted(members[i].name, out);
        buffer_append_string(out, ": ");
        if (append_value(input, &members[i].value, out) != 0)
            return -1;
        if (i + 1 < count && slice_equal(members[i].name, members[i + 1].name))
            out->size = start; /* It was written only to find its faults. */
        else if (i + 1 < count)
            buffer_append_string(out, ", ");
    }
    buffer_append_byte(out, '}');
    return 0;
}

static int append_value(const struct input *input, const struct json_value *value, struct buffer *out)
{
    if (value->kind == JSON_OBJECT)
        return append_object(input, value->text, out);
    if (value->kind == JSON_ARRAY)
        return append_array(input, value->text, out);
    if (value->kind == JSON_NUMBER)
        return append_number(input, value->text, out);
    struct slice text = json_value_source(value);
    if (!value->escaped)
        buffer_append(out, text.data, text.size);
    else if (json_value_text(value, input->arena, &text, input->err) == 0)
        json_append_quoted(text, out);
    else
        return -1;
    return 0;
}

static int jsonb_from_text(const struct input *input, struct value *out)
{
    struct json_value whole;
    uint8_t space[512];
    struct buffer built = buffer_over(space, sizeof space);
    if (check(input, &whole) == 0 && append_value(input, &whole, &built) == 0)
        return value_from_buffer(&built, input->arena, out, input->err);
    buffer_free(&built);
    return -1;
}

static int json_from_binary(const struct input *input, struct value *out)
{
    return text_check(input->bytes, input->err) == 0 ? json_from_text(input, out) : -1;
}

static int jsonb_from_binary(const struct input *input, struct value *out)
{
    if (input->bytes.size == 0)
        return input_truncated(input);
    if (input->bytes.data[0] != JSONB_VERSION)
        return error_set(input->err, "XX000", NULL, "unsupported jsonb version number %d",
                         input->bytes.data[0]);
    struct input rest = *input;
    rest.bytes = slice_after(input->bytes, 1);
    return text_check(rest.bytes, input->err) == 0 ? jsonb_from_text(&rest, out) : -1;
}

static void jsonb_to_binary(const struct value *value, struct buffer *out)
{
    buffer_append_byte(out, JSONB_VERSION);
    bytes_to_binary(value, out);
}

/* A json has the key of its text, so that a row with no primary key can be found again. */
static const struct type_methods json_methods = {
    json_from_text, bytes_to_text, json_from_binary, bytes_to_binary, bytes_store, bytes_load, &text_keys};
static const struct type_methods jsonb_methods = {
    jsonb_from_text, bytes_to_text, jsonb_from_binary, jsonb_to_binary, bytes_store, bytes_load, &jsonb_keys};

const struct type type_json = {114, "json", "json", -1, KEY_JSON, true, &json_methods, .incomparable = true};
const struct type type_jsonb = {3802, "jsonb", "jsonb", -1, KEY_JSONB, false, &jsonb_methods};
