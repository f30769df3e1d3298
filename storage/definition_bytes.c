#include "storage/definition_bytes.h"

#include "types/collation.h"
#include "types/enum.h"

void name_write(const char *name, struct buffer *out)
{
    buffer_append(out, name, strlen(name) + 1);
}

static void write_optional(const char *text, struct buffer *out)
{
    buffer_append_byte(out, text != NULL);
    if (text)
        name_write(text, out);
}

static const char *read_optional(struct reader *in)
{
    return reader_byte(in) ? reader_string(in) : NULL;
}

static unsigned at_most(struct reader *in, unsigned number, unsigned most)
{
    in->failed |= number > most;
    return number > most ? 0 : number;
}

static void write_column(const struct column *column, size_t place, struct buffer *out)
{
    name_write(column->name, out);
    buffer_append_be32(out, column->type->oid);
    type_append_definition(column->type, out);
    buffer_append_be32(out, (uint32_t)column->typmod);
    buffer_append_byte(out, column->not_null);
    buffer_append_byte(out, column->has_default);
    write_optional(column->default_text, out);
    collation_write(column->collation, out);
    column_lineage_write(&column->lineage, place, out);
}

static void read_column(struct reader *in, struct column *column)
{
    column->name = reader_string(in);
    column->type = type_restore(reader_be32(in), in);
    column->typmod = (int32_t)reader_be32(in);
    column->not_null = reader_byte(in);
    column->has_default = reader_byte(in);
    column->default_text = read_optional(in);
    column->collation = collation_read(in);
    column_lineage_read(in, &column->lineage);
    in->failed |= !column->type;
}

void table_write_own_parts(const struct table *table, struct buffer *out)
{
    name_write(table->schema, out);
    name_write(table->name, out);
    write_optional(table->topic, out);
    write_optional(table->format, out);
    write_optional(table->source_table, out);
    buffer_append_byte(out, (uint8_t)table->decimals);
    buffer_append_byte(out, (uint8_t)table->binaries);
    buffer_append_byte(out, (uint8_t)table->times);
    buffer_append_byte(out, table->skips_bad_events);
    buffer_append_be32(out, (uint32_t)table->copies);
    buffer_append_be16(out, (uint16_t)table->column_count);
    for (size_t i = 0; i < table->column_count; i++)
        write_column(&table->columns[i], i, out);
    stored_sql_write(&table->view, out);
    table_lineage_write(&table->lineage, out);
}

bool table_read_own_parts(struct reader *in, struct table *table, struct arena *arena)
{
    table->schema = reader_string(in);
    table->name = reader_string(in);
    table->topic = read_optional(in);
    table->format = read_optional(in);
    table->source_table = read_optional(in);
    table->decimals = (enum decimal_mode)at_most(in, reader_byte(in), DECIMALS_STRING);
    table->binaries = (enum binary_mode)at_most(in, reader_byte(in), BINARIES_HEX);
    table->times = (enum time_mode)at_most(in, reader_byte(in), TIMES_ADAPTIVE_TIME_US);
    table->skips_bad_events = at_most(in, reader_byte(in), true);
    table->copies = (int32_t)reader_be32(in);
    table->column_count = at_most(in, reader_be16(in), TABLE_MAX_COLUMNS);
    struct column *columns = arena_array(arena, table->column_count, sizeof *columns);
    for (size_t i = 0; columns && i < table->column_count; i++)
        read_column(in, &columns[i]);
    stored_sql_read(in, &table->view);
    table_lineage_read(in, &table->lineage);
    table->columns = columns;
    return columns != NULL;
}

void index_write(const struct index *index, enum index_entries entries, struct buffer *out)
{
    write_optional(index->name, out);
    buffer_append_byte(out, (uint8_t)index->layout);
    buffer_append_byte(out, index_flags(index));
    buffer_append_byte(out, (uint8_t)index->column_count);
    for (size_t i = 0; i < index->column_count; i++) {
        buffer_append_be16(out, index->columns[i].column);
        key_column_write(&index->columns[i], out);
        if (entries == ENTRIES_STORED)
            collation_write_version(index->columns[i].order.collation, out);
    }
    stored_sql_write(&index->sql, out);
}

bool index_read(struct reader *in, size_t table_column_count, enum index_entries entries, struct index *index,
                struct arena *arena)
{
    index->name = read_optional(in);
    index->layout = (enum layout)at_most(in, reader_byte(in), LAYOUT_HASHED);
    index_set_flags(index, reader_byte(in));
    index->column_count = at_most(in, reader_byte(in), KEY_MAX_COLUMNS);
    struct key_column *columns = arena_array(arena, index->column_count, sizeof *columns);
    for (size_t i = 0; columns && i < index->column_count; i++) {
        columns[i].column = reader_be16(in);
        key_column_read(in, &columns[i]);
        if (entries == ENTRIES_STORED)
            collation_check_version(columns[i].order.collation, in);
        in->failed |= columns[i].column >= table_column_count;
    }
    stored_sql_read(in, &index->sql);
    index->columns = columns;
    return columns != NULL;
}
