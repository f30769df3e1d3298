#include "base/csv.h"

#include <ctype.h>

void csv_reader_free(struct csv_reader *reader)
{
    buffer_free(&reader->partial);
    buffer_free(&reader->unescaped);
}

/* The place of the first CR or LF that is not data, or the size of `input`. */
static size_t find_line_end(struct csv_reader *reader, struct slice input)
{
    const struct csv_dialect *dialect = &reader->dialect;
    const uint8_t opener = dialect->backslashes ? '\\' : dialect->quote;
    for (size_t i = 0; i < input.size; i++) {
        if (!reader->after_escape && !reader->in_quotes) {
            while (i < input.size && input.data[i] != opener && input.data[i] != '\n' &&
                   input.data[i] != '\r')
                i++;
            if (i == input.size || input.data[i] != opener)
                return i;
            reader->after_escape = dialect->backslashes;
            reader->in_quotes = !dialect->backslashes;
            continue;
        }
        uint8_t byte = input.data[i];
        reader->line += reader->in_quotes && byte == (reader->line_end == CSV_END_CR ? '\r' : '\n');
        if (reader->after_escape)
            reader->after_escape = false;
        else if (byte == dialect->quote)
            reader->in_quotes = false;
        else
            reader->after_escape = byte == dialect->escape;
    }
    return input.size;
}

static int refuse_line_end(const struct csv_reader *reader, bool newline, struct error *err)
{
    bool text = reader->dialect.backslashes;
    return error_set(err, "22P04",
                     text ? "End all lines alike, and write \\n and \\r within values."
                          : "End all lines alike, and quote values that hold line ends.",
                     "%s %s found in data", text ? "literal" : "unquoted",
                     newline ? "newline" : "carriage return");
}

static int accept_line_end(struct csv_reader *reader, enum csv_line_end line_end, struct error *err)
{
    if (reader->line_end != CSV_END_UNKNOWN && reader->line_end != line_end)
        return refuse_line_end(reader, line_end == CSV_END_LF, err);
    reader->line_end = line_end;
    return 0;
}

static void drop_front(struct slice *input, size_t size)
{
    *input = slice_after(*input, size);
}

/* Only the byte after a CR tells which kind of line end it was. */
static int settle_cr(struct csv_reader *reader, struct slice *input, struct error *err)
{
    bool pair = input->data[0] == '\n';
    reader->after_cr = false;
    drop_front(input, pair);
    return accept_line_end(reader, pair ? CSV_END_CRLF : CSV_END_CR, err);
}

static int finish_record(struct csv_reader *reader, struct slice *record)
{
    if (reader->line_end == CSV_END_UNKNOWN)
        *record = slice_without_bom(*record);
    reader->in_record = false;
    return 1;
}

int csv_next_record(struct csv_reader *reader, struct slice *input, struct slice *record, struct error *err)
{
    if (input->size && reader->after_cr && settle_cr(reader, input, err) != 0)
        return -1;
    if (!input->size)
        return 0;
    if (!reader->in_record) {
        reader->in_record = true;
        reader->line++;
        buffer_clear(&reader->partial);
    }

    *record = slice_of(input->data, find_line_end(reader, *input));
    drop_front(input, record->size);
    if (reader->partial.size + record->size > CSV_MAX_RECORD_BYTES)
        return error_set(err, "54000", reader->in_quotes ? "A quote may be left open." : NULL,
                         "line is longer than %d bytes", CSV_MAX_RECORD_BYTES);
    if (reader->partial.size || !input->size) {
        buffer_append(&reader->partial, record->data, record->size);
        if (reader->partial.failed)
            return error_no_memory(err);
        *record = buffer_slice(&reader->partial);
    }
    if (!input->size)
        return 0;

    finish_record(reader, record);
    reader->after_cr = input->data[0] == '\r';
    drop_front(input, 1);
    if (reader->after_cr)
        return reader->line_end == CSV_END_LF ? refuse_line_end(reader, false, err) : 1;
    return accept_line_end(reader, CSV_END_LF, err) == 0 ? 1 : -1;
}

int csv_last_record(struct csv_reader *reader, struct slice *record, struct error *err)
{
    if (reader->after_cr)
        return accept_line_end(reader, CSV_END_CR, err);
    if (!reader->in_record)
        return 0;
    *record = buffer_slice(&reader->partial);
    finish_record(reader, record);
    return record->size > 0;
}

static int digit_value(uint8_t byte, int base)
{
    int value = isdigit(byte) ? byte - '0' : isxdigit(byte) ? (byte | 0x20) - 'a' + 10 : base;
    return value < base ? value : -1;
}

static uint8_t read_digits(const uint8_t **at, const uint8_t *end, int base, int most)
{
    int number = 0;
    for (; most > 0 && *at < end && digit_value(**at, base) >= 0; most--)
        number = number * base + digit_value(*(*at)++, base);
    return (uint8_t)number;
}

/* `*at` follows a backslash, and is not the end. */
static uint8_t read_escape(const uint8_t **at, const uint8_t *end)
{
    static const char letters[] = "bfnrtv", meanings[] = "\b\f\n\r\t\v";
    if (digit_value(**at, 8) >= 0)
        return read_digits(at, end, 8, 3);
    uint8_t byte = *(*at)++;
    if (byte == 'x' && *at < end && isxdigit(**at))
        return read_digits(at, end, 16, 2);
    const char *letter = memchr(letters, byte, sizeof letters - 1);
    return letter ? (uint8_t)meanings[letter - letters] : byte;
}

/* The two readers below copy the meaning of the field at `at` to the end of `out`, which has room. They
 * return the end of the field, or NULL. */
static const uint8_t *unescape_field(const struct csv_dialect *dialect, const uint8_t *at, const uint8_t *end,
                                     struct buffer *out, struct error *err)
{
    while (at < end && *at != dialect->delimiter) {
        uint8_t byte = *at++;
        if (byte == '\\') {
            if (at == end)
                return at - 1;
            if (*at == '.') {
                error_describe(err, "22P04", "Write \\. on a line of its own.", "end-of-copy marker corrupt");
                return NULL;
            }
            byte = read_escape(&at, end);
        }
        out->data[out->size++] = byte;
    }
    return at;
}

static const uint8_t *unquote_field(const struct csv_dialect *dialect, const uint8_t *at, const uint8_t *end,
                                    struct buffer *out, struct error *err)
{
    bool in_quotes = false;
    while (at < end && (in_quotes || *at != dialect->delimiter)) {
        uint8_t byte = *at++;
        if (in_quotes && byte == dialect->escape && at < end &&
            (*at == dialect->escape || *at == dialect->quote))
            out->data[out->size++] = *at++;
        else if (byte == dialect->quote)
            in_quotes = !in_quotes;
        else
            out->data[out->size++] = byte;
    }
    if (!in_quotes)
        return at;
    error_describe(err, "22P04", NULL, "unterminated CSV quoted field");
    return NULL;
}

int csv_split(struct csv_reader *reader, struct slice record, struct csv_field *fields, size_t capacity,
              size_t *count, struct error *err)
{
    const struct csv_dialect dialect = reader->dialect;
    const uint8_t opener = dialect.backslashes ? '\\' : dialect.quote;
    struct buffer *out = &reader->unescaped;
    buffer_clear(out);
    if (!buffer_reserve(out, record.size + 1)) /* So that earlier fields never move. */
        return error_no_memory(err);

    *count = 0;
    for (const uint8_t *at = record.data, *end = at + record.size;; at++) {
        const uint8_t *first = at;
        while (at < end && *at != dialect.delimiter && *at != opener)
            at++;
        struct slice text = slice_of(first, (size_t)(at - first));
        if (at < end && *at == opener) {
            size_t before = out->size;
            at = (dialect.backslashes ? unescape_field : unquote_field)(&dialect, first, end, out, err);
            if (!at)
                return -1;
            text = slice_after(buffer_slice(out), before);
        }
        if (*count < capacity)
            fields[*count] = (struct csv_field){text, slice_of(first, (size_t)(at - first))};
        ++*count;
        if (at == end || *at != dialect.delimiter) /* A backslash that ends the input means nothing. */
            return 0;
    }
}
