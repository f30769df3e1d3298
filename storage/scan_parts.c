#include "storage/scan_parts.h"

#include "storage/table/scan_state.h"
#include "storage/tree/fraction.h"

static const struct shard_map *map_of(const struct scan *scan)
{
    return access_shards(scan->index, scan->snapshot->view);
}

static struct shard_view local_view(const struct scan *scan, const struct shard_range *range)
{
    return (struct shard_view){scan->snapshot->view, range->shard};
}

static void add_whole(const struct scan *scan, struct scan_part part, bool is_narrow, uint64_t part_rows,
                      struct buffer *parts)
{
    struct scan_part *last = parts->size ? (struct scan_part *)(void *)(parts->data + parts->size) - 1 : NULL;
    if (is_narrow && last && last->shard == part.shard && last->rows < part_rows &&
        last->first_range + last->range_count == part.first_range) {
        last->range_count++;
        last->rows++;
        return;
    }
    const struct shard_range *range = &map_of(scan)->ranges[part.shard];
    struct line_source *source = scan->snapshot->store->source;
    const struct copy *copy = range->shard ? NULL : source->choose(source, range->copies, range->copy_count);
    part.home = copy ? copy->home : 0;
    part.rows = is_narrow ? 1 : range->entry_count;
    buffer_append(parts, &part, sizeof part);
}

static void add_pieces(const struct scan *scan, struct scan_part part, const struct probe *low,
                       const struct probe *high, uint64_t part_rows, struct buffer *parts)
{
    struct shard_view from = local_view(scan, &map_of(scan)->ranges[part.shard]);
    double first = from.shard->hashed ? 0 : fraction_before(from, low);
    double span = from.shard->hashed ? 1 : fraction_before(from, high) - first;
    uint64_t rows = span > 0 ? (uint64_t)(span * (double)shard_entry_count(from)) : 0;
    uint64_t count = rows / part_rows + 1;
    part.rows = rows / count;
    for (uint64_t i = 1; i <= count; i++) {
        part.from = i == 1 ? 0 : part.to;
        part.to = i == count ? 1 : first + span * (double)i / (double)count;
        buffer_append(parts, &part, sizeof part);
    }
}

void scan_divide(struct scan *scan, const struct key_range *range, uint32_t number, bool is_narrow,
                 uint64_t part_rows, struct buffer *parts)
{
    const struct shard_map *map = map_of(scan);
    struct probe low, high;
    parts->failed |= !scan_make_probes(scan, range, &low, &high);
    bool has_one_hash = map->hashed && range->low.size > 0;
    size_t first = 0, last = map->count - 1;
    if (!parts->failed && (has_one_hash || !map->hashed)) {
        first = shard_map_position(map, &low);
        last = has_one_hash ? first : shard_map_position(map, &high);
    }
    for (size_t position = first; position <= last && !parts->failed; position++) {
        struct scan_part part = {(uint32_t)position, number, 1, 0, 1};
        if (is_narrow || has_one_hash || !map->ranges[position].shard)
            add_whole(scan, part, is_narrow || has_one_hash, part_rows, parts);
        else
            add_pieces(scan, part, &low, &high, part_rows, parts);
    }
}

/* Moves the bound to the key at the fraction, if that leaves less. Returns false if the arena is full. */
static bool narrow(struct scan *scan, struct shard_view from, double fraction, bool is_low,
                   struct probe *bound)
{
    struct cell cell;
    if (!fraction_cell(from, fraction, &cell))
        return true;
    struct slice key = cell_key(&from, cell, scan->arena);
    int order = key.data ? probe_compare(key, bound) : 0;
    if (is_low ? order > 0 : order < 0)
        *bound = probe_of(key, false);
    return key.data != NULL;
}

void scan_seek_part(struct scan *scan, const struct key_range *range, bool backward,
                    const struct scan_part *part)
{
    const struct shard_map *map = map_of(scan);
    scan->state = SCAN_ENDED;
    if (part->shard >= map->count)
        return;
    struct probe low, high;
    struct shard_view from = local_view(scan, &map->ranges[part->shard]);
    bool has_room = scan_make_probes(scan, range, &low, &high);
    if (has_room && from.shard && !map->hashed)
        has_room = (part->from == 0 || narrow(scan, from, part->from, true, &low)) &&
                   (part->to == 1 || narrow(scan, from, part->to, false, &high));
    scan->only_shard = &map->ranges[part->shard];
    scan_begin(scan, has_room, low, high, backward && !map->hashed);
    if (has_room && from.shard && map->hashed && (part->from > 0 || part->to < 1)) {
        double count = (double)shard_head(&from)->bucket_count;
        walk_keep_to_buckets(&scan->walk, (uint32_t)(part->from * count), (uint32_t)(part->to * count),
                             part->to == 1);
    }
}

bool scan_sample(struct scan *scan, double fraction, struct value *columns, struct arena *scratch)
{
    const struct shard_map *map = map_of(scan);
    const struct shard_range *end = map->ranges + map->count;
    for (const struct shard_range *range = map->ranges; range < end && !scan->is_counted; range++)
        scan->local_count += range->shard ? shard_entry_count(local_view(scan, range)) : 0;
    scan->is_counted = true;
    double place = fraction * (double)scan->local_count;
    for (const struct shard_range *range = map->ranges; range < end; range++) {
        struct shard_view from = local_view(scan, range);
        double count = range->shard ? (double)shard_entry_count(from) : 0;
        struct cell cell;
        if (place < count)
            return fraction_cell(from, place / count, &cell) &&
                   access_read_cell(scan->rows, &scan->reader, &from, cell, columns, scratch);
        place -= count;
    }
    return false;
}
