/* ingest/format/avro.h: reads Avro by writing it out as the JSON that Kafka Connect would have sent, so that
 * envelopes and logical types are read in one place for both.
 *
 * libavro is not used: it drops logicalType and connect.name, so the schema has to be read here anyway, and
 * what is left for it to do is one short walk, which here trusts no length and allocates nothing. */
#pragma once

#include "base/buffer.h"
#include "ingest/format/connect_schema.h"

enum { AVRO_MAX_JSON_BYTES = 256 << 20, AVRO_MAX_NAMED_TYPES = 10000 };

enum avro_kind {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_RECORD,
    AVRO_ENUM,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_FIXED,
    AVRO_UNION,
};

/* A record may contain itself. */
struct avro_type {
    enum avro_kind kind;
    struct avro_part {
        struct slice name; /* as written in JSON, without the quotes */
        const struct avro_type *type;
    } * parts;    /* fields, symbols, branches, or the one type of items or values */
    size_t count; /* of parts, or a fixed's size */
    struct connect_schema described;
};

/* The type points into `text`, and is in `arena`. */
int avro_parse_schema(struct slice text, struct arena *arena, const struct avro_type **type,
                      struct error *err);

/* Appends the one value that `bytes` must hold. A union is written as its branch, and bytes in base64. */
int avro_to_json(const struct avro_type *type, struct slice bytes, struct buffer *out, struct error *err);
