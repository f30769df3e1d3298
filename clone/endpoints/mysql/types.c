/* Maps types both ways, and writes their literals. A column that we make records its type in PostgreSQL in
 * its comment, and so gets it back when it is cloned again. */
#include "clone/endpoints/mysql/parts.h"

#include "types/enum.h"

#include <mysql.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_SHORT_TEXT = 255, MAX_DIGITS = 65, MAX_SCALE = 30, UNSIGNED_DIGITS = 20 };

#define TYPE_COMMENT "PostgreSQL type "

/* From enum('a','b'), where a quote is doubled and a backslash begins an escape. */
static int read_enum(const struct slice *described, struct clone_column *column, struct arena *arena,
                     struct error *err)
{
    char name[64], *text = arena_string(arena, described[D_FULL_TYPE]);
    struct slice *labels = arena_array(arena, described[D_FULL_TYPE].size, sizeof *labels);
    size_t count = 0;
    if (!text || !labels)
        return error_no_memory(err);
    for (char *at = text; (at = strchr(at, '\'')); count++) {
        char *start = ++at, *to = start;
        for (; *at && (*at != '\'' || *++at == '\''); at++) {
            bool escaped = *at == '\\' && at[1];
            at += escaped;
            *to++ = (char)(escaped && *at == 'n' ? '\n' : escaped && *at == 'r' ? '\r' : *at);
        }
        labels[count] = slice_of(start, (size_t)(to - start));
        if (labels[count].size >= sizeof name) {
            column->own_type = "enum";
            return 0;
        }
    }
    if (snprintf(name, sizeof name, "%s_%s", text_of(described[D_TABLE]), column->name) >= (int)sizeof name) {
        column->own_type = "enum";
        return 0;
    }
    return type_enum(name, labels, count, &column->type, err);
}

static void read_comment(const char *comment, struct clone_column *column, struct fetching *fetching)
{
    char name[32];
    if (strncmp(comment, TYPE_COMMENT, strlen(TYPE_COMMENT)) != 0)
        return;
    comment += strlen(TYPE_COMMENT);
    size_t size = strcspn(comment, " ");
    snprintf(name, sizeof name, "%.*s", (int)size, comment);
    const struct type *type = type_by_name(name);
    if (!type)
        return;
    column->type = type;
    column->typmod = comment[size] ? (int32_t)strtol(comment + size, NULL, 10) : NO_TYPMOD;
    column->own_type = NULL;
    if (type == &type_bool)
        fetching->form = FETCH_BOOL;
    if (type == &type_timestamptz && fetching->form == FETCH_DATE)
        fetching->form = FETCH_UTC;
}

static const struct {
    const char *name;
    const struct type *type, *unsigned_type;
    size_t modifier_count;
    int form;
} known_types[] = {
    {"tinyint", &type_int2, &type_int2},
    {"smallint", &type_int2, &type_int4},
    {"mediumint", &type_int4, &type_int4},
    {"int", &type_int4, &type_int8},
    {"bigint", &type_int8, &type_numeric},
    {"year", &type_int2},
    {"float", &type_float4},
    {"double", &type_float8},
    {"decimal", &type_numeric, NULL, 2},
    {"char", &type_bpchar, NULL, 1},
    {"varchar", &type_varchar, NULL, 1},
    {"tinytext", &type_text},
    {"text", &type_text},
    {"mediumtext", &type_text},
    {"longtext", &type_text},
    {"json", &type_jsonb},
    {"uuid", &type_uuid},
    {"time", &type_interval},
    {"date", &type_date, .form = FETCH_DATE},
    {"datetime", &type_timestamp, .form = FETCH_DATE},
    {"timestamp", &type_timestamptz, .form = FETCH_UTC},
};

int mysql_dialect_read_type(const struct slice *described, struct clone_column *column,
                            struct fetching *fetching, struct arena *arena, struct error *err)
{
    const char *name = text_of(described[D_TYPE]), *collation = text_of(described[D_COLLATION]);
    int64_t precision = strtoll(text_of(described[D_PRECISION]), NULL, 10);
    size_t at = 0;
    while (at < COUNT_OF(known_types) && strcmp(known_types[at].name, name) != 0)
        at++;
    if (*collation && !strstr(collation, "_bin") &&
        !(column->own_order = arena_string(arena, described[D_COLLATION])))
        return error_no_memory(err);
    if (strcmp(name, "enum") == 0)
        return read_enum(described, column, arena, err);
    if (at < COUNT_OF(known_types)) {
        bool is_unsigned =
            known_types[at].unsigned_type && strstr(text_of(described[D_FULL_TYPE]), "unsigned");
        const struct type *type = is_unsigned ? known_types[at].unsigned_type : known_types[at].type;
        size_t count = known_types[at].modifier_count;
        if (is_unsigned && type == &type_numeric)
            column_set_type(column, type, UNSIGNED_DIGITS, 0, 2);
        else
            column_set_type(column, type,
                            count == 1 ? strtoll(text_of(described[D_LENGTH]), NULL, 10) : precision,
                            strtoll(text_of(described[D_SCALE]), NULL, 10), count);
        fetching->form = known_types[at].form;
        /* A float is printed with too few digits, and ZEROFILL with zeros in front. */
        bool is_padded = strstr(text_of(described[D_FULL_TYPE]), "zerofill") || strcmp(name, "year") == 0;
        fetching->after = type == &type_float4 ? " + 0e0" : is_padded ? " + 0" : "";
    } else if (strcmp(name, "bit") == 0) {
        column_set_type(column, precision == 1 ? &type_bool : &type_numeric, UNSIGNED_DIGITS, 0,
                        precision == 1 ? 0 : 2);
        *fetching = (struct fetching){"", " + 0", precision == 1 ? FETCH_BOOL : FETCH_TEXT};
        column->own_type = precision == 1 ? NULL : "bit";
    } else {
        bool is_bytes = !*collation && strncmp(name, "inet", 4) != 0;
        column->type = is_bytes ? &type_bytea : &type_text;
        fetching->form = is_bytes ? FETCH_BYTES : FETCH_TEXT;
        if (!strstr(name, "blob") && !strstr(name, "binary") &&
            !(column->own_type = arena_string(arena, described[D_TYPE])))
            return error_no_memory(err);
    }
    read_comment(text_of(described[D_COMMENT]), column, fetching);
    return 0;
}

void mysql_dialect_append_string(struct buffer *sql, struct slice text)
{
    uint8_t *to = buffer_reserve(sql, 2 * text.size + 2);
    if (!to)
        return;
    *to++ = '\'';
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\'' || text.data[i] == '\\')
            *to++ = text.data[i];
        *to++ = text.data[i];
    }
    *to++ = '\'';
    sql->size = (size_t)(to - sql->data);
}

void mysql_dialect_append_bytes(struct buffer *sql, struct slice hex)
{
    buffer_append_byte(sql, 'X');
    mysql_dialect_append_string(sql, hex);
}

/* Its labels lose spaces at their ends, and the catalog cannot show all characters. */
static bool append_enum(struct buffer *sql, const struct type *type)
{
    size_t count;
    const struct slice *labels = enum_labels(type, &count);
    for (size_t i = 0; i < count; i++)
        if (labels[i].size == 0 || labels[i].data[labels[i].size - 1] == ' ' ||
            memchr(labels[i].data, 0xf0, labels[i].size))
            return false;
    for (size_t i = 0; i < count; i++) {
        buffer_append_string(sql, i ? "," : "enum(");
        mysql_dialect_append_string(sql, labels[i]);
    }
    buffer_append(sql, ")", count > 0);
    return count > 0;
}

static const char *plain_type(const struct type *type)
{
    static const struct {
        const struct type *type;
        const char *name;
    } names[] = {
        {&type_bool, "boolean"}, {&type_int2, "smallint"},         {&type_int4, "int"},
        {&type_int8, "bigint"},  {&type_float4, "float"},          {&type_float8, "double"},
        {&type_date, "date"},    {&type_timestamp, "datetime(6)"}, {&type_timestamptz, "datetime(6)"},
        {&type_time, "time(6)"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].type == type)
            return names[i].name;
    return NULL;
}

bool mysql_dialect_append_type(void *session, struct buffer *sql, const struct clone_column *column,
                               bool in_key, bool as_text, bool *is_long)
{
    const struct type *type = as_text ? &type_unknown : column->type;
    int32_t length =
        type == &type_varchar || type == &type_bpchar || type == &type_numeric ? column_length(column) : -1;
    int32_t scale = column_scale(column);
    bool is_decimal = type == &type_numeric && length > 0 && length <= MAX_DIGITS && scale >= 0 &&
                      scale <= MAX_SCALE && scale <= length;
    bool same = type != &type_timestamptz,
         has_characters = !plain_type(type) && !is_decimal && type != &type_bytea;
    *is_long = false;
    if (plain_type(type)) {
        buffer_append_string(sql, plain_type(type));
    } else if (is_decimal) {
        buffer_printf(sql, "decimal(%d,%d)", length, scale);
    } else if (type == &type_bytea) {
        buffer_append_string(sql, in_key ? "varbinary(255)" : "longblob");
        *is_long = same = !in_key;
    } else if (type == &type_uuid) {
        buffer_append_string(sql, "char(36)");
        same = false;
    } else if (type != &type_numeric && length > 0 && length <= MAX_SHORT_TEXT) {
        buffer_printf(sql, "%s(%d)", type == &type_bpchar ? "char" : "varchar", length);
    } else if (type->family != KEY_ENUM || !append_enum(sql, type)) {
        buffer_append_string(sql, in_key ? "varchar(255)" : "longtext");
        *is_long = !in_key;
        same = !in_key && !as_text && type->family == KEY_TEXT;
    }
    /* Equal texts are the same bytes, spaces at the end included, as in PostgreSQL. */
    bool pads =
        type == &type_bpchar || (!mariadb_connection(session) && mysql_get_server_version(session) < 80017);
    if (has_characters)
        buffer_printf(sql, " CHARACTER SET utf8mb4 COLLATE utf8mb4_%sbin",
                      pads                          ? ""
                      : mariadb_connection(session) ? "nopad_"
                                                    : "0900_");
    if (column->type->oid < FIRST_USER_OID)
        buffer_printf(sql, " COMMENT '" TYPE_COMMENT "%s %d'", column->type->name, column->typmod);
    return same;
}
