/* base/json_text.h: writes JSON. */
#pragma once

#include "base/buffer.h"

void json_append_string(struct buffer *out, struct slice text);
/* Appends `before`, and then the text as a string, or null if it is NULL. */
void json_append_text(struct buffer *out, const char *before, const char *text);
/* Appends `before`, and then the number. */
void json_append_number(struct buffer *out, const char *before, uint64_t number);
