/* Gives the rows of a fragment's parts in the order of the parts, so an index's order is kept. A team does
 * them in waves that start small, in case few rows are wanted. A short run on a loop, or a scan of one part,
 * just reads the fragment as it is. */
#include "sql/run/saved_row.h"
#include "sql/run/team.h"

/* Fewer keys than this are better read through the cache, where they will be the next time. */
enum { FORWARDED_ROWS = 16 };
enum { SHORT_RANGE_MAX_PARTS = 2, WAVE_MAX_PARTS_A_THREAD = 16 };

struct gather_cursor {
    struct cursor cursor;
    struct part_feed feed; /* of the jobs that were left undone */
    struct team team;
    struct job *jobs;
    size_t count, current, wave_end;
    uint64_t wave_rows;
    size_t read_bytes;    /* of the current job's rows */
    struct cursor *input; /* while the fragment runs here */
};

static const struct scan_part *feed_undone(struct part_feed *feed)
{
    struct gather_cursor *self =
        (struct gather_cursor *)(void *)((char *)feed - offsetof(struct gather_cursor, feed));
    for (struct job *job = &self->jobs[self->current]; job < self->jobs + self->wave_end; job++) {
        if (job->is_done && job->rows.size > 0 && !self->cursor.node->gather.is_whole)
            break;
        if (!job->is_done) {
            job->is_done = true;
            self->team.tally.redone_parts++;
            return &job->part;
        }
    }
    return NULL;
}

static int start_here(struct gather_cursor *self, struct part_feed *feed)
{
    struct execution *execution = self->cursor.execution;
    const struct node *node = self->cursor.node;
    if (scan_cursor_feed(execution, node->gather.driver, feed) != 0)
        return -1;
    return (self->input = cursor_start_limited(execution, node->inputs.items[0], self->team.rows_wanted))
               ? 0
               : -1;
}

static void clear_jobs(struct cursor *cursor)
{
    struct gather_cursor *self = (struct gather_cursor *)cursor;
    for (size_t i = 0; i < self->count; i++)
        job_clear(cursor->execution, &self->jobs[i]);
    team_close(&self->team);
    self->count = self->current = self->wave_end = self->read_bytes = 0;
}

/* Leaves no jobs if a team would not help. */
static int make_jobs(struct gather_cursor *self)
{
    struct execution *execution = self->cursor.execution;
    const struct gathering *gather = &self->cursor.node->gather;
    const struct node_facts *facts = execution->environment->node;
    struct buffer bytes = {0};
    int status = scan_cursor_divide(execution, gather->driver, gather->part_rows, &bytes);
    const struct scan_part *parts = (const struct scan_part *)(void *)bytes.data;
    size_t count = status == 0 ? bytes.size / sizeof *parts : 0;
    uint64_t remote_rows = 0;
    for (size_t i = 0; i < count && gather->travels && facts->forward && execution->origin; i++)
        remote_rows += parts[i].home ? parts[i].rows : 0;
    bool forwards = remote_rows >= (facts->fragment_cost == FRAGMENT_COST_SHARES_ALL ? 1 : FORWARDED_ROWS);
    /* A remote shard counts whole, and the plan may be for other bounds. A short range that was forwarded
     * would never come into the cache. */
    int is_short = forwards && count <= SHORT_RANGE_MAX_PARTS
                       ? scan_cursor_is_short(execution, gather->driver, gather->travel_rows)
                       : 0;
    if (is_short < 0) {
        status = -1;
    } else if (!is_short && (forwards || (gather->spreads && count > 1 && facts->thread_count > 1))) {
        self->jobs = execution_alloc(execution, &execution->arena, count, sizeof *self->jobs);
        status = self->jobs ? 0 : -1;
        for (; self->jobs && self->count < count; self->count++)
            self->jobs[self->count] =
                (struct job){parts[self->count], .is_forwarded = forwards && parts[self->count].home};
    }
    buffer_free(&bytes);
    return status;
}

static int start(struct cursor *cursor)
{
    struct gather_cursor *self = (struct gather_cursor *)cursor;
    struct execution *execution = cursor->execution;
    const struct node *fragment = cursor->node->inputs.items[0];
    if (execution->is_on_loop && execution->environment->node->fragment_cost == FRAGMENT_COST_SHARES_ALL)
        return execution_charge(execution, INT32_MAX);
    clear_jobs(cursor);
    self->feed.next = feed_undone;
    self->team.execution = execution;
    self->team.gather = cursor->node;
    self->team.rows_wanted = fragment->kind == NODE_TOP ? cursor->rows_wanted : -1;
    self->wave_rows = cursor->node->gather.part_rows;
    self->input = NULL;
    if (!execution->parent && !execution->is_on_loop && make_jobs(self) != 0)
        return -1;
    return self->count > 0 ? 0 : start_here(self, NULL);
}

static void run_wave(struct gather_cursor *self)
{
    const struct node *node = self->cursor.node;
    size_t thread_count = self->cursor.execution->environment->node->thread_count;
    uint64_t rows = 0, most_rows = thread_count * WAVE_MAX_PARTS_A_THREAD * node->gather.part_rows;
    while (self->wave_end < self->count && (node->gather.is_whole || rows < self->wave_rows))
        rows += self->jobs[self->wave_end++].part.rows;
    self->wave_rows = 4 * rows < most_rows ? 4 * rows + 1 : most_rows;
    team_run(&self->team, &self->jobs[self->current], self->wave_end - self->current);
}

static int next(struct cursor *cursor)
{
    struct gather_cursor *self = (struct gather_cursor *)cursor;
    struct execution *execution = cursor->execution;
    for (;;) {
        int status = self->input ? cursor_next(self->input) : 0;
        if (status != 0 || self->current == self->count) {
            if (status == 0)
                team_close(&self->team);
            return status;
        }
        self->input = NULL;
        if (self->current == self->wave_end)
            run_wave(self);
        struct job *job = &self->jobs[self->current];
        if (!job->is_done) {
            if (execution_check_now(execution) != 0 || start_here(self, &self->feed) != 0)
                return -1;
        } else if (self->read_bytes < job->rows.size) {
            const uint8_t *row = job->rows.data + self->read_bytes + 1;
            self->read_bytes = (size_t)(unpack_slots(execution, cursor->node->writes, row) - job->rows.data);
            return 1;
        } else {
            job_clear(execution, job);
            self->read_bytes = 0;
            self->current++;
        }
    }
}

const struct team_tally *gather_tally(const struct execution *execution, const struct node *gather)
{
    struct gather_cursor *self = (struct gather_cursor *)execution->cursors[gather->number];
    if (self)
        team_close(&self->team);
    return self ? &self->team.tally : NULL;
}

const struct cursor_methods gather_methods = {sizeof(struct gather_cursor), start, next, clear_jobs};
