/* A query's nodes, from the bottom: FROM and WHERE, grouping, windows, set-returning functions, the targets,
 * DISTINCT, ORDER BY, DISTINCT ON, LIMIT. */
#include "base/clock.h"
#include "sql/plan/estimates.h"
#include "sql/plan/statistics.h"

#include <math.h>

static const double GUESSED_LIMIT = 100;

static _Atomic int64_t expired_us;

struct node *make_leaf(struct planner *planner, enum node_kind kind)
{
    struct node *node = planner_alloc(planner, 1, sizeof *node);
    if (node) {
        node->kind = kind;
        node->rows = 1;
        node->number = planner->plan->node_count++;
    }
    return node;
}

struct node *make_node(struct planner *planner, enum node_kind kind, struct node *input)
{
    struct node *node = input ? make_leaf(planner, kind) : NULL;
    if (!node || planner_push(planner, &node->inputs, input) != 0)
        return NULL;
    node->writes = input->writes;
    node->rows = input->rows;
    node->cost = input->cost + (kind == NODE_SORT ? input->rows * SORT_COST : 0);
    return node;
}

int add_writes(struct planner *planner, struct node *node, struct slots more)
{
    struct slots before = node->writes;
    size_t *numbers = planner_alloc(planner, before.count + more.count, sizeof *numbers);
    if (!numbers)
        return -1;
    node->writes = (struct slots){numbers, before.count + more.count};
    for (size_t i = 0; i < node->writes.count; i++)
        numbers[i] = i < before.count ? before.numbers[i] : more.numbers[i - before.count];
    return 0;
}

int add_input(struct planner *planner, struct node *node, struct node *input)
{
    return planner_push(planner, &node->inputs, input) == 0 ? add_writes(planner, node, input->writes) : -1;
}

struct node *add_mark(struct planner *planner, struct node *node, const struct range *range)
{
    if (!range || !range->used[range->count])
        return node;
    if (!(node = make_node(planner, NODE_MARK, node)))
        return NULL;
    node->mark = range->first_slot + range->count;
    return add_writes(planner, node, (struct slots){&node->mark, 1}) == 0 ? node : NULL;
}

int used_slots(struct planner *planner, const struct range *range, struct slots *slots)
{
    *slots = (struct slots){planner_alloc(planner, range->count, sizeof(size_t)), 0};
    for (size_t i = 0; slots->numbers && i < range->count; i++)
        if (range->used[i])
            slots->numbers[slots->count++] = range->first_slot + i;
    return slots->numbers ? 0 : -1;
}

static struct expr *target_expr(const struct select *select, size_t place)
{
    return ((const struct target *)select->targets.items[place])->expr;
}

/* The keys as the targets' expressions, or as the slots that the targets are computed into. */
static int list_keys(struct planner *planner, const struct select *select, const struct list *target_keys,
                     bool computed, struct list *keys)
{
    for (size_t i = 0; i < target_keys->count; i++) {
        const struct target_key *named = target_keys->items[i];
        struct sort_key *key = planner_alloc(planner, 1, sizeof *key);
        if (planner_push(planner, keys, key) != 0)
            return -1;
        *key = (struct sort_key){target_expr(select, named->target), named->order};
        if (computed && !(key->expr = slot_reference(planner, select->result, named->target, key->expr)))
            return -1;
    }
    return 0;
}

struct expr *slot_reference(struct planner *planner, struct range *range, size_t place, struct expr *source)
{
    struct expr *expr = planner_alloc(planner, 1, sizeof *expr);
    if (expr)
        *expr = (struct expr){
            .kind = EXPR_COLUMN,
            .type = source->type,
            .traits = HAS_ROW_INPUT,
            .column = {.range = range, .slot = range->first_slot + place, .source = source},
        };
    return expr;
}

struct node *make_projection(struct planner *planner, struct node *input, const struct range *range,
                             struct expr *const *exprs)
{
    struct node *node = make_node(planner, NODE_PROJECT, input);
    if (!node || used_slots(planner, range, &node->writes) != 0 ||
        !(node->projection = planner_alloc(planner, node->writes.count, sizeof(struct expr *))))
        return NULL;
    for (size_t i = 0; i < node->writes.count; i++) {
        node->projection[i] = exprs[node->writes.numbers[i] - range->first_slot];
        if (prepare_expr(planner, node->projection[i]) != 0)
            return NULL;
    }
    return node;
}

static void mark_used(const struct select *select, const struct list *target_keys)
{
    for (size_t i = 0; i < target_keys->count; i++)
        select->result->used[((const struct target_key *)target_keys->items[i])->target] = true;
}

/* As in PostgreSQL, a target that nothing reads is not computed, and so cannot fail. */
static struct node *plan_targets(struct planner *planner, const struct select *select, struct node *input,
                                 bool sorts)
{
    struct expr **exprs = planner_alloc(planner, select->targets.count, sizeof(struct expr *));
    if (!exprs)
        return NULL;
    for (size_t i = 0; i < select->targets.count; i++)
        exprs[i] = target_expr(select, i);
    mark_used(select, &select->distinct_keys);
    if (sorts || select->with_ties)
        mark_used(select, &select->order);
    return make_projection(planner, input, select->result, exprs);
}

static struct node *plan_keyed(struct planner *planner, enum node_kind kind, const struct select *select,
                               const struct list *target_keys, struct node *input)
{
    struct node *node = make_node(planner, kind, input);
    return node && list_keys(planner, select, target_keys, true, &node->keyed.keys) == 0 ? node : NULL;
}

static double rows_taken(struct planner *planner, const struct select *select)
{
    double skipped = select->offset ? statistics_constant(planner->statistics, select->offset, 0) : 0;
    return fmax(statistics_constant(planner->statistics, select->limit, GUESSED_LIMIT) + skipped, 1);
}

static struct node *plan_limit(struct planner *planner, const struct select *select, struct node *input)
{
    struct node *node = make_node(planner, NODE_LIMIT, input);
    if (!node || prepare_expr(planner, select->limit) != 0 || prepare_expr(planner, select->offset) != 0)
        return NULL;
    if (select->limit)
        node->rows = fmin(node->rows, rows_taken(planner, select));
    node->limit.count = select->limit;
    node->limit.offset = select->offset;
    if (select->with_ties && list_keys(planner, select, &select->order, true, &node->limit.tie_keys) != 0)
        return NULL;
    return node;
}

/* What the first stage above FROM would like of its rows. */
static int make_wish(struct planner *planner, const struct select *select, struct wish *wish)
{
    if (select->grouped || select->windows.count > 0 || select->order.count > 0)
        wish->limit = 0;
    if (select->grouped)
        return 0;
    if (select->windows.count == 0) {
        if (select->limit)
            wish->limit = rows_taken(planner, select);
        return list_keys(planner, select, &select->order, false, &wish->order);
    }
    wish->order = ((const struct window *)select->windows.items[0])->keys;
    return 0;
}

static struct node *plan_with(struct planner *planner, const struct select *select, struct node *input)
{
    if (select->common_queries.count == 0 || select->outer_columns.count == 0)
        return input;
    struct node *node = make_node(planner, NODE_WITH, input);
    if (node)
        node->select = select;
    return node;
}

struct node *plan_select(struct planner *planner, const struct select *select, bool repeated)
{
    return plan_narrowed(planner, select, &(struct list){0}, &(struct wish){.repeated = repeated});
}

struct node *plan_narrowed(struct planner *planner, const struct select *select, const struct list *more,
                           struct wish *outer_wish)
{
    struct wish wish = *outer_wish;
    wish.repeated = wish.repeated || select->outer_columns.count > 0;
    struct list conditions = {0};
    select->result->result_of = select;
    if (split_conditions(planner, select->where, &conditions) != 0 || make_wish(planner, select, &wish) != 0)
        return NULL;
    for (size_t i = 0; i < more->count; i++)
        if (planner_push(planner, &conditions, more->items[i]) != 0)
            return NULL;
    struct node *node = plan_from(planner, select->from, &conditions, &wish);
    outer_wish->ordered = outer_wish->order.count > 0 && wish.ordered;
    bool ordered = wish.ordered && !select->grouped;
    bool sorts = select->order.count > 0 && (!ordered || select->windows.count > 0);

    if (select->grouped)
        node = plan_grouping(planner, select, plan_generators(planner, select, node, false));
    node = plan_generators(planner, select, plan_windows(planner, select, node, ordered), true);
    node = plan_targets(planner, select, node, sorts);
    if (select->distinct)
        node = plan_keyed(planner, NODE_DISTINCT, select, &select->distinct_keys, node);
    if (sorts)
        node = plan_keyed(planner, NODE_SORT, select, &select->order, node);
    if (select->distinct_on)
        node = plan_keyed(planner, NODE_DISTINCT, select, &select->distinct_keys, node);
    if (select->limit || select->offset)
        node = plan_limit(planner, select, node);
    return plan_with(planner, select, node);
}

int plan_build(struct plan *plan, const struct plan_input *input, struct arena *arena, struct error *err)
{
    struct planner planner = {plan,
                              statistics_open(plan, input),
                              input->fingerprint,
                              arena,
                              err,
                              (double)input->environment->node->fragment_cost};
    if (!planner.statistics)
        return error_no_memory(err);
    plan->made_us = clock_monotonic_us();
    int status = (plan->root = plan_select(&planner, plan->select, false)) ? plan_fragments(&planner) : -1;
    return statistics_close(planner.statistics, arena) || status != 0 ? status : plan_too_large(err);
}

void plans_expire(void)
{
    expired_us = clock_monotonic_us();
}

bool plan_still_fits(const struct plan *plan, struct snapshot *snapshot)
{
    enum { DRIFT_FACTOR = 4, DRIFT_ROWS = 100, SAMPLE_LIFE_US = 60000000 };
    if (plan->is_sampled &&
        (plan->made_us <= expired_us || clock_monotonic_us() - plan->made_us > SAMPLE_LIFE_US))
        return false;
    for (size_t i = 0; i < plan->assumptions.count; i++) {
        const struct size_assumption *assumed = plan->assumptions.items[i];
        uint64_t rows = snapshot_row_count(snapshot, assumed->table);
        if (rows > assumed->rows * DRIFT_FACTOR + DRIFT_ROWS ||
            assumed->rows > rows * DRIFT_FACTOR + DRIFT_ROWS)
            return false;
    }
    return true;
}
