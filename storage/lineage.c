#include "storage/lineage.h"

static void write_place(const struct event_place *place, struct buffer *out)
{
    buffer_append_varint(out, (uint32_t)place->partition);
    buffer_append_varint(out, (uint64_t)place->offset);
    buffer_append_varint(out, (uint64_t)place->time_ms);
    buffer_append_varint(out, (uint64_t)(place->position >> 64));
    buffer_append_varint(out, (uint64_t)place->position);
}

static void read_place(struct reader *in, struct event_place *place)
{
    place->partition = (int32_t)reader_varint(in);
    place->offset = (int64_t)reader_varint(in);
    place->time_ms = (int64_t)reader_varint(in);
    place->position = (unsigned __int128)reader_varint(in) << 64;
    place->position |= reader_varint(in);
}

enum { DISCOVERED = 1, REPLICA = 2, HAS_START = 4 };
enum { ADDED = 1, PINNED = 2, HAS_FILL = 4, HAS_FORMER_NAME = 8 };

void column_lineage_write(const struct column_lineage *lineage, size_t position, struct buffer *out)
{
    buffer_append_varint(out, lineage->number ? lineage->number : position + 1);
    buffer_append_byte(out, (lineage->added ? ADDED : 0) | (lineage->pinned ? PINNED : 0) |
                                (lineage->fill_text ? HAS_FILL : 0) |
                                (lineage->former_name ? HAS_FORMER_NAME : 0));
    if (lineage->fill_text)
        buffer_append(out, lineage->fill_text, strlen(lineage->fill_text) + 1);
    if (lineage->former_name)
        buffer_append(out, lineage->former_name, strlen(lineage->former_name) + 1);
    write_place(&lineage->since, out);
}

void column_lineage_read(struct reader *in, struct column_lineage *lineage)
{
    lineage->number = (uint32_t)reader_varint(in);
    unsigned flags = reader_byte(in);
    lineage->added = flags & ADDED;
    lineage->pinned = flags & PINNED;
    lineage->fill_text = flags & HAS_FILL ? reader_string(in) : NULL;
    lineage->former_name = flags & HAS_FORMER_NAME ? reader_string(in) : NULL;
    read_place(in, &lineage->since);
}

void table_lineage_write(const struct table_lineage *lineage, struct buffer *out)
{
    buffer_append_varint(out, lineage->version);
    buffer_append_varint(out, lineage->last_column_number);
    buffer_append_byte(out, (lineage->discovered ? DISCOVERED : 0) | (lineage->is_replica ? REPLICA : 0) |
                                (lineage->start.size > 0 ? HAS_START : 0));
    buffer_append_be64(out, lineage->schema_hash);
    write_place(&lineage->place, out);
    if (lineage->start.size > 0)
        buffer_append_sized(out, lineage->start);
}

void table_lineage_read(struct reader *in, struct table_lineage *lineage)
{
    lineage->version = (uint32_t)reader_varint(in);
    lineage->last_column_number = (uint32_t)reader_varint(in);
    unsigned flags = reader_byte(in);
    lineage->discovered = flags & DISCOVERED;
    lineage->is_replica = flags & REPLICA;
    lineage->schema_hash = reader_be64(in);
    read_place(in, &lineage->place);
    lineage->start = flags & HAS_START ? reader_sized(in) : (struct slice){0};
}
