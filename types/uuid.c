#include "types/ascii.h"
#include "types/methods.h"

enum { UUID_BYTES = 16, UUID_TEXT_BYTES = 36 };

static void append_key(const struct value *value, struct buffer *out)
{
    buffer_append_byte(out, KEY_TAG);
    buffer_append(out, value->data, UUID_BYTES);
}

static const uint8_t *skip_key(const uint8_t *part, uint8_t flip)
{
    (void)flip;
    return part + 1 + UUID_BYTES;
}

static const uint8_t *read_key(const uint8_t *part, uint8_t flip, struct arena *arena, struct value *out)
{
    return key_read_bytes(part + 1, UUID_BYTES, flip, arena, out) ? skip_key(part, flip) : NULL;
}

/* There may be braces around it, and a hyphen after any group of four digits. */
static int from_text(const struct input *input, struct value *out)
{
    const uint8_t *at = input->bytes.data, *end = at + input->bytes.size;
    if (end - at >= 2 && *at == '{' && end[-1] == '}') {
        at++;
        end--;
    }
    uint8_t bytes[UUID_BYTES];
    for (int i = 0; i < UUID_BYTES; i++, at += 2) {
        if (i > 0 && i % 2 == 0 && at < end && *at == '-')
            at++;
        int high = end - at >= 2 ? ascii_hex_value(at[0]) : -1, low = high < 0 ? -1 : ascii_hex_value(at[1]);
        if (low < 0)
            return input_invalid(input);
        bytes[i] = (uint8_t)(high << 4 | low);
    }
    if (at != end)
        return input_invalid(input);
    *out = value_bytes(bytes, UUID_BYTES);
    return value_keep(out, input->arena) ? 0 : error_no_memory(input->err);
}

static void to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    uint8_t text[UUID_TEXT_BYTES], *to = text;
    for (int i = 0; i < UUID_BYTES; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *to++ = '-';
        to = ascii_put_hex(to, value->data[i]);
    }
    buffer_append(out, text, sizeof text);
}

static const uint8_t *load(const uint8_t *stored, struct value *out)
{
    *out = value_bytes(stored, UUID_BYTES);
    return stored + UUID_BYTES;
}

static int from_binary(const struct input *input, struct value *out)
{
    load(input->bytes.data, out);
    return 0;
}

static const struct key_methods keys = {bytes_compare, append_key, skip_key, read_key};
static const struct type_methods methods = {from_text,       to_text, from_binary, bytes_to_binary,
                                            bytes_to_binary, load,    &keys};

const struct type type_uuid = {2950, "uuid", "uuid", UUID_BYTES, KEY_UUID, true, &methods};
