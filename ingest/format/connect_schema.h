/* ingest/format/connect_schema.h: what Kafka Connect's schemas say of a field. The JSON converter puts one in
 * every message. They are most of its bytes and seldom change, so each is parsed once and then known by its
 * bytes. */
#pragma once

#include "base/json.h"

enum { RECORD_MAX_FIELDS = 4096, SCHEMA_MAX_BYTES = 4 << 20, SCHEMA_CACHE_ENTRIES = 4 };
enum { BITS_MAX_LENGTH = 83886080 }; /* PostgreSQL's */

enum wire_type {
    WIRE_UNKNOWN,
    WIRE_BOOL,
    WIRE_INT16, /* or 8 */
    WIRE_INT32,
    WIRE_INT64,
    WIRE_FLOAT32,
    WIRE_FLOAT64,
    WIRE_STRING,
    WIRE_BYTES, /* in base64 */
    WIRE_ARRAY,
    WIRE_MAP,
    WIRE_STRUCT,
};

/* The logical types that change how a value is read. Dates and times may be counts, ISO 8601 or structs. */
enum meaning {
    MEANS_NOTHING,
    MEANS_DECIMAL, /* an unscaled integer in big-endian two's complement; or a number */
    MEANS_VARIABLE_DECIMAL,
    MEANS_BITS, /* the lowest byte first */
    MEANS_ENUM,
    MEANS_JSON,
    MEANS_UUID,
    MEANS_POINT,
    MEANS_YEAR,
    MEANS_DATE,
    MEANS_TIME,
    MEANS_TIMETZ,
    MEANS_TIMESTAMP,
    MEANS_TIMESTAMPTZ,
    MEANS_INTERVAL,
};

enum time_unit { UNIT_UNKNOWN, UNIT_MS, UNIT_US, UNIT_NS };

/* What a schema does not say is zero or empty. */
struct connect_schema {
    struct slice name; /* of the field */
    enum wire_type wire;
    enum meaning meaning;
    enum time_unit unit;
    bool optional, has_scale;
    int32_t scale, length; /* the length is a decimal's precision, or a count of bits */
    struct slice labels;   /* of an enum, with commas between them */
    struct json_value default_value;
    struct slice source_type; /* these three come with column.propagate.source.type */
    int32_t source_length, source_scale;
    const struct connect_schema *items; /* of an array */
    struct connect_schema *members;     /* of a struct */
    size_t member_count;
    uint64_t hash; /* of a whole schema's text; never 0 */
};

/* Zeroed, it is empty. */
struct schema_cache {
    struct cached_schema {
        struct slice text;
        struct connect_schema schema;
        struct arena arena;
    } entries[SCHEMA_CACHE_ENTRIES];
    size_t next_victim;
};

void schema_cache_free(struct schema_cache *cache);

/* Reads the object that is next in `json`. The schema is valid until the next call. */
int schema_cache_read(struct schema_cache *cache, struct json *json, const struct connect_schema **schema,
                      struct error *err);

/* NULL if there is none, or if `schema` is NULL. `guess` is its likely place. */
const struct connect_schema *schema_member(const struct connect_schema *schema, struct slice name,
                                           size_t guess);

/* Whether the source's column is known to have this type, in any case of letters. */
bool schema_source_is(const struct connect_schema *schema, const char *type);
/* Whether the field is a signed integer that stands for an unsigned one. */
bool schema_is_unsigned_bigint(const struct connect_schema *schema);
/* Whether values of MEANS_BITS have lengths of their own, which Debezium does not send. */
bool schema_is_varying_bits(const struct connect_schema *schema);

/* For building schemas from Avro's, which carry the same names and parameters. */
enum wire_type schema_wire_type(const struct json_value *name);
void schema_set_meaning(struct connect_schema *schema, struct slice name);
int schema_set_parameter(struct connect_schema *schema, const struct json_value *name,
                         const struct json_value *value, struct arena *arena, struct error *err);
int schema_read_parameters(struct connect_schema *schema, struct json *json, struct arena *arena,
                           struct error *err);
