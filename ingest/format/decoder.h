/* ingest/format/decoder.h: turns the messages of one topic into events, whatever their format. One thread
 * uses a decoder. What it gives borrows from the message and from the decoder until that decodes again. */
#pragma once

#include "ingest/format/mark.h"

struct decoder;
struct schema_registry;

/* `format` is a table's. The registry is borrowed, and may be NULL; then Avro is refused. */
struct decoder *decoder_create(const char *format, struct schema_registry *registry, struct error *err);
/* It may be NULL. */
void decoder_destroy(struct decoder *decoder);

/* A key or value that is empty stands for null. A message with several rows gives a list, by `event->next`,
 * which should be applied whole or not at all. */
int decoder_decode(struct decoder *decoder, struct slice key, struct slice value, struct event *event,
                   struct error *err);

/* For Debezium's transaction and heartbeat topics, in JSON or Avro, whatever the decoder's format. */
int decoder_decode_mark(struct decoder *decoder, struct slice value, struct mark *mark, struct error *err);

/* "avro" or "debezium", for a topic that no table has declared. The value must not be empty. */
static inline const char *decoder_detect_format(struct slice value)
{
    return value.data[0] == 0 ? "avro" : "debezium";
}

enum { DECODER_RETRY_MS = 200 };

/* Whether a failure says only that the schema registry has not answered yet. The message is not at fault:
 * never reject or skip it, but decode it again after DECODER_RETRY_MS. */
static inline bool decoder_must_retry(const struct error *err)
{
    return error_is(err, "08006");
}
