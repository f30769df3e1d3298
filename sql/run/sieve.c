#include "sql/run/sieve.h"

#include "sql/run/eval.h"
#include "types/numeric.h"

/* One side of a comparison: the value for a row is at its place times the stride. */
struct operand {
    const struct value *values;
    size_t stride;
};

/* Returns 1, 0 if it is neither a column nor a known constant, or -1. */
static int find_operand(struct execution *execution, struct batch *batch, const struct range *range,
                        const struct expr *expr, struct arena *scratch, struct operand *operand)
{
    if (!expr_is_column_of(expr, range)) {
        *operand = (struct operand){expr_is_constant(expr) ? eval_at_hand(execution, expr) : NULL, 0};
        return operand->values && operand->values->size <= LONG_VALUE_BYTES;
    }
    size_t column = expr_column_place(expr);
    *operand = (struct operand){batch->columns[column], 1};
    return batch_decode(batch, column, scratch) ? 1 : execution_no_memory(execution);
}

/* Whether a row stays is data and not a branch, which would be mispredicted on any filter worth having. */
static inline __attribute__((always_inline)) void keep_matches(struct batch *batch, struct operand left,
                                                               struct operand right,
                                                               const struct routine *test, bool are_integers)
{
    const struct type *type = test->arg_types[0];
    unsigned outcomes = comparison_outcomes(test->comparison);
    bool are_numerics = type->family == KEY_NUMERIC;
    size_t kept = 0;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        uint8_t place = batch->places[i];
        const struct value *a = &left.values[place * left.stride], *b = &right.values[place * right.stride];
        bool is_known = !(a->null | b->null);
        int order = (a->integer > b->integer) - (a->integer < b->integer);
        if (!are_integers && is_known &&
            !(are_numerics && (a->form | b->form) == NUMERIC_SMALL && a->scale == b->scale)) {
            order = value_compare(type, a, b);
            order = (order > 0) - (order < 0);
        }
        batch->places[kept] = place;
        kept += outcomes >> (order + 1) & is_known;
    }
    batch->count = kept;
}

static inline void keep_between(struct batch *batch, const struct value *values, int64_t low, int64_t high,
                                bool keeps_null)
{
    uint64_t width = (uint64_t)high - (uint64_t)low;
    size_t kept = 0;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        uint8_t place = batch->places[i];
        bool is_between = (uint64_t)values[place].integer - (uint64_t)low <= width;
        batch->places[kept] = place;
        kept += keeps_null ? values[place].null | is_between : !values[place].null & is_between;
    }
    batch->count = kept;
}

/* Unsigned arithmetic wraps round, so that even "not equal" is a range. */
static void keep_by_integer(struct batch *batch, const struct value *values, enum comparison comparison,
                            const struct value *bound)
{
    uint64_t at = (uint64_t)bound->integer, low = at, high = at;
    if (comparison == COMPARE_NE || comparison == COMPARE_GT)
        low = at + 1;
    if (comparison == COMPARE_NE || comparison == COMPARE_LT)
        high = at - 1;
    if (comparison == COMPARE_LT || comparison == COMPARE_LE)
        low = (uint64_t)INT64_MIN;
    if (comparison == COMPARE_GT || comparison == COMPARE_GE)
        high = INT64_MAX;
    if (bound->null || high - low == UINT64_MAX) /* all, or else none */
        batch->count = bound->null || comparison == COMPARE_LT || comparison == COMPARE_GT ? 0 : batch->count;
    keep_between(batch, values, (int64_t)low, (int64_t)high, false);
}

int sieve_by_conditions(struct execution *execution, struct batch *batch, const struct range *range,
                        const struct list *conditions, struct arena *scratch)
{
    int applied = 0;
    for (; (size_t)applied < conditions->count; applied++) {
        const struct expr *condition = conditions->items[applied];
        struct operand left, right;
        int status = expr_is_plain_comparison(condition);
        if (status > 0)
            status = find_operand(execution, batch, range, condition->args[0], scratch, &left);
        if (status > 0)
            status = find_operand(execution, batch, range, condition->args[1], scratch, &right);
        if (status <= 0)
            return status < 0 ? -1 : applied;
        bool are_integers = type_orders_as_integer(condition->routine->arg_types[0]);
        if (are_integers && left.stride > right.stride)
            keep_by_integer(batch, left.values, condition->routine->comparison, right.values);
        else if (are_integers)
            keep_matches(batch, left, right, condition->routine, true);
        else
            keep_matches(batch, left, right, condition->routine, false);
    }
    return applied;
}

int sieve_by_narrowing(struct execution *execution, struct batch *batch, const struct narrowing *narrowing,
                       struct arena *scratch)
{
    if (!batch_decode(batch, narrowing->column, scratch))
        return execution_no_memory(execution);
    keep_between(batch, batch->columns[narrowing->column], narrowing->low, narrowing->high, true);
    return 0;
}
