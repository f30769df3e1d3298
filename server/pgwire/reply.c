#include "server/pgwire/reply.h"

#include "sql/command/copy_out.h"

enum { LENGTH_BYTES = 4 };

size_t reply_begin(struct buffer *out, char type)
{
    const char header[1 + LENGTH_BYTES] = {type};
    buffer_append(out, header, sizeof header);
    return out->size - LENGTH_BYTES;
}

void reply_end(struct buffer *out, size_t start)
{
    if (!out->failed)
        store_be32(out->data + start, (uint32_t)(out->size - start));
}

void reply_string(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text) + 1);
}

void reply_bare(struct buffer *out, enum bare_reply type)
{
    const uint8_t message[] = {type, 0, 0, 0, LENGTH_BYTES};
    buffer_append(out, message, sizeof message);
}

void reply_welcome(struct buffer *out, int32_t pid, uint32_t secret)
{
    size_t start = reply_begin(out, 'R');
    buffer_append_be32(out, 0);
    reply_end(out, start);

    start = reply_begin(out, 'K');
    buffer_append_be32(out, (uint32_t)pid);
    buffer_append_be32(out, secret);
    reply_end(out, start);
}

void reply_parameter_status(struct buffer *out, const char *name, const char *value)
{
    size_t start = reply_begin(out, 'S');
    reply_string(out, name);
    reply_string(out, value);
    reply_end(out, start);
}

void reply_ready(struct buffer *out, enum session_state state)
{
    const uint8_t message[] = {'Z', 0, 0, 0, LENGTH_BYTES + 1, state};
    buffer_append(out, message, sizeof message);
}

void reply_parameter_description(struct buffer *out, const struct query_shape *shape)
{
    size_t start = reply_begin(out, 't');
    buffer_append_be16(out, (uint16_t)shape->param_count);
    for (size_t i = 0; i < shape->param_count; i++)
        buffer_append_be32(out, shape->param_types[i]->oid);
    reply_end(out, start);
}

void reply_row_description(struct buffer *out, const struct description *description)
{
    size_t start = reply_begin(out, 'T');
    buffer_append_be16(out, (uint16_t)description->shape->column_count);
    for (size_t i = 0; i < description->shape->column_count; i++) {
        const struct result_column *column = &description->shape->columns[i];
        uint8_t fields[18];
        store_be32(fields, column->table_id);
        store_be16(fields + 4, (uint16_t)column->column_number);
        store_be32(fields + 6, column->type->oid);
        store_be16(fields + 10, (uint16_t)column->type->length);
        store_be32(fields + 12, (uint32_t)column->typmod);
        store_be16(fields + 16, description_is_binary(description, i));
        reply_string(out, column->name);
        buffer_append(out, fields, sizeof fields);
    }
    reply_end(out, start);
}

static int end_row(struct buffer *out, size_t start, size_t size_before, struct error *err)
{
    reply_end(out, start);
    if (!out->failed)
        return 0;
    out->size = size_before;
    out->failed = false;
    return error_set(err, "53200", NULL, "out of memory for a result row");
}

static void append_decimal(struct buffer *out, uint64_t number)
{
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + number % 10);
    while (number /= 10);
    buffer_append(out, digits + first, sizeof digits - first);
}

void reply_command_complete(struct buffer *out, const struct portal_output *output)
{
    size_t start = reply_begin(out, 'C');
    buffer_append_string(out, output->tag);
    if (output->counted) {
        buffer_append_byte(out, ' ');
        append_decimal(out, output->count);
    }
    buffer_append_byte(out, 0);
    reply_end(out, start);
}

static void begin_copy(struct buffer *out, char type, bool binary, size_t column_count)
{
    size_t start = reply_begin(out, type);
    buffer_append_byte(out, binary);
    buffer_append_be16(out, (uint16_t)column_count);
    for (size_t i = 0; i < column_count; i++)
        buffer_append_be16(out, binary);
    reply_end(out, start);
}

void reply_copy_in(struct buffer *out, size_t column_count)
{
    begin_copy(out, 'G', false, column_count);
}

void reply_copy_out(struct buffer *out, const struct copy_out *copy)
{
    begin_copy(out, 'H', copy->options.binary, copy->field_count);
    if (copy->options.header == HEADER_NONE)
        return;
    size_t start = reply_begin(out, 'd');
    copy_out_header(copy, out);
    reply_end(out, start);
}

int reply_copy_row(struct buffer *out, const struct copy_out *copy, const struct portal_output *output,
                   const struct format *format, struct error *err)
{
    if (out->failed)
        return error_no_memory(err);
    size_t size_before = out->size, start = reply_begin(out, 'd');
    copy_out_row(copy, output->row, output->count == 1, format, out);
    return end_row(out, start, size_before, err);
}

void reply_copy_done(struct buffer *out, const struct copy_out *copy, uint64_t row_count)
{
    if (copy->options.binary) {
        size_t start = reply_begin(out, 'd');
        copy_out_trailer(row_count > 0, out);
        reply_end(out, start);
    }
    reply_bare(out, REPLY_COPY_DONE);
}

/* A message may quote a name that the client sent in some other encoding. Clients accept only UTF-8. */
static void append_field(struct buffer *out, char code, const char *text)
{
    if (!*text)
        return;
    struct error ignored;
    bool valid = text_check(slice_of_string(text), &ignored) == 0;
    buffer_append_byte(out, (uint8_t)code);
    for (; *text; text++)
        buffer_append_byte(out, valid || (uint8_t)*text < 0x80 ? (uint8_t)*text : '?');
    buffer_append_byte(out, 0);
}

static void report(struct buffer *out, char type, const char *severity, const struct error *err)
{
    size_t start = reply_begin(out, type);
    append_field(out, 'S', severity);
    append_field(out, 'V', severity);
    append_field(out, 'C', err->sqlstate);
    append_field(out, 'M', err->message);
    append_field(out, 'H', err->hint);
    append_field(out, 'W', err->context);
    if (err->position > 0) {
        buffer_append_byte(out, 'P');
        append_decimal(out, (uint64_t)err->position);
        buffer_append_byte(out, 0);
    }
    /* asyncpg and JDBC prepare a statement again when they see the name of this routine of PostgreSQL's. */
    if (strcmp(err->message, "cached plan must not change result type") == 0)
        append_field(out, 'R', "RevalidateCachedQuery");
    buffer_append_byte(out, 0);
    reply_end(out, start);
}

void reply_error(struct buffer *out, const char *severity, const struct error *err)
{
    report(out, 'E', severity, err);
}

void reply_notice(struct buffer *out, const char *severity, const struct error *notice)
{
    report(out, 'N', severity, notice);
}
