#include "ingest/discovery/define.h"

#include "base/log.h"
#include "ingest/discovery/announcement.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

static bool is_reserved_schema(const char *schema)
{
    return strncmp(schema, "pg_", 3) == 0 || strcmp(schema, "information_schema") == 0 ||
           strcmp(schema, "ectype") == 0;
}

/* `replaced` is the table that is about to go, or NULL. */
static bool is_taken(const struct catalog *catalog, const struct table *replaced, const char *schema,
                     const char *name)
{
    const struct table *owner = NULL;
    return catalog_find_table(catalog, schema, name) ||
           (catalog_find_index(catalog, schema, name, &owner) && owner != replaced);
}

/* An index whose name is taken gets another, since other databases name them table by table. */
static void name_indexes(const struct catalog *catalog, const struct table *replaced, struct table *table,
                         struct index *indexes, char (*names)[NAME_MAX_BYTES + 1])
{
    for (size_t i = 0; i < table->index_count; i++) {
        indexes[i] = table->indexes[i];
        if (indexes[i].name && strcmp(indexes[i].name, table->name) != 0 &&
            !is_taken(catalog, replaced, table->schema, indexes[i].name))
            continue;
        snprintf(names[i], sizeof names[i], "index_%016" PRIx64 "_%zu",
                 (uint64_t)XXH3_64bits(table->topic, strlen(table->topic)), i);
        indexes[i].name = names[i];
    }
    table->indexes = indexes;
}

/* PostgreSQL's name if that is free and fits. Otherwise the key goes without one. */
static const char *name_key(const struct catalog *catalog, const struct table *replaced,
                            const struct table *table, char name[static NAME_MAX_BYTES + 1])
{
    if (table->key.column_count == 0 ||
        snprintf(name, NAME_MAX_BYTES + 1, "%s_pkey", table->name) > NAME_MAX_BYTES ||
        is_taken(catalog, replaced, table->schema, name))
        return NULL;
    return name;
}

int discovery_define_table(struct ingest *ingest, struct snapshot *snapshot, struct table table,
                           struct error *err)
{
    char key_name[NAME_MAX_BYTES + 1], index_names[TABLE_MAX_INDEXES][NAME_MAX_BYTES + 1];
    struct index indexes[TABLE_MAX_INDEXES];
    struct error notice = {0};
    struct change changes[] = {{CHANGE_CREATE_SCHEMA, table.schema}, {CHANGE_CREATE_TABLE, .table = &table}};
    if (is_reserved_schema(table.schema))
        return error_set(err, "42939", "Declare a table for the topic in another schema.",
                         "schema \"%s\" is reserved", table.schema);
    snapshot_pin(snapshot);
    const struct catalog *catalog = snapshot_catalog(snapshot);
    const struct table *old = catalog_find_table(catalog, table.schema, table.name);
    old = old && table_is_retired(old) ? old : NULL;
    if (old)
        changes[0] = (struct change){CHANGE_DROP_TABLE, .table_id = old->id};
    size_t first = !old && catalog_has_schema(catalog, table.schema);
    table.key.name = name_key(catalog, old, &table, key_name);
    name_indexes(catalog, old, &table, indexes, index_names);
    snapshot_unpin(snapshot);
    if (ingest_define(ingest, changes + first, COUNT_OF(changes) - first, &notice, err) != 0)
        return -1;
    log_line(LOG_INFO, "made table \"%s.%s\" for topic \"%s\"", table.schema, table.name, table.topic);
    return 0;
}
