#include "storage/scan.h"

#include "storage/table/scan_state.h"

#include <assert.h>

bool scan_is_covered(const struct index *index, const struct table *table, const bool *wanted)
{
    for (size_t i = 0; index != &table->key && i < table->column_count; i++)
        if (wanted[i] && !index->access->format.holds[i])
            return false;
    return true;
}

static struct borrower borrower_for(struct snapshot *snapshot, const struct table *table,
                                    const struct access *access, struct arena *arena)
{
    return (struct borrower){snapshot->store->source,
                             &snapshot->patience,
                             arena,
                             snapshot->view.epoch,
                             {table->id, access->contents->id},
                             access->contents->hashed,
                             &snapshot->borrowed_lines};
}

struct scan *scan_create(struct snapshot *snapshot, const struct table *table, const struct index *index,
                         const bool *wanted, struct arena *arena)
{
    struct scan *scan = arena_alloc(arena, sizeof *scan);
    if (!scan)
        return NULL;
    /* Field by field, since clearing the walk would be most of the cost. */
    scan->state = SCAN_ENDED;
    scan->looks_up = !scan_is_covered(index, table, wanted);
    scan->index = index->access;
    scan->rows = scan->looks_up ? table->key.access : index->access;
    scan->reader = row_reader_of(&scan->rows->format, wanted);
    scan->snapshot = snapshot;
    scan->arena = arena;
    scan->walking.state = scan->looking.state = BORROWER_SOUND;
    if (snapshot->store->source) {
        scan->walking = borrower_for(snapshot, table, scan->index, arena);
        scan->looking = borrower_for(snapshot, table, scan->rows, arena);
    }
    scan->is_counted = false;
    scan->local_count = 0;
    scan->bound = scan->short_bound;
    scan->bound_capacity = sizeof scan->short_bound;
    return scan;
}

static bool reserve_bound(struct scan *scan, size_t size)
{
    if (size <= scan->bound_capacity)
        return true;
    uint8_t *bound = arena_alloc(scan->arena, 2 * size);
    if (bound) {
        scan->bound = bound;
        scan->bound_capacity = 2 * size;
    }
    return bound != NULL;
}

static void start_walk(struct scan *scan, struct probe low, struct probe high, bool backward)
{
    struct shard_view from = {scan->snapshot->view, .borrower = &scan->walking};
    if (scan->only_shard) {
        shard_view_enter(&from, scan->only_shard);
        walk_start_in_shard(&scan->walk, from, low, high, backward);
    } else {
        walk_start(&scan->walk, from, access_shards(scan->index, from.view), low, high, backward);
    }
}

bool scan_make_probes(struct scan *scan, const struct key_range *range, struct probe *low, struct probe *high)
{
    struct slice first = range->low, last = range->high;
    bool has_room = true;
    if (scan->index->contents->hashed) {
        assert(slice_equal(first, last) && !range->exclude_low && !range->exclude_high);
        has_room = reserve_bound(scan, HASH_BYTES + first.size);
        if (has_room && first.size > 0)
            first = last = hash_put_in_front(first, scan->bound);
    }
    *low = probe_of(first, range->exclude_low);
    *high = probe_of(last, !range->exclude_high);
    return has_room;
}

void scan_begin(struct scan *scan, bool has_room, struct probe low, struct probe high, bool backward)
{
    if (has_room)
        start_walk(scan, low, high, backward);
    scan->state = has_room ? SCAN_WALKING : SCAN_NO_MEMORY;
    scan->has_given = false;
}

void scan_seek(struct scan *scan, const struct key_range *range, bool backward)
{
    struct probe low, high;
    bool has_room = scan_make_probes(scan, range, &low, &high);
    scan->only_shard = NULL;
    scan_begin(scan, has_room, low, high, backward);
}

/* Replaces an index's cell with its row's. Returns false if the arena is full or a line is missing. */
static bool look_up(struct scan *scan, struct shard_view *from, struct cell *cell, struct arena *scratch)
{
    struct slice key = cell_key(from, *cell, scratch);
    if (!key.data)
        return false;
    key = row_key_rest(&scan->index->format, access_bare_key(scan->index, key));
    uint8_t short_key[SHORT_KEY_BYTES];
    if (scan->rows->contents->hashed) {
        size_t size = HASH_BYTES + key.size;
        uint8_t *space = size <= sizeof short_key ? short_key : arena_alloc(scratch, size);
        if (!space)
            return false;
        key = hash_put_in_front(key, space);
    }
    from->borrower = &scan->looking;
    bool found;
    do {
        shard_view_enter(from, shard_map_pick(access_shards(scan->rows, from->view), key));
        found = shard_find(*from, key, cell) && !shard_has_failed(from);
    } while (!found && borrower_recover(&scan->looking));
    assert(found || shard_has_failed(from));
    return found;
}

/* No key is a prefix of another, so one that equals the bound ahead is the last: a point read ends here. */
static bool reaches_stop(const struct walk *walk, struct cell cell)
{
    return walk->stop && cell.bytes[0] == walk->stop->key.size && cell.bytes[0] != KEY_IS_LONG &&
           memcmp(cell.bytes + 1, walk->stop->key.data, cell.bytes[0]) == 0;
}

int scan_fail(struct scan *scan, struct error *err)
{
    const struct borrower *borrower = scan->walking.state != BORROWER_SOUND ? &scan->walking : &scan->looking;
    if (borrower->state == BORROWER_SOUND)
        return error_no_memory(err);
    scan->snapshot->has_missed = borrower->state == BORROWER_MISSED;
    return borrower_describe(borrower, err);
}

/* Copies of a shard have the same entries in other lines, so only a walk that has given none can move to
 * another. */
static bool next_cell(struct scan *scan, struct cell *cell)
{
    bool found = walk_next(&scan->walk, cell);
    while (scan->walking.state != BORROWER_SOUND && !scan->has_given && borrower_recover(&scan->walking)) {
        start_walk(scan, scan->walk.low, scan->walk.high, scan->walk.backward);
        found = walk_next(&scan->walk, cell);
    }
    return found;
}

int scan_next_cell(struct scan *scan, struct shard_view *from, struct cell *cell, struct arena *scratch,
                   struct error *err)
{
    if (scan->state != SCAN_WALKING)
        return scan->state == SCAN_ENDED ? 0 : error_no_memory(err);
    bool found = next_cell(scan, cell);
    if (scan->walking.state != BORROWER_SOUND)
        return scan_fail(scan, err);
    if (!found || (!scan->has_given && reaches_stop(&scan->walk, *cell)))
        scan->state = SCAN_ENDED;
    if (!found)
        return 0;
    scan->has_given = true;
    *from = scan->walk.from;
    return !scan->looks_up || look_up(scan, from, cell, scratch) ? 1 : scan_fail(scan, err);
}

int scan_next(struct scan *scan, struct value *columns, struct arena *scratch, struct error *err)
{
    struct shard_view from;
    struct cell cell;
    int status = scan_next_cell(scan, &from, &cell, scratch, err);
    if (status > 0 && !access_read_cell(scan->rows, &scan->reader, &from, cell, columns, scratch))
        return scan_fail(scan, err);
    return status;
}
