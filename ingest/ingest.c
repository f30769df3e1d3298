/* The writer's thread, from its start to its stop. */
#include "ingest/ingest_state.h"

#include "base/clock.h"
#include "base/log.h"
#include "ingest/shared/take_over.h"
#include "ingest/wake.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    IDLE_TICK_MS = 100,
    HURRIED_TICK_MS = 10,
    STALL_LIMIT_US = 5000000, /* after which a node serves without the tables that are still loading */
};

/* Returns false once the thread should end. Statements wait while half a source transaction is applied. */
static bool take_request(struct ingest *ingest, struct request **request)
{
    pthread_mutex_lock(&ingest->mutex);
    *request = ingest->writer.half && !ingest->stopping ? NULL : ingest->first;
    if (*request)
        ingest->first = (*request)->next;
    bool go_on = !ingest->stopping;
    pthread_mutex_unlock(&ingest->mutex);
    return go_on;
}

static void raise_flag(struct ingest *ingest, bool *flag)
{
    pthread_mutex_lock(&ingest->mutex);
    *flag = true;
    pthread_cond_broadcast(&ingest->changed);
    pthread_mutex_unlock(&ingest->mutex);
}

static void hand_back_finished(struct ingest *ingest, bool give_up)
{
    for (struct request *request; (request = writer_take_finished(&ingest->writer, give_up));)
        raise_flag(ingest, &request->finished);
}

static bool is_loading(const struct ingest *ingest)
{
    return discovery_is_starting(ingest->discovery) || sources_loading(ingest->writer.sources, ANY_TABLE);
}

static bool has_caught_up(const struct ingest *ingest)
{
    int64_t stalled_us = clock_monotonic_us() - sources_last_catching_up_us(ingest->writer.sources);
    return !is_loading(ingest) || writer_is_paused(&ingest->writer) || stalled_us >= STALL_LIMIT_US;
}

/* Only this thread sets `ready`, so it may read it without the mutex. */
static void check_ready(struct ingest *ingest)
{
    if (ingest->ready || !(ingest->writer.sink ? ingest->turns.is_ready : has_caught_up(ingest)))
        return;
    if (ingest->writer.sources && is_loading(ingest))
        log_line(LOG_WARNING,
                 "some tables cannot reach the end of their topics, and refuse queries until they do");
    raise_flag(ingest, &ingest->ready);
}

static void sleep_until_woken(struct ingest *ingest, int wake_fd, int64_t due_us)
{
    const struct writer *writer = &ingest->writer;
    struct pollfd sources[] = {{wake_fd, POLLIN}, {writer->log->wake_fd, POLLIN}};
    bool hurried = writer->half || (writer->sources && sources_in_a_hurry(writer->sources));
    int64_t wait_ms = hurried ? HURRIED_TICK_MS : IDLE_TICK_MS,
            left_ms = (due_us - clock_monotonic_us()) / 1000 + 1;
    if (left_ms < wait_ms)
        wait_ms = left_ms > 0 ? left_ms : 0;
    poll(sources, !writer->sources || writer_is_paused(writer) ? 1 : 2, (int)wait_ms);
    if (sources[0].revents)
        wake_clear(wake_fd);
}

/* Only this thread publishes epochs, so the newest is the one that the state is of. */
static void record_position(struct ingest *ingest)
{
    const struct writer *writer = &ingest->writer;
    if (!positions_are_wanted(&ingest->positions))
        return;
    snapshot_pin(writer->view);
    uint64_t epoch = snapshot_epoch(writer->view);
    snapshot_unpin(writer->view);
    if (positions_have(&ingest->positions, epoch))
        return;
    struct buffer saved = {0};
    if (writer->sink) {
        struct slice bytes = take_over_saved_sources(writer->sink->state(writer->sink->self));
        buffer_append(&saved, bytes.data, bytes.size);
    } else {
        sources_save(writer->sources, &saved);
    }
    positions_add(&ingest->positions, epoch, &saved);
}

static void *run_in_cluster(void *argument)
{
    struct ingest *ingest = argument;
    while (!ingest->turns.stopping) {
        int64_t due_us =
            turns_take(&ingest->turns, !ingest->ready && ingest->writer.sources && has_caught_up(ingest));
        check_ready(ingest);
        record_position(ingest);
        if (due_us)
            sleep_until_woken(ingest, ingest->writer.sink->wake_fd, due_us);
    }
    turns_end(&ingest->turns);
    return NULL;
}

/* Statements and batches of events take turns, so neither can starve the other. */
static void *run(void *argument)
{
    struct ingest *ingest = argument;
    struct request *request;
    while (take_request(ingest, &request)) {
        if (request) {
            writer_run_request(&ingest->writer, request);
            hand_back_finished(ingest, false);
        }
        bool busy = writer_step(&ingest->writer);
        hand_back_finished(ingest, false);
        check_ready(ingest);
        record_position(ingest);
        checkpointer_step(ingest->checkpointer, ingest->writer.sources, ingest->writer.control.file.position);
        if (!busy && !request)
            sleep_until_woken(ingest, ingest->wake_fd, INT64_MAX);
    }
    for (; request; take_request(ingest, &request)) {
        request_fail_for_shutdown(request);
        raise_flag(ingest, &request->finished);
    }
    hand_back_finished(ingest, true);
    return NULL;
}

/* Its tables would seem to be gone. */
static int check_same_kind(const struct ingest_options *options, struct error *err)
{
    struct path other;
    if (path_join(&other, options->data_folder, options->cluster ? "control.log" : "clusters", err) != 0)
        return -1;
    if (access(other.text, F_OK) != 0)
        return 0;
    return error_set(err, "55000", "Start the node on another --data folder.", "\"%s\" is the folder of %s",
                     options->data_folder, options->cluster ? "a lone node" : "a cluster's node");
}

static int open_parts(struct ingest *ingest, struct store *store, const struct ingest_options *options,
                      struct error *err)
{
    ingest->lock_fd = folder_lock(options->data_folder, err);
    ingest->wake_fd = ingest->lock_fd < 0 ? -1 : wake_open(err);
    if (ingest->wake_fd < 0 || check_same_kind(options, err) != 0 ||
        (!options->cluster &&
         !(ingest->checkpointer = checkpointer_open(store, options, ingest->wake_fd, err))))
        return -1;
    const struct manifest *restored = options->cluster ? NULL : checkpointer_restored(ingest->checkpointer);
    struct event_log *log =
        options->kafka_brokers
            ? kafka_log_open(options->kafka_brokers, options->kafka_options, options->kafka_option_count, err)
            : embedded_log_open(options->data_folder, err);
    if (!log || writer_open(&ingest->writer, store, options, log, restored, err) != 0 ||
        (options->cluster && turns_open(&ingest->turns, &ingest->writer, options, err) != 0))
        return -1;
    ingest->last_load_number = ingest->writer.control.last_load_number;
    if (options->topic_prefix && !(ingest->discovery = discovery_open(ingest, store, options, err)))
        return -1;
    return wake_start_thread(&ingest->thread, "ectype-ingest", options->cluster ? run_in_cluster : run,
                             ingest, err);
}

static void free_ingest(struct ingest *ingest)
{
    discovery_close(ingest->discovery);
    checkpointer_close(ingest->checkpointer);
    writer_close(&ingest->writer);
    turns_close(&ingest->turns);
    positions_free(&ingest->positions);
    if (ingest->wake_fd >= 0)
        close(ingest->wake_fd);
    if (ingest->lock_fd >= 0)
        close(ingest->lock_fd);
    pthread_cond_destroy(&ingest->changed);
    pthread_mutex_destroy(&ingest->mutex);
    free(ingest);
}

struct ingest *ingest_start(struct store *store, const struct ingest_options *options, struct error *err)
{
    struct ingest *ingest = calloc(1, sizeof *ingest);
    if (!ingest) {
        error_no_memory(err);
        return NULL;
    }
    pthread_mutex_init(&ingest->mutex, NULL);
    pthread_mutex_init(&ingest->positions.mutex, NULL);
    ingest->has_kafka = options->kafka_brokers != NULL;
    wake_init_condition(&ingest->changed);
    if (open_parts(ingest, store, options, err) != 0)
        free_ingest(ingest);
    else if (ingest->discovery && discovery_start(ingest->discovery, err) != 0)
        ingest_stop(ingest);
    else
        return ingest;
    return NULL;
}

bool ingest_wait_ready(struct ingest *ingest, int timeout_ms)
{
    int64_t deadline_us = clock_monotonic_us() + (int64_t)timeout_ms * 1000;
    pthread_mutex_lock(&ingest->mutex);
    while (!ingest->ready && !ingest->stopping &&
           wake_wait_until(&ingest->changed, &ingest->mutex, deadline_us))
        continue;
    bool ready = ingest->ready;
    pthread_mutex_unlock(&ingest->mutex);
    return ready;
}

struct status *ingest_status(struct ingest *ingest)
{
    return ingest->writer.sink ? ingest->turns.status : ingest->writer.status;
}

struct status *ingest_own_status(struct ingest *ingest)
{
    return ingest->writer.status;
}

bool ingest_is_leading(struct ingest *ingest)
{
    return !ingest->writer.sink || ingest->turns.is_leading;
}

int ingest_list_topics(struct ingest *ingest, struct buffer *topics, struct error *err)
{
    if (ingest->writer.sink)
        return control_topics_list_followed(ingest->writer.control.topics, topics, err);
    return control_list_topics(ingest->writer.following.data_folder, topics, err);
}

void ingest_interrupt(struct ingest *ingest)
{
    raise_flag(ingest, &ingest->stopping);
    ingest->turns.stopping = true;
    if (ingest->checkpointer)
        checkpointer_interrupt(ingest->checkpointer);
    wake_signal(ingest->writer.sink ? ingest->writer.sink->wake_fd : ingest->wake_fd);
}

void ingest_stop(struct ingest *ingest)
{
    ingest_interrupt(ingest);
    pthread_join(ingest->thread, NULL);
    if (ingest->checkpointer)
        checkpointer_finish(ingest->checkpointer, ingest->writer.sources,
                            ingest->writer.control.file.position);
    free_ingest(ingest);
}
