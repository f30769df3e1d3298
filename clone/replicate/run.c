/* Runs a job's tables one after another, all from one snapshot of the source for as long as none fails. */
#include "clone/replicate/turn.h"

#include "base/clock.h"
#include "base/log.h"
#include "clone/replicate/housekeep.h"

#include <inttypes.h>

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
    copy.holds_source = !job_shares_database(run->job);
    if (copy_plan(&copy, err) != 0)
        return -1;
    if (run->dry_run && !to_store)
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
                                  turn->run->dry_run};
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
    if (turn->wanted->mode == MODE_FULL_OVERWRITE && !revision->dry_run)
        remove_overwritten(turn, &replica->shelves);
    return 0;
}

static int run_table(struct run *run, const struct replication *wanted, struct buffer *summary,
                     struct error *err)
{
    struct turn turn = {run, wanted, .replica = endpoint_open(&run->job->replica.location, err),
                        .copier = COPIER_STREAMING};
    int status = turn.replica ? turn_find_source(&turn, err) : -1;
    turn_announce_start(&turn);
    if (status == 0)
        status = stored_endpoint_of(turn.replica)
                     ? replicate_to_store(&turn, stored_endpoint_of(turn.replica), err)
                     : copy_rows(&turn, err);
    turn.event.cause = err;
    if (status == 0) {
        turn_announce_success(&turn);
        turn_summarise(&turn, summary);
    } else {
        turn_announce(&turn, EVENT_FAILURE);
    }
    endpoint_close(turn.replica);
    if (run->is_spoiled && wanted + 1 < run->job->tables + run->job->table_count)
        log_line(LOG_WARNING, "the tables after %s are read from a later snapshot", wanted->source_table);
    if (run->is_spoiled || run->holds_one_table)
        run_close_source(run);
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
    run_close_source(&run);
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
