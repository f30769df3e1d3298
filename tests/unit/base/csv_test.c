#include "base/csv.h"
#include "check.h"

static const struct csv_dialect csv = {false, ',', '"', '"'}, escaped_csv = {false, ';', '\'', '\\'},
                                text = {true, '\t'};

/* Writes a record as LINE:[field][field] and a space. */
static int show(struct csv_reader *reader, struct slice record, struct buffer *out, struct error *err)
{
    struct csv_field fields[8];
    size_t count;
    if (csv_split(reader, record, fields, COUNT_OF(fields), &count, err) != 0)
        return -1;
    buffer_printf(out, "%d:", (int)reader->line);
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "[%.*s]", (int)fields[i].text.size, fields[i].text.data);
    buffer_append_byte(out, ' ');
    return 0;
}

/* Gives the records, or the error's message alone. */
static void read_in_pieces(struct csv_dialect dialect, const char *input, size_t piece_size,
                           struct buffer *out)
{
    struct csv_reader reader = {dialect};
    struct error err;
    struct slice record;
    int status = 0;
    for (size_t at = 0, size = strlen(input); at < size && status == 0; at += piece_size) {
        struct slice piece = slice_of(input + at, size - at < piece_size ? size - at : piece_size);
        while (status == 0 && (status = csv_next_record(&reader, &piece, &record, &err)) > 0)
            status = show(&reader, record, out, &err);
    }
    if (status == 0 && (status = csv_last_record(&reader, &record, &err)) > 0)
        status = show(&reader, record, out, &err);
    if (status < 0) {
        CHECK(error_is(&err, "22P04"), input);
        buffer_clear(out);
        buffer_append_string(out, err.message);
    }
    csv_reader_free(&reader);
}

int main(void)
{
    const struct {
        struct csv_dialect dialect;
        const char *input, *expected;
    } cases[] = {
        {csv, "", ""},
        {csv, "a,b\nc,\n", "1:[a][b] 2:[c][] "},
        {csv, "a,b\r\nc,d", "1:[a][b] 2:[c][d] "},
        {csv, "a\rb\r", "1:[a] 2:[b] "},
        {csv, "\n\n", "1:[] 2:[] "},
        {csv, "\xef\xbb\xbf\"a\",b\n\xef\xbb\xbf\n", "1:[a][b] 2:[\xef\xbb\xbf] "},
        {csv, "\xef\xbb\xbf", ""},
        {csv, "\"a,\"\"b\"\"\nc\",d\ne\n", "2:[a,\"b\"\nc][d] 3:[e] "},
        {csv, "a\"b,c\"d,\\n\n", "1:[ab,cd][\\n] "},
        {csv, "\"a\r\nb\"\r\nc\r\n", "2:[a\r\nb] 3:[c] "},
        {csv, "a,\"b\n", "unterminated CSV quoted field"},
        {csv, "a\nb\r\n", "unquoted carriage return found in data"},
        {csv, "a\r\nb\n", "unquoted newline found in data"},
        {csv, "a\r\nb\rc\r\n", "unquoted carriage return found in data"},
        {escaped_csv, "'a\\'b\\\\';'\\x';\\\n", "1:[a'b\\][\\x][\\] "},
        {text, "a\\tb\t\\\\\t\\101\\x42\\q\\x\n", "1:[a\tb][\\][ABqx] "},
        {text, "a\\\tb\\\nc\t\"d\r\n", "1:[a\tb\nc][\"d] "},
        {text, "a\\\\\nb\\", "1:[a\\] 2:[b] "},
        {text, "a\\.b\n", "end-of-copy marker corrupt"},
        {text, "a\nb\rc\n", "literal carriage return found in data"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (size_t piece_size = 1; piece_size <= strlen(cases[i].input) + 1; piece_size++) {
            struct buffer out = {0};
            read_in_pieces(cases[i].dialect, cases[i].input, piece_size, &out);
            CHECK(strcmp(buffer_string(&out), cases[i].expected) == 0, cases[i].input);
            buffer_free(&out);
        }
    return 0;
}
