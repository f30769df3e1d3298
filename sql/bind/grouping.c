/* Above a grouping, a key is read from its column, and any other column from the group's first row. */
#include "sql/bind/binder.h"
#include "sql/catalog/system_relation.h"

static bool has_slot(const struct list *columns, size_t slot)
{
    for (size_t i = 0; i < columns->count; i++)
        if (((const struct expr *)columns->items[i])->column.slot == slot)
            return true;
    return false;
}

static bool is_in_every_set(const struct select *select, size_t slot)
{
    for (size_t set = 0; set < select->grouping_sets.count; set++)
        if (!has_slot(select->grouping_sets.items[set], slot))
            return false;
    return true;
}

/* Grouping by a table's primary key, in every set, fixes all its columns. */
static bool is_determined(const struct select *select, const struct range *range)
{
    size_t key_count = range->table ? range->table->key.column_count : 0;
    for (size_t i = 0; i < key_count; i++)
        if (!is_in_every_set(select, range->first_slot + range->table->key.columns[i].column))
            return false;
    for (size_t i = 0; range->system && i < range->count; i++) {
        key_count += range->system->columns[i].is_in_key;
        if (range->system->columns[i].is_in_key && !is_in_every_set(select, range->first_slot + i))
            return false;
    }
    return key_count > 0;
}

static int carry_column(struct binder *binder, const struct expr *column)
{
    struct select *select = binder->select;
    const struct range *range = column->column.range;
    if (range->owner != select || range->after_grouping || has_slot(&select->carried, column->column.slot))
        return 0;
    if (has_slot(&select->group, column->column.slot) || is_determined(select, range))
        return bind_push(binder, &select->carried, (void *)column);
    return bind_error(
        binder, column->location, "42803",
        "column \"%s.%s\" must appear in the GROUP BY clause or be used in an aggregate function",
        range->name ? range->name : "?", column->column.name);
}

/* The column of the key that the expression is, or NULL. */
static struct expr *find_key(struct binder *binder, const struct expr *expr)
{
    const struct select *select = binder->select;
    for (size_t i = 0; i < select->group.count; i++)
        if (exprs_match(binder->fingerprint, expr, select->group_exprs.items[i]))
            return select->group.items[i];
    return NULL;
}

/* Replaces `*place`, and changes nothing that it shares with others. `own_result` is the subquery whose row
 * test this is, if any. */
static int regroup(struct binder *binder, struct expr **place, const struct range *own_result)
{
    struct expr *expr = *place;
    if (!expr)
        return 0;
    /* A constant is a key only where GROUP BY points at it. */
    bool varies = !expr_is_constant(expr);
    struct expr *key = varies || list_has(&binder->select->group_exprs, expr) ? find_key(binder, expr) : NULL;
    if (key)
        *place = expr = key;
    if (expr->kind == EXPR_COLUMN)
        return expr->column.range == own_result ? 0 : carry_column(binder, expr);
    if (expr->kind == EXPR_SUBQUERY) {
        const struct select *inner = expr->subquery->select;
        for (size_t i = 0; i < inner->outer_columns.count; i++)
            if (carry_column(binder, inner->outer_columns.items[i]) != 0)
                return -1;
        return regroup(binder, &expr->subquery->test, inner->result);
    }
    if (!varies || expr->arg_count == 0)
        return 0;
    struct expr *copy = make_expr(binder, expr->kind, expr->type, -1, expr->args, expr->arg_count);
    if (!copy)
        return -1;
    struct expr **args = copy->args;
    *copy = *expr;
    copy->args = args;
    *place = copy;
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (regroup(binder, &args[i], own_result) != 0)
            return -1;
        copy->traits |= args[i]->traits;
    }
    return 0;
}

static int regroup_all(struct binder *binder, struct expr **exprs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (regroup(binder, &exprs[i], NULL) != 0)
            return -1;
    return 0;
}

static int regroup_direct_args(struct binder *binder, struct aggregate *aggregate)
{
    if (aggregate->routine->ordered_set)
        return regroup_all(binder, aggregate->args, aggregate->direct_count);
    for (size_t i = 0; i < aggregate->direct_count; i++) {
        int location = aggregate->args[i]->location;
        if (!(aggregate->args[i] = find_key(binder, aggregate->args[i])))
            return bind_error(
                binder, location, "42803",
                "arguments to GROUPING must be grouping expressions of the associated query level");
    }
    return 0;
}

static int regroup_window(struct binder *binder, const struct window *window)
{
    for (size_t i = 0; i < window->keys.count; i++)
        if (regroup(binder, &((struct sort_key *)window->keys.items[i])->expr, NULL) != 0)
            return -1;
    for (size_t i = 0; i < window->calls.count; i++) {
        struct aggregate *function = &((struct window_call *)window->calls.items[i])->function;
        if (regroup_all(binder, function->args, function->routine->arg_count) != 0 ||
            regroup(binder, &function->filter, NULL) != 0)
            return -1;
    }
    return 0;
}

int check_grouping(struct binder *binder)
{
    struct select *select = binder->select;
    int status = regroup(binder, &select->having, NULL);
    for (size_t i = 0; status == 0 && i < select->targets.count; i++)
        status = regroup(binder, &((struct target *)select->targets.items[i])->expr, NULL);
    for (size_t i = 0; status == 0 && i < select->aggregates.count; i++)
        status = regroup_direct_args(binder, select->aggregates.items[i]);
    for (size_t i = 0; status == 0 && i < select->windows.count; i++)
        status = regroup_window(binder, select->windows.items[i]);
    for (size_t i = 0; status == 0 && i < select->generators.count; i++) {
        const struct generator *generator = select->generators.items[i];
        if (generator->range->after_grouping)
            status = regroup_all(binder, generator->call->args, generator->call->arg_count);
    }
    return status;
}
