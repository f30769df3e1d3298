#include "ingest/format/decoder.h"

#include "ingest/format/debezium.h"

#include <stdlib.h>

struct decoder {
    struct debezium debezium;
    struct schema_registry *registry;
};

struct decoder *decoder_create(const char *format, struct schema_registry *registry, struct error *err)
{
    if (strcmp(format, "debezium") != 0) {
        error_describe(err, "0A000", NULL, "format '%s' is not supported", format);
        return NULL;
    }
    struct decoder *decoder = calloc(1, sizeof *decoder);
    if (decoder)
        decoder->registry = registry;
    else
        error_no_memory(err);
    return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
    if (decoder)
        debezium_free(&decoder->debezium);
    free(decoder);
}

int decoder_decode(struct decoder *decoder, struct slice key, struct slice value, struct event *event,
                   struct error *err)
{
    return debezium_decode(&decoder->debezium, key, value, event, err);
}

int decoder_decode_mark(struct decoder *decoder, struct slice value, struct mark *mark, struct error *err)
{
    arena_reset(&decoder->debezium.arena);
    return mark_read(value, &decoder->debezium.arena, mark, err);
}
