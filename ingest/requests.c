/* What sessions ask of the writer. These run on the sessions' threads. */
#include "ingest/ingest_state.h"

#include "ingest/seed/replica.h"
#include "ingest/seed/seed.h"
#include "ingest/shared/errand.h"
#include "ingest/wake.h"

#include <stdlib.h>
#include <sys/random.h>

struct load {
    struct ingest *ingest;
    struct row_writer rows;
    bool keep_file;
};

static int submit(struct ingest *ingest, struct request *request)
{
    if (ingest->writer.sink)
        return errand_send(ingest->writer.sink, request);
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
    /* The nodes of a cluster share one topic, and no count. */
    uint64_t number = ++ingest->last_load_number;
    if (ingest->writer.sink && getrandom(&number, sizeof number, 0) != sizeof number)
        error_describe(err, "58000", NULL, "could not get random bytes");
    else if (row_writer_open(&load->rows, control_rows(&ingest->writer.control), table, number, err) == 0)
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
    const struct epoch_sink *sink = ingest->writer.sink;
    return sink ? sink->checkpoint(sink->self, err) : checkpointer_request(ingest->checkpointer, err);
}

int ingest_replicate(struct ingest *ingest, const struct catalog *catalog, const struct replica_step *step,
                     struct error *notice, struct error *err)
{
    return replica_take_step(ingest, ingest->has_kafka, catalog, step, notice, err);
}

/* Offsets in the embedded log mean nothing to another node. */
int ingest_seed(struct ingest *ingest, uint64_t epoch, const struct table *table, struct arena *arena,
                struct seeding *seeding, struct error *err)
{
    struct buffer start = {0}, seed = {0};
    struct progress progress;
    if (table->topic && !seeding->saved.data &&
        positions_find(&ingest->positions, epoch, arena, &seeding->saved, err) != 0)
        return -1;
    if (table->topic && ingest->has_kafka && !sources_saved_start(seeding->saved, table->id, &start))
        return error_set(err, "40001", NULL, "table \"%s\" has no position yet", table->name);
    seeding->position[0] = '\0';
    if (table->topic && sources_saved_progress(seeding->saved, &progress))
        progress_print(&progress, seeding->position);
    seed_encode(table, buffer_slice(&start), &seed);
    seeding->seed =
        slice_of(start.failed || seed.failed ? NULL : arena_copy(arena, seed.data, seed.size), seed.size);
    buffer_free(&start);
    buffer_free(&seed);
    return seeding->seed.data ? 0 : error_no_memory(err);
}
