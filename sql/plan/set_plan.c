#include "sql/plan/planning.h"

static struct node *plan_given_rows(struct planner *planner, const struct from *from)
{
    struct node *node = make_leaf(planner, from->kind == FROM_VIEW ? NODE_VIEW : NODE_VALUES);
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
static struct node *plan_side(struct planner *planner, const struct from *from, size_t side, bool repeated)
{
    const struct from *subquery = side == 0 ? from->left : from->right;
    return make_projection(planner, plan_select(planner, subquery->select, repeated), from->range,
                           from->rows.items[side]);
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

struct node *plan_rows(struct planner *planner, const struct from *from, bool repeated)
{
    if (from->kind == FROM_VALUES || from->kind == FROM_VIEW)
        return plan_given_rows(planner, from);
    enum node_kind kind = from->kind == FROM_UNION    ? NODE_APPEND
                          : from->kind == FROM_EXCEPT ? NODE_EXCEPT
                                                      : NODE_INTERSECT;
    struct node *node = make_node(planner, kind, plan_side(planner, from, 0, repeated));
    if (!node || planner_push(planner, &node->inputs, plan_side(planner, from, 1, repeated)) != 0)
        return NULL;
    if (kind == NODE_APPEND)
        return from->all ? node : key_on_all_columns(planner, from, make_node(planner, NODE_DISTINCT, node));
    node->keyed.all = from->all;
    return key_on_all_columns(planner, from, node);
}
