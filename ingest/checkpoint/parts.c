#include "ingest/checkpoint/parts.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "ingest/checkpoint/archive.h"
#include "ingest/wake.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

struct checkpoint_parts {
    struct path folder;
    part_saved *saved;
    void *context;

    pthread_t thread;
    bool has_thread;
    atomic_bool busy; /* the thread then has the rest */
    struct snapshot *snapshot;
    struct manifest manifest;
};

struct checkpoint_parts *checkpoint_parts_open(const char *data_folder, const char *cluster_name,
                                               struct store *store, part_saved *saved, void *context,
                                               struct error *err)
{
    struct checkpoint_parts *parts = calloc(1, sizeof *parts);
    struct path clusters;
    if (!parts) {
        error_no_memory(err);
        return NULL;
    }
    parts->saved = saved;
    parts->context = context;
    if (path_join(&clusters, data_folder, "clusters", err) == 0 &&
        path_join(&parts->folder, clusters.text, cluster_name, err) == 0 &&
        archive_tidy(parts->folder.text, err) == 0 && (parts->snapshot = snapshot_create(store, err)))
        return parts;
    free(parts);
    return NULL;
}

static void join(struct checkpoint_parts *parts)
{
    if (parts->has_thread)
        pthread_join(parts->thread, NULL);
    parts->has_thread = false;
}

void checkpoint_parts_close(struct checkpoint_parts *parts)
{
    if (!parts)
        return;
    join(parts);
    snapshot_destroy(parts->snapshot);
    free(parts);
}

static void let_go(struct checkpoint_parts *parts)
{
    snapshot_unpin(parts->snapshot);
    manifest_free(&parts->manifest);
    parts->busy = false;
}

static void *write_part(void *argument)
{
    struct checkpoint_parts *parts = argument;
    int64_t start_us = clock_monotonic_us();
    uint64_t epoch = parts->manifest.epoch, size_bytes;
    struct error err;
    int status = archive_write(parts->folder.text, &parts->manifest, parts->snapshot, &size_bytes, &err);
    if (status == 0)
        log_line(LOG_INFO,
                 "wrote this node's part of checkpoint %" PRIu64 ": %" PRIu64 " bytes in %" PRId64 " ms",
                 epoch, size_bytes, (clock_monotonic_us() - start_us) / 1000);
    else
        log_line(LOG_ERROR, "this node's part of checkpoint %" PRIu64 " failed: %s", epoch, err.message);
    let_go(parts);
    parts->saved(parts->context, epoch, status == 0 ? NULL : &err);
    return NULL;
}

int checkpoint_parts_save(struct checkpoint_parts *parts, struct slice state, struct error *err)
{
    if (parts->busy)
        return error_set(err, "55006", "Try again shortly.", "a node is still writing an earlier checkpoint");
    join(parts);
    parts->busy = true;
    snapshot_pin(parts->snapshot);
    uint64_t epoch = snapshot_epoch(parts->snapshot);
    parts->manifest = (struct manifest){.number = (int64_t)epoch, .epoch = epoch, .from_kafka = true};
    buffer_append(&parts->manifest.sources, state.data, state.size);
    int status = parts->manifest.sources.failed
                     ? error_no_memory(err)
                     : wake_start_thread(&parts->thread, "ectype-ckpt", write_part, parts, err);
    parts->has_thread = status == 0;
    if (status != 0)
        let_go(parts);
    return status;
}

void checkpoint_parts_keep(struct checkpoint_parts *parts, uint64_t newest, uint64_t previous)
{
    struct error err;
    if (archive_prune(parts->folder.text, (int64_t)newest, (int64_t)previous, &err) != 0)
        log_line(LOG_WARNING, "old checkpoints were not all removed: %s", err.message);
}

void checkpoint_parts_visit(struct checkpoint_parts *parts,
                            void (*visit)(void *context, const struct manifest *manifest), void *context)
{
    struct buffer list = {0};
    struct error err;
    if (folder_list_numbered(parts->folder.text, "", &list, &err) != 0)
        log_line(LOG_ERROR, "this node's checkpoints cannot be used: %s", err.message);
    const int64_t *numbers = (const int64_t *)list.data;
    for (size_t i = 0; i < list.size / sizeof *numbers; i++) {
        struct manifest manifest = {0};
        if (archive_read_manifest(parts->folder.text, numbers[i], &manifest, &err) == 0)
            visit(context, &manifest);
        else
            log_line(LOG_ERROR, "this node's part of checkpoint %" PRId64 " cannot be used: %s", numbers[i],
                     err.message);
        manifest_free(&manifest);
    }
    buffer_free(&list);
}

int checkpoint_parts_load(struct checkpoint_parts *parts, uint64_t epoch, struct transaction *transaction,
                          struct error *err)
{
    struct manifest manifest = {0};
    bool failed = archive_read_manifest(parts->folder.text, (int64_t)epoch, &manifest, err) != 0 ||
                  archive_read_shards(parts->folder.text, &manifest, transaction, err) != 0;
    manifest_free(&manifest);
    return failed ? -1 : 0;
}
