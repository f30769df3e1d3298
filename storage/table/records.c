#include "storage/table/records.h"

#include <assert.h>
#include <stdio.h>

#include "types/enum.h"

/* PostgreSQL's first OID for users' objects. */
enum { FIRST_ID = 16384 };

/* A record's key begins with its kind. */
enum record_kind {
    RECORD_BLOCKADE = 'b', /* table id -> reason */
    RECORD_ENUM = 'e',     /* schema, zero byte, name -> OID, definition */
    RECORD_FILL = 'f',     /* index id -> position */
    RECORD_SHARD = 'h',    /* table or index id, position in its map -> shard id, lowest key */
    RECORD_NEXT_ID = 'n',  /* -> id */
    RECORD_SCHEMA = 's',   /* name -> nothing */
    RECORD_TABLE = 't',    /* id -> table_record.h */
};

struct record_key {
    uint8_t bytes[2 * (1 + NAME_MAX_BYTES)];
    size_t size;
};

static struct record_key id_key(enum record_kind kind, uint32_t id)
{
    struct record_key key = {{(uint8_t)kind}, 1 + sizeof id};
    store_be32(key.bytes + 1, id);
    return key;
}

static struct record_key shard_key(uint32_t id, size_t position)
{
    struct record_key key = id_key(RECORD_SHARD, id);
    store_be32(key.bytes + key.size, (uint32_t)position);
    key.size += sizeof(uint32_t);
    return key;
}

static struct record_key schema_key(const char *name)
{
    struct record_key key = {{RECORD_SCHEMA}, 1 + strlen(name)};
    assert(key.size <= sizeof key.bytes);
    memcpy(key.bytes + 1, name, key.size - 1);
    return key;
}

static int put(struct records *records, struct writer *writer, struct record_key key, struct slice value)
{
    struct slice bytes = slice_of(key.bytes, key.size);
    return shard_put(writer, records->shard, bytes, value, PUT_REPLACE, NULL) < 0 ? -1 : 0;
}

static int put_buffer(struct records *records, struct writer *writer, struct record_key key,
                      const struct buffer *value)
{
    return value->failed ? error_no_memory(writer->err) : put(records, writer, key, buffer_slice(value));
}

static int drop(struct records *records, struct writer *writer, struct record_key key)
{
    return shard_remove(writer, records->shard, slice_of(key.bytes, key.size), NULL) < 0 ? -1 : 0;
}

/* Empty if there is no such record. */
static struct slice get(const struct records *records, struct record_key key, struct arena *arena)
{
    struct shard_view from = shard_written(records->shard);
    struct cell cell;
    if (!shard_find(from, slice_of(key.bytes, key.size), &cell))
        return slice_of("", 0);
    return cell_value(&from, cell, arena);
}

static int edit_catalog(struct records *records, struct writer *writer, struct catalog_edit edit)
{
    struct object *catalog =
        catalog_derive(writer, chain_newest(&records->catalogs), ++records->last_version, edit);
    return catalog ? chain_replace_object(writer->history, NULL, &records->catalogs, catalog, writer->err)
                   : -1;
}

int records_init(struct records *records, struct writer *writer)
{
    records->shard = shard_create(writer, false);
    return records->shard ? records_add_schema(records, writer, "public") : -1;
}

void records_free(struct records *records, struct history *history)
{
    object_release(history, chain_newest(&records->catalogs));
    object_release(history, (struct object *)records->shard);
}

int records_take_id(struct records *records, struct writer *writer, uint32_t *id)
{
    struct record_key key = id_key(RECORD_NEXT_ID, 0);
    struct slice stored = get(records, key, NULL);
    *id = stored.size ? load_be32(stored.data) : FIRST_ID;
    if (*id == UINT32_MAX)
        return error_set(writer->err, "54000", NULL, "every id for tables and indexes has been used");
    uint8_t next[sizeof *id];
    store_be32(next, *id + 1);
    return put(records, writer, key, slice_of(next, sizeof next));
}

int records_add_schema(struct records *records, struct writer *writer, const char *name)
{
    if (put(records, writer, schema_key(name), slice_of("", 0)) != 0)
        return -1;
    return edit_catalog(records, writer, (struct catalog_edit){.add_schema = name});
}

int records_drop_schema(struct records *records, struct writer *writer, const char *name)
{
    if (drop(records, writer, schema_key(name)) != 0)
        return -1;
    return edit_catalog(records, writer, (struct catalog_edit){.drop_schema = name});
}

static struct record_key type_key(const struct declared_type *declared)
{
    struct record_key key = schema_key(declared->schema);
    size_t size = strlen(declared->type->name);
    assert(key.size + 1 + size <= sizeof key.bytes);
    key.bytes[0] = RECORD_ENUM;
    memcpy(key.bytes + key.size + 1, declared->type->name, size);
    key.size += 1 + size;
    return key;
}

static struct declared_type declare(const char *schema, const struct type *type)
{
    struct declared_type declared = {.type = type};
    snprintf(declared.schema, sizeof declared.schema, "%s", schema);
    return declared;
}

int records_add_type(struct records *records, struct writer *writer, const char *schema,
                     const struct type *type)
{
    struct declared_type declared = declare(schema, type);
    struct buffer record = {0};
    buffer_append_be32(&record, type->oid);
    type_append_definition(type, &record);
    int result = put_buffer(records, writer, type_key(&declared), &record);
    buffer_free(&record);
    return result == 0 ? edit_catalog(records, writer, (struct catalog_edit){.add_type = &declared}) : -1;
}

int records_drop_type(struct records *records, struct writer *writer, const char *schema,
                      const struct type *type)
{
    struct declared_type declared = declare(schema, type);
    if (drop(records, writer, type_key(&declared)) != 0)
        return -1;
    return edit_catalog(records, writer, (struct catalog_edit){.drop_type = &declared});
}

static int restore_type(struct records *records, struct writer *writer, struct slice key, struct slice value)
{
    struct reader names = reader_of(slice_of(key.data + 1, key.size - 1)), record = reader_of(value);
    const char *schema = reader_string(&names);
    const struct type *type = type_restore(reader_be32(&record), &record);
    if (names.failed || !type || type->family != KEY_ENUM || strlen(type->name) > NAME_MAX_BYTES)
        return error_set(writer->err, "XX001", NULL, "a type's record in the catalog is damaged");
    return records_add_type(records, writer, schema, type);
}

static int publish_table(struct records *records, struct writer *writer, struct slice record,
                         struct contents *const *contents, size_t count)
{
    if (put(records, writer, id_key(RECORD_TABLE, contents[0]->id), record) != 0)
        return -1;
    struct decoded_table *decoded = table_record_decode(writer, record, contents, count);
    if (!decoded)
        return -1;
    int result = edit_catalog(records, writer, (struct catalog_edit){.put_table = decoded});
    object_release(writer->history, &decoded->object);
    return result;
}

int records_put_table(struct records *records, struct writer *writer, const struct table *table)
{
    struct contents *contents[1 + TABLE_MAX_INDEXES] = {table->key.access->contents};
    size_t count = 1 + table_all_index_count(table);
    for (size_t i = 1; i < count; i++)
        contents[i] = table->indexes[i - 1].access->contents;

    struct buffer record = {0};
    table_record_write(table, &record);
    int result = record.failed ? error_no_memory(writer->err)
                               : publish_table(records, writer, buffer_slice(&record), contents, count);
    buffer_free(&record);
    return result;
}

int records_drop_table(struct records *records, struct writer *writer, const struct table *table)
{
    for (size_t i = 0; i < table_all_index_count(table); i++)
        if (records_forget_contents(records, writer, table->indexes[i].access->contents) != 0)
            return -1;
    if (records_forget_contents(records, writer, table->key.access->contents) != 0 ||
        drop(records, writer, id_key(RECORD_TABLE, table->id)) != 0)
        return -1;
    return edit_catalog(records, writer, (struct catalog_edit){.drop_table_id = table->id});
}

static int drop_shards(struct records *records, struct writer *writer, const struct contents *contents)
{
    const struct shard_map *map = chain_newest(&contents->shard_maps);
    for (size_t i = 0; map && i < map->count; i++)
        if (drop(records, writer, shard_key(contents->id, i)) != 0)
            return -1;
    return 0;
}

int records_reset_shards(struct records *records, struct writer *writer, struct contents *contents,
                         const struct slice *cuts, size_t cut_count)
{
    if (drop_shards(records, writer, contents) != 0)
        return -1;
    struct shard_map *map = shard_map_create(writer, contents->hashed, cuts, cut_count);
    if (!map || chain_replace_object(writer->history, &contents->object, &contents->shard_maps, &map->object,
                                     writer->err) != 0)
        return -1;
    struct buffer record = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < map->count; i++) {
        buffer_clear(&record);
        buffer_append_be32(&record, map->ranges[i].shard->id);
        buffer_append(&record, map->ranges[i].low.data, map->ranges[i].low.size);
        result = put_buffer(records, writer, shard_key(contents->id, i), &record);
    }
    buffer_free(&record);
    return result;
}

int records_forget_contents(struct records *records, struct writer *writer, const struct contents *contents)
{
    if (drop_shards(records, writer, contents) != 0 ||
        drop(records, writer, id_key(RECORD_BLOCKADE, contents->id)) != 0)
        return -1;
    return drop(records, writer, id_key(RECORD_FILL, contents->id));
}

int records_block(struct records *records, struct writer *writer, struct contents *contents,
                  const char *reason)
{
    struct record_key key = id_key(RECORD_BLOCKADE, contents->id);
    if ((reason ? put(records, writer, key, slice_of_string(reason)) : drop(records, writer, key)) != 0)
        return -1;
    return contents_block(writer, contents, reason);
}

int records_get_fill(struct records *records, struct writer *writer, uint32_t index_id, struct arena *arena,
                     struct slice *position)
{
    *position = get(records, id_key(RECORD_FILL, index_id), arena);
    return position->data ? 0 : error_no_memory(writer->err);
}

int records_put_fill(struct records *records, struct writer *writer, uint32_t index_id, struct slice position)
{
    struct record_key key = id_key(RECORD_FILL, index_id);
    return position.size ? put(records, writer, key, position) : drop(records, writer, key);
}

bool records_is_table(struct slice key)
{
    return key.data[0] == RECORD_TABLE;
}

int records_restore(struct records *records, struct writer *writer, struct slice key, struct slice value)
{
    if (key.data[0] == RECORD_SHARD)
        return 0; /* The restored shards have ids of their own. */
    if (key.data[0] == RECORD_ENUM)
        return restore_type(records, writer, key, value);
    if (key.data[0] != RECORD_SCHEMA)
        return shard_put(writer, records->shard, key, value, PUT_REPLACE, NULL) < 0 ? -1 : 0;
    char name[NAME_MAX_BYTES + 1];
    snprintf(name, sizeof name, "%.*s", (int)key.size - 1, (const char *)key.data + 1);
    return records_add_schema(records, writer, name);
}

int records_restore_table(struct records *records, struct writer *writer, struct slice record,
                          struct contents *const *contents, size_t count)
{
    struct arena arena = {0};
    struct slice stored = get(records, id_key(RECORD_BLOCKADE, contents[0]->id), &arena);
    const char *reason = stored.data ? arena_string(&arena, stored) : NULL;
    int result =
        reason ? contents_block(writer, contents[0], *reason ? reason : NULL) : error_no_memory(writer->err);
    arena_free(&arena);
    return result == 0 ? publish_table(records, writer, record, contents, count) : -1;
}
