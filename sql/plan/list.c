#include "sql/plan/list.h"

int plan_too_large(struct error *err)
{
    return error_set(err, "54001", "Split the statement, or pass fewer values in it.",
                     "statement needs too much memory to plan");
}

void *plan_alloc(struct arena *arena, size_t count, size_t item_size, struct error *err)
{
    void *memory = arena_array(arena, count, item_size);
    if (!memory)
        plan_too_large(err);
    return memory;
}

int list_push(struct list *list, void *item, struct arena *arena, struct error *err)
{
    if (!item)
        return -1;
    if (list->count == list->capacity) {
        size_t capacity = list->capacity ? list->capacity * 2 : 2;
        void **items = plan_alloc(arena, capacity, sizeof *items, err);
        if (!items)
            return -1;
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = item;
    return 0;
}

bool list_has(const struct list *list, const void *item)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == item)
            return true;
    return false;
}
