/* Lists the items and conditions of a FROM, and finds what each reads and how many rows it gives or keeps. */
#include "sql/plan/joining.h"

#include <math.h>

static bool writes_range(const struct from *from, const struct range *range)
{
    return from->range ? from->range == range
                       : writes_range(from->left, range) || writes_range(from->right, range);
}

struct reading {
    const struct joining *joining;
    item_set items;
    bool outside;
};

static int note_read(const struct expr *column, void *context)
{
    struct reading *reading = context;
    for (size_t i = 0; i < reading->joining->count; i++) {
        if (writes_range(reading->joining->items[i].from, column->column.range)) {
            reading->items |= only(i);
            return 0;
        }
    }
    reading->outside = true;
    return 0;
}

static struct reading read_expr(const struct joining *joining, const struct expr *expr)
{
    struct reading reading = {joining};
    expr_visit_columns(expr, note_read, &reading);
    return reading;
}

/* What LATERAL and correlation make an item read beside its own slots. */
static void read_from(const struct from *from, struct reading *reading)
{
    for (size_t i = 0; from->select && i < from->select->outer_columns.count; i++)
        note_read(from->select->outer_columns.items[i], reading);
    for (size_t i = 0; i < from->generators.count; i++)
        expr_visit_columns(((const struct generator *)from->generators.items[i])->call, note_read, reading);
    if (from->on)
        expr_visit_columns(from->on, note_read, reading);
    if (from->left) {
        read_from(from->left, reading);
        read_from(from->right, reading);
    }
}

static int add_conditions(struct joining *joining, const struct list *exprs, struct list *conditions)
{
    for (size_t i = 0; i < exprs->count; i++) {
        struct condition *condition = planner_alloc(joining->planner, 1, sizeof *condition);
        if (planner_push(joining->planner, conditions, condition) != 0)
            return -1;
        condition->expr = exprs->items[i];
    }
    return 0;
}

static int add_on(struct joining *joining, struct expr *on, struct list *conditions)
{
    struct planner *planner = joining->planner;
    struct list exprs = {0};
    return split_conditions(planner, on, &exprs) == 0 ? add_conditions(joining, &exprs, conditions) : -1;
}

static int add_item(struct joining *joining, struct item item)
{
    if (joining->count == JOIN_MAX_INPUTS)
        return error_set(joining->planner->err, "54001", NULL, "a query can join at most %d tables",
                         JOIN_MAX_INPUTS);
    joining->items[joining->count++] = item;
    return 0;
}

static int flatten(struct joining *joining, const struct from *from)
{
    if (from->kind != FROM_INNER_JOIN && from->kind != FROM_LEFT_JOIN)
        return add_item(joining, (struct item){.from = from});
    size_t first = joining->count;
    if (flatten(joining, from->left) != 0)
        return -1;
    if (from->kind == FROM_INNER_JOIN)
        return flatten(joining, from->right) != 0 ? -1 : add_on(joining, from->on, &joining->conditions);
    struct item outer = {.from = from->right, .is_outer = true};
    for (size_t i = first; i < joining->count; i++)
        outer.needs |= only(i);
    return add_on(joining, from->on, &outer.on) != 0 ? -1 : add_item(joining, outer);
}

int joining_hashed_side(const struct joining *joining, const struct expr *condition, size_t item)
{
    if (!expr_is_comparison(condition, COMPARE_EQ) || (condition->traits & HAS_VOLATILE_CALL))
        return -1;
    for (int side = 0; side < 2; side++) {
        struct reading own = read_expr(joining, condition->args[side]);
        if (own.items == only(item) && !own.outside &&
            !(read_expr(joining, condition->args[1 - side]).items & only(item)))
            return side;
    }
    return -1;
}

static bool runs_for_each_row(struct condition *condition)
{
    return estimate_test_cost(&(struct list){(void **)&condition->expr, 1}) > SEEK_COST;
}

static void survey_conditions(const struct joining *joining, const struct list *conditions, item_set last)
{
    for (size_t i = 0; i < conditions->count; i++) {
        struct condition *condition = conditions->items[i];
        struct reading reading = read_expr(joining, condition->expr);
        /* A volatile condition is tested once for each joined row. */
        condition->reads = reading.items | (condition->expr->traits & HAS_VOLATILE_CALL ? last : 0);
        /* One that runs a subquery for each row is not tested on all of an item just to hash it. */
        condition->reads_outside =
            reading.outside || (condition->expr->traits & HAS_VOLATILE_CALL) || runs_for_each_row(condition);
        for (size_t item = 0; item < joining->count; item++)
            if ((reading.items & only(item)) && joining_hashed_side(joining, condition->expr, item) >= 0)
                condition->hashes |= only(item);
    }
}

static int estimate_alone(struct joining *joining, size_t number)
{
    struct planner *planner = joining->planner;
    struct item *item = &joining->items[number];
    const struct list *conditions = item->is_outer ? &item->on : &joining->conditions;
    for (size_t i = 0; i < conditions->count; i++)
        if (is_local(conditions->items[i], number) &&
            planner_push(planner, &item->local, ((struct condition *)conditions->items[i])->expr) != 0)
            return -1;
    const struct range *range = item->from->range;
    if (item->from->kind == FROM_TABLE) {
        struct access_choice choice;
        choose_access(planner, range, &item->local, NULL, &choice);
        item->alone = (struct estimate){1, choice.cost};
        if (!choice.either && choice.access.rows_read == 1 && choice.used_count > 0)
            return 0;
        item->alone.rows = estimate_table_rows(planner, range->table);
    } else {
        item->alone = estimate_from(planner, item->from);
    }
    item->alone.rows *=
        estimate_share(planner, range, (const struct expr *const *)item->local.items, item->local.count);
    item->alone.rows = fmax(item->alone.rows, 1);
    return 0;
}

/* The equalities between two items are taken together, since they may be one foreign key. */
static void estimate_pair(struct joining *joining, const struct list *conditions, size_t first)
{
    struct condition *leader = conditions->items[first];
    size_t one = (size_t)__builtin_ctzll(leader->hashes),
           other = 63 - (size_t)__builtin_clzll(leader->hashes), count = 0;
    const struct expr *left[KEY_MAX_COLUMNS], *right[KEY_MAX_COLUMNS];
    for (size_t i = first; i < conditions->count && count < KEY_MAX_COLUMNS; i++) {
        struct condition *condition = conditions->items[i];
        if (condition->hashes != leader->hashes)
            continue;
        int side = joining_hashed_side(joining, condition->expr, one);
        left[count] = condition->expr->args[side == 1];
        right[count++] = condition->expr->args[side != 1];
        condition->share = 1;
    }
    leader->share = estimate_join_share(joining->planner, left, right, count, joining->items[one].alone.rows,
                                        joining->items[other].alone.rows);
}

static void estimate_shares(struct joining *joining, const struct list *conditions)
{
    for (size_t i = 0; i < conditions->count; i++) {
        struct condition *condition = conditions->items[i];
        size_t item = condition->reads ? (size_t)__builtin_ctzll(condition->reads) : 0;
        if (condition->share > 0)
            continue;
        if (__builtin_popcountll(condition->hashes) == 2)
            estimate_pair(joining, conditions, i);
        else if (!condition->reads || (is_local(condition, item) && !joining->items[item].is_outer))
            condition->share = 1;
        else
            condition->share = estimate_share(joining->planner, joining->items[item].from->range,
                                              (const struct expr *const *)&condition->expr, 1);
    }
}

/* A subquery that runs for each row waits for the whole join, if that has fewer rows than the item it reads.
 */
static void defer_subqueries(struct joining *joining, item_set all)
{
    double rows = joining_rows(joining);
    for (size_t i = 0; i < joining->conditions.count; i++) {
        struct condition *condition = joining->conditions.items[i];
        if (condition->reads && runs_for_each_row(condition) &&
            rows / condition->share < joining->items[__builtin_ctzll(condition->reads)].alone.rows)
            condition->reads = all;
    }
}

int joining_survey(struct joining *joining, const struct from *from, const struct list *conditions)
{
    if (flatten(joining, from) != 0 || add_conditions(joining, conditions, &joining->conditions) != 0)
        return -1;
    item_set all = ~(item_set)0 >> (JOIN_MAX_INPUTS - joining->count);
    survey_conditions(joining, &joining->conditions, all);
    for (size_t i = 0; i < joining->count; i++) {
        struct item *item = &joining->items[i];
        struct reading reading = {joining};
        read_from(item->from, &reading);
        item->needs |= reading.items & ~only(i);
        item->is_correlated = reading.outside || (reading.items & ~only(i));
        survey_conditions(joining, &item->on, 0);
        if (estimate_alone(joining, i) != 0)
            return -1;
    }
    estimate_shares(joining, &joining->conditions);
    for (size_t i = 0; i < joining->count; i++)
        estimate_shares(joining, &joining->items[i].on);
    defer_subqueries(joining, all);
    return 0;
}

int joining_gather(struct joining *joining, item_set placed, size_t next, struct list *all)
{
    const struct item *item = &joining->items[next];
    const struct list *conditions = item->is_outer ? &item->on : &joining->conditions;
    all->count = 0;
    for (size_t i = 0; i < conditions->count; i++) {
        const struct condition *condition = conditions->items[i];
        if ((item->is_outer || arrives_with(condition, placed, next)) &&
            planner_push(joining->planner, all, condition->expr) != 0)
            return -1;
    }
    return 0;
}
