/* The writer's thread, and the queue by which sessions reach it. */
#include "ingest/ingest.h"

#include "base/clock.h"
#include "base/log.h"
#include "ingest/checkpoint/checkpointer.h"
#include "ingest/discovery/discovery.h"
#include "ingest/wake.h"
#include "ingest/writer.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    IDLE_TICK_MS = 100,
    HURRIED_TICK_MS = 10,
    STALL_LIMIT_US = 5000000, /* after which a node serves without the tables that are still loading */
};

struct ingest {
    struct writer writer;
    struct checkpointer *checkpointer;
    struct discovery *discovery; /* NULL without a topic prefix */
    int lock_fd, wake_fd;
    pthread_t thread;
    _Atomic uint64_t last_load_number;

    pthread_mutex_t mutex; /* for all that follows */
    pthread_cond_t changed;
    struct request *first, *last;
    bool ready, stopping;
};

struct load {
    struct ingest *ingest;
    struct row_writer rows;
    bool keep_file;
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

static void announce(struct ingest *ingest, bool *flag)
{
    pthread_mutex_lock(&ingest->mutex);
    *flag = true;
    pthread_cond_broadcast(&ingest->changed);
    pthread_mutex_unlock(&ingest->mutex);
}

static void hand_back_finished(struct ingest *ingest, bool give_up)
{
    for (struct request *request; (request = writer_take_finished(&ingest->writer, give_up));)
        announce(ingest, &request->finished);
}

/* Only this thread sets `ready`, so it may read it without the mutex. */
static void check_ready(struct ingest *ingest)
{
    if (ingest->ready)
        return;
    const struct sources *sources = ingest->writer.sources;
    bool loading = discovery_is_starting(ingest->discovery) || sources_loading(sources, ANY_TABLE);
    int64_t stalled_us = clock_monotonic_us() - sources_last_catching_up_us(sources);
    if (loading && !writer_is_paused(&ingest->writer) && stalled_us < STALL_LIMIT_US)
        return;
    if (loading)
        log_line(LOG_WARNING,
                 "some tables cannot reach the end of their topics, and refuse queries until they do");
    announce(ingest, &ingest->ready);
}

static void sleep_until_woken(struct ingest *ingest)
{
    struct pollfd sources[] = {{ingest->wake_fd, POLLIN}, {ingest->writer.log->wake_fd, POLLIN}};
    const struct writer *writer = &ingest->writer;
    bool hurried = writer->half || sources_in_a_hurry(writer->sources);
    poll(sources, writer_is_paused(writer) ? 1 : 2, hurried ? HURRIED_TICK_MS : IDLE_TICK_MS);
    if (sources[0].revents)
        wake_clear(ingest->wake_fd);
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
        checkpointer_step(ingest->checkpointer, ingest->writer.sources, ingest->writer.control.file.position);
        if (!busy && !request)
            sleep_until_woken(ingest);
    }
    for (; request; take_request(ingest, &request)) {
        request_fail_for_shutdown(request);
        announce(ingest, &request->finished);
    }
    hand_back_finished(ingest, true);
    return NULL;
}

static int open_parts(struct ingest *ingest, struct store *store, const struct ingest_options *options,
                      struct error *err)
{
    ingest->lock_fd = folder_lock(options->data_folder, err);
    ingest->wake_fd = ingest->lock_fd < 0 ? -1 : wake_open(err);
    if (ingest->wake_fd < 0 ||
        !(ingest->checkpointer = checkpointer_open(store, options, ingest->wake_fd, err)))
        return -1;
    const struct manifest *restored = checkpointer_restored(ingest->checkpointer);
    struct event_log *log =
        options->kafka_brokers
            ? kafka_log_open(options->kafka_brokers, options->kafka_options, options->kafka_option_count, err)
            : embedded_log_open(options->data_folder, err);
    if (!log || writer_open(&ingest->writer, store, options, log, restored, err) != 0)
        return -1;
    ingest->last_load_number = ingest->writer.control.last_load_number;
    if (options->topic_prefix && !(ingest->discovery = discovery_open(ingest, store, options, err)))
        return -1;
    return wake_start_thread(&ingest->thread, "ectype-ingest", run, ingest, err);
}

static void free_ingest(struct ingest *ingest)
{
    discovery_close(ingest->discovery);
    checkpointer_close(ingest->checkpointer);
    writer_close(&ingest->writer);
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
    return ingest->writer.status;
}

void ingest_interrupt(struct ingest *ingest)
{
    announce(ingest, &ingest->stopping);
    checkpointer_interrupt(ingest->checkpointer);
    wake_signal(ingest->wake_fd);
}

void ingest_stop(struct ingest *ingest)
{
    ingest_interrupt(ingest);
    pthread_join(ingest->thread, NULL);
    checkpointer_finish(ingest->checkpointer, ingest->writer.sources, ingest->writer.control.file.position);
    free_ingest(ingest);
}

static int submit(struct ingest *ingest, struct request *request)
{
    pthread_mutex_lock(&ingest->mutex);
    if (ingest->stopping) {
        request_fail_for_shutdown(request);
    } else {
        *(ingest->first ? &ingest->last->next : &ingest->first) = request;
        ingest->last = request;
        wake_signal(ingest->wake_fd);
        while (!request->finished)
            pthread_cond_wait(&ingest->changed, &ingest->mutex);
    }
    pthread_mutex_unlock(&ingest->mutex);
    return request->status;
}

int ingest_define(struct ingest *ingest, const struct change *changes, size_t count, struct error *notice,
                  struct error *err)
{
    struct request request = {.record = {RECORD_DEFINITIONS, changes, count}, .err = err, .notice = notice};
    return submit(ingest, &request);
}

int ingest_resume(struct ingest *ingest, uint32_t table_id, struct error *err)
{
    struct request request = {.remedy = REMEDY_RESUME, .stopped_table_id = table_id, .err = err};
    return submit(ingest, &request);
}

int ingest_skip(struct ingest *ingest, uint32_t table_id, struct error *err)
{
    struct request request = {.remedy = REMEDY_SKIP, .stopped_table_id = table_id, .err = err};
    return submit(ingest, &request);
}

struct load *ingest_load_begin(struct ingest *ingest, const struct table *table, struct error *err)
{
    struct load *load = calloc(1, sizeof *load);
    if (!load) {
        error_no_memory(err);
        return NULL;
    }
    load->ingest = ingest;
    const char *folder = ingest->writer.control.rows_folder.text;
    if (row_writer_open(&load->rows, folder, table, ++ingest->last_load_number, err) == 0)
        return load;
    ingest_load_free(load);
    return NULL;
}

int ingest_load_row(struct load *load, const struct value *row, uint64_t line, struct error *err)
{
    return row_writer_add(&load->rows, row, line, err);
}

int ingest_load_commit(struct load *load, uint64_t *failed_line, struct error *err)
{
    *failed_line = 0;
    if (load->rows.id.row_count == 0)
        return 0;
    if (row_writer_finish(&load->rows, err) != 0)
        return -1;
    struct request request = {.record = {RECORD_ROWS, .rows = load->rows.id}, .err = err};
    int status = submit(load->ingest, &request);
    *failed_line = request.failed_line;
    load->keep_file = status == 0 || request.may_be_logged;
    return status;
}

void ingest_load_free(struct load *load)
{
    row_writer_close(&load->rows, load->keep_file);
    free(load);
}

int ingest_checkpoint(struct ingest *ingest, struct error *err)
{
    return checkpointer_request(ingest->checkpointer, err);
}
