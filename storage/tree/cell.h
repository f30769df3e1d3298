/* storage/tree/cell.h: one key and its value as they lie in a block, and the overflow lines of long ones.
 *
 *   short key:    size (1 byte) | key
 *   long key:     255 | its first KEY_INLINE_BYTES | first overflow line (8) | whole size (4)
 *   short value:  value, to the end of the cell
 *   long value:   first overflow line (8) | whole size (4) | its tail, if that saves a line
 *
 * A cell owns its overflow lines, and takes them along when it moves to another block. */
#pragma once

#include "base/arena.h"
#include "storage/line/borrower.h"

#include <assert.h>

enum {
    /* These follow every cell and value, so that eight bytes can be loaded from anywhere in it. */
    CELL_SPARE_BYTES = 8,
    BLOCK_CAPACITY = LINE_BODY_BYTES - CELL_SPARE_BYTES,
    CELL_OFFSET_BYTES = 2,
    /* With cells of at most half a block, a split always makes room. */
    CELL_MAX_BYTES = BLOCK_CAPACITY / 2 - CELL_OFFSET_BYTES,
    /* An inner block holds at least four keys. */
    KEY_INLINE_BYTES = 216,
    KEY_IS_LONG = 255,
    OVERFLOW_REFERENCE_BYTES = 12,
};

struct cell {
    const uint8_t *bytes;
    uint16_t size;
    bool long_value;
};

/* One shard as one reader sees it. */
struct shard_view {
    struct view view;
    const struct shard *shard; /* NULL if it is on another node */
    struct borrower *borrower; /* then, the way to it */
};

static inline struct shard_view shard_written(const struct shard *shard)
{
    assert(shard);
    return (struct shard_view){WRITER_VIEW, shard};
}

/* A line from another node lasts until the next is read into the same enum line_place. */
static inline const struct line *shard_line(const struct shard_view *from, line_id id, unsigned place)
{
    return from->shard ? line_read(from->view, from->shard, id) : borrower_read(from->borrower, id, place);
}

static inline const struct shard_head *shard_head(const struct shard_view *from)
{
    return &shard_line(from, HEAD_LINE, PLACE_HEAD)->head;
}

static inline bool shard_is_hashed(const struct shard_view *from)
{
    return from->shard ? from->shard->hashed : from->borrower->hashed;
}

/* Whether lines have been missing, so that nothing that was read counts. */
static inline bool shard_has_failed(const struct shard_view *from)
{
    return !from->shard && from->borrower->state != BORROWER_SOUND;
}

/* A place among keys: at `key`, or after every key that begins with it. */
struct probe {
    struct slice key;
    bool after;
    uint64_t lead; /* its first eight bytes as a number, which decides most comparisons */
};

static inline struct probe probe_of(struct slice key, bool after)
{
    uint64_t lead = 0;
    if (key.size >= 8)
        return (struct probe){key, after, load_be64(key.data)};
    for (size_t i = 0; i < key.size; i++)
        lead |= (uint64_t)key.data[i] << (56 - 8 * i);
    return (struct probe){key, after, after ? lead | UINT64_MAX >> (8 * key.size) : lead};
}

/* Negative if `key` lies before the probe, zero if at it. */
static inline int probe_compare(struct slice key, const struct probe *probe)
{
    if (probe->after && key.size > probe->key.size)
        key.size = probe->key.size;
    int order = slice_compare(key, probe->key);
    return order == 0 && probe->after ? -1 : order;
}

/* The slow path of cell_compare(). */
int cell_compare_long(const struct shard_view *from, const uint8_t *cell, const struct probe *probe);

/* The first eight bytes of a cell's key as a number, with zeros after a shorter one. */
static inline uint64_t cell_lead(const uint8_t *cell)
{
    uint64_t beyond_key = cell[0] < 8 ? UINT64_MAX >> (8 * cell[0]) : 0;
    return load_be64(cell + 1) & ~beyond_key;
}

/* probe_compare() for the key of a cell in a block. */
static inline int cell_compare(const struct shard_view *from, const uint8_t *cell, const struct probe *probe)
{
    size_t size = cell[0];
    uint64_t lead = cell_lead(cell);
    if (lead != probe->lead)
        return lead < probe->lead ? -1 : 1;
    if (size == KEY_IS_LONG)
        return cell_compare_long(from, cell, probe);
    return probe_compare(slice_of(cell + 1, size), probe);
}

/* How much of the cell its key takes. */
static inline size_t cell_key_bytes(const uint8_t *cell)
{
    return 1 + (cell[0] == KEY_IS_LONG ? (size_t)KEY_INLINE_BYTES + OVERFLOW_REFERENCE_BYTES : cell[0]);
}

/* The slow paths of the next two. */
struct slice cell_gather_key(const struct shard_view *from, struct cell cell, struct arena *arena);
struct slice cell_gather_value(const struct shard_view *from, struct cell cell, struct arena *arena);

/* The result points into the cell or the arena. Its `data` is NULL if the arena is full or a line is missing.
 */
static inline struct slice cell_key(const struct shard_view *from, struct cell cell, struct arena *arena)
{
    if (cell.bytes[0] == KEY_IS_LONG)
        return cell_gather_key(from, cell, arena);
    return slice_of(cell.bytes + 1, cell.bytes[0]);
}

static inline struct slice cell_value(const struct shard_view *from, struct cell cell, struct arena *arena)
{
    if (cell.long_value)
        return cell_gather_value(from, cell, arena);
    size_t key_bytes = cell_key_bytes(cell.bytes);
    return slice_of(cell.bytes + key_bytes, cell.size - key_bytes);
}

/* The whole sizes of its key and its value, together. */
size_t cell_entry_bytes(struct cell cell);

/* Builds a cell in `space`, and writes its overflow lines. */
int cell_make(struct writer *writer, struct shard *shard, struct slice key, struct slice value,
              uint8_t space[CELL_MAX_BYTES], struct cell *cell);
/* Frees its overflow lines. */
int cell_release(struct writer *writer, struct shard *shard, struct cell cell);
