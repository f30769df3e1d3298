/* Plain keyed JSON: the value is the row, and null deletes the row of the key. Debezium's flattened events
 * are such too, and may have a schema and a "__deleted" field. */
#include "ingest/format/formats.h"

/* Kafka's string serializer writes a key without quotes. */
static int read_key(struct decoder *decoder, struct slice key, struct event *event, struct error *err)
{
    if (key.size == 0 || debezium_read_key(decoder, key, NULL, event, err) != 0)
        return key.size == 0 ? 0 : -1;
    if (message_is_json(key))
        return 0;
    struct buffer *quoted = &decoder->key_json;
    buffer_clear(quoted);
    buffer_append_byte(quoted, '"');
    buffer_append(quoted, key.data, key.size);
    buffer_append_byte(quoted, '"');
    if (quoted->failed)
        return error_no_memory(err);
    event->bare_key.value = (struct json_value){slice_of(quoted->data + 1, key.size), JSON_STRING};
    return 0;
}

/* The key's fields are part of the row, and the value need not repeat them. */
static int add_key_fields(struct decoder *decoder, struct event *event, struct error *err)
{
    for (size_t i = 0; i < event->key.count; i++) {
        if (record_find(&event->after, event->key.fields[i].name, i))
            continue;
        buffer_append(&decoder->after, &event->key.fields[i], sizeof(struct field));
        if (decoder->after.failed)
            return error_no_memory(err);
        event->after.fields = (struct field *)decoder->after.data;
        event->after.count++;
    }
    return 0;
}

/* Without its schema, a wrapper cannot be told from a row whose one column is "payload". */
static int unwrap_value(struct decoder *decoder, struct json *json, const struct connect_schema **schema,
                        struct error *err)
{
    struct json payload = *json;
    if (message_unwrap(&decoder->value_schemas, &payload, schema, err) != 0)
        return -1;
    if (*schema)
        *json = payload;
    return 0;
}

int plain_read(struct decoder *decoder, struct slice key, struct slice value, struct event *event,
               struct error *err)
{
    struct json json = json_of(value);
    const struct connect_schema *schema = NULL;
    event->dialect = DIALECT_PLAIN;
    if (value.size > 0 && (unwrap_value(decoder, &json, &schema, err) != 0 ||
                           record_read(decoder, &json, &decoder->after, &event->after, err) != 0))
        return -1;
    if (json_finish(&json, err) != 0 || read_key(decoder, key, event, err) != 0)
        return -1;
    if (!event->after.present) {
        event->op = key.size > 0 ? EVENT_TOMBSTONE : EVENT_NOTHING;
        return 0;
    }
    record_describe(&event->after, schema);
    event->row_schema = schema;
    event->schema_hash = schema ? schema->hash : 0;
    event->op = EVENT_CREATE;
    if (add_key_fields(decoder, event, err) != 0)
        return -1;
    const struct field *deleted = record_find(&event->after, slice_of_string("__deleted"), 0);
    if (deleted && slice_equal(deleted->value.text, slice_of_string("true"))) {
        event->op = EVENT_DELETE;
        event->before = event->after;
        event->after = (struct record){0};
    }
    return 0;
}
