/* Each node's parts of checkpoints, which outlive its process once they are saved. */
#include "base/reader.h"
#include "check.h"
#include "storage/image.h"
#include "world.h"

struct part {
    struct part *next;
    uint64_t epoch;
    struct buffer catalog, state, shards, shard_ids;
    struct buffer pages; /* each after its shard's place and its size */
};

static void part_free(struct part *part)
{
    struct buffer *buffers[] = {&part->catalog, &part->state, &part->shards, &part->shard_ids, &part->pages};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    free(part);
}

static const struct image_shard *shards_of(const struct part *part)
{
    return (const struct image_shard *)(const void *)part->shards.data;
}

static int add_page(void *context, struct slice page, struct error *err)
{
    (void)err;
    struct part *part = context;
    buffer_append_varint(&part->pages, part->shard_ids.size / sizeof(uint64_t));
    buffer_append_sized(&part->pages, page);
    return 0;
}

int disk_save(void *self, uint64_t epoch, struct slice state, struct error *err)
{
    struct node *node = self;
    if (pick(30) == 0)
        return error_set(err, "53100", NULL, "the disk is full");
    disk_lose_unsaved(node);
    struct part *part = node->being_saved = calloc(1, sizeof *part);
    struct snapshot *snapshot = snapshot_create(node->store, err);
    CHECK(part && snapshot, "there is memory for a checkpoint");
    snapshot_pin(snapshot);
    require(snapshot_epoch(snapshot) == epoch, node, "a checkpoint is of the published epoch");
    part->epoch = epoch;
    buffer_append(&part->state, state.data, state.size);
    CHECK(image_write_catalog(snapshot, &part->catalog, err) == 0, err->message);
    CHECK(image_list_shards(snapshot, &part->shards, err) == 0, err->message);
    for (size_t i = 0; i < part->shards.size / sizeof(struct image_shard); i++) {
        CHECK(image_write_shard(snapshot, &shards_of(part)[i], add_page, part, err) == 0, err->message);
        buffer_append(&part->shard_ids, &shards_of(part)[i].id, sizeof(uint64_t));
    }
    snapshot_destroy(snapshot);
    node->saved_us = world->now_us + MS(pick(300));
    return 0;
}

void disk_tick(struct node *node)
{
    struct part *part = node->being_saved;
    if (!part || world->now_us < node->saved_us)
        return;
    node->being_saved = NULL;
    part->next = node->disk;
    node->disk = part;
    cluster_saved(node->cluster, part->epoch, NULL);
}

void disk_lose_unsaved(struct node *node)
{
    if (node->being_saved)
        part_free(node->being_saved);
    node->being_saved = NULL;
}

void disk_keep(void *self, uint64_t newest, uint64_t previous)
{
    for (struct part **link = &((struct node *)self)->disk, *part; (part = *link);) {
        if (part->epoch == newest || part->epoch == previous) {
            link = &part->next;
        } else {
            *link = part->next;
            part_free(part);
        }
    }
}

size_t disk_list(void *self, struct arena *arena, struct holding **holdings)
{
    const struct node *node = self;
    size_t count = 0;
    for (const struct part *part = node->disk; part; part = part->next)
        count++;
    struct holding *next = *holdings = arena_array(arena, count, sizeof **holdings);
    for (const struct part *part = node->disk; part; part = part->next)
        *next++ = (struct holding){part->epoch, buffer_slice(&part->catalog), buffer_slice(&part->state),
                                   (const uint64_t *)(const void *)part->shard_ids.data,
                                   part->shard_ids.size / sizeof(uint64_t)};
    return count;
}

int disk_load(void *self, uint64_t epoch, struct transaction *transaction, struct error *err)
{
    const struct part *part = ((struct node *)self)->disk;
    while (part && part->epoch != epoch)
        part = part->next;
    if (!part || pick(20) == 0)
        return error_set(err, "XX001", NULL, "the part is missing or damaged");
    uint64_t count = 0;
    for (struct reader pages = reader_of(buffer_slice(&part->pages)); pages.rest.size > 0;) {
        const struct image_shard *shard = &shards_of(part)[reader_varint(&pages)];
        require(image_restore_page(transaction, shard, reader_sized(&pages), &count, err) == 0, self,
                "a part can be loaded: %s", err->message);
    }
    return 0;
}
