/* sql/plan/list.h: a list of pointers that grows in an arena. A zeroed list is empty. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct list {
    void **items;
    size_t count, capacity;
};

/* A NULL item stands for a failure that `err` describes already, and is passed on. */
int list_push(struct list *list, void *item, struct arena *arena, struct error *err);

bool list_has(const struct list *list, const void *item);

/* Fails with 54001: the plan's arena is full. */
int plan_too_large(struct error *err);
/* Zeroed memory, or NULL with `err` set. */
void *plan_alloc(struct arena *arena, size_t count, size_t item_size, struct error *err);
