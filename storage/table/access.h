/* storage/table/access.h: the way from a table's key, or an index, to its shards.
 *
 *   table with a key     [hash] key parts                     -> the row's other columns
 *   table without one    hash of the row (8) | serial number  -> the row
 *   secondary index      [hash] own parts | the table's key   -> columns that their parts cannot restore
 *
 * The hash in brackets is there in a hashed layout. It covers the own parts only, and is no part of the
 * table's key as an index repeats it. A table without a key is a B-tree in either layout. */
#pragma once

#include "storage/index_compiler.h"
#include "storage/table/row.h"
#include "storage/tree/walk.h"

enum { ROW_HASH_BYTES = 8 };

/* What changes about a table or an index without changing its definition. It outlives catalog versions. */
struct contents {
    struct object object;
    uint32_t id;
    bool hashed;
    struct chain shard_maps;
    struct chain blockades; /* of a table */
};

struct blockade {
    struct object object;
    char reason[sizeof((struct error *)0)->message];
    bool blocked;
};

struct access {
    struct contents *contents;
    struct row_format format;
    /* The writer's own, for an index with SQL: made when a row first needs it. */
    struct index_program *program;
    const struct index_compiler *compiler;
};

/* With no shard map yet, and one reference. */
struct contents *contents_create(struct writer *writer, uint32_t id, bool hashed);
/* `reason` is NULL to let readers in. */
int contents_block(struct writer *writer, struct contents *contents, const char *reason);

static inline const struct shard_map *access_shards(const struct access *access, struct view view)
{
    return chain_read(&access->contents->shard_maps, view);
}

/* The writer's. */
static inline struct shard_map *index_shards(const struct index *index)
{
    return chain_newest(&index->access->contents->shard_maps);
}

/* A stored key without its hash. */
static inline struct slice access_bare_key(const struct access *access, struct slice key)
{
    size_t skip = access->contents->hashed ? HASH_BYTES : 0;
    return slice_of(key.data + skip, key.size - skip);
}

/* Makes `key` the stored key of `row`, as far as the own parts go. */
void access_write_key(const struct access *access, const struct value *row, struct buffer *key);

/* Fills the `wanted` columns, or all if that is NULL. Returns false if the arena is full. */
bool access_read_entry(const struct access *access, const bool *wanted, struct slice key, struct slice value,
                       struct value *row, struct arena *arena);

/* Fills the reader's columns from a cell. Returns false if the arena is full or a line is missing. */
static inline bool access_read_cell(const struct access *access, const struct row_reader *reader,
                                    const struct shard_view *from, struct cell cell, struct value *row,
                                    struct arena *arena)
{
    if (reader->part_count > 0) {
        struct slice key = cell_key(from, cell, arena);
        if (!key.data || !row_read_key(reader, access_bare_key(access, key).data, row, arena))
            return false;
    }
    if (reader->field_count > 0) {
        struct slice value = cell_value(from, cell, arena);
        if (!value.data)
            return false;
        row_read_value(reader, value, row);
    }
    return true;
}
