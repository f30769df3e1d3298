#include "sql/run/team.h"

#include "base/thread.h"
#include "sql/run/saved_row.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

/* A part with more rows than this is better streamed by the caller. */
enum { PART_MAX_BYTES = 16 << 20 };

/* Beyond the threads that statements run on, in the whole process. */
static _Atomic size_t helper_count;

/* One call of team_run(). */
struct shift {
    struct team *team;
    struct job *jobs;
    size_t count;
    struct teammate **takers; /* of each job */
    _Atomic size_t next;
    atomic_bool failed;
    pthread_mutex_t mutex; /* on the team's execution */
    size_t started_count;  /* of teammates; the first is the calling thread */
};

struct teammate {
    struct part_feed feed;
    struct shift *shift;
    struct execution execution;
    struct error err;
    bool has_begun;
    struct job *job; /* that gets the rows of this pass */
    size_t fed_count;
    pthread_t thread;
};

struct courier {
    struct courier *next;
    struct shift *shift;
    uint64_t member;
    struct team_tally tally;
    struct tally *tallies;
    pthread_t thread;
};

bool job_reserve(struct execution *execution, struct job *job, size_t size)
{
    struct buffer *rows = &job->rows;
    if (rows->size + size <= rows->capacity)
        return true;
    size_t capacity = MAX(rows->size + size, 2 * rows->capacity);
    if (!budget_charge(execution->budget, capacity - rows->capacity))
        return false;
    uint8_t *data = realloc(rows->data, capacity);
    if (!data) {
        budget_release(execution->budget, capacity - rows->capacity);
        return false;
    }
    *rows = (struct buffer){data, rows->size, capacity};
    return true;
}

void job_clear(struct execution *execution, struct job *job)
{
    size_t capacity = job->rows.capacity;
    buffer_free(&job->rows);
    budget_release(execution->budget, capacity);
}

static bool start_thread(pthread_t *thread, void *(*body)(void *), void *argument)
{
    struct error ignored; /* The caller does the work itself. */
    return thread_start_for_sql(thread, NULL, body, argument, &ignored) == 0;
}

static void *work(void *argument);

/* Not before the first part is done: that builds the hash tables, perhaps with helpers of its own. */
static void call_helpers(struct shift *shift)
{
    struct team *team = shift->team;
    while (shift->started_count < team->mate_count && shift->next + shift->started_count <= shift->count) {
        struct teammate *mate = &team->mates[shift->started_count];
        mate->shift = shift;
        if (++helper_count >= team->mate_count || !start_thread(&mate->thread, work, mate)) {
            helper_count--;
            return;
        }
        shift->started_count++;
    }
}

static struct job *take_job(struct teammate *mate)
{
    struct shift *shift = mate->shift;
    if (mate == shift->team->mates && shift->team->tally.local_parts++ > 0)
        call_helpers(shift);
    for (size_t number; !shift->failed && (number = shift->next++) < shift->count;) {
        if (!shift->jobs[number].is_forwarded) {
            shift->takers[number] = mate;
            return &shift->jobs[number];
        }
    }
    return NULL;
}

static const struct scan_part *feed_part(struct part_feed *feed)
{
    struct teammate *mate = (struct teammate *)feed;
    struct job *job = mate->fed_count++ == 0                       ? mate->job
                      : mate->shift->team->gather->gather.is_whole ? take_job(mate)
                                                                   : NULL;
    return job ? &job->part : NULL;
}

static bool begin_execution(struct teammate *mate)
{
    const struct team *team = mate->shift->team;
    struct execution *execution = &mate->execution;
    if (!mate->has_begun) {
        mate->has_begun = true;
        mate->feed.next = feed_part;
        if (execution_begin_beside(execution, team->execution, &mate->err) != 0 ||
            scan_cursor_feed(execution, team->gather->gather.driver, &mate->feed) != 0)
            execution->parent = NULL;
    }
    execution->parent_mutex = &mate->shift->mutex;
    execution->limits = team->execution->limits;
    if (execution->parent)
        snapshot_set_patience(execution->snapshot, execution_patience(execution));
    return execution->parent != NULL;
}

static bool run_pass(struct teammate *mate)
{
    const struct team *team = mate->shift->team;
    struct execution *execution = &mate->execution;
    const struct node *fragment = team->gather->inputs.items[0];
    struct buffer *rows = &mate->job->rows;
    mate->fed_count = 0;
    struct cursor *cursor = cursor_start_limited(execution, fragment, team->rows_wanted);
    int status = -1;
    while (cursor && (status = cursor_next(cursor)) > 0) {
        /* A mark in front counts rows that have no columns. */
        size_t size = 1 + packed_size(execution, fragment->writes);
        if ((rows->size + size > PART_MAX_BYTES && !team->gather->gather.is_whole) ||
            !job_reserve(execution, mate->job, size))
            return false;
        rows->data[rows->size] = 0;
        pack_slots(execution, fragment->writes, rows->data + rows->size + 1);
        rows->size += size;
    }
    return status == 0;
}

static void *work(void *argument)
{
    struct teammate *mate = argument;
    struct shift *shift = mate->shift;
    bool is_sound = begin_execution(mate);
    while (is_sound && (mate->job = take_job(mate))) {
        is_sound = mate->job->is_done = run_pass(mate);
        if (!is_sound) {
            job_clear(&mate->execution, mate->job);
            shift->failed = true;
        }
        if (shift->team->gather->gather.is_whole)
            break;
    }
    if (mate != shift->team->mates)
        helper_count--;
    return NULL;
}

static void *carry(void *argument)
{
    struct courier *courier = argument;
    const struct shift *shift = courier->shift;
    fragment_forward(shift->team, courier->member, shift->jobs, shift->count, &courier->tally,
                     courier->tallies);
    return NULL;
}

static struct courier *send_couriers(struct shift *shift, struct arena *arena)
{
    const struct execution *execution = shift->team->execution;
    struct courier *couriers = NULL;
    for (const struct job *job = shift->jobs; job < shift->jobs + shift->count; job++) {
        struct courier *courier = couriers;
        while (courier && courier->member != job->part.home)
            courier = courier->next;
        if (courier || !job->is_forwarded || !(courier = arena_array(arena, 1, sizeof *courier)))
            continue;
        *courier = (struct courier){couriers, shift, job->part.home};
        if (execution->tallies)
            courier->tallies = arena_array(arena, execution->plan->node_count, sizeof *courier->tallies);
        if (start_thread(&courier->thread, carry, courier))
            couriers = courier;
    }
    return couriers;
}

static void await_couriers(struct team *team, struct courier *couriers)
{
    uint64_t count = 0;
    for (struct courier *courier = couriers; courier; courier = courier->next) {
        pthread_join(courier->thread, NULL);
        count += courier->tally.forwarded_parts > 0;
        team->tally.forwarded_parts += courier->tally.forwarded_parts;
        team->tally.moved_bytes += courier->tally.moved_bytes;
        team->tally.borrowed_lines += courier->tally.borrowed_lines;
        for (size_t i = 0; courier->tallies && i < team->execution->plan->node_count; i++)
            tally_add(&team->execution->tallies[i], courier->tallies[i]);
    }
    team->tally.nodes = MAX(team->tally.nodes, count);
}

static void work_here(struct shift *shift)
{
    struct team *team = shift->team;
    uint64_t done_before = team->tally.local_parts;
    team->mates[0].shift = shift;
    work(&team->mates[0]);
    for (size_t i = 1; i < shift->started_count; i++)
        pthread_join(team->mates[i].thread, NULL);
    team->tally.local_parts = done_before;
    for (size_t i = 0; i < shift->count; i++) {
        if (shift->takers[i] && team->gather->gather.is_whole)
            shift->jobs[i].is_done = shift->takers[i]->job->is_done;
        team->tally.local_parts += shift->takers[i] && shift->jobs[i].is_done;
    }
    team->tally.threads = MAX(team->tally.threads, shift->started_count);
}

void team_run(struct team *team, struct job *jobs, size_t count)
{
    struct execution *execution = team->execution;
    if (!team->mates) {
        size_t wanted = team->gather->gather.spreads ? MAX(execution->environment->node->thread_count, 1) : 1;
        team->mates = arena_array(&execution->arena, wanted, sizeof *team->mates);
        team->mate_count = team->mates ? wanted : 0;
    }
    struct arena arena = execution_arena(execution);
    struct shift shift = {team, jobs, count, arena_array(&arena, count, sizeof(struct teammate *)),
                          .started_count = 1};
    if (shift.takers && team->mates) {
        pthread_mutex_init(&shift.mutex, NULL);
        struct courier *couriers = send_couriers(&shift, &arena);
        work_here(&shift);
        await_couriers(team, couriers);
        pthread_mutex_destroy(&shift.mutex);
    }
    arena_free(&arena);
}

void team_close(struct team *team)
{
    for (struct teammate *mate = team->mates; mate < team->mates + team->mate_count; mate++) {
        struct execution *execution = &mate->execution;
        if (!mate->has_begun)
            continue;
        if (team->execution->tallies)
            execution_add_tallies(execution, team->execution->tallies);
        if (execution->snapshot)
            team->tally.borrowed_lines += snapshot_borrowed_lines(execution->snapshot);
        execution_end(execution);
        snapshot_destroy(execution->snapshot);
        *mate = (struct teammate){0};
    }
}
