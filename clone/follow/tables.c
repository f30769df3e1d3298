#include "clone/follow/parts.h"

#include "base/log.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

static int compare_oids(const void *left, const void *right)
{
    uint32_t a = ((const struct relation *)left)->oid, b = ((const struct relation *)right)->oid;
    return (a > b) - (a < b);
}

struct relation *follower_relation(struct follower *f, uint32_t oid, struct error *err)
{
    struct relation wanted = {oid}, **found = tfind(&wanted, &f->relations, compare_oids);
    struct relation *relation = found ? *found : malloc(sizeof *relation);
    if (found)
        return relation;
    if (relation)
        *relation = wanted;
    if (relation && tsearch(relation, &f->relations, compare_oids))
        return relation;
    free(relation);
    error_no_memory(err);
    return NULL;
}

void relation_free(void *relation)
{
    struct relation *freed = relation;
    buffer_free(&freed->columns);
    buffer_free(&freed->names);
    free(freed->places);
    free(freed);
}

static bool move_index(struct clone_index *index, size_t dropped)
{
    bool stays = true;
    for (size_t i = 0; i < index->column_count; i++) {
        stays = stays && index->columns[i].column != dropped;
        index->columns[i].column -= index->columns[i].column > dropped;
    }
    return stays;
}

static void leave_out_generated(struct follower *f, struct clone_table *table)
{
    for (size_t at = table->column_count; at-- > 0;) {
        if (!table->columns[at].generated)
            continue;
        follower_warn_once(f, "%s.%s is left out: PostgreSQL does not send the changes of a generated column",
                           table_label(table->schema, table->name).text, table->columns[at].name);
        memmove(&table->columns[at], &table->columns[at + 1],
                (--table->column_count - at) * sizeof *table->columns);
        move_index(&table->key, at);
        for (size_t i = table->index_count; i-- > 0;)
            if (!move_index(&table->indexes[i], at))
                table->indexes[i] = table->indexes[--table->index_count];
    }
}

/* Reads the definitions, and the survey that goes with them, in the source's snapshot. */
static PGresult *describe(struct follower *f, struct endpoint *source, struct clone_tables *tables,
                          struct error *err)
{
    struct postgres *postgres = (struct postgres *)source;
    postgres->by_replica_identity = true;
    return postgres_describe(source, tables, err) == 0 ? survey_take(f, postgres->sessions[0], err) : NULL;
}

static int check_loss(const struct follower *f, const struct clone_table *table, struct error *err)
{
    return f->options->allows_loss ? 0 : table_check_lossless(table, ROUTE_FOLLOWED, err);
}

int tables_check(struct follower *f, struct error *err)
{
    struct clone_tables tables;
    struct endpoint *source = postgres_open(&f->options->source, err);
    PGresult *survey = source ? describe(f, source, &tables, err) : NULL;
    int status = survey ? 0 : -1;
    for (size_t i = 0; status == 0 && i < tables.count; i++) {
        int row = survey_find(survey, tables.items[i].schema, tables.items[i].name);
        if (row >= 0 && survey_is_wanted(f, survey, row) && PQgetisnull(survey, row, S_OBSTACLE))
            status = check_loss(f, &tables.items[i], err);
    }
    PQclear(survey);
    endpoint_close(source);
    return status;
}

/* Ends the snapshot, and keeps the definitions for as long as the follower lasts. */
static int finish_source(struct follower *f, struct endpoint *source, struct error *err)
{
    postgres_close(source);
    buffer_append(&f->finished, &source, sizeof source);
    if (!f->finished.failed)
        return 0;
    endpoint_close(source);
    return error_no_memory(err);
}

/* The batch is stale from the start if `row` is -1. */
static int take_up(struct follower *f, struct batch *batch, const PGresult *survey, int row,
                   struct error *err)
{
    struct arena *arena = &f->journal->arena;
    struct followed *table = batch->follower = arena_array(arena, 1, sizeof *table);
    if (!table)
        return error_no_memory(err);
    *table = (struct followed){batch, .is_stale = row < 0};
    for (int end = row < 0 ? row : survey_table_end(survey, row); row < end; row++, table->leaf_count++) {
        struct relation *relation =
            follower_relation(f, (uint32_t)strtoul(PQgetvalue(survey, row, S_LEAF), NULL, 10), err);
        if (!relation)
            return -1;
        free(relation->places);
        relation->places = NULL;
        relation->table = table;
        relation->wanted_columns =
            arena_string(arena, slice_of_string(PQgetvalue(survey, row, S_LEAF_COLUMNS)));
        batch->signature = arena_string(arena, slice_of_string(PQgetvalue(survey, row, S_SIGNATURE)));
        if (!relation->wanted_columns || !batch->signature)
            return error_no_memory(err);
    }
    return 0;
}

static int resume_batch(struct follower *f, struct batch *batch, const struct clone_tables *tables,
                        const PGresult *survey, struct error *err)
{
    if (outlet_read_last(&f->journal->outlet, batch->topic, &f->value, err) != 0)
        return -1;
    struct event_facts tail = event_read_place(buffer_slice(&f->value));
    struct clone_table *table = tables->items;
    while (table < tables->items + tables->count && !batch_is_of(batch, table->schema, table->name))
        table++;
    int row = survey_find(survey, batch->schema, batch->name);
    struct error loss; /* It is logged when the table is to be copied again. */
    bool goes_on = row >= 0 && table < tables->items + tables->count && batch->state == BATCH_LIVE &&
                   tail.part != CLONE_REPLACED &&
                   strcmp(PQgetvalue(survey, row, S_SIGNATURE), batch->signature) == 0 &&
                   check_loss(f, table, &loss) == 0;
    if (goes_on)
        leave_out_generated(f, table);
    if ((goes_on && journal_bind(f->journal, batch, table, err) != 0) ||
        take_up(f, batch, survey, goes_on ? row : -1, err) != 0)
        return -1;
    struct followed *followed = batch->follower;
    followed->tail_commit = tail.commit;
    followed->tail_order = tail.table_order;
    f->tail_position = tail.commit > f->tail_position ? tail.commit : f->tail_position;
    return 0;
}

int tables_resume(struct follower *f, struct error *err)
{
    if (!f->journal->batches)
        return 0;
    struct clone_tables tables;
    struct endpoint *source = postgres_open(&f->options->source, err);
    PGresult *survey = source ? describe(f, source, &tables, err) : NULL;
    int status = survey ? 0 : -1;
    for (struct batch *batch = f->journal->batches; status == 0 && batch; batch = batch->next)
        if (batch->state != BATCH_RETIRED)
            status = resume_batch(f, batch, &tables, survey, err);
    PQclear(survey);
    return source && finish_source(f, source, err) == 0 ? status : -1;
}

static bool needs_copy(const struct follower *f, const PGresult *survey, int row)
{
    for (const struct batch *batch = f->journal->batches; batch; batch = batch->next)
        if (batch->follower && !((const struct followed *)batch->follower)->is_stale &&
            batch_is_of(batch, PQgetvalue(survey, row, S_SCHEMA), PQgetvalue(survey, row, S_NAME)))
            return false;
    const char *signature = PQgetvalue(survey, row, S_SIGNATURE);
    if (f->lossy.size > 0 && memmem(f->lossy.data, f->lossy.size, signature, strlen(signature)))
        return false;
    return survey_is_ready(f, survey, row);
}

static int drop_gone(struct follower *f, struct error *err)
{
    for (struct batch *batch = f->journal->batches; batch; batch = batch->next) {
        if (batch->state != BATCH_RETIRED || survey_find(f->survey, batch->schema, batch->name) >= 0)
            continue;
        if (journal_notify(f->journal, batch, (struct event_facts){CLONE_DROPPED}, err) != 0)
            return -1;
        journal_remove(f->journal, batch);
        f->journal_is_behind = true;
    }
    return 0;
}

/* The stream stands still while a slot is made, so that waits until no transaction has been open for long. */
static int old_transactions_have_ended(struct follower *f, struct error *err)
{
    char bounds[64], *rest;
    if (session_value(f->control, "SELECT pg_current_snapshot()", NULL, bounds, sizeof bounds, err) != 0)
        return -1;
    uint64_t oldest = strtoull(bounds, &rest, 10), next = strtoull(rest + 1, NULL, 10);
    f->awaited_xid = f->awaited_xid ? f->awaited_xid : next;
    return oldest >= f->awaited_xid;
}

int tables_tend(struct follower *f, struct error *err)
{
    if (f->snapshot)
        return 0;
    if (survey_publish(f, err) != 0 || drop_gone(f, err) != 0)
        return -1;
    int row = 0;
    while (row < PQntuples(f->survey) && !needs_copy(f, f->survey, row))
        row = survey_table_end(f->survey, row);
    int due = row < PQntuples(f->survey) ? old_transactions_have_ended(f, err) : 0;
    if (due != 0 || row == PQntuples(f->survey))
        f->awaited_xid = 0;
    return due > 0 ? slot_open_snapshot(f, false, err) : due;
}

static int copy_needed(struct follower *f, struct clone_tables *tables, const PGresult *survey,
                       struct error *err)
{
    const struct follow_options *options = f->options;
    size_t kept = 0;
    for (struct clone_table *table = tables->items; table < tables->items + tables->count; table++) {
        int row = survey_find(survey, table->schema, table->name);
        if (row < 0 || !needs_copy(f, survey, row))
            continue;
        struct error loss;
        if (check_loss(f, table, &loss) != 0) {
            log_line(LOG_ERROR, "table %s is not served: %s. %s",
                     table_label(table->schema, table->name).text, loss.message, loss.hint);
            buffer_printf(&f->lossy, "%s,", PQgetvalue(survey, row, S_SIGNATURE));
            continue;
        }
        leave_out_generated(f, table);
        tables->items[kept++] = *table;
    }
    tables->count = kept;
    struct copy copy = {f->snapshot,         f->target,       .worker_count = options->worker_count,
                        options->stopping,   options->report, options->context,
                        options->allows_loss};
    topics_of(f->target)->position = f->position;
    if (copy_list_loads(&copy, tables, err) != 0 || copy_plan(&copy, err) != 0 || copy_run(&copy, err) != 0)
        return -1;
    for (size_t i = 0; i < copy.load_count; i++) {
        struct batch *batch = copy.loads[i].own;
        if (take_up(f, batch, survey, survey_find(survey, batch->schema, batch->name), err) != 0)
            return -1;
        batch->state = BATCH_LIVE;
        log_line(LOG_INFO, "copied %s, %" PRIu64 " rows, to topic \"%s\"",
                 table_label(batch->schema, batch->name).text, (uint64_t)batch->row_count, batch->topic_name);
    }
    return journal_save(f->journal, err);
}

int tables_copy(struct follower *f, struct error *err)
{
    struct clone_tables tables;
    if (changes_commit_idle(f, f->snapshot_position, err) != 0 || changes_flush(f, err) != 0)
        return -1;
    /* A table that goes stale after its last commit is retired by the copy itself. */
    PGresult *survey = describe(f, f->snapshot, &tables, err);
    int status = survey ? copy_needed(f, &tables, survey, err) : -1;
    PQclear(survey);
    struct endpoint *source = f->snapshot;
    f->snapshot = NULL;
    f->surveyed_position = 0;
    return finish_source(f, source, err) == 0 ? status : -1;
}
