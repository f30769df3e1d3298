/* ingest/format/formats.h: what a decoder is made of, and the function that reads each format. */
#pragma once

#include "base/buffer.h"
#include "ingest/format/decoder.h"

/* `event` is zeroed. */
typedef int format_reader(struct decoder *decoder, struct slice key, struct slice value, struct event *event,
                          struct error *err);
format_reader debezium_read, avro_read, plain_read, maxwell_read, canal_read;

struct decoder {
    format_reader *read;
    struct schema_registry *registry;
    struct schema_cache key_schemas, value_schemas;
    struct buffer before, after, key;   /* of struct field */
    struct buffer key_json, value_json; /* made from Avro */
    struct arena arena;                 /* reset for each message */
    struct origin_memory origin_memory;
};

/* Reads an object, or null, with its fields in `space`. */
int record_read(struct decoder *decoder, struct json *json, struct buffer *space, struct record *record,
                struct error *err);
/* Gives the fields their schemas. `schema` may be NULL. */
void record_describe(struct record *record, const struct connect_schema *schema);
/* NULL if there is none. `guess` is its likely place. */
struct field *record_find(const struct record *record, struct slice name, size_t guess);

bool message_is_json(struct slice text);
/* Moves `json` to the payload if the text is wrapped with its schema, and then sets `schema`. */
int message_unwrap(struct schema_cache *cache, struct json *json, const struct connect_schema **schema,
                   struct error *err);

/* These two read JSON that may hold its own schema. If it does not, `schema` may give one. */
int debezium_read_value(struct decoder *decoder, struct slice text, const struct connect_schema *schema,
                        struct event *event, struct error *err);
int debezium_read_key(struct decoder *decoder, struct slice text, const struct connect_schema *schema,
                      struct event *event, struct error *err);
/* Whether a key matters to an event of Debezium's. A tombstone that has none is made EVENT_NOTHING. */
bool debezium_needs_key(struct event *event, struct slice key);

/* Fills the event's key, whatever its op. The rest of the event stays valid. */
int decoder_read_key(struct decoder *decoder, struct slice key, struct event *event, struct error *err);
