#include "sql/run/explain.h"

#include "sql/catalog/system_relation.h"

struct explainer {
    const struct execution *execution;
    struct buffer *out;
};

static void end_line(const struct explainer *explainer)
{
    buffer_append_byte(explainer->out, 0);
}

/* A line for a list of struct expr, unless it is empty. */
static void explain_detail(const struct explainer *explainer, int indent, const char *label,
                           const struct list *exprs, const char *between)
{
    for (size_t i = 0; i < exprs->count; i++) {
        if (i == 0)
            buffer_printf(explainer->out, "%*s%s: ", indent, "", label);
        buffer_append_string(explainer->out, i ? between : "");
        explain_expr(explainer->execution, exprs->items[i], explainer->out);
    }
    if (exprs->count > 0)
        end_line(explainer);
}

static void explain_sort_keys(const struct explainer *explainer, int indent, const struct list *keys)
{
    buffer_printf(explainer->out, "%*sSort Key: ", indent, "");
    for (size_t i = 0; i < keys->count; i++) {
        const struct sort_key *key = keys->items[i];
        buffer_append_string(explainer->out, i ? ", " : "");
        explain_expr(explainer->execution, key->expr, explainer->out);
        buffer_append_string(explainer->out, key->order.descending ? " DESC" : "");
        if (key->order.nulls_first != key->order.descending)
            buffer_append_string(explainer->out, key->order.nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
    end_line(explainer);
}

static void name_scan(const struct access *access, struct buffer *out)
{
    const struct table *table = access->range->table;
    if (access->index == &table->key && access->conditions.count == 0 && !access->backward)
        buffer_append_string(out, "Seq Scan");
    else
        buffer_printf(out, "Index Scan%s using %s", access->backward ? " Backward" : "", access->index->name);
    buffer_printf(out, " on %s", table->name);
    if (strcmp(access->range->name, table->name) != 0)
        buffer_printf(out, " %s", access->range->name);
}

static void name_node(const struct node *node, struct buffer *out)
{
    static const char *const names[] = {
        [NODE_ONE_ROW] = "Result",
        [NODE_VALUES] = "Values Scan",
        [NODE_PROJECT] = "Subquery Scan",
        [NODE_JOIN] = "Nested Loop",
        [NODE_HASH] = "Hash Lookup",
        [NODE_FULL_JOIN] = "Hash Full Join",
        [NODE_AGGREGATE] = "HashAggregate",
        [NODE_DISTINCT] = "Unique",
        [NODE_SORT] = "Sort",
        [NODE_LIMIT] = "Limit",
        [NODE_APPEND] = "Append",
        [NODE_INTERSECT] = "HashSetOp Intersect",
        [NODE_EXCEPT] = "HashSetOp Except",
        [NODE_EXTEND] = "Result",
        [NODE_MARK] = "Result",
        [NODE_WITH] = "Result",
        [NODE_WINDOW] = "WindowAgg",
        [NODE_RECURSION] = "Recursive Union",
    };
    if (node->is_outer)
        buffer_append_string(out, "Left Join: ");
    if (node->kind == NODE_SCAN)
        name_scan(node->scan, out);
    else if (node->kind == NODE_VIEW && node->from->range->system)
        buffer_printf(out, "Catalog Scan on %s", node->from->range->system->name);
    else if (node->kind == NODE_VIEW)
        buffer_printf(out, "View Scan on ectype.%s", node->from->view->name);
    else if (node->kind == NODE_GENERATE && node->generate.from)
        buffer_printf(out, "Function Scan on %s", node->generate.from->range->name);
    else if (node->kind == NODE_GENERATE)
        buffer_append_string(out, "ProjectSet");
    else if (node->kind == NODE_STORED_ROWS || node->kind == NODE_WORKING_ROWS)
        buffer_printf(out, "%s Scan on %s", node->kind == NODE_STORED_ROWS ? "CTE" : "WorkTable",
                      node->from->common->name);
    else if (node->kind == NODE_HASH && node->hash.build_keys.count == 0)
        buffer_append_string(out, "Materialize");
    else if (node->kind == NODE_AGGREGATE && node->aggregate.select->group.count == 0)
        buffer_append_string(out, "Aggregate");
    else
        buffer_append_string(out, names[node->kind]);
}

static bool goes_without_saying(const struct node *node)
{
    return (node->kind == NODE_PROJECT || node->kind == NODE_EXTEND || node->kind == NODE_MARK ||
            node->kind == NODE_WITH) &&
           node->filter.count == 0 && !node->is_outer;
}

static void explain_node(const struct explainer *explainer, const struct node *node, int indent)
{
    while (goes_without_saying(node))
        node = node->inputs.items[0];
    buffer_printf(explainer->out, "%*s%s", indent, "", indent ? "->  " : "");
    name_node(node, explainer->out);
    end_line(explainer);

    indent += indent ? 6 : 2;
    if (node->kind == NODE_SCAN)
        explain_detail(explainer, indent, "Index Cond", &node->scan->conditions, " AND ");
    else if (node->kind == NODE_HASH || node->kind == NODE_FULL_JOIN)
        explain_detail(explainer, indent, "Join Cond", &node->hash.conditions, " AND ");
    else if (node->kind == NODE_AGGREGATE)
        explain_detail(explainer, indent, "Group Key", &node->aggregate.select->group, ", ");
    else if (node->kind == NODE_SORT)
        explain_sort_keys(explainer, indent, &node->keyed.keys);
    explain_detail(explainer, indent, "Filter", &node->filter, " AND ");
    explain_detail(explainer, indent, "Filter After Join", &node->outer_filter, " AND ");
    for (size_t i = 0; i < node->inputs.count; i++)
        explain_node(explainer, node->inputs.items[i], indent);
}

void explain_plan(const struct execution *execution, struct buffer *out)
{
    const struct explainer explainer = {execution, out};
    const struct list *subqueries = &execution->plan->subqueries;
    explain_node(&explainer, execution->plan->root, 0);
    for (size_t i = 0; i < execution->plan->stores.count; i++) {
        const struct node *store = execution->plan->stores.items[i];
        buffer_printf(out, "CTE %s", store->from->common->name);
        end_line(&explainer);
        explain_node(&explainer, store->inputs.items[0], 2);
    }
    for (size_t i = 0; i < subqueries->count; i++) {
        buffer_printf(out, "SubPlan %zu", i + 1);
        end_line(&explainer);
        explain_node(&explainer, ((const struct subquery *)subqueries->items[i])->node, 2);
    }
}
