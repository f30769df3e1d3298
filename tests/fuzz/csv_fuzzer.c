/* COPY's text and CSV. Where the input is cut must make no difference. */
#include "fuzzer.h"

#include "base/csv.h"

enum { MAX_FIELDS = 8 };

static int add_fields(struct csv_reader *reader, struct slice record, struct buffer *out)
{
    struct csv_field fields[MAX_FIELDS];
    size_t count;
    struct error err;
    if (csv_split(reader, record, fields, MAX_FIELDS, &count, &err) != 0)
        return -1;
    buffer_append_varint(out, count);
    for (size_t i = 0; i < count && i < MAX_FIELDS; i++)
        buffer_append_sized(out, fields[i].text);
    return 0;
}

static int read_all(struct csv_dialect dialect, struct slice text, size_t step, struct buffer *out)
{
    struct csv_reader reader = {dialect};
    struct slice record;
    struct error err;
    int status = 0;
    for (size_t at = 0; at < text.size && status == 0; at += step) {
        struct slice part = slice_of(text.data + at, text.size - at < step ? text.size - at : step);
        while ((status = csv_next_record(&reader, &part, &record, &err)) > 0 &&
               (status = add_fields(&reader, record, out)) == 0)
            continue;
    }
    if (status == 0 && (status = csv_last_record(&reader, &record, &err)) > 0)
        status = add_fields(&reader, record, out);
    csv_reader_free(&reader);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct csv_dialect dialects[] = {
        {true, '\t'}, {false, ',', '"', '"'}, {false, ';', '\'', '\\'}};
    if (size < 2)
        return 0;
    struct csv_dialect dialect = dialects[data[0] % COUNT_OF(dialects)];
    struct slice text = slice_of(data + 1, size - 1);
    struct buffer whole = {0}, cut = {0};
    int status = read_all(dialect, text, size, &whole);
    assert(read_all(dialect, text, 1 + data[0] / 32u, &cut) == status);
    assert(status != 0 || slice_equal(buffer_slice(&whole), buffer_slice(&cut)));
    buffer_free(&whole);
    buffer_free(&cut);
    return 0;
}
