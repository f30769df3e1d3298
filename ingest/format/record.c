#include "ingest/format/formats.h"

JSON_HOT_LOOP int record_read(struct decoder *decoder, struct json *json, struct buffer *space,
                              struct record *record, struct error *err)
{
    enum json_kind kind = json_peek(json);
    *record = (struct record){.present = json_enter(json, JSON_OBJECT)};
    if (!record->present && kind != JSON_NULL && !json->problem)
        return error_set(err, "22P02", NULL, "a row is %s, not an object", json_kind_name(kind));
    buffer_clear(space);
    for (struct json_value name; record->present && json_next_member(json, &name); record->count++) {
        if (record->count == RECORD_MAX_FIELDS)
            return error_set(err, "54011", NULL, "a row has more than %d fields", RECORD_MAX_FIELDS);
        struct field *field = buffer_push(space, sizeof *field);
        if (!field)
            return error_no_memory(err);
        struct json_value value = json_read(json);
        *field = (struct field){name.text, {value.text, value.kind, value.escaped}};
        if (name.escaped && json_string(&name, &decoder->arena, &field->name, err) != 0)
            return -1;
    }
    record->fields = (struct field *)space->data;
    return 0;
}

void record_describe(struct record *record, const struct connect_schema *schema)
{
    for (size_t i = 0; schema && i < record->count; i++)
        record->fields[i].schema = schema_member(schema, record->fields[i].name, i);
}

struct field *record_find(const struct record *record, struct slice name, size_t guess)
{
    if (guess < record->count && slice_equal(record->fields[guess].name, name))
        return &record->fields[guess];
    for (size_t i = 0; i < record->count; i++)
        if (slice_equal(record->fields[i].name, name))
            return &record->fields[i];
    return NULL;
}

/* A row may have columns of the wrapper's two names as well, but their values are not objects. */
int message_unwrap(struct schema_cache *cache, struct json *json, const struct connect_schema **schema,
                   struct error *err)
{
    struct json outer = *json;
    struct json_value name, payload = {0};
    const struct connect_schema *found = NULL;
    if (json_peek(&outer) != JSON_OBJECT || !json_enter(&outer, JSON_OBJECT))
        return 0;
    while (json_next_member(&outer, &name)) {
        if (json_is(&name, "payload"))
            payload = json_read(&outer);
        else if (!json_is(&name, "schema"))
            return 0;
        else if (json_peek(&outer) != JSON_OBJECT)
            json_read(&outer);
        else if (schema_cache_read(cache, &outer, &found, err) != 0)
            return -1;
    }
    bool wrapped =
        payload.kind == JSON_OBJECT || payload.kind == JSON_NULL || (found && payload.kind != JSON_NONE);
    if (wrapped && json_peek(&outer) == JSON_NONE && outer.at == outer.end && !outer.problem) {
        size_t quote = payload.kind == JSON_STRING;
        *json = json_of(slice_of(payload.text.data - quote, payload.text.size + 2 * quote));
        *schema = found;
    }
    return 0;
}

bool message_is_json(struct slice text)
{
    struct json json = json_of(text);
    struct error ignored;
    json_read(&json);
    return json_finish(&json, &ignored) == 0;
}
