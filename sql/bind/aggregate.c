/* An aggregate belongs to the innermost query whose columns it reads. If that is not the one that it is
 * written in, that one reads its result as an outer column. */
#include "sql/bind/binder.h"
#include "types/collation.h"

enum { GROUPING_MAX_ARGS = 31 };

static const char *const IN_AGGREGATE = "the arguments of an aggregate";

static bool is_hypothetical(const struct routine *routine)
{
    return routine->ordered_set && !routine->strict;
}

int add_ordered_arguments(struct binder *binder, const PgQuery__FuncCall *call, const char *name,
                          struct list *args)
{
    /* The direct arguments of these are a row like the sorted ones. */
    bool as_row =
        (strstr(name, "rank") || strcmp(name, "cume_dist") == 0) && args->count == call->n_agg_order;
    for (size_t i = 0; i < call->n_agg_order; i++) {
        struct expr *pair[] = {bind_expr(binder, call->agg_order[i]->sort_by->node),
                               as_row ? args->items[i] : NULL};
        int32_t typmod;
        if (!pair[0] || (as_row && coerce_to_common(binder, pair, 2, "WITHIN GROUP", &typmod) != 0))
            return -1;
        if (as_row)
            args->items[i] = pair[1];
        if (bind_push(binder, args, pair[0]) != 0)
            return -1;
    }
    return 0;
}

static bool is_argument(struct binder *binder, const struct aggregate *aggregate, const struct expr *expr)
{
    for (size_t i = 0; i < aggregate->routine->arg_count; i++) {
        const struct expr *arg = aggregate->args[i];
        if (exprs_match(binder->fingerprint, expr, arg) ||
            (arg->kind == EXPR_CAST && exprs_match(binder->fingerprint, expr, arg->args[0])))
            return true;
    }
    return false;
}

static int bind_order(struct binder *binder, const PgQuery__FuncCall *call, struct aggregate *aggregate)
{
    for (size_t i = 0; i < call->n_agg_order; i++) {
        const PgQuery__SortBy *syntax = call->agg_order[i]->sort_by;
        struct sort_key *key = bind_alloc(binder, 1, sizeof *key);
        if (bind_push(binder, &aggregate->order, key) != 0)
            return -1;
        key->expr = call->agg_within_group
                        ? aggregate->args[aggregate->direct_count + i]
                        : coerce_unknown_to_text(binder, bind_in_clause(binder, syntax->node, IN_AGGREGATE));
        if (!key->expr || bind_sort_order(binder, syntax, key->expr, &key->order) != 0)
            return -1;
        if (call->agg_distinct && !is_argument(binder, aggregate, key->expr))
            return bind_error(
                binder, key->expr->location, "42P10",
                "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list");
    }
    return 0;
}

static int count_direct_args(struct binder *binder, const PgQuery__FuncCall *call,
                             struct aggregate *aggregate)
{
    const struct routine *routine = aggregate->routine;
    aggregate->direct_count = routine->arg_count - call->n_agg_order;
    if (is_hypothetical(routine) ? aggregate->direct_count == call->n_agg_order : call->n_agg_order == 1)
        return 0;
    return bind_error(binder, call->location, "42883", "function %s with %zu direct arguments does not exist",
                      routine->name, aggregate->direct_count);
}

/* DISTINCT gives the arguments in order. Running sorts them by their bytes last of all. */
static int order_distinct_args(struct binder *binder, struct aggregate *aggregate)
{
    for (size_t i = 0; i < aggregate->routine->arg_count; i++) {
        struct expr *arg = aggregate->args[i];
        struct sort_key *key = bind_alloc(binder, 1, sizeof *key);
        if (!key || check_comparable(binder, arg, false) != 0)
            return -1;
        key->expr = arg;
        if (!collation_ordering(arg->collating.collation ? arg->collating.collation
                                                         : binder->default_collation) ||
            !arg->collating.derivation || (arg->traits & HAS_VOLATILE_CALL))
            continue;
        if (bind_ordering(binder, &arg, 1, &key->order.collation) != 0 ||
            bind_push(binder, &aggregate->order, key) != 0)
            return -1;
    }
    return 0;
}

int fill_aggregate(struct binder *binder, const PgQuery__FuncCall *call, struct expr *as_call,
                   struct aggregate *aggregate)
{
    const struct routine *routine = as_call->routine;
    if (routine->aggregate && call->n_args == 0 && !call->agg_star)
        return bind_error(binder, call->location, "42809",
                          "%s(*) must be used to call a parameterless aggregate function", routine->name);
    if (as_call->traits & HAS_GENERATOR)
        return bind_error(binder, call->location, "0A000",
                          "%s function calls cannot contain set-returning function calls",
                          call->over ? "window" : "aggregate");
    *aggregate =
        (struct aggregate){.routine = routine, .args = as_call->args, .distinct = call->agg_distinct};
    if (routine->ordered_set && count_direct_args(binder, call, aggregate) != 0)
        return -1;
    if (call->agg_filter &&
        !(aggregate->filter = coerce_argument(binder, bind_in_clause(binder, call->agg_filter, "FILTER"),
                                              &type_bool, "FILTER")))
        return -1;
    if (bind_order(binder, call, aggregate) != 0)
        return -1;
    return aggregate->distinct ? order_distinct_args(binder, aggregate) : 0;
}

static int stop_at_owner(const struct expr *column, void *select)
{
    return column->column.range->owner == select;
}

static bool reads_query(const struct aggregate *aggregate, struct select *select)
{
    bool reads = aggregate->filter && expr_visit_columns(aggregate->filter, stop_at_owner, select);
    for (size_t i = 0; i < aggregate->routine->arg_count && !reads; i++)
        reads = expr_visit_columns(aggregate->args[i], stop_at_owner, select);
    for (size_t i = 0; i < aggregate->order.count && !reads; i++)
        reads =
            expr_visit_columns(((struct sort_key *)aggregate->order.items[i])->expr, stop_at_owner, select);
    return reads;
}

static void remove_last(struct list *list, const void *item)
{
    for (size_t i = list->count; i-- > 0;) {
        if (list->items[i] == item) {
            memmove(&list->items[i], &list->items[i + 1], (--list->count - i) * sizeof(void *));
            return;
        }
    }
}

/* The queries within `owner` no longer read the arguments' columns, but the result. */
static struct expr *read_from_outside(struct binder *binder, struct expr *expr, struct select *owner,
                                      size_t uses_before)
{
    struct list *uses = &binder->select->outer_columns;
    while (uses->count > uses_before) {
        const struct expr *use = uses->items[--uses->count];
        if (use->column.range->owner == owner && use->column.range->after_grouping)
            return bind_fail(binder, expr->location, "42803", "aggregate function calls cannot be nested");
        for (struct select *select = binder->select->parent; select != owner; select = select->parent)
            remove_last(&select->outer_columns, use);
    }
    struct expr *column = make_computed_column(binder, expr, true);
    if (!column)
        return NULL;
    column->column.range->owner = owner;
    column->column.range->first_slot = column->column.slot = expr->aggregate->slot;
    return note_uses(binder, column) == 0 ? column : NULL;
}

static struct expr *register_aggregate(struct binder *binder, struct aggregate *aggregate,
                                       const struct expr *as_call, size_t uses_before)
{
    struct select *owner = binder->select;
    const char *clause = binder->clause;
    if (owner->outer_columns.count > uses_before)
        for (; owner && !reads_query(aggregate, owner); owner = owner->parent)
            clause = owner->parent_clause;
    if (!owner)
        return bind_fail(binder, as_call->location, "0A000",
                         "this aggregate of outer columns is not supported");
    if (as_call->traits & HAS_WINDOW_CALL)
        return bind_fail(binder, as_call->location, "42803",
                         "aggregate function calls cannot contain window function calls");
    if (as_call->traits & HAS_AGGREGATE)
        return bind_fail(binder, as_call->location, "42803", "aggregate function calls cannot be nested");
    if (clause)
        return bind_fail(binder, as_call->location, "42803", "aggregate functions are not allowed in %s",
                         clause);

    struct expr *expr = make_expr(binder, EXPR_AGGREGATE, as_call->type, as_call->location, NULL, 0);
    if (!expr)
        return NULL;
    expr->fields = as_call->fields;
    expr->collating = as_call->collating;
    expr->traits = HAS_ROW_INPUT | HAS_AGGREGATE | (as_call->traits & HAS_VOLATILE_CALL);
    for (size_t i = 0; i < owner->aggregates.count && !expr->aggregate && !(expr->traits & HAS_VOLATILE_CALL);
         i++)
        if (aggregates_match(binder->fingerprint, aggregate, owner->aggregates.items[i]))
            expr->aggregate = owner->aggregates.items[i];
    if (!expr->aggregate) {
        aggregate->slot = binder->plan->slot_count++;
        if (bind_push_bounded(binder, &owner->aggregates, expr->aggregate = aggregate, MAX_TARGETS,
                              "aggregates") != 0)
            return NULL;
    }
    return owner == binder->select ? expr : read_from_outside(binder, expr, owner, uses_before);
}

struct expr *bind_aggregate(struct binder *binder, const PgQuery__FuncCall *call, struct expr *as_call,
                            size_t uses_before)
{
    struct aggregate *aggregate = bind_alloc(binder, 1, sizeof *aggregate);
    if (!aggregate || fill_aggregate(binder, call, as_call, aggregate) != 0)
        return NULL;
    return register_aggregate(binder, aggregate, as_call, uses_before);
}

struct expr *bind_grouping(struct binder *binder, const PgQuery__GroupingFunc *syntax)
{
    if (syntax->n_args > GROUPING_MAX_ARGS)
        return bind_fail(binder, syntax->location, "54023", "GROUPING must have fewer than %d arguments",
                         GROUPING_MAX_ARGS + 1);
    size_t uses_before = binder->select->outer_columns.count;
    struct expr **args = bind_exprs(binder, syntax->args, syntax->n_args);
    struct routine grouping = {"GROUPING", .result_type = &type_int4};
    struct expr *as_call =
        args ? make_construct(binder, grouping, args, syntax->n_args, syntax->location) : NULL;
    struct aggregate *aggregate = as_call ? bind_alloc(binder, 1, sizeof *aggregate) : NULL;
    if (!aggregate)
        return NULL;
    *aggregate = (struct aggregate){as_call->routine, as_call->args, .direct_count = syntax->n_args};
    return register_aggregate(binder, aggregate, as_call, uses_before);
}
