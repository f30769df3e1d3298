/* storage/line/line.h: lines, and the shard whose directory finds them by id.
 *
 * A line is named by the id of its copy of a shard, and its own. Lines refer only to lines of their shard, so
 * only the second is stored:
 *
 *   generation (32 bits) | is a bucket (1) | slot in the directory (31)
 *
 * A slot is used again, in its next generation, once no snapshot can see its line. So ids are never reused,
 * yet the directory is a dense array. A hash bucket's id is its number, so finding it takes no look-up. */
#pragma once

#include "base/buffer.h"
#include "storage/line/history.h"
#include "storage/relay.h"

enum { LINE_BYTES = 1024, LINE_BODY_BYTES = LINE_BYTES - 32 };

typedef uint64_t line_id;

#define NO_LINE ((line_id)0)
#define LINE_GENERATION ((line_id)1 << 32)
#define LINE_BUCKET ((line_id)1 << 31)
/* The first line of every shard. */
#define HEAD_LINE LINE_GENERATION

enum line_kind { LINE_HEAD, LINE_LEAF, LINE_INNER, LINE_HASH_BUCKET, LINE_OVERFLOW };

/* Where a shard begins. */
struct shard_head {
    line_id root;          /* NO_LINE while the tree is empty */
    uint64_t bucket_count; /* 0 in a B+tree */
    /* Readers on other nodes use none of the rest, so that their copies of the head outlast most changes. */
    uint64_t entry_count, entry_bytes;
    uint64_t bucket_load; /* see hash_map.c */
};

struct line {
    alignas(CPU_LINE_BYTES) uint64_t epoch;
    line_id id;
    line_id link;      /* an inner block's first child, or the next overflow line */
    uint32_t shard_id; /* the low half, as a check */
    uint16_t count;    /* of a block's cells */
    uint8_t kind;
    bool spilled; /* some of this bucket's cells are in the shard's tree */
    union {
        uint8_t body[LINE_BODY_BYTES];
        uint16_t offsets[LINE_BODY_BYTES / 2];
        struct shard_head head;
    };
};

_Static_assert(sizeof(struct line) == LINE_BYTES, "the header is part of the line");

struct slot {
    struct chain chain;
    line_id next_free;
};

/* Each segment is twice the one before, so slots never move under a reader. */
enum { FIRST_SEGMENT_BITS = 2, DIRECTORY_SEGMENTS = 31 - FIRST_SEGMENT_BITS };

struct directory {
    struct slot *segments[DIRECTORY_SEGMENTS];
    uint32_t slot_count, published_count;
};

struct shard {
    struct object object; /* the last reference frees every line */
    line_id first_free;
    uint32_t first_generation, last_generation; /* for a new slot; the highest given out */
    char gap[CPU_LINE_BYTES];                   /* between what every write changes and every read needs */
    uint64_t id;                                /* of this copy */
    bool hashed;
    struct directory lines, buckets;
};

/* The one thread that changes lines. A function that takes it describes its failure in `err`. */
struct writer {
    struct history *history;
    struct error *err;
    struct created_line *created; /* in this epoch; the history knows the lines that it replaced */
    size_t created_count, created_capacity;
    uint64_t last_copy_id; /* shards take their ids from the same count */

    struct relay *relay; /* NULL on a lone node */
    struct buffer posting;
    uint64_t steps; /* see relay_steps() */
};

/* A lone node is member 0. */
static inline uint64_t writer_member(const struct writer *writer)
{
    return writer->relay ? writer->relay->self : 0;
}

typedef void line_visitor(void *context, uint64_t copy_id, line_id id);
/* Visits the published lines that the epoch has changed or freed, but no head that leads where it did. */
void writer_visit_changed(struct writer *writer, line_visitor *visit, void *context);

void writer_commit(struct writer *writer);
void writer_discard(struct writer *writer);

/* A shard with only its head line, and one reference. */
struct shard *shard_allocate(struct writer *writer, uint64_t id, bool hashed);

static inline unsigned directory_segment(uint32_t number)
{
    return 31 - FIRST_SEGMENT_BITS - (unsigned)__builtin_clz(number + (1U << FIRST_SEGMENT_BITS));
}

static inline struct slot *shard_slot(const struct shard *shard, line_id id)
{
    const struct directory *directory = id & LINE_BUCKET ? &shard->buckets : &shard->lines;
    uint32_t number = id & (LINE_BUCKET - 1);
    unsigned segment = directory_segment(number);
    return &directory->segments[segment][number - (((1U << segment) - 1) << FIRST_SEGMENT_BITS)];
}

/* For an id that came from outside. */
static inline bool shard_has_slot(const struct shard *shard, line_id id)
{
    unsigned segment = directory_segment(id & (LINE_BUCKET - 1));
    return segment < DIRECTORY_SEGMENTS &&
           (id & LINE_BUCKET ? &shard->buckets : &shard->lines)->segments[segment];
}

/* Every read of a line of this node's comes through here. The writer's pointer dies when it next writes or
 * frees the line.
 */
static inline const struct line *line_read(struct view view, const struct shard *shard, line_id id)
{
    return chain_read(&shard_slot(shard, id)->chain, view);
}

/* Asks for the whole line at once, so that a search in it waits for memory once and not at every step. */
static inline void line_prefetch(const struct line *line)
{
#pragma GCC unroll 16
    for (size_t offset = 0; offset < LINE_BYTES; offset += CPU_LINE_BYTES)
        __builtin_prefetch((const char *)line + offset);
}

/* Zeroed but for its header. */
struct line *line_create(struct writer *writer, struct shard *shard, enum line_kind kind);
/* Buckets are made in order. */
struct line *line_create_bucket(struct writer *writer, struct shard *shard, uint32_t number);
/* This epoch's image of the line, copied if this is its first change. */
struct line *line_write(struct writer *writer, struct shard *shard, line_id id);
int line_free(struct writer *writer, struct shard *shard, line_id id);
