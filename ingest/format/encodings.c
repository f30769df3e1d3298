#include "ingest/format/encodings.h"

#include "types/ascii.h"

/* Letters and digits take no branch, which a CPU would mispredict. */
static inline int base64_digit(uint8_t byte, enum base64_alphabet alphabet)
{
    int above = (-((unsigned)byte - 'A' < 26) & (byte - 'A' + 1)) |
                (-((unsigned)byte - 'a' < 26) & (byte - 'a' + 27)) |
                (-((unsigned)byte - '0' < 10) & (byte - '0' + 53));
    if (above)
        return above - 1;
    const uint8_t *last = (const uint8_t *)(alphabet == BASE64_URL_SAFE ? "-_" : "+/");
    return byte == last[0] ? 62 : byte == last[1] ? 63 : -1;
}

static size_t unpadded_size(struct slice text)
{
    size_t size = text.size;
    while (size > 0 && text.size - size < 2 && text.data[size - 1] == '=')
        size--;
    return size;
}

bool is_base64(struct slice text, enum base64_alphabet alphabet)
{
    for (size_t i = unpadded_size(text); i-- > 0;)
        if (base64_digit(text.data[i], alphabet) < 0)
            return false;
    return text.size % 4 == 0;
}

void base64_append(struct slice bytes, struct buffer *out)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < bytes.size; i += 3) {
        size_t count = bytes.size - i < 3 ? bytes.size - i : 3;
        uint32_t bits = 0;
        char group[4] = {'=', '=', '=', '='};
        for (size_t j = 0; j < count; j++)
            bits |= (uint32_t)bytes.data[i + j] << (16 - 8 * j);
        for (size_t j = 0; j <= count; j++)
            group[j] = digits[bits >> (18 - 6 * j) & 63];
        buffer_append(out, group, sizeof group);
    }
}

int bytes_from_base64(struct slice text, enum base64_alphabet alphabet, struct arena *arena,
                      struct slice *bytes, struct error *err)
{
    if (!is_base64(text, alphabet))
        return error_set(err, "22P02", NULL, "the value is not valid base64");
    uint8_t *out = arena_alloc(arena, text.size);
    if (!out)
        return error_no_memory(err);
    size_t size = 0, digit_count = unpadded_size(text);
    uint32_t bits = 0;
    for (size_t i = 0; i < digit_count; i++) {
        bits = bits << 6 | (uint32_t)base64_digit(text.data[i], alphabet);
        if (i % 4 != 0)
            out[size++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
    }
    *bytes = slice_of(out, size);
    return 0;
}

int bytes_from_hex(struct slice text, struct arena *arena, struct slice *bytes, struct error *err)
{
    uint8_t *out = arena_alloc(arena, text.size / 2);
    if (!out)
        return error_no_memory(err);
    for (size_t i = 0; i < text.size; i += 2) {
        int high = ascii_hex_value(text.data[i]),
            low = i + 1 < text.size ? ascii_hex_value(text.data[i + 1]) : -1;
        if (high < 0 || low < 0)
            return error_set(err, "22P02", NULL, "the value is not pairs of hexadecimal digits");
        out[i / 2] = (uint8_t)(high << 4 | low);
    }
    *bytes = slice_of(out, text.size / 2);
    return 0;
}

int bytes_from_latin1(struct slice text, struct arena *arena, struct slice *bytes, struct error *err)
{
    uint8_t *out = arena_alloc(arena, text.size);
    if (!out)
        return error_no_memory(err);
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte >= 0x80) {
            if ((byte & 0xfe) != 0xc2 || ++i == text.size || (text.data[i] & 0xc0) != 0x80)
                return error_set(err, "22P02", NULL, "the value has a character that stands for no byte");
            byte = (uint8_t)(byte << 6 | (text.data[i] & 0x3f));
        }
        out[size++] = byte;
    }
    *bytes = slice_of(out, size);
    return 0;
}
