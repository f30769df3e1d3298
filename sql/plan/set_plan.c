#include "sql/plan/planning.h"

static struct node *plan_given_rows(struct planner *planner, enum node_kind kind, const struct from *from)
{
    struct node *node = make_leaf(planner, kind);
    if (!node || used_slots(planner, from->range, &node->writes) != 0)
        return NULL;
    node->from = from;
    for (size_t row = 0; row < from->rows.count; row++)
        for (size_t column = 0; column < from->range->count; column++)
            if (prepare_expr(planner, ((struct expr **)from->rows.items[row])[column]) != 0)
                return NULL;
    return node;
}

/* Both sides write the operation's own slots. */
static struct node *plan_side(struct planner *planner, const struct from *from, size_t side,
                              const struct list *conditions, bool repeated)
{
    const struct from *subquery = side == 0 ? from->left : from->right;
    struct list pushed = {0};
    if (push_to_side(planner, from, side, conditions, &pushed) != 0)
        return NULL;
    return make_projection(
        planner, plan_narrowed(planner, subquery->select, &pushed, &(struct wish){.repeated = repeated}),
        from->range, from->rows.items[side]);
}

static struct node *key_on_all_columns(struct planner *planner, const struct from *from, struct node *node)
{
    struct expr **columns = from->rows.items[0];
    for (size_t i = 0; node && i < from->range->count; i++) {
        struct sort_key *key = planner_alloc(planner, 1, sizeof *key);
        if (planner_push(planner, &node->keyed.keys, key) != 0 ||
            !(key->expr = slot_reference(planner, from->range, i, columns[i])))
            return NULL;
    }
    return node;
}

static struct node *plan_functions(struct planner *planner, const struct from *from)
{
    struct node *node = make_leaf(planner, NODE_GENERATE);
    if (!node || used_slots(planner, from->range, &node->writes) != 0)
        return NULL;
    node->generate.generators = from->generators;
    node->generate.from = from;
    for (size_t i = 0; i < from->generators.count; i++)
        if (prepare_generator(planner, from->generators.items[i]) != 0)
            return NULL;
    return node;
}

bool is_planned_in_place(const struct from *from)
{
    return from->kind == FROM_SUBQUERY || (from->kind == FROM_COMMON_TABLE &&
                                           from->common->reference_count == 1 && !from->select->is_volatile);
}

static struct node *plan_in_place(struct planner *planner, const struct from *from, const struct list *pushed,
                                  struct wish *wish)
{
    struct select *select = from->select;
    struct expr **columns = planner_alloc(planner, select->visible_count, sizeof(struct expr *));
    for (size_t i = 0; columns && i < select->visible_count; i++) {
        select->result->used[i] = from->range->used[i];
        struct expr *source = ((struct target *)select->targets.items[i])->expr;
        if (!(columns[i] = slot_reference(planner, select->result, i, source)))
            return NULL;
    }
    return columns
               ? make_projection(planner, plan_narrowed(planner, select, pushed, wish), from->range, columns)
               : NULL;
}

static struct node *plan_stored_rows(struct planner *planner, const struct from *from)
{
    struct common_query *common = from->common;
    if (!common->store) {
        memset(common->select->result->used, true, common->select->visible_count);
        common->store = make_node(planner, NODE_STORE, plan_select(planner, common->select, false));
        if (planner_push(planner, &planner->plan->stores, common->store) != 0)
            return NULL;
        common->store->from = from;
    }
    return plan_given_rows(planner, NODE_STORED_ROWS, from);
}

static struct node *plan_set_operation(struct planner *planner, const struct from *from,
                                       const struct list *conditions, bool repeated)
{
    enum node_kind kind = from->common                ? NODE_RECURSION
                          : from->kind == FROM_UNION  ? NODE_APPEND
                          : from->kind == FROM_EXCEPT ? NODE_EXCEPT
                                                      : NODE_INTERSECT;
    struct node *node = make_node(planner, kind, plan_side(planner, from, 0, conditions, repeated));
    if (!node || planner_push(planner, &node->inputs, plan_side(planner, from, 1, conditions, repeated)) != 0)
        return NULL;
    const struct node *second = node->inputs.items[1];
    node->rows += kind == NODE_APPEND ? second->rows : 0;
    node->cost += second->cost;
    if (kind == NODE_APPEND)
        return from->all ? node : key_on_all_columns(planner, from, make_node(planner, NODE_DISTINCT, node));
    if (from->common)
        from->common->recursion = node;
    node->keyed.all = from->all;
    node->keyed.range = from->range;
    return key_on_all_columns(planner, from, node);
}

struct node *plan_rows(struct planner *planner, const struct from *from, const struct list *pushed,
                       struct wish *wish)
{
    switch (from->kind) {
    case FROM_SUBQUERY:
        return plan_narrowed(planner, from->select, pushed, wish);
    case FROM_VIEW:
        planner->needs_session = true;
        return plan_given_rows(planner, NODE_VIEW, from);
    case FROM_VALUES:
        return plan_given_rows(planner, NODE_VALUES, from);
    case FROM_WORKING_TABLE:
        return plan_given_rows(planner, NODE_WORKING_ROWS, from);
    case FROM_FUNCTIONS:
        return plan_functions(planner, from);
    case FROM_COMMON_TABLE:
        return is_planned_in_place(from) ? plan_in_place(planner, from, pushed, wish)
                                         : plan_stored_rows(planner, from);
    default:
        return plan_set_operation(planner, from, pushed, wish->repeated);
    }
}
