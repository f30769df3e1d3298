/* Conditions that follow from an OR, and that a join or an index can use where it cannot use the OR. */
#include "sql/plan/match.h"
#include "sql/plan/planning.h"
#include "sql/plan/statistics.h"

enum { MOST_ARMS = 32, MOST_WEIGHT = 1000 };

struct expr *make_condition(struct planner *planner, enum expr_kind kind, const struct list *args)
{
    if (args->count == 1 && (kind == EXPR_AND || kind == EXPR_OR))
        return args->items[0];
    struct expr *expr = planner_alloc(planner, 1, sizeof *expr);
    struct expr **own_args = planner_alloc(planner, args->count, sizeof(struct expr *));
    if (!expr || !own_args)
        return NULL;
    *expr = (struct expr){kind, &type_bool, NO_TYPMOD, .location = -1, .weight = 1, .args = own_args};
    for (; expr->arg_count < args->count; expr->arg_count++) {
        struct expr *arg = own_args[expr->arg_count] = args->items[expr->arg_count];
        expr->traits |= arg->traits;
        expr->weight += arg->weight;
    }
    return expr;
}

bool is_splittable(const struct expr *condition)
{
    return condition->kind == EXPR_OR && condition->arg_count <= MOST_ARMS &&
           condition->weight <= MOST_WEIGHT && !expr_is_constant(condition) &&
           !(condition->traits & (HAS_VOLATILE_CALL | HAS_SUBQUERY));
}

static bool has_match(struct planner *planner, const struct list *arm, const struct expr *wanted)
{
    for (size_t i = 0; i < arm->count; i++)
        if (exprs_match(planner->fingerprint, arm->items[i], wanted))
            return true;
    return false;
}

/* What every arm has. */
static int add_common(struct planner *planner, const struct list *arms, size_t count, struct list *common)
{
    for (size_t i = 0; i < arms[0].count; i++) {
        bool is_common = true;
        for (size_t arm = 1; arm < count && is_common; arm++)
            is_common = has_match(planner, &arms[arm], arms[0].items[i]);
        if (is_common && planner_push(planner, common, arms[0].items[i]) != 0)
            return -1;
    }
    return 0;
}

/* The OR of what each arm says of one table, if each says something. */
static int add_restriction(struct planner *planner, const struct list *arms, size_t count,
                           const struct range *range, struct list *conditions)
{
    struct list choices = {0};
    for (const struct list *arm = arms; arm < arms + count; arm++) {
        struct list own = {0};
        for (size_t i = 0; i < arm->count; i++)
            if (statistics_subject(arm->items[i]) == range && planner_push(planner, &own, arm->items[i]) != 0)
                return -1;
        if (own.count == 0)
            return 0;
        if (planner_push(planner, &choices, make_condition(planner, EXPR_AND, &own)) != 0)
            return -1;
    }
    return planner_push(planner, conditions, make_condition(planner, EXPR_OR, &choices));
}

static int derive_from_or(struct planner *planner, const struct expr *either, struct list *conditions)
{
    struct list arms[MOST_ARMS] = {0}, ranges = {0};
    for (size_t i = 0; i < either->arg_count; i++)
        if (expr_split_and(either->args[i], &arms[i], planner->arena, planner->err) != 0)
            return -1;
    if (add_common(planner, arms, either->arg_count, conditions) != 0)
        return -1;
    for (size_t i = 0; i < arms[0].count && !statistics_subject(either); i++) {
        const struct range *range = statistics_subject(arms[0].items[i]);
        if (range && !list_has(&ranges, range) &&
            (planner_push(planner, &ranges, (void *)range) != 0 ||
             add_restriction(planner, arms, either->arg_count, range, conditions) != 0))
            return -1;
    }
    return 0;
}

int split_conditions(struct planner *planner, struct expr *expr, struct list *conditions)
{
    struct list parts = {0};
    if (prepare_expr(planner, expr) != 0 || expr_split_and(expr, &parts, planner->arena, planner->err) != 0)
        return -1;
    for (size_t i = 0, count = parts.count; i < count; i++)
        if (is_splittable(parts.items[i]) && derive_from_or(planner, parts.items[i], &parts) != 0)
            return -1;
    /* As in PostgreSQL, subqueries are tested last. */
    for (unsigned wanted = 0; wanted <= HAS_SUBQUERY; wanted += HAS_SUBQUERY)
        for (size_t i = 0; i < parts.count; i++)
            if ((((struct expr *)parts.items[i])->traits & HAS_SUBQUERY) == wanted &&
                planner_push(planner, conditions, parts.items[i]) != 0)
                return -1;
    return 0;
}
