/* int2vector and oidvector: arrays that are written with spaces between their elements. */
#include "types/array.h"
#include "types/ascii.h"
#include "types/methods.h"
#include "types/system.h"

int vector_make(const struct type *type, const struct value *elements, size_t count, struct arena *arena,
                struct value *out, struct error *err)
{
    struct array_shape shape = {1, {(int32_t)count}, {0}};
    return array_make_shaped(type, &shape, elements, arena, out, err);
}

static int from_text(const struct input *input, struct value *out)
{
    struct value *elements = arena_array(input->arena, input->bytes.size / 2 + 1, sizeof *elements);
    if (!elements)
        return error_no_memory(input->err);
    size_t count = 0;
    for (struct slice rest = ascii_trim(input->bytes); rest.size; count++) {
        size_t size = 0;
        while (size < rest.size && rest.data[size] != ' ')
            size++;
        struct input element = *input;
        element.type = input->type->element;
        element.bytes = slice_of(rest.data, (size_t)(input->bytes.data + input->bytes.size - rest.data));
        if (value_from_text(element.type, NO_TYPMOD, slice_of(rest.data, size), input->format, input->arena,
                            &elements[count], input->err) != 0)
            return error_is(input->err, "22P02") ? input_invalid(&element) : -1;
        rest = ascii_trim(slice_after(rest, size));
    }
    return vector_make(input->type, elements, count, input->arena, out, input->err);
}

static void to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    struct array_reader reader = array_read(value);
    for (struct value element; array_next(&reader, &element);) {
        value_to_text(reader.element, &element, format, out);
        if (reader.left)
            buffer_append_byte(out, ' ');
    }
}

static int from_binary(const struct input *input, struct value *out)
{
    if (array_methods.from_binary(input, out) != 0)
        return -1;
    struct array_reader reader = array_read(out);
    bool valid = reader.shape.dimension_count <= 1 && reader.shape.lower_bounds[0] == 0;
    for (struct value element; array_next(&reader, &element);)
        valid &= !element.null;
    return valid ? 0 : error_set(input->err, "22P03", NULL, "invalid %s data", input->type->name);
}

/* Even an empty vector is sent with its one dimension. */
static void to_binary(const struct value *value, struct buffer *out)
{
    struct array_reader reader = array_read(value);
    const uint32_t empty[] = {1, 0, reader.element->oid, 0, 0};
    if (reader.left)
        array_methods.to_binary(value, out);
    for (size_t i = 0; !reader.left && i < COUNT_OF(empty); i++)
        buffer_append_be32(out, empty[i]);
}

/* A shorter oidvector comes first, whatever it holds. */
static int compare_by_length(const struct value *a, const struct value *b)
{
    size_t first = array_read(a).left, second = array_read(b).left;
    return first != second ? (first > second) - (first < second) : array_keys.compare(a, b);
}

static void write_key(const struct value *value, struct buffer *out)
{
    buffer_append_be32(out, (uint32_t)array_read(value).left);
    array_keys.append(value, out);
}

static void append_key(const struct value *value, struct buffer *out)
{
    key_append_nested(write_key, value, out);
}

static const struct key_methods length_first_keys = {compare_by_length, append_key, key_skip_terminated};
static const struct type_methods int2vector_methods = {from_text,   to_text,    from_binary, to_binary,
                                                       bytes_store, bytes_load, &array_keys};
static const struct type_methods oidvector_methods = {from_text,   to_text,    from_binary,       to_binary,
                                                      bytes_store, bytes_load, &length_first_keys};

const struct type type_int2vector = {22,        "int2vector", "int2vector",        -1,
                                     KEY_ARRAY, false,        &int2vector_methods, .element = &type_int2};
const struct type type_oidvector = {30,        "oidvector", "oidvector",        -1,
                                    KEY_ARRAY, false,       &oidvector_methods, .element = &type_oid};
