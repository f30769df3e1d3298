#include "ingest/seed/replica.h"

#include "ingest/seed/seed.h"
#include "storage/alteration.h"

#include <stdio.h>

/* A table that follows the seed's topic holds nothing of its own, as when a new node has discovered it. */
static int check_old(const struct table *old, const struct table *seed, const struct replica_step *step,
                     struct error *err)
{
    bool shares_topic = old && old->topic && seed && seed->topic && seed->lineage.start.size > 0 &&
                        strcmp(old->topic, seed->topic) == 0;
    if (!old || old->lineage.is_replica || (shares_topic && step->overwrites))
        return 0;
    return error_set(err, "42809",
                     shares_topic ? "It follows the same topic, so FULL_OVERWRITE may replace it."
                                  : "Drop it first, or choose another name.",
                     "the node has a table \"%s\" that replication did not make", old->name);
}

static int stage(struct ingest *ingest, const struct table *seed, const struct replica_step *step,
                 struct error *notice, struct error *err)
{
    struct table staged = {.schema = step->schema,
                           step->staged,
                           seed->columns,
                           seed->column_count,
                           seed->key,
                           .copies = seed->copies};
    staged.key.name = NULL;
    return ingest_define(ingest, &(struct change){CHANGE_CREATE_TABLE, .table = &staged}, 1, notice, err);
}

static void take_topic(struct table *table, const struct table *seed)
{
    table->topic = seed->topic;
    table->format = seed->format;
    table->source_table = seed->source_table;
    table->decimals = seed->decimals;
    table->binaries = seed->binaries;
    table->times = seed->times;
    table->skips_bad_events = seed->skips_bad_events;
    table->lineage.discovered = seed->lineage.discovered;
    table->lineage.schema_hash = seed->lineage.schema_hash;
    table->lineage.place = seed->lineage.place;
    table->lineage.start = seed->lineage.start;
    if (seed->lineage.last_column_number > table->lineage.last_column_number)
        table->lineage.last_column_number = seed->lineage.last_column_number;
}

static int install(struct ingest *ingest, const struct catalog *catalog, const struct table *followed,
                   const struct replica_step *step, struct arena *arena, struct error *notice,
                   struct error *err)
{
    const struct table *old = catalog_find_table(catalog, step->schema, step->name), *owner = NULL;
    const struct table *staged = catalog_find_table(catalog, step->schema, step->staged);
    if (!staged || staged == old || staged->topic || table_is_view(staged))
        return error_set(err, "42P01", NULL, "the staged table is gone: another job is writing this table");
    struct alteration *next = alteration_begin(staged, 0, arena);
    if (!next)
        return error_no_memory(err);
    next->table.name = step->name;
    next->table.lineage.is_replica = true;
    if (followed)
        take_topic(&next->table, followed);
    char key_name[NAME_MAX_BYTES + 1];
    if (staged->key.column_count > 0 &&
        snprintf(key_name, sizeof key_name, "%s_pkey", step->name) <= NAME_MAX_BYTES &&
        !catalog_find_table(catalog, step->schema, key_name) &&
        (!catalog_find_index(catalog, step->schema, key_name, &owner) || owner == old))
        next->table.key.name = key_name;
    struct change changes[] = {
        {CHANGE_DROP_TABLE, .table_id = old ? old->id : 0},
        {CHANGE_ALTER_TABLE, .table = &next->table, .table_id = staged->id, .basis = change_basis(staged)}};
    return ingest_define(ingest, changes + !old, COUNT_OF(changes) - !old, notice, err);
}

static int take_step(struct ingest *ingest, bool has_kafka, const struct catalog *catalog,
                     const struct replica_step *step, struct arena *arena, struct error *notice,
                     struct error *err)
{
    const struct table *seed = *step->seed ? seed_decode_text(step->seed, arena, err) : NULL;
    bool has_start = seed && seed->lineage.start.size > 0;
    if ((*step->seed && !seed) || (has_start && topic_name_check(seed->topic ? seed->topic : "", err) != 0) ||
        check_old(catalog_find_table(catalog, step->schema, step->name), seed, step, err) != 0)
        return -1;
    if (step->kind == REPLICA_INSTALL)
        return install(ingest, catalog, has_start && has_kafka ? seed : NULL, step, arena, notice, err);
    if (step->kind == REPLICA_STAGE)
        return seed ? stage(ingest, seed, step, notice, err)
                    : error_set(err, "22023", NULL, "there is no seed");
    if (has_start && !has_kafka)
        error_describe(notice, "01000", NULL,
                       "the node has no --kafka, so the table will not follow topic \"%s\"", seed->topic);
    return 0;
}

int replica_take_step(struct ingest *ingest, bool has_kafka, const struct catalog *catalog,
                      const struct replica_step *step, struct error *notice, struct error *err)
{
    struct arena arena = {0};
    int status = take_step(ingest, has_kafka, catalog, step, &arena, notice, err);
    arena_free(&arena);
    return status;
}
