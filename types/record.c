/* A value is its depth (1), the count of its fields (varint), and for each field its name and a zero byte,
 * its type's OID (varint), and a zero byte if it is NULL, or else a one and its stored form.
 *
 * Records order by their fields, with NULL last. SQL compares only those whose fields are of the same types;
 * any others order by their types, so that the order is total. */
#include "types/record.h"

#include "types/array.h"
#include "types/key.h"
#include "types/methods.h"

static int depth_of(const struct type *type, const struct value *value)
{
    if (value->null || !type_holds_records(type))
        return 0;
    if (type == &type_record)
        return value->data[0];
    int deepest = 0;
    struct array_reader reader = array_read(value);
    for (struct value element; array_next(&reader, &element);)
        if (!element.null && element.data[0] > deepest)
            deepest = element.data[0];
    return deepest;
}

int record_make(const struct fields *fields, const struct value *values, struct arena *arena,
                struct value *out, struct error *err)
{
    int deepest = 0;
    for (size_t i = 0; i < fields->count; i++) {
        int depth = depth_of(fields->list[i].type, &values[i]);
        deepest = depth > deepest ? depth : deepest;
    }
    if (deepest == RECORD_MAX_DEPTH)
        return error_set(err, "54001", NULL, "records can nest at most %d deep", RECORD_MAX_DEPTH);
    uint8_t space[512];
    struct buffer built = buffer_over(space, sizeof space);
    buffer_append_byte(&built, (uint8_t)(deepest + 1));
    buffer_append_varint(&built, fields->count);
    for (size_t i = 0; i < fields->count; i++) {
        const struct field *field = &fields->list[i];
        buffer_append(&built, field->name, strlen(field->name) + 1);
        buffer_append_varint(&built, field->type->oid);
        buffer_append_byte(&built, !values[i].null);
        if (!values[i].null)
            value_store(field->type, &values[i], &built);
    }
    return value_from_buffer(&built, arena, out, err);
}

struct record_reader record_reader_of(const struct value *record)
{
    uint64_t count;
    const uint8_t *at = load_varint(record->data + 1, &count);
    return (struct record_reader){count, at};
}

bool record_next(struct record_reader *reader, struct field *field, struct value *value)
{
    if (reader->left == 0)
        return false;
    reader->left--;
    const char *name = (const char *)reader->at;
    uint64_t oid;
    reader->at = load_varint(reader->at + strlen(name) + 1, &oid);
    *field = (struct field){name, type_by_oid((uint32_t)oid), NO_TYPMOD};
    if (*reader->at++)
        reader->at = value_load(field->type, reader->at, value);
    else
        *value = value_null();
    return true;
}

static int refuse_input(const struct input *input, struct value *out)
{
    (void)out;
    return error_set(input->err, "0A000", NULL, "input of anonymous composite types is not implemented");
}

static void append_field_text(struct slice text, struct buffer *out)
{
    bool quoted = text.size == 0;
    for (size_t i = 0; i < text.size && !quoted; i++)
        quoted = strchr("\"\\(), \t\n\v\f\r", text.data[i]);
    buffer_append(out, "\"", quoted);
    for (size_t i = 0; i < text.size && !out->failed; i++) {
        buffer_append(out, &text.data[i], text.data[i] == '"' || text.data[i] == '\\');
        buffer_append_byte(out, text.data[i]);
    }
    buffer_append(out, "\"", quoted);
}

static void to_text(const struct value *record, const struct format *format, struct buffer *out)
{
    uint8_t space[128];
    struct buffer text = buffer_over(space, sizeof space);
    struct record_reader reader = record_reader_of(record);
    struct field field;
    buffer_append_byte(out, '(');
    for (struct value value; record_next(&reader, &field, &value);) {
        if (!value.null) {
            buffer_clear(&text);
            value_to_text(field.type, &value, format, &text);
            out->failed |= text.failed;
            append_field_text(buffer_slice(&text), out);
        }
        buffer_append(out, ",", reader.left > 0);
    }
    buffer_append_byte(out, ')');
    buffer_free(&text);
}

static void to_binary(const struct value *record, struct buffer *out)
{
    struct record_reader reader = record_reader_of(record);
    struct field field;
    buffer_append_be32(out, (uint32_t)reader.left);
    for (struct value value; record_next(&reader, &field, &value);) {
        buffer_append_be32(out, field.type->oid);
        buffer_append_be32(out, UINT32_MAX);
        size_t start = out->size;
        if (value.null)
            continue;
        value_to_binary(field.type, &value, out);
        if (!out->failed)
            store_be32(out->data + start - sizeof(uint32_t), (uint32_t)(out->size - start));
    }
}

static int compare(const struct value *a, const struct value *b)
{
    struct record_reader first = record_reader_of(a), second = record_reader_of(b);
    struct field left, right;
    for (struct value x, y;
         second.left && record_next(&first, &left, &x) && record_next(&second, &right, &y);) {
        if (left.type != right.type)
            return left.type->oid < right.type->oid ? -1 : 1;
        int order = x.null || y.null ? x.null - y.null : value_compare(left.type, &x, &y);
        if (order)
            return order;
    }
    return (first.left > 0) - (second.left > 0);
}

static void write_key(const struct value *record, struct buffer *out)
{
    struct record_reader reader = record_reader_of(record);
    struct field field;
    for (struct value value; record_next(&reader, &field, &value);) {
        buffer_append_be32(out, field.type->oid);
        key_append(field.type, &value, (struct key_order){0}, out);
    }
}

static void append_key(const struct value *record, struct buffer *out)
{
    key_append_nested(write_key, record, out);
}

static const struct key_methods keys = {compare, append_key, key_skip_terminated};
static const struct type_methods methods = {refuse_input, to_text,    refuse_input, to_binary,
                                            bytes_store,  bytes_load, &keys};

const struct type type_record = {2249, "record", "record", -1, KEY_RECORD, false, &methods};
