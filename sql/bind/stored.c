#include "sql/bind/stored.h"

#include "sql/node_facts.h"
#include "types/collation.h"

enum { STORED_VERSION = 1 };

int stored_begin(struct slice text, const struct environment *environment, struct stored_statement *stored,
                 struct error *err)
{
    if (text.size > STORED_MAX_BYTES)
        return error_set(err, "54000", NULL, "a view or an index can have at most %d bytes of SQL",
                         STORED_MAX_BYTES);
    *stored = (struct stored_statement){text,
                                        environment->format,
                                        environment->node->collation,
                                        environment->search_path,
                                        environment->search_path_count,
                                        .is_new = true};
    stored->format.names = NULL; /* A regclass would be looked up anew by each session that reads it. */
    return 0;
}

static void write_name(struct buffer *out, const char *name)
{
    buffer_append(out, name, strlen(name) + 1);
}

static void write_source(const struct stored_source *source, struct buffer *out, struct buffer *used_numbers)
{
    buffer_append_be32(out, (uint32_t)source->location);
    buffer_append_be32(out, source->table_id);
    buffer_append_be32(out, source->version);
    buffer_append_be16(out, (uint16_t)source->column_count);
    for (size_t i = 0; i < source->column_count; i++) {
        buffer_append_be32(out, source->columns[i].number);
        write_name(out, source->columns[i].name);
        buffer_append_byte(out, source->range->used[i]);
        if (source->range->used[i] && source->location < 0) /* an index's own table */
            buffer_append_be32(used_numbers, source->columns[i].number);
    }
}

int stored_encode(const struct stored_statement *stored, struct arena *arena, struct stored_sql *sql,
                  struct error *err)
{
    struct buffer out = {0}, numbers = {0};
    buffer_append_byte(&out, STORED_VERSION);
    buffer_append_varint(&out, stored->text.size);
    buffer_append(&out, stored->text.data, stored->text.size);
    write_name(&out, time_zone_name(stored->format.zone));
    buffer_append_be64(&out, (uint64_t)stored->format.now);
    collation_write(stored->collation, &out);
    buffer_append_be16(&out, (uint16_t)stored->search_path_count);
    for (size_t i = 0; i < stored->search_path_count; i++)
        write_name(&out, stored->search_path[i]);
    buffer_append_varint(&out, stored->sources.count);
    for (size_t i = 0; i < stored->sources.count; i++)
        write_source(stored->sources.items[i], &out, &numbers);
    struct value bytes, used;
    int status = value_from_buffer(&out, arena, &bytes, err) | value_from_buffer(&numbers, arena, &used, err);
    *sql = (struct stored_sql){value_slice(&bytes), value_slice(&used)};
    return status;
}

static struct stored_source *read_source(struct reader *in, struct arena *arena, struct error *err)
{
    struct stored_source *source = plan_alloc(arena, 1, sizeof *source, err);
    if (!source)
        return NULL;
    source->location = (int32_t)reader_be32(in);
    source->table_id = reader_be32(in);
    source->version = reader_be32(in);
    source->column_count = reader_be16(in);
    if (!(source->columns = plan_alloc(arena, source->column_count, sizeof *source->columns, err)))
        return NULL;
    for (size_t i = 0; i < source->column_count; i++) {
        source->columns[i].number = reader_be32(in);
        source->columns[i].name = reader_string(in);
        source->columns[i].used = reader_byte(in);
    }
    return source;
}

int stored_decode(const struct stored_sql *sql, struct arena *arena, struct stored_statement *stored,
                  struct error *err)
{
    struct reader in = reader_of(sql->bytes);
    in.failed |= reader_byte(&in) != STORED_VERSION;
    *stored = (struct stored_statement){reader_bytes(&in, reader_varint(&in)), format_default};
    const char *zone = reader_string(&in);
    stored->format.now = (int64_t)reader_be64(&in);
    stored->collation = collation_read(&in);
    stored->search_path_count = reader_be16(&in);
    const char **schemas = plan_alloc(arena, stored->search_path_count, sizeof(const char *), err);
    if (!(stored->search_path = schemas))
        return -1;
    for (size_t i = 0; i < stored->search_path_count; i++)
        schemas[i] = reader_string(&in);
    for (uint64_t left = reader_varint(&in); left > 0 && !in.failed; left--)
        if (list_push(&stored->sources, read_source(&in, arena, err), arena, err) != 0)
            return -1;
    if (!reader_finished(&in))
        return error_set(err, "XX001", NULL,
                         "the definition of a view or an index is damaged, or of another version");
    return time_zone_find(zone, &stored->format.zone, err);
}

bool stored_depends_on(const struct stored_statement *stored, uint32_t table_id, uint32_t column_number)
{
    for (size_t i = 0; i < stored->sources.count; i++) {
        const struct stored_source *source = stored->sources.items[i];
        bool depends = column_number == 0;
        for (size_t k = 0; k < source->column_count && !depends; k++)
            depends = source->columns[k].number == column_number && source->columns[k].used;
        if (depends && source->table_id == table_id)
            return true;
    }
    return false;
}
