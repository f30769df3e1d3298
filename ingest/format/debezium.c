#include "ingest/format/debezium.h"

#include "ingest/format/mark.h"

/* What one pass over a message finds. Members come in any order, so they are judged afterwards. */
struct envelope {
    const struct connect_schema *schema;
    struct json_value op;
    bool null_payload;
};

void debezium_free(struct debezium *decoder)
{
    schema_cache_free(&decoder->key_schemas);
    schema_cache_free(&decoder->value_schemas);
    buffer_free(&decoder->before);
    buffer_free(&decoder->after);
    buffer_free(&decoder->key);
    arena_free(&decoder->arena);
}

/* Reads an object, or null. */
static int read_record(struct debezium *decoder, struct json *json, struct buffer *space,
                       struct record *record, struct error *err)
{
    enum json_kind kind = json_peek(json);
    *record = (struct record){.present = json_enter(json, JSON_OBJECT)};
    if (!record->present && kind != JSON_NULL && !json->problem)
        return error_set(err, "22P02", NULL, "a row is %s, not an object", json_kind_name(kind));
    buffer_clear(space);
    for (struct json_value name; record->present && json_next_member(json, &name); record->count++) {
        struct field field = {.name = name.text, .value = json_read(json)};
        if (record->count == RECORD_MAX_FIELDS)
            return error_set(err, "54011", NULL, "a row has more than %d fields", RECORD_MAX_FIELDS);
        if (name.escaped && json_string(&name, &decoder->arena, &field.name, err) != 0)
            return -1;
        buffer_append(space, &field, sizeof field);
    }
    record->fields = (struct field *)space->data;
    return space->failed ? error_no_memory(err) : 0;
}

/* Reads the members of the message, or those of its payload. */
static int read_members(struct debezium *decoder, struct json *json, struct envelope *envelope,
                        struct event *event, struct error *err)
{
    bool outermost = json->depth == 1;
    int status = 0;
    for (struct json_value name; status == 0 && json_next_member(json, &name);) {
        if (json_is(&name, "after")) {
            status = read_record(decoder, json, &decoder->after, &event->after, err);
        } else if (json_is(&name, "before")) {
            status = read_record(decoder, json, &decoder->before, &event->before, err);
        } else if (json_is(&name, "op")) {
            envelope->op = json_read(json);
        } else if (json_is(&name, "source")) {
            status = origin_read(json, &decoder->arena, &event->origin, err);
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

static int read_value(struct debezium *decoder, struct slice text, struct event *event, struct error *err)
{
    struct json json = json_of(text);
    struct envelope envelope = {.null_payload = text.size == 0 || json_peek(&json) == JSON_NULL};
    if (text.size && text.data[0] == 0)
        return error_set(err, "0A000", "Use Kafka Connect's JsonConverter.",
                         "the event looks like Avro, not JSON");
    if (text.size && json_enter(&json, JSON_OBJECT) &&
        read_members(decoder, &json, &envelope, event, err) != 0)
        return -1;
    if (json_finish(&json, err) != 0)
        return -1;
    schema_describe_record(schema_member(envelope.schema, slice_of_string("before"), 0), &event->before);
    event->row_schema = schema_member(envelope.schema, slice_of_string("after"), 1);
    event->schema_hash = event->row_schema ? envelope.schema->hash : 0;
    schema_describe_record(event->row_schema, &event->after);
    return read_op(&envelope, event, err);
}

/* Moves `json` to the payload of a key that is wrapped with its schema. A table's key may have columns of
 * those two names as well, but their values are not objects. */
static int unwrap_key(struct debezium *decoder, struct json *json, const struct connect_schema **schema,
                      struct error *err)
{
    struct json outer = *json;
    struct json_value name, payload = {0};
    const struct connect_schema *found = NULL;
    if (!json_enter(&outer, JSON_OBJECT))
        return 0;
    while (json_next_member(&outer, &name)) {
        if (json_is(&name, "payload"))
            payload = json_read(&outer);
        else if (!json_is(&name, "schema"))
            return 0;
        else if (json_peek(&outer) != JSON_OBJECT)
            json_read(&outer);
        else if (schema_cache_read(&decoder->key_schemas, &outer, &found, err) != 0)
            return -1;
    }
    if (payload.kind == JSON_OBJECT || payload.kind == JSON_NULL || (found && payload.kind != JSON_NONE)) {
        *json = json_of(payload.text);
        *schema = found;
    }
    return 0;
}

/* A key that is not JSON is left out: other converters write such keys, and most events do not need theirs.
 */
static int read_key(struct debezium *decoder, struct slice text, struct event *event, struct error *err)
{
    struct json json = json_of(text);
    const struct connect_schema *schema = NULL;
    if (unwrap_key(decoder, &json, &schema, err) != 0)
        return -1;
    if (json_peek(&json) == JSON_OBJECT) {
        if (read_record(decoder, &json, &decoder->key, &event->key, err) != 0)
            return -1;
        schema_describe_record(schema, &event->key);
    } else {
        event->bare_key = schema ? schema->field : (struct field){0};
        event->bare_key.value = json_read(&json);
    }
    struct error ignored;
    if (json_finish(&json, &ignored) != 0 || event->bare_key.value.kind == JSON_NULL) {
        event->key = (struct record){0};
        event->bare_key = (struct field){0};
    }
    return 0;
}

int debezium_decode(struct debezium *decoder, struct slice key, struct slice value, struct event *event,
                    struct error *err)
{
    *event = (struct event){0};
    arena_reset(&decoder->arena);
    if (read_value(decoder, value, event, err) != 0)
        return -1;
    if (key.size == 0) {
        /* Debezium sends such tombstones for a table without a key, after the delete that did the work. */
        event->op = event->op == EVENT_TOMBSTONE ? EVENT_NOTHING : event->op;
        return 0;
    }
    bool needs_key = event->op == EVENT_UPDATE || event->op == EVENT_DELETE || event->op == EVENT_TOMBSTONE;
    return needs_key ? read_key(decoder, key, event, err) : 0;
}
