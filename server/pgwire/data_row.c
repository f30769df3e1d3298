#include "server/pgwire/data_row.h"

#include "types/quick_text.h"

enum {
    LENGTH_BYTES = 4,
    NULL_LENGTH = -1,
    HEADER_BYTES = 1 + LENGTH_BYTES + 2,
    SHORT_VALUE_BYTES = 512, /* a row of such need not be claimed from the memory that statements share */
};

/* How a column's values are written without a call, if they can be. */
enum spelling { SPELL_BY_CALL, SPELL_BYTES, SPELL_DIGITS, SPELL_DECIMAL, SPELL_BE32, SPELL_BE64 };

static inline enum spelling spelling_of(const struct description *description, size_t column)
{
    const struct type *type = description->shape->columns[column].type;
    if (type == &type_text || type == &type_varchar || type == &type_bpchar)
        return SPELL_BYTES;
    if (description_is_binary(description, column))
        return type == &type_int4 ? SPELL_BE32 : type == &type_int8 ? SPELL_BE64 : SPELL_BY_CALL;
    return type->family == KEY_INTEGER ? SPELL_DIGITS : type == &type_numeric ? SPELL_DECIMAL : SPELL_BY_CALL;
}

/* Writes the value after its length, and returns the end; or NULL if that takes a call or more room. */
static inline uint8_t *put_quickly(uint8_t *to, const uint8_t *limit, enum spelling spelling,
                                   struct value value)
{
    if ((size_t)(limit - to) < (size_t)LENGTH_BYTES + QUICK_TEXT_BYTES + value.size)
        return NULL;
    uint8_t *start = to + LENGTH_BYTES, *end;
    if (value.null) {
        store_be32(to, (uint32_t)NULL_LENGTH);
        return start;
    }
    if (spelling == SPELL_DIGITS) {
        end = quick_integer(value.integer, start);
    } else if (spelling == SPELL_BYTES) {
        end = value.size ? mempcpy(start, value.data, value.size) : start;
    } else if (spelling == SPELL_DECIMAL && numeric_is_short(&value)) {
        end = quick_numeric(&value, start);
    } else if (spelling == SPELL_BE32) {
        store_be32(start, (uint32_t)value.integer);
        end = start + sizeof(uint32_t);
    } else if (spelling == SPELL_BE64) {
        store_be64(start, (uint64_t)value.integer);
        end = start + sizeof(uint64_t);
    } else {
        return NULL;
    }
    store_be32(to, (uint32_t)(end - start));
    return end;
}

static void append_by_call(struct buffer *out, const struct description *description, size_t column,
                           const struct value *value, const struct format *format)
{
    const struct type *type = description->shape->columns[column].type;
    buffer_append_be32(out, (uint32_t)NULL_LENGTH);
    if (value->null)
        return;
    size_t start = out->size;
    if (description_is_binary(description, column))
        value_to_binary(type, value, out);
    else
        value_to_text(type, value, format, out);
    if (!out->failed)
        store_be32(out->data + start - LENGTH_BYTES, (uint32_t)(out->size - start));
}

static inline void put_header(uint8_t *row, const uint8_t *end, size_t column_count)
{
    row[0] = 'D';
    store_be32(row + 1, (uint32_t)(end - row - 1));
    store_be16(row + 1 + LENGTH_BYTES, (uint16_t)column_count);
}

static void take_back(struct buffer *out, size_t start)
{
    out->size = start;
    out->failed = false;
}

int data_row_append(struct buffer *out, const struct description *description, const struct value *row,
                    const struct format *format, struct error *err)
{
    if (out->failed)
        return error_no_memory(err);
    size_t start = out->size, count = description->shape->column_count;
    buffer_append(out, (const uint8_t[HEADER_BYTES]){0}, HEADER_BYTES);
    for (size_t i = 0; i < count && !out->failed; i++) {
        uint8_t *end = put_quickly(out->data + out->size, out->data + out->capacity,
                                   spelling_of(description, i), row[i]);
        if (end)
            out->size = (size_t)(end - out->data);
        else
            append_by_call(out, description, i, &row[i], format);
    }
    if (!out->failed) {
        put_header(out->data + start, out->data + out->size, count);
        return 0;
    }
    take_back(out, start);
    return error_set(err, "53200", NULL, "out of memory for a result row");
}

size_t data_rows_append(struct buffer *out, const struct description *description,
                        const struct ready_rows *rows, const struct format *format, size_t enough_bytes)
{
    if (out->failed)
        return 0;
    size_t column_count = description->shape->column_count, done = 0;
    uint8_t spellings[READY_MAX_COLUMNS];
    for (size_t i = 0; i < column_count; i++)
        spellings[i] = (uint8_t)spelling_of(description, i);
    for (; done < rows->count && out->size < enough_bytes; done++) {
        size_t start = out->size, place = rows->places[done];
        uint8_t *to = buffer_reserve(out, HEADER_BYTES);
        to = to ? to + HEADER_BYTES : NULL;
        const uint8_t *limit = to ? out->data + out->capacity : NULL;
        for (size_t i = 0; to && i < column_count; i++) {
            const struct value *value = &rows->columns[i][place];
            uint8_t *end = put_quickly(to, limit, spellings[i], *value);
            if (!end && value->size <= SHORT_VALUE_BYTES) {
                out->size = (size_t)(to - out->data);
                append_by_call(out, description, i, value, format);
                end = out->failed ? NULL : out->data + out->size;
                limit = out->data + out->capacity;
            }
            to = end;
        }
        if (!to) {
            take_back(out, start);
            break;
        }
        put_header(out->data + start, to, column_count);
        out->size = (size_t)(to - out->data);
    }
    return done;
}
