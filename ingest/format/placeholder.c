#include "ingest/format/placeholder.h"

#define MARK "__debezium_unavailable_value"

enum { MARK_BYTES = sizeof MARK - 1, LONGEST_BYTES = 256 };

static bool is_string_mark(const struct json_value *value)
{
    return json_is(value, MARK) || json_is(value, "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==") ||
           json_is(value, "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565") ||
           json_is(value, "{\\\"" MARK "\\\":\\\"" MARK "\\\"}"); /* an hstore as JSON */
}

/* Arrays of numbers have an element for each byte. Others have one element, which for UUIDs is named after
 * it. */
static bool is_array_mark(struct slice text)
{
    struct json json = json_of(text);
    size_t count = 0;
    for (json_enter(&json, JSON_ARRAY); json_next_element(&json); count++) {
        struct json_value element = json_read(&json);
        if (count == 0 && element.kind == JSON_STRING)
            return (is_string_mark(&element) || json_is(&element, "b68a35a7-17ad-35b3-af2a-ae46edb4545a")) &&
                   !json_next_element(&json);
        int64_t byte;
        if (element.text.size > 2 && memcmp(element.text.data + element.text.size - 2, ".0", 2) == 0)
            element.text.size -= 2;
        if (count == MARK_BYTES || !json_integer(&element, &byte) || byte != MARK[count])
            return false;
    }
    return count == MARK_BYTES;
}

static bool is_map_mark(struct slice text)
{
    struct json json = json_of(text);
    struct json_value name;
    if (!json_enter(&json, JSON_OBJECT) || !json_next_member(&json, &name) || !json_is(&name, MARK))
        return false;
    struct json_value value = json_read(&json);
    return json_is(&value, MARK) && !json_next_member(&json, &name);
}

bool is_placeholder(const struct json_value *value)
{
    if (value->text.size < MARK_BYTES || value->text.size > LONGEST_BYTES)
        return false;
    return value->kind == JSON_ARRAY    ? is_array_mark(value->text)
           : value->kind == JSON_OBJECT ? is_map_mark(value->text)
                                        : is_string_mark(value);
}
