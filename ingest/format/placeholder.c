#include "ingest/format/placeholder.h"

#include "types/array.h"

#define MARK "__debezium_unavailable_value"

enum { MARK_BYTES = sizeof MARK - 1, LONGEST_BYTES = 256 };

/* PostgreSQL's limit is about 2,000. This is lower because our sizes are estimates. */
enum { INLINE_ROW_BYTES = 1600, INLINE_VALUE_BYTES = 24, VALUE_HEADER_BYTES = 8 };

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

bool placeholder_is_null_for(const struct type *type)
{
    static const struct type *const marked[] = {&type_text, &type_varchar, &type_bytea,
                                                &type_json, &type_jsonb,   &type_int4,
                                                &type_int8, &type_date,    &type_uuid};
    for (size_t i = 0; type->element && i < COUNT_OF(marked); i++)
        if (type->element == marked[i])
            return false;
    return type->element != NULL;
}

static size_t source_size(const struct type *type, const struct value *value)
{
    if (value->null)
        return 0;
    if (!type->element)
        return type->length > 0 ? (size_t)type->length : VALUE_HEADER_BYTES + value->size;
    struct array_reader reader = array_read(value);
    size_t size = VALUE_HEADER_BYTES;
    for (struct value element; array_next(&reader, &element);)
        size += source_size(type->element, &element);
    return size;
}

/* PostgreSQL moves the largest values out until the rest fit. */
bool may_be_out_of_line(const struct table *table, const struct value *row, size_t column)
{
    size_t size = source_size(table->columns[column].type, &row[column]), rest = 0;
    for (size_t i = 0; size > INLINE_VALUE_BYTES && i < table->column_count; i++) {
        size_t other = source_size(table->columns[i].type, &row[i]);
        rest += other <= size ? other : 0;
    }
    return rest > INLINE_ROW_BYTES;
}
