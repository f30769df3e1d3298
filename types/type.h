/* types/type.h: the SQL types, and their text, binary and stored forms. All of it is safe on any thread.
 *
 * Values passed in are not NULL. A value that comes out may point into the input or into the arena.
 * Functions that append to a buffer report only through its `failed` flag. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "types/value.h"

enum { NO_TYPMOD = -1, NAME_MAX_BYTES = 63 };
/* PostgreSQL's own types have the OIDs below it. */
enum { FIRST_USER_OID = 16384 };

/* Types of one family have the same keys for equal values, so they can share an index or a hash table.
 * Enums and arrays are the exception: see type_shares_keys(). */
enum key_family {
    KEY_BOOL,
    KEY_INTEGER,
    KEY_FLOAT,
    KEY_NUMERIC,
    KEY_TEXT,
    KEY_BPCHAR,
    KEY_BYTEA,
    KEY_UUID,
    KEY_DATE,
    KEY_TIMESTAMP,
    KEY_TIMESTAMPTZ,
    KEY_TIME,
    KEY_TIMETZ,
    KEY_INTERVAL,
    KEY_JSON,
    KEY_JSONB,
    KEY_OID,
    KEY_CHAR,
    KEY_ENUM,
    KEY_ARRAY,
    KEY_RECORD,
};

/* Types live for ever and compare by address. OIDs and typmods are PostgreSQL's. */
struct type { /* NOLINT(clang-analyzer-optin.performance.Padding): there are few */
    uint32_t oid;
    const char *name;     /* as in pg_type: "int4" */
    const char *sql_name; /* as in messages: "integer" */
    int16_t length;       /* pg_type.typlen */
    enum key_family family;
    bool key_is_exact; /* key_read() can restore the value: no two equal values print differently */
    const struct type_methods *methods;
    bool incomparable;          /* SQL gives it no equality and no order: json, and arrays of json */
    const struct type *element; /* of an array type, which takes its typmods too; otherwise NULL */
};

extern const struct type type_bool, type_int2, type_int4, type_int8, type_float4, type_float8, type_numeric,
    type_text, type_varchar, type_bpchar, type_name, type_bytea, type_uuid, type_date, type_timestamp,
    type_timestamptz, type_time, type_timetz, type_interval, type_json, type_jsonb;
/* A quoted literal, NULL or parameter whose context has not given it a type yet. It is held as text. */
extern const struct type type_unknown;

/* Whether comparing its values is comparing their `integer`. */
static inline bool type_orders_as_integer(const struct type *type)
{
    return 1U << type->family & (1U << KEY_BOOL | 1U << KEY_INTEGER | 1U << KEY_DATE | 1U << KEY_TIMESTAMP |
                                 1U << KEY_TIMESTAMPTZ | 1U << KEY_TIME);
}

static inline bool type_shares_keys(const struct type *a, const struct type *b)
{
    return a == b || (a->family == b->family && a->family != KEY_ENUM && a->family != KEY_ARRAY);
}

/* NULL if ectype has no such type. Array types are named as in pg_type: "_int4". Enums are not found by name.
 */
const struct type *type_by_oid(uint32_t oid);
const struct type *type_by_name(const char *name);

/* Checks the numbers in `numeric(12,2)` and the like. */
int type_make_typmod(const struct type *type, const int32_t *modifiers, size_t count, int32_t *typmod,
                     struct error *err);
/* As format_type() does: "character varying(40)". */
void type_describe(const struct type *type, int32_t typmod, struct buffer *out);

/* The session's settings that reading and printing depend on. */
struct format {
    const struct time_zone *zone; /* NULL is UTC */
    int extra_float_digits;
    int64_t now;                      /* the transaction's start, as a timestamptz */
    const struct object_names *names; /* see types/system.h; may be NULL */
};

/* UTC and the shortest exact floats. */
extern const struct format format_default;

/* Reads a value of the TimeZone setting (22023 if it is none). Zones live for ever. */
int time_zone_find(const char *name, const struct time_zone **zone, struct error *err);
/* As SHOW TimeZone prints it. */
const char *time_zone_name(const struct time_zone *zone);

/* Text must be valid UTF-8 already; see text_check(). The typmod is applied as by an assignment. */
int value_from_text(const struct type *type, int32_t typmod, struct slice text, const struct format *format,
                    struct arena *arena, struct value *out, struct error *err);
void value_to_text(const struct type *type, const struct value *value, const struct format *format,
                   struct buffer *out);

/* The binary forms of PostgreSQL's protocol. Input is checked, text included. */
int value_from_binary(const struct type *type, struct slice bytes, struct arena *arena, struct value *out,
                      struct error *err);
void value_to_binary(const struct type *type, const struct value *value, struct buffer *out);

/* Rounds, pads or refuses a value to fit a typmod. An explicit cast cuts text where an assignment fails. */
int value_fit(const struct type *type, int32_t typmod, bool explicit_cast, struct arena *arena,
              struct value *value, struct error *err);

/* Negative, zero or positive, for two values of the type's family. It agrees with their keys. */
int value_compare(const struct type *type, const struct value *a, const struct value *b);

/* The compact, self-delimiting form that rows are stored in. Loading trusts its input, allocates nothing,
 * and returns the address after the value. */
void value_store(const struct type *type, const struct value *value, struct buffer *out);
const uint8_t *value_load(const struct type *type, const uint8_t *stored, struct value *out);

/* Makes a value of the bytes in `built`, in the arena, and frees the buffer. */
int value_from_buffer(struct buffer *built, struct arena *arena, struct value *out, struct error *err);

/* Fails with 22021 unless `text` is UTF-8 with no zero byte. */
int text_check(struct slice text, struct error *err);
