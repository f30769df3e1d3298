/* Grouping, windows and set-returning functions. Each stage adds slots to the rows of the one below. */
#include "sql/plan/estimates.h"

static int add_slot(struct planner *planner, struct node *node, size_t slot)
{
    return add_writes(planner, node, (struct slots){&slot, 1});
}

/* `columns` lists struct expr, each with a source. */
static struct node *extend(struct planner *planner, struct node *input, struct list columns)
{
    if (columns.count == 0)
        return input;
    struct node *node = make_node(planner, NODE_EXTEND, input);
    if (!node)
        return NULL;
    node->computed = columns;
    for (size_t i = 0; i < columns.count; i++) {
        const struct expr *column = columns.items[i];
        if (prepare_expr(planner, column->column.source) != 0 ||
            add_slot(planner, node, column->column.slot) != 0)
            return NULL;
    }
    return node;
}

static int prepare_aggregate(struct planner *planner, const struct aggregate *aggregate)
{
    for (size_t i = 0; i < aggregate->routine->arg_count; i++)
        if (prepare_expr(planner, aggregate->args[i]) != 0)
            return -1;
    for (size_t i = 0; i < aggregate->order.count; i++)
        if (prepare_expr(planner, ((struct sort_key *)aggregate->order.items[i])->expr) != 0)
            return -1;
    return prepare_expr(planner, aggregate->filter);
}

struct node *plan_grouping(struct planner *planner, const struct select *select, struct node *input)
{
    struct list computed = {0};
    for (size_t i = 0; i < select->group.count; i++)
        if (select->group.items[i] != select->group_exprs.items[i] &&
            planner_push(planner, &computed, select->group.items[i]) != 0)
            return NULL;
    struct node *node = make_node(planner, NODE_AGGREGATE, extend(planner, input, computed));
    size_t carried = select->carried.count, count = carried + select->aggregates.count;
    size_t *slots = planner_alloc(planner, count, sizeof *slots);
    if (!node || !slots || prepare_expr(planner, select->having) != 0 ||
        expr_split_and(select->having, &node->filter, planner->arena, planner->err) != 0)
        return NULL;
    node->aggregate.select = select;
    node->aggregate.carried = (struct slots){slots, carried};
    node->aggregate.groups = estimate_groups(planner, &select->group_exprs, node->rows);
    node->cost += node->rows * GROUP_COST;
    node->rows =
        node->aggregate.groups *
        estimate_share(planner, NULL, (const struct expr *const *)node->filter.items, node->filter.count);
    node->writes = (struct slots){slots, count};
    for (size_t i = 0; i < carried; i++)
        slots[i] = ((const struct expr *)select->carried.items[i])->column.slot;
    for (size_t i = carried; i < count; i++) {
        const struct aggregate *aggregate = select->aggregates.items[i - carried];
        slots[i] = aggregate->slot;
        if (prepare_aggregate(planner, aggregate) != 0)
            return NULL;
    }
    return node;
}

/* The sort and the window both read a key, which must not come out differently the second time. */
static int compute_keys(struct planner *planner, const struct list *keys, struct list *computed)
{
    for (size_t i = 0; i < keys->count; i++) {
        struct sort_key *key = keys->items[i];
        if (key->expr->kind == EXPR_COLUMN)
            continue;
        struct range *range = planner_alloc(planner, 1, sizeof *range);
        if (!range)
            return -1;
        range->first_slot = planner->plan->slot_count++;
        if (planner_push(planner, computed, key->expr = slot_reference(planner, range, 0, key->expr)) != 0)
            return -1;
    }
    return 0;
}

static struct node *plan_window(struct planner *planner, const struct window *window, struct node *node,
                                bool ordered)
{
    struct list computed = {0}, keys = window->keys;
    if (compute_keys(planner, &keys, &computed) != 0)
        return NULL;
    node = extend(planner, node, computed);
    if (!ordered && keys.count > 0 && (node = make_node(planner, NODE_SORT, node)))
        node->keyed.keys = keys;
    if (!(node = make_node(planner, NODE_WINDOW, node)))
        return NULL;
    node->window.calls = &window->calls;
    for (size_t i = 0; i < keys.count; i++)
        if (planner_push(planner, i < window->partition_count ? &node->window.partition : &node->window.order,
                         keys.items[i]) != 0)
            return NULL;
    for (size_t i = 0; i < window->calls.count; i++) {
        const struct window_call *call = window->calls.items[i];
        if (prepare_aggregate(planner, &call->function) != 0 ||
            prepare_expr(planner, call->frame.start.offset) != 0 ||
            prepare_expr(planner, call->frame.end.offset) != 0 ||
            add_slot(planner, node, call->column->column.slot) != 0)
            return NULL;
    }
    return node;
}

struct node *plan_windows(struct planner *planner, const struct select *select, struct node *input,
                          bool ordered)
{
    for (size_t i = 0; i < select->windows.count; i++) {
        const struct window *window = select->windows.items[i];
        if (window->calls.count > 0)
            input = plan_window(planner, window, input, ordered && i == 0);
    }
    return input;
}

/* Those of one level run side by side. A generator comes after those in its arguments. */
struct node *plan_generators(struct planner *planner, const struct select *select, struct node *input,
                             bool after_grouping)
{
    for (size_t level = 0, highest = 0; input && level <= highest; level++) {
        struct node *node = NULL;
        for (size_t i = 0; i < select->generators.count; i++) {
            struct generator *generator = select->generators.items[i];
            highest = generator->level > highest ? generator->level : highest;
            if (generator->level != level || generator->range->after_grouping != after_grouping)
                continue;
            if ((!node && !(node = make_node(planner, NODE_GENERATE, input))) ||
                planner_push(planner, &node->generate.generators, generator) != 0 ||
                prepare_generator(planner, generator) != 0 ||
                add_slot(planner, node, generator->range->first_slot) != 0)
                return NULL;
        }
        input = node ? node : input;
    }
    return input;
}
