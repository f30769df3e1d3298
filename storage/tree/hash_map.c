#include "storage/tree/hash_map.h"

#include "storage/tree/btree.h"

#include <xxhash.h>

/* Only cells in buckets count as load: more buckets would not help the many keys of one hash. */
enum { GROW_ABOVE_PERCENT = 78, SHRINK_BELOW_PERCENT = 30, MAX_BUCKETS = 1 << 28 };

struct map {
    struct writer *writer;
    struct shard *shard;
    struct shard_head *head;
};

struct hash_range {
    uint32_t first, last;
};

uint32_t hash_of(struct slice bytes)
{
    return (uint32_t)XXH3_64bits(bytes.data, bytes.size);
}

static uint32_t reverse_bits(uint32_t bits)
{
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
    return __builtin_bswap32(bits);
}

/* The highest power of two that is not above `number`. */
static uint32_t top_bit(uint64_t number)
{
    return 1U << (63 - __builtin_clzll(number));
}

static uint32_t bucket_number(uint64_t bucket_count, uint32_t hash)
{
    uint32_t round = top_bit(bucket_count);
    uint32_t number = reverse_bits(hash) & (2 * round - 1);
    return number < bucket_count ? number : number - round;
}

static struct hash_range bucket_range(uint64_t bucket_count, uint32_t number)
{
    uint32_t round = top_bit(bucket_count);
    bool is_split = number >= round || number + round < bucket_count;
    uint32_t first = reverse_bits(number);
    return (struct hash_range){first, first | UINT32_MAX >> (__builtin_ctz(round) + is_split)};
}

line_id hash_map_bucket_id(const struct shard_view *from, uint32_t hash)
{
    uint64_t bucket_count = shard_head(from)->bucket_count; /* 0 if the head is missing */
    return LINE_BUCKET | (bucket_count ? bucket_number(bucket_count, hash) : 0);
}

const struct line *hash_map_bucket(const struct shard_view *from, uint32_t hash)
{
    const struct line *bucket = shard_line(from, hash_map_bucket_id(from, hash), PLACE_BUCKET);
    line_prefetch(bucket);
    return bucket;
}

uint32_t hash_map_last_in_bucket(const struct shard_view *from, uint32_t hash)
{
    uint64_t bucket_count = shard_head(from)->bucket_count;
    return bucket_range(bucket_count, bucket_number(bucket_count, hash)).last;
}

struct hash_place hash_map_find(struct shard_view from, const struct probe *probe, struct cursor *cursor)
{
    struct hash_place place = {.bucket = hash_map_bucket(&from, load_be32(probe->key.data))};
    place.position = block_search(&from, place.bucket, probe, &place.found);
    if (!place.found && place.bucket->spilled)
        place.found = place.in_tree = cursor_seek(cursor, from, probe);
    return place;
}

static uint32_t cell_hash(struct cell cell)
{
    return load_be32(cell.bytes + 1);
}

/* A cell's share of a block full of its like, so that a bucket with no room for another counts as full. */
static unsigned cell_load(struct cell cell)
{
    return BLOCK_CAPACITY / (BLOCK_CAPACITY / cell_footprint(cell));
}

static void bucket_insert(struct map *map, struct line *bucket, unsigned position, struct cell cell)
{
    block_insert(bucket, position, cell);
    map->head->bucket_load += cell_load(cell);
}

static void bucket_remove(struct map *map, struct line *bucket, unsigned position)
{
    map->head->bucket_load -= cell_load(block_cell(bucket, position));
    block_remove(bucket, position);
}

/* Puts a cell whose key is nowhere in the map into its bucket, or failing that into the tree. */
static int settle(struct map *map, struct line *bucket, struct cell cell)
{
    struct shard_view from = shard_written(map->shard);
    struct arena arena = {0};
    struct slice key = cell_key(&from, cell, &arena);
    if (!key.data)
        return error_no_memory(map->writer->err);
    struct probe probe = probe_of(key, false);
    int result = 0;
    if (block_fits(bucket, cell)) {
        bool found;
        bucket_insert(map, bucket, block_search(&from, bucket, &probe, &found), cell);
    } else {
        struct cursor cursor;
        cursor_seek(&cursor, from, &probe);
        bucket->spilled = true;
        result = btree_store(map->writer, map->shard, &cursor, cell, false);
    }
    arena_free(&arena);
    return result;
}

/* Brings a bucket's cells back from the tree while they fit, and makes `spilled` exact. */
static int refill(struct map *map, struct line *bucket)
{
    struct hash_range range = bucket_range(map->head->bucket_count, bucket->id & (LINE_BUCKET - 1));
    uint8_t first[HASH_BYTES];
    store_be32(first, range.first);
    struct probe probe = probe_of(slice_of(first, sizeof first), false);
    while (bucket->spilled) {
        struct cursor cursor;
        struct cell cell;
        cursor_seek(&cursor, shard_written(map->shard), &probe);
        bucket->spilled = cursor_move(&cursor, false, &cell) && cell_hash(cell) <= range.last;
        if (!bucket->spilled || !block_fits(bucket, cell))
            break;
        cursor_move(&cursor, true, &cell);
        if (settle(map, bucket, cell) != 0 || btree_remove(map->writer, map->shard, &cursor) != 0)
            return -1;
    }
    return 0;
}

/* The bucket that this one was split from. */
static struct line *write_parent(struct map *map, uint32_t number)
{
    return line_write(map->writer, map->shard, LINE_BUCKET | (number - top_bit(number)));
}

static int grow(struct map *map)
{
    uint32_t number = (uint32_t)map->head->bucket_count;
    struct line *low = write_parent(map, number);
    struct line *high = low ? line_create_bucket(map->writer, map->shard, number) : NULL;
    if (!high)
        return -1;
    uint32_t first = bucket_range(++map->head->bucket_count, number).first;
    unsigned cut = 0;
    while (cut < low->count && cell_hash(block_cell(low, cut)) < first)
        cut++;
    for (unsigned i = cut; i < low->count; i++)
        block_insert(high, high->count, block_cell(low, i));
    low->count = (uint16_t)cut;
    high->spilled = low->spilled;
    return refill(map, low) == 0 ? refill(map, high) : -1;
}

static int shrink(struct map *map)
{
    uint32_t number = (uint32_t)--map->head->bucket_count;
    const struct line *high = line_read(WRITER_VIEW, map->shard, LINE_BUCKET | number);
    struct line *low = write_parent(map, number);
    if (!low)
        return -1;
    low->spilled |= high->spilled;
    for (unsigned i = 0; i < high->count; i++) {
        map->head->bucket_load -= cell_load(block_cell(high, i));
        if (settle(map, low, block_cell(high, i)) != 0)
            return -1;
    }
    return line_free(map->writer, map->shard, high->id);
}

static int resize(struct map *map)
{
    const struct shard_head *head = map->head;
    if (head->bucket_load * 100 > head->bucket_count * BLOCK_CAPACITY * GROW_ABOVE_PERCENT)
        return head->bucket_count < MAX_BUCKETS ? grow(map) : 0;
    /* One large cell can be worth two buckets at the lower mark. */
    for (int step = 0; step < 2 && head->bucket_count > 1; step++)
        if (head->bucket_load * 100 < head->bucket_count * BLOCK_CAPACITY * SHRINK_BELOW_PERCENT &&
            shrink(map) != 0)
            return -1;
    return 0;
}

static int map_open(struct map *map, struct writer *writer, struct shard *shard)
{
    struct line *head = line_write(writer, shard, HEAD_LINE);
    if (!head)
        return -1;
    *map = (struct map){writer, shard, &head->head};
    return 0;
}

int hash_map_init(struct writer *writer, struct shard *shard)
{
    struct map map;
    if (map_open(&map, writer, shard) != 0 || !line_create_bucket(writer, shard, 0))
        return -1;
    map.head->bucket_count = 1;
    return 0;
}

int hash_map_store(struct writer *writer, struct shard *shard, struct hash_place place, struct cursor *cursor,
                   const struct probe *probe, struct cell cell)
{
    if (place.in_tree)
        return btree_store(writer, shard, cursor, cell, true);
    if (!place.found && place.bucket->spilled && !block_fits(place.bucket, cell))
        return btree_store(writer, shard, cursor, cell, false);
    struct line *bucket = line_write(writer, shard, place.bucket->id);
    if (!bucket)
        return -1;
    if (place.found && block_cell(bucket, place.position).size == cell.size) {
        block_overwrite(bucket, place.position, cell);
        return 0;
    }
    struct map map;
    if (map_open(&map, writer, shard) != 0)
        return -1;
    if (place.found)
        bucket_remove(&map, bucket, place.position);
    if (block_fits(bucket, cell)) {
        bucket_insert(&map, bucket, place.position, cell);
        return resize(&map);
    }
    bucket->spilled = true;
    cursor_seek(cursor, shard_written(shard), probe);
    return btree_store(writer, shard, cursor, cell, false);
}

int hash_map_remove(struct writer *writer, struct shard *shard, struct hash_place place,
                    const struct cursor *cursor)
{
    struct map map;
    struct line *bucket = line_write(writer, shard, place.bucket->id);
    if (!bucket || map_open(&map, writer, shard) != 0)
        return -1;
    if (!place.in_tree)
        bucket_remove(&map, bucket, place.position);
    else if (btree_remove(writer, shard, cursor) != 0)
        return -1;
    return refill(&map, bucket) == 0 ? resize(&map) : -1;
}
