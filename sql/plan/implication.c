/* Whether a query's conditions make sure of a partial index's predicate. It goes by their form, and does not
 * reason about the values of different constants. */
#include "sql/plan/match.h"
#include "sql/plan/planning.h"

static bool is_same(struct fingerprint *fingerprint, const struct expr *a, const struct expr *b)
{
    return exprs_match(fingerprint, expr_key_source(a), expr_key_source(b));
}

/* Whether a true condition has `subject` other than NULL. */
static bool needs_value(struct fingerprint *fingerprint, const struct expr *condition,
                        const struct expr *subject)
{
    size_t operands =
        condition->kind == EXPR_CALL && condition->routine->strict ? condition->arg_count
        : condition->kind == EXPR_IN || (condition->kind == EXPR_ANY && condition->routine->strict) ? 1
                                                                                                    : 0;
    for (size_t i = 0; i < operands; i++)
        if (is_same(fingerprint, condition->args[i], subject))
            return true;
    return false;
}

static bool is_listed(struct fingerprint *fingerprint, const struct expr *value, const struct expr *in)
{
    for (size_t i = 1; i < in->arg_count; i++)
        if (is_same(fingerprint, value, in->args[i]))
            return true;
    return false;
}

/* Of `x = c`, or of `x IN (...)`, against another list. */
static bool is_within_list(struct fingerprint *fingerprint, const struct expr *condition,
                           const struct expr *in)
{
    bool within = (condition->kind == EXPR_IN || expr_is_comparison(condition, COMPARE_EQ)) &&
                  is_same(fingerprint, condition->args[0], in->args[0]);
    for (size_t i = 1; within && i < condition->arg_count; i++)
        within = is_listed(fingerprint, condition->args[i], in);
    return within;
}

/* `x = true` and `x IS TRUE` hold just where `x` does. */
static const struct expr *without_truth_test(const struct expr *expr)
{
    bool equals_true = expr_is_comparison(expr, COMPARE_EQ) && expr->args[1]->kind == EXPR_CONSTANT &&
                       expr->args[1]->type == &type_bool && !expr->args[1]->value.null &&
                       expr->args[1]->value.integer;
    return equals_true || expr->kind == EXPR_IS_TRUE ? expr->args[0] : expr;
}

static bool implies(struct fingerprint *fingerprint, const struct expr *condition,
                    const struct expr *predicate)
{
    if (exprs_match(fingerprint, without_truth_test(condition), without_truth_test(predicate)))
        return true;
    if (predicate->kind == EXPR_NOT && predicate->args[0]->kind == EXPR_IS_NULL)
        return needs_value(fingerprint, condition, predicate->args[0]->args[0]);
    return predicate->kind == EXPR_IN && is_within_list(fingerprint, condition, predicate);
}

bool conditions_imply(struct fingerprint *fingerprint, const struct list *conditions,
                      const struct expr *predicate)
{
    for (size_t i = 0; i < conditions->count; i++)
        if (implies(fingerprint, conditions->items[i], predicate))
            return true;
    bool needs_all = predicate->kind == EXPR_AND;
    for (size_t i = 0; (needs_all || predicate->kind == EXPR_OR) && i < predicate->arg_count; i++)
        if (conditions_imply(fingerprint, conditions, predicate->args[i]) != needs_all)
            return !needs_all;
    return needs_all;
}
