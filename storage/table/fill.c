/* Fills a new index from its table, a bounded step at a time, while changes keep arriving.
 *
 * Changes keep the index up from the moment it is defined, and adding an entry twice is harmless. So it is
 * enough that the steps together pass over every key. Their position is a key, not a line, and means the same
 * after any change: in a sorted table the last key done, in a hashed one a shard and the next hash. In a
 * cluster, where shards are small and may split, a step is a whole shard, and the position is the next route.
 */
#include "storage/table/posted.h"

enum { STEP_ROWS = 4096, STEP_BYTES = 4 << 20 };

struct step {
    struct transaction *transaction;
    const struct table *table;
    const struct index *index;
    const struct shard_map *shards;
    struct value *row;
    size_t rows, bytes; /* done so far */
    struct slice last_key;
    struct arena gathered; /* for a long key or value */
};

static bool step_is_spent(const struct step *step)
{
    return step->rows >= STEP_ROWS || step->bytes >= STEP_BYTES;
}

static int add_entry(void *context, struct slice key, struct slice value, struct error *err)
{
    struct step *step = context;
    const struct access *access = step->table->key.access;
    struct arena *arena = &step->transaction->arena;
    arena_reset(arena);
    if (!access_read_entry(access, NULL, key, value, step->row, arena))
        return error_no_memory(err);
    step->rows++;
    step->bytes += key.size + value.size;
    return index_update(step->transaction, step->table, step->index, access_bare_key(access, key), NULL,
                        step->row);
}

static int add_row(struct step *step, const struct shard_view *from, struct cell cell)
{
    struct error *err = step->transaction->writer.err;
    arena_reset(&step->gathered);
    struct slice value = cell_value(from, cell, &step->gathered);
    step->last_key = cell_key(from, cell, &step->gathered);
    return step->last_key.data && value.data ? add_entry(step, step->last_key, value, err)
                                             : error_no_memory(err);
}

/* Each of these moves `position` on, and makes it empty at the table's end. */
static int fill_from_sorted(struct step *step, struct slice *position)
{
    struct walk walk;
    walk_start(&walk, (struct shard_view){WRITER_VIEW}, step->shards, probe_of(*position, position->size > 0),
               probe_of(slice_of("", 0), true), false);
    for (struct cell cell; !step_is_spent(step) && walk_next(&walk, &cell);)
        if (add_row(step, &walk.from, cell) != 0)
            return -1;
    *position = step_is_spent(step) ? step->last_key : slice_of("", 0);
    return 0;
}

static int fill_from_hashed(struct step *step, struct slice *position, uint8_t space[sizeof(uint64_t)])
{
    /* The shard is in the high half, so passing the last hash moves to the next shard. */
    uint64_t next = position->size ? load_be64(position->data) : 0, end = (uint64_t)step->shards->count << 32;
    while (next < end && !step_is_spent(step)) {
        struct shard_view from = shard_written(step->shards->ranges[next >> 32].shard);
        uint32_t first = (uint32_t)next, last = hash_map_last_in_bucket(&from, first);
        uint8_t low[HASH_BYTES], high[HASH_BYTES];
        store_be32(low, first);
        store_be32(high, last);
        struct walk walk;
        walk_start_in_shard(&walk, from, probe_of(slice_of(low, sizeof low), false),
                            probe_of(slice_of(high, sizeof high), true), false);
        for (struct cell cell; walk_next(&walk, &cell);)
            if (add_row(step, &from, cell) != 0)
                return -1;
        next += (uint64_t)(last - first) + 1;
    }
    store_be64(space, next);
    *position = slice_of(space, next < end ? sizeof next : 0);
    return 0;
}

static int fill_from_next_shard(struct step *step, struct slice *position)
{
    size_t number = shard_map_route(step->shards, &(struct probe){.key = *position});
    *position = number + 1 < step->shards->count ? step->shards->ranges[number + 1].low : slice_of("", 0);
    return ask_entries(step->transaction, step->table, &step->table->key, &step->shards->ranges[number],
                       add_entry, step);
}

static int take_step(struct transaction *transaction, const struct table *table, struct arena *arena)
{
    struct writer *writer = &transaction->writer;
    const struct index *index = &table->indexes[table->index_count];
    struct step step = {
        .transaction = transaction,
        .table = table,
        .index = index,
        .shards = access_shards(table->key.access, WRITER_VIEW),
        .row = arena_array(arena, table->column_count, sizeof *step.row),
    };
    if (!step.row)
        return error_no_memory(writer->err);
    struct slice position;
    uint8_t space[sizeof(uint64_t)];
    bool failed = records_get_fill(transaction->records, writer, index->id, arena, &position) != 0 ||
                  (writer->relay         ? fill_from_next_shard(&step, &position)
                   : step.shards->hashed ? fill_from_hashed(&step, &position, space)
                                         : fill_from_sorted(&step, &position)) != 0 ||
                  records_put_fill(transaction->records, writer, index->id, position) != 0 ||
                  post_pace(transaction, step.bytes) != 0;
    arena_free(&step.gathered);
    if (failed)
        return -1;
    return position.size > 0 ? 0 : index_make_ready(transaction, table);
}

int transaction_advance(struct transaction *transaction, struct error *err)
{
    const struct table *table = catalog_filling_table(transaction_catalog(transaction));
    if (!table)
        return 0;
    transaction_writer(transaction, err);
    struct arena arena = {0};
    int result = take_step(transaction, table, &arena);
    arena_free(&arena);
    return result != 0 ? -1 : catalog_filling_table(transaction_catalog(transaction)) != NULL;
}
