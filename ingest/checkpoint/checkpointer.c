#include "ingest/checkpoint/checkpointer.h"

#include "base/clock.h"
#include "base/log.h"
#include "ingest/checkpoint/archive.h"
#include "ingest/control/control.h"
#include "ingest/log/topic_file.h"
#include "ingest/wake.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

struct checkpointer {
    struct path data_folder, folder;
    bool from_kafka;
    int wake_fd;
    int64_t interval_us;
    pthread_t thread;
    bool has_thread;

    /* The writer's while `busy` is false, and otherwise the thread's. */
    struct snapshot *snapshot;
    struct manifest newest, next;
    int64_t last_number, due_us;
    uint64_t taken_request; /* the last that `next` answers */

    atomic_bool busy;
    _Atomic uint64_t last_request;
    pthread_mutex_t mutex; /* for changing those two, and for all that follows */
    pthread_cond_t changed;
    uint64_t answered_request, satisfied_request;
    struct error failure;
    bool interrupted, closing;
};

static bool holds_the_same(const struct manifest *a, const struct manifest *b)
{
    return a->epoch == b->epoch && a->control_position == b->control_position &&
           slice_equal(buffer_slice(&a->sources), buffer_slice(&b->sources));
}

/* A feed syncs after a node can read. Offsets that a power cut took back would be used again, and skipped. */
static int sync_topics(const struct checkpointer *checkpointer, struct error *err)
{
    size_t count;
    const struct topic_need *needs = manifest_needs(&checkpointer->next, &count);
    for (size_t i = 0; i < count; i++)
        if (topic_file_sync(checkpointer->data_folder.text, needs[i].topic, err) != 0)
            return -1;
    return 0;
}

static bool has_newer_follower(const struct catalog *catalog, const struct manifest *older, const char *topic)
{
    for (size_t i = 0; i < catalog_table_count(catalog); i++) {
        const struct table *table = catalog_table_at(catalog, i);
        if (table->id > older->last_table_id && table->topic && strcmp(table->topic, topic) == 0)
            return true;
    }
    return false;
}

/* A table that is newer than the older checkpoint would read its topic from the start after a fall back. */
static int64_t trimming_offset(struct checkpointer *checkpointer, const struct topic_need *need)
{
    size_t count;
    const struct manifest *older = &checkpointer->newest;
    const struct topic_need *older_needs = manifest_needs(older, &count);
    int64_t offset = OFFSET_START;
    for (size_t i = 0; i < count; i++)
        if (strcmp(older_needs[i].topic, need->topic) == 0)
            offset = older_needs[i].offset < need->offset ? older_needs[i].offset : need->offset;
    snapshot_pin(checkpointer->snapshot);
    if (has_newer_follower(snapshot_catalog(checkpointer->snapshot), older, need->topic))
        offset = OFFSET_START;
    snapshot_unpin(checkpointer->snapshot);
    return offset;
}

/* `next` is durable, and `newest` has become the older of the two. */
static int trim(struct checkpointer *checkpointer, struct error *err)
{
    const char *data_folder = checkpointer->data_folder.text;
    const struct manifest *older = &checkpointer->newest;
    if (archive_prune(checkpointer->folder.text, checkpointer->next.number, older->number, err) != 0 ||
        control_trim(data_folder, older->control_position, err) != 0)
        return -1;
    size_t count;
    const struct topic_need *needs = manifest_needs(&checkpointer->next, &count);
    for (size_t i = 0; i < count; i++)
        if (topic_file_trim(data_folder, needs[i].topic, trimming_offset(checkpointer, &needs[i]), err) != 0)
            return -1;
    return 0;
}

static int write_next(struct checkpointer *checkpointer, struct error *err)
{
    struct manifest *next = &checkpointer->next;
    int64_t start_us = clock_monotonic_us();
    uint64_t size_bytes = 0;
    next->number = ++checkpointer->last_number;
    int status =
        next->sources.failed || next->needs.failed ? error_no_memory(err) : sync_topics(checkpointer, err);
    if (status == 0)
        status = archive_write(checkpointer->folder.text, next, checkpointer->snapshot, &size_bytes, err);
    snapshot_unpin(checkpointer->snapshot);
    if (status != 0) {
        log_line(LOG_ERROR, "checkpoint %" PRId64 " failed, and the node goes on: %s", next->number,
                 err->message);
        return -1;
    }
    struct error untidy;
    if (trim(checkpointer, &untidy) != 0)
        log_line(LOG_WARNING, "old checkpoints and logs were not all removed: %s", untidy.message);
    log_line(LOG_INFO,
             "wrote checkpoint %" PRId64 " of epoch %" PRIu64 ": %" PRIu64 " bytes in %" PRId64 " ms",
             next->number, next->epoch, size_bytes, (clock_monotonic_us() - start_us) / 1000);
    manifest_free(&checkpointer->newest);
    checkpointer->newest = *next;
    *next = (struct manifest){0};
    return 0;
}

static void take_checkpoint(struct checkpointer *checkpointer)
{
    struct error err;
    int status = 0;
    if (checkpointer->newest.number > 0 && holds_the_same(&checkpointer->newest, &checkpointer->next))
        snapshot_unpin(checkpointer->snapshot);
    else
        status = write_next(checkpointer, &err);
    manifest_free(&checkpointer->next);
    checkpointer->due_us = clock_monotonic_us() + checkpointer->interval_us;

    pthread_mutex_lock(&checkpointer->mutex);
    checkpointer->answered_request = checkpointer->taken_request;
    if (status == 0)
        checkpointer->satisfied_request = checkpointer->taken_request;
    else
        checkpointer->failure = err;
    checkpointer->busy = false;
    pthread_cond_broadcast(&checkpointer->changed);
    pthread_mutex_unlock(&checkpointer->mutex);
    wake_signal(checkpointer->wake_fd);
}

static void *run(void *argument)
{
    struct checkpointer *checkpointer = argument;
    for (;;) {
        pthread_mutex_lock(&checkpointer->mutex);
        while (!checkpointer->busy && !checkpointer->closing)
            pthread_cond_wait(&checkpointer->changed, &checkpointer->mutex);
        pthread_mutex_unlock(&checkpointer->mutex);
        if (!checkpointer->busy)
            return NULL;
        take_checkpoint(checkpointer);
    }
}

static void note_need(void *context, const char *topic, int32_t partition, int64_t offset)
{
    (void)partition; /* The embedded log has one. */
    struct topic_need need = {.offset = offset};
    snprintf(need.topic, sizeof need.topic, "%s", topic);
    buffer_append(context, &need, sizeof need);
}

static bool is_any_behind(const struct sources *sources, const struct catalog *catalog)
{
    struct error cause;
    for (size_t i = 0; i < catalog_table_count(catalog); i++)
        if (sources_stopped(sources, catalog_table_at(catalog, i)->id, &cause))
            return true;
    return sources_loading(sources, ANY_TABLE);
}

static void start(struct checkpointer *checkpointer, const struct sources *sources, uint64_t control_position)
{
    struct manifest *next = &checkpointer->next;
    checkpointer->taken_request = checkpointer->last_request;
    snapshot_pin(checkpointer->snapshot);
    const struct catalog *catalog = snapshot_catalog(checkpointer->snapshot);
    size_t table_count = catalog_table_count(catalog);
    *next =
        (struct manifest){.epoch = snapshot_epoch(checkpointer->snapshot),
                          .control_position = control_position,
                          .last_table_id = table_count ? catalog_table_at(catalog, table_count - 1)->id : 0,
                          .from_kafka = checkpointer->from_kafka};
    next->fell_back = checkpointer->newest.fell_back && is_any_behind(sources, catalog);
    sources_save(sources, &next->sources);
    if (!checkpointer->from_kafka)
        sources_visit_needed(sources, note_need, &next->needs);

    pthread_mutex_lock(&checkpointer->mutex);
    checkpointer->busy = true;
    pthread_cond_broadcast(&checkpointer->changed);
    pthread_mutex_unlock(&checkpointer->mutex);
}

void checkpointer_step(struct checkpointer *checkpointer, const struct sources *sources,
                       uint64_t control_position)
{
    if (checkpointer->busy)
        return;
    if (checkpointer->last_request > checkpointer->taken_request ||
        (checkpointer->interval_us > 0 && clock_monotonic_us() >= checkpointer->due_us))
        start(checkpointer, sources, control_position);
}

int checkpointer_request(struct checkpointer *checkpointer, struct error *err)
{
    pthread_mutex_lock(&checkpointer->mutex);
    uint64_t request = ++checkpointer->last_request;
    wake_signal(checkpointer->wake_fd);
    while (checkpointer->answered_request < request && !checkpointer->interrupted)
        pthread_cond_wait(&checkpointer->changed, &checkpointer->mutex);
    int status = checkpointer->satisfied_request >= request ? 0 : -1;
    if (checkpointer->answered_request < request)
        error_describe(err, "57P01", NULL, "the node is shutting down");
    else if (status != 0)
        *err = checkpointer->failure;
    pthread_mutex_unlock(&checkpointer->mutex);
    return status;
}

static void raise_flag(struct checkpointer *checkpointer, bool *flag)
{
    pthread_mutex_lock(&checkpointer->mutex);
    *flag = true;
    pthread_cond_broadcast(&checkpointer->changed);
    pthread_mutex_unlock(&checkpointer->mutex);
}

void checkpointer_interrupt(struct checkpointer *checkpointer)
{
    raise_flag(checkpointer, &checkpointer->interrupted);
}

static void wait_until_idle(struct checkpointer *checkpointer)
{
    pthread_mutex_lock(&checkpointer->mutex);
    while (checkpointer->busy)
        pthread_cond_wait(&checkpointer->changed, &checkpointer->mutex);
    pthread_mutex_unlock(&checkpointer->mutex);
}

void checkpointer_finish(struct checkpointer *checkpointer, const struct sources *sources,
                         uint64_t control_position)
{
    wait_until_idle(checkpointer);
    start(checkpointer, sources, control_position);
    wait_until_idle(checkpointer);
}

/* Offsets of one log mean nothing in another. */
static int check_same_log(struct checkpointer *checkpointer, struct error *err)
{
    bool follows_topics = false, from_kafka = checkpointer->newest.from_kafka;
    snapshot_pin(checkpointer->snapshot);
    const struct catalog *catalog = snapshot_catalog(checkpointer->snapshot);
    for (size_t i = 0; i < catalog_table_count(catalog); i++)
        follows_topics = follows_topics || catalog_table_at(catalog, i)->topic;
    snapshot_unpin(checkpointer->snapshot);
    if (!follows_topics || from_kafka == checkpointer->from_kafka)
        return 0;
    return error_set(err, "55000",
                     from_kafka ? "Start the node with --kafka, or on another --data folder."
                                : "Start the node without --kafka, or on another --data folder.",
                     "the tables in \"%s\" follow %s", checkpointer->data_folder.text,
                     from_kafka ? "Kafka" : "the embedded log");
}

static int open_parts(struct checkpointer *checkpointer, struct store *store, const char *data_folder,
                      struct error *err)
{
    snprintf(checkpointer->data_folder.text, sizeof checkpointer->data_folder.text, "%s", data_folder);
    checkpointer->snapshot = snapshot_create(store, err);
    if (!checkpointer->snapshot || path_join(&checkpointer->folder, data_folder, "checkpoints", err) != 0 ||
        archive_restore(checkpointer->folder.text, store, &checkpointer->newest, &checkpointer->last_number,
                        err) != 0 ||
        check_same_log(checkpointer, err) != 0)
        return -1;
    checkpointer->due_us = clock_monotonic_us() + checkpointer->interval_us;
    checkpointer->has_thread =
        wake_start_thread(&checkpointer->thread, "ectype-ckpt", run, checkpointer, err) == 0;
    return checkpointer->has_thread ? 0 : -1;
}

struct checkpointer *checkpointer_open(struct store *store, const struct ingest_options *options, int wake_fd,
                                       struct error *err)
{
    struct checkpointer *checkpointer = calloc(1, sizeof *checkpointer);
    if (!checkpointer) {
        error_no_memory(err);
        return NULL;
    }
    checkpointer->from_kafka = options->kafka_brokers != NULL;
    checkpointer->wake_fd = wake_fd;
    checkpointer->interval_us = options->checkpoint_interval_us;
    pthread_mutex_init(&checkpointer->mutex, NULL);
    wake_init_condition(&checkpointer->changed);
    if (open_parts(checkpointer, store, options->data_folder, err) == 0)
        return checkpointer;
    checkpointer_close(checkpointer);
    return NULL;
}

const struct manifest *checkpointer_restored(const struct checkpointer *checkpointer)
{
    return &checkpointer->newest;
}

void checkpointer_close(struct checkpointer *checkpointer)
{
    if (!checkpointer)
        return;
    raise_flag(checkpointer, &checkpointer->closing);
    if (checkpointer->has_thread)
        pthread_join(checkpointer->thread, NULL);
    snapshot_destroy(checkpointer->snapshot);
    manifest_free(&checkpointer->newest);
    pthread_cond_destroy(&checkpointer->changed);
    pthread_mutex_destroy(&checkpointer->mutex);
    free(checkpointer);
}
