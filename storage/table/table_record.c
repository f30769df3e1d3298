#include "storage/table/table_record.h"

#include "base/reader.h"
#include "types/collation.h"
#include "types/enum.h"

enum { RECORD_VERSION = 1 };

static void write_string(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text) + 1);
}

static void write_optional_string(struct buffer *out, const char *text)
{
    buffer_append_byte(out, text != NULL);
    if (text)
        write_string(out, text);
}

static void write_index(struct buffer *out, const struct index *index)
{
    buffer_append_be32(out, index->id);
    write_optional_string(out, index->name);
    buffer_append_byte(out, (uint8_t)index->layout);
    buffer_append_byte(out, index_flags(index));
    buffer_append_byte(out, (uint8_t)index->column_count);
    for (size_t i = 0; i < index->column_count; i++) {
        buffer_append_be16(out, index->columns[i].column);
        key_column_write(&index->columns[i], out);
        collation_write_version(index->columns[i].order.collation, out);
    }
    stored_sql_write(&index->sql, out);
}

void table_record_write(const struct table *table, struct buffer *out)
{
    buffer_append_byte(out, RECORD_VERSION);
    buffer_append_be32(out, table->id);
    write_string(out, table->schema);
    write_string(out, table->name);
    write_optional_string(out, table->topic);
    write_optional_string(out, table->format);
    write_optional_string(out, table->source_table);
    buffer_append_byte(out, (uint8_t)table->decimals);
    buffer_append_byte(out, (uint8_t)table->binaries);
    buffer_append_byte(out, (uint8_t)table->times);
    buffer_append_byte(out, table->skips_bad_events);
    buffer_append_be32(out, (uint32_t)table->copies);
    buffer_append_be16(out, (uint16_t)table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        write_string(out, column->name);
        buffer_append_be32(out, column->type->oid);
        type_append_definition(column->type, out);
        buffer_append_be32(out, (uint32_t)column->typmod);
        buffer_append_byte(out, column->not_null);
        buffer_append_byte(out, column->has_default);
        write_optional_string(out, column->default_text);
        collation_write(column->collation, out);
        column_lineage_write(&column->lineage, i, out);
    }
    stored_sql_write(&table->view, out);
    table_lineage_write(&table->lineage, out);
    write_index(out, &table->key);
    buffer_append_byte(out, (uint8_t)table->index_count);
    buffer_append_byte(out, (uint8_t)table->filling_count);
    for (size_t i = 0; i < table_all_index_count(table); i++)
        write_index(out, &table->indexes[i]);
}

static const char *read_optional_string(struct reader *reader)
{
    return reader_byte(reader) ? reader_string(reader) : NULL;
}

/* These return false if the arena is full, and fail the reader if the record is wrong. */
static bool read_index(struct reader *reader, const struct table *table, struct index *index,
                       struct arena *arena)
{
    index->id = reader_be32(reader);
    index->name = read_optional_string(reader);
    index->layout = reader_byte(reader) == LAYOUT_HASHED ? LAYOUT_HASHED : LAYOUT_SORTED;
    index_set_flags(index, reader_byte(reader));
    index->column_count = reader_byte(reader);
    reader->failed |= index->column_count > KEY_MAX_COLUMNS;
    struct key_column *columns = arena_array(arena, index->column_count, sizeof *columns);
    for (size_t i = 0; columns && i < index->column_count; i++) {
        columns[i].column = reader_be16(reader);
        key_column_read(reader, &columns[i]);
        collation_check_version(columns[i].order.collation, reader);
        reader->failed |= columns[i].column >= table->column_count;
    }
    stored_sql_read(reader, &index->sql);
    index->columns = columns;
    return columns != NULL;
}

static bool read_columns(struct reader *reader, struct table *table, struct arena *arena)
{
    table->column_count = reader_be16(reader);
    if ((reader->failed |= table->column_count > TABLE_MAX_COLUMNS))
        table->column_count = 0;
    struct column *columns = arena_array(arena, table->column_count, sizeof *columns);
    for (size_t i = 0; columns && i < table->column_count; i++) {
        columns[i].name = reader_string(reader);
        columns[i].type = type_restore(reader_be32(reader), reader);
        columns[i].typmod = (int32_t)reader_be32(reader);
        columns[i].not_null = reader_byte(reader);
        columns[i].has_default = reader_byte(reader);
        columns[i].default_text = read_optional_string(reader);
        columns[i].collation = collation_read(reader);
        column_lineage_read(reader, &columns[i].lineage);
        reader->failed |= !columns[i].type;
    }
    stored_sql_read(reader, &table->view);
    table_lineage_read(reader, &table->lineage);
    table->columns = columns;
    return columns != NULL;
}

static bool read_table(struct reader *reader, struct decoded_table *decoded)
{
    struct table *table = &decoded->table;
    reader->failed |= reader_byte(reader) != RECORD_VERSION;
    table->id = reader_be32(reader);
    reader->failed |= table->id != decoded->accesses[0].contents->id;
    table->schema = reader_string(reader);
    table->name = reader_string(reader);
    table->topic = read_optional_string(reader);
    table->format = read_optional_string(reader);
    table->source_table = read_optional_string(reader);
    table->decimals = (enum decimal_mode)reader_byte(reader);
    table->binaries = (enum binary_mode)reader_byte(reader);
    table->times = (enum time_mode)reader_byte(reader);
    table->skips_bad_events = reader_byte(reader);
    table->copies = (int32_t)reader_be32(reader);
    if (!read_columns(reader, table, &decoded->arena) ||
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
        return error_set(err, "XX001", NULL, "a table's record in the catalog is damaged");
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
