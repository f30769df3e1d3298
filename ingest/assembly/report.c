/* Tells ingest/status.h what has been published. */
#include "ingest/assembly/parts.h"

#include "base/clock.h"

#include <stdlib.h>

void report_batch(struct sources *sources)
{
    struct batch_row row = {.duration_us = sources->clock_us() - sources->began_us};
    FOR_EACH_TABLE (follower, sources)
        FOR_EACH_CURSOR (cursor, follower) {
            if (cursor->batch_first < 0)
                continue;
            if (!row.batch) {
                row.batch = ++sources->now.batch;
                row.published_us = clock_wall_us();
            }
            memcpy(row.topic, follower->source->name, sizeof row.topic);
            row.partition = partition_of(follower, cursor);
            row.first_offset = cursor->batch_first;
            row.last_offset = cursor->batch_last;
            row.rows = cursor->batch_rows;
            status_add_batch(sources->status, &row);
        }
}

static const char *state_of(const struct sources *sources, const struct follower *follower,
                            const struct cursor *cursor)
{
    bool halted = sources->halted_id && (follower->assembled || follower == sources->marks);
    return (cursor && cursor->stop) || halted                ? "stopped"
           : sources->paused                                 ? "paused"
           : follower->table_id && !follower->published.open ? "loading"
                                                             : "following";
}

static struct source_row describe(const struct sources *sources, const struct follower *follower,
                                  const struct cursor *cursor)
{
    bool whole = (follower->assembled || !follower->table_id) && !follower->published.has_unmarked &&
                 (sources->marks_named || sources->published.marks_exist);
    struct source_row row = {.partition = -1,
                             .is_loading = follower->table_id && !follower->published.open,
                             .state = state_of(sources, follower, cursor),
                             .consistency = whole ? "transaction" : "key",
                             .next_offset = -1,
                             .end_offset = -1,
                             .lag = follower->source->announced_count == 0 ? 0 : -1};
    memcpy(row.schema, follower->schema, sizeof row.schema);
    memcpy(row.table, follower->name, sizeof row.table);
    memcpy(row.topic, follower->source->name, sizeof row.topic);
    if (whole)
        progress_print(&sources->published.progress, row.position);
    if (!cursor)
        return row;
    const struct source *source = follower->source;
    const struct inbox *inbox = &cursor->inbox;
    row.partition = partition_of(follower, cursor);
    row.next_offset = inbox->first && !inbox->released ? inbox->first->offset : inbox->published_offset;
    if (row.partition >= source->announced_count)
        return row;
    const struct event_log_methods *methods = sources->log->methods;
    row.end_offset = methods->end_offset ? methods->end_offset(source->topic, row.partition) : -1;
    if (row.end_offset < source->feeds[row.partition].end_offset)
        row.end_offset = source->feeds[row.partition].end_offset;
    if (row.next_offset >= 0)
        row.lag = row.end_offset > row.next_offset ? row.end_offset - row.next_offset : 0;
    return row;
}

/* If memory is short, the last report stands. */
void report_sources(struct sources *sources)
{
    size_t count = 0;
    FOR_EACH_FOLLOWER (follower, sources)
        count += (size_t)follower->source->partition_count + 1;
    struct source_row *rows = malloc((count + 1) * sizeof *rows);
    if (!rows)
        return;
    count = 0;
    FOR_EACH_FOLLOWER (follower, sources) {
        if (follower->source->partition_count == 0)
            rows[count++] = describe(sources, follower, NULL);
        FOR_EACH_CURSOR (cursor, follower)
            rows[count++] = describe(sources, follower, cursor);
    }
    status_set_sources(sources->status, rows, count);
    sources->report_due = false;
    sources->reported_us = sources->clock_us();
}
