#include "server/http/json_rows.h"

#include "base/json_text.h"

#include <ctype.h>

void json_rows_append_value(struct buffer *out, const struct type *type, const struct value *value,
                            const struct format *format, struct buffer *scratch)
{
    if (value->null || type == &type_bool) {
        buffer_append_string(out, value->null ? "null" : value->integer ? "true" : "false");
        return;
    }
    buffer_clear(scratch);
    value_to_text(type, value, format, scratch);
    out->failed |= scratch->failed;
    bool numeric = type == &type_int2 || type == &type_int4 || type == &type_int8 || type == &type_float4 ||
                   type == &type_float8 || type == &type_numeric;
    if (numeric && scratch->size > 0 && isdigit(scratch->data[scratch->size - 1]))
        buffer_append(out, scratch->data, scratch->size);
    else
        json_append_string(out, buffer_slice(scratch));
}

void json_rows_append_name(struct buffer *out, bool first, const char *name)
{
    buffer_append_byte(out, first ? '{' : ',');
    json_append_string(out, slice_of_string(name));
    buffer_append_byte(out, ':');
}
