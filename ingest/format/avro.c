#include "ingest/format/avro.h"

#include "base/json_text.h"
#include "base/reader.h"
#include "ingest/format/encodings.h"
#include "types/type.h"

#include <math.h>

struct transcription {
    struct reader in;
    struct buffer *out;
    const char *problem; /* the first; it also fails `in`, which ends every loop */
};

static void fail(struct transcription *t, const char *problem)
{
    if (!t->in.failed)
        t->problem = problem;
    t->in.failed = true;
}

static int64_t read_long(struct transcription *t)
{
    uint64_t zigzag = reader_varint(&t->in);
    return (int64_t)(zigzag >> 1 ^ (0 - (zigzag & 1)));
}

/* A negative length is too long as well. */
static struct slice read_bytes(struct transcription *t)
{
    return reader_bytes(&t->in, (size_t)read_long(t));
}

static const struct avro_part *read_choice(struct transcription *t, const struct avro_type *type)
{
    uint64_t index = (uint64_t)read_long(t);
    if (index >= type->count)
        fail(t, "a union or an enum has no such choice");
    return t->in.failed ? NULL : &type->parts[index];
}

static void write_quoted(struct buffer *out, struct slice escaped)
{
    buffer_append_byte(out, '"');
    buffer_append(out, escaped.data, escaped.size);
    buffer_append_byte(out, '"');
}

static void write_bytes(struct buffer *out, struct slice bytes)
{
    buffer_append_byte(out, '"');
    base64_append(bytes, out);
    buffer_append_byte(out, '"');
}

static void write_real(struct transcription *t, enum avro_kind kind)
{
    union {
        uint32_t bits;
        float real;
    } narrow;
    union {
        uint64_t bits;
        double real;
    } wide;
    if (kind == AVRO_FLOAT) {
        narrow.bits = __builtin_bswap32(reader_be32(&t->in));
        wide.real = (double)narrow.real;
    } else {
        wide.bits = __builtin_bswap64(reader_be64(&t->in));
    }
    const char *quote = isfinite(wide.real) ? "" : "\"";
    struct value value = value_real(wide.real);
    buffer_append_string(t->out, quote);
    value_to_text(kind == AVRO_FLOAT ? &type_float4 : &type_float8, &value, &format_default, t->out);
    buffer_append_string(t->out, quote);
}

static void write_value(struct transcription *t, const struct avro_type *type, int depth);

static void write_record(struct transcription *t, const struct avro_type *type, int depth)
{
    buffer_append_byte(t->out, '{');
    for (size_t i = 0; i < type->count && !t->in.failed; i++) {
        if (i > 0)
            buffer_append_byte(t->out, ',');
        write_quoted(t->out, type->parts[i].name);
        buffer_append_byte(t->out, ':');
        write_value(t, type->parts[i].type, depth + 1);
    }
    buffer_append_byte(t->out, '}');
}

/* Items come in counted blocks. A negative count is followed by the block's size. */
static void write_blocks(struct transcription *t, const struct avro_type *type, int depth)
{
    bool first = true, is_map = type->kind == AVRO_MAP;
    buffer_append_byte(t->out, is_map ? '{' : '[');
    for (int64_t count = read_long(t); count != 0 && !t->in.failed; count = read_long(t)) {
        uint64_t left = count < 0 ? 0 - (uint64_t)count : (uint64_t)count;
        if (count < 0)
            read_long(t);
        if (left > t->in.rest.size)
            fail(t, "a block has more items than the message has bytes");
        for (; left > 0 && !t->in.failed; left--, first = false) {
            if (!first)
                buffer_append_byte(t->out, ',');
            if (is_map) {
                json_append_string(t->out, read_bytes(t));
                buffer_append_byte(t->out, ':');
            }
            write_value(t, type->parts[0].type, depth + 1);
        }
    }
    buffer_append_byte(t->out, is_map ? '}' : ']');
}

static void write_scalar(struct transcription *t, const struct avro_type *type)
{
    const struct avro_part *symbol;
    struct value number;
    uint8_t flag;
    switch (type->kind) {
    case AVRO_BOOLEAN:
        flag = reader_byte(&t->in);
        if (flag > 1)
            fail(t, "a boolean is neither 0 nor 1");
        buffer_append_string(t->out, flag ? "true" : "false");
        break;
    case AVRO_INT:
    case AVRO_LONG:
        number = value_integer(read_long(t));
        value_to_text(&type_int8, &number, &format_default, t->out);
        break;
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        write_real(t, type->kind);
        break;
    case AVRO_BYTES:
    case AVRO_FIXED:
        write_bytes(t->out, type->kind == AVRO_BYTES ? read_bytes(t) : reader_bytes(&t->in, type->count));
        break;
    case AVRO_STRING:
        json_append_string(t->out, read_bytes(t));
        break;
    case AVRO_ENUM:
        symbol = read_choice(t, type);
        if (symbol)
            write_quoted(t->out, symbol->name);
        break;
    default:
        buffer_append_string(t->out, "null");
    }
}

static void write_value(struct transcription *t, const struct avro_type *type, int depth)
{
    if (depth == JSON_MAX_DEPTH)
        fail(t, "values are nested too deeply");
    if (t->out->size > AVRO_MAX_JSON_BYTES || t->out->failed)
        fail(t, "the value is too large");
    if (type->kind == AVRO_UNION) {
        const struct avro_part *branch = read_choice(t, type);
        type = branch ? branch->type : type;
    }
    if (t->in.failed)
        return;
    if (type->kind == AVRO_RECORD)
        write_record(t, type, depth);
    else if (type->kind == AVRO_ARRAY || type->kind == AVRO_MAP)
        write_blocks(t, type, depth);
    else
        write_scalar(t, type);
}

int avro_to_json(const struct avro_type *type, struct slice bytes, struct buffer *out, struct error *err)
{
    struct transcription t = {reader_of(bytes), out, "it ends too soon"};
    write_value(&t, type, 0);
    if (out->failed)
        return error_no_memory(err);
    /* Line-based tools leave a newline, which other readers pass over. */
    if (t.in.rest.size > 0 && !slice_equal(t.in.rest, slice_of_string("\n")))
        fail(&t, "bytes follow the value");
    return t.in.failed ? error_set(err, "22P03", NULL, "the message is not Avro of its schema: %s", t.problem)
                       : 0;
}
