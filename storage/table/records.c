#include "storage/table/record_keys.h"

#include "storage/table/posted.h"
#include "types/enum.h"

#include <assert.h>
#include <stdio.h>

/* PostgreSQL's first OID for users' objects. */
enum { FIRST_ID = 16384 };

static struct record_key schema_key(const char *name)
{
    struct record_key key = {{RECORD_SCHEMA}, 1 + strlen(name)};
    assert(key.size <= sizeof key.bytes);
    memcpy(key.bytes + 1, name, key.size - 1);
    return key;
}

int record_change(struct records *records, struct writer *writer, struct slice key, const struct slice *value)
{
    post_step(writer, value ? POSTED_RECORD : POSTED_RECORD_DROP, key, value ? *value : slice_of("", 0));
    return shard_change(writer, records->shard, key, value);
}

static int put(struct records *records, struct writer *writer, struct record_key key, struct slice value)
{
    return record_change(records, writer, slice_of(key.bytes, key.size), &value);
}

static int put_buffer(struct records *records, struct writer *writer, struct record_key key,
                      const struct buffer *value)
{
    return value->failed ? error_no_memory(writer->err) : put(records, writer, key, buffer_slice(value));
}

static int drop(struct records *records, struct writer *writer, struct record_key key)
{
    return record_change(records, writer, slice_of(key.bytes, key.size), NULL);
}

struct slice record_get(const struct records *records, struct record_key key, struct arena *arena)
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
    if (!(records->shard = shard_create(writer, 0, false)) ||
        !(records->whole = contents_create(writer, 0, false)) ||
        contents_block(writer, records->whole, NULL) != 0)
        return -1;
    return records_add_schema(records, writer, "public");
}

void records_free(struct records *records, struct history *history)
{
    object_release(history, chain_newest(&records->catalogs));
    object_release(history, (struct object *)records->shard);
    object_release(history, (struct object *)records->whole);
}

int records_take_id(struct records *records, struct writer *writer, uint32_t *id)
{
    struct record_key key = id_key(RECORD_NEXT_ID, 0);
    struct slice stored = record_get(records, key, NULL);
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

int record_put_table(struct records *records, struct writer *writer, struct slice record,
                     struct contents *const *contents, size_t count)
{
    if (put(records, writer, id_key(RECORD_TABLE, contents[0]->id), record) != 0)
        return -1;
    size_t prefix = 1 + count * sizeof(uint32_t);
    struct decoded_table *decoded = table_record_decode(writer, slice_after(record, prefix), contents, count);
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
    struct buffer record = {0};
    buffer_append_byte(&record, (uint8_t)count);
    for (size_t i = 0; i < count; i++) {
        contents[i] = table_index_at(table, i)->access->contents;
        buffer_append_be32(&record, contents[i]->id);
    }
    table_record_write(table, &record);
    int result = record.failed ? error_no_memory(writer->err)
                               : record_put_table(records, writer, buffer_slice(&record), contents, count);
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

int records_put_shards(struct records *records, struct writer *writer, struct contents *contents,
                       const struct layout_plan *plan)
{
    /* The plan may point into the map that it replaces. */
    struct buffer record = {0};
    layout_plan_write(plan, &record);
    int result = put_buffer(records, writer, id_key(RECORD_SHARDS, contents->id), &record);
    buffer_free(&record);
    struct shard_map *map = result == 0 ? shard_map_create(writer, contents->hashed, plan->ranges,
                                                           plan->count, chain_newest(&contents->shard_maps))
                                        : NULL;
    if (!map)
        return -1;
    return chain_replace_object(writer->history, &contents->object, &contents->shard_maps, &map->object,
                                writer->err);
}

int records_reset_shards(struct records *records, struct writer *writer, struct contents *contents,
                         int copies)
{
    struct layout_plan plan = {0};
    int result = layout_plan_empty(&plan, writer, contents->hashed, copies);
    if (result == 0)
        result = records_put_shards(records, writer, contents, &plan);
    arena_free(&plan.arena);
    return result;
}

int records_forget_contents(struct records *records, struct writer *writer, const struct contents *contents)
{
    if (drop(records, writer, id_key(RECORD_SHARDS, contents->id)) != 0 ||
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
    *position = record_get(records, id_key(RECORD_FILL, index_id), arena);
    return position->data ? 0 : error_no_memory(writer->err);
}

int records_put_fill(struct records *records, struct writer *writer, uint32_t index_id, struct slice position)
{
    struct record_key key = id_key(RECORD_FILL, index_id);
    return position.size ? put(records, writer, key, position) : drop(records, writer, key);
}
