#include "storage/tree/shard.h"

#include "storage/tree/btree.h"

struct search {
    struct probe probe;
    struct hash_place place;
    struct cell cell; /* if found */
    struct cursor cursor;
};

struct shard *shard_create(struct writer *writer, uint64_t id, bool hashed)
{
    struct shard *shard = shard_allocate(writer, id, hashed);
    if (shard && hashed && hash_map_init(writer, shard) != 0) {
        object_release(writer->history, &shard->object);
        return NULL;
    }
    return shard;
}

static bool find(struct search *search, struct shard_view from, struct slice key)
{
    search->probe = probe_of(key, false);
    if (shard_is_hashed(&from)) {
        search->place = hash_map_find(from, &search->probe, &search->cursor);
    } else {
        bool found = cursor_seek(&search->cursor, from, &search->probe);
        search->place = (struct hash_place){.found = found, .in_tree = found};
    }
    if (search->place.in_tree)
        search->cell = cursor_cell(&search->cursor);
    else if (search->place.found)
        search->cell = block_cell(search->place.bucket, search->place.position);
    return search->place.found;
}

bool shard_find(struct shard_view from, struct slice key, struct cell *cell)
{
    struct search search;
    if (!find(&search, from, key))
        return false;
    *cell = search.cell;
    return true;
}

static int copy_value(struct writer *writer, const struct shard *shard, struct cell cell, struct buffer *out)
{
    if (!out)
        return 0;
    struct arena arena = {0};
    struct shard_view from = shard_written(shard);
    struct slice value = cell_value(&from, cell, &arena);
    if (value.data)
        buffer_append(out, value.data, value.size);
    arena_free(&arena);
    return value.data && !out->failed ? 0 : error_no_memory(writer->err);
}

static int count_entries(struct writer *writer, struct shard *shard, int change, size_t old_bytes,
                         size_t new_bytes)
{
    if (change == 0 && old_bytes == new_bytes)
        return 0;
    struct line *head = line_write(writer, shard, HEAD_LINE);
    if (!head)
        return -1;
    head->head.entry_count += (uint64_t)change;
    head->head.entry_bytes += new_bytes - old_bytes;
    return 0;
}

int shard_put(struct writer *writer, struct shard *shard, struct slice key, struct slice value,
              enum put_mode mode, struct buffer *old)
{
    struct search search;
    struct shard_view from = shard_written(shard);
    bool found = find(&search, from, key);
    if (found) {
        if (copy_value(writer, shard, search.cell, old) != 0)
            return -1;
        if (mode == PUT_IF_ABSENT ||
            (!search.cell.long_value && slice_equal(cell_value(&from, search.cell, NULL), value)))
            return 1;
    }
    uint8_t space[CELL_MAX_BYTES];
    struct cell cell;
    size_t old_bytes = found ? cell_entry_bytes(search.cell) : 0;
    if (count_entries(writer, shard, !found, old_bytes, key.size + value.size) != 0 ||
        (found && cell_release(writer, shard, search.cell) != 0) ||
        cell_make(writer, shard, key, value, space, &cell) != 0)
        return -1;
    int result = shard->hashed
                     ? hash_map_store(writer, shard, search.place, &search.cursor, &search.probe, cell)
                     : btree_store(writer, shard, &search.cursor, cell, found);
    return result == 0 ? found : -1;
}

int shard_remove(struct writer *writer, struct shard *shard, struct slice key, struct buffer *old)
{
    struct search search;
    if (!find(&search, shard_written(shard), key))
        return 0;
    if (copy_value(writer, shard, search.cell, old) != 0 || cell_release(writer, shard, search.cell) != 0 ||
        count_entries(writer, shard, -1, cell_entry_bytes(search.cell), 0) != 0)
        return -1;
    int result = shard->hashed ? hash_map_remove(writer, shard, search.place, &search.cursor)
                               : btree_remove(writer, shard, &search.cursor);
    return result == 0 ? 1 : -1;
}

int shard_change(struct writer *writer, struct shard *shard, struct slice key, const struct slice *value)
{
    int status = value ? shard_put(writer, shard, key, *value, PUT_REPLACE, NULL)
                       : shard_remove(writer, shard, key, NULL);
    return status < 0 ? -1 : 0;
}

int shard_last_key(struct writer *writer, const struct shard *shard, struct buffer *key)
{
    struct probe end = probe_of(slice_of("", 0), true);
    struct cursor cursor;
    struct cell cell;
    cursor_seek(&cursor, shard_written(shard), &end);
    if (!cursor_move(&cursor, true, &cell))
        return 0;
    struct arena arena = {0};
    struct slice last = cell_key(&cursor.from, cell, &arena);
    if (last.data)
        buffer_append(key, last.data, last.size);
    arena_free(&arena);
    return last.data && !key->failed ? 0 : error_no_memory(writer->err);
}
