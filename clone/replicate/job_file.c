#include "clone/replicate/job.h"

#include "clone/replicate/filter.h"
#include "clone/replicate/job_reading.h"
#include "clone/replicate/names.h"
#include "clone/replicate/yaml_tree.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum { DAY_S = 86400, DEFAULT_EXPIRY_DAYS = 3, MAX_EXPIRY_DAYS = 36500, MAX_NAME_BYTES = 128 };

/* ISO 8601, without years and months, whose lengths vary. */
static bool parse_duration(const char *text, int64_t *seconds)
{
    static const char units[] = "WDTHMS";
    static const int64_t lengths[] = {7L * DAY_S, DAY_S, 0, 3600, 60, 1};
    const char *next_unit = units, *time_mark = strchr(units, 'T');
    *seconds = 0;
    if (*text++ != 'P' || !*text)
        return false;
    while (*text) {
        size_t digits = strspn(text, "0123456789");
        const char *unit = text[digits] ? strchr(next_unit, text[digits]) : NULL;
        if (!unit || digits > 9 || (digits == 0) != (unit == time_mark) ||
            (unit > time_mark && next_unit <= time_mark))
            return false;
        *seconds += strtol(text, NULL, 10) * lengths[unit - units];
        text += digits + 1;
        next_unit = unit + 1;
    }
    return text[-1] != 'T' && *seconds <= (int64_t)MAX_EXPIRY_DAYS * DAY_S;
}

static void read_housekeeping(struct reading *r, const struct job_setting *root)
{
    const struct job_setting *map = reading_find_map(r, root, "housekeeping", " expired-path-duration ");
    const char *text = reading_optional(r, map, "expired-path-duration");
    int64_t seconds = (int64_t)DEFAULT_EXPIRY_DAYS * DAY_S;
    if (text && !parse_duration(text, &seconds))
        REFUSE(r, map->members, "expired-path-duration must be a duration such as P3D or PT12H");
    r->job->expiry_us = r->failed ? 0 : seconds * 1000000;
}

static bool add_option(struct location *location, const char *option, struct arena *arena, struct error *err)
{
    return location_add_defaults(location, &option, 1, arena, err) == 0;
}

/* The role is the replica's. Each option is tried on a store of its own, so that a fault has its line. */
static void read_copier_option(struct reading *r, const struct job_setting *map,
                               const struct job_setting *member)
{
    struct replicate_job *job = r->job;
    const char *text = reading_optional(r, map, member->key);
    struct buffer built = {0};
    if (!text || strcmp(member->key, "copier") == 0)
        return;
    buffer_printf(&built, "%s=%s", member->key,
                  !strcasecmp(text, "true")    ? "true"
                  : !strcasecmp(text, "false") ? "false"
                                               : text);
    const char *option = buffer_keep(&built, &job->arena, r->err);
    const char *scheme = strncmp(member->key, "hdfs", 4) == 0 ? "hdfs" : "s3";
    struct file_store *trial =
        option ? file_store_open(&(struct location){scheme, "trial", .options = &option, .option_count = 1},
                                 r->err)
               : NULL;
    file_store_close(trial);
    struct location *source = &job->source.location, *replica = &job->replica.location;
    bool is_shared = strcmp(member->key, "assume-role") != 0 && file_store_has_scheme(source->scheme) &&
                     (strcmp(source->scheme, "file") != 0 || files_are_stored(source));
    reading_blame_if(
        r, member,
        !trial || (is_shared && !add_option(source, option, &job->arena, r->err)) ||
            (file_store_has_scheme(replica->scheme) && !add_option(replica, option, &job->arena, r->err)));
}

static void read_catalog(struct reading *r, const struct job_setting *root, const char *key,
                         struct job_catalog *catalog)
{
    const struct job_setting *map = reading_find_map(r, root, key, " name uri ");
    const char *uri = reading_required(r, root, key, "uri");
    catalog->name = reading_optional(r, map, "name");
    catalog->line = reading_find(r, map, "uri")->line;
    if (!r->failed)
        reading_blame_if(r, reading_find(r, map, "uri"),
                         location_parse(uri, &r->job->arena, &catalog->location, r->err) != 0);
}

static void read_partition_keys(struct reading *r, const struct job_setting *keys, struct replication *table)
{
    if ((!keys->is_list && keys->member_count > 0) || keys->member_count > REPLICA_MAX_KEYS)
        REFUSE(r, keys, "partition-keys must be a list of up to %d columns", REPLICA_MAX_KEYS);
    if (keys->text)
        table->keys[table->key_count++] = keys->text;
    for (size_t i = 0; !r->failed && i < keys->member_count; i++) {
        const char *name = table->keys[table->key_count++] = keys->members[i].text;
        if (!name)
            REFUSE(r, &keys->members[i], "a partition key must be the name of a column");
        for (size_t k = 0; name && k < i; k++)
            if (strcmp(table->keys[k], name) == 0)
                REFUSE(r, &keys->members[i], "partition key \"%s\" is given twice", name);
    }
}

static void read_source_table(struct reading *r, const struct job_setting *item, struct replication *table)
{
    const struct job_setting *map =
        reading_find_map(r, item, "source-table",
                         " database-name table-name partition-keys partition-filter partition-limit "
                         "generate-partition-filter ");
    table->source_database = reading_required(r, item, "source-table", "database-name");
    table->source_table = reading_required(r, item, "source-table", "table-name");
    read_partition_keys(r, reading_find(r, map, "partition-keys"), table);
    table->takes_only_changes = reading_is_on(r, map, "generate-partition-filter");
    if ((table->filter = reading_optional(r, map, "partition-filter")))
        reading_blame_if(r, reading_find(r, map, "partition-filter"),
                         filter_check(table->filter, table->keys, table->key_count, r->err) != 0);
    const char *limit = reading_optional(r, map, "partition-limit");
    table->limit = limit && !limit[strspn(limit, "0123456789")] ? strtoul(limit, NULL, 10) : 0;
    if (limit && (table->limit < 1 || table->limit > REPLICA_MAX_PARTITIONS))
        REFUSE(r, reading_find(r, map, "partition-limit"), "partition-limit must be from 1 to %d",
               REPLICA_MAX_PARTITIONS);
}

static void check_location(struct reading *r, const struct job_setting *at, const struct replication *table)
{
    if (strchr(table->location, '?'))
        REFUSE(r, at, "table-location takes its options from the replica-catalog and copier-options");
    if (table->mode == MODE_METADATA_MIRROR)
        REFUSE(r, at, "METADATA_MIRROR copies no data, so it has no table-location");
    struct file_store *store =
        r->failed ? NULL : file_store_open_url(table->location, &r->job->replica.location, r->err);
    reading_blame_if(r, at, !store && !r->failed);
    for (const char *slash = store ? store->url : ""; (slash = strchr(slash, '/'));)
        if (path_is_of_event(++slash))
            REFUSE(r, at, "table-location is within an event's folder, which housekeeping may remove");
    file_store_close(store);
}

static void read_replica_table(struct reading *r, const struct job_setting *item, struct replication *table)
{
    const struct job_setting *map =
        reading_find_map(r, item, "replica-table", " database-name table-name table-location ");
    const char *database = reading_optional(r, map, "database-name"),
               *name = reading_optional(r, map, "table-name");
    database = database ? database : r->job->replica.location.schema;
    table->replica_database = database ? database : table->source_database;
    table->replica_table = name ? name : table->source_table;
    const char *names[] = {table->source_database, table->source_table, table->replica_database,
                           table->replica_table};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i]) > MAX_NAME_BYTES)
            REFUSE(r, item, "a name is longer than %d bytes", MAX_NAME_BYTES);
    table->location = reading_optional(r, map, "table-location");
    if (table->location && !file_store_has_scheme(r->job->replica.location.scheme))
        REFUSE(r, reading_find(r, map, "table-location"),
               "table-location needs a store as the replica-catalog");
    else if (table->location)
        check_location(r, reading_find(r, map, "table-location"), table);
}

static void check_table(struct reading *r, const struct job_setting *item, const struct replication *table,
                        bool from_store)
{
    const struct replicate_job *job = r->job;
    bool to_store = file_store_has_scheme(job->replica.location.scheme),
         chooses = table->filter || table->limit;
    if (!to_store && table->mode >= MODE_METADATA_MIRROR)
        REFUSE(r, reading_find(r, item, "replication-mode"), "%s needs a store as the replica-catalog",
               replication_mode_names[table->mode]);
    if (!to_store && (chooses || table->takes_only_changes || table->key_count > 0))
        REFUSE(r, reading_find(r, item, "source-table"), "partitions need a store as the replica-catalog");
    if (chooses && !from_store && table->key_count == 0 && table->mode != MODE_METADATA_UPDATE)
        REFUSE(r, reading_find(r, item, "source-table"),
               "partition-filter and partition-limit need partition-keys");
    for (const struct replication *other = job->tables; other < table; other++)
        if (strcmp(other->replica_table, table->replica_table) == 0 &&
            strcmp(other->replica_database, table->replica_database) == 0)
            REFUSE(r, item, "two tables would both become \"%s.%s\"", table->replica_database,
                   table->replica_table);
}

static void read_tables(struct reading *r, const struct job_setting *root, bool from_store)
{
    struct replicate_job *job = r->job;
    const struct job_setting *list = reading_find(r, root, "table-replications");
    if (!list->is_list || list->member_count == 0)
        REFUSE(r, list->line ? list : root, "table-replications must be a list of at least one table");
    if (!r->failed && !(job->tables = arena_array(&job->arena, list->member_count, sizeof *job->tables)))
        r->failed = error_no_memory(r->err);
    for (; !r->failed && job->table_count < list->member_count; job->table_count++) {
        const struct job_setting *item = &list->members[job->table_count];
        struct replication *table = &job->tables[job->table_count];
        reading_check_map(r, item, "a table",
                          " replication-mode replication-strategy source-table replica-table ");
        table->mode =
            reading_choice(r, item, "replication-mode", replication_mode_names, MODE_COUNT) % MODE_COUNT;
        table->propagates_deletes = reading_choice(r, item, "replication-strategy",
                                                   (const char *[]){"UPSERT", "PROPAGATE_DELETES"}, 2) == 1;
        read_source_table(r, item, table);
        read_replica_table(r, item, table);
        check_table(r, item, table, from_store);
    }
}

/* A table-location may be in S3 though its catalog is not, and then only the run can tell. */
static void check_copier(struct reading *r, const struct job_setting *at, struct endpoint *source,
                         struct endpoint *replica)
{
    const struct replicate_job *job = r->job;
    const struct stored_endpoint *from = stored_endpoint_of(source), *to = stored_endpoint_of(replica);
    for (size_t i = 0; !r->failed && job->copier != COPIER_COUNT && i < job->table_count; i++)
        if (!job->tables[i].location &&
            !copier_supports(job->copier, from ? from->shelves.store : NULL, to ? to->shelves.store : NULL))
            REFUSE(r, at, "copier %s cannot copy from this %s:// to this %s://", copier_names[job->copier],
                   source->location.scheme, replica->location.scheme);
}

/* Opening an endpoint checks its URL, and connects to nothing. */
static void read_between_catalogs(struct reading *r, const struct job_setting *root,
                                  const struct job_setting *options)
{
    struct replicate_job *job = r->job;
    struct endpoint *source = endpoint_open(&job->source.location, r->err), *replica = NULL;
    reading_blame_if(r, &(struct job_setting){.line = job->source.line}, !source);
    if (source && !source->methods->describe)
        REFUSE(r, &job->source, "%s:// cannot be a source", source->location.scheme);
    if (!r->failed)
        reading_blame_if(r, &(struct job_setting){.line = job->replica.line},
                         !(replica = endpoint_open(&job->replica.location, r->err)));
    if (replica) {
        read_tables(r, root, stored_endpoint_of(source) != NULL);
        check_copier(r, reading_find(r, options, "copier"), source, replica);
    }
    endpoint_close(source);
    endpoint_close(replica);
}

static int open_listeners(struct replicate_job *job, const struct job_setting *root, struct error *err)
{
    struct job_setting *blocks = arena_array(&job->arena, root->member_count, sizeof *blocks);
    size_t count = 0;
    if (!blocks)
        return error_no_memory(err);
    for (size_t i = 0; i < root->member_count; i++)
        if (listeners_own_key(root->members[i].key))
            blocks[count++] = root->members[i];
    return (job->listeners = listeners_open(blocks, count, false, err)) ? 0 : -1;
}

int replicate_job_read(struct slice text, struct replicate_job *job, struct error *err)
{
    struct reading r = {job, .err = err};
    struct job_setting root;
    if (yaml_tree_read(text, &job->arena, &root, err) != 0)
        return -1;
    reading_check_map(
        &r, &root, "the job",
        " source-catalog replica-catalog copier-options housekeeping table-replications *-event-listener ");
    read_catalog(&r, &root, "source-catalog", &job->source);
    read_catalog(&r, &root, "replica-catalog", &job->replica);
    read_housekeeping(&r, &root);
    const struct job_setting *options =
        reading_find_map(&r, &root, "copier-options",
                         " copier max-parallel region s3-endpoint-uri sts-endpoint-uri assume-role "
                         "instance-metadata s3-server-side-encryption s3-kms-key-id hdfs-tls ");
    job->copier = reading_choice(&r, options, "copier", copier_names, COPIER_COUNT);
    for (size_t i = 0; !r.failed && i < options->member_count; i++)
        read_copier_option(&r, options, &options->members[i]);
    if (r.failed)
        return -1;
    struct location *replica = &job->replica.location;
    if ((strcmp(replica->scheme, "file") == 0 && !add_option(replica, "stored=true", &job->arena, err)) ||
        (job->copier == COPIER_STREAMING && file_store_has_scheme(replica->scheme) &&
         !add_option(replica, "max-parallel=1", &job->arena, err)))
        return -1;
    read_between_catalogs(&r, &root, options);
    return r.failed ? -1 : open_listeners(job, &root, err);
}

void replicate_job_free(struct replicate_job *job)
{
    listeners_close(job->listeners);
    arena_free(&job->arena);
}
