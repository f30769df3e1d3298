/* A checkpoint, as it is once its checksums have passed: the manifest with its catalog, and then a page for
 * each shard that has entries. Each comes after its size. What is restored must survive being saved. */
#include "fuzzer.h"

#include "base/log.h"
#include "ingest/checkpoint/manifest.h"
#include "ingest/sources.h"

enum { STORE_BYTES = 64 << 20 };

static int restore(struct transaction *transaction, const struct manifest *manifest, struct reader *pages,
                   struct error *err)
{
    int status = image_restore_catalog(transaction, manifest->epoch, buffer_slice(&manifest->catalog), err);
    size_t count;
    uint64_t restored_count = 0;
    const struct shard_extent *extents = manifest_extents(manifest, &count);
    for (size_t i = 0; status == 0 && i < count; i++)
        if (extents[i].shard.entry_count > 0)
            status =
                image_restore_page(transaction, &extents[i].shard, reader_sized(pages), &restored_count, err);
    return status;
}

static int drop_page(void *context, struct slice page, struct error *err)
{
    (void)context, (void)page, (void)err;
    return 0;
}

static void save(struct store *store)
{
    struct error err;
    struct buffer catalog = {0}, list = {0};
    struct snapshot *snapshot = snapshot_create(store, &err);
    snapshot_pin(snapshot);
    assert(image_write_catalog(snapshot, &catalog, &err) == 0 &&
           image_list_shards(snapshot, &list, &err) == 0);
    const struct image_shard *shards = (const struct image_shard *)list.data;
    for (size_t i = 0; i < list.size / sizeof *shards; i++)
        assert(image_write_shard(snapshot, &shards[i], drop_page, NULL, &err) == 0);
    snapshot_destroy(snapshot);

    /* A cluster that restarts does this over the catalog that it has. */
    struct transaction *transaction = transaction_begin(store, &err);
    image_restore_catalog(transaction, 0, buffer_slice(&catalog), &err);
    transaction_discard(transaction);
    buffer_free(&catalog);
    buffer_free(&list);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    log_set_level((enum log_level)(LOG_ERROR + 1));
    struct reader input = reader_of(slice_of(data, size));
    struct manifest manifest = {0}, again = {0};
    struct buffer bytes = {0};
    struct error err;
    if (manifest_decode(reader_sized(&input), &manifest, &err) == 0) {
        manifest_encode(&manifest, &bytes);
        assert(manifest_decode(buffer_slice(&bytes), &again, &err) == 0 && again.epoch == manifest.epoch);
        sources_saved_progress(buffer_slice(&manifest.sources), &(struct progress){0});

        struct store *store = store_create(STORE_BYTES, &err);
        struct transaction *transaction = transaction_begin(store, &err);
        if (restore(transaction, &manifest, &input, &err) == 0) {
            transaction_commit(transaction);
            save(store);
        } else {
            transaction_discard(transaction);
        }
        store_destroy(store);
    }
    buffer_free(&bytes);
    manifest_free(&manifest);
    manifest_free(&again);
    return 0;
}
