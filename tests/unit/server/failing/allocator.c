#include "allocator.h"

#include "base/arena.h"

#include <sqlite3.h>
#include <stdatomic.h>
#include <stdlib.h>

static _Atomic int64_t left = -1;
static sqlite3_mem_methods sqlite_methods;

void allocator_fail_after(size_t count)
{
    left = (int64_t)count;
}

bool allocator_relent(void)
{
    return atomic_exchange(&left, -1) < 0;
}

static bool fails(void)
{
    return left-- == 0;
}

#define WRAP(name, parameters, arguments)                                                                    \
    void *__real_##name parameters, *__wrap_##name parameters;                                               \
    void *__wrap_##name parameters                                                                           \
    {                                                                                                        \
        return fails() ? NULL : __real_##name arguments;                                                     \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP(strdup, (const char *text), (text))

/* An arena is left looking full, so that its inline path always calls out. What room it has is noted there.
 */
static void hide_room(struct arena *arena)
{
    if (arena->next && arena->left)
        memcpy(arena->next, &arena->left, sizeof arena->left);
    else
        arena->next = NULL;
    arena->left = 0;
}

static void show_room(struct arena *arena)
{
    if (arena->next)
        memcpy(&arena->left, arena->next, sizeof arena->left);
}

#define WRAP_ARENA(name, parameters, call)                                                                   \
    void *__real_##name parameters, *__wrap_##name parameters;                                               \
    void *__wrap_##name parameters                                                                           \
    {                                                                                                        \
        show_room(arena);                                                                                    \
        void *memory = fails() ? NULL : (call);                                                              \
        hide_room(arena);                                                                                    \
        return memory;                                                                                       \
    }

WRAP_ARENA(arena_grow, (struct arena * arena, size_t size),
           size < arena->left ? arena_alloc(arena, size) : __real_arena_grow(arena, size))
WRAP_ARENA(arena_array, (struct arena * arena, size_t count, size_t size),
           __real_arena_array(arena, count, size))
WRAP_ARENA(arena_copy, (struct arena * arena, const void *data, size_t size),
           __real_arena_copy(arena, data, size))
WRAP_ARENA(arena_string, (struct arena * arena, struct slice text), __real_arena_string(arena, text))

__typeof__(arena_reset) __real_arena_reset, __wrap_arena_reset;

void __wrap_arena_reset(struct arena *arena)
{
    __real_arena_reset(arena);
    hide_room(arena);
}

static void *sqlite_malloc(int size)
{
    return fails() ? NULL : sqlite_methods.xMalloc(size);
}

void allocator_begin(void)
{
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_methods);
    sqlite3_mem_methods failing = sqlite_methods;
    failing.xMalloc = sqlite_malloc;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &failing);
}
