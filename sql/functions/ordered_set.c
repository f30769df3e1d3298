/* The aggregates that take WITHIN GROUP. */
#include "sql/functions/implementation.h"
#include "sql/functions/resolve.h"
#include "sql/functions/row_functions.h"
#include "types/array.h"

#include <math.h>

static int apply(const struct call *call, const char *name, const struct type *right_type, struct value left,
                 struct value right, struct value *out)
{
    struct value args[] = {left, right};
    struct call operation = *call;
    operation.args = args;
    operation.routine = resolve_operator(name, &type_interval, right_type, call->arena, call->err);
    return operation.routine ? operation.routine->scalar(&operation, out) : -1;
}

static int interpolate(const struct call *call, const struct ordered_rows *rows, double fraction,
                       struct value *out)
{
    double place = fraction * (double)(rows->count - 1), share = place - floor(place);
    struct value low = rows->values[(size_t)floor(place)], high = rows->values[(size_t)ceil(place)];
    if (share == 0)
        return result_value(out, low);
    if (call->routine->arg_types[1] == &type_float8)
        return result_value(out, value_real(low.real + share * (high.real - low.real)));
    if (apply(call, "-", &type_interval, high, low, out) != 0 ||
        apply(call, "*", &type_float8, *out, value_real(share), out) != 0)
        return -1;
    return apply(call, "+", &type_interval, *out, low, out);
}

static int pick_percentile(const struct call *call, const struct ordered_rows *rows, struct value fraction,
                           struct value *out)
{
    if (!fraction.null && !(fraction.real >= 0 && fraction.real <= 1))
        return error_set(call->err, "22003", NULL, "percentile value %g is not between 0 and 1",
                         fraction.real);
    if (fraction.null || rows->count == 0)
        return result_value(out, value_null());
    if (strcmp(call->routine->name, "percentile_cont") == 0)
        return interpolate(call, rows, fraction.real, out);
    return result_value(out, rows->values[(size_t)fmax(ceil(fraction.real * (double)rows->count), 1) - 1]);
}

static int percentile(const struct call *call, const struct ordered_rows *rows, struct value *out)
{
    return pick_percentile(call, rows, call->args[0], out);
}

static int percentiles(const struct call *call, const struct ordered_rows *rows, struct value *out)
{
    if (call->args[0].null || rows->count == 0)
        return result_value(out, value_null());
    struct array_reader fractions = array_read(&call->args[0]);
    struct value *results = arena_array(call->arena, fractions.left, sizeof *results);
    if (!results)
        return error_no_memory(call->err);
    for (struct value *result = results; array_next(&fractions, result); result++)
        if (pick_percentile(call, rows, *result, result) != 0)
            return -1;
    return array_make_shaped(call->routine->result_type, &fractions.shape, results, call->arena, out,
                             call->err);
}

/* Of values that are equally frequent, the first. */
static int mode(const struct call *call, const struct ordered_rows *rows, struct value *out)
{
    (void)call;
    *out = value_null();
    for (size_t i = 0, run_start = 0, longest = 0; i < rows->count; i++) {
        if (!slice_equal(rows->keys[i], rows->keys[run_start]))
            run_start = i;
        if (i + 1 - run_start > longest) {
            longest = i + 1 - run_start;
            *out = rows->values[run_start];
        }
    }
    return 0;
}

static size_t rows_before(const struct ordered_rows *rows, bool with_peers)
{
    size_t count = 0;
    while (count < rows->count && slice_compare(rows->keys[count], rows->hypothetical) < with_peers)
        count++;
    return count;
}

static int rank(const struct call *call, const struct ordered_rows *rows, struct value *out)
{
    (void)call;
    return result_integer(out, (int64_t)rows_before(rows, false) + 1);
}

static int dense_rank(const struct call *call, const struct ordered_rows *rows, struct value *out)
{
    (void)call;
    int64_t place = 1;
    for (size_t i = rows_before(rows, false); i-- > 0;)
        place += i == 0 || !slice_equal(rows->keys[i], rows->keys[i - 1]);
    return result_integer(out, place);
}

static int percent_rank(const struct call *call, const struct ordered_rows *rows, struct value *out)
{
    (void)call;
    return result_value(out, value_real((double)rows_before(rows, false) / fmax((double)rows->count, 1)));
}

static int cume_dist(const struct call *call, const struct ordered_rows *rows, struct value *out)
{
    (void)call;
    return result_value(out, value_real((double)(rows_before(rows, true) + 1) / (double)(rows->count + 1)));
}

/* Those that take NULLs are the hypothetical ones. */
const struct implementation ordered_set_aggregates[] = {
    {"percentile_cont", "f?", .ordered_set = percentile},
    {"percentile_cont", "a?", .ordered_set = percentiles},
    {"percentile_disc", "f?", .ordered_set = percentile},
    {"percentile_disc", "a?", .ordered_set = percentiles},
    {"mode", "?", .ordered_set = mode},
    {"rank", "?*", .ordered_set = rank, .aggregates_nulls = true},
    {"dense_rank", "?*", .ordered_set = dense_rank, .aggregates_nulls = true},
    {"percent_rank", "?*", .ordered_set = percent_rank, .aggregates_nulls = true},
    {"cume_dist", "?*", .ordered_set = cume_dist, .aggregates_nulls = true},
    {0},
};
