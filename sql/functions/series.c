/* generate_series, generate_subscripts and unnest. */
#include "sql/functions/held.h"
#include "sql/functions/implementation.h"
#include "sql/functions/resolve.h"
#include "sql/functions/row_functions.h"
#include "types/array.h"
#include "types/interval.h"
#include "types/numeric.h"

static int zero_step(const struct call *call)
{
    return error_set(call->err, "22023", NULL, "step size cannot equal zero");
}

struct counter {
    __int128 next, last, step;
};

static int start_integers(const struct call *call, void *state)
{
    int64_t step = call->routine->arg_count == 3 ? call->args[2].integer : 1;
    *(struct counter *)state = (struct counter){call->args[0].integer, call->args[1].integer, step};
    return step == 0 ? zero_step(call) : 0;
}

static int start_subscripts(const struct call *call, void *state)
{
    struct array_shape shape = array_read(&call->args[0]).shape;
    int64_t dimension = call->args[1].integer - 1;
    if (dimension < 0 || dimension >= shape.dimension_count) {
        *(struct counter *)state = (struct counter){1, 0, 1};
        return 0;
    }
    int64_t low = shape.lower_bounds[dimension], high = low + shape.lengths[dimension] - 1;
    bool reverse = call->routine->arg_count == 3 && call->args[2].integer;
    *(struct counter *)state = reverse ? (struct counter){high, low, -1} : (struct counter){low, high, 1};
    return 0;
}

static int next_integer(const struct call *call, void *state, struct value *row)
{
    (void)call;
    struct counter *counter = state;
    if (counter->step > 0 ? counter->next > counter->last : counter->next < counter->last)
        return 0;
    *row = value_integer((int64_t)counter->next);
    counter->next += counter->step;
    return 1;
}

/* Of numerics or timestamps. */
struct series {
    struct call add; /* its arena lasts */
    struct held next;
    struct value step;
    int direction;
};

static int start_series(const struct call *call, struct series *series, const struct type *step_type)
{
    if (series->direction == 0)
        return zero_step(call);
    series->add = *call;
    series->add.routine =
        resolve_operator("+", call->routine->result_type, step_type, call->arena, call->err);
    return series->add.routine ? held_set(call, &series->next, &call->args[0]) : -1;
}

static int start_numerics(const struct call *call, void *state)
{
    static const char *const names[] = {"start value", "stop value", "step size"};
    for (size_t i = 0; i < call->routine->arg_count && i < COUNT_OF(names); i++)
        if (!numeric_is_finite(&call->args[i]))
            return error_set(call->err, "22023", NULL, "%s cannot be %s", names[i],
                             call->args[i].form == NUMERIC_NAN ? "NaN" : "infinity");
    struct series *series = state;
    series->step = call->routine->arg_count == 3 ? call->args[2] : value_integer(1);
    series->direction = numeric_sign(&series->step);
    return start_series(call, series, &type_numeric);
}

static int start_timestamps(const struct call *call, void *state)
{
    struct series *series = state;
    struct value zero;
    if (interval_make((struct interval){0}, call->arena, &zero, call->err) != 0)
        return -1;
    series->step = call->args[2];
    series->direction = value_compare(&type_interval, &series->step, &zero);
    return start_series(call, series, &type_interval);
}

static int next_in_series(const struct call *call, void *state, struct value *row)
{
    struct series *series = state;
    int order = value_compare(call->routine->result_type, &series->next.value, &call->args[1]);
    if (series->direction > 0 ? order > 0 : order < 0)
        return 0;
    *row = series->next.value;
    if (!value_keep(row, call->arena))
        return error_no_memory(call->err);
    struct value terms[] = {*row, series->step}, sum;
    struct call add = *call;
    add.routine = series->add.routine;
    add.args = terms;
    series->add.err = call->err;
    return add.routine->scalar(&add, &sum) == 0 && held_set(&series->add, &series->next, &sum) == 0 ? 1 : -1;
}

static int start_elements(const struct call *call, void *state)
{
    *(struct array_reader *)state = array_read(&call->args[0]);
    return 0;
}

static int next_element(const struct call *call, void *state, struct value *row)
{
    (void)call;
    return array_next(state, row);
}

static const struct generator_methods integers = {sizeof(struct counter), start_integers, next_integer};
static const struct generator_methods subscripts = {sizeof(struct counter), start_subscripts, next_integer};
static const struct generator_methods numerics = {sizeof(struct series), start_numerics, next_in_series};
static const struct generator_methods timestamps = {sizeof(struct series), start_timestamps, next_in_series};
static const struct generator_methods elements = {sizeof(struct array_reader), start_elements, next_element};

const struct implementation series_functions[] = {
    {"generate_series", "i*", .generator = &integers},
    {"generate_series", "n*", .generator = &numerics},
    {"generate_series", "??v", .generator = &timestamps},
    {"generate_subscripts", "a*", .generator = &subscripts},
    {"unnest", "a", .generator = &elements},
    {0},
};
