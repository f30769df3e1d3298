/* Finds a job's tables in its source, as many as it can in one snapshot. */
#include "clone/replicate/turn.h"

#include "base/strings.h"

/* MySQL's tables have no schema but their database, and those of CSV files have none at all. */
static const struct clone_table *find_described(const struct run *run, const struct replication *wanted)
{
    const struct endpoint *source = run->source;
    for (const struct clone_table *t = run->described.items; t < run->described.items + run->described.count;
         t++) {
        const char *database = t->schema                      ? t->schema
                               : source->methods->lacks_types ? NULL
                                                              : source->location.path;
        if (strcmp(t->name, wanted->source_table) == 0 &&
            (!database || strcmp(database, wanted->source_database) == 0))
            return t;
    }
    return NULL;
}

void run_close_source(struct run *run)
{
    endpoint_close(run->source);
    run->source = NULL;
}

/* Brings the tables from `first` up to `end` into one snapshot. */
static int open_source(struct run *run, const struct replication *first, const struct replication *end,
                       struct error *err)
{
    run->worker_count = run->pattern->worker_count;
    if (!(run->source = endpoint_open(&run->job->source.location, err)) || stored_endpoint_of(run->source))
        return run->source ? 0 : -1;
    const struct endpoint_methods *methods = run->source->methods;
    struct table_load *loads = arena_array(&run->source->arena, (size_t)(end - first), sizeof *loads);
    size_t count = 0;
    int status = loads ? methods->describe(run->source, &run->described, err) : error_no_memory(err);
    for (const struct replication *wanted = first; status == 0 && wanted < end; wanted++) {
        bool is_new = (loads[count].table = find_described(run, wanted)) != NULL;
        for (size_t i = 0; i < count; i++)
            is_new = is_new && loads[i].table != loads[count].table;
        count += is_new;
    }
    if (status == 0 && count > 0 && methods->share)
        status = methods->share(run->source, loads, count, &run->worker_count, err);
    if (status != 0)
        run_close_source(run);
    return status;
}

/* The snapshot's locks would keep a replica in the same database from taking the place of a table that it
 * holds. */
bool job_shares_database(const struct replicate_job *job)
{
    const struct location *a = &job->source.location, *b = &job->replica.location;
    return !file_store_has_scheme(b->scheme) && a->port == b->port && a->path && b->path &&
           strcmp(a->path, b->path) == 0 && strings_match(a->host, b->host);
}

/* A table that cannot even be locked must not fail the others, so each then has a snapshot of its own. */
int turn_find_source(struct turn *turn, struct error *err)
{
    struct run *run = turn->run;
    const struct replication *wanted = turn->wanted, *end = run->job->tables + run->job->table_count;
    if (!run->source && (job_shares_database(run->job) || open_source(run, wanted, end, err) != 0)) {
        if (open_source(run, wanted, wanted + 1, err) != 0)
            return -1;
        run->holds_one_table = true;
    }
    struct stored_endpoint *stored = stored_endpoint_of(run->source);
    if (!stored)
        turn->table = find_described(run, wanted);
    else if ((turn->stored = stored_find(stored, wanted->source_database, wanted->source_table, err)))
        turn->table = &turn->stored->manifest->table;
    else if (!error_is(err, "42P01"))
        return -1;
    if (turn->table || (wanted->propagates_deletes && stored_endpoint_of(turn->replica)))
        return 0;
    return error_set(err, "42P01", NULL, "the source has no table \"%s.%s\"", wanted->source_database,
                     wanted->source_table);
}
