#include "ingest/writer.h"

#include "base/clock.h"
#include "base/log.h"
#include "ingest/format/registry.h"
#include "ingest/shared/take_over.h"

enum {
    EPOCH_MAX_EVENTS = 1 << 16,
    FILL_STEP_US = 5000,
    LOADING_WAIT_US = 5000000, /* for which CREATE TABLE waits until its table can be read */
    PAUSE_FIRST_US = 500000,
    PAUSE_LONGEST_US = 4000000,
};

int writer_open(struct writer *writer, struct store *store, const struct ingest_options *options,
                struct event_log *log, const struct manifest *restored, struct error *err)
{
    *writer = (struct writer){.store = store, .log = log, .epoch_limit = EPOCH_MAX_EVENTS};
    writer->registry = options->schema_registry ? schema_registry_open(options->schema_registry, err) : NULL;
    if (options->schema_registry && !writer->registry)
        return -1;
    writer->status = status_create(err);
    writer->view = writer->status ? snapshot_create(store, err) : NULL;
    if (!writer->view)
        return -1;
    writer->following = (struct sources_options){log,
                                                 writer->status,
                                                 options->data_folder,
                                                 options->topic_prefix,
                                                 options->transaction_topic,
                                                 writer->registry};
    if ((writer->sink = options->cluster))
        return 0;
    if (control_open(&writer->control, options->data_folder, store, restored->control_position, err) != 0)
        return -1;
    writer->sources = sources_create(&writer->following, err);
    struct transaction *transaction = writer->sources ? transaction_begin(store, err) : NULL;
    if (!transaction)
        return -1;
    log->demands_all = restored->fell_back;
    int status = sources_follow_new(writer->sources, transaction, err);
    log->demands_all = false;
    if (status != 0 || (restored->number > 0 &&
                        sources_restore(writer->sources, buffer_slice(&restored->sources), err) != 0)) {
        transaction_discard(transaction);
        return -1;
    }
    transaction_commit(transaction);
    return 0;
}

static struct transaction *begin_epoch(struct writer *writer, struct error *err)
{
    return writer->sink ? writer->sink->begin(writer->sink->self) : transaction_begin(writer->store, err);
}

static void discard_epoch(struct writer *writer, struct transaction *transaction)
{
    if (writer->sink)
        writer->sink->discard(writer->sink->self);
    else if (transaction)
        transaction_discard(transaction);
}

/* Only a cluster's can fail. */
static int commit_epoch(struct writer *writer, struct transaction *transaction, struct error *err)
{
    if (!writer->sink) {
        transaction_commit(transaction);
        return 0;
    }
    int status = take_over_commit(writer, err);
    writer->is_stale |= status != 0;
    return status;
}

void writer_stand_down(struct writer *writer)
{
    if (writer->half)
        discard_epoch(writer, writer->half);
    if (writer->sources)
        sources_destroy(writer->sources);
    writer->half = NULL;
    writer->sources = NULL;
    writer->is_stale = writer->control.is_unsure = false;
}

void writer_go_on(struct writer *writer)
{
    writer->filling_indexes = true;
    sources_show_paused(writer->sources, writer->pause_us > 0);
}

void writer_close(struct writer *writer)
{
    writer_stand_down(writer);
    schema_registry_close(writer->registry);
    if (writer->log)
        writer->log->methods->destroy(writer->log);
    if (writer->view)
        snapshot_destroy(writer->view);
    if (writer->status)
        status_destroy(writer->status);
    control_close(&writer->control);
}

/* Everything that can fail comes before the append, and the append before the commit. */
static int publish(struct writer *writer, struct request *request)
{
    struct error *err = request->err;
    const struct control_record *record = &request->record;
    struct transaction *transaction = begin_epoch(writer, err);
    if (!transaction)
        return -1;
    bool failed = control_apply(&writer->control, transaction, record, &request->failed_line, err) != 0 ||
                  (record->change_count > 0 && sources_follow_new(writer->sources, transaction, err) != 0);
    if (!failed && writer->sink && writer->sink->settle(writer->sink->self, err) != 0) {
        request->failed_line = error_ends_term(err) ? 0 : transaction_line(transaction);
        failed = true;
    }
    if (failed || control_append(&writer->control, record, err) != 0) {
        request->may_be_logged = writer->control.is_unsure;
        discard_epoch(writer, transaction);
        return -1;
    }
    if (commit_epoch(writer, transaction, err) == 0)
        return 0;
    return error_set(err, "40003", "It will take effect shortly.",
                     "the statement is in the log, but was cut short");
}

static void follow_up_change(struct writer *writer, struct request *request, const struct change *change,
                             const struct catalog *catalog)
{
    const struct table *created = change->kind == CHANGE_CREATE_TABLE ? change->table : NULL;
    if (change->kind == CHANGE_CREATE_INDEX)
        writer->filling_indexes = request->awaits_indexes = true;
    if (created && created->topic && !created->lineage.discovered) {
        request->loading_table_id = catalog_find_table(catalog, created->schema, created->name)->id;
        request->deadline_us = clock_monotonic_us() + LOADING_WAIT_US;
    }
    if (change->kind == CHANGE_DROP_TABLE)
        control_sweep(&writer->control, catalog);
    if (change->kind == CHANGE_DROP_TABLE || change->kind == CHANGE_DROP_INDEX)
        writer->paused_until_us = 0;
}

static void execute(struct writer *writer, struct request *request)
{
    request->status = publish(writer, request);
    snapshot_pin(writer->view);
    const struct catalog *catalog = snapshot_catalog(writer->view);
    sources_forget_missing(writer->sources, catalog);
    for (size_t i = 0; i < request->record.change_count && request->status == 0; i++)
        follow_up_change(writer, request, &request->record.changes[i], catalog);
    snapshot_unpin(writer->view);
}

void writer_run_request(struct writer *writer, struct request *request)
{
    if (request->remedy)
        request->status = sources_resume(writer->sources, request->stopped_table_id,
                                         request->remedy == REMEDY_SKIP, request->err);
    else
        execute(writer, request);
    writer->is_stale |= writer->sink && writer->control.is_unsure;
    request->next = writer->waiting;
    writer->waiting = request;
}

void request_fail_for_shutdown(struct request *request)
{
    request->status = error_set(request->err, "57P01", NULL, "the node is shutting down");
}

static bool has_finished(struct writer *writer, struct request *request)
{
    uint32_t table_id = request->loading_table_id;
    if (request->status != 0)
        return true;
    if (request->awaits_indexes && writer->filling_indexes)
        return false;
    if (!table_id)
        return true;
    bool loading = sources_loading(writer->sources, table_id);
    if (loading && clock_monotonic_us() < request->deadline_us)
        return false;
    if (!sources_stopped(writer->sources, table_id, request->notice) && loading)
        error_describe(request->notice, "00000", "It refuses queries until it has reached the topic's end.",
                       "the table is still loading from its topic");
    return true;
}

struct request *writer_take_finished(struct writer *writer, bool give_up)
{
    for (struct request **link = &writer->waiting, *request; (request = *link); link = &request->next) {
        bool finished = has_finished(writer, request);
        if (!finished && !give_up)
            continue;
        if (!finished)
            request_fail_for_shutdown(request);
        *link = request->next;
        return request;
    }
    return NULL;
}

bool writer_is_paused(const struct writer *writer)
{
    return writer->pause_us > 0 && clock_monotonic_us() < writer->paused_until_us;
}

/* An epoch holds a copy of every line it touches, so a smaller one may fit where a larger one did not. */
static void shrink_or_pause(struct writer *writer, size_t event_count, const struct error *cause)
{
    writer->epoch_limit = event_count > 1 ? event_count / 2 : 1;
    if (event_count > 1)
        return;
    if (writer->pause_us == 0)
        log_line(LOG_ERROR,
                 "ingest is paused, and reads go on: %s. Drop a table or an index, or raise --memory.",
                 cause->message);
    writer->pause_us = writer->pause_us == 0 ? PAUSE_FIRST_US : writer->pause_us * 2;
    if (writer->pause_us > PAUSE_LONGEST_US)
        writer->pause_us = PAUSE_LONGEST_US;
    writer->paused_until_us = clock_monotonic_us() + writer->pause_us;
    sources_show_paused(writer->sources, true);
}

static void note_progress(struct writer *writer)
{
    if (writer->pause_us > 0) {
        log_line(LOG_INFO, "ingest has resumed");
        sources_show_paused(writer->sources, false);
    }
    writer->pause_us = 0;
    if (writer->epoch_limit < EPOCH_MAX_EVENTS)
        writer->epoch_limit *= 2;
}

/* A cluster's epoch carries the positions, so they move first, and only the others' view of them waits. */
static int publish_events(struct writer *writer, struct transaction *transaction, struct error *err)
{
    if (writer->sink)
        sources_commit(writer->sources);
    int status = commit_epoch(writer, transaction, err);
    if (!writer->sink)
        sources_commit(writer->sources);
    return status;
}

static bool read_events(struct writer *writer)
{
    struct error err;
    size_t count = 0;
    struct transaction *transaction = writer->half ? writer->half : begin_epoch(writer, &err);
    int status =
        transaction ? sources_read(writer->sources, transaction, writer->epoch_limit, &count, &err) : -1;
    writer->half = status == READ_HALF || status == READ_HALF_WAITING ? transaction : NULL;
    if (writer->half)
        return status == READ_HALF;
    if (status == READ_WHOLE) {
        if (publish_events(writer, transaction, &err) != 0 && !error_ends_term(&err))
            shrink_or_pause(writer, count, &err);
        else if (count > 0)
            note_progress(writer);
        return true;
    }
    discard_epoch(writer, transaction);
    sources_discard(writer->sources);
    if (status < 0 && error_is(&err, "53200"))
        shrink_or_pause(writer, count, &err);
    return status != READ_NOTHING;
}

/* Returns whether it dropped one. */
static bool drop_unfilled_index(struct writer *writer, const struct error *cause)
{
    struct change change = {CHANGE_DROP_INDEX};
    snapshot_pin(writer->view);
    const struct catalog *catalog = snapshot_catalog(writer->view);
    for (size_t i = 0; i < catalog_table_count(catalog) && !change.table_id; i++) {
        const struct table *table = catalog_table_at(catalog, i);
        if (table->filling_count == 0)
            continue;
        const struct index *index = &table->indexes[table->index_count];
        log_line(LOG_ERROR, "index \"%s\" could not be built: %s", index->name, cause->message);
        change.table_id = table->id;
        change.index_id = index->id;
    }
    snapshot_unpin(writer->view);
    if (!change.table_id)
        return false;
    struct error err;
    struct request request = {.record = {RECORD_DEFINITIONS, &change, 1}, .err = &err};
    execute(writer, &request);
    return request.status == 0;
}

/* An index that cannot be filled is dropped again, as if its statement had failed at once. */
static void abandon_indexes(struct writer *writer, const struct error *cause)
{
    while (drop_unfilled_index(writer, cause))
        continue;
    for (struct request *request = writer->waiting; request; request = request->next)
        if (request->awaits_indexes) {
            request->status = -1;
            *request->err = *cause;
        }
}

static void fill_indexes(struct writer *writer)
{
    struct error err;
    int64_t deadline_us = clock_monotonic_us() + FILL_STEP_US;
    struct transaction *transaction = begin_epoch(writer, &err);
    int status = transaction ? transaction_advance(transaction, &err) : -1;
    while (status > 0 && clock_monotonic_us() < deadline_us)
        status = transaction_advance(transaction, &err);
    if (status >= 0 && writer->sink && writer->sink->settle(writer->sink->self, &err) != 0)
        status = -1;
    if (status < 0)
        discard_epoch(writer, transaction);
    if ((status >= 0 && commit_epoch(writer, transaction, &err) != 0) ||
        (status < 0 && error_ends_term(&err)))
        return;
    writer->filling_indexes = status > 0;
    if (status < 0)
        abandon_indexes(writer, &err);
}

bool writer_step(struct writer *writer)
{
    if (writer->filling_indexes && !writer->half)
        fill_indexes(writer);
    bool busy = !writer->is_stale && !writer_is_paused(writer) && read_events(writer);
    if (writer->half)
        return busy;
    if (!busy)
        transaction_reclaim(writer->store);
    return busy || writer->filling_indexes;
}
