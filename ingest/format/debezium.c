/* Debezium's envelope in JSON, with or without its schema. */
#include "ingest/format/formats.h"

/* What one pass over a message finds. Members come in any order, so they are judged afterwards. */
struct envelope {
    const struct connect_schema *schema;
    struct json_value op;
    bool null_payload;
};

/* Reads the members of the message, or those of its payload. */
static int read_members(struct decoder *decoder, struct json *json, struct envelope *envelope,
                        struct event *event, struct error *err)
{
    bool outermost = json->depth == 1;
    int status = 0;
    for (struct json_value name; status == 0 && json_next_member(json, &name);) {
        if (json_is(&name, "after")) {
            status = record_read(decoder, json, &decoder->after, &event->after, err);
        } else if (json_is(&name, "before")) {
            status = record_read(decoder, json, &decoder->before, &event->before, err);
        } else if (json_is(&name, "op")) {
            envelope->op = json_read(json);
        } else if (json_is(&name, "source")) {
            status = origin_read(&decoder->origin_memory, json, &decoder->arena, &event->origin, err);
        } else if (json_is(&name, "transaction")) {
            status = mark_read_place(json, &decoder->arena, &event->transaction, err);
        } else if (outermost && json_is(&name, "schema") && json_peek(json) == JSON_OBJECT) {
            status = schema_cache_read(&decoder->value_schemas, json, &envelope->schema, err);
        } else if (outermost && json_is(&name, "payload")) {
            envelope->null_payload = json_peek(json) == JSON_NULL;
            if (json_enter(json, JSON_OBJECT))
                status = read_members(decoder, json, envelope, event, err);
        } else {
            json_read(json);
        }
    }
    return status;
}

static int read_op(const struct envelope *envelope, struct event *event, struct error *err)
{
    static const char letters[] = "mrcudt";
    static const enum event_op ops[] = {EVENT_NOTHING, EVENT_READ,   EVENT_CREATE,
                                        EVENT_UPDATE,  EVENT_DELETE, EVENT_TRUNCATE};
    const struct json_value *op = &envelope->op;
    if (op->kind == JSON_NONE && envelope->null_payload) {
        event->op = EVENT_TOMBSTONE;
        return 0;
    }
    if (op->kind != JSON_STRING)
        return error_set(err, "22P02",
                         "Send Debezium's whole envelope, with \"op\", \"before\" and \"after\".",
                         "the event has no \"op\"");
    const char *letter = op->text.size == 1 ? strchr(letters, op->text.data[0]) : NULL;
    if (!letter)
        return error_set(err, "22P02", NULL, "the event's \"op\" is none of r, c, u, d, t and m");
    event->op = ops[letter - letters];
    if (!event->after.present && strchr("rcu", *letter))
        return error_set(err, "22P02", NULL, "the event has op \"%c\" but no \"after\"", *letter);
    return 0;
}

int debezium_read_value(struct decoder *decoder, struct slice text, const struct connect_schema *schema,
                        struct event *event, struct error *err)
{
    struct json json = json_of(text);
    struct envelope envelope = {schema, .null_payload = text.size == 0 || json_peek(&json) == JSON_NULL};
    if (text.size && json_enter(&json, JSON_OBJECT) &&
        read_members(decoder, &json, &envelope, event, err) != 0)
        return -1;
    if (json_finish(&json, err) != 0)
        return -1;
    if (envelope.schema) {
        event->row_schema = schema_member(envelope.schema, slice_of_string("after"), 1);
        event->schema_hash = event->row_schema ? envelope.schema->hash : 0;
        record_describe(&event->before, schema_member(envelope.schema, slice_of_string("before"), 0));
        record_describe(&event->after, event->row_schema);
    }
    return read_op(&envelope, event, err);
}

/* A key that is not JSON is left out: other converters write such keys, and most events do not need theirs.
 */
int debezium_read_key(struct decoder *decoder, struct slice text, const struct connect_schema *schema,
                      struct event *event, struct error *err)
{
    struct json json = json_of(text);
    if (!schema && message_unwrap(&decoder->key_schemas, &json, &schema, err) != 0)
        return -1;
    if (json_peek(&json) == JSON_OBJECT) {
        if (record_read(decoder, &json, &decoder->key, &event->key, err) != 0)
            return -1;
        record_describe(&event->key, schema);
    } else {
        event->bare_key = (struct field){.value = json_read(&json), .schema = schema};
    }
    struct error ignored;
    if (json_finish(&json, &ignored) != 0 || event->bare_key.value.kind == JSON_NULL) {
        event->key = (struct record){0};
        event->bare_key = (struct field){0};
    }
    return 0;
}

bool debezium_needs_key(struct event *event, struct slice key)
{
    /* Debezium sends such tombstones for a table without a key, after the delete that did the work. */
    if (key.size == 0 && event->op == EVENT_TOMBSTONE)
        event->op = EVENT_NOTHING;
    return key.size > 0 &&
           (event->op == EVENT_UPDATE || event->op == EVENT_DELETE || event->op == EVENT_TOMBSTONE);
}

int debezium_read(struct decoder *decoder, struct slice key, struct slice value, struct event *event,
                  struct error *err)
{
    if (debezium_read_value(decoder, value, NULL, event, err) != 0)
        return -1;
    return debezium_needs_key(event, key) ? debezium_read_key(decoder, key, NULL, event, err) : 0;
}
