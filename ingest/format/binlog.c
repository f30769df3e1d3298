/* Maxwell's and Canal's JSON. Both read MySQL's binary log, and give an update as the new row with the old
 * values of the columns that changed. */
#include "ingest/format/formats.h"

enum { CANAL_MAX_ROWS = 100000 };

/* The members of either message. */
struct members {
    struct json_value type, database, table, data, old;
    struct json_value seconds, xid, xoffset, commit, position, gtid; /* Maxwell's */
    struct json_value milliseconds, is_ddl;                          /* Canal's */
};

static struct json_value *member_slot(struct members *members, const struct json_value *name)
{
    const struct {
        const char *name;
        struct json_value *slot;
    } slots[] = {
        {"type", &members->type},    {"database", &members->database}, {"table", &members->table},
        {"data", &members->data},    {"old", &members->old},           {"ts", &members->seconds},
        {"xid", &members->xid},      {"xoffset", &members->xoffset},   {"commit", &members->commit},
        {"gtid", &members->gtid},    {"position", &members->position}, {"es", &members->milliseconds},
        {"isDdl", &members->is_ddl},
    };
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        if (json_is(name, slots[i].name))
            return slots[i].slot;
    return NULL;
}

static bool is_true(const struct json_value *value)
{
    return value->kind == JSON_BOOL && value->text.data[0] == 't';
}

static int read_name(struct decoder *decoder, const struct json_value *value, struct slice *name,
                     struct error *err)
{
    return value->kind == JSON_STRING ? json_string(value, &decoder->arena, name, err) : 0;
}

/* Returns 1, 0 for a null message, or -1. */
static int read_members(struct decoder *decoder, struct slice text, struct members *members,
                        struct event *event, struct error *err)
{
    struct json json = json_of(text);
    struct json_value name;
    bool null = text.size == 0 || json_peek(&json) == JSON_NULL;
    for (bool entered = text.size > 0 && json_enter(&json, JSON_OBJECT);
         entered && json_next_member(&json, &name);) {
        struct json_value value = json_read(&json), *slot = member_slot(members, &name);
        if (slot)
            *slot = value;
    }
    if (json_finish(&json, err) != 0)
        return -1;
    if (null)
        return 0;
    if (members->type.kind != JSON_STRING)
        return error_set(err, "22P02", "Check the table's format.", "the event has no \"type\"");
    struct origin *origin = &event->origin;
    origin->connector = CONNECTOR_MYSQL;
    return read_name(decoder, &members->database, &origin->database, err) == 0 &&
                   read_name(decoder, &members->table, &origin->table, err) == 0 &&
                   read_name(decoder, &members->gtid, &origin->gtid, err) == 0
               ? 1
               : -1;
}

static int copy_record(struct decoder *decoder, struct record *record, struct error *err)
{
    if (record->count > 0)
        record->fields = arena_copy(&decoder->arena, record->fields, record->count * sizeof(struct field));
    return record->count == 0 || record->fields ? 0 : error_no_memory(err);
}

/* Reads the row that is next in `data`. `old` is NULL if there are no old values. */
static int read_row(struct decoder *decoder, struct json *data, struct json *old, struct event *event,
                    struct error *err)
{
    struct record row, changed = {0};
    if (record_read(decoder, data, &decoder->after, &row, err) != 0 || copy_record(decoder, &row, err) != 0)
        return -1;
    if (!row.present)
        return error_set(err, "22P02", NULL, "the event has no row in \"data\"");
    *(event->op == EVENT_DELETE ? &event->before : &event->after) = row;
    if (event->op != EVENT_UPDATE)
        return 0;
    event->before = row;
    if (copy_record(decoder, &event->before, err) != 0 ||
        (old && record_read(decoder, old, &decoder->before, &changed, err) != 0))
        return -1;
    for (size_t i = 0; i < changed.count; i++) {
        struct field *field = record_find(&event->before, changed.fields[i].name, i);
        if (field)
            field->value = changed.fields[i].value;
    }
    return 0;
}

static int read_maxwell_op(const struct json_value *type, struct event *event, struct error *err)
{
    static const char *const not_rows[] = {"bootstrap-start", "bootstrap-complete", "table-create",
                                           "table-alter",     "table-drop",         "database-create",
                                           "database-alter",  "database-drop",      "heartbeat"};
    event->op = json_is(type, "insert")             ? EVENT_CREATE
                : json_is(type, "update")           ? EVENT_UPDATE
                : json_is(type, "delete")           ? EVENT_DELETE
                : json_is(type, "bootstrap-insert") ? EVENT_READ
                                                    : EVENT_NOTHING;
    bool known = event->op != EVENT_NOTHING;
    for (size_t i = 0; !known && i < COUNT_OF(not_rows); i++)
        known = json_is(type, not_rows[i]);
    return known ? 0
                 : error_set(err, "22P02", "Check the table's format.",
                             "the event's \"type\" is not Maxwell's");
}

/* "master.000006:800911" */
static unsigned __int128 read_position(const struct json_value *position)
{
    struct slice text = position->text;
    const uint8_t *colon = text.size > 0 ? memrchr(text.data, ':', text.size) : NULL;
    if (!colon)
        return 0;
    struct slice file = slice_of(text.data, (size_t)(colon - text.data));
    struct slice digits = slice_of(colon + 1, text.size - file.size - 1);
    uint64_t offset;
    return origin_take_number(&digits, &offset) ? origin_binlog_place(file, offset) : 0;
}

/* A member's text, or null if it is absent. */
static struct json json_of_member(const struct json_value *value)
{
    if (value->kind == JSON_STRING)
        return json_of(slice_of_string("\"\""));
    return json_of(value->kind == JSON_NONE ? slice_of_string("null") : value->text);
}

int maxwell_read(struct decoder *decoder, struct slice key, struct slice value, struct event *event,
                 struct error *err)
{
    (void)key;
    struct members members = {0};
    event->dialect = DIALECT_MAXWELL;
    int found = read_members(decoder, value, &members, event, err);
    if (found <= 0 || read_maxwell_op(&members.type, event, err) != 0)
        return found == 0 ? 0 : -1;
    if (event->op == EVENT_NOTHING)
        return 0;
    struct origin *origin = &event->origin;
    origin->time_ms = (int64_t)(origin_number(&members.seconds) & UINT32_MAX) * 1000;
    origin->position.major = read_position(&members.position);
    origin->snapshot = event->op == EVENT_READ ? SNAPSHOT_ROW : SNAPSHOT_NO;
    origin->transaction_number = origin_number(&members.xid);
    if (origin->transaction_number) {
        int64_t offset = (int64_t)(origin_number(&members.xoffset) & INT32_MAX);
        event->transaction =
            (struct event_transaction){members.xid.text, members.xoffset.kind == JSON_NUMBER ? offset + 1 : 0,
                                       .last = is_true(&members.commit)};
    }
    struct json data = json_of_member(&members.data), old = json_of_member(&members.old);
    return read_row(decoder, &data, &old, event, err);
}

static int read_canal_rows(struct decoder *decoder, const struct members *members, struct event *first,
                           struct error *err)
{
    struct json data = json_of_member(&members->data), old = json_of_member(&members->old);
    if (!json_enter(&data, JSON_ARRAY))
        return error_set(err, "22P02", NULL, "the event's \"data\" is not an array");
    bool has_old = first->op == EVENT_UPDATE && json_enter(&old, JSON_ARRAY);
    const struct event common = *first;
    struct event *last = NULL;
    for (size_t count = 0; json_next_element(&data); count++) {
        if (count == CANAL_MAX_ROWS)
            return error_set(err, "54000", NULL, "the event has more than %d rows", CANAL_MAX_ROWS);
        struct event *event = last ? arena_copy(&decoder->arena, &common, sizeof common) : first;
        if (!event)
            return error_no_memory(err);
        if (has_old && !json_next_element(&old))
            return error_set(err, "22P02", NULL, "the event has fewer rows in \"old\" than in \"data\"");
        if (read_row(decoder, &data, has_old ? &old : NULL, event, err) != 0)
            return -1;
        if (last)
            last->next = event;
        last = event;
    }
    if (!last)
        first->op = EVENT_NOTHING;
    return 0;
}

int canal_read(struct decoder *decoder, struct slice key, struct slice value, struct event *event,
               struct error *err)
{
    (void)key;
    struct members members = {0};
    event->dialect = DIALECT_CANAL;
    int found = read_members(decoder, value, &members, event, err);
    if (found <= 0)
        return found;
    const struct json_value *type = &members.type;
    event->origin.time_ms = (int64_t)(origin_number(&members.milliseconds) & INT64_MAX);
    event->op = json_is(type, "INSERT")     ? EVENT_CREATE
                : json_is(type, "UPDATE")   ? EVENT_UPDATE
                : json_is(type, "DELETE")   ? EVENT_DELETE
                : json_is(type, "INIT")     ? EVENT_READ
                : json_is(type, "TRUNCATE") ? EVENT_TRUNCATE
                                            : EVENT_NOTHING;
    if (event->op != EVENT_NOTHING && event->op != EVENT_TRUNCATE)
        return read_canal_rows(decoder, &members, event, err);
    if (event->op == EVENT_TRUNCATE || is_true(&members.is_ddl) || json_is(type, "QUERY") ||
        json_is(type, "TIDB_WATERMARK"))
        return 0;
    return error_set(err, "22P02", "Check the table's format.", "the event's \"type\" is not Canal's");
}
