/* Runs a job's tables one after another, all from one snapshot of the source for as long as none fails. */
#include "clone/replicate/job.h"

#include "base/clock.h"
#include "base/log.h"
#include "clone/replicate/housekeep.h"

#include <inttypes.h>
#include <stdlib.h>

struct run {
    const struct replicate_job *job;
    const struct copy *pattern;
    bool is_dry;
    struct endpoint *source; /* NULL until a table needs it */
    struct clone_tables described;
    size_t worker_count;
    bool holds_one_table, is_spoiled; /* either ends the snapshot after the present table */
    struct buffer source_uri;
};

/* One table's. */
struct turn {
    struct run *run;
    const struct replication *wanted;
    const struct clone_table *table; /* NULL if the source has none */
    const struct stored_table *stored;
    struct endpoint *replica;
    struct revision revision;
    enum copier copier;
    uint64_t row_count, byte_count;
    struct event event;
};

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

static void close_source(struct run *run)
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
        close_source(run);
    return status;
}

/* The snapshot's locks would keep a replica in the same database from taking the place of a table that it
 * holds. */
static bool shares_database(const struct replicate_job *job)
{
    const struct location *a = &job->source.location, *b = &job->replica.location;
    return !file_store_has_scheme(b->scheme) && a->port == b->port && a->path && b->path &&
           strcmp(a->path, b->path) == 0 && strcmp(a->host ? a->host : "", b->host ? b->host : "") == 0;
}

/* A table that cannot even be locked must not fail the others, so each then has a snapshot of its own. */
static int find_source_table(struct turn *turn, struct error *err)
{
    struct run *run = turn->run;
    const struct replication *wanted = turn->wanted, *end = run->job->tables + run->job->table_count;
    if (!run->source && (shares_database(run->job) || open_source(run, wanted, end, err) != 0)) {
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

static int copy_rows(struct turn *turn, struct error *err)
{
    struct run *run = turn->run;
    const struct replication *wanted = turn->wanted;
    bool to_store = stored_endpoint_of(turn->replica);
    struct table_load load = {turn->table,
                              wanted->replica_database,
                              wanted->replica_table,
                              .is_replica = true,
                              .overwrites = wanted->mode == MODE_FULL_OVERWRITE,
                              .revision = to_store ? &turn->revision : NULL};
    struct copy copy = *run->pattern;
    copy.source = run->source;
    copy.target = turn->replica;
    copy.loads = &load;
    copy.load_count = 1;
    copy.worker_count = run->worker_count;
    copy.holds_source = !shares_database(run->job);
    if (copy_plan(&copy, err) != 0)
        return -1;
    if (run->is_dry && !to_store)
        return 0;
    int status = copy_run(&copy, err);
    run->is_spoiled = status != 0 && !turn->stored;
    turn->row_count = copy.progress->rows;
    turn->byte_count = copy.progress->bytes;
    return status;
}

/* The source's partitions can serve as they are. */
static bool passes_files(const struct turn *turn)
{
    const struct replica_manifest *from = turn->stored ? turn->stored->manifest : NULL,
                                  *to = &turn->revision.next;
    return from && from->key_count == to->key_count && memcmp(from->keys, to->keys, sizeof to->keys) == 0;
}

static int choose_copier(struct turn *turn, struct error *err)
{
    const struct stored_table *stored = passes_files(turn) ? turn->stored : NULL;
    const struct file_store *to = turn->revision.place.store,
                            *from = stored ? stored->shelf.shelves->store : NULL;
    from = stored && stored->manifest->partition_count > 0 ? stored->places[0].store : from;
    enum copier named = turn->run->job->copier;
    turn->copier = named == COPIER_COUNT ? 0 : named;
    while (named == COPIER_COUNT && !copier_supports(turn->copier, from, to))
        turn->copier++;
    if (turn->wanted->mode >= MODE_METADATA_MIRROR || copier_supports(turn->copier, from, to))
        return 0;
    return error_set(err, "22023", "It needs both tables in S3, with the same partition keys.",
                     "copier %s cannot copy this table", copier_names[named]);
}

static int offer_files(struct turn *turn, struct error *err)
{
    struct revision *revision = &turn->revision;
    const struct replica_manifest *source = turn->stored->manifest;
    size_t count = source->partition_count;
    struct partition *offered =
        arena_copy(&turn->replica->arena, source->partitions, count * sizeof *offered);
    if (!offered)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++)
        offered[i].location = offered[i].location ? offered[i].location : turn->stored->shelf.url;
    if (revision_choose(revision, offered, count, err) != 0)
        return -1;
    return revision_copies_data(revision)
               ? copier_copy_files(turn->copier, turn->stored, revision, turn->run->pattern->stopping, err)
               : 0;
}

static int offer_whole(struct turn *turn, struct error *err)
{
    struct partition *whole = arena_array(&turn->replica->arena, 1, sizeof *whole);
    if (!whole)
        return error_no_memory(err);
    whole->row_count = turn->table->row_estimate;
    return revision_choose(&turn->revision, whole, 1, err);
}

/* The source's rows are read only if the partitions cannot be known otherwise. */
static int revise(struct turn *turn, struct error *err)
{
    const struct replication *wanted = turn->wanted;
    struct revision *revision = &turn->revision;
    bool is_partitioned = revision->next.key_count > 0;
    int status;
    if (!turn->table)
        status = 0;
    else if (wanted->mode == MODE_METADATA_UPDATE && !(is_partitioned && wanted->propagates_deletes))
        status = revision_choose(revision, revision->old->partitions, revision->old->partition_count, err);
    else if (passes_files(turn))
        status = offer_files(turn, err);
    else if (turn->stored && wanted->mode == MODE_METADATA_MIRROR)
        status = error_set(err, "42P16", NULL, "a mirror must have the partition keys of its source");
    else if (is_partitioned || wanted->takes_only_changes || revision_copies_data(revision))
        return copy_rows(turn, err);
    else
        status = offer_whole(turn, err);
    return status == 0 ? revision_commit(revision, err) : -1;
}

/* The new version stands, so what is left of the old one can wait for housekeeping. */
static void remove_overwritten(const struct turn *turn, struct shelves *shelves)
{
    struct error err;
    struct housekeeping at_once = {INT64_MAX, INT64_MIN};
    if (housekeep_table(shelves, turn->wanted->replica_database, turn->wanted->replica_table, &at_once,
                        &err) != 0)
        log_line(LOG_WARNING, "the old data of %s is left for housekeeping: %s", turn->wanted->replica_table,
                 err.message);
}

static int replicate_to_store(struct turn *turn, struct stored_endpoint *replica, struct error *err)
{
    struct revision *revision = &turn->revision;
    replica->stopping = turn->run->pattern->stopping;
    *revision = (struct revision){turn->wanted, turn->event.id, buffer_string(&turn->run->source_uri),
                                  turn->run->is_dry};
    if (revision_begin(revision, &replica->shelves, turn->table, turn->stored ? turn->stored->manifest : NULL,
                       err) != 0)
        return -1;
    if (turn->stored && strcmp(turn->stored->shelf.url, revision->shelf.url) == 0 &&
        (strcmp(replica->base.location.scheme, "s3") != 0 ||
         s3_shares_server(turn->stored->shelf.shelves->store, replica->shelves.store)))
        return error_set(err, "42P07", NULL, "the table would replace itself");
    if ((turn->table && choose_copier(turn, err) != 0) || revise(turn, err) != 0)
        return -1;
    turn->row_count = 0;
    for (size_t i = 0; i < revision->offered_count; i++)
        turn->row_count += revision->chosen[i] ? revision->offered[i].row_count : 0;
    if (turn->wanted->mode == MODE_FULL_OVERWRITE && !revision->is_dry)
        remove_overwritten(turn, &replica->shelves);
    return 0;
}

static void announce(struct turn *turn, enum event_type type)
{
    turn->event.type = type;
    turn->event.end_us = clock_wall_us();
    if (!turn->run->is_dry)
        listeners_announce(turn->run->job->listeners, &turn->event);
}

static void announce_start(struct turn *turn)
{
    const struct replicate_job *job = turn->run->job;
    const struct replication *wanted = turn->wanted;
    struct stored_endpoint *replica = turn->replica ? stored_endpoint_of(turn->replica) : NULL;
    int64_t now_us = clock_wall_us();
    bool is_partitioned = wanted->key_count > 0 || (turn->stored && turn->stored->manifest->key_count > 0);
    turn->event = (struct event){.id = event_id_make(is_partitioned, now_us),
                                 .start_us = now_us,
                                 .source_catalog = job->source.name,
                                 .replica_catalog = job->replica.name,
                                 .source_database = wanted->source_database,
                                 .source_table = wanted->source_table,
                                 .replica_database = wanted->replica_database,
                                 .replica_table = wanted->replica_table,
                                 .replica = &job->replica.location};
    if (replica)
        turn->event.replica_location = shelves_url_of(&replica->shelves, wanted->replica_database,
                                                      wanted->replica_table, wanted->location);
    announce(turn, EVENT_START);
}

static void announce_success(struct turn *turn)
{
    const struct revision *revision = &turn->revision;
    const struct replica_manifest *next = &revision->next;
    struct event *event = &turn->event;
    struct event_pair keys[REPLICA_MAX_KEYS];
    struct buffer types[REPLICA_MAX_KEYS] = {0};
    const char **values =
        arena_array(&turn->replica->arena, revision->chosen_count * next->key_count, sizeof *values);
    for (size_t i = 0; i < next->key_count; i++) {
        const struct clone_column *column = &next->table.columns[next->keys[i]];
        type_describe(column->type, column->typmod, &types[i]);
        keys[i] = (struct event_pair){column->name, buffer_string(&types[i])};
    }
    for (size_t i = 0; values && next->key_count > 0 && i < revision->offered_count; i++)
        if (revision->chosen[i])
            memcpy(values + event->partition_count++ * next->key_count, revision->offered[i].values,
                   next->key_count * sizeof *values);
    event->has_data = turn->table && turn->wanted->mode <= MODE_FULL_OVERWRITE &&
                      (next->key_count == 0 || revision->chosen_count > 0);
    event->byte_count = revision->wanted ? revision_byte_count(revision) : turn->byte_count;
    event->partition_keys = keys;
    event->partition_key_count = next->key_count;
    event->partition_values = values;
    announce(turn, EVENT_SUCCESS);
    for (size_t i = 0; i < next->key_count; i++)
        buffer_free(&types[i]);
}

static void summarise(const struct turn *turn, struct buffer *out)
{
    const struct revision *revision = &turn->revision;
    enum replication_mode mode = turn->wanted->mode;
    bool is_dry = turn->run->is_dry, has_data = mode <= MODE_FULL_OVERWRITE;
    if (!turn->table) {
        buffer_append_string(out, !revision->old ? "was dropped earlier"
                                  : is_dry       ? "would be dropped"
                                                 : "dropped");
        return;
    }
    buffer_printf(out, "%s%s", is_dry ? "would run " : "", replication_mode_names[mode]);
    if (has_data)
        buffer_printf(out, " by %s, %s%" PRIu64 " rows", copier_names[turn->copier], is_dry ? "about " : "",
                      is_dry && !revision->wanted ? turn->table->row_estimate : turn->row_count);
    if (has_data && !is_dry)
        buffer_printf(out, ", %" PRIu64 " bytes", turn->event.byte_count);
    if (revision->next.key_count > 0)
        buffer_printf(out, ", %zu of %zu partitions, %zu removed", revision->chosen_count,
                      revision->offered_count, revision->removed_count);
    const char *position = revision->wanted ? revision->next.table.position : turn->table->position;
    if (position)
        buffer_printf(out, ", as of %s", position);
}

static int run_table(struct run *run, const struct replication *wanted, struct buffer *summary,
                     struct error *err)
{
    struct turn turn = {run, wanted, .replica = endpoint_open(&run->job->replica.location, err),
                        .copier = COPIER_STREAMING};
    int status = turn.replica ? find_source_table(&turn, err) : -1;
    announce_start(&turn);
    if (status == 0)
        status = stored_endpoint_of(turn.replica)
                     ? replicate_to_store(&turn, stored_endpoint_of(turn.replica), err)
                     : copy_rows(&turn, err);
    turn.event.cause = err;
    if (status == 0) {
        announce_success(&turn);
        summarise(&turn, summary);
    } else {
        announce(&turn, EVENT_FAILURE);
    }
    endpoint_close(turn.replica);
    if (run->is_spoiled && wanted + 1 < run->job->tables + run->job->table_count)
        log_line(LOG_WARNING, "the tables after %s are read from a later snapshot", wanted->source_table);
    if (run->is_spoiled || run->holds_one_table)
        close_source(run);
    run->is_spoiled = run->holds_one_table = false;
    return status;
}

size_t replicate_job_run(const struct replicate_job *job, const struct copy *pattern, bool dry_run,
                         const struct job_reporter *reporter)
{
    struct run run = {job, pattern, dry_run};
    size_t failed_count = 0;
    location_append_public(&job->source.location, &run.source_uri);
    for (const struct replication *wanted = job->tables; wanted < job->tables + job->table_count; wanted++) {
        struct buffer summary = {0};
        struct error err;
        int status = pattern->stopping && *pattern->stopping
                         ? error_set(&err, "57014", NULL, "the job was stopped")
                         : run_table(&run, wanted, &summary, &err);
        if (status == 0)
            reporter->done(wanted, buffer_string(&summary));
        else
            reporter->failed(wanted, &err);
        failed_count += status != 0;
        buffer_free(&summary);
    }
    close_source(&run);
    buffer_free(&run.source_uri);
    return failed_count;
}

size_t replicate_job_housekeep(const struct replicate_job *job, bool dry_run,
                               const struct job_reporter *reporter)
{
    size_t failed_count = 0;
    for (const struct replication *wanted = job->tables; wanted < job->tables + job->table_count; wanted++) {
        int64_t expired_us = clock_wall_us() - job->expiry_us;
        struct housekeeping housekeeping = {expired_us, expired_us, wanted->location, dry_run};
        struct error err;
        char summary[128];
        struct endpoint *replica = endpoint_open(&job->replica.location, &err);
        struct stored_endpoint *stored = replica ? stored_endpoint_of(replica) : NULL;
        bool failed =
            !replica || (stored && housekeep_table(&stored->shelves, wanted->replica_database,
                                                   wanted->replica_table, &housekeeping, &err) != 0);
        snprintf(summary, sizeof summary, "%s %" PRIu64 " files, %" PRIu64 " bytes",
                 dry_run ? "would remove" : "removed", housekeeping.file_count, housekeeping.byte_count);
        if (failed)
            reporter->failed(wanted, &err);
        else
            reporter->done(wanted, summary);
        failed_count += failed;
        endpoint_close(replica);
    }
    return failed_count;
}
