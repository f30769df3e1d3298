#include "clone/row.h"

#include "types/ascii.h"

#include <ctype.h>

enum { DESCRIBED_VALUE_BYTES = 60 };

static const char plain[] = "\\\t\n\r\b\f\v", letters[] = "\\tnrbfv";

void row_append(struct buffer *row, struct slice value)
{
    if (value_is_absent(value)) {
        buffer_append(row, "\\N\t", 3);
        return;
    }
    size_t start = 0;
    for (size_t i = 0; i < value.size; i++) {
        uint8_t byte = value.data[i];
        const char *special = byte <= '\r' || byte == '\\' ? strchr(plain, byte) : NULL;
        if (!special)
            continue;
        buffer_append(row, value.data + start, i - start);
        buffer_append_byte(row, '\\');
        buffer_append(row, byte ? &letters[special - plain] : "000", byte ? 1 : 3);
        start = i + 1;
    }
    buffer_append(row, value.data + start, value.size - start);
    buffer_append_byte(row, '\t');
}

void hex_append(struct slice bytes, struct buffer *out)
{
    uint8_t *to = buffer_reserve(out, 2 * bytes.size + 1);
    for (size_t i = 0; to && i < bytes.size; i++) {
        to = ascii_put_hex(to, bytes.data[i]);
        out->size += 2;
    }
}

void row_append_bytea(struct buffer *row, struct slice bytes)
{
    buffer_append_string(row, "\\\\x");
    hex_append(bytes, row);
    buffer_append_byte(row, '\t');
}

/* PostgreSQL reads more, but 01/02/2024 would be a guess. */
static bool begins_with_year(struct slice text)
{
    size_t start = 0, digits = 0;
    while (start < text.size && text.data[start] == ' ')
        start++;
    while (start + digits < text.size && isdigit(text.data[start + digits]))
        digits++;
    return digits >= 4 || memmem(text.data, text.size, "nfinity", strlen("nfinity"));
}

static int append_checked(struct buffer *row, const struct clone_column *column, struct slice text,
                          struct arena *arena, struct error *err)
{
    if (value_is_absent(text) && column->not_null)
        return error_set(err, "23502", NULL, "the value is NULL");
    if (!value_is_absent(text) && text_check(text, err) != 0)
        return -1;
    if (value_is_absent(text) || column->type == &type_text) {
        row_append(row, text);
        return 0;
    }
    enum key_family family = column->type->family;
    if ((family == KEY_DATE || family == KEY_TIMESTAMP || family == KEY_TIMESTAMPTZ) &&
        !begins_with_year(text))
        return error_set(err, "22007", NULL, "\"%.*s\" must begin with its year, as in 2024-01-31",
                         text.size < DESCRIBED_VALUE_BYTES ? (int)text.size : 0, (const char *)text.data);
    struct value value;
    if (value_from_text(column->type, column->typmod, text, &format_default, arena, &value, err) != 0)
        return -1;
    char space[128];
    struct buffer printed = buffer_over(space, sizeof space);
    value_to_text(column->type, &value, &format_default, &printed);
    row_append(row, buffer_slice(&printed));
    row->failed = row->failed || printed.failed;
    buffer_free(&printed);
    return 0;
}

int row_append_checked(struct buffer *row, const struct clone_table *table, const struct slice *values,
                       struct error *err)
{
    struct arena arena = {0};
    size_t at = 0;
    while (at < table->column_count && append_checked(row, &table->columns[at], values[at], &arena, err) == 0)
        at++;
    arena_free(&arena);
    if (at == table->column_count)
        return 0;
    struct error cause = *err;
    return error_set(err, cause.sqlstate, error_is(&cause, "22021") ? "Text must be in UTF-8." : NULL,
                     "column \"%s\": %s", table->columns[at].name, cause.message);
}

int row_send(struct buffer *row, struct row_sink *sink, struct error *err)
{
    row->size -= row->size > 0;
    buffer_append_byte(row, '\n');
    int status = row->failed ? error_no_memory(err) : sink->put(sink, buffer_slice(row), err);
    buffer_clear(row);
    return status;
}

/* `out` has room. Only what row_append() and COPY write is known. */
static struct slice unescape(struct slice raw, struct buffer *out)
{
    size_t start = out->size;
    for (size_t i = 0; i < raw.size; i++) {
        uint8_t byte = raw.data[i];
        if (byte == '\\' && i + 1 < raw.size) {
            byte = raw.data[++i];
            const char *letter = memchr(letters, byte, sizeof letters - 1);
            i += byte == '0' ? 2 : 0;
            byte = letter ? (uint8_t)plain[letter - letters] : byte == '0' ? 0 : byte;
        }
        out->data[out->size++] = byte;
    }
    return slice_after(buffer_slice(out), start);
}

const struct slice *row_split(struct row_splitter *splitter, struct slice row, size_t count,
                              struct error *err)
{
    buffer_clear(&splitter->unescaped);
    struct slice *values = (struct slice *)buffer_reserve(&splitter->values, (count + 1) * sizeof *values);
    if (!values || !buffer_reserve(&splitter->unescaped, row.size)) {
        error_no_memory(err);
        return NULL;
    }
    const uint8_t *at = row.data, *end = row.data + row.size - 1;
    size_t found = 0;
    for (; found < count && at <= end; found++) {
        const uint8_t *tab = memchr(at, '\t', (size_t)(end - at));
        struct slice raw = slice_of(at, (size_t)((tab ? tab : end) - at));
        values[found] = !memchr(raw.data, '\\', raw.size)          ? raw
                        : slice_equal(raw, slice_of_string("\\N")) ? (struct slice){0}
                                                                   : unescape(raw, &splitter->unescaped);
        at += raw.size + 1;
    }
    if (found == count && (at > end || count == 0))
        return values;
    error_describe(err, "22P04", NULL, "a row does not have %zu values", count);
    return NULL;
}

void row_splitter_free(struct row_splitter *splitter)
{
    buffer_free(&splitter->unescaped);
    buffer_free(&splitter->values);
}

static void describe_value(struct slice value, struct buffer *out)
{
    if (value_is_absent(value)) {
        buffer_append_string(out, "NULL");
        return;
    }
    size_t size = value.size < DESCRIBED_VALUE_BYTES ? value.size : DESCRIBED_VALUE_BYTES;
    while (size < value.size && size > 0 && (value.data[size] & 0xc0) == 0x80)
        size--;
    row_append(out, slice_of(value.data, size));
    out->size -= !out->failed;
    buffer_append_string(out, size < value.size ? "..." : "");
}

void row_describe(const struct clone_table *table, const struct slice *values, struct buffer *out)
{
    const struct clone_index *key = &table->key;
    size_t count = key->column_count ? key->column_count : table->column_count;
    for (int with_values = 0; with_values < 2; with_values++) {
        buffer_append_string(out, with_values ? ")=(" : "(");
        for (size_t i = 0; i < count; i++) {
            size_t column = key->column_count ? key->columns[i].column : i;
            buffer_append_string(out, i ? ", " : "");
            describe_value(with_values ? values[column] : slice_of_string(table->columns[column].name), out);
        }
    }
    buffer_append_byte(out, ')');
}
