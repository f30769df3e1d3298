#include "clone/follow/parts.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "base/log.h"

#include <inttypes.h>
#include <poll.h>
#include <search.h>
#include <stdlib.h>

enum {
    BATCH_US = 20000, /* of reading a backlog, between flushes */
    POLL_MS = 10,
    PROBE_EVERY_US = 100000,
    HEARTBEAT_EVERY_US = 500000,
    REPORT_EVERY_US = 30000000,
    REPORTED_LAG_BYTES = 64 << 20,
    FIRST_RETRY_MS = 100,
    LAST_RETRY_MS = 3200,
    FIRST_COPY_ATTEMPTS = 3,
};

struct pace {
    int64_t probe_due_us, heartbeat_due_us, report_due_us;
    uint64_t confirmed_position;
    uint64_t insert_position; /* the source's, at the last probe */
};

static void close_follower(struct follower *f)
{
    PQfinish(f->stream);
    PQfinish(f->control);
    PQclear(f->survey);
    endpoint_close(f->snapshot);
    endpoint_close(f->target);
    for (size_t i = 0; i < f->finished.size / sizeof(struct endpoint *); i++)
        endpoint_close(((struct endpoint **)f->finished.data)[i]);
    tdestroy(f->relations, relation_free);
    struct buffer *buffers[] = {&f->warned, &f->lossy, &f->finished, &f->held_marks,
                                &f->key,    &f->value, &f->old_row,  &f->new_row};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
}

static int open_target(struct follower *f, struct error *err)
{
    const struct follow_options *options = f->options;
    if (strncmp(options->source.scheme, "postgres", strlen("postgres")) != 0)
        return error_set(err, "0A000", "Debezium can follow other databases.",
                         "only PostgreSQL can be followed");
    if (!(f->target = endpoint_open(&options->target, err)))
        return -1;
    struct topics *topics = topics_of(f->target);
    if (!topics)
        return error_set(err, "0A000", "A node follows a database by itself with `ectype serve --source`.",
                         "changes can be written only to kafka:// and log://");
    if (options->target.schema)
        return error_set(err, "0A000", NULL, "tables that are followed cannot be moved to another schema");
    if (options->dry_run)
        return 0;
    f->journal = &topics->journal;
    if (topics_open_journal(topics, options->stopping, err) != 0)
        return -1;
    if (f->journal->batches && !f->journal->slot)
        return error_set(err, "55000", "Use another prefix.",
                         "the topics of \"%s\" hold a copy that is not followed", topics->prefix);
    return 0;
}

static int take_over(struct follower *f, struct error *err)
{
    char name[2 * TOPIC_MAX_BYTES];
    struct journal *journal = f->journal;
    snprintf(name, sizeof name, "__debezium-heartbeat.%s", journal->prefix);
    /* It was read before the source's lock had made us the only writer. */
    if (journal_check_unchanged(journal, err) != 0 ||
        !(f->marks = journal_topic(journal, ".transaction", err)) ||
        !(f->heartbeats = outlet_topic(&journal->outlet, name, err)) || changes_read_last_mark(f, err) != 0)
        return -1;
    if (f->position && !journal->slot)
        return error_set(err, "55000", "Use another prefix.", "the topics of \"%s\" are another program's",
                         journal->prefix);
    if (tables_resume(f, err) != 0 || survey_renew(f, err) != 0 || slot_prepare(f, err) != 0)
        return -1;
    return f->snapshot ? tables_copy(f, err) : 0;
}

static int begin_once(struct follower *f, struct error *err)
{
    if (open_target(f, err) != 0)
        return -1;
    bool has_copy = f->journal && journal_has_copy(f->journal);
    if (slot_check_source(f, err) != 0) /* What has been copied can be served while the source is away. */
        return has_copy && (strncmp(err->sqlstate, "08", 2) == 0 || strncmp(err->sqlstate, "57", 2) == 0)
                   ? 0
                   : -1;
    if (has_copy)
        return 0;
    if (survey_renew(f, err) != 0 || survey_check(f, err) != 0 || tables_check(f, err) != 0)
        return -1;
    return f->journal ? take_over(f, err) : 0;
}

int follow_begin(const struct follow_options *options, char *collation, size_t size, struct error *err)
{
    for (int attempt = 1;; attempt++) {
        struct follower f = {options};
        int status = begin_once(&f, err);
        snprintf(collation, size, "%s", f.journal && f.journal->collation ? f.journal->collation : "");
        close_follower(&f);
        if (status == 0 || !error_is(err, "40001") || attempt == FIRST_COPY_ATTEMPTS)
            return status;
    }
}

static int confirm(struct follower *f, struct pace *pace, bool wants_reply, struct error *err)
{
    uint8_t message[1 + 4 * sizeof(uint64_t) + 1] = {'r'};
    for (size_t i = 0; i < 3; i++) /* written, flushed and applied */
        store_be64(message + 1 + i * sizeof(uint64_t), f->durable_position);
    message[sizeof message - 1] = wants_reply;
    pace->confirmed_position = f->durable_position;
    return PQputCopyData(f->stream, (const char *)message, sizeof message) > 0 && PQflush(f->stream) == 0
               ? 0
               : session_error(f->stream, NULL, err);
}

static int take_message(struct follower *f, struct slice message, struct error *err)
{
    struct reader in = reader_of(message);
    uint8_t kind = reader_byte(&in);
    uint64_t position = reader_be64(&in);
    if (kind == 'k' && !f->in_transaction && position > f->seen_position)
        f->seen_position = position;
    reader_bytes(&in, 2 * sizeof(uint64_t));
    return kind == 'w' ? changes_take(f, position, in.rest, err) : 0;
}

/* Returns whether there may be more, or -1. */
static int read_stream(struct follower *f, struct error *err)
{
    for (int64_t deadline_us = clock_monotonic_us() + BATCH_US; clock_monotonic_us() < deadline_us;) {
        char *message;
        int size = PQgetCopyData(f->stream, &message, true);
        if (size == 0)
            size = PQconsumeInput(f->stream) ? PQgetCopyData(f->stream, &message, true) : -2;
        if (size == 0)
            return 0;
        if (size < 0) {
            PGresult *result = size == -1 ? PQgetResult(f->stream) : NULL;
            session_error(f->stream, result, err);
            PQclear(result);
            return -1;
        }
        int status = take_message(f, slice_of(message, (size_t)size), err);
        PQfreemem(message);
        if (status != 0)
            return -1;
    }
    return 1;
}

static int write_heartbeat(struct follower *f, uint64_t time_ms, struct error *err)
{
    struct outlet *outlet = &f->journal->outlet;
    buffer_clear(&f->value);
    json_append_number(&f->value, "{\"ts_ms\":", time_ms);
    buffer_append_byte(&f->value, '}');
    if (f->value.failed)
        return error_no_memory(err);
    return outlet_append(outlet, f->heartbeats, slice_of("", 0), buffer_slice(&f->value), err) == 0
               ? outlet_flush(outlet, err)
               : -1;
}

/* A client may wait for any position that the source has given out, but only what is flushed is sent. So if
 * the end of an idle source's log stays unflushed, an empty commit flushes it. */
static int probe(struct follower *f, struct pace *pace, int64_t now_us, struct error *err)
{
    PGresult *result = session_query(f->control,
                                     "SELECT pg_current_wal_insert_lsn(), pg_current_wal_flush_lsn(),"
                                     " floor(extract(epoch FROM now()) * 1000)",
                                     NULL, err);
    if (!result)
        return -1;
    uint64_t inserted = position_parse(PQgetvalue(result, 0, 0)),
             flushed = position_parse(PQgetvalue(result, 0, 1));
    uint64_t time_ms = strtoull(PQgetvalue(result, 0, 2), NULL, 10);
    PQclear(result);
    bool is_stuck = inserted == pace->insert_position && inserted > flushed;
    pace->insert_position = inserted;
    pace->probe_due_us = now_us + PROBE_EVERY_US;
    if (is_stuck && session_run(f->control, "SELECT pg_logical_emit_message(true, 'ectype', '')", err) != 0)
        return -1;
    if (flushed > f->durable_position + REPORTED_LAG_BYTES && now_us >= pace->report_due_us) {
        log_line(LOG_WARNING, "slot \"%s\" is %" PRIu64 " MiB behind the source", f->slot,
                 (flushed - f->durable_position) >> 20);
        pace->report_due_us = now_us + REPORT_EVERY_US;
    }
    if (flushed > f->durable_position)
        return confirm(f, pace, true, err);
    if (now_us < pace->heartbeat_due_us)
        return 0;
    pace->heartbeat_due_us = now_us + HEARTBEAT_EVERY_US;
    return write_heartbeat(f, time_ms, err);
}

/* A change of definition sends nothing, so a survey comes before the position moves over one. And no commit
 * of our own comes between events that an earlier run wrote and their END. */
static int pass_idle_stretch(struct follower *f, int64_t now_us, struct error *err)
{
    uint64_t seen = f->seen_position;
    if (f->snapshot && (seen >= f->snapshot_position || f->position >= f->snapshot_position))
        return tables_copy(f, err);
    if (seen <= f->position || seen <= f->tail_position)
        return 0;
    if (seen > f->surveyed_position && now_us >= f->idle_commit_due_us && survey_renew(f, err) != 0)
        return -1;
    return seen <= f->surveyed_position ? changes_commit_idle(f, seen, err) : 0;
}

static int follow_stream(struct follower *f, struct error *err)
{
    struct pace pace = {0};
    int64_t tend_due_us = 0, busy_us = 0;
    while (!*f->options->stopping) {
        uint64_t before = f->position;
        int more = read_stream(f, err);
        int64_t now_us = clock_monotonic_us();
        busy_us = f->position != before ? now_us : busy_us;
        /* While commits keep coming, they move the position. */
        bool is_quiet = now_us - busy_us >= POLL_MS * 1000 / 2 || f->snapshot;
        if (more < 0 || (!f->in_transaction && is_quiet && pass_idle_stretch(f, now_us, err) != 0) ||
            changes_flush(f, err) != 0 ||
            (pace.confirmed_position != f->durable_position && confirm(f, &pace, false, err) != 0) ||
            (now_us >= pace.probe_due_us && probe(f, &pace, now_us, err) != 0))
            return -1;
        if (!f->in_transaction && (now_us >= f->survey_due_us || now_us >= tend_due_us)) {
            if ((now_us >= f->survey_due_us && survey_renew(f, err) != 0) || tables_tend(f, err) != 0)
                return -1;
            tend_due_us = f->awaited_xid ? now_us + PROBE_EVERY_US : f->survey_due_us;
        }
        if (!more)
            poll(&(struct pollfd){PQsocket(f->stream), POLLIN}, 1, POLL_MS);
    }
    return 0;
}

void follow_run(const struct follow_options *options)
{
    struct error last = {0};
    int64_t report_due_us = 0;
    for (int retry_ms = FIRST_RETRY_MS; !*options->stopping; retry_ms *= retry_ms < LAST_RETRY_MS ? 2 : 1) {
        struct follower f = {options};
        struct error err;
        int status = open_target(&f, &err) || slot_check_source(&f, &err) || take_over(&f, &err) ||
                     slot_start_stream(&f, &err);
        int64_t began_us = clock_monotonic_us();
        if (status == 0) {
            log_line(LOG_INFO, "following slot \"%s\" from %X/%X", f.slot, (unsigned)(f.position >> 32),
                     (unsigned)f.position);
            status = follow_stream(&f, &err);
        }
        close_follower(&f);
        int64_t now_us = clock_monotonic_us();
        retry_ms = now_us - began_us > LAST_RETRY_MS * INT64_C(1000) ? FIRST_RETRY_MS : retry_ms;
        if (status != 0 && !*options->stopping &&
            (strcmp(err.message, last.message) != 0 || now_us >= report_due_us)) {
            log_line(LOG_ERROR, "following has stopped, and is tried again: %s%s%s%s%s", err.context,
                     err.context[0] ? ": " : "", err.message, err.hint[0] ? ". " : "", err.hint);
            last = err;
            report_due_us = now_us + REPORT_EVERY_US;
        }
        for (int waited_ms = 0; waited_ms < retry_ms && !*options->stopping; waited_ms += FIRST_RETRY_MS)
            poll(NULL, 0, FIRST_RETRY_MS);
    }
}
