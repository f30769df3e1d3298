/* base/json.h: reads JSON (RFC 8259) in one pass, in place, with no allocation.
 *
 * The caller walks the parts that it wants and reads past the rest, which is checked all the same. Numbers
 * stay text, so none loses a digit. The first fault sets `problem` for good and ends every loop, so a caller
 * checks once, with json_finish(). Whether strings are UTF-8 is left to those who use them. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum { JSON_MAX_DEPTH = 64 };

/* JSON_NONE stands for a value that is absent or malformed. */
enum json_kind { JSON_NONE, JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

/* Borrowed from the input. */
struct json_value {
    struct slice text; /* as written; a string's is without its quotes */
    enum json_kind kind;
    bool escaped; /* a string with a backslash in it */
};

struct json {
    const uint8_t *start, *at, *end;
    const char *problem;
    size_t problem_offset;
    int depth;
    int max_depth;     /* JSON_MAX_DEPTH, unless the caller sets it before reading */
    bool just_entered; /* no comma is due */
};

/* Marks a function that runs for every event, so that the reader's calls become part of it. */
#define JSON_HOT_LOOP __attribute__((flatten))

struct json json_of(struct slice text);

/* What the next value is, by its first byte, which `at` is moved to. */
enum json_kind json_peek(struct json *json);
/* Reads the next value whole. */
struct json_value json_read(struct json *json);
/* Passes the next value if it is byte for byte `known`, which must be a well-formed object or array. */
bool json_skip_known(struct json *json, struct slice known);

/* Steps into the next value if it is a `container`, JSON_OBJECT or JSON_ARRAY. Otherwise reads past it. */
bool json_enter(struct json *json, enum json_kind container);
/* Each returns false after stepping out. After true, the caller must read or enter one value. */
bool json_next_member(struct json *json, struct json_value *name);
bool json_next_element(struct json *json);

/* Fails (22P02) if there was a fault, or if more than white space is left. */
int json_finish(struct json *json, struct error *err);

/* A string's characters, in the input or in `arena`. Fails for half a surrogate pair. */
int json_string(const struct json_value *string, struct arena *arena, struct slice *text, struct error *err);
/* False unless the value is a number with no fraction or exponent that fits. */
bool json_integer(const struct json_value *number, int64_t *integer);

/* Whether it is the string `word`, written without escapes. */
static inline bool json_is(const struct json_value *value, const char *word)
{
    return value->kind == JSON_STRING && slice_equal(value->text, slice_of_string(word));
}

/* For messages: "a string". */
const char *json_kind_name(enum json_kind kind);
