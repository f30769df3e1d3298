/* Matches an event's fields with a table's columns, and makes a row of them. */
#include "ingest/apply/parts.h"

#include "base/log.h"
#include "ingest/format/placeholder.h"
#include "storage/alteration.h"

#include <strings.h>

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

int fields_read_one(const struct planning *p, const struct field *field, size_t column, struct value *row)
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

int fields_read_key(const struct planning *p, const struct record *record)
{
    const struct index *key = &p->table->key;
    for (size_t i = 0; i < key->column_count; i++) {
        const struct field *field = find_field(p, record, key->columns[i].column);
        if (!field || field->value.kind == JSON_NULL)
            return 0;
        if (fields_read_one(p, field, key->columns[i].column, p->applier->old_row) != 0)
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

int fields_read_row(const struct planning *p, const struct record *record, const struct value *old,
                    struct value *row)
{
    bool may_be_unchanged = row == p->applier->new_row && p->event->op != EVENT_READ, fetched = false;
    size_t matched = 0;
    for (size_t i = 0; i < p->table->column_count; i++) {
        const struct field *field = find_field_or_key(p, record, i);
        int status = !field                                              ? read_missing(p, i, row)
                     : may_be_unchanged && is_placeholder(&field->value) ? read_unchanged(p, i, old, &fetched)
                                                                         : fields_read_one(p, field, i, row);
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
