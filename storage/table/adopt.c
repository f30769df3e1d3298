/* Takes over records that were made elsewhere: by the sequencer, or before a checkpoint. */
#include "base/reader.h"
#include "storage/table/record_keys.h"
#include "types/enum.h"

#include <stdio.h>

static int damaged(struct writer *writer)
{
    return error_set(writer->err, "XX001", NULL, "a record of the catalog is damaged");
}

static uint32_t id_of(struct slice key)
{
    return key.size == 1 + sizeof(uint32_t) ? load_be32(key.data + 1) : UINT32_MAX;
}

static struct contents **adopted_contents(const struct records *records, size_t *count)
{
    *count = records->adopted.size / sizeof(struct contents *);
    return (struct contents **)(void *)records->adopted.data;
}

static struct contents *find_contents(const struct records *records, uint32_t id)
{
    if (id == 0)
        return records->whole;
    const struct catalog *catalog = chain_newest(&records->catalogs);
    for (size_t i = 0; i < catalog_table_count(catalog); i++) {
        const struct index *index = table_find_contents(catalog_table_at(catalog, i), id);
        if (index)
            return index->access->contents;
    }
    size_t count;
    struct contents **adopted = adopted_contents(records, &count);
    while (count > 0)
        if (adopted[--count]->id == id)
            return adopted[count];
    return NULL;
}

void records_end_epoch(struct records *records, struct history *history)
{
    size_t count;
    struct contents **adopted = adopted_contents(records, &count);
    while (count > 0)
        object_release(history, &adopted[--count]->object);
    buffer_free(&records->adopted);
}

static struct contents *adopt_contents(struct records *records, struct writer *writer, uint32_t id,
                                       bool hashed)
{
    if (!buffer_reserve(&records->adopted, sizeof(struct contents *))) {
        error_no_memory(writer->err);
        return NULL;
    }
    struct contents *contents = contents_create(writer, id, hashed);
    if (contents)
        buffer_append(&records->adopted, (const void *)&contents, sizeof(struct contents *));
    return contents;
}

static int adopt_shards(struct records *records, struct writer *writer, uint32_t id, struct slice record)
{
    struct layout_plan plan = {0};
    int status = layout_plan_read(&plan, record, writer->err);
    struct contents *contents = status == 0 ? find_contents(records, id) : NULL;
    if (status == 0 && !contents)
        contents = adopt_contents(records, writer, id, plan.hashed);
    status = !contents ? -1
             : id == 0 || contents->hashed != plan.hashed
                 ? damaged(writer)
                 : records_put_shards(records, writer, contents, &plan);
    arena_free(&plan.arena);
    return status;
}

/* Brings the decoded blockade in line with its record. */
static int follow_blockade(struct records *records, struct writer *writer, struct contents *contents)
{
    struct arena arena = {0};
    struct slice stored = record_get(records, id_key(RECORD_BLOCKADE, contents->id), &arena);
    const char *reason = stored.data ? arena_string(&arena, stored) : NULL;
    int status =
        reason ? contents_block(writer, contents, *reason ? reason : NULL) : error_no_memory(writer->err);
    arena_free(&arena);
    return status;
}

static int change_blockade(struct records *records, struct writer *writer, struct slice key,
                           const struct slice *reason)
{
    struct contents *contents = find_contents(records, id_of(key));
    if (record_change(records, writer, key, reason) != 0)
        return -1;
    return contents ? follow_blockade(records, writer, contents) : 0;
}

static int adopt_table(struct records *records, struct writer *writer, struct slice record)
{
    struct contents *contents[1 + TABLE_MAX_INDEXES];
    struct reader in = reader_of(record);
    size_t count = reader_byte(&in);
    if (count == 0 || count > COUNT_OF(contents))
        return damaged(writer);
    for (size_t i = 0; i < count; i++)
        if (!(contents[i] = find_contents(records, reader_be32(&in))) || contents[i] == records->whole)
            return damaged(writer);
    const struct catalog *catalog = chain_newest(&records->catalogs);
    size_t table_count = catalog_table_count(catalog);
    if (table_count > 0 && contents[0]->id < catalog_table_at(catalog, table_count - 1)->id &&
        !catalog_table_by_id(catalog, contents[0]->id))
        return damaged(writer); /* Tables come in order of id. */
    if (!chain_newest(&contents[0]->blockades) && follow_blockade(records, writer, contents[0]) != 0)
        return -1;
    return record_put_table(records, writer, record, contents, count);
}

/* The names in a key: a schema's, and for some kinds another after a zero byte. */
struct names {
    char schema[NAME_MAX_BYTES + 1], name[NAME_MAX_BYTES + 1];
};

static struct names names_of(struct slice key)
{
    struct names names = {0};
    const char *text = (const char *)key.data + 1;
    size_t size = key.size - 1, first = strnlen(text, size);
    snprintf(names.schema, sizeof names.schema, "%.*s", (int)first, text);
    if (first < size)
        snprintf(names.name, sizeof names.name, "%.*s", (int)(size - first - 1), text + first + 1);
    return names;
}

static int adopt_type(struct records *records, struct writer *writer, const char *schema, struct slice value)
{
    struct reader record = reader_of(value);
    const struct type *type = type_restore(reader_be32(&record), &record);
    if (!type || type->family != KEY_ENUM || strlen(type->name) > NAME_MAX_BYTES)
        return damaged(writer);
    return records_add_type(records, writer, schema, type);
}

int records_adopt(struct records *records, struct writer *writer, struct slice key, struct slice value)
{
    struct names names = names_of(key);
    switch (key.data[0]) {
    case RECORD_BLOCKADE:
        return change_blockade(records, writer, key, &value);
    case RECORD_ENUM:
        return adopt_type(records, writer, names.schema, value);
    case RECORD_SHARDS:
        return adopt_shards(records, writer, id_of(key), value);
    case RECORD_SCHEMA:
        return records_add_schema(records, writer, names.schema);
    case RECORD_TABLE:
        return adopt_table(records, writer, value);
    default:
        return record_change(records, writer, key, &value);
    }
}

int records_retire(struct records *records, struct writer *writer, struct slice key)
{
    const struct catalog *catalog = chain_newest(&records->catalogs);
    struct names names = names_of(key);
    switch (key.data[0]) {
    case RECORD_BLOCKADE:
        return change_blockade(records, writer, key, NULL);
    case RECORD_ENUM: {
        const struct type *type = catalog_find_type(catalog, names.schema, names.name);
        return type ? records_drop_type(records, writer, names.schema, type) : damaged(writer);
    }
    case RECORD_SCHEMA:
        return records_drop_schema(records, writer, names.schema);
    case RECORD_TABLE: {
        const struct table *table = catalog_table_by_id(catalog, id_of(key));
        return table ? records_drop_table(records, writer, table) : damaged(writer);
    }
    default:
        return record_change(records, writer, key, NULL);
    }
}

int records_clear(struct records *records, struct writer *writer)
{
    struct buffer key = {0};
    int status;
    while ((status = shard_last_key(writer, records->shard, &key)) == 0 && key.size > 0 &&
           (status = records_retire(records, writer, buffer_slice(&key))) == 0)
        buffer_clear(&key);
    buffer_free(&key);
    records_end_epoch(records, writer->history);
    return status;
}
