#include "base/arena.h"

#include <stdalign.h>
#include <stdlib.h>

enum { FIRST_CHUNK_BYTES = 4096, MAX_CHUNK_BYTES = 1 << 20 };

struct arena_chunk {
    struct arena_chunk *older;
    size_t size; /* with this header */
    alignas(ARENA_ALIGN) uint8_t space[];
};

static void use_chunk(struct arena *arena, struct arena_chunk *chunk)
{
    arena->chunks = chunk;
    arena->next = chunk ? chunk->space : NULL;
    arena->left = chunk ? chunk->size - sizeof *chunk : 0;
}

void *arena_grow(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size_t rounded = (size + ARENA_ALIGN - 1) & ~(size_t)(ARENA_ALIGN - 1);
    size_t chunk_size = arena->chunks ? arena->chunks->size * 2 : FIRST_CHUNK_BYTES;
    if (chunk_size > MAX_CHUNK_BYTES)
        chunk_size = MAX_CHUNK_BYTES;
    if (chunk_size < sizeof(struct arena_chunk) + rounded)
        chunk_size = sizeof(struct arena_chunk) + rounded;

    struct arena_chunk *chunk = malloc(chunk_size);
    if (!chunk || (arena->budget && !budget_charge(arena->budget, chunk_size))) {
        free(chunk);
        return NULL;
    }
    chunk->older = arena->chunks;
    chunk->size = chunk_size;
    use_chunk(arena, chunk);
    arena->next += rounded;
    arena->left -= rounded;
    return chunk->space;
}

void *arena_array(struct arena *arena, size_t count, size_t item_size)
{
    size_t size;
    void *memory = __builtin_mul_overflow(count, item_size, &size) ? NULL : arena_alloc(arena, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *arena_string(struct arena *arena, struct slice text)
{
    char *copy = arena_alloc(arena, text.size + 1);
    if (!copy)
        return NULL;
    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

static bool is_first_chunk(const struct arena_chunk *chunk)
{
    return !chunk->older && chunk->size == FIRST_CHUNK_BYTES;
}

static void free_chunks(struct arena *arena, bool keep_first)
{
    struct arena_chunk *chunk = arena->chunks;
    while (chunk && !(keep_first && is_first_chunk(chunk))) {
        struct arena_chunk *older = chunk->older;
        size_t size = chunk->size;
        free(chunk);
        if (arena->budget)
            budget_release(arena->budget, size);
        chunk = older;
    }
    use_chunk(arena, chunk);
}

/* Most arenas of a short query have nothing to free, and these two then make no call. */
void arena_reset(struct arena *arena)
{
    if (arena->chunks && !is_first_chunk(arena->chunks))
        free_chunks(arena, true);
    else
        use_chunk(arena, arena->chunks);
}

void arena_free(struct arena *arena)
{
    if (arena->chunks)
        free_chunks(arena, false);
}
