#include "sql/run/saved_row.h"

#include "sql/run/cursor.h"
#include "sql/run/eval.h"

struct key_rows {
    struct saved_row *first, *last;
};

size_t packed_size(const struct execution *execution, struct slots slots)
{
    size_t size = slots.count * sizeof(struct value);
    for (size_t i = 0; i < slots.count; i++)
        size += execution->slots[slots.numbers[i]].size;
    return size;
}

void pack_slots(const struct execution *execution, struct slots slots, uint8_t *out)
{
    for (size_t i = 0; i < slots.count; i++) {
        const struct value *value = &execution->slots[slots.numbers[i]];
        out = mempcpy(out, value, sizeof *value);
        if (value->size)
            out = mempcpy(out, value->data, value->size);
    }
}

const uint8_t *unpack_slots(struct execution *execution, struct slots slots, const uint8_t *packed)
{
    for (size_t i = 0; i < slots.count; i++) {
        struct value *value = &execution->slots[slots.numbers[i]];
        memcpy(value, packed, sizeof *value);
        packed += sizeof *value;
        if (value->size)
            value->data = packed;
        packed += value->size;
    }
    return packed;
}

void clear_slots(struct execution *execution, struct slots slots)
{
    for (size_t i = 0; i < slots.count; i++)
        execution->slots[slots.numbers[i]] = value_null();
}

static int save_row(struct cursor *input, struct row_store *store, const struct list *build_keys,
                    struct arena *arena)
{
    struct execution *execution = input->execution;
    struct slots slots = input->node->writes;
    struct slice key;
    int whole = eval_key(execution, build_keys, &input->row_arena, &key);
    struct saved_row *row =
        whole < 0 ? NULL : execution_alloc(execution, arena, 1, sizeof *row + packed_size(execution, slots));
    if (!row)
        return -1;
    pack_slots(execution, slots, row->packed);
    *(store->last ? &store->last->next : &store->first) = row;
    store->last = row;
    if (!whole) {
        row->next_with_key = store->first_unkeyed;
        store->first_unkeyed = row;
        return 0;
    }
    struct key_rows *rows = key_table_add(execution, &store->keys, key, sizeof *rows, arena, NULL);
    if (!rows)
        return -1;
    *(rows->last ? &rows->last->next_with_key : &rows->first) = row;
    rows->last = row;
    return 0;
}

int row_store_fill(struct execution *execution, struct row_store *store, const struct node *node,
                   const struct list *build_keys, struct arena *arena)
{
    struct cursor *input = cursor_start(execution, node);
    *store = (struct row_store){0};
    int status = -1;
    while (input && (status = cursor_next(input)) > 0)
        if (save_row(input, store, build_keys, arena) != 0)
            return -1;
    return status;
}

int row_store_probe(struct execution *execution, const struct row_store *store, const struct list *probe_keys,
                    struct arena *scratch, struct saved_row **row)
{
    *row = NULL;
    if (!store->first)
        return 1;
    struct slice key;
    int whole = eval_key(execution, probe_keys, scratch, &key);
    const struct key_rows *rows = whole > 0 ? key_table_find(&store->keys, key) : NULL;
    if (rows)
        *row = rows->first;
    return whole;
}

const struct saved_row *row_store_first(const struct key_entry *entry)
{
    return ((const struct key_rows *)entry->payload)->first;
}
