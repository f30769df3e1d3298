#include "ingest/discovery/evolve.h"

#include "storage/alteration.h"
#include "types/array.h"
#include "types/enum.h"

#include <stdio.h>

struct evolving {
    const struct table *table;
    const struct event *event;
    struct derived_table source;
    struct alteration *next;
    struct error *err;
};

struct event_place evolve_place_of(const struct log_item *item, const struct event *event)
{
    return (struct event_place){item->partition, item->offset, event->origin.time_ms,
                                event->origin.position.major};
}

bool evolve_is_earlier(const struct event_place *a, const struct event_place *b)
{
    bool positions_tell = a->position && b->position && a->position != b->position;
    if (a->partition != b->partition)
        return positions_tell ? a->position < b->position : a->time_ms < b->time_ms;
    /* A connector that restarts sends events again. Positions alone also fall when the source is replaced. */
    return a->offset < b->offset || (positions_tell && a->position < b->position && a->time_ms <= b->time_ms);
}

static int make_enum(const struct derived_enum *derived, const char *table_name, struct column *column,
                     struct arena *arena, struct error *err)
{
    char name[2 * NAME_MAX_BYTES + 2];
    snprintf(name, sizeof name, "%s_%s", table_name, column->name);
    struct slice *labels = arena_array(arena, derived->label_count, sizeof *labels);
    if (!labels)
        return error_no_memory(err);
    for (size_t i = 0; i < derived->label_count; i++)
        labels[i] = slice_of_string(derived->labels[i]);
    const struct type *type;
    if (type_enum(derived->name                   ? derived->name
                  : strlen(name) > NAME_MAX_BYTES ? column->name
                                                  : name,
                  labels, derived->label_count, &type, err) != 0)
        return -1;
    column->type = column->type->element ? type_array_of(type) : type;
    column->typmod = NO_TYPMOD;
    return 0;
}

int evolve_derive(struct decoder *decoder, struct slice key, const struct event *event,
                  const char *table_name, struct arena *arena, struct derived_table *derived,
                  struct error *err)
{
    if (derive_table(decoder, key, event, arena, derived, err) != 0)
        return -1;
    for (size_t i = 0; i < derived->column_count; i++)
        if (derived->enums[i].label_count > 0 &&
            make_enum(&derived->enums[i], table_name, &derived->columns[i], arena, err) != 0)
            return -1;
    return 0;
}

static const struct column *find_column(const struct column *columns, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(columns[i].name, name) == 0)
            return &columns[i];
    return NULL;
}

static struct field *find_field(const struct record *record, const char *name)
{
    for (size_t i = 0; i < record->count; i++)
        if (slice_equal(record->fields[i].name, slice_of_string(name)))
            return &record->fields[i];
    return NULL;
}

/* A column that was dropped and added again is a new one, and has no part in the old one's values. */
static void hide_namesakes(const struct table *table, const struct event_place *place, struct event *event)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!column->lineage.added || !evolve_is_earlier(place, &column->lineage.since))
            continue;
        struct field *fields[] = {find_field(&event->before, column->name),
                                  find_field(&event->after, column->name)};
        for (size_t k = 0; k < COUNT_OF(fields); k++)
            if (fields[k])
                fields[k]->name.size = 0;
    }
}

/* A column that the table has and the source lacks, or NULL. */
static const struct column *first_dropped(const struct evolving *e)
{
    for (size_t i = 0; i < e->table->column_count; i++)
        if (!find_column(e->source.columns, e->source.column_count, e->table->columns[i].name))
            return &e->table->columns[i];
    return NULL;
}

static int check_key(const struct evolving *e, const struct log_item *item)
{
    const struct index *key = &e->table->key;
    bool same = item->key.size == 0 || key->column_count == e->source.key_count;
    for (size_t i = 0; same && i < key->column_count; i++) {
        const char *name = e->table->columns[key->columns[i].column].name;
        same = item->key.size == 0 ? find_column(e->source.columns, e->source.column_count, name) != NULL
                                   : strcmp(name, e->source.columns[e->source.key[i].column].name) == 0;
    }
    if (same)
        return 0;
    return error_set(
        e->err, "0A000",
        "If a column was renamed, use ALTER TABLE RENAME COLUMN. Else declare the table anew, on a "
        "new snapshot.",
        "the source's primary key has changed");
}

/* Debezium gives the type's zero for a default that is a function, such as nextval(), so derive_table()
 * leaves a zero out. But no such function makes a boolean, or gives a row the zero itself. */
static const char *zero_default(const struct evolving *e, const struct column *column)
{
    if (column->type == &type_bool)
        return "f";
    const struct field *field = find_field(&e->event->after, column->name);
    if (!field || !field->schema || field->value.kind != field->schema->default_value.kind ||
        !slice_equal(field->value.text, field->schema->default_value.text))
        return NULL;
    enum key_family family = column->type->family;
    if (family == KEY_INTEGER || family == KEY_FLOAT || family == KEY_NUMERIC)
        return "0";
    return family == KEY_TEXT || family == KEY_BPCHAR ? "" : NULL;
}

static int add_column(struct evolving *e, struct column column)
{
    const struct column *dropped = first_dropped(e);
    if (dropped)
        return error_set(
            e->err, "0A000",
            "Say which with ALTER TABLE: RENAME COLUMN, or DROP COLUMN and ADD COLUMN. Then resume.",
            "column \"%s\" has gone and \"%s\" has come, which may or may not be a rename", dropped->name,
            column.name);
    if (column.has_default && !column.default_text)
        column.default_text = zero_default(e, &column);
    if ((column.not_null || column.has_default) && !column.default_text)
        return error_set(
            e->err, "0A000",
            "If they all have one value, ALTER TABLE ADD COLUMN with it as DEFAULT, and resume.",
            "the source has added column \"%s\", and does not say what its earlier rows have in it",
            column.name);
    alteration_add(e->next, column);
    return 0;
}

static int refuse_type(const struct evolving *e, const struct column *ours, const struct column *theirs)
{
    struct buffer types = {0};
    type_describe(ours->type, ours->typmod, &types);
    buffer_append_string(&types, " to ");
    type_describe(theirs->type, theirs->typmod, &types);
    error_describe(
        e->err, "0A000",
        "The source's earlier rows may have changed too. Declare the table anew, on a new snapshot.",
        "column \"%s\" has changed from %s, which is not a widening", ours->name, buffer_string(&types));
    buffer_free(&types);
    return -1;
}

static int keep_column(struct evolving *e, const struct column *ours, const struct column *theirs)
{
    struct column kept = *ours;
    if (column_widens(ours, theirs)) {
        kept.type = theirs->type;
        kept.typmod = theirs->typmod;
    } else if (!ours->lineage.pinned || !column_widens(theirs, ours)) {
        return refuse_type(e, ours, theirs);
    }
    /* SET NOT NULL is not followed: an earlier event that is applied later may still have a NULL. */
    kept.not_null = ours->not_null && theirs->not_null;
    e->next->columns[e->next->table.column_count++] = kept;
    return 0;
}

static int draft_columns(struct evolving *e, struct arena *arena)
{
    const struct table *table = e->table;
    e->next = alteration_begin(table, e->source.column_count, arena);
    const struct column *old =
        e->next ? arena_copy(arena, e->next->columns, table->column_count * sizeof *old) : NULL;
    if (!old)
        return error_no_memory(e->err);
    e->next->table.column_count = 0;
    for (size_t i = 0; i < e->source.column_count; i++) {
        const struct column *theirs = &e->source.columns[i];
        const struct column *ours = find_column(old, table->column_count, theirs->name);
        if ((ours ? keep_column(e, ours, theirs) : add_column(e, *theirs)) != 0)
            return -1;
    }
    return 0;
}

int evolve_plan(const struct table *table, struct decoder *decoder, const struct log_item *item,
                struct event *event, struct arena *arena, const struct table **wanted, struct error *err)
{
    struct event_place place = evolve_place_of(item, event);
    struct evolving e = {table, event, .err = err};
    *wanted = NULL;
    if (evolve_is_earlier(&place, &table->lineage.place)) {
        hide_namesakes(table, &place, event);
        return 0;
    }
    if (evolve_derive(decoder, item->key, event, table->name, arena, &e.source, err) != 0 ||
        check_key(&e, item) != 0 || draft_columns(&e, arena) != 0)
        return -1;
    const struct column *dropped = first_dropped(&e);
    if (dropped && !evolve_is_earlier(&table->lineage.place, &place))
        return error_set(err, "0A000", "If the source has dropped it, ALTER TABLE DROP COLUMN, and resume.",
                         "the event lacks column \"%s\", and nothing tells whether it is older than that",
                         dropped->name);
    e.next->table.lineage.schema_hash = event->schema_hash;
    e.next->table.lineage.place = place;
    *wanted = &e.next->table;
    return 0;
}
