#include "ingest/discovery/announcement.h"

#include "base/log.h"
#include "ingest/format/origin.h"
#include "types/array.h"
#include "types/collation.h"
#include "types/enum.h"

struct announcing {
    struct table *table;
    struct arena *arena;
    struct error *err;
};

static int malformed(const struct announcing *a)
{
    return error_set(a->err, "22P02", NULL, "the table's definition in the event is malformed");
}

/* Its kind is JSON_NONE if `object` has no such member. */
static struct json_value member_of(struct json_value object, const char *wanted)
{
    struct json json = json_of(object.text);
    struct json_value name;
    for (bool entered = object.kind == JSON_OBJECT && json_enter(&json, JSON_OBJECT);
         entered && json_next_member(&json, &name);) {
        struct json_value value = json_read(&json);
        if (json_is(&name, wanted))
            return value;
    }
    return (struct json_value){0};
}

static int64_t number_of(struct json_value value)
{
    int64_t number;
    return json_integer(&value, &number) ? number : -1;
}

static const struct json_value *items_of(const struct announcing *a, struct json_value array, size_t limit,
                                         size_t *count)
{
    struct buffer items = {0};
    struct json json = json_of(array.text);
    *count = 0;
    for (bool entered = array.kind == JSON_ARRAY && json_enter(&json, JSON_ARRAY);
         entered && *count <= limit && json_next_element(&json); ++*count) {
        struct json_value item = json_read(&json);
        buffer_append(&items, &item, sizeof item);
    }
    const struct json_value *kept =
        items.failed ? NULL : arena_copy(a->arena, buffer_string(&items), items.size);
    buffer_free(&items);
    if (!kept)
        error_no_memory(a->err);
    else if (array.kind != JSON_ARRAY || *count > limit)
        malformed(a);
    return array.kind == JSON_ARRAY && *count <= limit ? kept : NULL;
}

/* A null gives NULL. */
static int read_name(const struct announcing *a, struct json_value value, const char **name)
{
    struct slice text;
    *name = NULL;
    if (value.kind != JSON_STRING)
        return 0;
    if (json_string(&value, a->arena, &text, a->err) != 0 || text_check(text, a->err) != 0)
        return -1;
    *name = text.size > 0 && text.size <= NAME_MAX_BYTES ? arena_string(a->arena, text) : NULL;
    return 0;
}

static int read_enum(const struct announcing *a, const char *name, struct json_value array,
                     const struct type **type)
{
    size_t count;
    const struct json_value *items = items_of(a, array, ENUM_MAX_LABELS, &count);
    struct slice *labels = items ? arena_array(a->arena, count, sizeof *labels) : NULL;
    if (!labels)
        return items ? error_no_memory(a->err) : -1;
    for (size_t i = 0; i < count; i++)
        if (items[i].kind != JSON_STRING ? malformed(a)
                                         : json_string(&items[i], a->arena, &labels[i], a->err))
            return -1;
    return type_enum(name, labels, count, type, a->err);
}

static int read_column(const struct announcing *a, struct json_value object, struct column *column)
{
    const char *type, *collation;
    struct json_value labels = member_of(object, "labels");
    int64_t typmod = number_of(member_of(object, "modifier"));
    if (read_name(a, member_of(object, "name"), &column->name) != 0 ||
        read_name(a, member_of(object, "type"), &type) != 0 ||
        read_name(a, member_of(object, "collation"), &collation) != 0)
        return -1;
    if (!column->name || !type || typmod < NO_TYPMOD || typmod > INT32_MAX)
        return malformed(a);
    if (labels.kind == JSON_NONE)
        column->type = type_by_name(type);
    else if (read_enum(a, type, labels, &column->type) != 0)
        return -1;
    if (column->type && number_of(member_of(object, "array")) > 0)
        column->type = type_array_of(column->type);
    if (!column->type)
        return error_set(a->err, "0A000", NULL, "type \"%s\" is not supported", type);
    column->typmod = (int32_t)typmod;
    column->not_null = number_of(member_of(object, "not_null")) > 0;
    struct error missing;
    if (collation && type_is_collatable(column->type) &&
        !(column->collation = collation_find(collation, &missing)))
        log_line(LOG_WARNING,
                 "%s.%s.%s gets the node's collation, so it may sort otherwise than at the source: %s",
                 a->table->schema, a->table->name, column->name, missing.message);
    return 0;
}

/* Each of its columns is [place, descending, nulls first]. */
static int read_index(const struct announcing *a, struct json_value object, bool is_key, struct index *index)
{
    const struct json_value *items =
        items_of(a, member_of(object, "columns"), KEY_MAX_COLUMNS, &index->column_count);
    struct key_column *columns = items ? arena_array(a->arena, index->column_count, sizeof *columns) : NULL;
    if (!columns)
        return items ? error_no_memory(a->err) : -1;
    index->columns = columns;
    index->unique = is_key || number_of(member_of(object, "unique")) > 0;
    index->layout = number_of(member_of(object, "hashed")) > 0 ? LAYOUT_HASHED : LAYOUT_SORTED;
    for (size_t i = 0; i < index->column_count; i++) {
        size_t count;
        const struct json_value *parts = items_of(a, items[i], 3, &count);
        if (!parts || count != 3 || (uint64_t)number_of(parts[0]) >= a->table->column_count)
            return malformed(a);
        columns[i].column = (uint16_t)number_of(parts[0]);
        const struct column *column = &a->table->columns[columns[i].column];
        if (column->type->incomparable)
            return malformed(a);
        if (!is_key && index->layout == LAYOUT_SORTED)
            columns[i].order = (struct key_order){number_of(parts[1]) > 0, number_of(parts[2]) > 0,
                                                  collation_ordering(column->collation)};
    }
    return read_name(a, member_of(object, "name"), &index->name);
}

/* The first is the key. */
static int read_indexes(const struct announcing *a, struct json_value array)
{
    size_t count;
    const struct json_value *items = items_of(a, array, UINT16_MAX, &count);
    struct index *indexes = items ? arena_array(a->arena, count, sizeof *indexes) : NULL;
    if (!indexes || count == 0)
        return !items ? -1 : indexes ? malformed(a) : error_no_memory(a->err);
    count = count > TABLE_MAX_INDEXES ? TABLE_MAX_INDEXES + 1 : count;
    for (size_t i = 0; i < count; i++)
        if (read_index(a, items[i], i == 0, &indexes[i]) != 0 ||
            (i > 0 && !indexes[i].column_count && malformed(a)))
            return -1;
    a->table->key = indexes[0];
    a->table->indexes = indexes + 1;
    a->table->index_count = count - 1;
    return 0;
}

int announcement_read(struct slice event, struct arena *arena, struct table *table, struct error *err)
{
    const struct announcing a = {table, arena, err};
    struct json_value whole = {event, JSON_OBJECT}, payload = member_of(whole, "payload");
    struct json_value definition = member_of(payload.kind == JSON_OBJECT ? payload : whole, "definition");
    if (number_of(member_of(definition, "version")) != ANNOUNCEMENT_VERSION)
        return error_set(err, "0A000", "Upgrade this node.",
                         "the table's definition in the event is not of version %d", ANNOUNCEMENT_VERSION);
    const struct json_value *items =
        items_of(&a, member_of(definition, "columns"), TABLE_MAX_COLUMNS, &table->column_count);
    struct column *columns = items ? arena_array(arena, table->column_count, sizeof *columns) : NULL;
    if (!columns)
        return items ? error_no_memory(err) : -1;
    for (size_t i = 0; i < table->column_count; i++)
        if (read_column(&a, items[i], &columns[i]) != 0)
            return -1;
    table->columns = columns;
    table->lineage.schema_hash = ANNOUNCED_CURRENT;
    return read_indexes(&a, member_of(definition, "indexes"));
}
