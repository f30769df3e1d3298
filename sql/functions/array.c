/* Measuring, building and joining arrays. Searching them is in array_search.c. */
#include "sql/functions/elements.h"
#include "types/text.h"

static int result_shaped(const struct call *call, const struct elements *elements, struct value *out)
{
    return array_make_shaped(call->routine->result_type, &elements->shape, elements->list, call->arena, out,
                             call->err);
}

static int cardinality(const struct call *call, struct value *out)
{
    return result_integer(out, (int64_t)array_read(&call->args[0]).left);
}

static int dimension_count(const struct call *call, struct value *out)
{
    int count = array_read(&call->args[0]).shape.dimension_count;
    return result_value(out, count ? value_integer(count) : value_null());
}

static int dimensions(const struct call *call, struct value *out)
{
    struct array_shape shape = array_read(&call->args[0]).shape;
    if (shape.dimension_count == 0)
        return result_value(out, value_null());
    struct buffer text = {0};
    for (int i = 0; i < shape.dimension_count; i++)
        buffer_printf(&text, "[%d:%d]", shape.lower_bounds[i],
                      shape.lower_bounds[i] + (shape.lengths[i] - 1));
    return result_buffer(call, &text, out);
}

enum measure { LENGTH, LOWER_BOUND, UPPER_BOUND };

static int measure(const struct call *call, enum measure wanted, struct value *out)
{
    struct array_shape shape = array_read(&call->args[0]).shape;
    int64_t dimension = call->args[1].integer - 1;
    if (dimension < 0 || dimension >= shape.dimension_count)
        return result_value(out, value_null());
    int64_t length = shape.lengths[dimension], lower = shape.lower_bounds[dimension];
    return result_integer(out, wanted == LENGTH        ? length
                               : wanted == LOWER_BOUND ? lower
                                                       : lower + length - 1);
}

static int length(const struct call *call, struct value *out)
{
    return measure(call, LENGTH, out);
}

static int lower_bound(const struct call *call, struct value *out)
{
    return measure(call, LOWER_BOUND, out);
}

static int upper_bound(const struct call *call, struct value *out)
{
    return measure(call, UPPER_BOUND, out);
}

/* At either end, the lower bound stays. */
static int extend(const struct call *call, struct value *out)
{
    size_t in_front = call->routine->arg_types[0]->element == NULL;
    struct elements array;
    if (elements_of(call, &call->args[in_front], 1, &array) != 0)
        return -1;
    if (array.shape.dimension_count > 1)
        return error_set(call->err, "22000", NULL, "argument must be empty or one-dimensional array");
    memmove(array.list + in_front, array.list, array.count * sizeof *array.list);
    array.list[in_front ? 0 : array.count] = call->args[!in_front];
    array.shape =
        (struct array_shape){1, {(int32_t)array.count + 1}, {array.count ? array.shape.lower_bounds[0] : 1}};
    return result_shaped(call, &array, out);
}

/* Whether the dimensions of `whole` after its first are the last ones of `part`. */
static bool has_rows_like(const struct array_shape *whole, const struct array_shape *part)
{
    int missing = whole->dimension_count - part->dimension_count;
    for (int i = 1; missing <= 1 && i < whole->dimension_count; i++)
        if (whole->lengths[i] != part->lengths[i - missing] ||
            whole->lower_bounds[i] != part->lower_bounds[i - missing])
            return false;
    return missing <= 1;
}

static int concatenate(const struct call *call, struct value *out)
{
    const struct value *args = call->args;
    struct elements first, second;
    if (elements_of(call, &args[1], 0, &second) != 0 ||
        elements_of(call, &args[0], second.count, &first) != 0)
        return -1;
    if (first.count == 0 || second.count == 0)
        return result_value(out, args[second.count || args[0].null]);
    memcpy(first.list + first.count, second.list, second.count * sizeof *second.list);
    bool second_leads = second.shape.dimension_count > first.shape.dimension_count;
    struct array_shape part = second_leads ? first.shape : second.shape;
    if (second_leads)
        first.shape = second.shape;
    if (!has_rows_like(&first.shape, &part))
        return error_set(call->err, "2202E", NULL, "cannot concatenate incompatible arrays");
    first.shape.lengths[0] += part.dimension_count == first.shape.dimension_count ? part.lengths[0] : 1;
    return result_shaped(call, &first, out);
}

static int trim(const struct call *call, struct value *out)
{
    struct elements array;
    if (elements_of(call, &call->args[0], 0, &array) != 0)
        return -1;
    int64_t dropped = call->args[1].integer;
    if (dropped < 0 || dropped > array.shape.lengths[0])
        return error_set(call->err, "2202E", NULL, "number of elements to trim must be between 0 and %d",
                         array.shape.lengths[0]);
    array.shape.lengths[0] -= (int32_t)dropped;
    for (int i = 0; i < array.shape.dimension_count; i++)
        array.shape.lower_bounds[i] = 1;
    return result_shaped(call, &array, out);
}

/* Reads array_fill()'s lengths or its lower bounds. The first sets `*count`, and the second must match it. */
static int read_dimensions(const struct call *call, size_t index, int *count, int32_t *numbers)
{
    struct elements given;
    if (elements_of(call, &call->args[index], 0, &given) != 0)
        return -1;
    bool has_null = false;
    for (size_t i = 0; i < given.count; i++)
        has_null |= given.list[i].null;
    if (has_null && given.shape.dimension_count == 1)
        return error_set(call->err, "22004", NULL, "dimension values cannot be null");
    if (given.shape.dimension_count > 1 || (index == 2 && given.count != (size_t)*count))
        return error_set(call->err, "2202E", NULL, "wrong number of array subscripts");
    if (given.count > ARRAY_MAX_DIMENSIONS)
        return error_set(call->err, "54000", NULL,
                         "number of array dimensions (%zu) exceeds the maximum allowed (%d)", given.count,
                         ARRAY_MAX_DIMENSIONS);
    *count = (int)given.count;
    for (size_t i = 0; i < given.count; i++)
        numbers[i] = (int32_t)given.list[i].integer;
    return 0;
}

static int fill(const struct call *call, struct value *out)
{
    size_t last = call->routine->arg_count - 1;
    if (call->args[1].null || call->args[last].null)
        return error_set(call->err, "22004", NULL, "dimension array or low bound array cannot be null");
    struct elements array = {.shape.lower_bounds = {1, 1, 1, 1, 1, 1}};
    struct array_shape *shape = &array.shape;
    if (read_dimensions(call, 1, &shape->dimension_count, shape->lengths) != 0 ||
        (last == 2 && read_dimensions(call, 2, &shape->dimension_count, shape->lower_bounds) != 0) ||
        array_count_elements(shape, &array.count, call->err) != 0)
        return -1;
    if (!result_has_room(call, array.count * (size_t)call->args[0].size) ||
        !(array.list = arena_array(call->arena, array.count, sizeof *array.list)))
        return error_no_memory(call->err);
    for (size_t i = 0; i < array.count; i++)
        array.list[i] = call->args[0];
    return result_shaped(call, &array, out);
}

/* The third argument of a join or a split is the text that stands for NULL. */
static bool has_null_text(const struct call *call)
{
    return call->routine->arg_count == 3 && !call->args[2].null;
}

static int join(const struct call *call, struct value *out)
{
    if (call->args[0].null || call->args[1].null)
        return result_value(out, value_null());
    uint8_t space[256];
    struct buffer joined = buffer_over(space, sizeof space);
    struct array_reader reader = array_read(&call->args[0]);
    bool started = false;
    for (struct value element; array_next(&reader, &element);) {
        if (element.null && !has_null_text(call))
            continue;
        if (started)
            result_append(call, &joined, arg_slice(call, 1));
        started = true;
        if (element.null)
            result_append(call, &joined, arg_slice(call, 2));
        else
            value_to_text(reader.element, &element, &call->environment->format, &joined);
    }
    return result_buffer(call, &joined, out);
}

/* Takes the next field off `rest`. Returns false if it was the last. A NULL delimiter parts all characters.
 */
static bool take_field(struct slice *rest, const struct value *delimiter, struct slice *field)
{
    const uint8_t *end = rest->data + rest->size, *found = NULL;
    if (delimiter->null && utf8_size(rest->data[0]) < rest->size)
        found = rest->data + utf8_size(rest->data[0]);
    else if (!delimiter->null && delimiter->size)
        found = memmem(rest->data, rest->size, delimiter->data, delimiter->size);
    *field = found ? slice_of(rest->data, (size_t)(found - rest->data)) : *rest;
    if (found)
        *rest = slice_of(found + delimiter->size, (size_t)(end - found) - delimiter->size);
    return found;
}

static int start_fields(const struct call *call, void *state)
{
    struct slice rest = arg_slice(call, 0), field;
    for (bool more = rest.size; more;) {
        more = take_field(&rest, &call->args[1], &field);
        bool is_null = has_null_text(call) && slice_equal(field, arg_slice(call, 2));
        if (listed_add(call, state, is_null ? value_null() : value_bytes(field.data, field.size)) != 0)
            return -1;
    }
    return 0;
}

static int split(const struct call *call, struct value *out)
{
    struct listed fields = {0};
    if (call->args[0].null)
        return first_argument(call, out);
    return start_fields(call, &fields) != 0 ? -1 : result_listed(call, &fields, out);
}

static const struct generator_methods all_fields = {sizeof(struct listed), start_fields, listed_next};

const struct implementation array_functions[] = {
    {"cardinality", "a", cardinality},
    {"array_ndims", "a", dimension_count},
    {"array_dims", "a", dimensions},
    {"array_length", "ai", length},
    {"array_lower", "ai", lower_bound},
    {"array_upper", "ai", upper_bound},
    {"array_append", "ax", extend},
    {"array_prepend", "xa", extend},
    {"array_cat", "aa", concatenate},
    {"||", "ax", extend},
    {"||", "xa", extend},
    {"||", "aa", concatenate},
    {"trim_array", "ai", trim},
    {"array_fill", "xa*", fill},
    {"array_to_string", "at*", join},
    {"string_to_array", "tt*", split},
    {"string_to_table", "tt*", .generator = &all_fields},
    {0},
};
