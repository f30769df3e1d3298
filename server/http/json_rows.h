/* server/http/json_rows.h: rows as JSON. */
#pragma once

#include "base/buffer.h"
#include "types/type.h"

/* Numbers and booleans are JSON's own. The rest, with NaN and infinities, is PostgreSQL's text in a string.
 * `scratch` is the caller's to free. */
void json_rows_append_value(struct buffer *out, const struct type *type, const struct value *value,
                            const struct format *format, struct buffer *scratch);
/* The name and its colon, after a brace if it is the first, or else a comma. */
void json_rows_append_name(struct buffer *out, bool first, const char *name);
