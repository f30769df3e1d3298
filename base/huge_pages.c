#include "base/huge_pages.h"

#ifdef ECTYPE_JEMALLOC
#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <sys/mman.h>

static extent_hooks_t *usual_hooks, hooks;
static int flags;

static void *map_huge(extent_hooks_t *own, void *address, size_t size, size_t alignment, bool *zero,
                      bool *commit, unsigned arena)
{
    (void)own;
    void *memory = usual_hooks->alloc(usual_hooks, address, size, alignment, zero, commit, arena);
    if (memory)
        madvise(memory, size, MADV_HUGEPAGE); /* A kernel that refuses gives small pages. */
    return memory;
}

/* The hooks are set afterwards, so that the arena's own books stay in small pages. */
static void create_arena(void)
{
    extent_hooks_t *wanted = &hooks;
    unsigned arena;
    size_t arena_size = sizeof arena, hooks_size = sizeof(extent_hooks_t *), name[3], name_size = 3;
    if (mallctl("arenas.create", &arena, &arena_size, NULL, 0) != 0 ||
        mallctlnametomib("arena.0.extent_hooks", name, &name_size) != 0)
        return;
    name[1] = arena;
    if (mallctlbymib(name, name_size, &usual_hooks, &hooks_size, NULL, 0) != 0)
        return;
    hooks = *usual_hooks;
    hooks.alloc = map_huge;
    if (mallctlbymib(name, name_size, NULL, NULL, &wanted, hooks_size) == 0)
        flags = MALLOCX_ARENA(arena);
}

int huge_pages_flags(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_arena);
    return flags;
}
#else
int huge_pages_flags(void)
{
    return 0;
}
#endif
