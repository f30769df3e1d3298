#include "storage/table/table_record.h"

#include "storage/definition_bytes.h"

enum { RECORD_VERSION = 1 };

static void write_index(struct buffer *out, const struct index *index)
{
    buffer_append_be32(out, index->id);
    index_write(index, ENTRIES_STORED, out);
}

void table_record_write(const struct table *table, struct buffer *out)
{
    buffer_append_byte(out, RECORD_VERSION);
    buffer_append_be32(out, table->id);
    table_write_own_parts(table, out);
    write_index(out, &table->key);
    buffer_append_byte(out, (uint8_t)table->index_count);
    buffer_append_byte(out, (uint8_t)table->filling_count);
    for (size_t i = 0; i < table_all_index_count(table); i++)
        write_index(out, &table->indexes[i]);
}

/* These return false if the arena is full, and fail the reader if the record is wrong. */
static bool read_index(struct reader *reader, const struct table *table, struct index *index,
                       struct arena *arena)
{
    index->id = reader_be32(reader);
    return index_read(reader, table->column_count, ENTRIES_STORED, index, arena);
}

static bool read_table(struct reader *reader, struct decoded_table *decoded)
{
    struct table *table = &decoded->table;
    reader->failed |= reader_byte(reader) != RECORD_VERSION;
    table->id = reader_be32(reader);
    reader->failed |= table->id != decoded->accesses[0].contents->id;
    if (!table_read_own_parts(reader, table, &decoded->arena) ||
        !read_index(reader, table, &table->key, &decoded->arena))
        return false;
    table->key.access = &decoded->accesses[0];
    table->index_count = reader_byte(reader);
    table->filling_count = reader_byte(reader);
    reader->failed |= table_all_index_count(table) + 1 != decoded->access_count;
    struct index *indexes = arena_array(&decoded->arena, decoded->access_count - 1, sizeof *indexes);
    for (size_t i = 0; indexes && i + 1 < decoded->access_count; i++) {
        indexes[i].access = &decoded->accesses[i + 1];
        if (!read_index(reader, table, &indexes[i], &decoded->arena))
            return false;
        reader->failed |= !indexes[i].name || indexes[i].id != decoded->accesses[i + 1].contents->id;
    }
    table->indexes = indexes;
    return indexes != NULL;
}

static int decode(struct decoded_table *decoded, struct slice record, struct error *err)
{
    /* Names point into this copy. */
    record.data = arena_copy(&decoded->arena, record.data, record.size);
    struct reader reader = reader_of(record);
    if (!record.data || !read_table(&reader, decoded))
        return error_no_memory(err);
    if (!reader_finished(&reader))
        return error_set(err, "XX001", NULL,
                         "a table's record in the catalog is damaged, or of another version");
    const struct table *table = &decoded->table;
    for (size_t i = 0; i < decoded->access_count; i++) {
        const struct index *index = i == 0 ? &table->key : &table->indexes[i - 1];
        if (!row_format_init(&decoded->accesses[i].format, table, index, &decoded->arena))
            return error_no_memory(err);
    }
    return 0;
}

static size_t decoded_size(size_t access_count)
{
    return sizeof(struct decoded_table) + access_count * sizeof(struct access);
}

static void destroy_decoded(struct history *history, struct object *object)
{
    struct decoded_table *decoded = (struct decoded_table *)object;
    for (size_t i = 0; i < decoded->access_count; i++) {
        if (decoded->accesses[i].program)
            decoded->accesses[i].compiler->free(decoded->accesses[i].program);
        object_release(history, &decoded->accesses[i].contents->object);
    }
    arena_free(&decoded->arena);
    history_deallocate(history, decoded, decoded_size(decoded->access_count));
}

struct decoded_table *table_record_decode(struct writer *writer, struct slice record,
                                          struct contents *const *contents, size_t contents_count)
{
    struct decoded_table *decoded =
        object_create(writer->history, decoded_size(contents_count), destroy_decoded, writer->err);
    if (!decoded)
        return NULL;
    decoded->access_count = contents_count;
    for (size_t i = 0; i < contents_count; i++) {
        decoded->accesses[i].contents = contents[i];
        contents[i]->object.references++;
    }
    if (decode(decoded, record, writer->err) == 0)
        return decoded;
    object_release(writer->history, &decoded->object);
    return NULL;
}
