#include "storage/table/state.h"

#include <stdlib.h>

struct snapshot *snapshot_create(struct store *store, struct error *err)
{
    struct snapshot *snapshot = malloc(sizeof *snapshot);
    struct pin *pin = snapshot ? pin_take(&store->history) : NULL;
    if (!pin) {
        free(snapshot);
        error_no_memory(err);
        return NULL;
    }
    *snapshot = (struct snapshot){.view.pin = pin, .store = store};
    return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot)
{
    if (snapshot)
        pin_give_back(snapshot->view.pin);
    free(snapshot);
}

void snapshot_pin(struct snapshot *snapshot)
{
    snapshot->view = pin_set(snapshot->view.pin);
    snapshot->catalog = chain_read(&snapshot->store->records.catalogs, snapshot->view);
}

void snapshot_unpin(struct snapshot *snapshot)
{
    pin_clear(snapshot->view.pin);
    snapshot->view.epoch = 0;
    snapshot->catalog = NULL;
    snapshot->patience = (struct patience){0};
}

struct snapshot *snapshot_fork(const struct snapshot *original, struct error *err)
{
    struct snapshot *snapshot = sharing_create_snapshot(original->store, err);
    if (snapshot)
        sharing_pin(snapshot, original->view.epoch);
    return snapshot;
}

uint64_t snapshot_borrowed_lines(const struct snapshot *snapshot)
{
    return snapshot->borrowed_lines;
}

double snapshot_remote_share(const struct snapshot *snapshot, const struct table *table)
{
    const struct shard_map *map = access_shards(table->key.access, snapshot->view);
    size_t remote = 0;
    for (size_t i = 0; i < map->count; i++)
        remote += !map->ranges[i].shard;
    return (double)remote / (double)map->count;
}

struct patience snapshot_set_patience(struct snapshot *snapshot, struct patience patience)
{
    struct patience before = snapshot->patience;
    snapshot->patience = patience;
    snapshot->has_missed = false;
    return before;
}

bool snapshot_has_missed(const struct snapshot *snapshot)
{
    return snapshot->has_missed;
}

int snapshot_check_revoked(const struct snapshot *snapshot, struct error *err)
{
    if (snapshot->view.epoch == 0 || snapshot->view.epoch >= snapshot->store->history.revoked_before)
        return 0;
    return error_set(err, "72000", "Keep transactions shorter, or raise --memory.",
                     "snapshot too old: ingest needs the memory that it holds");
}

uint64_t snapshot_epoch(const struct snapshot *snapshot)
{
    return snapshot->view.epoch;
}

const struct catalog *snapshot_catalog(const struct snapshot *snapshot)
{
    return snapshot->catalog;
}

uint64_t snapshot_row_count(struct snapshot *snapshot, const struct table *table)
{
    return shard_map_entry_count(access_shards(table->key.access, snapshot->view), snapshot->view);
}

int snapshot_check_store(const struct snapshot *snapshot, struct error *err)
{
    const struct blockade *blockade = chain_read(&snapshot->store->records.whole->blockades, snapshot->view);
    return blockade->blocked ? error_set(err, "57P03", "Try again shortly.", "%s", blockade->reason) : 0;
}

int snapshot_check_table(struct snapshot *snapshot, const struct table *table, struct error *err)
{
    struct line_source *source = snapshot->store->source;
    if (source && (snapshot_check_store(snapshot, err) != 0 || source->check(source, err) != 0))
        return -1;
    const struct blockade *blockade = chain_read(&table->key.access->contents->blockades, snapshot->view);
    if (!blockade->blocked)
        return 0;
    return error_set(err, "55000", NULL, "table \"%s\" cannot be read: %s", table->name, blockade->reason);
}
