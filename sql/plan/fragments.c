/* Marks the parts of a finished plan that threads and other nodes can share: a scan, with the joins and
 * projections that it drives, and perhaps the first half of an aggregation or a top-N. Each gets a
 * NODE_GATHER above it. docs/architecture.md has the rules and their reasons. */
#include "sql/plan/estimates.h"
#include "sql/plan/statistics.h"

#include <math.h>

/* Of the node's fragment_cost: the work in a part, and that from which a fragment is sent to other nodes. */
static const double PART_SHARE = 0.3, FORWARDED_SHARE = 0.05;
static const double TOP_SHARE = 0.01;
/* Rows cross between threads packed, which must cost much less than making them did. */
static const double GATHER_ROW_COST = 3;

/* What a fragment has besides its scan. */
struct needs {
    bool hash_tables; /* which another node would build again for each request */
    bool subplans;    /* which might come out differently there */
};

static void survey_exprs(struct expr *const *exprs, size_t count, struct needs *needs)
{
    for (size_t i = 0; i < count; i++)
        needs->subplans |= exprs[i] && (exprs[i]->traits & HAS_SUBQUERY);
}

static void survey_list(const struct list *exprs, struct needs *needs)
{
    survey_exprs((struct expr *const *)exprs->items, exprs->count, needs);
}

static void survey_node(const struct node *node, struct needs *needs)
{
    survey_list(&node->filter, needs);
    survey_list(&node->outer_filter, needs);
    if (node->kind == NODE_SCAN)
        survey_list(&node->scan->conditions, needs);
    else if (node->kind == NODE_HASH)
        survey_list(&node->hash.conditions, needs);
    else if (node->kind == NODE_PROJECT)
        survey_exprs(node->projection, node->writes.count, needs);
    else if (node->kind != NODE_MARK && node->kind != NODE_JOIN && node->kind != NODE_APPEND &&
             node->kind != NODE_EXTEND)
        needs->subplans = true;
    for (size_t i = 0; node->kind == NODE_EXTEND && i < node->computed.count; i++)
        survey_exprs(&((struct expr *)node->computed.items[i])->column.source, 1, needs);
    needs->hash_tables |= node->kind == NODE_HASH;
    for (size_t i = 0; i < node->inputs.count && !needs->subplans; i++)
        survey_node(node->inputs.items[i], needs);
}

static struct node *driver_of(struct node *node)
{
    while (node->kind == NODE_PROJECT || node->kind == NODE_EXTEND || node->kind == NODE_MARK ||
           node->kind == NODE_JOIN)
        node = node->inputs.items[0];
    return node->kind == NODE_SCAN ? node : NULL;
}

/* Whether the rows of `source` are worth making elsewhere, if `given_rows` of them then come back. */
static bool consider(struct planner *planner, struct node *source, struct needs needs, bool is_whole,
                     double given_rows, struct gathering *gathering)
{
    const struct node *driver = driver_of(source);
    survey_node(source, &needs);
    /* A WITH query is run once, and its rows belong to one thread. */
    if (!driver || (needs.subplans && planner->plan->stores.count > 0))
        return false;
    const struct access_path *access = driver->scan;
    double least = planner->fragment_cost, travel_rows = least * FORWARDED_SHARE;
    bool is_long = fmin(access->rows_read, source->cost) >= travel_rows;
    bool travels = !needs.subplans && (is_whole || !needs.hash_tables) && !planner->has_records &&
                   (is_long || access->list_column >= 0) &&
                   statistics_remote_share(planner->statistics, access->range->table) > 0;
    bool spreads = source->cost >= least &&
                   (source->cost >= given_rows * GATHER_ROW_COST || least == FRAGMENT_COST_SHARES_ALL);
    double part_rows = access->rows_read * least * PART_SHARE / fmax(source->cost, 1);
    *gathering = (struct gathering){
        driver, is_whole, travels, spreads, (uint64_t)fmax(part_rows, 1), (uint64_t)travel_rows};
    return gathering->travels || gathering->spreads;
}

static struct node *make_gather(struct planner *planner, struct node *input, struct gathering gathering)
{
    struct node *node = make_node(planner, NODE_GATHER, input);
    if (!node || planner_push(planner, &planner->plan->gathers, node) != 0)
        return NULL;
    node->gather = gathering;
    return node;
}

static bool can_merge(const struct select *select, struct needs *needs)
{
    for (size_t i = 0; i < select->aggregates.count; i++) {
        const struct aggregate *aggregate = select->aggregates.items[i];
        const struct aggregate_methods *methods = aggregate->routine->aggregate;
        if (!methods || !methods->merge || aggregate->distinct || aggregate->order.count > 0)
            return false;
        survey_exprs(aggregate->args, aggregate->routine->arg_count, needs);
        survey_exprs(&aggregate->filter, 1, needs);
    }
    return select->grouping_sets.count == 1;
}

/* The first half also hands on the keys, which the second groups by again. */
static int divide_aggregate(struct planner *planner, struct node *final, struct gathering gathering)
{
    const struct select *select = final->aggregate.select;
    struct node *partial = make_node(planner, NODE_AGGREGATE, final->inputs.items[0]);
    if (!partial)
        return -1;
    partial->writes = select->group.count > 0 ? final->aggregate.carried : (struct slots){0};
    for (size_t i = 0; i < select->group.count; i++)
        if (add_writes(planner, partial,
                       (struct slots){&((struct expr *)select->group.items[i])->column.slot, 1}) != 0)
            return -1;
    partial->aggregate =
        (struct aggregation){select, partial->writes, AGGREGATE_PARTIAL, final->aggregate.groups};
    partial->rows = final->aggregate.groups;
    for (size_t i = 0; i < select->aggregates.count; i++)
        if (add_writes(planner, partial,
                       (struct slots){&((struct aggregate *)select->aggregates.items[i])->slot, 1}) != 0)
            return -1;
    final->aggregate.phase = AGGREGATE_FINAL;
    return (final->inputs.items[0] = make_gather(planner, partial, gathering)) ? 0 : -1;
}

static int divide(struct planner *planner, struct node **place, bool is_once);

/* Within a fragment, only what is hashed is made once. */
static int divide_within(struct planner *planner, struct node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++)
        if (divide(planner, (struct node **)&node->inputs.items[i], false) != 0)
            return -1;
    return 0;
}

static int divide_top(struct planner *planner, struct node *sort, double limit)
{
    struct node *source = sort->inputs.items[0], *top = make_node(planner, NODE_TOP, source);
    struct gathering gathering;
    if (!top)
        return -1;
    top->keyed.keys = sort->keyed.keys;
    top->rows = fmin(top->rows, limit);
    sort->inputs.items[0] = top;
    if (!consider(planner, source, (struct needs){0}, true, limit, &gathering))
        return divide(planner, (struct node **)&top->inputs.items[0], true);
    return (sort->inputs.items[0] = make_gather(planner, top, gathering)) ? divide_within(planner, source)
                                                                          : -1;
}

/* A filter below a NODE_MARK may read the mark, and a fragment has slots of its own. What a whole pass
 * aggregates or sorts is another query's, which cannot see it. */
static int repeat_mark(struct planner *planner, size_t mark, struct node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++)
        if (repeat_mark(planner, mark, node->inputs.items[i]) != 0)
            return -1;
    if (node->kind != NODE_GATHER || node->gather.is_whole)
        return 0;
    struct node *marked = make_node(planner, NODE_MARK, node->inputs.items[0]);
    if (!marked)
        return -1;
    marked->mark = mark;
    node->inputs.items[0] = marked;
    return 0;
}

/* `is_once` says that the node reads nothing from outside, and starts once. */
static int divide(struct planner *planner, struct node **place, bool is_once)
{
    struct node *node = *place, *input = node->inputs.count ? node->inputs.items[0] : node;
    struct gathering gathering;
    struct needs needs = {0};
    if (is_once && node->kind == NODE_AGGREGATE && can_merge(node->aggregate.select, &needs) &&
        (node->aggregate.groups * GATHER_ROW_COST <= input->rows ||
         planner->fragment_cost == FRAGMENT_COST_SHARES_ALL) &&
        consider(planner, input, needs, true, node->aggregate.groups, &gathering))
        return divide_within(planner, input) == 0 ? divide_aggregate(planner, node, gathering) : -1;
    if (is_once && node->kind == NODE_LIMIT && node->limit.count && node->limit.tie_keys.count == 0 &&
        input->kind == NODE_SORT && input->rows >= planner->fragment_cost * TOP_SHARE)
        return divide_top(planner, input, node->rows);
    if (is_once && consider(planner, node, (struct needs){0}, false, node->rows, &gathering))
        return (*place = make_gather(planner, node, gathering)) ? divide_within(planner, node) : -1;

    for (size_t i = 0; i < node->inputs.count; i++) {
        bool repeats = node->kind == NODE_RECURSION || (node->kind == NODE_JOIN && i > 0);
        if (divide(planner, (struct node **)&node->inputs.items[i],
                   node->kind == NODE_HASH || (is_once && !repeats)) != 0)
            return -1;
    }
    return node->kind == NODE_MARK ? repeat_mark(planner, node->mark, node) : 0;
}

int plan_fragments(struct planner *planner)
{
    struct plan *plan = planner->plan;
    if (planner->needs_session)
        return 0;
    for (size_t i = 0; i < plan->subqueries.count; i++) {
        struct subquery *subquery = plan->subqueries.items[i];
        if (divide(planner, &subquery->node, subquery->select->outer_columns.count == 0) != 0)
            return -1;
    }
    for (size_t i = 0; i < plan->stores.count; i++) {
        struct node *store = plan->stores.items[i];
        if (divide(planner, (struct node **)&store->inputs.items[0],
                   store->from->select->outer_columns.count == 0) != 0)
            return -1;
    }
    return divide(planner, &plan->root, true);
}
