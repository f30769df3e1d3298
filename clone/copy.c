#include "clone/copy.h"

#include "base/clock.h"
#include "base/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MIN_PART_BYTES = 8 << 20, REPORT_EVERY_US = 100000, ROWS_PER_COUNT = 1024 };

/* A load's tasks are its parts, and then its steps. */
struct load_state {
    size_t part_count, next_task, done_count;
    bool binary, sealed;
};

struct run {
    struct copy *copy;
    struct load_state *states;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    size_t busy_count, running_count;
    atomic_bool failed;
    struct error cause; /* the first */
};

struct worker {
    struct run *run;
    size_t number;
    pthread_t thread;
};

struct relay {
    struct row_sink sink;
    struct run *run;
    struct row_writer *writer;
    atomic_uint_fast64_t *total;
    uint64_t count, byte_count;
    const struct clone_table *checked; /* if its values need checking */
    struct row_splitter splitter;
    struct buffer row;
};

static int relay_row(struct row_sink *sink, struct slice row, struct error *err)
{
    struct relay *relay = (struct relay *)sink;
    relay->byte_count += row.size;
    if (++relay->count % ROWS_PER_COUNT == 0) {
        const atomic_bool *stopping = relay->run->copy->stopping;
        *relay->total += ROWS_PER_COUNT;
        if (relay->run->failed || (stopping && *stopping))
            return error_copy_stopped(err);
    }
    if (!relay->checked)
        return relay->writer->sink.put(&relay->writer->sink, row, err);
    const struct slice *values = row_split(&relay->splitter, row, relay->checked->column_count, err);
    if (values && row_append_checked(&relay->row, relay->checked, values, err) == 0)
        return row_send(&relay->row, &relay->writer->sink, err);
    relay->writer->failed_row = relay->count;
    return -1;
}

struct search {
    struct row_sink sink;
    const struct clone_table *table;
    uint64_t rows_left;
    struct buffer found;
};

static int look_at_row(struct row_sink *sink, struct slice row, struct error *err)
{
    struct search *search = (struct search *)sink;
    if (--search->rows_left > 0)
        return 0;
    struct row_splitter splitter = {0};
    const struct slice *values = row_split(&splitter, row, search->table->column_count, err);
    if (sink->file) {
        buffer_printf(&search->found, ", line %" PRIu64 " of %s", sink->line, sink->file);
    } else if (values) {
        buffer_append_string(&search->found, ", row ");
        row_describe(search->table, values, &search->found);
    }
    row_splitter_free(&splitter);
    return 0;
}

/* Rows are not kept, so the one that a target has refused is read again. */
static void blame_row(struct copy *copy, size_t worker, struct table_part part, uint64_t row,
                      struct error *err)
{
    struct search search = {{look_at_row}, part.table, row};
    struct error ignored;
    part.binary = false;
    if (row > 0)
        copy->source->methods->read(copy->source, worker, &part, &search.sink, &ignored);
    if (search.found.size > 0 || !err->context[0])
        error_context(err, "table %s%s", table_label(part.table->schema, part.table->name).text,
                      buffer_string(&search.found));
    buffer_free(&search.found);
}

static int copy_part(struct run *run, size_t worker, size_t at, size_t number, struct error *err)
{
    struct copy *copy = run->copy;
    struct table_load *load = &copy->loads[at];
    struct table_part part = {load->table, number, run->states[at].part_count, run->states[at].binary};
    struct relay relay = {{relay_row}, run, .total = &copy->progress[at].rows};
    relay.checked = copy->source->methods->needs_checking || !load->table->kind ? load->table : NULL;
    relay.writer = copy->target->methods->write(copy->target, worker, load, &part, err);
    if (!relay.writer)
        return -1;
    int status = copy->source->methods->read(copy->source, worker, &part, &relay.sink, err);
    if (status == 0)
        status = relay.writer->end(relay.writer, err);
    /* The binary format's trailer has come as if it were a row. */
    *relay.total += relay.count % ROWS_PER_COUNT - (status == 0 && part.binary);
    copy->progress[at].bytes += relay.byte_count;
    uint64_t failed_row = relay.writer->failed_row;
    relay.writer->free(relay.writer);
    row_splitter_free(&relay.splitter);
    buffer_free(&relay.row);
    if (status != 0)
        blame_row(copy, worker, part, failed_row, err);
    return status;
}

/* Steps come first, so that tables are finished as early as they can be. */
static bool take_task(struct run *run, size_t *at, size_t *task)
{
    const struct copy *copy = run->copy;
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < copy->load_count; i++) {
        const struct load_state *state = &run->states[i];
        if (state->done_count >= state->part_count &&
            state->next_task < state->part_count + copy->loads[i].step_count) {
            best = i;
            break;
        }
        if (state->next_task < state->part_count &&
            (best == SIZE_MAX ||
             copy->loads[i].table->byte_estimate > copy->loads[best].table->byte_estimate))
            best = i;
    }
    if (best == SIZE_MAX)
        return false;
    *at = best;
    *task = run->states[best].next_task++;
    copy->progress[best].started = true;
    return true;
}

/* Called with the mutex, which it lets go of meanwhile. */
static int do_task(struct run *run, size_t worker, size_t at, size_t task, struct error *err)
{
    struct endpoint *target = run->copy->target;
    struct table_load *load = &run->copy->loads[at];
    struct load_state *state = &run->states[at];
    struct copy_progress *progress = &run->copy->progress[at];
    pthread_mutex_unlock(&run->mutex);
    int status = task < state->part_count
                     ? copy_part(run, worker, at, task, err)
                     : target->methods->finish(target, worker, load, task - state->part_count, err);
    pthread_mutex_lock(&run->mutex);
    state->done_count += status == 0;
    if (status == 0 && state->done_count == state->part_count && target->methods->restage &&
        (status = target->methods->restage(target, worker, load, err)) != 0) {
        progress->rows = progress->bytes = state->done_count = state->next_task = 0;
        status = status > 0 ? 0 : -1;
    }
    progress->written = state->done_count >= state->part_count;
    if (state->done_count == state->part_count + load->step_count) {
        pthread_mutex_unlock(&run->mutex);
        if (target->methods->seal)
            status = target->methods->seal(target, worker, load, err);
        pthread_mutex_lock(&run->mutex);
        state->sealed = target->methods->seal && status == 0;
        progress->done = status == 0;
    }
    if (status != 0 && !err->context[0])
        error_context(err, "table %s", table_label(load->table->schema, load->table->name).text);
    return status;
}

static void fail(struct run *run, const struct error *err)
{
    if (!run->failed)
        run->cause = *err;
    run->failed = true;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct run *run = worker->run;
    pthread_mutex_lock(&run->mutex);
    while (!run->failed) {
        size_t at, task;
        struct error err;
        if (take_task(run, &at, &task)) {
            run->busy_count++;
            if (do_task(run, worker->number, at, task, &err) != 0)
                fail(run, &err);
            run->busy_count--;
            pthread_cond_broadcast(&run->changed);
        } else if (run->busy_count > 0) {
            pthread_cond_wait(&run->changed, &run->mutex);
        } else {
            break;
        }
    }
    run->running_count--;
    pthread_cond_broadcast(&run->changed);
    pthread_mutex_unlock(&run->mutex);
    return NULL;
}

static void run_workers(struct run *run)
{
    struct copy *copy = run->copy;
    struct worker workers[CLONE_MAX_WORKERS];
    size_t started = 0;
    pthread_mutex_lock(&run->mutex);
    for (; started < copy->worker_count; started++) {
        workers[started] = (struct worker){run, started};
        if (pthread_create(&workers[started].thread, NULL, work, &workers[started]) != 0) {
            struct error err;
            error_describe(&err, "53000", NULL, "could not start a thread");
            fail(run, &err);
            break;
        }
        run->running_count++;
    }
    while (run->running_count > 0) {
        int64_t due_us = clock_wall_us() + REPORT_EVERY_US;
        pthread_cond_timedwait(&run->changed, &run->mutex,
                               &(struct timespec){due_us / 1000000, due_us % 1000000 * 1000});
        if (copy->report)
            copy->report(copy, copy->context);
    }
    pthread_mutex_unlock(&run->mutex);
    for (size_t i = 0; i < started; i++)
        pthread_join(workers[i].thread, NULL);
}

static int stage_load(struct copy *copy, struct table_load *load, struct load_state *state, struct error *err)
{
    const struct endpoint_methods *source = copy->source->methods, *target = copy->target->methods;
    if (target->stage(copy->target, load, err) != 0) {
        error_context(err, "table %s", table_label(load->schema, load->name).text);
        return -1;
    }
    if (load->is_kept) {
        table_note(load->table, NULL, "kept from the earlier job, so it is of an earlier snapshot");
        load->step_count = 0;
        state->sealed = true;
        return 0;
    }
    uint64_t parts = load->table->byte_estimate / MIN_PART_BYTES;
    bool splits = parts > 1 && !target->takes_one_part && source->splits && source->splits(load->table);
    state->part_count = !splits ? 1 : parts < copy->worker_count ? (size_t)parts : copy->worker_count;
    state->binary = source == target && target->passes_binary && target->passes_binary(load);
    log_line(LOG_DEBUG, "copying %s in %zu parts", load->name, state->part_count);
    return 0;
}

int copy_run(struct copy *copy, struct error *err)
{
    const struct endpoint_methods *source = copy->source->methods, *target = copy->target->methods;
    struct run run = {copy, arena_array(&copy->target->arena, copy->load_count, sizeof *run.states),
                      PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    if (!run.states)
        return error_no_memory(err);
    int status = source->share && !copy->holds_source
                     ? source->share(copy->source, copy->loads, copy->load_count, &copy->worker_count, err)
                     : 0;
    size_t staged = 0;
    for (; status == 0 && staged < copy->load_count; staged++)
        status = stage_load(copy, &copy->loads[staged], &run.states[staged], err);
    if (status == 0)
        run_workers(&run);
    if (run.failed) {
        *err = run.cause;
        status = -1;
    }
    /* The source's locks would keep a target in the same database from committing. */
    if (source->release && !copy->holds_source)
        source->release(copy->source);
    if (status == 0 && copy->stopping && *copy->stopping)
        status = error_copy_stopped(err);
    if (status == 0)
        status = target->commit(copy->target, copy->loads, copy->load_count, err);
    /* Finished tables are kept for a job that resumes, unless the fault was in the data. */
    for (size_t i = 0; status != 0 && target->abandon && i < staged; i++)
        if (!run.states[i].sealed ||
            !(copy->loads[i].resumes || error_is(err, "57014") || error_is(err, "08006")))
            target->abandon(copy->target, &copy->loads[i]);
    return status;
}
