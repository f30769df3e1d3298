/* base/arena.h: many allocations, freed together. A zeroed arena is empty and ready. One thread at a time. */
#pragma once

#include "base/budget.h"
#include "base/bytes.h"

struct arena {
    struct arena_chunk *chunks; /* the newest first */
    uint8_t *next;
    size_t left;
    struct budget *budget; /* optional; set before the first allocation */
};

enum { ARENA_ALIGN = 16 };

/* The slow path of arena_alloc(). */
void *arena_grow(struct arena *arena, size_t size);

/* Every allocator here returns NULL when memory or the budget runs out, and never for a size of 0. */
static inline void *arena_alloc(struct arena *arena, size_t size)
{
    if (size >= arena->left)
        return arena_grow(arena, size);
    size_t rounded = (size + ARENA_ALIGN - 1) & ~(size_t)(ARENA_ALIGN - 1);
    void *memory = arena->next;
    arena->next += rounded;
    arena->left -= rounded;
    return memory;
}

/* Zeroed. */
void *arena_array(struct arena *arena, size_t count, size_t item_size);
void *arena_copy(struct arena *arena, const void *data, size_t size);
/* A copy with a zero byte after it. */
char *arena_string(struct arena *arena, struct slice text);

/* Ends every allocation, and keeps the first chunk for the next ones. */
void arena_reset(struct arena *arena);
/* The arena may be used again. */
void arena_free(struct arena *arena);
