#include "storage/definition.h"

#include "types/collation.h"
#include "types/enum.h"

void key_column_write(const struct key_column *column, struct buffer *out)
{
    buffer_append_byte(out, column->order.descending);
    buffer_append_byte(out, column->order.nulls_first);
    collation_write(column->order.collation, out);
    buffer_append_be32(out, column->computed ? column->computed->oid : 0);
    if (column->computed)
        type_append_definition(column->computed, out);
}

void key_column_read(struct reader *in, struct key_column *column)
{
    column->order.descending = reader_byte(in);
    column->order.nulls_first = reader_byte(in);
    column->order.collation = collation_ordering(collation_read(in));
    uint32_t oid = reader_be32(in);
    column->computed = oid ? type_restore(oid, in) : NULL;
    in->failed |= oid && !column->computed;
}
