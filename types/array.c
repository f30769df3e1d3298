/* A value names its own element type, so that the methods need no other:
 *
 *     the element type's OID (varint), the count of dimensions (1), each one's length and lower bound (4 +
 * 4), then for each element a zero byte if it is NULL, or else a one and its stored form
 *
 * Arrays order by their elements, with NULL last, then by how many those are, and then by their shapes. */
#include "types/array.h"

#include "base/reader.h"
#include "types/jsonpath.h"
#include "types/key.h"
#include "types/methods.h"
#include "types/record.h"
#include "types/system.h"

#define ARRAY_OF(oid, name, sql_name, ...)                                                                   \
    {                                                                                                        \
        oid, "_" #name, sql_name "[]", -1, KEY_ARRAY, false, &array_methods, .element = &type_##name,        \
                                                                             __VA_ARGS__                     \
    }

static const struct type array_types[] = {
    ARRAY_OF(1007, int4, "integer"),
    ARRAY_OF(1016, int8, "bigint"),
    ARRAY_OF(1009, text, "text"),
    ARRAY_OF(1231, numeric, "numeric"),
    ARRAY_OF(1015, varchar, "character varying"),
    ARRAY_OF(1000, bool, "boolean"),
    ARRAY_OF(1005, int2, "smallint"),
    ARRAY_OF(1022, float8, "double precision"),
    ARRAY_OF(1021, float4, "real"),
    ARRAY_OF(1185, timestamptz, "timestamp with time zone"),
    ARRAY_OF(1115, timestamp, "timestamp without time zone"),
    ARRAY_OF(1182, date, "date"),
    ARRAY_OF(2951, uuid, "uuid"),
    ARRAY_OF(1014, bpchar, "character"),
    ARRAY_OF(1001, bytea, "bytea"),
    ARRAY_OF(1003, name, "name"),
    ARRAY_OF(1183, time, "time without time zone"),
    ARRAY_OF(1270, timetz, "time with time zone"),
    ARRAY_OF(1187, interval, "interval"),
    ARRAY_OF(1028, oid, "oid"),
    ARRAY_OF(1002, char, "\"char\""),
    ARRAY_OF(1011, xid, "xid"),
    ARRAY_OF(2211, regtype, "regtype"),
    ARRAY_OF(2210, regclass, "regclass"),
    ARRAY_OF(4090, regnamespace, "regnamespace"),
    ARRAY_OF(1008, regproc, "regproc"),
    ARRAY_OF(4097, regrole, "regrole"),
    ARRAY_OF(1034, aclitem, "aclitem"),
    ARRAY_OF(4073, jsonpath, "jsonpath", .incomparable = true),
    ARRAY_OF(3807, jsonb, "jsonb"),
    ARRAY_OF(199, json, "json", .incomparable = true),
    ARRAY_OF(2287, record, "record"),
};

const struct type *array_type_by_oid(uint32_t oid)
{
    for (size_t i = 0; i < COUNT_OF(array_types); i++)
        if (array_types[i].oid == oid)
            return &array_types[i];
    return NULL;
}

const struct type *array_type_by_name(const char *name)
{
    for (size_t i = 0; name[0] == '_' && i < COUNT_OF(array_types); i++)
        if (strcmp(array_types[i].name, name) == 0 && !type_holds_records(&array_types[i]))
            return &array_types[i];
    return NULL;
}

const struct type *type_array_of(const struct type *element)
{
    if (element->family == KEY_ENUM)
        return enum_array_type(element);
    for (size_t i = 0; i < COUNT_OF(array_types); i++)
        if (array_types[i].element == element)
            return &array_types[i];
    return NULL;
}

static int too_large(struct error *err)
{
    return error_set(err, "54000", NULL, "array size exceeds the maximum allowed (%d)", ARRAY_MAX_ELEMENTS);
}

int array_count_elements(const struct array_shape *shape, size_t *count, struct error *err)
{
    int64_t product = shape->dimension_count > 0;
    for (int i = 0; i < shape->dimension_count; i++) {
        product *= shape->lengths[i];
        if (shape->lengths[i] < 0 || product > ARRAY_MAX_ELEMENTS)
            return too_large(err);
        if ((int64_t)shape->lower_bounds[i] + shape->lengths[i] > INT32_MAX)
            return error_set(err, "54000", NULL, "array lower bound is too large: %d",
                             shape->lower_bounds[i]);
    }
    *count = (size_t)product;
    return 0;
}

static void append_dimensions(const struct array_shape *shape, struct buffer *out)
{
    for (int i = 0; i < shape->dimension_count; i++) {
        buffer_append_be32(out, (uint32_t)shape->lengths[i]);
        buffer_append_be32(out, (uint32_t)shape->lower_bounds[i]);
    }
}

int array_make_shaped(const struct type *type, const struct array_shape *shape, const struct value *elements,
                      struct arena *arena, struct value *out, struct error *err)
{
    size_t count;
    if (array_count_elements(shape, &count, err) != 0)
        return -1;
    uint8_t space[512];
    struct buffer built = buffer_over(space, sizeof space);
    buffer_append_varint(&built, type->element->oid);
    buffer_append_byte(&built, count ? (uint8_t)shape->dimension_count : 0);
    if (count)
        append_dimensions(shape, &built);
    for (size_t i = 0; i < count; i++) {
        buffer_append_byte(&built, !elements[i].null);
        if (!elements[i].null)
            value_store(type->element, &elements[i], &built);
    }
    return value_from_buffer(&built, arena, out, err);
}

int array_make(const struct type *type, const struct value *elements, size_t count, struct arena *arena,
               struct value *out, struct error *err)
{
    if (count > ARRAY_MAX_ELEMENTS)
        return too_large(err);
    struct array_shape shape = {1, {(int32_t)count}, {1}};
    return array_make_shaped(type, &shape, elements, arena, out, err);
}

struct array_reader array_read(const struct value *array)
{
    uint64_t oid;
    const uint8_t *at = load_varint(array->data, &oid);
    struct array_reader reader = {type_by_oid((uint32_t)oid), {*at}, *at > 0};
    at++;
    for (int i = 0; i < reader.shape.dimension_count; i++, at += 8) {
        reader.shape.lengths[i] = (int32_t)load_be32(at);
        reader.shape.lower_bounds[i] = (int32_t)load_be32(at + 4);
        reader.left *= (size_t)reader.shape.lengths[i];
    }
    reader.at = at;
    return reader;
}

bool array_next(struct array_reader *reader, struct value *element)
{
    if (reader->left == 0)
        return false;
    reader->left--;
    if (*reader->at++)
        reader->at = value_load(reader->element, reader->at, element);
    else
        *element = value_null();
    return true;
}

static int read_binary_shape(const struct input *input, struct reader *in, struct array_shape *shape)
{
    shape->dimension_count = (int32_t)reader_be32(in);
    uint32_t flags = reader_be32(in), oid = reader_be32(in), expected = input->type->element->oid;
    if (shape->dimension_count > ARRAY_MAX_DIMENSIONS)
        return error_set(input->err, "54000", NULL,
                         "number of array dimensions (%d) exceeds the maximum allowed (%d)",
                         shape->dimension_count, ARRAY_MAX_DIMENSIONS);
    if (shape->dimension_count < 0 || flags > 1)
        return input_overlong(input);
    if (!in->failed && oid != expected && oid < FIRST_USER_OID && expected < FIRST_USER_OID)
        return error_set(input->err, "42804", NULL,
                         "binary data has array element type %u instead of expected %u", oid, expected);
    for (int i = 0; i < shape->dimension_count; i++) {
        shape->lengths[i] = (int32_t)reader_be32(in);
        shape->lower_bounds[i] = (int32_t)reader_be32(in);
    }
    return in->failed ? input_truncated(input) : 0;
}

static int from_binary(const struct input *input, struct value *out)
{
    struct reader in = reader_of(input->bytes);
    struct array_shape shape = {0};
    size_t count;
    if (read_binary_shape(input, &in, &shape) != 0 || array_count_elements(&shape, &count, input->err) != 0)
        return -1;
    if (count > in.rest.size / sizeof(int32_t))
        return input_truncated(input);
    struct value *elements = arena_array(input->arena, count, sizeof *elements);
    if (!elements)
        return error_no_memory(input->err);
    for (size_t i = 0; i < count; i++) {
        uint32_t size = reader_be32(&in);
        if (in.failed)
            return input_truncated(input);
        if (size == UINT32_MAX)
            elements[i] = value_null();
        else if (size > in.rest.size)
            return error_set(input->err, "22P03", NULL, "insufficient data left in message");
        else if (value_from_binary(input->type->element, reader_bytes(&in, size), input->arena, &elements[i],
                                   input->err) != 0)
            return -1;
    }
    if (!reader_finished(&in))
        return input_overlong(input);
    return array_make_shaped(input->type, &shape, elements, input->arena, out, input->err);
}

static void to_binary(const struct value *value, struct buffer *out)
{
    struct array_reader reader = array_read(value);
    size_t start = out->size;
    buffer_append_be32(out, (uint32_t)reader.shape.dimension_count);
    buffer_append_be32(out, 0);
    buffer_append_be32(out, reader.element->oid);
    append_dimensions(&reader.shape, out);
    for (struct value element; array_next(&reader, &element);) {
        size_t at = out->size;
        buffer_append_be32(out, UINT32_MAX);
        if (!element.null)
            value_to_binary(reader.element, &element, out);
        if (out->failed)
            return;
        if (element.null)
            store_be32(out->data + start + 4, 1); /* the flag for having a NULL */
        else
            store_be32(out->data + at, (uint32_t)(out->size - at - 4));
    }
}

enum { SHAPE_KEY_MAX_BYTES = 1 + 2 * sizeof(int32_t) * ARRAY_MAX_DIMENSIONS };

static struct slice shape_key(const struct array_shape *shape, uint8_t space[SHAPE_KEY_MAX_BYTES])
{
    uint8_t *to = space;
    *to++ = (uint8_t)shape->dimension_count;
    for (int i = 0; i < shape->dimension_count; i++, to += 4)
        store_be32(to, (uint32_t)shape->lengths[i]);
    for (int i = 0; i < shape->dimension_count; i++, to += 4)
        store_be32(to, (uint32_t)shape->lower_bounds[i] ^ 0x80000000u);
    return slice_of(space, (size_t)(to - space));
}

static int compare(const struct value *a, const struct value *b)
{
    struct array_reader first = array_read(a), second = array_read(b);
    for (struct value x, y; second.left && array_next(&first, &x) && array_next(&second, &y);) {
        int order = x.null || y.null ? x.null - y.null : value_compare(first.element, &x, &y);
        if (order)
            return order;
    }
    if (first.left || second.left)
        return first.left ? 1 : -1;
    uint8_t spaces[2][SHAPE_KEY_MAX_BYTES];
    return slice_compare(shape_key(&first.shape, spaces[0]), shape_key(&second.shape, spaces[1]));
}

/* No element's key starts with KEY_NULL_FIRST, so it can mark their end. */
static void write_key(const struct value *value, struct buffer *out)
{
    struct array_reader reader = array_read(value);
    for (struct value element; array_next(&reader, &element);)
        key_append(reader.element, &element, (struct key_order){0}, out);
    buffer_append_byte(out, KEY_NULL_FIRST);
    uint8_t space[SHAPE_KEY_MAX_BYTES];
    buffer_append(out, space, shape_key(&reader.shape, space).size);
}

static void append_key(const struct value *value, struct buffer *out)
{
    key_append_nested(write_key, value, out);
}

static int make_typmod(const struct type *type, const int32_t *modifiers, size_t count, int32_t *typmod,
                       struct error *err)
{
    return type_make_typmod(type->element, modifiers, count, typmod, err);
}

static void describe(const struct type *type, int32_t typmod, struct buffer *out)
{
    type_describe(type->element, typmod, out);
    buffer_append_string(out, "[]");
}

static int fit(int32_t typmod, bool explicit_cast, struct arena *arena, struct value *value,
               struct error *err)
{
    struct array_reader reader = array_read(value);
    struct value *elements = arena_array(arena, reader.left, sizeof *elements);
    if (!elements)
        return error_no_memory(err);
    for (struct value *element = elements; array_next(&reader, element); element++)
        if (!element->null && value_fit(reader.element, typmod, explicit_cast, arena, element, err) != 0)
            return -1;
    return array_make_shaped(type_array_of(reader.element), &reader.shape, elements, arena, value, err);
}

const struct key_methods array_keys = {compare, append_key, key_skip_terminated};
static const struct typmod_methods typmod_methods = {make_typmod, describe, fit};
const struct type_methods array_methods = {array_from_text, array_to_text, from_binary, to_binary,
                                           bytes_store,     bytes_load,    &array_keys, &typmod_methods};
