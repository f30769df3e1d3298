#include "clone/replicate/copiers.h"

#include "clone/replicate/data_file.h"
#include "clone/replicate/names.h"
#include "clone/replicate/tasks.h"

const char *const copier_names[] = {"s3-to-s3", "s3-multipart", "streaming"};

struct transfer {
    const struct data_place *from;
    const struct data_file *original;
    struct data_file *copy;
    char etag[ETAG_BYTES];
};

struct copying {
    enum copier copier;
    const struct data_place *to;
    const atomic_bool *stopping;
    struct transfer *transfers;
    size_t count;
};

bool copier_supports(enum copier copier, const struct file_store *from, const struct file_store *to)
{
    if (copier == COPIER_S3_TO_S3)
        return from && to && s3_shares_server(from, to);
    return copier == COPIER_STREAMING || (to && strcmp(to->location.scheme, "s3") == 0);
}

struct stoppable {
    struct byte_sink sink, *next;
    const atomic_bool *stopping;
};

static int pass_unless_stopped(struct byte_sink *sink, struct slice bytes, struct error *err)
{
    const struct stoppable *stoppable = (const struct stoppable *)sink;
    if (stoppable->stopping && *stoppable->stopping)
        return error_copy_stopped(err);
    return stoppable->next->put(stoppable->next, bytes, err);
}

static int stream_file(const struct copying *copying, struct transfer *transfer, const char *key,
                       struct error *err)
{
    struct upload *upload = file_store_upload(copying->to->store, key, err);
    if (!upload)
        return -1;
    struct stoppable sink = {{pass_unless_stopped}, &upload->sink, copying->stopping};
    int status = data_file_get(transfer->from, transfer->original, &sink.sink, err) == 0
                     ? upload->finish(upload, err)
                     : -1;
    memcpy(transfer->etag, upload->etag, sizeof transfer->etag);
    upload->free(upload);
    return status;
}

/* The server cannot work out our checksum, so it copies only a file that is still the one that we wrote. Any
 * other comes through here, and is checked. */
static int copy_file(void *context, size_t number, struct error *err)
{
    const struct copying *copying = context;
    struct transfer *transfer = &copying->transfers[number];
    const struct data_file *original = transfer->original;
    struct buffer from_key = {0}, to_key = {0};
    const char *key = place_key(copying->to, transfer->copy->path, &to_key);
    int copied = 0;
    if (copying->copier == COPIER_S3_TO_S3 && original->etag &&
        s3_shares_server(transfer->from->store, copying->to->store))
        copied = s3_copy(transfer->from->store, place_key(transfer->from, original->path, &from_key),
                         original->etag, copying->to->store, key, transfer->etag, err);
    int status = copied == 0 ? stream_file(copying, transfer, key, err) : copied > 0 ? 0 : -1;
    buffer_free(&from_key);
    buffer_free(&to_key);
    return status;
}

static int plan_partition(struct copying *copying, const struct stored_table *source,
                          struct revision *revision, size_t number, struct error *err)
{
    struct arena *arena = revision->shelf.shelves->arena;
    struct partition *partition = &revision->offered[number];
    const struct data_file *originals = partition->files;
    if (partition->file_count == 0)
        return error_set(err, "42809", "Replicate from there.", "the source is a mirror of a database");
    partition->location = revision->next.location;
    if (!(partition->files = arena_copy(arena, originals, partition->file_count * sizeof *originals)))
        return error_no_memory(err);
    for (size_t i = 0; i < partition->file_count; i++) {
        struct buffer path = {0};
        buffer_printf(&path, "%s/", revision->id.text);
        path_append_partition(&path, &revision->next, partition);
        buffer_printf(&path, "part-%05zu-%05zu.csv", number, i);
        if (!(partition->files[i].path = buffer_keep(&path, arena, err)))
            return -1;
        copying->transfers[copying->count++] =
            (struct transfer){&source->places[number], &originals[i], &partition->files[i]};
    }
    return 0;
}

int copier_copy_files(enum copier copier, const struct stored_table *source, struct revision *revision,
                      const atomic_bool *stopping, struct error *err)
{
    struct arena *arena = revision->shelf.shelves->arena;
    size_t count = 0;
    for (size_t i = 0; i < revision->offered_count; i++)
        count += revision->chosen[i] ? revision->offered[i].file_count : 0;
    struct copying copying = {copier, &revision->place, stopping,
                              arena_array(arena, count, sizeof(struct transfer))};
    if (!copying.transfers)
        return error_no_memory(err);
    for (size_t i = 0; i < revision->offered_count; i++)
        if (revision->chosen[i] && plan_partition(&copying, source, revision, i, err) != 0)
            return -1;
    if (revision_claim(revision, err) != 0 ||
        tasks_run(&(struct tasks){copy_file, &copying, count, revision->place.store->max_parallel, stopping},
                  err) != 0)
        return -1;
    for (struct transfer *transfer = copying.transfers; transfer < copying.transfers + count; transfer++)
        transfer->copy->etag = transfer->etag[0] ? transfer->etag : NULL;
    return 0;
}
