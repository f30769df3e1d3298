/* A node of ectype's as a source. One transaction reads the tables' seeds and then their rows. */
#include "clone/postgres/postgres.h"

#include "base/clock.h"
#include "ingest/seed/seed.h"
#include "types/collation.h"

#include <stdlib.h>

enum { POSITION_PATIENCE_US = 30000000, POSITION_PAUSE_NS = 10000000 };

/* The node records positions only once it has been asked for one. */
static PGresult *begin_snapshot(PGconn *session, struct error *err)
{
    for (int64_t deadline_us = clock_monotonic_us() + POSITION_PATIENCE_US;;) {
        PGresult *result = session_query(
            session, "BEGIN; SELECT seed, position, rows FROM ectype.seeds ORDER BY schema_name, table_name",
            NULL, err);
        if (result || !error_is(err, "40001") || clock_monotonic_us() >= deadline_us ||
            session_run(session, "ROLLBACK", err) != 0)
            return result;
        nanosleep(&(struct timespec){.tv_nsec = POSITION_PAUSE_NS}, NULL);
    }
}

/* One that has expressions or a predicate is left without columns. */
static bool map_index(const struct index *from, struct arena *arena, struct clone_index *to)
{
    size_t count = from->sql.bytes.size > 0 ? 0 : from->column_count;
    *to = (struct clone_index){from->name, from->unique, from->layout == LAYOUT_HASHED,
                               arena_array(arena, count, sizeof *to->columns), count};
    for (size_t i = 0; to->columns && i < count; i++)
        to->columns[i] = (struct clone_index_column){
            from->columns[i].column, from->columns[i].order.descending, from->columns[i].order.nulls_first};
    return to->columns != NULL;
}

static int map_table(const struct table *from, struct arena *arena, struct clone_table *to, struct error *err)
{
    to->schema = from->schema;
    to->name = from->name;
    to->columns = arena_array(arena, to->column_count = from->column_count, sizeof *to->columns);
    to->indexes = arena_array(arena, to->index_count = from->index_count, sizeof *to->indexes);
    bool is_mapped = to->columns && to->indexes && map_index(&from->key, arena, &to->key);
    for (size_t i = 0; is_mapped && i < from->column_count; i++) {
        const struct column *column = &from->columns[i];
        to->columns[i] =
            (struct clone_column){column->name, column->type, column->typmod, column->not_null,
                                  .collation = column->collation ? column->collation->name : NULL};
    }
    for (size_t i = 0; is_mapped && i < from->index_count; i++)
        is_mapped = map_index(&from->indexes[i], arena, &to->indexes[i]);
    return is_mapped ? 0 : error_no_memory(err);
}

static int read_table(struct endpoint *endpoint, const PGresult *result, int row, struct clone_table *table,
                      struct error *err)
{
    struct arena *arena = &endpoint->arena;
    const char *position = PQgetvalue(result, row, 1);
    *table =
        (struct clone_table){.kind = endpoint->methods->kind,
                             .row_estimate = strtoull(PQgetvalue(result, row, 2), NULL, 10),
                             .seed = arena_string(arena, slice_of_string(PQgetvalue(result, row, 0))),
                             .position = *position ? arena_string(arena, slice_of_string(position)) : NULL};
    if (!table->seed)
        return error_no_memory(err);
    const struct table *seed = seed_decode_text(table->seed, arena, err);
    return seed ? map_table(seed, arena, table, err) : -1;
}

int node_describe(struct endpoint *endpoint, struct clone_tables *tables, struct error *err)
{
    PGconn *session = postgres_session((struct postgres *)endpoint, 0, err);
    PGresult *result = session ? begin_snapshot(session, err) : NULL;
    if (!result)
        return -1;
    const char *schema = endpoint->location.schema;
    *tables = (struct clone_tables){
        arena_array(&endpoint->arena, (size_t)PQntuples(result), sizeof *tables->items)};
    int status = tables->items ? 0 : error_no_memory(err);
    for (int row = 0; status == 0 && row < PQntuples(result); row++) {
        struct clone_table *table = &tables->items[tables->count];
        status = read_table(endpoint, result, row, table, err);
        tables->count += status == 0 && (!schema || strcmp(schema, table->schema) == 0) &&
                         strncmp(table->name, "ectype_new_", strlen("ectype_new_")) != 0;
    }
    PQclear(result);
    return status;
}

/* Two sessions cannot share a node's snapshot. */
int node_share(struct endpoint *endpoint, const struct table_load *loads, size_t count, size_t *worker_count,
               struct error *err)
{
    (void)endpoint;
    (void)loads;
    (void)count;
    (void)err;
    *worker_count = 1;
    return 0;
}
