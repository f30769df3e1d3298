/*   catalog  count of tables; for each, a count of owners and the id and layout of each; the records, as
 * entries entry    key size, key, value size, value                                        (numbers are
 * varints) */
#include "storage/image.h"

#include "base/reader.h"
#include "storage/table/state.h"

enum { PAGE_BYTES = 256 << 10 };

/* A table's own contents are number 0, and its indexes' follow. */
static const struct access *access_at(const struct table *table, size_t number)
{
    return number == 0 ? table->key.access : table->indexes[number - 1].access;
}

static const struct access *find_access(const struct catalog *catalog, uint32_t owner_id)
{
    const struct table *table = catalog_table_by_id(catalog, owner_id);
    if (table)
        return table->key.access;
    for (size_t i = 0; i < catalog_table_count(catalog); i++) {
        table = catalog_table_at(catalog, i);
        for (size_t k = 0; k < table_all_index_count(table); k++)
            if (table->indexes[k].id == owner_id)
                return table->indexes[k].access;
    }
    return NULL;
}

static void append_sized(struct buffer *out, struct slice bytes)
{
    buffer_append_varint(out, bytes.size);
    buffer_append(out, bytes.data, bytes.size);
}

static struct slice take_sized(struct reader *in)
{
    return reader_bytes(in, reader_varint(in));
}

/* Without a sink, all the entries stay in `page`. */
static int write_entries(struct shard_view from, struct buffer *page, image_sink *sink, void *context,
                         struct error *err)
{
    struct arena arena = {0};
    struct walk walk;
    int status = 0;
    walk_start_in_shard(&walk, from, probe_of(slice_of("", 0), false), probe_of(slice_of("", 0), true));
    for (struct cell cell; status == 0 && walk_next(&walk, &cell); arena_reset(&arena)) {
        struct slice key = cell_key(&from, cell, &arena), value = cell_value(&from, cell, &arena);
        if (key.data && value.data) {
            append_sized(page, key);
            append_sized(page, value);
        }
        if (!key.data || !value.data || page->failed) {
            status = error_no_memory(err);
        } else if (sink && page->size >= PAGE_BYTES) {
            status = sink(context, buffer_slice(page), err);
            buffer_clear(page);
        }
    }
    arena_free(&arena);
    return status;
}

int image_write_catalog(struct snapshot *snapshot, struct buffer *out, struct error *err)
{
    const struct catalog *catalog = snapshot->catalog;
    buffer_append_varint(out, catalog_table_count(catalog));
    for (size_t i = 0; i < catalog_table_count(catalog); i++) {
        const struct table *table = catalog_table_at(catalog, i);
        buffer_append_varint(out, 1 + table_all_index_count(table));
        for (size_t k = 0; k <= table_all_index_count(table); k++) {
            buffer_append_varint(out, access_at(table, k)->contents->id);
            buffer_append_byte(out, access_at(table, k)->contents->hashed);
        }
    }
    struct shard_view records = {snapshot->view, snapshot->store->records.shard};
    if (write_entries(records, out, NULL, NULL, err) != 0)
        return -1;
    return out->failed ? error_no_memory(err) : 0;
}

int image_list_shards(struct snapshot *snapshot, struct buffer *shards, struct error *err)
{
    for (size_t i = 0; i < catalog_table_count(snapshot->catalog); i++) {
        const struct table *table = catalog_table_at(snapshot->catalog, i);
        for (size_t k = 0; k <= table_all_index_count(table); k++) {
            const struct shard_map *map = access_shards(access_at(table, k), snapshot->view);
            for (uint32_t position = 0; position < map->count; position++) {
                struct shard_view from = {snapshot->view, map->ranges[position].shard};
                struct image_shard shard = {access_at(table, k)->contents->id, position,
                                            shard_entry_count(from)};
                buffer_append(shards, &shard, sizeof shard);
            }
        }
    }
    return shards->failed ? error_no_memory(err) : 0;
}

int image_write_shard(struct snapshot *snapshot, const struct image_shard *shard, image_sink *sink,
                      void *context, struct error *err)
{
    if (shard->entry_count == 0)
        return 0;
    const struct shard_map *map =
        access_shards(find_access(snapshot->catalog, shard->owner_id), snapshot->view);
    struct shard_view from = {snapshot->view, map->ranges[shard->position].shard};
    struct buffer page = {0};
    int status = write_entries(from, &page, sink, context, err);
    if (status == 0 && page.size > 0)
        status = sink(context, buffer_slice(&page), err);
    buffer_free(&page);
    return status;
}

static int malformed(struct error *err)
{
    return error_set(err, "XX001", NULL, "the image of the store is malformed");
}

/* `owners` is at the next table's. The tables' records come in the same order, that of their ids. */
static int restore_table(struct transaction *transaction, struct reader *owners, struct slice record)
{
    struct writer *writer = &transaction->writer;
    struct contents *contents[1 + TABLE_MAX_INDEXES];
    size_t wanted = reader_varint(owners), count = 0;
    int status = wanted == 0 || wanted > COUNT_OF(contents) ? malformed(writer->err) : 0;
    while (status == 0 && count < wanted) {
        uint32_t id = (uint32_t)reader_varint(owners);
        contents[count] = contents_create(writer, id, reader_byte(owners));
        status = contents[count]
                     ? records_reset_shards(transaction->records, writer, contents[count++], NULL, 0)
                     : -1;
    }
    if (status == 0)
        status = records_restore_table(transaction->records, writer, record, contents, count);
    while (count > 0)
        object_release(writer->history, &contents[--count]->object);
    return status;
}

static int restore_records(struct transaction *transaction, struct reader owners, struct reader entries)
{
    while (entries.rest.size > 0) {
        struct slice key = take_sized(&entries), value = take_sized(&entries);
        if (entries.failed || key.size == 0)
            return malformed(transaction->writer.err);
        int status = records_is_table(key)
                         ? restore_table(transaction, &owners, value)
                         : records_restore(transaction->records, &transaction->writer, key, value);
        if (status != 0)
            return -1;
    }
    return 0;
}

int image_restore_catalog(struct transaction *transaction, uint64_t epoch, struct slice bytes,
                          struct error *err)
{
    struct writer *writer = transaction_writer(transaction, err);
    struct reader entries = reader_of(bytes);
    uint64_t table_count = reader_varint(&entries);
    struct reader owners = entries;
    for (uint64_t i = 0; i < table_count && !entries.failed; i++)
        for (uint64_t left = reader_varint(&entries); left > 0 && !entries.failed; left--) {
            reader_varint(&entries);
            reader_byte(&entries);
        }
    if (entries.failed)
        return malformed(err);
    if (epoch > writer->history->epoch)
        writer->history->epoch = epoch;
    if (records_drop_schema(transaction->records, writer, "public") != 0)
        return -1;
    return restore_records(transaction, owners, entries);
}

int image_restore_page(struct transaction *transaction, const struct image_shard *shard, struct slice page,
                       uint64_t *restored_count, struct error *err)
{
    struct writer *writer = transaction_writer(transaction, err);
    const struct access *access = find_access(transaction_catalog(transaction), shard->owner_id);
    const struct shard_map *map = access ? access_shards(access, WRITER_VIEW) : NULL;
    if (!map || shard->position >= map->count)
        return malformed(err);
    for (struct reader in = reader_of(page); in.rest.size > 0; ++*restored_count) {
        struct slice key = take_sized(&in), value = take_sized(&in);
        if (in.failed || (map->hashed && key.size < HASH_BYTES))
            return malformed(err);
        int found = shard_put(writer, shard_map_pick(map, key), key, value, PUT_IF_ABSENT, NULL);
        if (found != 0)
            return found < 0 ? -1 : malformed(err);
    }
    return 0;
}
