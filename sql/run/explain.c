#include "sql/run/explain.h"

#include "sql/run/team.h"
#include "storage/sharing.h"

#include <inttypes.h>
#include <math.h>

#include "sql/catalog/system_relation.h"

struct explainer {
    const struct execution *execution;
    struct buffer *out;
    bool shows_costs, shows_actual;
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

static void name_scan(const struct access_path *access, struct buffer *out)
{
    const struct table *table = access->range->table;
    if (access->index == &table->key && access->conditions.count == 0 && !access->backward)
        buffer_append_string(out, "Seq Scan");
    else
        buffer_printf(out, "Index %sScan%s using %s",
                      access->index != &table->key &&
                              scan_is_covered(access->index, table, access->range->used)
                          ? "Only "
                          : "",
                      access->backward ? " Backward" : "", access->index->name);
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
        [NODE_TOP] = "Top-N",
        [NODE_LIMIT] = "Limit",
        [NODE_GATHER] = "Gather",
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
    if (node->kind == NODE_AGGREGATE && node->aggregate.phase != AGGREGATE_WHOLE)
        buffer_append_string(out, node->aggregate.phase == AGGREGATE_FINAL ? "Finalize " : "Partial ");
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

/* As in PostgreSQL, rows are for each loop. */
static void explain_numbers(const struct explainer *explainer, const struct node *node)
{
    if (explainer->shows_costs)
        buffer_printf(explainer->out, "  (cost=%.0f rows=%.0f)", node->cost, fmax(node->rows, 1));
    struct tally tally =
        explainer->shows_actual ? explainer->execution->tallies[node->number] : (struct tally){0};
    if (tally.loops > 0)
        buffer_printf(explainer->out, " (actual rows=%.0f loops=%" PRIu64 ")",
                      (double)tally.rows / (double)tally.loops, tally.loops);
    else if (explainer->shows_actual)
        buffer_append_string(explainer->out, " (never executed)");
}

static void explain_gather(const struct explainer *explainer, const struct node *node, int indent)
{
    struct buffer *out = explainer->out;
    const struct gathering *gather = &node->gather;
    buffer_printf(out, "%*sRuns On: %s", indent, "",
                  gather->travels ? "the nodes that hold the shards" : "this node's threads");
    end_line(explainer);
    const struct team_tally *tally =
        explainer->shows_actual ? gather_tally(explainer->execution, node) : NULL;
    if (!tally || tally->threads == 0)
        return;
    buffer_printf(out, "%*sParts: %" PRIu64 " here (threads=%" PRIu64 ")", indent, "", tally->local_parts,
                  tally->threads);
    if (tally->forwarded_parts > 0)
        buffer_printf(out, ", %" PRIu64 " forwarded (nodes=%" PRIu64 " bytes=%" PRIu64 ")",
                      tally->forwarded_parts, tally->nodes, tally->moved_bytes);
    if (tally->redone_parts > 0)
        buffer_printf(out, ", %" PRIu64 " redone here", tally->redone_parts);
    end_line(explainer);
}

static void explain_node(const struct explainer *explainer, const struct node *node, int indent)
{
    while (goes_without_saying(node))
        node = node->inputs.items[0];
    buffer_printf(explainer->out, "%*s%s", indent, "", indent ? "->  " : "");
    name_node(node, explainer->out);
    explain_numbers(explainer, node);
    end_line(explainer);

    indent += indent ? 6 : 2;
    if (node->kind == NODE_SCAN)
        explain_detail(explainer, indent, "Index Cond", &node->scan->conditions, " AND ");
    else if (node->kind == NODE_HASH || node->kind == NODE_FULL_JOIN)
        explain_detail(explainer, indent, "Join Cond", &node->hash.conditions, " AND ");
    else if (node->kind == NODE_AGGREGATE)
        explain_detail(explainer, indent, "Group Key", &node->aggregate.select->group, ", ");
    else if (node->kind == NODE_GATHER)
        explain_gather(explainer, node, indent);
    else if (node->kind == NODE_SORT)
        explain_sort_keys(explainer, indent, &node->keyed.keys);
    explain_detail(explainer, indent, "Filter", &node->filter, " AND ");
    explain_detail(explainer, indent, "Filter After Join", &node->outer_filter, " AND ");
    for (size_t i = 0; i < node->inputs.count; i++)
        explain_node(explainer, node->inputs.items[i], indent);
}

static void explain_totals(const struct explainer *explainer, const struct analysis *analysis,
                           struct traffic traffic)
{
    if (explainer->execution->environment->node->forward) {
        buffer_printf(explainer->out, "Remote Lines Read: %" PRIu64 " (%d bytes each, fetched or cached)",
                      traffic.borrowed_lines - analysis->borrowed_before, LINE_BYTES);
        end_line(explainer);
        buffer_printf(explainer->out, "Fragment Bytes Moved: %" PRIu64, traffic.moved_bytes);
        end_line(explainer);
    }
    buffer_printf(explainer->out, "Execution Time: %.3f ms", (double)analysis->duration_us / 1000);
    end_line(explainer);
}

void explain_plan(const struct execution *execution, bool shows_costs, const struct analysis *analysis,
                  struct buffer *out)
{
    const struct explainer explainer = {execution, out, shows_costs, analysis};
    struct traffic traffic = analysis ? execution_traffic(execution) : (struct traffic){0};
    if (analysis)
        execution_add_tallies(execution, execution->tallies);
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
    if (analysis)
        explain_totals(&explainer, analysis, traffic);
}
