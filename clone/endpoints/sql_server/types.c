/* Maps types both ways, and writes their literals. The server converts every value to text, so only text is
 * read. */
#include "clone/endpoints/sql_server/parts.h"

#include <stdlib.h>

enum { MAX_SHORT_TEXT = 2000, MAX_DIGITS = 38 };

/* The styles give all of a float's digits, all four decimals of money, ISO dates, and hexadecimal bytes. */
static const struct {
    const char *name;
    const struct type *type;
    const char *after;
    int form;
    int32_t precision, scale; /* -1 for those that the catalog gives */
} known_types[] = {
    {"bit", &type_bool, ")", FETCH_BOOL},
    {"tinyint", &type_int2, ")"},
    {"smallint", &type_int2, ")"},
    {"int", &type_int4, ")"},
    {"bigint", &type_int8, ")"},
    {"real", &type_float4, ", 3)"},
    {"float", &type_float8, ", 3)"},
    {"decimal", &type_numeric, ")", .precision = -1},
    {"numeric", &type_numeric, ")", .precision = -1},
    {"money", &type_numeric, ", 2)", .precision = 19, 4},
    {"smallmoney", &type_numeric, ", 2)", .precision = 10, 4},
    {"char", &type_bpchar, ")"},
    {"nchar", &type_bpchar, ")"},
    {"varchar", &type_varchar, ")"},
    {"nvarchar", &type_varchar, ")"},
    {"text", &type_text, ")"},
    {"ntext", &type_text, ")"},
    {"uniqueidentifier", &type_uuid, ")"},
    {"date", &type_date, ", 121)"},
    {"time", &type_time, ", 121)"},
    {"smalldatetime", &type_timestamp, ", 121)"},
    {"datetime", &type_timestamp, ", 121)"},
    {"datetime2", &type_timestamp, ", 121)"},
};

int sql_server_read_type(const struct slice *described, struct clone_column *column,
                         struct fetching *fetching, struct arena *arena, struct error *err)
{
    const char *name = text_of(described[D_TYPE]), *collation = text_of(described[D_COLLATION]);
    int64_t length = strtoll(text_of(described[D_LENGTH]), NULL, 10),
            scale = strtoll(text_of(described[D_SCALE]), NULL, 10);
    size_t at = 0;
    while (at < COUNT_OF(known_types) && strcmp(known_types[at].name, name) != 0)
        at++;
    if (*collation && !strstr(collation, "_BIN") &&
        !(column->own_order = arena_string(arena, described[D_COLLATION])))
        return error_no_memory(err);
    *fetching = (struct fetching){"CONVERT(nvarchar(max), ", ")"};
    if (at < COUNT_OF(known_types)) {
        const struct type *type = known_types[at].type;
        fetching->after = known_types[at].after;
        fetching->form = known_types[at].form;
        if (known_types[at].precision < 0)
            column_set_type(column, type, strtoll(text_of(described[D_PRECISION]), NULL, 10), scale, 2);
        else if (type == &type_numeric)
            column_set_type(column, type, known_types[at].precision, known_types[at].scale, 2);
        else if (type == &type_varchar && length < 0)
            column->type = &type_text;
        else
            column_set_type(column, type, length, 0, type == &type_varchar || type == &type_bpchar);
        if (scale > 6 && (type == &type_time || type == &type_timestamp))
            column->own_type = type == &type_time ? "time(7), rounded to microseconds,"
                                                  : "datetime2(7), rounded to microseconds,";
        return 0;
    }
    if (strcmp(name, "datetimeoffset") == 0) {
        column->type = &type_timestamptz;
        column->own_type = "datetimeoffset, without its offset,";
        *fetching = (struct fetching){"CONVERT(nvarchar(max), CONVERT(datetime2, SWITCHOFFSET(",
                                      ", 0)), 121)", FETCH_UTC};
        return 0;
    }
    if (strstr(name, "binary") || strcmp(name, "image") == 0 || strcmp(name, "timestamp") == 0) {
        column->type = &type_bytea;
        *fetching = (struct fetching){"CONVERT(varchar(max), CONVERT(varbinary(max), ", "), 2)", FETCH_HEX};
        return 0;
    }
    return (column->own_type = arena_string(arena, described[D_TYPE])) ? 0 : error_no_memory(err);
}

/* A backslash before a line's end would join the lines, so a literal ends between the two. */
void sql_server_append_string(struct buffer *sql, struct slice text)
{
    size_t start = 0;
    for (size_t i = 1; i < text.size; i++) {
        if (text.data[i - 1] != '\\' || (text.data[i] != '\n' && text.data[i] != '\r'))
            continue;
        buffer_append_string(sql, start == 0 ? "CONVERT(nvarchar(max), N'') + N" : "N");
        buffer_append_quoted(sql, '\'', '\'', slice_of(text.data + start, i - start));
        buffer_append_string(sql, " + ");
        start = i;
    }
    buffer_append_byte(sql, 'N');
    buffer_append_quoted(sql, '\'', '\'', slice_after(text, start));
}

void sql_server_append_bytes(struct buffer *sql, struct slice hex)
{
    buffer_append_string(sql, "0x");
    buffer_append(sql, hex.data, hex.size);
}

bool sql_server_append_type(void *session, struct buffer *sql, const struct clone_column *column, bool in_key,
                            bool as_text, bool *is_long)
{
    static const struct {
        const struct type *type;
        const char *name;
    } names[] = {{&type_bool, "bit"},
                 {&type_int2, "smallint"},
                 {&type_int4, "int"},
                 {&type_int8, "bigint"},
                 {&type_float4, "real"},
                 {&type_float8, "float"},
                 {&type_date, "date"},
                 {&type_timestamp, "datetime2(6)"},
                 {&type_timestamptz, "datetimeoffset(6)"},
                 {&type_time, "time(6)"},
                 {&type_uuid, "uniqueidentifier"}};
    const struct type *type = as_text ? NULL : column->type;
    int32_t length =
        type == &type_varchar || type == &type_bpchar || type == &type_numeric ? column_length(column) : -1;
    int32_t scale = column_scale(column);
    (void)session;
    *is_long = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].type == type) {
            buffer_append_string(sql, names[i].name);
            return true;
        }
    if (type == &type_numeric && length > 0 && length <= MAX_DIGITS && scale >= 0 && scale <= length) {
        buffer_printf(sql, "decimal(%d,%d)", length, scale);
        return true;
    }
    bool is_short = type != &type_numeric && length > 0 && length <= MAX_SHORT_TEXT;
    *is_long = !is_short && !in_key;
    if (type == &type_bytea) {
        buffer_append_string(sql, in_key ? "varbinary(900)" : "varbinary(max)");
        return !in_key;
    }
    /* A length counts units of UTF-16, of which a character may take two. */
    if (is_short)
        buffer_printf(sql, "nvarchar(%d)", 2 * length);
    else
        buffer_append_string(sql, in_key ? "nvarchar(450)" : "nvarchar(max)");
    buffer_append_string(sql, " COLLATE Latin1_General_100_BIN2");
    return type && type->family == KEY_TEXT && (is_short || !in_key);
}
