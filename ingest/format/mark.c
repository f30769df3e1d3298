#include "ingest/format/mark.h"

/* Cuts "txId:LSN" down to "txId", which is all that connectors before 2.0 send. */
static bool split_postgresql_id(struct slice *id, uint64_t *lsn)
{
    struct slice rest = *id;
    uint64_t number;
    *lsn = 0;
    if (!origin_take_number(&rest, &number))
        return false;
    size_t size = id->size - rest.size;
    if (rest.size > 0 &&
        !(slice_take_prefix(&rest, slice_of_string(":")) && origin_take_number(&rest, lsn) && rest.size == 0))
        return false;
    id->size = size;
    return true;
}

/* "file=mysql-bin.000003,pos=157", "3e11fa47-71ca-11e1-9e33-c80aa9429562:23" or "0-1-23". */
static void read_mysql_id(struct mark *mark)
{
    struct slice id = mark->id;
    size_t start = id.size;
    while (start > 0 && id.data[start - 1] >= '0' && id.data[start - 1] <= '9')
        start--;
    struct slice digits = slice_after(id, start);
    uint64_t number;
    if (start == 0 || !origin_take_number(&digits, &number))
        return;
    const size_t label_size = strlen(",pos=");
    if (start > label_size && memcmp(id.data + start - label_size, ",pos=", label_size) == 0) {
        mark->connector = CONNECTOR_MYSQL;
        mark->position = origin_binlog_place(slice_of(id.data, start - label_size), number);
    } else if (memchr(id.data, '-', start) && (id.data[start - 1] == ':' || id.data[start - 1] == '-')) {
        mark->connector = CONNECTOR_MYSQL;
        mark->is_gtid = true;
        mark->position = number;
    }
}

static int read_id(const struct json_value *value, struct arena *arena, struct slice *id, struct error *err)
{
    if (value->kind != JSON_STRING || value->text.size == 0)
        return error_set(err, "22P02", NULL, "the transaction has no \"id\"");
    if (value->text.size > TRANSACTION_ID_MAX_BYTES)
        return error_set(err, "54000", NULL, "the transaction's id is longer than %d bytes",
                         TRANSACTION_ID_MAX_BYTES);
    return json_string(value, arena, id, err);
}

static int64_t count_of(const struct json_value *value)
{
    return (int64_t)(origin_number(value) & INT64_MAX);
}

JSON_HOT_LOOP int mark_read_place(struct json *json, struct arena *arena, struct event_transaction *place,
                                  struct error *err)
{
    if (!json_enter(json, JSON_OBJECT))
        return 0;
    struct json_value id = {0};
    for (struct json_value name; json_next_member(json, &name);) {
        struct json_value value = json_read(json);
        if (json_is(&name, "id"))
            id = value;
        else if (json_is(&name, "total_order"))
            place->total_order = count_of(&value);
        else if (json_is(&name, "data_collection_order"))
            place->collection_order = count_of(&value);
    }
    if (json->problem)
        return 0;
    if (read_id(&id, arena, &place->id, err) != 0)
        return -1;
    uint64_t lsn;
    split_postgresql_id(&place->id, &lsn);
    return 0;
}

static int read_collection(struct json *json, struct arena *arena, struct collection_count *collection,
                           struct error *err)
{
    struct json_value name, table = {0}, count = {0};
    for (bool entered = json_enter(json, JSON_OBJECT); entered && json_next_member(json, &name);) {
        struct json_value value = json_read(json);
        if (json_is(&name, "data_collection"))
            table = value;
        else if (json_is(&name, "event_count"))
            count = value;
    }
    if (table.kind != JSON_STRING || (count.kind != JSON_NUMBER && count.kind != JSON_STRING))
        return error_set(err, "22P02", NULL, "an item of \"data_collections\" lacks its name or its count");
    collection->event_count = count_of(&count);
    return json_string(&table, arena, &collection->name, err);
}

static int read_collections(struct slice array, struct arena *arena, struct mark *mark, struct error *err)
{
    struct json json = json_of(array);
    size_t count = 0;
    for (json_enter(&json, JSON_ARRAY); json_next_element(&json); count++)
        json_read(&json);
    if (count > MARK_MAX_COLLECTIONS)
        return error_set(err, "54000", NULL, "the transaction has more than %d tables", MARK_MAX_COLLECTIONS);
    struct collection_count *collections = arena_array(arena, count, sizeof *collections);
    if (!collections)
        return error_no_memory(err);
    mark->collections = collections;
    json = json_of(array);
    for (json_enter(&json, JSON_ARRAY); json_next_element(&json); mark->collection_count++)
        if (read_collection(&json, arena, &collections[mark->collection_count], err) != 0)
            return -1;
    return 0;
}

struct members {
    struct json_value status, id, time, event_count, collections;
    bool null_payload, has_op;
};

static void read_members(struct json *json, struct members *members)
{
    members->null_payload = json_peek(json) == JSON_NULL;
    if (!json_enter(json, JSON_OBJECT))
        return;
    for (struct json_value name; json_next_member(json, &name);) {
        if (json->depth == 1 && json_is(&name, "payload")) {
            read_members(json, members);
            continue;
        }
        struct json_value value = json_read(json);
        if (json_is(&name, "status"))
            members->status = value;
        else if (json_is(&name, "id"))
            members->id = value;
        else if (json_is(&name, "ts_ms"))
            members->time = value;
        else if (json_is(&name, "event_count"))
            members->event_count = value;
        else if (json_is(&name, "data_collections"))
            members->collections = value;
        else if (json_is(&name, "op"))
            members->has_op = true;
    }
}

static void read_position(struct mark *mark)
{
    uint64_t lsn;
    if (split_postgresql_id(&mark->id, &lsn)) {
        mark->connector = CONNECTOR_POSTGRESQL;
        mark->position = lsn;
        return;
    }
    mark->position = origin_sql_server_lsn(mark->id);
    if (mark->position)
        mark->connector = CONNECTOR_SQL_SERVER;
    else
        read_mysql_id(mark);
}

int mark_read(struct slice text, struct arena *arena, struct mark *mark, struct error *err)
{
    struct json json = json_of(text);
    struct members members = {0};
    *mark = (struct mark){0};
    if (text.size == 0)
        return 0;
    read_members(&json, &members);
    if (json_finish(&json, err) != 0)
        return -1;
    if (members.null_payload)
        return 0;
    mark->time_ms = count_of(&members.time);
    if (members.status.kind == JSON_NONE && !members.has_op && members.time.kind == JSON_NUMBER) {
        mark->kind = MARK_HEARTBEAT;
        return 0;
    }
    if (!json_is(&members.status, "BEGIN") && !json_is(&members.status, "END"))
        return error_set(err, "22P02", "Check the name of the transaction topic.",
                         "the message is not a BEGIN, an END or a heartbeat");
    mark->kind = json_is(&members.status, "END") ? MARK_END : MARK_BEGIN;
    if (read_id(&members.id, arena, &mark->id, err) != 0)
        return -1;
    read_position(mark);
    if (mark->kind == MARK_BEGIN)
        return 0;
    mark->event_count = count_of(&members.event_count);
    if (members.collections.kind == JSON_ARRAY)
        return read_collections(members.collections.text, arena, mark, err);
    return mark->event_count == 0
               ? 0
               : error_set(err, "22P02", NULL, "the END counts events but has no \"data_collections\"");
}

static bool take_part(struct slice *name, struct slice part)
{
    struct slice rest = *name;
    if (part.size == 0 || !slice_take_prefix(&rest, part) || !slice_take_prefix(&rest, slice_of_string(".")))
        return false;
    *name = rest;
    return true;
}

bool mark_collection_is(struct slice name, const struct origin *origin)
{
    struct slice short_name = name;
    if (take_part(&short_name, origin->schema) && slice_equal(short_name, origin->table))
        return true;
    return take_part(&name, origin->database) &&
           (origin->schema.size == 0 || take_part(&name, origin->schema)) && slice_equal(name, origin->table);
}
