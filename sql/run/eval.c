#include "sql/run/eval.h"

#include "types/collation.h"

enum { INLINE_ARGS = 4, SHORT_KEY_BYTES = 192 };

static bool is_true(const struct value *value)
{
    return !value->null && value->integer;
}

static int eval_call(struct execution *execution, const struct expr *expr, struct arena *arena,
                     struct value *out)
{
    struct value inline_args[INLINE_ARGS];
    struct value *args = expr->arg_count <= INLINE_ARGS
                             ? inline_args
                             : execution_alloc(execution, arena, expr->arg_count, sizeof *args);
    if (!args)
        return -1;
    size_t nulls = 0;
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (eval(execution, expr->args[i], arena, &args[i]) != 0)
            return -1;
        nulls += args[i].null;
    }
    if (nulls > 0 && expr->routine->strict) {
        *out = expr->kind == EXPR_DISTINCT ? value_integer(nulls == 1) : value_null();
        return 0;
    }
    struct call call = execution_call(execution, expr->routine, args, arena);
    if (expr->routine->scalar(&call, out) != 0)
        return -1;
    if (expr->kind == EXPR_DISTINCT)
        out->integer = !out->integer;
    /* Work on long values counts towards the step budget. */
    execution->steps_to_check -= (out->size + (expr->arg_count ? args[0].size : 0)) >> 8;
    return 0;
}

/* AND stops at false, and OR at true. */
static int eval_logic(struct execution *execution, const struct expr *expr, struct arena *arena,
                      struct value *out)
{
    bool decisive = expr->kind == EXPR_OR, saw_null = false;
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (eval(execution, expr->args[i], arena, out) != 0)
            return -1;
        if (!out->null && (out->integer != 0) == decisive)
            return 0;
        saw_null = saw_null || out->null;
    }
    *out = saw_null ? value_null() : value_integer(!decisive);
    return 0;
}

static int eval_case(struct execution *execution, const struct expr *expr, struct arena *arena,
                     struct value *out)
{
    for (size_t i = 0; i + 1 < expr->arg_count; i += 2) {
        if (eval(execution, expr->args[i], arena, out) != 0)
            return -1;
        if (is_true(out))
            return eval(execution, expr->args[i + 1], arena, out);
    }
    return eval(execution, expr->args[expr->arg_count - 1], arena, out);
}

/* COALESCE, GREATEST and LEAST, which all pass over NULL. */
static int eval_choice(struct execution *execution, const struct expr *expr, struct arena *arena,
                       struct value *out)
{
    *out = value_null();
    for (size_t i = 0; i < expr->arg_count && (out->null || expr->kind != EXPR_COALESCE); i++) {
        struct value next;
        if (eval(execution, expr->args[i], arena, &next) != 0)
            return -1;
        int order = next.null || out->null ? 0 : value_compare(expr->type, &next, out);
        if (order && expr->ordering &&
            collation_compare(expr->ordering, expr->type, &next, out, &order, execution->err) != 0)
            return -1;
        if (out->null || (expr->kind == EXPR_GREATEST ? order > 0 : order < 0))
            *out = next;
    }
    return 0;
}

static int eval_with(struct execution *execution, const struct expr *expr, struct arena *arena,
                     struct value *out)
{
    struct value outer = execution->subject, subject;
    if (eval(execution, expr->args[0], arena, &subject) != 0)
        return -1;
    execution->subject = subject;
    int status = eval(execution, expr->args[1], arena, out);
    execution->subject = outer;
    return status;
}

static int eval_unary(struct execution *execution, const struct expr *expr, struct arena *arena,
                      struct value *out)
{
    if (eval(execution, expr->args[0], arena, out) != 0)
        return -1;
    if (expr->kind == EXPR_IS_NULL)
        *out = value_integer(out->null);
    else if (expr->kind == EXPR_IS_TRUE)
        *out = value_integer(is_true(out));
    else if (expr->kind == EXPR_NOT && !out->null)
        out->integer = !out->integer;
    else if (expr->kind == EXPR_FIT && !out->null)
        return value_fit(expr->type, expr->typmod, true, arena, out, execution->err);
    return 0;
}

static int eval_afresh(struct execution *execution, const struct expr *expr, struct arena *arena,
                       struct value *out)
{
    switch (expr->kind) {
    case EXPR_CALL:
    case EXPR_DISTINCT:
        return eval_call(execution, expr, arena, out);
    case EXPR_CAST:
        return expr->routine ? eval_call(execution, expr, arena, out)
                             : eval(execution, expr->args[0], arena, out);
    case EXPR_CONSTANT:
        *out = expr->value;
        return 0;
    case EXPR_AGGREGATE:
        *out = execution->slots[expr->aggregate->slot];
        return 0;
    case EXPR_SUBJECT:
        *out = execution->subject;
        return 0;
    case EXPR_SUBQUERY:
        return eval_subquery(execution, expr, arena, out);
    case EXPR_AND:
    case EXPR_OR:
        return eval_logic(execution, expr, arena, out);
    case EXPR_IN:
        return eval_in(execution, expr, arena, out);
    case EXPR_ANY:
    case EXPR_ALL:
        return eval_quantified(execution, expr, arena, out);
    case EXPR_CASE:
        return eval_case(execution, expr, arena, out);
    case EXPR_COALESCE:
    case EXPR_GREATEST:
    case EXPR_LEAST:
        return eval_choice(execution, expr, arena, out);
    case EXPR_WITH:
        return eval_with(execution, expr, arena, out);
    default:
        return eval_unary(execution, expr, arena, out);
    }
}

int eval_compound(struct execution *execution, const struct expr *expr, struct arena *arena,
                  struct value *out)
{
    if (!expr->memo)
        return expr->kind == EXPR_CALL ? eval_call(execution, expr, arena, out)
                                       : eval_afresh(execution, expr, arena, out);
    struct memo *memo = &execution->memos[expr->memo];
    if (!memo->known && eval_afresh(execution, expr, &execution->arena, &memo->value) != 0)
        return -1;
    memo->known = true;
    *out = memo->value;
    return 0;
}

/* Most conditions compare a column with something else that is at hand. Returns 1, 0, or -1 if it is not
 * such. */
static inline int compare_at_hand(const struct execution *execution, const struct expr *condition)
{
    if (!expr_is_plain_comparison(condition))
        return -1;
    const struct value *a = eval_at_hand(execution, condition->args[0]),
                       *b = eval_at_hand(execution, condition->args[1]);
    const struct type *type = condition->routine->arg_types[0];
    if (!a || !b || a->size > LONG_VALUE_BYTES)
        return -1;
    if (a->null || b->null)
        return 0;
    int order = type_orders_as_integer(type) ? (a->integer > b->integer) - (a->integer < b->integer)
                                             : value_compare(type, a, b);
    return comparison_outcomes(condition->routine->comparison) >> ((order >= 0) + (order > 0)) & 1;
}

int eval_conditions(struct execution *execution, const struct list *conditions, struct arena *arena)
{
    for (size_t i = 0; i < conditions->count; i++) {
        struct value result;
        int met = compare_at_hand(execution, conditions->items[i]);
        if (met < 0 && eval(execution, conditions->items[i], arena, &result) != 0)
            return -1;
        if (met < 0 ? !is_true(&result) : !met)
            return 0;
    }
    return 1;
}

/* It has a buffer of its own, because an expression may run a subquery that builds keys too. */
static int build_key(struct execution *execution, const struct list *parts, bool sorted, struct arena *arena,
                     struct slice *key)
{
    uint8_t space[SHORT_KEY_BYTES];
    space[0] = 0; /* or GCC takes the copy of an empty key for a fault */
    struct buffer bytes = buffer_over(space, sizeof space);
    int status = 1;
    for (size_t i = 0; i < parts->count && status >= 0; i++) {
        struct sort_key part =
            sorted ? *(const struct sort_key *)parts->items[i] : (struct sort_key){parts->items[i]};
        struct value value;
        if (eval(execution, part.expr, arena, &value) != 0) {
            status = -1;
        } else {
            key_append(part.expr->type, &value, part.order, &bytes);
            status = status && !value.null;
        }
    }
    *key = slice_of(arena_copy(arena, bytes.data, bytes.size), bytes.size);
    if (status >= 0 && (bytes.failed || !key->data))
        status = execution_no_memory(execution);
    buffer_free(&bytes);
    return status;
}

int eval_key(struct execution *execution, const struct list *exprs, struct arena *arena, struct slice *key)
{
    return build_key(execution, exprs, false, arena, key);
}

int eval_sort_key(struct execution *execution, const struct list *sort_keys, struct arena *arena,
                  struct slice *key)
{
    return build_key(execution, sort_keys, true, arena, key);
}
