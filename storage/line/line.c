#include "storage/line/line.h"

#include <assert.h>
#include <stdlib.h>

#ifdef ECTYPE_JEMALLOC
#include "base/huge_pages.h"

#include <jemalloc/jemalloc.h>

/* Left to itself, jemalloc makes and frees a slab, with its books, for every four lines. */
const char *malloc_conf = "slab_sizes:1024-1024:8";
_Static_assert(LINE_BYTES == 1024, "malloc_conf names the size");
#endif

enum { FIRST_CREATED_CAPACITY = 64, DIRECTORY_MAX_SLOTS = INT32_MAX - (1 << FIRST_SEGMENT_BITS) };

/* It holds a reference to the shard. */
struct created_line {
    struct shard *shard;
    line_id id;
};

static struct line *allocate_image(struct writer *writer)
{
    if (history_charge(writer->history, LINE_BYTES, writer->err) != 0)
        return NULL;
#ifdef ECTYPE_JEMALLOC
    struct line *line = mallocx(LINE_BYTES, MALLOCX_ALIGN(CPU_LINE_BYTES) | huge_pages_flags());
#else
    struct line *line = aligned_alloc(CPU_LINE_BYTES, LINE_BYTES);
#endif
    if (!line) {
        history_refund(writer->history, LINE_BYTES);
        error_no_memory(writer->err);
    }
    return line;
}

static void free_image(struct history *history, struct line *line)
{
    history_refund(history, LINE_BYTES);
#ifdef ECTYPE_JEMALLOC
    sdallocx(line, LINE_BYTES, MALLOCX_ALIGN(CPU_LINE_BYTES));
#else
    free(line);
#endif
}

static void release_image(struct history *history, struct object *owner, struct chain *chain, void *image)
{
    struct shard *shard = (struct shard *)owner;
    line_id id = ((struct line *)image)->id;
    free_image(history, image);
    bool last_image = !chain_newest(chain) && !chain->older;
    bool generations_left = id / LINE_GENERATION < UINT32_MAX;
    if (last_image && generations_left && !(id & LINE_BUCKET)) {
        shard_slot(shard, id)->next_free = shard->first_free;
        shard->first_free = id + LINE_GENERATION;
    }
}

static size_t segment_slots(unsigned segment)
{
    return (size_t)1 << (segment + FIRST_SEGMENT_BITS);
}

static int directory_grow(struct writer *writer, struct directory *directory)
{
    if (directory->slot_count == DIRECTORY_MAX_SLOTS)
        return error_set(writer->err, "54000", NULL, "a shard cannot hold more than %d lines",
                         DIRECTORY_MAX_SLOTS);
    unsigned segment = directory_segment(directory->slot_count);
    if (!directory->segments[segment])
        directory->segments[segment] =
            history_allocate(writer->history, segment_slots(segment) * sizeof(struct slot), writer->err);
    if (!directory->segments[segment])
        return -1;
    directory->slot_count++;
    return 0;
}

static void directory_shrink(struct history *history, struct directory *directory, uint32_t slot_count)
{
    directory->slot_count = slot_count;
    unsigned segment = slot_count ? directory_segment(slot_count - 1) + 1 : 0;
    for (; segment < DIRECTORY_SEGMENTS && directory->segments[segment]; segment++) {
        history_deallocate(history, directory->segments[segment],
                           segment_slots(segment) * sizeof(struct slot));
        directory->segments[segment] = NULL;
    }
}

static void free_directory(struct history *history, struct shard *shard, struct directory *directory)
{
    line_id flag = directory == &shard->buckets ? LINE_BUCKET : 0;
    for (uint32_t number = 0; number < directory->slot_count; number++) {
        struct line *line = chain_newest(&shard_slot(shard, flag | number)->chain);
        if (line)
            free_image(history, line);
    }
    directory_shrink(history, directory, 0);
}

static void destroy_shard(struct history *history, struct object *object)
{
    struct shard *shard = (struct shard *)object;
    free_directory(history, shard, &shard->lines);
    free_directory(history, shard, &shard->buckets);
    history_deallocate(history, shard, sizeof *shard);
}

struct shard *shard_allocate(struct writer *writer, uint64_t id, bool hashed)
{
    struct shard *shard = object_create(writer->history, sizeof *shard, destroy_shard, writer->err);
    if (!shard)
        return NULL;
    shard->id = id;
    shard->hashed = hashed;
    shard->first_generation = 1; /* as in HEAD_LINE */
    if (line_create(writer, shard, LINE_HEAD))
        return shard;
    object_release(writer->history, &shard->object);
    return NULL;
}

static int reserve_created(struct writer *writer)
{
    if (writer->created_count < writer->created_capacity)
        return 0;
    size_t capacity = writer->created_capacity ? writer->created_capacity * 2 : FIRST_CREATED_CAPACITY;
    struct created_line *created = realloc(writer->created, capacity * sizeof *created);
    if (!created)
        return error_no_memory(writer->err);
    writer->created = created;
    writer->created_capacity = capacity;
    return 0;
}

static line_id take_id(struct writer *writer, struct shard *shard)
{
    line_id id = shard->first_free;
    if (id != NO_LINE)
        shard->first_free = shard_slot(shard, id)->next_free;
    else if (directory_grow(writer, &shard->lines) == 0)
        id = shard->first_generation * LINE_GENERATION + shard->lines.slot_count - 1;
    if (id / LINE_GENERATION > shard->last_generation)
        shard->last_generation = (uint32_t)(id / LINE_GENERATION);
    return id;
}

static line_id take_bucket_id(struct writer *writer, struct shard *shard, uint32_t number)
{
    assert(number <= shard->buckets.slot_count);
    if (number == shard->buckets.slot_count && directory_grow(writer, &shard->buckets) != 0)
        return NO_LINE;
    return LINE_BUCKET | number;
}

static struct line *create(struct writer *writer, struct shard *shard, enum line_kind kind, uint32_t bucket)
{
    struct line *line = reserve_created(writer) == 0 ? allocate_image(writer) : NULL;
    if (!line)
        return NULL;
    line_id id = kind == LINE_HASH_BUCKET ? take_bucket_id(writer, shard, bucket) : take_id(writer, shard);
    if (id == NO_LINE) {
        free_image(writer->history, line);
        return NULL;
    }
    *line = (struct line){
        .epoch = writer->history->epoch, .id = id, .shard_id = (uint32_t)shard->id, .kind = kind};
    struct chain *chain = &shard_slot(shard, id)->chain;
    assert(!chain_newest(chain)); /* So there is nothing to keep, and replacing cannot fail. */
    chain_replace(writer->history, &shard->object, chain, line, release_image, writer->err);
    writer->created[writer->created_count++] = (struct created_line){shard, id};
    shard->object.references++;
    return line;
}

struct line *line_create(struct writer *writer, struct shard *shard, enum line_kind kind)
{
    return create(writer, shard, kind, 0);
}

struct line *line_create_bucket(struct writer *writer, struct shard *shard, uint32_t number)
{
    return create(writer, shard, LINE_HASH_BUCKET, number);
}

struct line *line_write(struct writer *writer, struct shard *shard, line_id id)
{
    struct chain *chain = &shard_slot(shard, id)->chain;
    struct line *newest = chain_newest(chain);
    assert(newest->id == id);
    if (newest->epoch == writer->history->epoch)
        return newest;
    struct line *copy = allocate_image(writer);
    if (!copy)
        return NULL;
    *copy = *newest;
    copy->epoch = writer->history->epoch;
    if (chain_replace(writer->history, &shard->object, chain, copy, release_image, writer->err) == 0)
        return copy;
    free_image(writer->history, copy);
    return NULL;
}

int line_free(struct writer *writer, struct shard *shard, line_id id)
{
    struct chain *chain = &shard_slot(shard, id)->chain;
    return chain_replace(writer->history, &shard->object, chain, NULL, release_image, writer->err);
}

struct change_visit {
    line_visitor *visit;
    void *context;
};

static void visit_replaced(void *context, const struct object *owner, const void *old_image,
                           const void *new_image)
{
    const struct change_visit *change = context;
    const struct line *old = old_image, *new = new_image;
    if (old->kind != LINE_HEAD || old->head.root != new->head.root ||
        old->head.bucket_count != new->head.bucket_count)
        change->visit(change->context, ((const struct shard *)owner)->id, old->id);
}

void writer_visit_changed(struct writer *writer, line_visitor *visit, void *context)
{
    history_visit_replaced(writer->history, release_image, visit_replaced,
                           &(struct change_visit){visit, context});
}

static void forget_created(struct writer *writer)
{
    writer->steps = 0;
    for (size_t i = 0; i < writer->created_count; i++)
        object_release(writer->history, &writer->created[i].shard->object);
    free(writer->created);
    writer->created = NULL;
    writer->created_count = writer->created_capacity = 0;
}

void writer_commit(struct writer *writer)
{
    for (size_t i = 0; i < writer->created_count; i++) {
        struct shard *shard = writer->created[i].shard;
        shard->lines.published_count = shard->lines.slot_count;
        shard->buckets.published_count = shard->buckets.slot_count;
    }
    forget_created(writer);
    history_commit(writer->history);
}

/* Gives back the slots that a discarded epoch added. They start in a later generation if they return. */
static void shrink_shard(struct history *history, struct shard *shard)
{
    directory_shrink(history, &shard->buckets, shard->buckets.published_count);
    if (shard->lines.slot_count == shard->lines.published_count || shard->last_generation == UINT32_MAX)
        return;
    for (line_id *link = &shard->first_free; *link != NO_LINE;) {
        line_id *next = &shard_slot(shard, *link)->next_free;
        if ((uint32_t)*link >= shard->lines.published_count)
            *link = *next;
        else
            link = next;
    }
    shard->first_generation = shard->last_generation + 1;
    directory_shrink(history, &shard->lines, shard->lines.published_count);
}

void writer_discard(struct writer *writer)
{
    for (size_t i = 0; i < writer->created_count; i++) {
        struct created_line created = writer->created[i];
        if (chain_newest(&shard_slot(created.shard, created.id)->chain))
            line_free(writer, created.shard, created.id); /* Never published, so it cannot fail. */
    }
    history_discard(writer->history);
    for (size_t i = 0; i < writer->created_count; i++)
        shrink_shard(writer->history, writer->created[i].shard);
    forget_created(writer);
}
