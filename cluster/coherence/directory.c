/* An open-addressing table, at most half full, that closes its gaps on removal. */
#include "cluster/coherence/directory.h"

#include "base/order.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

struct sharing_entry {
    struct line_name name;
    uint64_t sharers; /* 0 in an empty entry */
};

void directory_reset(struct directory_of_sharers *directory, uint64_t view_number)
{
    pthread_mutex_lock(&directory->mutex);
    free(directory->entries);
    directory->entries = NULL;
    directory->count = directory->capacity = directory->swept_count = 0;
    directory->view_number = view_number;
    pthread_mutex_unlock(&directory->mutex);
}

static size_t first_place(const struct directory_of_sharers *directory, struct line_name name)
{
    return (line_name_hash(name) * 0x9e3779b97f4a7c15 >> 32) & (directory->capacity - 1);
}

/* The line's entry, or the empty one where it would go. */
static struct sharing_entry *find(const struct directory_of_sharers *directory, struct line_name name)
{
    for (size_t at = first_place(directory, name);; at = (at + 1) & (directory->capacity - 1)) {
        struct sharing_entry *entry = &directory->entries[at];
        if (!entry->sharers || (entry->name.id == name.id && entry->name.copy_id == name.copy_id))
            return entry;
    }
}

/* Keeps all the entries if `copy_ids` is NULL. */
static bool rebuild(struct directory_of_sharers *directory, size_t capacity, const uint64_t *copy_ids,
                    size_t copy_count)
{
    struct sharing_entry *old = directory->entries, *entries = calloc(capacity, sizeof *entries);
    size_t old_capacity = directory->capacity;
    if (!entries)
        return false;
    directory->entries = entries;
    directory->capacity = capacity;
    directory->count = 0;
    for (size_t i = 0; i < old_capacity; i++) {
        if (!old[i].sharers ||
            (copy_ids && !bsearch(&old[i].name.copy_id, copy_ids, copy_count, sizeof *copy_ids, compare_ids)))
            continue;
        *find(directory, old[i].name) = old[i];
        directory->count++;
    }
    free(old);
    return true;
}

bool directory_add(struct directory_of_sharers *directory, struct line_name name, size_t place)
{
    if (2 * directory->count >= directory->capacity &&
        !rebuild(directory, directory->capacity ? 2 * directory->capacity : FIRST_CAPACITY, NULL, 0))
        return false;
    struct sharing_entry *entry = find(directory, name);
    directory->count += !entry->sharers;
    entry->name = name;
    entry->sharers |= sharer_bit(place);
    return true;
}

uint64_t directory_take(struct directory_of_sharers *directory, struct line_name name)
{
    struct sharing_entry *entry = directory->count ? find(directory, name) : NULL;
    uint64_t sharers = entry ? entry->sharers : 0;
    if (!sharers)
        return 0;
    size_t mask = directory->capacity - 1, gap = (size_t)(entry - directory->entries);
    for (size_t at = (gap + 1) & mask; directory->entries[at].sharers; at = (at + 1) & mask) {
        if (((at - first_place(directory, directory->entries[at].name)) & mask) < ((at - gap) & mask))
            continue;
        directory->entries[gap] = directory->entries[at];
        gap = at;
    }
    directory->entries[gap].sharers = 0;
    directory->count--;
    return sharers;
}

void directory_sweep(struct directory_of_sharers *directory, const uint64_t *copy_ids, size_t count)
{
    static const uint64_t none;
    if (directory->count > 0)
        rebuild(directory, directory->capacity, count ? copy_ids : &none, count);
    directory->swept_count = directory->count;
}
