#include "ingest/format/origin.h"

#include <ctype.h>

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

bool origin_take_number(struct slice *text, uint64_t *number)
{
    size_t size = 0;
    uint64_t sum = 0;
    for (; size < text->size && is_digit(text->data[size]); size++)
        if (__builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, (uint64_t)(text->data[size] - '0'), &sum))
            return false;
    if (size == 0)
        return false;
    *number = sum;
    *text = slice_of(text->data + size, text->size - size);
    return true;
}

uint64_t origin_number(const struct json_value *value)
{
    struct slice text = value->text;
    uint64_t number;
    return origin_take_number(&text, &number) && text.size == 0 ? number : 0;
}

unsigned __int128 origin_sql_server_lsn(struct slice text)
{
    static const char shape[] = "xxxxxxxx:xxxxxxxx:xxxx";
    unsigned __int128 lsn = 0;
    for (size_t i = 0; text.size == sizeof shape - 1 && i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (shape[i] == ':' ? byte != ':' : !isxdigit(byte))
            return 0;
        if (byte != ':')
            lsn = lsn << 4 | (unsigned)(is_digit(byte) ? byte - '0' : (byte | 0x20) - 'a' + 10);
    }
    return lsn;
}

unsigned __int128 origin_binlog_place(struct slice file, uint64_t offset)
{
    size_t start = file.size;
    while (start > 0 && is_digit(file.data[start - 1]))
        start--;
    if (start == file.size)
        return 0;
    struct slice digits = slice_of(file.data + start, file.size - start);
    uint64_t number;
    return origin_take_number(&digits, &number) ? (unsigned __int128)number << 64 | offset : 0;
}

/* "sequence" is a string that holds an array of strings, so as written it is [\"23\",\"25\"] or [null,... */
static uint64_t first_of_sequence(struct slice text)
{
    while (text.size > 0 && !is_digit(text.data[0]) && text.data[0] != ',')
        text = slice_of(text.data + 1, text.size - 1);
    uint64_t number;
    return origin_take_number(&text, &number) ? number : 0;
}

static enum connector connector_of(const struct json_value *name)
{
    if (json_is(name, "postgresql"))
        return CONNECTOR_POSTGRESQL;
    if (json_is(name, "mysql") || json_is(name, "mariadb"))
        return CONNECTOR_MYSQL;
    return json_is(name, "sqlserver") ? CONNECTOR_SQL_SERVER : CONNECTOR_UNKNOWN;
}

/* The oldest connectors send a boolean. */
static enum snapshot_mark snapshot_of(const struct json_value *value)
{
    static const char *const words[] = {
        [SNAPSHOT_NO] = "false",
        [SNAPSHOT_ROW] = "true",
        [SNAPSHOT_FIRST] = "first",
        [SNAPSHOT_FIRST_IN_TABLE] = "first_in_data_collection",
        [SNAPSHOT_LAST_IN_TABLE] = "last_in_data_collection",
        [SNAPSHOT_LAST] = "last",
        [SNAPSHOT_INCREMENTAL] = "incremental",
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (slice_equal(value->text, slice_of_string(words[i])))
            return (enum snapshot_mark)i;
    return SNAPSHOT_NO;
}

const char *const clone_part_names[CLONE_PART_COUNT] = {"",        "row",      "opening",
                                                        "closing", "replaced", "dropped"};

enum clone_part clone_part_of(const struct json_value *name)
{
    for (int part = CLONE_ROW; part < CLONE_PART_COUNT; part++)
        if (json_is(name, clone_part_names[part]))
            return (enum clone_part)part;
    return CLONE_NONE;
}

static struct slice *name_slot(const struct json_value *member, struct origin *origin)
{
    return json_is(member, "db")       ? &origin->database
           : json_is(member, "schema") ? &origin->schema
           : json_is(member, "table")  ? &origin->table
           : json_is(member, "gtid")   ? &origin->gtid
                                       : NULL;
}

JSON_HOT_LOOP int origin_read(struct json *json, struct arena *arena, struct origin *origin,
                              struct error *err)
{
    struct slice file = {0}, *name;
    uint64_t offset = 0;
    if (!json_enter(json, JSON_OBJECT))
        return 0;
    for (struct json_value member; json_next_member(json, &member);) {
        struct json_value value = json_read(json);
        if (value.kind == JSON_NULL)
            continue;
        if (json_is(&member, "connector"))
            origin->connector = connector_of(&value);
        else if (json_is(&member, "ts_ms"))
            origin->time_ms = (int64_t)(origin_number(&value) & INT64_MAX);
        else if (json_is(&member, "snapshot"))
            origin->snapshot = snapshot_of(&value);
        else if (json_is(&member, "sequence") && value.text.size > 0 && value.text.data[0] == '[')
            origin->position.major = first_of_sequence(value.text);
        else if (json_is(&member, "txId"))
            origin->transaction_number = origin_number(&value);
        else if (json_is(&member, "lsn"))
            origin->position.minor = origin_number(&value);
        else if (json_is(&member, "ectype"))
            origin->clone_part = clone_part_of(&value);
        else if (json_is(&member, "rows"))
            origin->row_count = origin_number(&value);
        else if (json_is(&member, "file"))
            file = value.text;
        else if (json_is(&member, "pos"))
            offset = origin_number(&value);
        else if (json_is(&member, "row") || json_is(&member, "event_serial_no"))
            origin->position.row = origin_number(&value);
        else if (json_is(&member, "commit_lsn") && value.kind == JSON_STRING)
            origin->position.major = origin_sql_server_lsn(value.text);
        else if (json_is(&member, "change_lsn"))
            origin->position.minor = origin_sql_server_lsn(value.text);
        else if ((name = name_slot(&member, origin)) && json_string(&value, arena, name, err) != 0)
            return -1;
    }
    if (file.size > 0)
        origin->position.major = origin_binlog_place(file, offset);
    return 0;
}
