#include "storage/alteration.h"

#include "types/enum.h"

static bool keep_text(const char **text, struct arena *arena)
{
    return !*text || (*text = arena_string(arena, slice_of_string(*text)));
}

struct alteration *alteration_begin(const struct table *table, size_t extra_count, struct arena *arena)
{
    struct alteration *alteration = arena_alloc(arena, sizeof *alteration);
    struct column *columns = arena_array(arena, table->column_count + extra_count, sizeof *columns);
    if (!alteration || !columns)
        return NULL;
    *alteration = (struct alteration){*table, columns};
    struct table *draft = &alteration->table;
    draft->columns = columns;
    draft->key = (struct index){.layout = table->key.layout};
    draft->indexes = NULL;
    draft->index_count = draft->filling_count = 0;
    draft->lineage.version++;
    bool kept = keep_text(&draft->schema, arena) && keep_text(&draft->name, arena) &&
                keep_text(&draft->topic, arena) && keep_text(&draft->format, arena) &&
                keep_text(&draft->source_table, arena);
    struct slice *start = &draft->lineage.start;
    kept = kept && (start->size == 0 || (start->data = arena_copy(arena, start->data, start->size)));
    for (size_t i = 0; kept && i < table->column_count; i++) {
        struct column *column = &columns[i];
        *column = table->columns[i];
        if (column->lineage.number > draft->lineage.last_column_number)
            draft->lineage.last_column_number = column->lineage.number;
        kept = keep_text(&column->name, arena) && keep_text(&column->default_text, arena) &&
               keep_text(&column->lineage.fill_text, arena) && keep_text(&column->lineage.former_name, arena);
    }
    return kept ? alteration : NULL;
}

struct column *alteration_add(struct alteration *alteration, struct column column)
{
    struct table *draft = &alteration->table;
    column.lineage = (struct column_lineage){.number = ++draft->lineage.last_column_number,
                                             .added = true,
                                             .fill_text = column.default_text,
                                             .since = draft->lineage.place};
    alteration->columns[draft->column_count] = column;
    return &alteration->columns[draft->column_count++];
}

void alteration_drop(struct alteration *alteration, size_t position)
{
    size_t after = --alteration->table.column_count - position;
    memmove(&alteration->columns[position], &alteration->columns[position + 1],
            after * sizeof(struct column));
}

/* A numeric's typmod is PostgreSQL's: 4 more than its precision and, in the low 11 bits, its signed scale. */
static int numeric_scale(int32_t typmod)
{
    return (((typmod - 4) & 0x7ff) ^ 0x400) - 0x400;
}

static int numeric_whole_digits(int32_t typmod)
{
    return ((typmod - 4) >> 16) - numeric_scale(typmod);
}

static bool numeric_holds(int32_t typmod, int whole_digits, int scale)
{
    return typmod == NO_TYPMOD ||
           (numeric_whole_digits(typmod) >= whole_digits && numeric_scale(typmod) >= scale);
}

static bool has_every_label(const struct type *from, const struct type *to)
{
    size_t from_count, to_count, found = 0;
    const struct slice *from_labels = enum_labels(from, &from_count), *to_labels = enum_labels(to, &to_count);
    for (size_t i = 0; i < to_count && found < from_count; i++)
        found += slice_equal(from_labels[found], to_labels[i]);
    return found == from_count;
}

static bool typmod_widens(const struct type *type, int32_t from, int32_t to)
{
    enum { FULL_TIME_PRECISION = 6 };
    if (from == to || to == NO_TYPMOD)
        return true;
    switch (type->family) {
    case KEY_NUMERIC:
        return from != NO_TYPMOD && numeric_holds(to, numeric_whole_digits(from), numeric_scale(from));
    case KEY_TEXT:
    case KEY_BPCHAR:
        return from != NO_TYPMOD && to > from;
    case KEY_TIMESTAMP:
    case KEY_TIMESTAMPTZ:
    case KEY_TIME:
    case KEY_TIMETZ:
        return to >= (from == NO_TYPMOD ? FULL_TIME_PRECISION : from);
    default:
        return false;
    }
}

static bool type_widens(const struct type *from, int32_t from_typmod, const struct type *to,
                        int32_t to_typmod)
{
    if (from->element || to->element)
        return from->element && to->element && (from->element->family != KEY_FLOAT || from == to) &&
               type_widens(from->element, from_typmod, to->element, to_typmod);
    if (from == to)
        return typmod_widens(from, from_typmod, to_typmod);
    bool to_text = to == &type_text || to == &type_varchar;
    switch (from->family) {
    case KEY_INTEGER:
        if (to == &type_numeric)
            return numeric_holds(to_typmod, from == &type_int2 ? 5 : from == &type_int4 ? 10 : 19, 0);
        return (to->family == KEY_INTEGER && to->length > from->length) ||
               (to == &type_float8 && from != &type_int8);
    case KEY_FLOAT:
        return to == &type_float8;
    case KEY_TEXT:
        return to_text && typmod_widens(to, from_typmod, to_typmod);
    case KEY_DATE:
        return to == &type_timestamp;
    case KEY_ENUM:
        return to->family == KEY_ENUM ? has_every_label(from, to) : to_text && to_typmod == NO_TYPMOD;
    default:
        return false;
    }
}

bool column_widens(const struct column *from, const struct column *to)
{
    return type_widens(from->type, from->typmod, to->type, to->typmod);
}

bool column_keeps_values(const struct column *from, const struct column *to)
{
    if (from->type->family == KEY_ENUM)
        return enum_extends(to->type, from->type);
    if (from->type->family == KEY_TEXT)
        return true;
    return from->type == to->type && (from->typmod == to->typmod || to->typmod == NO_TYPMOD);
}

static bool counts_milliseconds(int32_t typmod)
{
    return typmod != NO_TYPMOD && typmod <= 3;
}

bool column_changes_unit(const struct column *from, const struct column *to)
{
    const struct type *type = from->type->element ? from->type->element : from->type;
    switch (type->family) {
    case KEY_NUMERIC:
        return to->typmod != NO_TYPMOD && numeric_scale(from->typmod) != numeric_scale(to->typmod);
    case KEY_TIMESTAMP:
    case KEY_TIME:
        return counts_milliseconds(from->typmod) != counts_milliseconds(to->typmod);
    case KEY_DATE:
    case KEY_FLOAT:
        return from->type != to->type;
    default:
        return false;
    }
}

int column_widen_value(const struct column *from, const struct column *to, struct arena *arena,
                       struct value *value, struct error *err)
{
    /* A float's shortest text would give another double than the one that it is. */
    if (value->null || from->type->family == KEY_FLOAT || column_keeps_values(from, to))
        return 0;
    uint8_t space[128];
    struct buffer printed = buffer_over(space, sizeof space);
    value_to_text(from->type, value, &format_default, &printed);
    struct slice text = {printed.failed ? NULL : arena_copy(arena, printed.data, printed.size), printed.size};
    buffer_free(&printed);
    if (!text.data)
        return error_no_memory(err);
    return value_from_text(to->type, to->typmod, text, &format_default, arena, value, err);
}

int column_fill_value(const struct column *column, struct arena *arena, struct value *value,
                      struct error *err)
{
    *value = value_null();
    if (!column->lineage.fill_text)
        return 0;
    return value_from_text(column->type, column->typmod, slice_of_string(column->lineage.fill_text),
                           &format_default, arena, value, err);
}
