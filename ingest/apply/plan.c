/* Decides which rows an event removes and puts. */
#include "ingest/apply/parts.h"

#include "ingest/format/mark.h"
#include "ingest/format/placeholder.h"

#include <stdlib.h>
#include <xxhash.h>

/* What has been learned is kept unless the table has been altered. */
static int fit_to_table(struct applier *applier, const struct table *table, struct error *err)
{
    size_t count = table->column_count;
    bool altered = !applier->columns || applier->table_version != table->lineage.version ||
                   applier->column_count != count;
    if (altered) {
        free(applier->old_row);
        free(applier->columns);
        deleted_rows_free(&applier->deleted);
        applier->deleted = (struct deleted_rows){0};
        applier->old_row = calloc(3 * count + 1, sizeof(struct value));
        applier->columns = applier->old_row ? calloc(count + 1, sizeof(struct column_state)) : NULL;
        if (!applier->columns)
            return error_no_memory(err);
        applier->new_row = applier->old_row + count;
        applier->stored_row = applier->new_row + count;
        applier->table_version = table->lineage.version;
        applier->column_count = count;
    }
    struct reading reading = {
        .decimals = table->decimals, .binaries = table->binaries, .times = table->times};
    for (size_t i = 0; i < count; i++) {
        if (altered)
            applier->columns[i] = (struct column_state){.likely_field = i, .reading = reading};
        applier->columns[i].name_size = strlen(table->columns[i].name);
        const struct type *type = table->columns[i].type;
        applier->may_leave_out |= type->length < 0 && type->family != KEY_NUMERIC;
    }
    return 0;
}

struct applier *applier_create(const struct table *table, struct error *err)
{
    struct applier *applier = calloc(1, sizeof *applier);
    if (applier && fit_to_table(applier, table, err) == 0)
        return applier;
    applier_destroy(applier);
    error_no_memory(err);
    return NULL;
}

void applier_destroy(struct applier *applier)
{
    if (!applier)
        return;
    arena_free(&applier->scratch);
    deleted_rows_free(&applier->deleted);
    free(applier->old_row);
    free(applier->columns);
    free(applier);
}

static int refuse_without_key(const struct planning *p)
{
    return error_set(p->err, "22000", "Declare the table with the source's primary key.",
                     "the event does not give the primary key of the row that it changes");
}

static int plan_delete(const struct planning *p, struct row_change *change)
{
    const struct event *event = p->event;
    const struct index *key = &p->table->key;
    int found = fields_read_key(p, &event->key);
    if (found == 0) {
        /* Under another key than ours, "before" may hold zeros in place of the other columns. */
        change->must_remove = event->key.present;
        found = fields_read_key(p, &event->before);
    }
    if (found == 0 && key->column_count == 1 && event->bare_key.value.kind != JSON_NONE)
        found =
            fields_read_one(p, &event->bare_key, key->columns[0].column, p->applier->old_row) == 0 ? 1 : -1;
    change->remove = p->applier->old_row;
    if (found <= 0)
        return found < 0 ? -1 : refuse_without_key(p);
    if (event->op != EVENT_DELETE || !p->applier->may_leave_out || event->origin.connector == CONNECTOR_MYSQL)
        return 0;
    return deleted_rows_keep(&p->applier->deleted, p->transaction, p->table, change->remove, &event->origin,
                             p->err);
}

static bool same_key(const struct table *table, const struct value *a, const struct value *b)
{
    for (size_t i = 0; i < table->key.column_count; i++) {
        uint16_t column = table->key.columns[i].column;
        if (value_compare(table->columns[column].type, &a[column], &b[column]) != 0)
            return false;
    }
    return true;
}

/* Debezium sends a change of key as a delete and a create, but other writers send it as an update. */
static int plan_update(const struct planning *p, struct row_change *change)
{
    const struct event *event = p->event;
    struct applier *applier = p->applier;
    int found = fields_read_key(p, &event->before);
    if (found == 0)
        found = fields_read_key(p, event->key.present ? &event->key : &event->after);
    if (found <= 0)
        return found < 0 ? -1 : refuse_without_key(p);
    if (fields_read_row(p, &event->after, applier->old_row, applier->new_row) != 0)
        return -1;
    change->remove = same_key(p->table, applier->old_row, applier->new_row) ? NULL : applier->old_row;
    change->put = applier->new_row;
    return 0;
}

/* Without a key, only the whole old row tells which row is meant. A tombstone follows a delete that has it.
 */
static int plan_keyless(const struct planning *p, struct row_change *change)
{
    const struct event *event = p->event;
    struct applier *applier = p->applier;
    if (event->op == EVENT_TOMBSTONE)
        return event->dialect == DIALECT_PLAIN ? refuse_without_key(p) : 0;
    if (!event->before.present)
        return error_set(p->err, "22000",
                         "Declare a primary key, or set REPLICA IDENTITY FULL on the source table.",
                         "the event has no \"before\", which a table without a primary key needs");
    if (fields_read_row(p, &event->before, NULL, applier->old_row) != 0)
        return -1;
    *change = (struct row_change){.remove = applier->old_row, .must_remove = true};
    if (event->op == EVENT_DELETE)
        return 0;
    change->put = applier->new_row;
    return fields_read_row(p, &event->after, applier->old_row, applier->new_row);
}

static int plan_create(const struct planning *p, struct row_change *change)
{
    const struct record *after = &p->event->after;
    bool needs_old = false;
    for (size_t i = 0; i < after->count && p->table->key.column_count > 0; i++)
        needs_old = needs_old || is_placeholder(&after->fields[i].value);
    int found = needs_old ? fields_read_key(p, after) : 0;
    change->put = p->applier->new_row;
    return found < 0 ? -1
                     : fields_read_row(p, after, found ? p->applier->old_row : NULL, p->applier->new_row);
}

/* A tombstone names no table, and follows a delete that does. */
static bool is_of_table(const struct origin *origin, const char *source_table)
{
    struct slice name = slice_of_string(source_table);
    return slice_equal(origin->table, name) || mark_collection_is(name, origin);
}

/* Unless they are told otherwise, Maxwell and Canal send every table to one topic. */
static int check_one_source(const struct planning *p)
{
    const struct origin *origin = &p->event->origin;
    uint64_t seed = XXH3_64bits(origin->database.data, origin->database.size);
    uint64_t hash = XXH3_64bits_withSeed(origin->table.data, origin->table.size, seed) | 1;
    if (p->applier->source_hash && hash != p->applier->source_hash)
        return error_set(p->err, "22000", "Declare the table WITH (source_table = 'DATABASE.TABLE').",
                         "the topic holds the events of more than one table");
    p->applier->source_hash = hash;
    return 0;
}

int applier_plan(struct applier *applier, struct transaction *transaction, const struct table *table,
                 const struct event *event, struct row_change *change, struct error *err)
{
    const struct planning planning = {applier, transaction, table, event, err};
    *change = (struct row_change){0};
    arena_reset(&applier->scratch);
    uint64_t version = catalog_version(transaction_catalog(transaction));
    if (applier->catalog_version != version && fit_to_table(applier, table, err) != 0)
        return -1;
    applier->catalog_version = version;
    bool filters = table->source_table && event->dialect != DIALECT_PLAIN;
    if (event->op == EVENT_NOTHING || (filters && !is_of_table(&event->origin, table->source_table)))
        return 0;
    if (!filters && event->dialect >= DIALECT_MAXWELL && check_one_source(&planning) != 0)
        return -1;
    if (event->origin.connector != CONNECTOR_UNKNOWN)
        applier->connector = event->origin.connector;
    change->truncate = event->op == EVENT_TRUNCATE;
    if (change->truncate)
        return 0;
    if (event->op == EVENT_READ || event->op == EVENT_CREATE)
        return plan_create(&planning, change);
    if (table->key.column_count == 0)
        return plan_keyless(&planning, change);
    return event->op == EVENT_UPDATE ? plan_update(&planning, change) : plan_delete(&planning, change);
}

int apply_change(struct transaction *transaction, const struct table *table, const struct row_change *change,
                 struct error *err)
{
    if (change->truncate)
        return transaction_truncate(transaction, table, err);
    int removed = !change->remove       ? 0
                  : change->must_remove ? transaction_delete(transaction, table, change->remove, err)
                                        : transaction_remove(transaction, table, change->remove, err);
    if (removed < 0)
        return -1;
    if (!removed && change->must_remove)
        return error_set(err, "22000",
                         "Declare the source's primary key, or set REPLICA IDENTITY FULL on its table.",
                         "no stored row matches the event's \"before\"");
    return change->put ? transaction_upsert(transaction, table, change->put, err) : 0;
}
