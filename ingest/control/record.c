#include "ingest/control/record.h"

#include "storage/definition_bytes.h"
#include "types/enum.h"

static void write_table(struct buffer *out, const struct table *table)
{
    table_write_own_parts(table, out);
    index_write(&table->key, ENTRIES_TO_BE_MADE, out);
    buffer_append_varint(out, table->index_count);
    for (size_t i = 0; i < table->index_count; i++)
        index_write(&table->indexes[i], ENTRIES_TO_BE_MADE, out);
}

static void write_type(struct buffer *out, const struct change *change)
{
    name_write(change->schema, out);
    buffer_append_varint(out, change->type->oid);
    type_append_definition(change->type, out);
}

static void write_change(struct buffer *out, const struct change *change)
{
    buffer_append_byte(out, (uint8_t)change->kind);
    buffer_append_varint(out, change->table_id);
    buffer_append_varint(out, change->index_id);
    if (change->kind == CHANGE_CREATE_SCHEMA || change->kind == CHANGE_DROP_SCHEMA)
        name_write(change->schema, out);
    else if (change->kind == CHANGE_CREATE_TABLE || change->kind == CHANGE_ALTER_TABLE)
        write_table(out, change->table);
    else if (change->kind == CHANGE_CREATE_INDEX)
        index_write(change->index, ENTRIES_TO_BE_MADE, out);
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

static void read_index(struct reader *in, struct room *room, struct index *index)
{
    if (!index_read(in, TABLE_MAX_COLUMNS, ENTRIES_TO_BE_MADE, index, room->arena))
        in->failed = room->is_spent = true;
}

static void read_table(struct reader *in, struct room *room, struct table *table)
{
    if (!table_read_own_parts(in, table, room->arena))
        in->failed = room->is_spent = true;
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
