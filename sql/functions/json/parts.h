/* sql/functions/json/parts.h: what the JSON functions share. Both types hold text, so a part of a value is a
 * part of its text, and a result is made by writing JSON in any layout and reading that as the result type.
 */
#pragma once

#include "sql/functions/elements.h"
#include "types/json.h"

struct json_part {
    struct slice name; /* a member's, with no escapes */
    struct json_value value;
};

struct json_parts {
    struct json_part *list;
    size_t count;
};

static inline bool json_is_container(const struct json_value *value)
{
    return value->kind == JSON_OBJECT || value->kind == JSON_ARRAY;
}

static inline bool takes_jsonb(const struct call *call)
{
    return call->routine->arg_types[0] == &type_jsonb;
}

static inline void json_append_source(const struct json_value *value, struct buffer *out)
{
    struct slice source = json_value_source(value);
    buffer_append(out, source.data, source.size);
}

/* As jsonb_typeof() names them, in quotes. */
extern const char *const json_quoted_kinds[];

struct json_value json_argument(const struct call *call, size_t index);
/* The members or elements. A scalar has none. */
int json_parts_of(const struct call *call, const struct json_value *value, struct json_parts *out);
/* PostgreSQL reads every string of a json argument on its way, and fails if any cannot be text. */
int json_check_strings(const struct call *call);
/* As json, or as ->> gives it. JSON_NONE is NULL. */
int json_part_value(const struct call *call, const struct json_value *part, bool as_text, struct value *out);
/* Reads a step of a path as a place in an array. */
bool json_step_index(struct slice step, int64_t *index);
/* As result_built(), for the text of the routine's result. */
int result_json(const struct call *call, int status, struct buffer *text, struct value *out);

/* The arguments of ? and -: a jsonb, and one key or an array of them. An array's strings have themselves for
 * names, and so has a lone string, which is its own only part. The other elements' names have no data. */
struct json_keyed {
    struct json_value whole;
    struct json_parts parts;
    struct elements keys;
    struct json_part lone_part;
    struct value lone_key;
};

int json_keyed_of(const struct call *call, struct json_keyed *out);

static inline bool json_has_key(const struct json_part *part, const struct value *key)
{
    return part->name.data && !key->null && slice_equal(part->name, value_slice(key));
}
