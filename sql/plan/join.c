/* Plans FROM as nested loops. Each condition goes to the first place where all that it reads is at hand. */
#include "sql/plan/joining.h"

/* For so few rows of the loops around it, a hash table is built only once a second has come. */
static const double LAZY_ROWS = 2;

/* Sorts the equalities between `build` and the rest into the node's hash keys. */
static int find_hash_keys(const struct joining *joining, size_t build, struct node *node)
{
    for (size_t i = 0; i < node->hash.conditions.count; i++) {
        const struct expr *condition = node->hash.conditions.items[i];
        int side = joining_hashed_side(joining, condition, build);
        if (side >= 0 &&
            (planner_push(joining->planner, &node->hash.build_keys, condition->args[side]) != 0 ||
             planner_push(joining->planner, &node->hash.probe_keys, condition->args[1 - side]) != 0))
            return -1;
    }
    return 0;
}

static struct node *make_hash(struct joining *joining, size_t item, struct node *input,
                              const struct list *all, const struct list *local)
{
    struct node *node = make_node(joining->planner, NODE_HASH, input);
    for (size_t i = 0; node && i < all->count; i++)
        if (!list_has(local, all->items[i]) &&
            planner_push(joining->planner, &node->hash.conditions, all->items[i]) != 0)
            return NULL;
    return node && find_hash_keys(joining, item, node) == 0 ? node : NULL;
}

static struct node *plan_table(struct joining *joining, const struct step *step,
                               const struct list *conditions, struct wish *wish)
{
    const struct item *item = &joining->items[step->item];
    struct access_choice choice;
    choose_access(joining->planner, item->from->range, conditions, step->ordered ? &wish->order : NULL,
                  &choice);
    wish->ordered = step->ordered;
    return make_scan(joining->planner, &choice, conditions);
}

static struct node *plan_full_join(struct planner *planner, const struct from *from, bool repeated)
{
    struct joining *sides = planner_alloc(planner, 1, sizeof *sides);
    struct node *node = make_leaf(planner, NODE_FULL_JOIN);
    if (!sides || !node)
        return NULL;
    *sides = (struct joining){planner, .items = {{.from = from->left}, {.from = from->right}}, .count = 2};
    for (size_t i = 0; i < sides->count; i++) {
        struct wish wish = {.repeated = repeated};
        if (add_input(planner, node, plan_from(planner, sides->items[i].from, &(struct list){0}, &wish)) != 0)
            return NULL;
    }
    if (prepare_expr(planner, from->on) != 0 ||
        expr_split_and(from->on, &node->hash.conditions, planner->arena, planner->err) != 0)
        return NULL;
    return find_hash_keys(sides, 1, node) == 0 ? node : NULL;
}

static struct node *add_filter(struct planner *planner, struct node *node, const struct list *conditions)
{
    for (size_t i = 0; node && i < conditions->count; i++)
        if (planner_push(planner, &node->filter, conditions->items[i]) != 0)
            return NULL;
    return node;
}

/* The item's rows that meet the conditions. */
static struct node *plan_item(struct joining *joining, const struct step *step, const struct list *conditions,
                              struct wish *wish)
{
    struct planner *planner = joining->planner;
    const struct item *item = &joining->items[step->item];
    enum from_kind kind = item->from->kind;
    if (kind == FROM_TABLE)
        return plan_table(joining, step, conditions, wish);
    if (kind == FROM_INNER_JOIN || kind == FROM_LEFT_JOIN)
        return plan_from(planner, item->from, conditions, wish);

    struct list pushed = item->local;
    struct wish inner = {.repeated = wish->repeated && !step->hashes};
    if (is_planned_in_place(item->from)) {
        pushed = (struct list){0};
        if (push_conditions(planner, item->from, conditions, &item->local, &pushed) != 0 ||
            (!step->hashes && push_order(planner, item->from, wish, &inner) != 0))
            return NULL;
    }
    struct node *node = kind == FROM_FULL_JOIN ? plan_full_join(planner, item->from, inner.repeated)
                                               : plan_rows(planner, item->from, &pushed, &inner);
    wish->ordered = inner.ordered;
    return node;
}

/* Its estimates are for one row of the loops before it, whose totals are `before`. */
static struct node *plan_step(struct joining *joining, item_set placed, const struct step *step,
                              struct estimate before, struct wish *wish)
{
    struct planner *planner = joining->planner;
    const struct item *item = &joining->items[step->item];
    struct list all = {0};
    if (joining_gather(joining, placed, step->item, &all) != 0)
        return NULL;
    const struct list *own = step->hashes ? &item->local : &all;
    enum from_kind kind = item->from->kind;
    bool tests_all = kind == FROM_TABLE || kind == FROM_INNER_JOIN || kind == FROM_LEFT_JOIN;
    struct node *node = plan_item(joining, step, own, wish);
    if (!node)
        return NULL;
    if (kind == FROM_TABLE || node->cost == 0) {
        node->rows = step->hashes ? item->alone.rows : step->total.rows / before.rows;
        node->cost = step->hashes ? item->alone.cost : (step->total.cost - before.cost) / before.rows;
    }
    node = add_mark(planner, node, item->from->range);
    node = tests_all ? node : add_filter(planner, node, own);
    if (step->hashes && (node = make_hash(joining, step->item, node, &all, own))) {
        node->hash.lazy = kind == FROM_TABLE && before.rows <= LAZY_ROWS;
        node->rows = step->total.rows / before.rows;
        node->cost = (step->total.cost - before.cost) / before.rows;
    }
    if (!node)
        return NULL;
    node->is_outer = item->is_outer;
    for (size_t i = 0; i < joining->conditions.count && node->is_outer; i++) {
        const struct condition *condition = joining->conditions.items[i];
        if (arrives_with(condition, placed, step->item) &&
            planner_push(planner, &node->outer_filter, condition->expr) != 0)
            return NULL;
    }
    return node;
}

/* SQLite keeps the order of a CROSS JOIN. See sql/run/vm.h for the rest. */
static int write_join_sql(struct planner *planner, struct node *join)
{
    struct buffer sql = {0};
    buffer_append_string(&sql, "SELECT 1 FROM");
    for (size_t i = 1; i <= join->inputs.count; i++) {
        const struct node *input = join->inputs.items[i - 1];
        buffer_printf(&sql, "%s node(?%zu) t%zu",
                      i == 1            ? ""
                      : input->is_outer ? " LEFT JOIN"
                                        : " CROSS JOIN",
                      i, i);
    }
    buffer_append_string(&sql, " WHERE 1");
    for (size_t i = 1; i <= join->inputs.count; i++)
        if (((const struct node *)join->inputs.items[i - 1])->outer_filter.count > 0)
            buffer_printf(&sql, " AND passes(?%zu, t%zu.mark)", i, i);
    join->join_sql = buffer_keep(&sql, planner->arena, planner->err);
    return join->join_sql ? 0 : -1;
}

struct node *plan_from(struct planner *planner, const struct from *from, const struct list *conditions,
                       struct wish *wish)
{
    if (!from)
        return add_filter(planner, make_leaf(planner, NODE_ONE_ROW), conditions);
    struct joining *joining = planner_alloc(planner, 1, sizeof *joining);
    if (!joining)
        return NULL;
    joining->planner = planner;
    struct step *steps = joining->steps;
    if (joining_survey(joining, from, conditions) != 0 || joining_search(joining, wish) != 0)
        return NULL;
    /* The outermost loop decides the order of the rows. */
    struct node *first = plan_step(joining, 0, &steps[0], (struct estimate){1, 0}, wish);
    struct node *join = joining->count > 1 ? make_node(planner, NODE_JOIN, first) : first;
    item_set placed = only(steps[0].item);
    planner->plan->has_joins |= joining->count > 1;
    for (size_t i = 1; join && i < joining->count; placed |= only(steps[i++].item)) {
        if (add_input(planner, join,
                      plan_step(joining, placed, &steps[i], steps[i - 1].total,
                                &(struct wish){.repeated = true})) != 0)
            return NULL;
        join->rows = steps[i].total.rows;
        join->cost = steps[i].total.cost;
    }
    return join && (join == first || write_join_sql(planner, join) == 0) ? join : NULL;
}
