/* Events that cannot be applied: stopping at them, skipping them, and going on.
 *
 * What an administrator skips is kept in skips.log in the data folder, a frame for each event:
 * table id (4), partition (4), offset (8). So a restart passes over the same events. */
#include "ingest/assembly/parts.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/reader.h"
#include "ingest/epoch_sink.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { SKIP_LOG_EVERY_US = 1000000 };

static struct skip *skips_of(const struct sources *sources, size_t *count)
{
    *count = sources->skips.size / sizeof(struct skip);
    return (void *)sources->skips.data;
}

static int add_skip(struct sources *sources, struct skip skip, struct error *err)
{
    buffer_append(&sources->skips, &skip, sizeof skip);
    bool failed = sources->skips.failed;
    sources->skips.failed = false;
    return failed ? error_no_memory(err) : 0;
}

static int read_skips(struct sources *sources, struct slice bytes, struct error *err)
{
    for (struct reader in = reader_of(bytes); in.rest.size > 0;) {
        struct skip skip = {.table_id = reader_be32(&in), .durable = true};
        skip.partition = (int32_t)reader_be32(&in);
        skip.offset = (int64_t)reader_be64(&in);
        if (in.failed)
            return error_set(err, "XX001", NULL,
                             "the record of a skipped event is not one that this release knows");
        if (add_skip(sources, skip, err) != 0)
            return -1;
    }
    return 0;
}

int skips_open(struct sources *sources, const struct sources_options *options, struct error *err)
{
    sources->log_skip = options->log_skip;
    sources->skip_context = options->context;
    if (options->log_skip)
        return read_skips(sources, options->skips, err);
    struct frame_file *file = &sources->skip_file;
    struct path path;
    if (path_join(&path, options->data_folder, "skips.log", err) != 0 ||
        frames_open(file, path.text, FRAMES_SKIPS, FRAMES_APPEND, err) != 0)
        return -1;
    int status;
    for (struct slice bytes; (status = frames_next(file, &bytes, err)) > 0;)
        if (read_skips(sources, bytes, err) != 0)
            return -1;
    return status < 0 ? -1 : frames_cut_tail(file, err);
}

static struct reject_row describe(const struct follower *follower, const struct cursor *cursor,
                                  const struct error *cause)
{
    const struct inbox *inbox = &cursor->inbox;
    struct reject_row row = {.partition = partition_of(follower, cursor),
                             .offset = inbox->head ? inbox->head->offset : inbox->fetch_offset,
                             .rejected_us = clock_wall_us()};
    if (row.offset < 0)
        row.offset = 0;
    memcpy(row.schema, follower->schema, sizeof row.schema);
    memcpy(row.table, follower->name, sizeof row.table);
    memcpy(row.topic, follower->source->name, sizeof row.topic);
    memcpy(row.sqlstate, cause->sqlstate, sizeof row.sqlstate);
    snprintf(row.hint, sizeof row.hint, "%s", cause->hint);
    snprintf(row.cause, sizeof row.cause, "%s%s%s", cause->context, cause->context[0] ? ": " : "",
             cause->message);
    return row;
}

static void log_reject(const struct reject_row *row, const char *outcome)
{
    char who[2 * NAME_MAX_BYTES + 16] = "";
    if (row->table[0])
        snprintf(who, sizeof who, " into \"%s.%s\"", row->schema, row->table);
    log_line(row->skipped ? LOG_WARNING : LOG_ERROR,
             "ingest%s %s topic \"%s\" partition %d offset %" PRId64 ": %s%s%s", who, outcome, row->topic,
             row->partition, row->offset, row->cause, row->hint[0] ? ". " : "", row->hint);
}

bool skips_have(struct sources *sources, const struct follower *follower, const struct cursor *cursor)
{
    size_t count;
    for (struct skip *skip = skips_of(sources, &count); count > 0; count--, skip++) {
        if (skip->offset != cursor->inbox.head->offset || skip->table_id != follower->table_id ||
            skip->partition != partition_of(follower, cursor))
            continue;
        if (!skip->reported) {
            struct error cause;
            error_describe(&cause, "01000", NULL, "an administrator has skipped the event");
            struct reject_row row = describe(follower, cursor, &cause);
            row.skipped = skip->reported = true;
            status_add_reject(sources->status, &row);
        }
        return true;
    }
    return false;
}

static bool is_ahead(const struct sources *sources, const struct skip *skip)
{
    FOR_EACH_TABLE (follower, sources)
        if (follower->table_id == skip->table_id)
            return follower->cursors[skip->partition].inbox.published_offset <= skip->offset;
    return false;
}

void skips_forget_passed(struct sources *sources)
{
    size_t count, kept = 0;
    struct skip *skips = skips_of(sources, &count);
    for (size_t i = 0; i < count; i++)
        if (skips[i].durable || is_ahead(sources, &skips[i]))
            skips[kept++] = skips[i];
    sources->skips.size = kept * sizeof *skips;
}

int reject_head(struct sources *sources, struct follower *follower, struct cursor *cursor, bool undone)
{
    if (error_is(sources->err, "53200") || error_ends_term(sources->err))
        return -1;
    struct reject_row row = describe(follower, cursor, sources->err);
    row.skipped =
        cursor->inbox.head && follower->table_id && follower_table(sources, follower)->skips_bad_events;
    if (row.skipped) {
        struct skip skip = {follower->table_id, row.partition, row.offset, .reported = true};
        if (undone && add_skip(sources, skip, sources->err) != 0)
            return -1;
        if (sources->now_us - follower->skip_logged_us >= SKIP_LOG_EVERY_US) {
            follower->skip_logged_us = sources->now_us;
            log_reject(&row, "skipped");
        }
    } else {
        if (!cursor->stop && !(cursor->stop = malloc(sizeof row)))
            return error_no_memory(sources->err);
        *cursor->stop = row;
        cursor->stop_offset = row.offset;
        sources->report_due = true;
        log_reject(&row, "stopped at");
    }
    status_add_reject(sources->status, &row);
    return row.skipped;
}

void reject_expired(struct sources *sources, const struct follower *follower, const struct cursor *cursor)
{
    struct reject_row row = describe(follower, cursor, cursor->lost);
    row.offset = cursor->inbox.fetch_offset;
    row.skipped = true;
    snprintf(row.hint, sizeof row.hint, "Unless the topic is compacted, take a new snapshot of the source.");
    log_reject(&row, "starts again with what is left, having lost");
    status_add_reject(sources->status, &row);
}

static int skip_durably(struct sources *sources, const struct follower *follower, struct cursor *cursor,
                        struct error *err)
{
    struct reject_row *row = cursor->stop;
    if (cursor->lost && row->offset >= cursor->inbox.fetch_offset)
        return error_set(err, "55000", "Mend the log, and resume.",
                         "topic \"%s\" cannot be read, so there is no event to skip", row->topic);
    uint8_t bytes[16];
    store_be32(bytes, follower->table_id);
    store_be32(bytes + 4, (uint32_t)row->partition);
    store_be64(bytes + 8, (uint64_t)row->offset);
    if (!buffer_reserve(&sources->skips, sizeof(struct skip)))
        return error_no_memory(err);
    struct slice record = slice_of(bytes, sizeof bytes);
    if ((sources->log_skip ? sources->log_skip(sources->skip_context, record, err)
                           : frames_append_durably(&sources->skip_file, record, err)) != 0)
        return -1;
    row->skipped = true;
    status_add_reject(sources->status, row);
    log_reject(row, "skipped");
    return add_skip(sources, (struct skip){follower->table_id, row->partition, row->offset, true, true}, err);
}

int sources_resume(struct sources *sources, uint32_t table_id, bool skip, struct error *err)
{
    bool found = false;
    FOR_EACH_FOLLOWER (follower, sources)
        FOR_EACH_CURSOR (cursor, follower) {
            if (!cursor->stop || (table_id != ANY_TABLE && follower->table_id != table_id))
                continue;
            if (skip && skip_durably(sources, follower, cursor, err) != 0)
                return -1;
            free(cursor->stop);
            cursor->stop = NULL;
            cursor->stop_offset = NEVER;
            cursor->decoded = NULL;
            if (cursor->lost)
                cursor_restart(cursor, cursor->inbox.published_offset);
            sources->halted_id = 0;
            found = sources->report_due = true;
        }
    return found ? 0 : error_set(err, "55000", NULL, "ingest has not stopped");
}

bool sources_stopped(const struct sources *sources, uint32_t table_id, struct error *cause)
{
    FOR_EACH_TABLE (follower, sources)
        FOR_EACH_CURSOR (cursor, follower) {
            const struct reject_row *row = cursor->stop;
            if (!row || follower->table_id != table_id)
                continue;
            error_describe(cause, "01000", row->hint, "ingest stopped at partition %d offset %" PRId64 ": %s",
                           row->partition, row->offset, row->cause);
            return true;
        }
    return false;
}
