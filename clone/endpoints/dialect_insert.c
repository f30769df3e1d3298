/* Writes rows, many to an INSERT, and notes each column with a value that its type cannot hold. */
#include "clone/endpoints/dialect.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { INSERT_BYTES = 512 << 10 };

/* The value is followed by a byte that is no part of a number. */
static bool fits(const struct clone_column *column, struct slice text)
{
    enum key_family family = column->type->family;
    if (family == KEY_FLOAT) {
        double number = strtod((const char *)text.data, NULL);
        bool single = column->type == &type_float4;
        return number == 0 ? !signbit(number)
                           : fabs(number) <= (single ? FLT_MAX : DBL_MAX) &&
                                 fabs(number) >= (single ? FLT_MIN : DBL_MIN);
    }
    if (family == KEY_NUMERIC)
        return column->typmod == NO_TYPMOD || isdigit(text.data[text.size - 1]);
    if (family == KEY_TIME)
        return memcmp(text.data, "24", 2) != 0;
    if (family == KEY_DATE || family == KEY_TIMESTAMP || family == KEY_TIMESTAMPTZ)
        return text.size >= 10 && text.data[4] == '-' && isdigit(text.data[text.size - 1]);
    return true;
}

struct insert_writer {
    struct row_writer base;
    struct dialect_endpoint *endpoint;
    void *session;
    const struct table_load *load;
    struct row_splitter splitter;
    struct buffer sql, starts; /* where each row's values begin, as a size_t */
    size_t head_size;
    uint64_t sent_count;
};

/* A statement that fails leaves no row behind, so its rows can be tried one by one. */
static void find_failed_row(struct insert_writer *writer, struct error *err)
{
    const size_t *starts = (const size_t *)writer->starts.data;
    size_t count = writer->starts.size / sizeof *starts;
    struct buffer sql = {0};
    struct error cause;
    for (size_t i = 0; i < count && !writer->base.failed_row; i++) {
        buffer_clear(&sql);
        buffer_append(&sql, writer->sql.data, writer->head_size);
        buffer_append(&sql, writer->sql.data + starts[i],
                      (i + 1 < count ? starts[i + 1] - 1 : writer->sql.size) - starts[i]);
        buffer_string(&sql);
        if (!sql.failed &&
            writer->endpoint->dialect->run(writer->session, buffer_slice(&sql), NULL, &cause) != 0) {
            writer->base.failed_row = writer->sent_count + i + 1;
            *err = cause;
        }
    }
    buffer_free(&sql);
}

static int send_rows(struct row_writer *base, struct error *err)
{
    struct insert_writer *writer = (struct insert_writer *)base;
    buffer_string(&writer->sql);
    if (writer->sql.failed || writer->starts.failed)
        return error_no_memory(err);
    if (writer->starts.size > 0 && !((const struct dialect_load *)writer->load->own)->has_misfit &&
        writer->endpoint->dialect->run(writer->session, buffer_slice(&writer->sql), NULL, err) != 0) {
        if (err->sqlstate[0] == '2')
            find_failed_row(writer, err);
        return -1;
    }
    writer->sent_count += writer->starts.size / sizeof(size_t);
    writer->starts.size = 0;
    writer->sql.size = writer->head_size;
    return 0;
}

static void append_value(struct insert_writer *writer, size_t at, struct slice text)
{
    const struct dialect *dialect = writer->endpoint->dialect;
    const struct clone_column *column = &writer->load->table->columns[at];
    struct dialect_load *own = writer->load->own;
    enum key_family family = own->columns[at].as_text ? KEY_TEXT : column->type->family;
    if (value_is_absent(text))
        buffer_append_string(&writer->sql, "NULL");
    else if (family != KEY_TEXT && !fits(column, text))
        own->has_misfit = own->columns[at].has_misfit = true;
    else if (family == KEY_BOOL)
        buffer_append_byte(&writer->sql, text.data[0] == 't' ? '1' : '0');
    else if (family == KEY_BYTEA)
        dialect->append_bytes(&writer->sql, slice_after(text, 2));
    else
        dialect->append_string(
            &writer->sql, slice_of(text.data, text.size - (family == KEY_TIMESTAMPTZ ? strlen("+00") : 0)));
}

static int put_row(struct row_sink *sink, struct slice row, struct error *err)
{
    struct insert_writer *writer = (struct insert_writer *)sink;
    size_t count = writer->load->table->column_count;
    const struct slice *values = row_split(&writer->splitter, row, count, err);
    if (!values)
        return -1;
    buffer_append(&writer->sql, ",", writer->starts.size > 0);
    buffer_append(&writer->starts, &writer->sql.size, sizeof writer->sql.size);
    for (size_t i = 0; i < count; i++) {
        buffer_append_byte(&writer->sql, i ? ',' : '(');
        append_value(writer, i, values[i]);
    }
    buffer_append_byte(&writer->sql, ')');
    bool is_full = writer->sql.size >= INSERT_BYTES || writer->sql.failed ||
                   writer->starts.size / sizeof(size_t) >= writer->endpoint->dialect->max_insert_rows;
    return is_full ? send_rows(&writer->base, err) : 0;
}

static void free_writer(struct row_writer *base)
{
    struct insert_writer *writer = (struct insert_writer *)base;
    row_splitter_free(&writer->splitter);
    buffer_free(&writer->sql);
    buffer_free(&writer->starts);
    free(writer);
}

struct row_writer *dialect_write_part(struct endpoint *base, size_t worker, struct table_load *load,
                                      const struct table_part *part, struct error *err)
{
    struct dialect_endpoint *endpoint = (struct dialect_endpoint *)base;
    void *session = dialect_session(endpoint, worker, err);
    struct insert_writer *writer = session ? malloc(sizeof *writer) : NULL;
    (void)part;
    if (!writer) {
        if (session)
            error_no_memory(err);
        return NULL;
    }
    *writer =
        (struct insert_writer){{{put_row}, .end = send_rows, .free = free_writer}, endpoint, session, load};
    dialect_append_table(endpoint, &writer->sql, "INSERT INTO ", load->schema,
                         load_staged_name(load, "new").text);
    buffer_append_string(&writer->sql, " VALUES ");
    writer->head_size = writer->sql.size;
    return &writer->base;
}
