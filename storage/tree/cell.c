#include "storage/tree/cell.h"

#include <assert.h>

struct overflow {
    line_id first;
    uint32_t whole_size; /* with the part that is in the cell */
};

static struct overflow load_overflow(const uint8_t *reference)
{
    return (struct overflow){load_be64(reference), load_be32(reference + 8)};
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static int write_overflow(struct writer *writer, struct shard *shard, struct slice bytes, size_t whole_size,
                          uint8_t *reference)
{
    assert(bytes.size > 0 && whole_size <= UINT32_MAX);
    struct line *previous = NULL;
    for (size_t done = 0; done < bytes.size; done += LINE_BODY_BYTES) {
        struct line *line = line_create(writer, shard, LINE_OVERFLOW);
        if (!line)
            return -1;
        memcpy(line->body, bytes.data + done, smaller(bytes.size - done, LINE_BODY_BYTES));
        if (previous)
            previous->link = line->id;
        else
            store_be64(reference, line->id);
        previous = line;
    }
    store_be32(reference + 8, (uint32_t)whole_size);
    return 0;
}

static void read_overflow(const struct shard_view *from, line_id id, uint8_t *to, size_t size)
{
    for (size_t done = 0; done < size; done += LINE_BODY_BYTES) {
        const struct line *line = shard_line(from, id, PLACE_OVERFLOW);
        memcpy(to + done, line->body, smaller(size - done, LINE_BODY_BYTES));
        id = line->link;
    }
}

static int free_overflow(struct writer *writer, struct shard *shard, const uint8_t *reference)
{
    for (line_id id = load_overflow(reference).first, next; id != NO_LINE; id = next) {
        next = line_read(WRITER_VIEW, shard, id)->link;
        if (line_free(writer, shard, id) != 0)
            return -1;
    }
    return 0;
}

int cell_compare_long(const struct shard_view *from, const uint8_t *cell, const struct probe *probe)
{
    struct overflow overflow = load_overflow(cell + 1 + KEY_INLINE_BYTES);
    size_t shared = smaller(overflow.whole_size, probe->key.size);
    int order = shared ? memcmp(cell + 1, probe->key.data, smaller(shared, KEY_INLINE_BYTES)) : 0;
    line_id id = overflow.first;
    for (size_t done = KEY_INLINE_BYTES; order == 0 && done < shared; done += LINE_BODY_BYTES) {
        const struct line *line = shard_line(from, id, PLACE_OVERFLOW);
        order = memcmp(line->body, probe->key.data + done, smaller(shared - done, LINE_BODY_BYTES));
        id = line->link;
    }
    if (order != 0)
        return order;
    if (probe->after || overflow.whole_size < probe->key.size)
        return -1;
    return overflow.whole_size > probe->key.size;
}

struct slice cell_gather_key(const struct shard_view *from, struct cell cell, struct arena *arena)
{
    struct overflow overflow = load_overflow(cell.bytes + 1 + KEY_INLINE_BYTES);
    uint8_t *key = arena_alloc(arena, (size_t)overflow.whole_size + CELL_SPARE_BYTES);
    if (key) {
        memcpy(key, cell.bytes + 1, KEY_INLINE_BYTES);
        read_overflow(from, overflow.first, key + KEY_INLINE_BYTES, overflow.whole_size - KEY_INLINE_BYTES);
    }
    return slice_of(shard_has_failed(from) ? NULL : key, overflow.whole_size);
}

struct slice cell_gather_value(const struct shard_view *from, struct cell cell, struct arena *arena)
{
    size_t key_bytes = cell_key_bytes(cell.bytes);
    struct overflow overflow = load_overflow(cell.bytes + key_bytes);
    size_t tail_size = cell.size - key_bytes - OVERFLOW_REFERENCE_BYTES;
    uint8_t *value = arena_alloc(arena, (size_t)overflow.whole_size + CELL_SPARE_BYTES);
    if (value) {
        read_overflow(from, overflow.first, value, overflow.whole_size - tail_size);
        memcpy(value + overflow.whole_size - tail_size, cell.bytes + cell.size - tail_size, tail_size);
    }
    return slice_of(shard_has_failed(from) ? NULL : value, overflow.whole_size);
}

size_t cell_entry_bytes(struct cell cell)
{
    size_t key_bytes = cell_key_bytes(cell.bytes);
    bool long_key = cell.bytes[0] == KEY_IS_LONG;
    return (long_key ? load_overflow(cell.bytes + 1 + KEY_INLINE_BYTES).whole_size : cell.bytes[0]) +
           (cell.long_value ? load_overflow(cell.bytes + key_bytes).whole_size : cell.size - key_bytes);
}

static int make_key(struct writer *writer, struct shard *shard, struct slice key, uint8_t *space)
{
    bool is_long = key.size > KEY_INLINE_BYTES + OVERFLOW_REFERENCE_BYTES;
    space[0] = is_long ? KEY_IS_LONG : (uint8_t)key.size;
    if (key.size)
        memcpy(space + 1, key.data, is_long ? KEY_INLINE_BYTES : key.size);
    if (!is_long)
        return 0;
    struct slice rest = slice_after(key, KEY_INLINE_BYTES);
    return write_overflow(writer, shard, rest, key.size, space + 1 + KEY_INLINE_BYTES);
}

int cell_make(struct writer *writer, struct shard *shard, struct slice key, struct slice value,
              uint8_t space[CELL_MAX_BYTES], struct cell *cell)
{
    if (make_key(writer, shard, key, space) != 0)
        return -1;
    size_t size = cell_key_bytes(space);
    size_t tail_size = value.size;
    bool long_value = size + value.size > CELL_MAX_BYTES;
    if (long_value) {
        uint8_t *reference = space + size;
        size += OVERFLOW_REFERENCE_BYTES;
        tail_size = value.size % LINE_BODY_BYTES;
        if (size + tail_size > CELL_MAX_BYTES)
            tail_size = 0;
        struct slice rest = slice_of(value.data, value.size - tail_size);
        if (write_overflow(writer, shard, rest, value.size, reference) != 0)
            return -1;
    }
    if (tail_size)
        memcpy(space + size, value.data + value.size - tail_size, tail_size);
    *cell = (struct cell){space, (uint16_t)(size + tail_size), long_value};
    return 0;
}

int cell_release(struct writer *writer, struct shard *shard, struct cell cell)
{
    if (cell.bytes[0] == KEY_IS_LONG && free_overflow(writer, shard, cell.bytes + 1 + KEY_INLINE_BYTES) != 0)
        return -1;
    return cell.long_value ? free_overflow(writer, shard, cell.bytes + cell_key_bytes(cell.bytes)) : 0;
}
