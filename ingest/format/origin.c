#include "ingest/format/origin.h"

#include "types/ascii.h"

bool origin_take_number(struct slice *text, uint64_t *number)
{
    size_t size = 0;
    uint64_t sum = 0;
    for (; size < text->size && ascii_is_digit(text->data[size]); size++)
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
        if (shape[i] == ':' ? byte != ':' : ascii_hex_value(byte) < 0)
            return 0;
        if (byte != ':')
            lsn = lsn << 4 | (unsigned)ascii_hex_value(byte);
    }
    return lsn;
}

unsigned __int128 origin_binlog_place(struct slice file, uint64_t offset)
{
    size_t start = file.size;
    while (start > 0 && ascii_is_digit(file.data[start - 1]))
        start--;
    if (start == file.size)
        return 0;
    struct slice digits = slice_after(file, start);
    uint64_t number;
    return origin_take_number(&digits, &number) ? (unsigned __int128)number << 64 | offset : 0;
}

/* "sequence" is a string that holds an array of strings, so as written it is [\"23\",\"25\"] or [null,... */
static uint64_t first_of_sequence(struct slice text)
{
    while (text.size > 0 && !ascii_is_digit(text.data[0]) && text.data[0] != ',')
        text = slice_after(text, 1);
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

enum member {
    MEMBER_CONNECTOR,
    MEMBER_TIME,
    MEMBER_SNAPSHOT,
    MEMBER_SEQUENCE,
    MEMBER_TRANSACTION,
    MEMBER_LSN,
    MEMBER_CLONE_PART,
    MEMBER_ROW_COUNT,
    MEMBER_FILE,
    MEMBER_OFFSET,
    MEMBER_ROW,
    MEMBER_SERIAL,
    MEMBER_COMMIT_LSN,
    MEMBER_CHANGE_LSN,
    MEMBER_DATABASE,
    MEMBER_SCHEMA,
    MEMBER_TABLE,
    MEMBER_GTID,
    MEMBER_OTHER
};

static enum member member_named(const struct json_value *name)
{
    static const char *const names[MEMBER_OTHER] = {
        "connector",  "ts_ms",      "snapshot", "sequence", "txId",  "lsn",
        "ectype",     "rows",       "file",     "pos",      "row",   "event_serial_no",
        "commit_lsn", "change_lsn", "db",       "schema",   "table", "gtid"};
#pragma GCC unroll 32
    for (int member = 0; member < MEMBER_OTHER; member++)
        if (json_is(name, names[member]))
            return (enum member)member;
    return MEMBER_OTHER;
}

struct reading_origin {
    struct origin *origin;
    struct slice file;
    uint64_t offset;
    struct arena *arena;
    struct error *err;
};

static int take_member(struct reading_origin *reading, enum member member, const struct json_value *value)
{
    struct origin *origin = reading->origin;
    switch (member) {
    case MEMBER_CONNECTOR:
        origin->connector = connector_of(value);
        return 0;
    case MEMBER_TIME:
        origin->time_ms = (int64_t)(origin_number(value) & INT64_MAX);
        return 0;
    case MEMBER_SNAPSHOT:
        origin->snapshot = snapshot_of(value);
        return 0;
    case MEMBER_SEQUENCE:
        if (value->text.size > 0 && value->text.data[0] == '[')
            origin->position.major = first_of_sequence(value->text);
        return 0;
    case MEMBER_TRANSACTION:
        origin->transaction_number = origin_number(value);
        return 0;
    case MEMBER_LSN:
        origin->position.minor = origin_number(value);
        return 0;
    case MEMBER_CLONE_PART:
        origin->clone_part = clone_part_of(value);
        return 0;
    case MEMBER_ROW_COUNT:
        origin->row_count = origin_number(value);
        return 0;
    case MEMBER_FILE:
        reading->file = value->text;
        return 0;
    case MEMBER_OFFSET:
        reading->offset = origin_number(value);
        return 0;
    case MEMBER_ROW:
    case MEMBER_SERIAL:
        origin->position.row = origin_number(value);
        return 0;
    case MEMBER_COMMIT_LSN:
        if (value->kind == JSON_STRING)
            origin->position.major = origin_sql_server_lsn(value->text);
        return 0;
    case MEMBER_CHANGE_LSN:
        origin->position.minor = origin_sql_server_lsn(value->text);
        return 0;
    case MEMBER_DATABASE:
        return json_string(value, reading->arena, &origin->database, reading->err);
    case MEMBER_SCHEMA:
        return json_string(value, reading->arena, &origin->schema, reading->err);
    case MEMBER_TABLE:
        return json_string(value, reading->arena, &origin->table, reading->err);
    case MEMBER_GTID:
        return json_string(value, reading->arena, &origin->gtid, reading->err);
    default:
        return 0;
    }
}

static int take_known_members(struct reading_origin *reading, const struct origin_memory *memory,
                              const uint8_t *block)
{
    for (const struct known_member *known = memory->members; known < memory->members + memory->member_count;
         known++) {
        struct json_value value = {slice_of(block + known->start, known->size), known->kind, known->escaped};
        if (take_member(reading, known->member, &value) != 0)
            return -1;
    }
    return 0;
}

/* Learning costs more than parsing, so blocks that keep changing their shape are seldom learned. */
JSON_HOT_LOOP static int parse_members(struct reading_origin *reading, struct origin_memory *memory,
                                       struct json *json)
{
    enum { MISSES_A_LESSON = 16 };
    bool learns = memory->miss_count++ % MISSES_A_LESSON == 0 && json_pattern_learn(&memory->pattern, json);
    if (!json_enter(json, JSON_OBJECT))
        return 0;
    const uint8_t *block = json->at - 1;
    if (learns)
        memory->member_count = 0;
    for (struct json_value name; json_next_member(json, &name);) {
        struct json_value value = json_read(json);
        enum member member = value.kind == JSON_NULL ? MEMBER_OTHER : member_named(&name);
        if (member == MEMBER_OTHER)
            continue;
        int status = take_member(reading, member, &value);
        if (status != 0 || (learns && memory->member_count == COUNT_OF(memory->members)))
            memory->pattern.size = 0;
        else if (learns)
            memory->members[memory->member_count++] =
                (struct known_member){(uint16_t)(value.text.data - block), (uint16_t)value.text.size, member,
                                      value.kind, value.escaped};
        if (status != 0)
            return -1;
    }
    return 0;
}

int origin_read(struct origin_memory *memory, struct json *json, struct arena *arena, struct origin *origin,
                struct error *err)
{
    struct reading_origin reading = {origin, .arena = arena, .err = err};
    const uint8_t *block = json_pattern_skip(&memory->pattern, json);
    if (block)
        memory->miss_count = 0;
    if ((block ? take_known_members(&reading, memory, block) : parse_members(&reading, memory, json)) != 0)
        return -1;
    if (reading.file.size > 0)
        origin->position.major = origin_binlog_place(reading.file, reading.offset);
    return 0;
}
