#include "ingest/format/avro.h"
#include "ingest/format/formats.h"
#include "ingest/format/registry.h"

#include <stdlib.h>

enum { AVRO_HEADER_BYTES = 5 }; /* a zero, and the schema's id */

static const struct {
    const char *name;
    format_reader *read;
} formats[] = {
    {"debezium", debezium_read}, {"avro", avro_read},   {"json", plain_read},
    {"maxwell", maxwell_read},   {"canal", canal_read},
};

struct decoder *decoder_create(const char *format, struct schema_registry *registry, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strcmp(format, formats[i].name) != 0)
            continue;
        struct decoder *decoder = malloc(sizeof *decoder);
        if (decoder)
            *decoder = (struct decoder){formats[i].read, registry};
        else
            error_no_memory(err);
        return decoder;
    }
    error_describe(err, "0A000", NULL, "format '%s' is not supported", format);
    return NULL;
}

void decoder_destroy(struct decoder *decoder)
{
    if (!decoder)
        return;
    schema_cache_free(&decoder->key_schemas);
    schema_cache_free(&decoder->value_schemas);
    buffer_free(&decoder->before);
    buffer_free(&decoder->after);
    buffer_free(&decoder->key);
    buffer_free(&decoder->key_json);
    buffer_free(&decoder->value_json);
    arena_free(&decoder->arena);
    free(decoder);
}

static bool is_avro(struct slice message)
{
    return message.size > 0 && message.data[0] == 0;
}

/* Makes `message` the JSON that stands for it, in `space`. */
static int transcribe(struct decoder *decoder, struct slice *message, struct buffer *space,
                      const struct connect_schema **schema, struct error *err)
{
    const struct avro_type *type;
    if (!is_avro(*message) || message->size < AVRO_HEADER_BYTES)
        return error_set(err, "22P02", "Check the table's format.",
                         "the message does not begin with a zero byte and a schema's id, as Avro does");
    if (!decoder->registry)
        return error_set(err, "55000", "Start the node with --schema-registry.",
                         "the message is in Avro, and there is no schema registry");
    if (schema_registry_get(decoder->registry, load_be32(message->data + 1), &type, err) != 0)
        return -1;
    buffer_clear(space);
    if (avro_to_json(type, slice_of(message->data + AVRO_HEADER_BYTES, message->size - AVRO_HEADER_BYTES),
                     space, err) != 0)
        return -1;
    *message = buffer_slice(space);
    *schema = &type->described;
    return 0;
}

int decoder_read_key(struct decoder *decoder, struct slice key, struct event *event, struct error *err)
{
    const struct connect_schema *schema = NULL;
    if (decoder->read == avro_read && is_avro(key) &&
        transcribe(decoder, &key, &decoder->key_json, &schema, err) != 0)
        return -1;
    return debezium_read_key(decoder, key, schema, event, err);
}

int avro_read(struct decoder *decoder, struct slice key, struct slice value, struct event *event,
              struct error *err)
{
    const struct connect_schema *schema = NULL;
    if (value.size > 0 && transcribe(decoder, &value, &decoder->value_json, &schema, err) != 0)
        return -1;
    if (debezium_read_value(decoder, value, schema, event, err) != 0)
        return -1;
    return debezium_needs_key(event, key) ? decoder_read_key(decoder, key, event, err) : 0;
}

int decoder_decode(struct decoder *decoder, struct slice key, struct slice value, struct event *event,
                   struct error *err)
{
    *event = (struct event){0};
    arena_reset(&decoder->arena);
    if (is_avro(value) && decoder->read != avro_read)
        return error_set(err, "0A000", "Declare the table WITH (format = 'avro').",
                         "the event looks like Avro, not JSON");
    return decoder->read(decoder, key, value, event, err);
}

int decoder_decode_mark(struct decoder *decoder, struct slice value, struct mark *mark, struct error *err)
{
    const struct connect_schema *schema;
    arena_reset(&decoder->arena);
    if (is_avro(value) && transcribe(decoder, &value, &decoder->value_json, &schema, err) != 0)
        return -1;
    return mark_read(value, &decoder->arena, mark, err);
}
