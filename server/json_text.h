/* server/json_text.h: writes JSON. */
#pragma once

#include "base/buffer.h"

/* Appends `text`, which is UTF-8, as a string. */
void json_text_append_string(struct buffer *out, struct slice text);
