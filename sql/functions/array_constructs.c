#include "sql/functions/constructs.h"
#include "sql/functions/implementation.h"
#include "types/array.h"

static bool same_shape(const struct array_shape *a, const struct array_shape *b)
{
    size_t size = (size_t)a->dimension_count * sizeof(int32_t);
    return a->dimension_count == b->dimension_count && memcmp(a->lengths, b->lengths, size) == 0 &&
           memcmp(a->lower_bounds, b->lower_bounds, size) == 0;
}

static struct array_reader read_or_empty(const struct value *array)
{
    return array->null ? (struct array_reader){0} : array_read(array);
}

int array_stack(const struct type *type, const struct value *arrays, size_t count, bool allow_empty,
                struct arena *arena, struct value *out, struct error *err)
{
    struct array_reader first = count ? read_or_empty(arrays) : (struct array_reader){0};
    for (size_t i = 0; i < count; i++) {
        struct array_reader other = read_or_empty(&arrays[i]);
        if (!allow_empty && arrays[i].null)
            return error_set(err, "22004", NULL, "cannot accumulate null arrays");
        if (!allow_empty && first.left == 0)
            return error_set(err, "2202E", NULL, "cannot accumulate empty arrays");
        if (!same_shape(&first.shape, &other.shape))
            return error_set(err, "2202E", NULL,
                             "multidimensional arrays must have array expressions with matching dimensions");
    }
    if (first.shape.dimension_count == ARRAY_MAX_DIMENSIONS)
        return error_set(err, "54000", NULL,
                         "number of array dimensions (%d) exceeds the maximum allowed (%d)",
                         ARRAY_MAX_DIMENSIONS + 1, ARRAY_MAX_DIMENSIONS);
    struct array_shape shape = {first.left ? first.shape.dimension_count + 1 : 0, {(int32_t)count}, {1}};
    for (int i = 1; i < shape.dimension_count; i++) {
        shape.lengths[i] = first.shape.lengths[i - 1];
        shape.lower_bounds[i] = first.shape.lower_bounds[i - 1];
    }
    struct value *elements = arena_array(arena, count * first.left, sizeof *elements), *next = elements;
    if (!elements)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++)
        for (struct array_reader reader = read_or_empty(&arrays[i]); array_next(&reader, next);)
            next++;
    return array_make_shaped(type, &shape, elements, arena, out, err);
}

int construct_array(const struct call *call, struct value *out)
{
    const struct routine *routine = call->routine;
    if (routine->arg_count > 0 && routine->arg_types[0]->element)
        return array_stack(routine->result_type, call->args, routine->arg_count, true, call->arena, out,
                           call->err);
    return array_make(routine->result_type, call->args, routine->arg_count, call->arena, out, call->err);
}

int array_subscript(const struct call *call, struct value *out)
{
    struct array_reader reader = array_read(&call->args[0]);
    const struct array_shape *shape = &reader.shape;
    if ((size_t)shape->dimension_count != call->routine->arg_count - 1)
        return result_value(out, value_null());
    int64_t place = 0;
    for (int i = 0; i < shape->dimension_count; i++) {
        int64_t offset = call->args[i + 1].integer - shape->lower_bounds[i];
        if (offset < 0 || offset >= shape->lengths[i])
            return result_value(out, value_null());
        place = place * shape->lengths[i] + offset;
    }
    for (; place >= 0; place--)
        array_next(&reader, out);
    return 0;
}

/* `first` is where the slice starts in each dimension, counting from 0. */
static bool is_in_slice(const struct array_shape *whole, const struct array_shape *slice,
                        const int64_t *first, int64_t place)
{
    for (int i = whole->dimension_count; i-- > 0; place /= whole->lengths[i]) {
        int64_t offset = place % whole->lengths[i] - first[i];
        if (offset < 0 || offset >= slice->lengths[i])
            return false;
    }
    return true;
}

int array_slice(const struct call *call, struct value *out)
{
    struct array_reader reader = array_read(&call->args[0]);
    struct array_shape slice = reader.shape;
    int64_t first[ARRAY_MAX_DIMENSIONS] = {0};
    int given = (int)(call->routine->arg_count / 2);
    bool is_empty = given > slice.dimension_count;
    for (int i = 0; i < slice.dimension_count && !is_empty; i++) {
        if (i < given) {
            int64_t low = call->args[1 + 2 * i].integer - slice.lower_bounds[i];
            int64_t end = call->args[2 + 2 * i].integer - slice.lower_bounds[i] + 1;
            first[i] = low > 0 ? low : 0;
            end = end < slice.lengths[i] ? end : slice.lengths[i];
            is_empty = end <= first[i];
            slice.lengths[i] = is_empty ? 0 : (int32_t)(end - first[i]);
        }
        slice.lower_bounds[i] = 1;
    }
    if (is_empty)
        return array_make(call->routine->result_type, NULL, 0, call->arena, out, call->err);
    struct value *elements = arena_array(call->arena, reader.left, sizeof *elements), *next = elements;
    if (!elements)
        return error_no_memory(call->err);
    for (int64_t place = 0; array_next(&reader, next); place++)
        next += is_in_slice(&reader.shape, &slice, first, place);
    return array_make_shaped(call->routine->result_type, &slice, elements, call->arena, out, call->err);
}
