#include "storage/image.h"

#include "storage/placement.h"
#include "storage/table/state.h"

enum { PAGE_BYTES = 256 << 10 };

int image_write_catalog(struct snapshot *snapshot, struct buffer *out, struct error *err)
{
    return walk_entries((struct shard_view){snapshot->view, snapshot->store->records.shard}, entries_append,
                        out, err);
}

static int list_shard(void *shards, const struct shard_info *info)
{
    struct image_shard shard = {info->table->id, info->index->access->contents->id, info->id,
                                info->entry_count};
    if (info->is_local)
        buffer_append(shards, &shard, sizeof shard);
    return 0;
}

int image_list_shards(struct snapshot *snapshot, struct buffer *shards, struct error *err)
{
    placement_visit_snapshot(snapshot, list_shard, shards);
    return shards->failed ? error_no_memory(err) : 0;
}

/* This node's copy, or NULL. */
static struct shard *find_shard(const struct catalog *catalog, struct view view,
                                const struct image_shard *shard)
{
    const struct table *table = catalog_table_by_id(catalog, shard->table_id);
    const struct index *index = table ? table_find_contents(table, shard->contents_id) : NULL;
    const struct shard_map *map = index ? access_shards(index->access, view) : NULL;
    for (size_t i = 0; map && i < map->count; i++)
        if (map->ranges[i].id == shard->id)
            return map->ranges[i].shard;
    return NULL;
}

struct paging {
    struct buffer page;
    image_sink *sink;
    void *context;
};

static int add_to_page(void *context, struct slice key, struct slice value, struct error *err)
{
    struct paging *paging = context;
    int status = entries_append(&paging->page, key, value, err);
    if (status == 0 && paging->page.size >= PAGE_BYTES) {
        status = paging->sink(paging->context, buffer_slice(&paging->page), err);
        buffer_clear(&paging->page);
    }
    return status;
}

int image_write_shard(struct snapshot *snapshot, const struct image_shard *shard, image_sink *sink,
                      void *context, struct error *err)
{
    struct paging paging = {.sink = sink, .context = context};
    struct shard_view from = {snapshot->view, find_shard(snapshot->catalog, snapshot->view, shard)};
    int status = walk_entries(from, add_to_page, &paging, err);
    if (status == 0 && paging.page.size > 0)
        status = sink(context, buffer_slice(&paging.page), err);
    buffer_free(&paging.page);
    return status;
}

static int malformed(struct error *err)
{
    return error_set(err, "XX001", NULL, "the image of the store is malformed");
}

static int restore_record(void *context, struct slice key, struct slice value, struct error *err)
{
    struct transaction *transaction = context;
    return records_adopt(transaction->records, transaction_writer(transaction, err), key, value);
}

int image_restore_catalog(struct transaction *transaction, uint64_t epoch, struct slice bytes,
                          struct error *err)
{
    struct writer *writer = transaction_writer(transaction, err);
    if (epoch > INT64_MAX)
        return malformed(err);
    if (epoch > writer->history->epoch)
        writer->history->epoch = epoch;
    if (records_clear(transaction->records, writer) != 0)
        return -1;
    return entries_visit(bytes, restore_record, transaction, err);
}

struct restoring {
    struct writer *writer;
    struct shard *shard;
    uint64_t count;
};

static int restore_entry(void *context, struct slice key, struct slice value, struct error *err)
{
    struct restoring *restoring = context;
    if (restoring->shard->hashed && key.size < HASH_BYTES)
        return malformed(err);
    restoring->count++;
    int found = shard_put(restoring->writer, restoring->shard, key, value, PUT_IF_ABSENT, NULL);
    return found > 0 ? malformed(err) : found;
}

int image_restore_page(struct transaction *transaction, const struct image_shard *shard, struct slice page,
                       uint64_t *restored_count, struct error *err)
{
    struct restoring restoring = {transaction_writer(transaction, err),
                                  find_shard(transaction_catalog(transaction), WRITER_VIEW, shard)};
    int status = restoring.shard ? entries_visit(page, restore_entry, &restoring, err) : malformed(err);
    *restored_count += restoring.count;
    return status;
}
