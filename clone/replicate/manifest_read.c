/* Reads a manifest. Whoever can write to a store can write one, so nothing in it is trusted. Members that are
 * not known are passed over. */
#include "clone/replicate/manifest.h"

#include "base/json.h"
#include "clone/replicate/names.h"
#include "types/array.h"
#include "types/enum.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    MAX_MEMBERS = 24,
    MAX_COLUMNS = 1600,
    MAX_INDEXES = 1024,
    MAX_INDEX_COLUMNS = 64,
    MAX_FILES = 1 << 20
};

struct reading {
    struct arena *arena;
    const char *fault; /* the name of the first member that is wrong */
    bool is_out_of_memory;
};

struct object {
    struct reading *reading;
    struct json_value names[MAX_MEMBERS], values[MAX_MEMBERS];
    size_t count;
};

static void require(struct reading *reading, bool condition, const char *name)
{
    if (!condition && !reading->fault)
        reading->fault = name;
}

static void *kept(struct reading *reading, void *memory)
{
    reading->is_out_of_memory = reading->is_out_of_memory || !memory;
    require(reading, memory, "");
    return memory;
}

static void read_object(struct reading *reading, struct json *json, const char *name, struct object *object)
{
    bool entered = json_enter(json, JSON_OBJECT);
    object->reading = reading;
    object->count = 0;
    while (entered && object->count < MAX_MEMBERS && json_next_member(json, &object->names[object->count]))
        object->values[object->count++] = json_read(json);
    require(reading, entered && object->count < MAX_MEMBERS, name);
}

static struct json_value member(const struct object *object, const char *name)
{
    for (size_t i = 0; i < object->count; i++)
        if (json_is(&object->names[i], name))
            return object->values[i];
    return (struct json_value){.kind = JSON_NULL};
}

static void read_inner(const struct object *outer, const char *name, struct object *inner)
{
    struct json_value value = member(outer, name);
    struct json json = json_of(value.kind == JSON_OBJECT ? value.text : slice_of_string("0"));
    read_object(outer->reading, &json, name, inner);
}

static const char *as_text(struct reading *reading, struct json_value value, const char *name)
{
    struct slice text = {0};
    struct error ignored;
    if (value.kind == JSON_NULL)
        return NULL;
    bool is_text = value.kind == JSON_STRING && json_string(&value, reading->arena, &text, &ignored) == 0 &&
                   text_check(text, &ignored) == 0;
    require(reading, is_text, name);
    return is_text ? kept(reading, arena_string(reading->arena, text)) : NULL;
}

static const char *optional(const struct object *object, const char *name)
{
    return as_text(object->reading, member(object, name), name);
}

/* "" if it is wrong. */
static const char *required(const struct object *object, const char *name)
{
    const char *text = optional(object, name);
    require(object->reading, text && *text, name);
    return text ? text : "";
}

static bool is_true(const struct object *object, const char *name)
{
    struct json_value value = member(object, name);
    return value.kind == JSON_BOOL && value.text.data[0] == 't';
}

static int64_t number(const struct object *object, const char *name, int64_t least, int64_t most)
{
    struct json_value value = member(object, name);
    int64_t found = 0;
    bool fits = json_integer(&value, &found) && found >= least && found <= most;
    require(object->reading, fits, name);
    return fits ? found : 0;
}

static uint64_t hash(const struct object *object, const char *name)
{
    const char *text = required(object, name);
    require(object->reading, strlen(text) == 16 && strspn(text, "0123456789abcdef") == 16, name);
    return strtoull(text, NULL, 16);
}

struct list {
    struct json json;
    size_t count;
    void *items; /* zeroed room for them */
};

static struct list open_list(const struct object *object, const char *name, size_t most, size_t item_size)
{
    struct json_value value = member(object, name);
    struct list list = {json_of(value.kind == JSON_ARRAY ? value.text : slice_of_string("[]"))};
    json_enter(&list.json, JSON_ARRAY);
    for (struct json ahead = list.json; json_next_element(&ahead); json_read(&ahead))
        list.count++;
    require(object->reading, value.kind == JSON_ARRAY && list.count <= most, name);
    if (!object->reading->fault)
        list.items = kept(object->reading, arena_array(object->reading->arena, list.count, item_size));
    list.count = list.items ? list.count : 0;
    return list;
}

static bool has_next(const struct reading *reading, struct list *list)
{
    return !reading->fault && list->items && json_next_element(&list->json);
}

static const struct type *read_enum(const struct object *object, const char *name)
{
    struct list list = open_list(object, "labels", ENUM_MAX_LABELS, sizeof(struct slice));
    const struct type *type = NULL;
    struct error ignored;
    for (struct slice *label = list.items; has_next(object->reading, &list); label++) {
        const char *text = as_text(object->reading, json_read(&list.json), "labels");
        *label = slice_of_string(text ? text : "");
    }
    return !object->reading->fault && type_enum(name, list.items, list.count, &type, &ignored) == 0 ? type
                                                                                                    : NULL;
}

/* Only what CREATE TABLE could have given the type. */
static bool is_typmod_of(const struct clone_column *column)
{
    struct clone_column bare = {.type = column_element(column), .typmod = column->typmod}, again = bare;
    enum key_family family = bare.type->family;
    if (column->typmod == NO_TYPMOD)
        return true;
    if (family == KEY_INTERVAL)
        return (column->typmod & 0xffff) == 0xffff || (column->typmod & 0xffff) <= 6;
    if (family == KEY_NUMERIC)
        column_set_type(&again, bare.type, column_length(&bare), column_scale(&bare), 2);
    else
        column_set_type(&again, bare.type,
                        family == KEY_TEXT || family == KEY_BPCHAR ? column_length(&bare) : bare.typmod, 0,
                        1);
    return again.typmod == column->typmod;
}

static void read_column(struct reading *reading, struct json *json, struct clone_column *column)
{
    struct object object;
    read_object(reading, json, "columns", &object);
    const char *base = required(&object, "base-type");
    const struct type *type =
        member(&object, "labels").kind == JSON_ARRAY ? read_enum(&object, base) : type_by_name(base);
    bool is_array = is_true(&object, "array");
    require(reading,
            type && !type->element && type->family != KEY_RECORD && type != &type_unknown &&
                (!is_array || type_array_of(type)),
            "base-type");
    if (reading->fault)
        return;
    *column = (struct clone_column){required(&object, "name"),
                                    is_array ? type_array_of(type) : type,
                                    (int32_t)number(&object, "typmod", NO_TYPMOD, INT32_MAX),
                                    is_true(&object, "not-null"),
                                    .collation = optional(&object, "collation"),
                                    .own_order = optional(&object, "source-collation"),
                                    .own_type = optional(&object, "source-type"),
                                    .enum_schema = optional(&object, "enum-schema")};
    require(reading, is_typmod_of(column), "typmod");
}

static size_t place_of(struct reading *reading, const struct clone_table *table, const char *name)
{
    int place = name ? table_find_column(table, name) : -1;
    require(reading, place >= 0, "name");
    return place >= 0 ? (size_t)place : 0;
}

static void read_index(const struct object *object, const struct clone_table *table,
                       struct clone_index *index)
{
    struct list list = open_list(object, "columns", MAX_INDEX_COLUMNS, sizeof *index->columns);
    *index = (struct clone_index){optional(object, "name"), is_true(object, "unique"),
                                  is_true(object, "hashed"), list.items, list.count};
    require(object->reading, index->name || index == &table->key || list.count > 0, "indexes");
    for (struct clone_index_column *column = list.items; has_next(object->reading, &list); column++) {
        struct object part;
        read_object(object->reading, &list.json, "columns", &part);
        *column = (struct clone_index_column){place_of(object->reading, table, optional(&part, "name")),
                                              is_true(&part, "descending"), is_true(&part, "nulls-first")};
    }
}

static void read_definition(const struct object *object, struct clone_table *table)
{
    struct reading *reading = object->reading;
    struct object inner;
    struct list list = open_list(object, "columns", MAX_COLUMNS, sizeof *table->columns);
    *table =
        (struct clone_table){required(object, "database"), required(object, "name"), stored_kind, list.items};
    for (struct clone_column *column = list.items; has_next(reading, &list);
         column++, table->column_count += !reading->fault) {
        read_column(reading, &list.json, column);
        require(reading, reading->fault || table_find_column(table, column->name) < 0, "columns");
    }
    read_inner(object, "primary-key", &inner);
    read_index(&inner, table, &table->key);
    list = open_list(object, "indexes", MAX_INDEXES, sizeof *table->indexes);
    for (table->indexes = list.items; has_next(reading, &list);) {
        read_object(reading, &list.json, "indexes", &inner);
        read_index(&inner, table, &table->indexes[table->index_count++]);
    }
    read_inner(object, "properties", &inner);
    table->database_uses_icu = is_true(&inner, "icu");
    table->database_locale = optional(&inner, "locale");
    table->position = optional(&inner, "position");
    table->seed = optional(&inner, "seed");
}

static void read_partition(const struct object *object, struct replica_manifest *manifest,
                           struct partition *partition)
{
    struct reading *reading = object->reading;
    struct list list = open_list(object, "values", REPLICA_MAX_KEYS, 1);
    require(reading, list.count == manifest->key_count, "values");
    for (size_t i = 0; has_next(reading, &list); i++)
        partition->values[i] = as_text(reading, json_read(&list.json), "values");
    partition->location = optional(object, "location");
    partition->row_count = (uint64_t)number(object, "rows", 0, INT64_MAX);
    partition->digest = hash(object, "digest");
    manifest->table.row_estimate += partition->row_count;
    list = open_list(object, "files", MAX_FILES, sizeof *partition->files);
    for (partition->files = list.items; has_next(reading, &list);) {
        struct object inner;
        struct data_file *file = &partition->files[partition->file_count++];
        read_object(reading, &list.json, "files", &inner);
        *file = (struct data_file){required(&inner, "path"), (uint64_t)number(&inner, "bytes", 0, INT64_MAX),
                                   (uint64_t)number(&inner, "rows", 0, INT64_MAX), hash(&inner, "xxh3"),
                                   optional(&inner, "etag")};
        require(reading, path_is_of_event(file->path) && strchr(file->path, '/') && !strstr(file->path, "/."),
                "path");
        manifest->table.byte_estimate += file->byte_count;
    }
}

static void read_table(const struct object *object, struct replica_manifest *manifest)
{
    struct reading *reading = object->reading;
    const char *mode = required(object, "mode");
    *manifest = (struct replica_manifest){.event_id = required(object, "event-id"),
                                          .is_dropped = is_true(object, "dropped"),
                                          .source_uri = optional(object, "source-uri"),
                                          .source_table = optional(object, "source-table"),
                                          .location = optional(object, "location")};
    while (manifest->mode < MODE_COUNT && strcmp(mode, replication_mode_names[manifest->mode]) != 0)
        manifest->mode++;
    require(reading, manifest->mode < MODE_COUNT, "mode");
    require(reading, is_true(object, "external") == (manifest->mode == MODE_METADATA_MIRROR), "external");
    read_definition(object, &manifest->table);
    struct list list = open_list(object, "partition-keys", REPLICA_MAX_KEYS, 1);
    while (has_next(reading, &list))
        manifest->keys[manifest->key_count++] =
            place_of(reading, &manifest->table, as_text(reading, json_read(&list.json), "partition-keys"));
    list = open_list(object, "partitions", REPLICA_MAX_PARTITIONS, sizeof *manifest->partitions);
    for (manifest->partitions = list.items; has_next(reading, &list);) {
        struct object inner;
        struct partition *partition = &manifest->partitions[manifest->partition_count++];
        read_object(reading, &list.json, "partitions", &inner);
        read_partition(&inner, manifest, partition);
        require(reading, partition == manifest->partitions || partition_compare(partition - 1, partition) < 0,
                "values");
    }
}

int replica_manifest_read(struct slice text, struct arena *arena, struct replica_manifest *manifest,
                          struct error *err)
{
    struct reading reading = {arena};
    struct object whole, table;
    struct json json = json_of(text);
    read_object(&reading, &json, "format", &whole);
    struct json_value format = member(&whole, "format"), body = member(&whole, "table");
    if (json_finish(&json, err) != 0 || !json_is(&format, "ectype-table"))
        return error_set(err, "XX001", NULL, "the manifest is damaged, or is not ectype's");
    if (number(&whole, "version", 1, 1) != 1)
        return error_set(err, "0A000", "Use a newer ectype.", "the manifest is not of version 1");
    if (body.kind != JSON_OBJECT || hash(&whole, "xxh3") != XXH3_64bits(body.text.data, body.text.size))
        return error_set(err, "XX001", NULL, "the manifest is damaged: its checksum does not match");
    read_inner(&whole, "table", &table);
    read_table(&table, manifest);
    if (reading.is_out_of_memory)
        return error_no_memory(err);
    return reading.fault ? error_set(err, "XX001", NULL, "the manifest has a wrong \"%s\"", reading.fault)
                         : 0;
}
