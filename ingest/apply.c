#include "ingest/apply.h"

#include "base/log.h"
#include "ingest/deleted_rows.h"
#include "ingest/format/convert.h"
#include "ingest/format/mark.h"
#include "ingest/format/placeholder.h"
#include "storage/alteration.h"

#include <stdlib.h>
#include <strings.h>
#include <xxhash.h>

struct column_state {
    size_t name_size;
    size_t likely_field;
    struct reading reading;
    bool warned_missing;
};

struct applier {
    struct arena scratch;
    struct value *old_row, *new_row, *stored_row;
    struct column_state *columns;
    bool warned_extra;
    enum connector connector; /* the last that an event named, since tombstones name none */
    uint64_t source_hash;     /* of the name of the table that Maxwell's or Canal's events have come from */
    bool may_leave_out;       /* some column can be too large for the source's log */
    struct deleted_rows deleted;
    /* What the arrays were made for. */
    uint64_t catalog_version;
    uint32_t table_version;
    size_t column_count;
};

/* The event that is being planned. */
struct planning {
    struct applier *applier;
    struct transaction *transaction;
    const struct table *table;
    const struct event *event;
    struct error *err;
};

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

static bool names_a_column(const struct table *table, struct slice name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (slice_equal(name, slice_of_string(table->columns[i].name)))
            return true;
    return false;
}

/* The field of the column's name, or else one that differs only in case, since SQL folds unquoted names. */
static const struct field *find_field(const struct planning *p, const struct record *record, size_t column)
{
    struct column_state *state = &p->applier->columns[column];
    struct slice name = slice_of(p->table->columns[column].name, state->name_size);
    if (state->likely_field < record->count && slice_equal(record->fields[state->likely_field].name, name))
        return &record->fields[state->likely_field];
    const struct field *folded = NULL;
    for (size_t i = 0; i < record->count; i++) {
        const struct field *field = &record->fields[i];
        if (field->name.size != name.size ||
            strncasecmp((const char *)field->name.data, (const char *)name.data, name.size) != 0)
            continue;
        if (slice_equal(field->name, name)) {
            state->likely_field = i;
            return field;
        }
        if (!folded && !names_a_column(p->table, field->name))
            folded = field;
    }
    const char *former_name = p->table->columns[column].lineage.former_name;
    for (size_t i = 0; !folded && former_name && i < record->count; i++)
        if (slice_equal(record->fields[i].name, slice_of_string(former_name)) &&
            !names_a_column(p->table, record->fields[i].name))
            folded = &record->fields[i];
    return folded;
}

static int blame_column(const struct planning *p, size_t column)
{
    error_context(p->err, "column \"%s\"", p->table->columns[column].name);
    return -1;
}

/* The type that a widened column had for this field, where reading it as the wider one would differ. */
static const struct type *narrower_type(const struct table *table, const struct column *column,
                                        const struct field *field)
{
    if (!field->schema || !(table->lineage.discovered || column->lineage.pinned))
        return NULL;
    if (column->type == &type_float8 && field->schema->wire == WIRE_FLOAT32)
        return &type_float4;
    return column->type == &type_timestamp && field->schema->meaning == MEANS_DATE ? &type_date : NULL;
}

static int read_field(const struct planning *p, const struct field *field, size_t column, struct value *row)
{
    struct applier *applier = p->applier;
    struct reading *reading = &applier->columns[column].reading;
    reading->dialect = p->event->dialect;
    reading->connector = applier->connector;
    reading->exact = p->event->origin.clone_part != CLONE_NONE;
    const struct column *declared = &p->table->columns[column], *read_as = declared;
    const struct type *narrower = narrower_type(p->table, declared, field);
    struct column former;
    if (narrower) {
        former = (struct column){declared->name, narrower, NO_TYPMOD};
        read_as = &former;
    }
    if (convert_field(field, read_as, reading, &applier->scratch, &row[column], p->err) != 0 ||
        (narrower && column_widen_value(read_as, declared, &applier->scratch, &row[column], p->err) != 0))
        return blame_column(p, column);
    return 0;
}

/* Events from before a column was added, or after it was dropped, lack it. Unless the table saw it added,
 * NULL is right only if no default could have filled it. */
static int read_missing(const struct planning *p, size_t column, struct value *row)
{
    const struct column *declared = &p->table->columns[column];
    if (declared->lineage.added)
        return column_fill_value(declared, &p->applier->scratch, &row[column], p->err);
    if (declared->not_null || declared->has_default)
        return error_set(p->err, "42703", "Declare the table with the source's columns.",
                         "the event has no field \"%s\"", declared->name);
    if (!p->applier->columns[column].warned_missing)
        log_line(LOG_WARNING, "table \"%s.%s\": an event has no field \"%s\", so that column reads as NULL",
                 p->table->schema, p->table->name, declared->name);
    p->applier->columns[column].warned_missing = true;
    row[column] = value_null();
    return 0;
}

static void warn_of_extra_field(const struct planning *p, const struct record *record)
{
    for (size_t i = 0; i < record->count && !p->applier->warned_extra; i++) {
        size_t column = 0;
        while (column < p->table->column_count && find_field(p, record, column) != &record->fields[i])
            column++;
        p->applier->warned_extra = column == p->table->column_count;
        if (p->applier->warned_extra)
            log_line(LOG_WARNING, "table \"%s.%s\" leaves out fields of its events, such as \"%.*s\"",
                     p->table->schema, p->table->name, (int)record->fields[i].name.size,
                     record->fields[i].name.data);
    }
}

/* Fills the key's columns of the old row. Returns 1, 0 if the record lacks one of them, or -1. */
static int read_key(const struct planning *p, const struct record *record)
{
    const struct index *key = &p->table->key;
    for (size_t i = 0; i < key->column_count; i++) {
        const struct field *field = find_field(p, record, key->columns[i].column);
        if (!field || field->value.kind == JSON_NULL)
            return 0;
        if (read_field(p, field, key->columns[i].column, p->applier->old_row) != 0)
            return -1;
    }
    return 1;
}

/* Makes `old` the whole row that the update replaces, or that the first half of a change of key has deleted,
 * or NULL. A create that is delivered twice may find its own row instead. */
static int find_replaced(const struct planning *p, const struct value **old, bool *fetched)
{
    struct applier *applier = p->applier;
    const struct value *deleted =
        p->event->op == EVENT_CREATE ? deleted_rows_find(&applier->deleted, &p->event->origin) : NULL;
    if (deleted) {
        *old = deleted;
    } else if (*old && p->table->key.column_count > 0) {
        int found = *fetched ? 1
                             : transaction_get(p->transaction, p->table, *old, applier->stored_row,
                                               &applier->scratch, p->err);
        if (found < 0)
            return -1;
        *fetched = found;
        *old = found ? applier->stored_row : NULL;
    }
    return 0;
}

/* A null in place of some large arrays may mean that they are unchanged, unless the event has the old value.
 */
static int check_null_array(const struct planning *p, size_t column, const struct value *old, bool *fetched)
{
    const struct field *before = find_field(p, &p->event->before, column);
    if (p->event->origin.connector != CONNECTOR_POSTGRESQL || p->event->origin.clone_part ||
        (before && before->value.kind != JSON_NULL))
        return 0;
    if (find_replaced(p, &old, fetched) != 0)
        return -1;
    if (!old || !may_be_out_of_line(p->table, old, column))
        return 0;
    error_describe(p->err, "22000", "Set REPLICA IDENTITY FULL on the source table, and snapshot it again.",
                   "the event's null may stand for a large array that has not changed");
    return blame_column(p, column);
}

static int read_unchanged(const struct planning *p, size_t column, const struct value *old, bool *fetched)
{
    struct applier *applier = p->applier;
    if (find_replaced(p, &old, fetched) != 0)
        return -1;
    if (!old) {
        error_describe(p->err, "22000",
                       "Set REPLICA IDENTITY FULL on the source table, and snapshot it again.",
                       "the event leaves out an unchanged value, and no stored row has it");
        return blame_column(p, column);
    }
    applier->new_row[column] = old[column];
    return value_keep(&applier->new_row[column], &applier->scratch) ? 0 : error_no_memory(p->err);
}

/* In plain JSON a key that is a lone value need not be repeated in the row. */
static const struct field *find_field_or_key(const struct planning *p, const struct record *record,
                                             size_t column)
{
    const struct field *field = find_field(p, record, column);
    const struct index *key = &p->table->key;
    if (field || p->event->dialect != DIALECT_PLAIN || p->event->bare_key.value.kind == JSON_NONE)
        return field;
    return key->column_count == 1 && key->columns[0].column == column ? &p->event->bare_key : NULL;
}

/* `old` is the row, or the key, that `record` replaces; or NULL. */
static int read_row(const struct planning *p, const struct record *record, const struct value *old,
                    struct value *row)
{
    bool may_be_unchanged = row == p->applier->new_row && p->event->op != EVENT_READ, fetched = false;
    size_t matched = 0;
    for (size_t i = 0; i < p->table->column_count; i++) {
        const struct field *field = find_field_or_key(p, record, i);
        int status = !field                                              ? read_missing(p, i, row)
                     : may_be_unchanged && is_placeholder(&field->value) ? read_unchanged(p, i, old, &fetched)
                                                                         : read_field(p, field, i, row);
        if (status == 0 && may_be_unchanged && field && row[i].null &&
            placeholder_is_null_for(p->table->columns[i].type))
            status = check_null_array(p, i, old, &fetched);
        if (status != 0)
            return -1;
        if (row[i].null && p->table->columns[i].not_null)
            return error_set(p->err, "23502", NULL,
                             "null value in column \"%s\" of relation \"%s\" violates not-null constraint",
                             p->table->columns[i].name, p->table->name);
        matched += field != NULL;
    }
    if (matched == 0 && p->table->column_count > 0)
        return error_set(p->err, "42703", "Check the table's topic.",
                         "the event has none of the table's columns");
    if (matched < record->count)
        warn_of_extra_field(p, record);
    return 0;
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
    int found = read_key(p, &event->key);
    if (found == 0) {
        /* Under another key than ours, "before" may hold zeros in place of the other columns. */
        change->must_remove = event->key.present;
        found = read_key(p, &event->before);
    }
    if (found == 0 && key->column_count == 1 && event->bare_key.value.kind != JSON_NONE)
        found = read_field(p, &event->bare_key, key->columns[0].column, p->applier->old_row) == 0 ? 1 : -1;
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
    int found = read_key(p, &event->before);
    if (found == 0)
        found = read_key(p, event->key.present ? &event->key : &event->after);
    if (found <= 0)
        return found < 0 ? -1 : refuse_without_key(p);
    if (read_row(p, &event->after, applier->old_row, applier->new_row) != 0)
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
    if (read_row(p, &event->before, NULL, applier->old_row) != 0)
        return -1;
    *change = (struct row_change){.remove = applier->old_row, .must_remove = true};
    if (event->op == EVENT_DELETE)
        return 0;
    change->put = applier->new_row;
    return read_row(p, &event->after, applier->old_row, applier->new_row);
}

static int plan_create(const struct planning *p, struct row_change *change)
{
    const struct record *after = &p->event->after;
    bool needs_old = false;
    for (size_t i = 0; i < after->count && p->table->key.column_count > 0; i++)
        needs_old = needs_old || is_placeholder(&after->fields[i].value);
    int found = needs_old ? read_key(p, after) : 0;
    change->put = p->applier->new_row;
    return found < 0 ? -1 : read_row(p, after, found ? p->applier->old_row : NULL, p->applier->new_row);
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
