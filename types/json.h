/* types/json.h: json and jsonb. Both hold text: json as it was given, and jsonb as PostgreSQL prints it. Any
 * value inside a jsonb's text is therefore a jsonb too. */
#pragma once

#include "base/json.h"
#include "types/type.h"

enum { JSON_VALUE_MAX_DEPTH = 1000 };

/* A reader that goes as deep as values may. */
static inline struct json json_value_reader(struct slice text)
{
    struct json json = json_of(text);
    json.max_depth = JSON_VALUE_MAX_DEPTH;
    return json;
}

/* As written, with a string's quotes. */
static inline struct slice json_value_source(const struct json_value *value)
{
    return value->kind == JSON_STRING ? slice_of(value->text.data - 1, value->text.size + 2) : value->text;
}

/* As json_string(), and fails with 22P05 for \u0000, which text cannot hold. */
int json_value_text(const struct json_value *string, struct arena *arena, struct slice *text,
                    struct error *err);

/* Of the value that starts at `text`: its elements or members, or 0. */
size_t json_value_count(struct slice text);
/* Writes text as a JSON string. */
void json_append_quoted(struct slice text, struct buffer *out);
