#include "ingest/checkpoint/archive.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "ingest/log/frames.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

static const char partial_suffix[] = ".partial";

static int open_part(struct frame_file *file, const struct path *checkpoint, enum frames_kind kind,
                     enum frames_mode mode, struct error *err)
{
    struct path path;
    *file = (struct frame_file){0};
    if (path_join(&path, checkpoint->text, kind == FRAMES_MANIFEST ? "manifest" : "shards", err) != 0)
        return -1;
    return frames_open(file, path.text, kind, mode, err);
}

static int remove_partial(const char *folder, int64_t number, struct error *err)
{
    static const char *const parts[] = {"manifest", "shards"};
    struct path partial, path;
    if (path_join_numbered(&partial, folder, number, partial_suffix, err) != 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (path_join(&path, partial.text, parts[i], err) == 0)
            unlink(path.text);
    return rmdir(partial.text) == 0 || errno == ENOENT ? 0 : file_error("remove", partial.text, err);
}

static int rename_checkpoint(const char *folder, int64_t number, const char *old_suffix,
                             const char *new_suffix, struct error *err)
{
    struct path from, to;
    if (path_join_numbered(&from, folder, number, old_suffix, err) != 0 ||
        path_join_numbered(&to, folder, number, new_suffix, err) != 0)
        return -1;
    return rename(from.text, to.text) == 0 ? folder_sync_parent(to.text, err)
                                           : file_error("rename", from.text, err);
}

struct shard_output {
    struct frame_file file;
    uint64_t checksum;
};

static int write_page(void *context, struct slice page, struct error *err)
{
    struct shard_output *output = context;
    off_t start = (off_t)output->file.position;
    output->checksum = XXH3_64bits_withSeed(page.data, page.size, output->checksum);
    if (frames_append(&output->file, page, err) != 0)
        return -1;
    /* Only a hint: with less left for the last sync, the logs' own syncs do not queue behind it. */
    sync_file_range(output->file.fd, start, 0, SYNC_FILE_RANGE_WRITE);
    return 0;
}

static int write_shards(const struct path *checkpoint, struct manifest *manifest, struct snapshot *snapshot,
                        uint64_t *size_bytes, struct error *err)
{
    struct shard_output output;
    struct buffer list = {0};
    int status = open_part(&output.file, checkpoint, FRAMES_SHARDS, FRAMES_APPEND, err);
    if (status == 0)
        status = image_list_shards(snapshot, &list, err);
    const struct image_shard *shards = (const struct image_shard *)list.data;
    for (size_t i = 0; status == 0 && i < list.size / sizeof *shards; i++) {
        output.checksum = 0;
        status = image_write_shard(snapshot, &shards[i], write_page, &output, err);
        struct shard_extent extent = {shards[i], output.file.position, output.checksum};
        buffer_append(&manifest->extents, &extent, sizeof extent);
    }
    if (status == 0)
        status = manifest->extents.failed ? error_no_memory(err) : frames_sync(&output.file, err);
    *size_bytes = output.file.position;
    buffer_free(&list);
    frames_close(&output.file);
    return status;
}

static int write_manifest(const struct path *checkpoint, const struct manifest *manifest, struct error *err)
{
    struct frame_file file;
    struct buffer bytes = {0};
    manifest_encode(manifest, &bytes);
    int status = open_part(&file, checkpoint, FRAMES_MANIFEST, FRAMES_APPEND, err);
    if (status == 0)
        status =
            bytes.failed ? error_no_memory(err) : frames_append_durably(&file, buffer_slice(&bytes), err);
    buffer_free(&bytes);
    frames_close(&file);
    return status;
}

int archive_write(const char *folder, struct manifest *manifest, struct snapshot *snapshot,
                  uint64_t *size_bytes, struct error *err)
{
    struct path partial;
    if (path_join_numbered(&partial, folder, manifest->number, partial_suffix, err) == 0 &&
        folder_make(partial.text, err) == 0 && image_write_catalog(snapshot, &manifest->catalog, err) == 0 &&
        write_shards(&partial, manifest, snapshot, size_bytes, err) == 0 &&
        write_manifest(&partial, manifest, err) == 0 &&
        rename_checkpoint(folder, manifest->number, partial_suffix, "", err) == 0)
        return 0;
    struct error ignored;
    remove_partial(folder, manifest->number, &ignored);
    return -1;
}

static int read_whole_frame(struct frame_file *file, struct slice *payload, struct error *err)
{
    int status = frames_next(file, payload, err);
    if (status == 0)
        return frames_damaged(file, "it ends too soon", err);
    return status < 0 ? -1 : 0;
}

int archive_read_manifest(const char *folder, int64_t number, struct manifest *manifest, struct error *err)
{
    struct path checkpoint;
    struct frame_file file = {0};
    struct slice bytes;
    bool failed = path_join_numbered(&checkpoint, folder, number, "", err) != 0 ||
                  open_part(&file, &checkpoint, FRAMES_MANIFEST, FRAMES_READ, err) != 0 ||
                  read_whole_frame(&file, &bytes, err) != 0 || manifest_decode(bytes, manifest, err) != 0;
    frames_close(&file);
    manifest->number = number;
    return failed ? -1 : 0;
}

static int read_shard(struct frame_file *file, const struct shard_extent *extent,
                      struct transaction *transaction, struct error *err)
{
    uint64_t entry_count = 0, checksum = 0;
    while (file->position < extent->end) {
        struct slice page;
        if (read_whole_frame(file, &page, err) != 0 ||
            image_restore_page(transaction, &extent->shard, page, &entry_count, err) != 0)
            return -1;
        checksum = XXH3_64bits_withSeed(page.data, page.size, checksum);
    }
    if (entry_count != extent->shard.entry_count || checksum != extent->checksum)
        return frames_damaged(file, "a shard is not the one that the manifest names", err);
    return 0;
}

int archive_read_shards(const char *folder, const struct manifest *manifest, struct transaction *transaction,
                        struct error *err)
{
    struct path checkpoint;
    struct frame_file file;
    if (path_join_numbered(&checkpoint, folder, manifest->number, "", err) != 0 ||
        open_part(&file, &checkpoint, FRAMES_SHARDS, FRAMES_READ, err) != 0)
        return -1;
    size_t count;
    const struct shard_extent *extents = manifest_extents(manifest, &count);
    int status = 0;
    for (size_t i = 0; status == 0 && i < count; i++)
        status = read_shard(&file, &extents[i], transaction, err);
    frames_close(&file);
    return status;
}

/* Returns 1, 0 if the checkpoint cannot be used, or -1. */
static int try_checkpoint(const char *folder, int64_t number, struct store *store, struct manifest *manifest,
                          struct error *err)
{
    int64_t start_us = clock_monotonic_us();
    struct transaction *transaction = transaction_begin(store, err);
    if (!transaction)
        return -1;
    if (archive_read_manifest(folder, number, manifest, err) == 0 &&
        image_restore_catalog(transaction, manifest->epoch, buffer_slice(&manifest->catalog), err) == 0 &&
        archive_read_shards(folder, manifest, transaction, err) == 0) {
        transaction_commit(transaction);
        log_line(LOG_INFO, "restored checkpoint %" PRId64 " in %" PRId64 " ms", number,
                 (clock_monotonic_us() - start_us) / 1000);
        return 1;
    }
    transaction_discard(transaction);
    manifest_free(manifest);
    if (error_is(err, "53200"))
        return error_set(err, "53200", "Start the node with more --memory.",
                         "the tables in \"%s\" do not fit in memory", folder);
    if (error_is(err, "53000") || error_is(err, "42501"))
        return -1;
    log_line(LOG_ERROR, "checkpoint %" PRId64 " cannot be used: %s", number, err->message);
    return 0;
}

static int remove_all_partial(const char *folder, struct buffer *list, struct error *err)
{
    if (folder_list_numbered(folder, partial_suffix, list, err) != 0)
        return -1;
    const int64_t *numbers = (const int64_t *)list->data;
    for (size_t i = 0; i < list->size / sizeof *numbers; i++) {
        log_line(LOG_WARNING, "removing checkpoint %" PRId64 ", which was left unfinished", numbers[i]);
        if (remove_partial(folder, numbers[i], err) != 0)
            return -1;
    }
    return 0;
}

int archive_tidy(const char *folder, struct error *err)
{
    struct buffer list = {0};
    bool failed = folder_make(folder, err) != 0 || remove_all_partial(folder, &list, err) != 0;
    buffer_free(&list);
    return failed ? -1 : 0;
}

int archive_restore(const char *folder, struct store *store, struct manifest *manifest, int64_t *last_number,
                    struct error *err)
{
    struct buffer list = {0};
    bool failed = archive_tidy(folder, err) != 0 || folder_list_numbered(folder, "", &list, err) != 0;
    const int64_t *numbers = (const int64_t *)list.data;
    size_t left = failed ? 0 : list.size / sizeof *numbers;
    *last_number = left > 0 ? numbers[left - 1] : 0;
    int status = failed ? -1 : 0;
    while (status == 0 && left > 0) {
        status = try_checkpoint(folder, numbers[--left], store, manifest, err);
        if (status == 0)
            log_line(LOG_WARNING, "falling back to %s", left > 0 ? "the checkpoint before it" : "the log");
    }
    manifest->fell_back = manifest->fell_back || manifest->number != *last_number;
    buffer_free(&list);
    return status < 0 ? -1 : 0;
}

int archive_prune(const char *folder, int64_t newest, int64_t previous, struct error *err)
{
    struct buffer list = {0};
    int status = folder_list_numbered(folder, "", &list, err);
    const int64_t *numbers = (const int64_t *)list.data;
    for (size_t i = 0; status == 0 && i < list.size / sizeof *numbers; i++)
        if (numbers[i] != newest && numbers[i] != previous)
            status = rename_checkpoint(folder, numbers[i], "", partial_suffix, err) == 0
                         ? remove_partial(folder, numbers[i], err)
                         : -1;
    buffer_free(&list);
    return status;
}
