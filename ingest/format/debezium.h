/* ingest/format/debezium.h: decodes Debezium's JSON messages, with or without their schemas. */
#pragma once

#include "base/buffer.h"
#include "ingest/format/connect_schema.h"

/* One for each topic. Zeroed, it is ready. */
struct debezium {
    struct schema_cache key_schemas, value_schemas;
    struct buffer before, after, key; /* of struct field */
    struct arena arena;
};

void debezium_free(struct debezium *decoder);

/* A key or value that is empty stands for null. */
int debezium_decode(struct debezium *decoder, struct slice key, struct slice value, struct event *event,
                    struct error *err);
