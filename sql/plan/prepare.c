#include "sql/plan/planning.h"

static int stop_unless_in_range(const struct expr *column, void *range)
{
    return column->column.range != range;
}

/* If the test is all equalities between the outer row and the subquery's, their sides are hash keys. */
static int find_hash_keys(struct planner *planner, struct subquery *subquery)
{
    struct list conditions = {0}, probe = {0}, build = {0};
    struct range *result = subquery->select->result;
    if (expr_split_and(subquery->test, &conditions, planner->arena, planner->err) != 0)
        return -1;
    for (size_t i = 0; i < conditions.count; i++) {
        const struct expr *condition = conditions.items[i];
        if (!expr_is_comparison(condition, COMPARE_EQ) || expr_reads_range(condition->args[0], result) ||
            expr_visit_columns(condition->args[1], stop_unless_in_range, result) != 0)
            return 0;
        if (planner_push(planner, &probe, condition->args[0]) != 0 ||
            planner_push(planner, &build, condition->args[1]) != 0)
            return -1;
    }
    subquery->probe_keys = probe;
    subquery->build_keys = build;
    return 0;
}

static int prepare_subquery(struct planner *planner, struct subquery *subquery)
{
    if (subquery->node)
        return 0;
    subquery->number = planner->plan->subqueries.count;
    if (planner_push(planner, &planner->plan->subqueries, subquery) != 0 ||
        !(subquery->node = plan_narrowed(planner, subquery->select, &(struct list){0},
                                         &(struct wish){.limit = subquery->kind == SUBQUERY_EXISTS})) ||
        prepare_expr(planner, subquery->test) != 0)
        return -1;
    bool can_hash = subquery->kind == SUBQUERY_ANY && subquery->select->outer_columns.count == 0;
    return can_hash ? find_hash_keys(planner, subquery) : 0;
}

/* PostgreSQL computes constants while it plans, so `1/0` fails even where no row reaches it. It spares those
 * that an earlier constant of a CASE, COALESCE, AND or OR may rule out. */
static int prepare_part(struct planner *planner, struct expr *expr, bool folded)
{
    if (expr->kind == EXPR_SUBQUERY)
        return prepare_subquery(planner, expr->subquery);
    if (expr->arg_count == 0 || expr->memo)
        return 0;
    if (expr_is_constant(expr)) {
        expr->memo = ++planner->plan->memo_count;
        return folded && !(expr->traits & HAS_STABLE_CALL)
                   ? planner_push(planner, &planner->plan->folded, expr)
                   : 0;
    }
    bool chooses = expr->kind == EXPR_COALESCE || expr->kind == EXPR_AND || expr->kind == EXPR_OR;
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (prepare_part(planner, expr->args[i], folded) != 0)
            return -1;
        if ((chooses || (expr->kind == EXPR_CASE && i % 2 == 0)) && expr_is_constant(expr->args[i]))
            folded = false;
    }
    return 0;
}

/* The names of objects, such as a regclass has, come from the session too. */
static void note_needs(struct planner *planner, const struct expr *expr)
{
    const struct type *type = expr->type->element ? expr->type->element : expr->type;
    planner->needs_session |= (expr->traits & HAS_VOLATILE_CALL) || type->family == KEY_OID ||
                              (expr->kind == EXPR_CALL && expr->routine->reads_session);
    planner->has_records |= type->family == KEY_RECORD;
    for (size_t i = 0; i < expr->arg_count && !planner->needs_session; i++)
        note_needs(planner, expr->args[i]);
}

int prepare_expr(struct planner *planner, struct expr *expr)
{
    if (expr)
        note_needs(planner, expr);
    return expr ? prepare_part(planner, expr, true) : 0;
}

int prepare_generator(struct planner *planner, const struct generator *generator)
{
    if (!generator_returns_set(generator))
        return prepare_expr(planner, generator->call);
    note_needs(planner, generator->call);
    for (size_t i = 0; i < generator->call->arg_count; i++)
        if (prepare_expr(planner, generator->call->args[i]) != 0)
            return -1;
    return 0;
}
