/* bytea. Its key ends with a zero byte, so the bytes 0 and 1 are written as KEY_ESCAPE and 1 or 2. */
#include "types/ascii.h"
#include "types/methods.h"
#include "types/text.h"

enum { KEY_ESCAPE = 1 };

int bytes_compare(const struct value *a, const struct value *b)
{
    return slice_compare(value_slice(a), value_slice(b));
}

void bytes_to_binary(const struct value *value, struct buffer *out)
{
    buffer_append(out, value->data, value->size);
}

void bytes_store(const struct value *value, struct buffer *out)
{
    buffer_append_varint(out, value->size);
    buffer_append(out, value->data, value->size);
}

const uint8_t *bytes_load(const uint8_t *stored, struct value *out)
{
    uint64_t size;
    stored = load_varint(stored, &size);
    *out = (struct value){.data = stored, .size = (uint32_t)size};
    return stored + size;
}

static void append_key(const struct value *value, struct buffer *out)
{
    uint8_t *to = buffer_reserve(out, 2 * (size_t)value->size + 2);
    if (!to)
        return;
    *to++ = KEY_TAG;
    for (size_t i = 0; i < value->size; i++) {
        bool escaped = value->data[i] <= KEY_ESCAPE;
        if (escaped)
            *to++ = KEY_ESCAPE;
        *to++ = (uint8_t)(value->data[i] + escaped);
    }
    *to++ = 0;
    out->size = (size_t)(to - out->data);
}

void key_append_nested(void (*write)(const struct value *, struct buffer *), const struct value *value,
                       struct buffer *out)
{
    uint8_t space[256];
    struct buffer inner = buffer_over(space, sizeof space);
    write(value, &inner);
    struct value bytes = value_bytes(inner.data, inner.size);
    append_key(&bytes, out);
    out->failed |= inner.failed;
    buffer_free(&inner);
}

int value_from_buffer(struct buffer *built, struct arena *arena, struct value *out, struct error *err)
{
    *out = value_bytes(built->data, built->size);
    bool kept = !built->failed && value_keep(out, arena);
    buffer_free(built);
    return kept ? 0 : error_no_memory(err);
}

static const uint8_t *read_key(const uint8_t *part, uint8_t flip, struct arena *arena, struct value *out)
{
    const uint8_t *end = key_skip_terminated(part, flip);
    uint8_t *bytes = arena_alloc(arena, (size_t)(end - part));
    if (!bytes)
        return NULL;
    size_t size = 0;
    for (part++; part < end - 1; part++) {
        bool escaped = (*part ^ flip) == KEY_ESCAPE;
        part += escaped;
        bytes[size++] = (uint8_t)((*part ^ flip) - escaped);
    }
    *out = value_bytes(bytes, size);
    return end;
}

static int hex_digit(const uint8_t *at, struct error *err)
{
    int digit = ascii_hex_value(*at);
    if (digit < 0)
        return error_set(err, "22023", NULL, "invalid hexadecimal digit: \"%.*s\"", (int)utf8_size(*at),
                         (const char *)at);
    return digit;
}

/* Both decoders return the end of what they wrote, or NULL. */
static uint8_t *decode_hex(const uint8_t *at, const uint8_t *end, uint8_t *to, struct error *err)
{
    while (at < end) {
        if (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r') {
            at++;
            continue;
        }
        int high = hex_digit(at++, err);
        if (high < 0)
            return NULL;
        int low = at < end ? hex_digit(at++, err)
                           : error_set(err, "22023", NULL, "invalid hexadecimal data: odd number of digits");
        if (low < 0)
            return NULL;
        *to++ = (uint8_t)(high << 4 | low);
    }
    return to;
}

static uint8_t *decode_escapes(const uint8_t *at, const uint8_t *end, uint8_t *to, struct error *err)
{
    while (at < end) {
        if (*at != '\\') {
            *to++ = *at++;
        } else if (end - at >= 2 && at[1] == '\\') {
            *to++ = '\\';
            at += 2;
        } else if (end - at >= 4 && (at[1] & ~3) == '0' && (at[2] & ~7) == '0' && (at[3] & ~7) == '0') {
            *to++ = (uint8_t)((at[1] & 3) << 6 | (at[2] & 7) << 3 | (at[3] & 7));
            at += 4;
        } else {
            error_describe(err, "22P02", NULL, "invalid input syntax for type bytea");
            return NULL;
        }
    }
    return to;
}

static int from_text(const struct input *input, struct value *out)
{
    const uint8_t *text = input->bytes.data, *text_end = text + input->bytes.size;
    bool hex = input->bytes.size >= 2 && text[0] == '\\' && text[1] == 'x';
    uint8_t *bytes = arena_alloc(input->arena, input->bytes.size >> hex);
    if (!bytes)
        return error_no_memory(input->err);
    uint8_t *end = hex ? decode_hex(text + 2, text_end, bytes, input->err)
                       : decode_escapes(text, text_end, bytes, input->err);
    if (!end)
        return -1;
    *out = value_bytes(bytes, (size_t)(end - bytes));
    return 0;
}

static void to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    buffer_append_string(out, "\\x");
    uint8_t *to = buffer_reserve(out, 2 * (size_t)value->size);
    if (!to)
        return;
    for (size_t i = 0; i < value->size; i++)
        to = ascii_put_hex(to, value->data[i]);
    out->size += 2 * (size_t)value->size;
}

static int from_binary(const struct input *input, struct value *out)
{
    *out = value_bytes(input->bytes.data, input->bytes.size);
    return 0;
}

static const struct key_methods keys = {bytes_compare, append_key, key_skip_terminated, read_key};
static const struct type_methods methods = {from_text,   to_text,    from_binary, bytes_to_binary,
                                            bytes_store, bytes_load, &keys};

const struct type type_bytea = {17, "bytea", "bytea", -1, KEY_BYTEA, true, &methods};
