/* storage/stored_sql.h: the statement behind a view or an index with expressions. Only sql/ can read it. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

/* Empty for a plain table or index. */
struct stored_sql {
    struct slice bytes;
    struct slice column_numbers; /* of an index: the lineage number (be32) of each column that it reads */
};

static inline void stored_sql_write(const struct stored_sql *sql, struct buffer *out)
{
    buffer_append_varint(out, sql->bytes.size);
    buffer_append(out, sql->bytes.data, sql->bytes.size);
    buffer_append_varint(out, sql->column_numbers.size);
    buffer_append(out, sql->column_numbers.data, sql->column_numbers.size);
}

/* The result points into the input. */
static inline void stored_sql_read(struct reader *in, struct stored_sql *sql)
{
    sql->bytes = reader_bytes(in, reader_varint(in));
    sql->column_numbers = reader_bytes(in, reader_varint(in));
}

static inline bool stored_sql_reads(const struct stored_sql *sql, uint32_t column_number)
{
    for (size_t at = 0; at + sizeof(uint32_t) <= sql->column_numbers.size; at += sizeof(uint32_t))
        if (load_be32(sql->column_numbers.data + at) == column_number)
            return true;
    return false;
}
