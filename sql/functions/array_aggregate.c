/* array_agg(), of values and of arrays. */
#include "sql/functions/elements.h"

struct gathered {
    struct listed elements;
    struct array_shape shape;
};

static int add_value(const struct call *call, struct gathered *gathered, struct value value)
{
    if (!value_keep(&value, call->arena))
        return error_no_memory(call->err);
    return listed_add(call, &gathered->elements, value);
}

static int value_step(const struct call *call, void *state)
{
    struct gathered *gathered = state;
    gathered->shape = (struct array_shape){1, {gathered->shape.lengths[0] + 1}, {1}};
    return add_value(call, gathered, call->args[0]);
}

static int array_step(const struct call *call, void *state)
{
    struct gathered *gathered = state;
    if (call->args[0].null)
        return error_set(call->err, "22004", NULL, "cannot accumulate null arrays");
    struct array_reader reader = array_read(&call->args[0]);
    int32_t rows = gathered->shape.lengths[0];
    if (rows == 0 && reader.left == 0)
        return error_set(call->err, "2202E", NULL, "cannot accumulate empty arrays");
    if (rows == 0 && reader.shape.dimension_count == ARRAY_MAX_DIMENSIONS)
        return error_set(call->err, "54000", NULL,
                         "number of array dimensions (%d) exceeds the maximum allowed (%d)",
                         ARRAY_MAX_DIMENSIONS + 1, ARRAY_MAX_DIMENSIONS);
    struct array_shape shape = {reader.shape.dimension_count + 1, {rows}, {1}};
    for (int i = 1; i < ARRAY_MAX_DIMENSIONS; i++) {
        shape.lengths[i] = reader.shape.lengths[i - 1];
        shape.lower_bounds[i] = reader.shape.lower_bounds[i - 1];
    }
    if (rows && memcmp(&shape, &gathered->shape, sizeof shape) != 0)
        return error_set(call->err, "2202E", NULL, "cannot accumulate arrays of different dimensionality");
    gathered->shape = shape;
    gathered->shape.lengths[0]++;
    for (struct value element; array_next(&reader, &element);)
        if (add_value(call, gathered, element) != 0)
            return -1;
    return 0;
}

static int finish(const struct call *call, const void *state, struct value *out)
{
    const struct gathered *gathered = state;
    if (gathered->shape.dimension_count == 0)
        return result_value(out, value_null());
    return array_make_shaped(call->routine->result_type, &gathered->shape,
                             (const void *)gathered->elements.values.room, call->arena, out, call->err);
}

static const struct aggregate_methods of_values = {sizeof(struct gathered), value_step, finish};
static const struct aggregate_methods of_arrays = {sizeof(struct gathered), array_step, finish};

const struct implementation array_aggregates[] = {
    {"array_agg", "x", .aggregate = &of_values, .aggregates_nulls = true},
    {"array_agg", "a", .aggregate = &of_arrays, .aggregates_nulls = true},
    {0},
};
