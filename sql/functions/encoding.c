/* Bytes as text and text as bytes: digests, encode() and decode(), and conversions. */
#include <inttypes.h>
#include <openssl/evp.h>

#include "sql/functions/implementation.h"
#include "types/ascii.h"
#include "types/text.h"

enum { BASE64_LINE_BYTES = 57 };

static const char BASE64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static void encode_hex(struct slice bytes, struct buffer *out)
{
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t pair[2];
        ascii_put_hex(pair, bytes.data[i]);
        buffer_append(out, pair, sizeof pair);
    }
}

/* Each function has the name of its algorithm. */
static int digest(const struct call *call, struct value *out)
{
    uint8_t sum[EVP_MAX_MD_SIZE];
    size_t size;
    if (!EVP_Q_digest(NULL, call->routine->name, NULL, call->args[0].data, call->args[0].size, sum, &size))
        return error_set(call->err, "XX000", NULL, "OpenSSL could not compute %s", call->routine->name);
    struct buffer result = {0};
    if (call->routine->result_type == &type_text)
        encode_hex(slice_of(sum, size), &result);
    else
        buffer_append(&result, sum, size);
    return result_buffer(call, &result, out);
}

static void encode_base64(struct slice bytes, struct buffer *out)
{
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = bytes.size - at < 3 ? bytes.size - at : 3;
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)bytes.data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            buffer_append_byte(out, i <= count ? (uint8_t)BASE64[bits >> (18 - 6 * i) & 63] : '=');
        if ((at + count) % BASE64_LINE_BYTES == 0)
            buffer_append_byte(out, '\n');
    }
}

static void encode_escape(struct slice bytes, struct buffer *out)
{
    for (size_t i = 0; i < bytes.size; i++) {
        if (bytes.data[i] == 0 || bytes.data[i] >= 0x80)
            buffer_printf(out, "\\%03o", bytes.data[i]);
        else if (bytes.data[i] == '\\')
            buffer_append_string(out, "\\\\");
        else
            buffer_append_byte(out, bytes.data[i]);
    }
}

static int unknown_encoding(const struct call *call)
{
    return error_set(call->err, "22023", NULL, "unrecognized encoding: \"%.*s\"", (int)call->args[1].size,
                     (const char *)call->args[1].data);
}

static int encode(const struct call *call, struct value *out)
{
    struct slice name = arg_slice(call, 1);
    struct buffer text = {0};
    if (ascii_is_word(name, "hex"))
        encode_hex(arg_slice(call, 0), &text);
    else if (ascii_is_word(name, "base64"))
        encode_base64(arg_slice(call, 0), &text);
    else if (ascii_is_word(name, "escape"))
        encode_escape(arg_slice(call, 0), &text);
    else
        return unknown_encoding(call);
    return result_buffer(call, &text, out);
}

/* Once there has been padding, every later group is as short as that one, as in PostgreSQL. */
static int decode_base64(const struct call *call, struct buffer *out)
{
    struct slice text = arg_slice(call, 0);
    uint32_t bits = 0;
    int count = 0, group_bytes = 3;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = text.data[i];
        const char *digit = c == '=' ? BASE64 : strchr(BASE64, c);
        if (strchr(" \t\n\r", c))
            continue;
        if (!digit)
            return error_set(call->err, "22023", NULL,
                             "invalid symbol \"%.*s\" found while decoding base64 sequence",
                             (int)utf8_size(c), (const char *)text.data + i);
        if (c == '=' && group_bytes == 3 && count < 2)
            return error_set(call->err, "22023", NULL, "unexpected \"=\" while decoding base64 sequence");
        if (c == '=' && group_bytes == 3)
            group_bytes = count - 1;
        bits = bits << 6 | (uint32_t)(digit - BASE64);
        count = (count + 1) % 4;
        for (int byte = 0; count == 0 && byte < group_bytes; byte++)
            buffer_append_byte(out, (uint8_t)(bits >> (16 - 8 * byte)));
    }
    if (count)
        return error_set(call->err, "22023",
                         "Input data is missing padding, is truncated, or is otherwise corrupted.",
                         "invalid base64 end sequence");
    return 0;
}

/* Hex and escape are the two forms of bytea's input. */
static int decode(const struct call *call, struct value *out)
{
    struct slice name = arg_slice(call, 1), text = arg_slice(call, 0);
    if (ascii_is_word(name, "base64")) {
        struct buffer bytes = {0};
        return result_built(call, decode_base64(call, &bytes), &bytes, out);
    }
    if (ascii_is_word(name, "hex")) {
        uint8_t *marked = result_allocate(call, text.size + 2, out);
        if (!marked)
            return -1;
        memcpy(mempcpy(marked, "\\x", 2), text.data, text.size);
        text = value_slice(out);
    } else if (!ascii_is_word(name, "escape")) {
        return unknown_encoding(call);
    } else if (text.size >= 2 && memcmp(text.data, "\\x", 2) == 0) {
        return error_set(call->err, "22P02", NULL, "invalid input syntax for type bytea");
    }
    return value_from_text(&type_bytea, NO_TYPMOD, text, &format_default, call->arena, out, call->err);
}

static int to_hex(const struct call *call, struct value *out)
{
    uint64_t bits = (uint64_t)call->args[0].integer;
    struct buffer text = {0};
    buffer_printf(&text, "%" PRIx64, call->routine->arg_types[0] == &type_int8 ? bits : (uint32_t)bits);
    return result_buffer(call, &text, out);
}

/* Only the letters and digits of an encoding's name count. */
static bool names_encoding(struct slice name, const char *wanted)
{
    for (size_t i = 0; i < name.size; i++) {
        if (!ascii_is_letter(name.data[i]) && !ascii_is_digit(name.data[i]))
            continue;
        if (ascii_lower(name.data[i]) != (uint8_t)*wanted++)
            return false;
    }
    return !*wanted;
}

static int convert_latin1(const struct call *call, struct buffer *out)
{
    struct slice from = arg_slice(call, 0);
    bool to_text = call->routine->result_type == &type_text;
    for (size_t i = 0; i < from.size; i++) {
        uint8_t c = from.data[i];
        if (c == 0)
            return error_set(call->err, "22021", NULL, "invalid byte sequence for encoding \"LATIN1\": 0x00");
        if (c < 0x80)
            buffer_append_byte(out, c);
        else if (to_text)
            buffer_append_be16(out, (uint16_t)(0xc080 | (c >> 6) << 8 | (c & 0x3f)));
        else if (c <= 0xc3)
            buffer_append_byte(out, (uint8_t)(c << 6 | (from.data[++i] & 0x3f)));
        else
            return error_set(call->err, "22P05", NULL,
                             "character \"%.*s\" has no equivalent in encoding \"LATIN1\"", (int)utf8_size(c),
                             (const char *)from.data + i);
    }
    return 0;
}

static int convert(const struct call *call, struct value *out)
{
    struct slice name = arg_slice(call, 1);
    if (names_encoding(name, "utf8") || names_encoding(name, "unicode"))
        return text_check(arg_slice(call, 0), call->err) == 0 ? first_argument(call, out) : -1;
    struct buffer converted = {0};
    if (names_encoding(name, "latin1") || names_encoding(name, "iso88591"))
        return result_built(call, convert_latin1(call, &converted), &converted, out);
    return error_set(call->err, "0A000", "UTF8 and LATIN1 are supported.",
                     "encoding \"%.*s\" is not supported", (int)name.size, (const char *)name.data);
}

/* get_byte(), set_byte(), get_bit() and set_bit(). Bits count from the lowest of the first byte. */
static int access_unit(const struct call *call, int64_t per_byte, struct value *out)
{
    struct slice bytes = arg_slice(call, 0);
    int64_t index = call->args[1].integer, count = (int64_t)bytes.size * per_byte;
    if (index < 0 || index >= count)
        return error_set(call->err, "2202E", NULL, "index %" PRId64 " out of valid range, 0..%" PRId64, index,
                         count - 1);
    int shift = (int)(index % per_byte), mask = per_byte == 1 ? 0xff : 1;
    if (call->routine->arg_count == 2)
        return result_integer(out, bytes.data[index / per_byte] >> shift & mask);
    int64_t given = call->args[2].integer;
    if (mask == 1 && given != 0 && given != 1)
        return error_set(call->err, "22023", NULL, "new bit must be 0 or 1");
    uint8_t *copy = result_allocate(call, bytes.size, out);
    if (!copy)
        return -1;
    memcpy(copy, bytes.data, bytes.size);
    copy[index / per_byte] = (uint8_t)((copy[index / per_byte] & ~(mask << shift)) | (given & mask) << shift);
    return 0;
}

static int access_byte(const struct call *call, struct value *out)
{
    return access_unit(call, 1, out);
}

static int access_bit(const struct call *call, struct value *out)
{
    return access_unit(call, 8, out);
}

static int bit_count(const struct call *call, struct value *out)
{
    int64_t count = 0;
    for (size_t i = 0; i < call->args[0].size; i++)
        count += __builtin_popcount(call->args[0].data[i]);
    return result_integer(out, count);
}

const struct implementation encoding_functions[] = {
    {"md5", "?", digest},
    {"sha224", "y", digest},
    {"sha256", "y", digest},
    {"sha384", "y", digest},
    {"sha512", "y", digest},
    {"encode", "yt", encode},
    {"decode", "tt", decode},
    {"to_hex", "i", to_hex},
    {"convert_from", "yt", convert},
    {"convert_to", "tt", convert},
    {"get_byte", "yi", access_byte},
    {"set_byte", "yii", access_byte},
    {"get_bit", "yi", access_bit},
    {"set_bit", "yii", access_bit},
    {"bit_count", "y", bit_count},
    {0},
};
