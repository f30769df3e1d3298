/* sum, avg, and the variance family. Integers and numerics are added exactly; an integer is a numeric as it
 * is. */
#include <math.h>

#include "sql/functions/held.h"
#include "sql/functions/implementation.h"
#include "types/digits.h"
#include "types/numeric.h"

/* The sum is `native` / 10^scale + `spilled`. Only terms that do not fit the first go to the second. */
struct total {
    __int128 native;
    int scale;
    struct held spilled;
};

static bool scale_up(__int128 *number, int digits)
{
    return digits <= 0 ||
           (digits < DIGITS_MAX && !__builtin_mul_overflow(*number, powers_of_ten[digits], number));
}

static inline bool add_native(struct total *total, __int128 term, int scale)
{
    __int128 sum = total->native;
    if (!scale_up(&sum, scale - total->scale) || !scale_up(&term, total->scale - scale) ||
        __builtin_add_overflow(sum, term, &sum))
        return false;
    total->native = sum;
    if (scale > total->scale)
        total->scale = scale;
    return true;
}

/* Adds the argument, or its square. */
static int spill(const struct call *call, struct total *total, bool squared)
{
    struct arena scratch = {0};
    struct value term = call->args[0];
    bool failed = (squared && numeric_multiply(&term, &term, &scratch, &term, call->err) != 0) ||
                  numeric_add(&total->spilled.value, &term, &scratch, &term, call->err) != 0 ||
                  held_set(call, &total->spilled, &term) != 0;
    arena_free(&scratch);
    return failed ? -1 : 0;
}

static int total_value(const struct call *call, const struct total *total, struct value *out)
{
    if (numeric_from_int128(total->native, total->scale, call->arena, out, call->err) != 0)
        return -1;
    return numeric_add(out, &total->spilled.value, call->arena, out, call->err);
}

struct exact_sum {
    struct total total;
    int64_t count;
};

static int exact_sum_step(const struct call *call, void *state)
{
    struct exact_sum *sum = state;
    const struct value *term = &call->args[0];
    sum->count++;
    if (term->form == NUMERIC_SMALL && add_native(&sum->total, term->integer, term->scale))
        return 0;
    return spill(call, &sum->total, false);
}

static int exact_sum_rows(const struct call *call, const struct stepped_rows *given)
{
    struct stepped_rows rows = *given;
    for (size_t i = 0; i < rows.count; i++) {
        struct exact_sum *sum = (struct exact_sum *)(void *)(rows.groups[i] + rows.offset);
        const struct value *term = &rows.args[rows.places[i]];
        __int128 native;
        if (term->null)
            continue;
        if (term->form == NUMERIC_SMALL && term->scale == sum->total.scale &&
            !__builtin_add_overflow(sum->total.native, (__int128)term->integer, &native)) {
            sum->total.native = native;
            sum->count++;
            continue;
        }
        struct call with_term = *call;
        with_term.args = term;
        if (exact_sum_step(&with_term, sum) != 0)
            return -1;
    }
    return 0;
}

static int merge_totals(const struct call *call, struct total *total, const struct total *later)
{
    if (later->spilled.value.form == NUMERIC_SMALL && later->spilled.value.integer == 0 &&
        later->spilled.value.scale == 0 && add_native(total, later->native, later->scale))
        return 0;
    struct value term;
    struct call with_term = *call;
    with_term.args = &term;
    return total_value(call, later, &term) == 0 ? spill(&with_term, total, false) : -1;
}

static int exact_sum_merge(const struct call *call, void *state, const void *later)
{
    struct exact_sum *sum = state;
    const struct exact_sum *more = later;
    sum->count += more->count;
    return merge_totals(call, &sum->total, &more->total);
}

static int exact_sum_finish(const struct call *call, const void *state, struct value *out)
{
    const struct exact_sum *sum = state;
    if (sum->count == 0)
        return result_value(out, value_null());
    if (call->routine->result_type == &type_int8)
        return result_checked_integer(call, sum->total.native, out);
    return total_value(call, &sum->total, out);
}

static int exact_average_finish(const struct call *call, const void *state, struct value *out)
{
    if (exact_sum_finish(call, state, out) != 0)
        return -1;
    struct value count = value_integer(((const struct exact_sum *)state)->count);
    return out->null ? 0 : numeric_divide(out, &count, call->arena, out, call->err);
}

/* The name says which member of the variance family it is. */
static bool is_of_sample(const struct call *call)
{
    return !strstr(call->routine->name, "_pop");
}

static bool is_deviation(const struct call *call)
{
    return strstr(call->routine->name, "stddev");
}

struct exact_spread {
    struct exact_sum sum;
    struct total squares;
};

static int exact_spread_step(const struct call *call, void *state)
{
    struct exact_spread *spread = state;
    const struct value *term = &call->args[0];
    if (exact_sum_step(call, &spread->sum) != 0)
        return -1;
    if (term->form == NUMERIC_SMALL &&
        add_native(&spread->squares, (__int128)term->integer * term->integer, 2 * term->scale))
        return 0;
    return spill(call, &spread->squares, true);
}

static int exact_spread_merge(const struct call *call, void *state, const void *later)
{
    struct exact_spread *spread = state;
    const struct exact_spread *more = later;
    if (exact_sum_merge(call, &spread->sum, &more->sum) != 0)
        return -1;
    return merge_totals(call, &spread->squares, &more->squares);
}

/* The variance is (n * squares - sum * sum) / (n * n), or for a sample / (n * (n - 1)). */
static int exact_spread_finish(const struct call *call, const void *state, struct value *out)
{
    const struct exact_spread *spread = state;
    struct arena *arena = call->arena;
    struct value count = value_integer(spread->sum.count), sum, squares, divisor;
    int64_t freedom = count.integer - is_of_sample(call);
    if (freedom <= 0)
        return result_value(out, value_null());
    if (total_value(call, &spread->sum.total, &sum) != 0 ||
        total_value(call, &spread->squares, &squares) != 0 ||
        numeric_multiply(&sum, &sum, arena, &sum, call->err) != 0 ||
        numeric_multiply(&count, &squares, arena, &squares, call->err) != 0 ||
        numeric_subtract(&squares, &sum, arena, out, call->err) != 0)
        return -1;
    if (numeric_sign(out) <= 0)
        return out->form == NUMERIC_NAN ? 0 : result_integer(out, 0);
    if (numeric_from_int128((__int128)count.integer * freedom, 0, arena, &divisor, call->err) != 0 ||
        numeric_divide(out, &divisor, arena, out, call->err) != 0)
        return -1;
    return is_deviation(call) ? numeric_square_root(out, out->scale, arena, out, call->err) : 0;
}

struct float_sum {
    double count, sum;
    double deviations; /* the sum of the squares of the distances from the mean */
};

static int float_sum_step(const struct call *call, void *state)
{
    struct float_sum *floats = state;
    double term = call->args[0].real;
    struct value sum = call->args[0];
    if (floats->count++ > 0 &&
        result_checked_real(call, floats->sum + term, isinf(floats->sum) || isinf(term), true, &sum) != 0)
        return -1;
    floats->sum = sum.real;
    return 0;
}

static int float_sum_finish(const struct call *call, const void *state, struct value *out)
{
    (void)call;
    const struct float_sum *floats = state;
    return result_value(out, floats->count > 0 ? value_real(floats->sum) : value_null());
}

/* Youngs and Cramer's update, which PostgreSQL uses for avg() too, and so fails there when the squares
 * overflow. */
static int float_spread_step(const struct call *call, void *state)
{
    struct float_sum *floats = state;
    double term = call->args[0].real, count = floats->count + 1, sum = floats->sum + term;
    if (count > 1) {
        double distance = term * count - sum;
        floats->deviations += distance * distance / (count * floats->count);
    }
    if (!isfinite(sum) || isinf(floats->deviations)) {
        if (isfinite(floats->sum) && isfinite(term))
            return error_set(call->err, "22003", NULL, "value out of range: overflow");
        floats->deviations = NAN;
    }
    floats->count = count;
    floats->sum = sum;
    return 0;
}

static int float_average_finish(const struct call *call, const void *state, struct value *out)
{
    (void)call;
    const struct float_sum *floats = state;
    return result_value(out, floats->count > 0 ? value_real(floats->sum / floats->count) : value_null());
}

static int float_spread_finish(const struct call *call, const void *state, struct value *out)
{
    const struct float_sum *floats = state;
    double freedom = floats->count - is_of_sample(call);
    if (freedom <= 0)
        return result_value(out, value_null());
    double variance = floats->deviations / freedom;
    return result_value(out, value_real(is_deviation(call) ? sqrt(variance) : variance));
}

static int float_sum_merge(const struct call *call, void *state, const void *later)
{
    const struct float_sum *more = later;
    struct call with_sum = *call;
    with_sum.args = &(struct value){.real = more->sum};
    return more->count > 0 ? float_sum_step(&with_sum, state) : 0;
}

static int float_spread_merge(const struct call *call, void *state, const void *later)
{
    struct float_sum *floats = state;
    const struct float_sum *more = later;
    if (floats->count == 0 || more->count == 0) {
        *floats = more->count > 0 ? *more : *floats;
        return 0;
    }
    double distance = floats->sum / floats->count - more->sum / more->count;
    struct float_sum both = {floats->count + more->count, floats->sum + more->sum};
    both.deviations = floats->deviations + more->deviations +
                      floats->count * more->count * distance * distance / both.count;
    if ((isinf(both.sum) || isinf(both.deviations)) && isfinite(floats->sum) && isfinite(more->sum))
        return error_set(call->err, "22003", NULL, "value out of range: overflow");
    *floats = both;
    return 0;
}

#define SUM_HELD offsetof(struct exact_sum, total.spilled)

static const struct aggregate_methods exact_sum = {sizeof(struct exact_sum),
                                                   exact_sum_step,
                                                   exact_sum_finish,
                                                   exact_sum_merge,
                                                   false,
                                                   1,
                                                   {SUM_HELD},
                                                   exact_sum_rows};
static const struct aggregate_methods exact_average = {sizeof(struct exact_sum),
                                                       exact_sum_step,
                                                       exact_average_finish,
                                                       exact_sum_merge,
                                                       false,
                                                       1,
                                                       {SUM_HELD},
                                                       exact_sum_rows};
static const struct aggregate_methods exact_spread = {
    sizeof(struct exact_spread),
    exact_spread_step,
    exact_spread_finish,
    exact_spread_merge,
    false,
    2,
    {SUM_HELD, offsetof(struct exact_spread, squares.spilled)}};
static const struct aggregate_methods float_sum = {sizeof(struct float_sum), float_sum_step, float_sum_finish,
                                                   float_sum_merge, true};
static const struct aggregate_methods float_average = {sizeof(struct float_sum), float_spread_step,
                                                       float_average_finish, float_spread_merge, true};
static const struct aggregate_methods float_spread = {sizeof(struct float_sum), float_spread_step,
                                                      float_spread_finish, float_spread_merge, true};

const struct implementation sum_aggregates[] = {
    {"sum", "i", .aggregate = &exact_sum},
    {"sum", "n", .aggregate = &exact_sum},
    {"sum", "f", .aggregate = &float_sum},
    {"avg", "i", .aggregate = &exact_average},
    {"avg", "n", .aggregate = &exact_average},
    {"avg", "f", .aggregate = &float_average},
    {"variance", "i", .aggregate = &exact_spread},
    {"variance", "n", .aggregate = &exact_spread},
    {"variance", "f", .aggregate = &float_spread},
    {"var_samp", "i", .aggregate = &exact_spread},
    {"var_samp", "n", .aggregate = &exact_spread},
    {"var_samp", "f", .aggregate = &float_spread},
    {"var_pop", "i", .aggregate = &exact_spread},
    {"var_pop", "n", .aggregate = &exact_spread},
    {"var_pop", "f", .aggregate = &float_spread},
    {"stddev", "i", .aggregate = &exact_spread},
    {"stddev", "n", .aggregate = &exact_spread},
    {"stddev", "f", .aggregate = &float_spread},
    {"stddev_samp", "i", .aggregate = &exact_spread},
    {"stddev_samp", "n", .aggregate = &exact_spread},
    {"stddev_samp", "f", .aggregate = &float_spread},
    {"stddev_pop", "i", .aggregate = &exact_spread},
    {"stddev_pop", "n", .aggregate = &exact_spread},
    {"stddev_pop", "f", .aggregate = &float_spread},
    {0},
};
