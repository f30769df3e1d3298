#include "sql/first_key.h"

#include "sql/prepared.h"

static const struct access_path *first_scan(const struct node *node)
{
    while (node->kind != NODE_SCAN && node->kind != NODE_GATHER && node->inputs.count > 0)
        node = node->inputs.items[0];
    return node->kind == NODE_SCAN && node->scan->list_column < 0 ? node->scan : NULL;
}

/* What the index's column at that place is compared with where the scan begins; or NULL. */
static const struct expr *starting_value(const struct access_path *scan, size_t place)
{
    if (place < scan->equal_count)
        return scan->equal[place];
    if (place > scan->equal_count || place >= scan->index->column_count)
        return NULL;
    return scan->index->columns[place].order.descending != scan->backward ? scan->high.value
                                                                          : scan->low.value;
}

void first_key_warm(const struct query *query, param_reader *read, void *context, struct warmer *warmer)
{
    const struct instance *instance = query->current;
    if (instance->shared->catalog_version != catalog_version(warmer_catalog(warmer)))
        return; /* Its tables may have been freed. */
    const struct access_path *scan = first_scan(instance->shared->plan.root);
    if (!scan)
        return;
    uint8_t space[WARMER_KEY_MAX_BYTES];
    struct buffer key = buffer_over(space, sizeof space);
    const struct expr *expr;
    for (size_t place = 0; (expr = starting_value(scan, place)); place++) {
        /* Drivers often send the narrowest integer that holds the number. */
        const struct expr *source = expr_without_widening(expr);
        struct value value;
        if (source->kind == EXPR_LITERAL)
            value = instance->literals[source->literal->number];
        else if (source->kind != EXPR_PARAM || !read || !read(context, source->param, &value))
            break;
        if (value.size > WARMER_KEY_MAX_BYTES)
            break;
        key_append(expr->type, &value, scan->index->columns[place].order, &key);
    }
    warmer_add(warmer, scan->index, buffer_slice(&key));
    buffer_free(&key);
}
