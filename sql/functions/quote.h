/* sql/functions/quote.h: writes names and text as SQL. */
#pragma once

#include "base/buffer.h"

/* In double quotes, if it needs them. */
void append_quoted_name(struct slice name, struct buffer *out);
/* In single quotes, with backslashes as they are. */
void append_quoted_string(struct slice text, struct buffer *out);
