/* server/json_text.h: small JSON documents, such as requests and answers over HTTP. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

/* Appends `text`, which is UTF-8, as a string. */
void json_text_append_string(struct buffer *out, struct slice text);

/* The member of that name in an object, or JSON_NONE. */
struct json_value json_text_member(struct slice object, const char *name);
