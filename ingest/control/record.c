#include "ingest/control/record.h"

#include "base/reader.h"
#include "types/collation.h"
#include "types/enum.h"

static void write_name(struct buffer *out, const char *name)
{
    buffer_append(out, name, strlen(name) + 1);
}

static void write_optional(struct buffer *out, const char *text)
{
    buffer_append_byte(out, text != NULL);
    if (text)
        write_name(out, text);
}

static void write_index(struct buffer *out, const struct index *index)
{
    write_optional(out, index->name);
    buffer_append_byte(out, (uint8_t)index->layout);
    buffer_append_byte(out, index_flags(index));
    buffer_append_varint(out, index->column_count);
    for (size_t i = 0; i < index->column_count; i++) {
        buffer_append_varint(out, index->columns[i].column);
        key_column_write(&index->columns[i], out);
    }
    stored_sql_write(&index->sql, out);
}

static void write_column(struct buffer *out, const struct column *column)
{
    write_name(out, column->name);
    buffer_append_varint(out, column->type->oid);
    type_append_definition(column->type, out);
    buffer_append_varint(out, (uint32_t)column->typmod);
    buffer_append_byte(out, column->not_null);
    buffer_append_byte(out, column->has_default);
    write_optional(out, column->default_text);
    collation_write(column->collation, out);
}

static void write_table(struct buffer *out, const struct table *table)
{
    write_name(out, table->schema);
    write_name(out, table->name);
    write_optional(out, table->topic);
    write_optional(out, table->format);
    write_optional(out, table->source_table);
    buffer_append_byte(out, (uint8_t)table->decimals);
    buffer_append_byte(out, (uint8_t)table->binaries);
    buffer_append_byte(out, (uint8_t)table->times);
    buffer_append_byte(out, table->skips_bad_events);
    buffer_append_varint(out, (uint32_t)table->copies);
    buffer_append_varint(out, table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        write_column(out, &table->columns[i]);
        column_lineage_write(&table->columns[i].lineage, i, out);
    }
    stored_sql_write(&table->view, out);
    table_lineage_write(&table->lineage, out);
    write_index(out, &table->key);
    buffer_append_varint(out, table->index_count);
    for (size_t i = 0; i < table->index_count; i++)
        write_index(out, &table->indexes[i]);
}

static void write_type(struct buffer *out, const struct change *change)
{
    write_name(out, change->schema);
    buffer_append_varint(out, change->type->oid);
    type_append_definition(change->type, out);
}

static void write_change(struct buffer *out, const struct change *change)
{
    buffer_append_byte(out, (uint8_t)change->kind);
    buffer_append_varint(out, change->table_id);
    buffer_append_varint(out, change->index_id);
    if (change->kind == CHANGE_CREATE_SCHEMA || change->kind == CHANGE_DROP_SCHEMA)
        write_name(out, change->schema);
    else if (change->kind == CHANGE_CREATE_TABLE || change->kind == CHANGE_ALTER_TABLE)
        write_table(out, change->table);
    else if (change->kind == CHANGE_CREATE_INDEX)
        write_index(out, change->index);
    else if (change->kind == CHANGE_CREATE_TYPE || change->kind == CHANGE_DROP_TYPE)
        write_type(out, change);
}

void control_record_encode(const struct control_record *record, struct buffer *out)
{
    buffer_append_byte(out, (uint8_t)record->kind);
    if (record->kind == RECORD_ROWS) {
        buffer_append_varint(out, record->rows.table_id);
        buffer_append_varint(out, record->rows.number);
        buffer_append_varint(out, record->rows.row_count);
        buffer_append_varint(out, record->rows.first_offset);
        buffer_append_varint(out, record->rows.end_offset);
        return;
    }
    buffer_append_varint(out, record->change_count);
    for (size_t i = 0; i < record->change_count; i++)
        write_change(out, &record->changes[i]);
}

struct room {
    struct arena *arena;
    bool is_spent;
};

static uint64_t read_up_to(struct reader *in, uint64_t most)
{
    uint64_t number = reader_varint(in);
    in->failed = in->failed || number > most;
    return number > most ? 0 : number;
}

/* Reads a count and makes room for that many items. The count is 0 if there is no room. */
static void *read_array(struct reader *in, struct room *room, size_t most, size_t item_size, size_t *count)
{
    *count = read_up_to(in, most);
    void *items = arena_array(room->arena, *count, item_size);
    if (!items) {
        in->failed = room->is_spent = true;
        *count = 0;
    }
    return items;
}

static const char *read_optional(struct reader *in)
{
    return reader_byte(in) ? reader_string(in) : NULL;
}

static void read_index(struct reader *in, struct room *room, struct index *index)
{
    index->name = read_optional(in);
    index->layout = (enum layout)read_up_to(in, LAYOUT_HASHED);
    index_set_flags(index, reader_byte(in));
    struct key_column *columns = read_array(in, room, KEY_MAX_COLUMNS, sizeof *columns, &index->column_count);
    for (size_t i = 0; i < index->column_count; i++) {
        columns[i].column = (uint16_t)read_up_to(in, TABLE_MAX_COLUMNS - 1);
        key_column_read(in, &columns[i]);
    }
    stored_sql_read(in, &index->sql);
    index->columns = columns;
}

static void read_column(struct reader *in, struct column *column)
{
    column->name = reader_string(in);
    column->type = type_restore((uint32_t)read_up_to(in, UINT32_MAX), in);
    column->typmod = (int32_t)read_up_to(in, UINT32_MAX);
    column->not_null = reader_byte(in);
    column->has_default = reader_byte(in);
    column->default_text = read_optional(in);
    column->collation = collation_read(in);
    in->failed = in->failed || !column->type;
}

static void read_table(struct reader *in, struct room *room, struct table *table)
{
    table->schema = reader_string(in);
    table->name = reader_string(in);
    table->topic = read_optional(in);
    table->format = read_optional(in);
    table->source_table = read_optional(in);
    table->decimals = (enum decimal_mode)read_up_to(in, DECIMALS_STRING);
    table->binaries = (enum binary_mode)read_up_to(in, BINARIES_HEX);
    table->times = (enum time_mode)read_up_to(in, TIMES_ADAPTIVE_TIME_US);
    table->skips_bad_events = read_up_to(in, 1);
    table->copies = (int32_t)read_up_to(in, UINT32_MAX);
    struct column *columns = read_array(in, room, TABLE_MAX_COLUMNS, sizeof *columns, &table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        read_column(in, &columns[i]);
        column_lineage_read(in, &columns[i].lineage);
    }
    stored_sql_read(in, &table->view);
    table_lineage_read(in, &table->lineage);
    table->columns = columns;
    read_index(in, room, &table->key);
    struct index *indexes = read_array(in, room, TABLE_MAX_INDEXES, sizeof *indexes, &table->index_count);
    for (size_t i = 0; i < table->index_count; i++)
        read_index(in, room, &indexes[i]);
    table->indexes = indexes;
}

static void read_change(struct reader *in, struct room *room, struct change *change)
{
    change->kind = (enum change_kind)read_up_to(in, CHANGE_DROP_TYPE);
    change->table_id = (uint32_t)read_up_to(in, UINT32_MAX);
    change->index_id = (uint32_t)read_up_to(in, UINT32_MAX);
    struct table *table = arena_array(room->arena, 1, sizeof *table);
    room->is_spent |= !table;
    if (!table || change->kind < CHANGE_CREATE_SCHEMA) {
        in->failed = true;
    } else if (change->kind == CHANGE_CREATE_SCHEMA || change->kind == CHANGE_DROP_SCHEMA) {
        change->schema = reader_string(in);
    } else if (change->kind == CHANGE_CREATE_TABLE || change->kind == CHANGE_ALTER_TABLE) {
        read_table(in, room, table);
        change->table = table;
    } else if (change->kind == CHANGE_CREATE_INDEX) {
        read_index(in, room, &table->key);
        change->index = &table->key;
    } else if (change->kind == CHANGE_CREATE_TYPE || change->kind == CHANGE_DROP_TYPE) {
        change->schema = reader_string(in);
        change->type = type_restore((uint32_t)read_up_to(in, UINT32_MAX), in);
        in->failed = in->failed || !change->type;
    }
}

bool control_record_decode(struct slice bytes, struct arena *arena, struct control_record *record)
{
    struct reader in = reader_of(bytes);
    struct room room = {arena};
    *record = (struct control_record){.kind = (enum record_kind)reader_byte(&in)};
    if (record->kind == RECORD_ROWS) {
        record->rows.table_id = (uint32_t)read_up_to(&in, UINT32_MAX);
        record->rows.number = reader_varint(&in);
        record->rows.row_count = reader_varint(&in);
        record->rows.first_offset = reader_varint(&in);
        record->rows.end_offset = reader_varint(&in);
    } else if (record->kind == RECORD_DEFINITIONS) {
        struct change *changes = read_array(&in, &room, bytes.size, sizeof *changes, &record->change_count);
        for (size_t i = 0; i < record->change_count; i++)
            read_change(&in, &room, &changes[i]);
        record->changes = changes;
        record->lacked_memory = room.is_spent;
    } else {
        return false;
    }
    return reader_finished(&in);
}

void control_record_list_topics(const struct control_record *record, struct buffer *topics)
{
    for (size_t i = 0; i < record->change_count; i++) {
        const struct change *change = &record->changes[i];
        if (change_starts_following(change))
            buffer_append(topics, change->table->topic, strlen(change->table->topic) + 1);
    }
}
