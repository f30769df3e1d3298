#include "storage/sharing.h"

#include "storage/table/state.h"

void sharing_attach(struct store *store, struct line_source *source)
{
    store->source = source;
}

struct snapshot *sharing_create_snapshot(struct store *store, struct error *err)
{
    struct snapshot *snapshot = snapshot_create(store, err);
    if (snapshot)
        snapshot->view.pin->foreign = true;
    return snapshot;
}

void sharing_pin(struct snapshot *snapshot, uint64_t epoch)
{
    snapshot->view.pin->epoch = snapshot->view.epoch = epoch;
    snapshot->catalog = chain_read(&snapshot->store->records.catalogs, snapshot->view);
}

static void add_once(struct buffer *epochs, uint64_t epoch)
{
    for (size_t at = 0; at < epochs->size; at += sizeof epoch)
        if (memcmp(epochs->data + at, &epoch, sizeof epoch) == 0)
            return;
    buffer_append(epochs, &epoch, sizeof epoch);
}

void sharing_list_pins(struct store *store, struct buffer *epochs)
{
    add_once(epochs, store->history.published);
    for (const struct pin *pin = store->history.pins; pin; pin = pin->next) {
        uint64_t epoch = pin->epoch;
        if (epoch && !pin->foreign)
            add_once(epochs, epoch);
    }
}

uint64_t sharing_floor(const struct store *store)
{
    return store->history.revoked_before;
}

const struct shard *sharing_find_shard(struct snapshot *snapshot, const struct line_owner *owner)
{
    const struct table *table = catalog_table_by_id(snapshot->catalog, owner->table_id);
    const struct index *index = table ? table_find_contents(table, owner->contents_id) : NULL;
    const struct shard_map *map = index ? access_shards(index->access, snapshot->view) : NULL;
    for (size_t i = 0; map && i < map->count; i++)
        if (map->ranges[i].shard && map->ranges[i].shard->id == owner->copy.id)
            return map->ranges[i].shard;
    return NULL;
}

const struct line *sharing_read(struct snapshot *snapshot, const struct shard *shard, line_id id,
                                bool *is_newest)
{
    if (!shard_has_slot(shard, id))
        return NULL;
    const struct chain *chain = &shard_slot(shard, id)->chain;
    const struct line *line = chain_read(chain, snapshot->view);
    *is_newest = line == chain->newest;
    return line && line->id == id && line->epoch <= snapshot->view.epoch ? line : NULL;
}

void sharing_visit_changed(struct transaction *transaction, line_visitor *visit, void *context)
{
    writer_visit_changed(&transaction->writer, visit, context);
}
