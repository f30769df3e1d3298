#include "sql/run/join_keys.h"

#include "storage/warmer.h"

/* Fewer searches than this have too few waits to share. */
static const double OUTER_ROWS_MIN = 3;

const struct access_path *join_keys_sought(struct execution *execution, const struct node *join)
{
    if (join->inputs.count < 2)
        return NULL;
    const struct node *outer = join->inputs.items[0], *inner = join->inputs.items[1];
    if (outer->kind != NODE_SCAN || inner->kind != NODE_SCAN || outer->rows < OUTER_ROWS_MIN)
        return NULL;
    const struct access_path *sought = inner->scan;
    if (sought->equal_count == 0 || sought->list_column >= 0)
        return NULL;
    for (size_t i = 0; i < sought->equal_count; i++)
        if (!sought->equal[i] ||
            !expr_is_column_of(expr_without_widening(sought->equal[i]), outer->scan->range))
            return NULL;
    return is_worth_warming(execution->snapshot, sought->index->access) ? sought : NULL;
}

struct rows_ahead {
    const struct access_path *sought;
    const struct batch *batch;
    size_t next;
    struct buffer key;
};

static bool next_key(void *context, struct slice *key)
{
    struct rows_ahead *ahead = context;
    if (ahead->next == ahead->batch->count)
        return false;
    const struct access_path *sought = ahead->sought;
    size_t place = ahead->batch->places[ahead->next++];
    buffer_clear(&ahead->key);
    for (size_t i = 0; i < sought->equal_count; i++) {
        size_t column = expr_column_place(expr_without_widening(sought->equal[i]));
        const struct value *value = &ahead->batch->columns[column][place];
        if (value->null || value->size > WARMER_KEY_MAX_BYTES)
            break;
        key_append(sought->equal[i]->type, value, sought->index->columns[i].order, &ahead->key);
    }
    *key = buffer_slice(&ahead->key);
    return true;
}

size_t join_keys_warm(struct execution *execution, const struct access_path *sought,
                      const struct batch *batch, size_t first)
{
    uint8_t space[WARMER_KEY_MAX_BYTES];
    struct rows_ahead ahead = {sought, batch, first, buffer_over(space, sizeof space)};
    size_t count = warm_keys(execution->snapshot, sought->index->access, next_key, &ahead);
    buffer_free(&ahead.key);
    return count;
}
