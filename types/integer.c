/* bool and the integers. */
#include "types/ascii.h"

#include "types/integer_key.h"
#include "types/methods.h"
#include "types/quick_text.h"
#include "types/stored.h"

static int compare(const struct value *a, const struct value *b)
{
    return (a->integer > b->integer) - (a->integer < b->integer);
}

static void append_key(const struct value *value, struct buffer *out)
{
    int64_t number = value->integer;
    if (number >= KEY_SMALL_MIN && number <= KEY_SMALL_MAX) {
        buffer_append_byte(out, (uint8_t)(number - KEY_SMALL_MIN + KEY_FIRST_SMALL));
        return;
    }
    uint8_t *to = buffer_reserve(out, 1 + sizeof number);
    if (!to)
        return;
    int length = 8 - __builtin_clzll((uint64_t)(number < 0 ? ~number : number)) / 8;
    *to = (uint8_t)(number < 0 ? KEY_FIRST_SMALL - length : KEY_LAST_SMALL + length);
    store_be64(to + 1, (uint64_t)number << (64 - 8 * length));
    out->size += 1 + (size_t)length;
}

static const uint8_t *skip_key(const uint8_t *part, uint8_t flip)
{
    return part + 1 + integer_key_bytes_after(*part ^ flip);
}

static const uint8_t *read_key(const uint8_t *part, uint8_t flip, struct arena *arena, struct value *out)
{
    (void)arena;
    uint8_t first = *part++ ^ flip;
    int length = integer_key_bytes_after(first);
    uint64_t bits = first < KEY_FIRST_SMALL ? UINT64_MAX : 0;
    for (int i = 0; i < length; i++)
        bits = bits << 8 | (uint8_t)(*part++ ^ flip);
    *out = value_integer(length ? (int64_t)bits : first - KEY_FIRST_SMALL + KEY_SMALL_MIN);
    return part;
}

const struct key_methods integer_keys = {compare, append_key, skip_key, read_key};

void integer_store(const struct value *value, struct buffer *out)
{
    uint8_t *to = buffer_reserve(out, STORED_INTEGER_MAX_BYTES);
    if (to)
        out->size = (size_t)(stored_put_integer(to, value->integer) - out->data);
}

const uint8_t *integer_load(const uint8_t *stored, struct value *out)
{
    *out = value_integer(0);
    return stored_get_integer(stored, false, &out->integer);
}

static int out_of_range(const struct input *input)
{
    return error_set(input->err, "22003", NULL, "value \"%.*s\" is out of range for type %s",
                     QUOTED(input->bytes), input->type->sql_name);
}

static int from_text(const struct input *input, struct value *out)
{
    struct slice text = ascii_trim(input->bytes);
    bool negative = text.size && text.data[0] == '-';
    size_t first = negative || (text.size && text.data[0] == '+'), at = first;
    uint64_t limit = (uint64_t)1 << (8 * input->type->length - 1), magnitude = 0;
    for (; at < text.size && ascii_is_digit(text.data[at]); at++) {
        if (magnitude > INT64_MAX / 10)
            return out_of_range(input);
        magnitude = magnitude * 10 + (uint64_t)(text.data[at] - '0');
        if (magnitude > limit)
            return out_of_range(input);
    }
    if (at == first || at < text.size)
        return input_invalid(input);
    if (magnitude == limit && !negative)
        return out_of_range(input);
    *out = value_integer((int64_t)(negative ? 0 - magnitude : magnitude));
    return 0;
}

static void to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    uint8_t *to = buffer_reserve(out, QUICK_TEXT_BYTES);
    if (to)
        out->size += (size_t)(quick_integer(value->integer, to) - to);
}

static int from_binary(const struct input *input, struct value *out)
{
    const uint8_t *bytes = input->bytes.data;
    if (input->bytes.size == 2)
        *out = value_integer((int16_t)load_be16(bytes));
    else
        *out = value_integer(input->bytes.size == 4 ? (int32_t)load_be32(bytes) : (int64_t)load_be64(bytes));
    return 0;
}

static void to_binary16(const struct value *value, struct buffer *out)
{
    buffer_append_be16(out, (uint16_t)value->integer);
}

void integer_to_binary32(const struct value *value, struct buffer *out)
{
    buffer_append_be32(out, (uint32_t)value->integer);
}

void integer_to_binary64(const struct value *value, struct buffer *out)
{
    buffer_append_be64(out, (uint64_t)value->integer);
}

static int bool_from_text(const struct input *input, struct value *out)
{
    static const struct {
        const char *word;
        size_t shortest;
        bool truth;
    } words[] = {{"true", 1, true}, {"false", 1, false}, {"yes", 1, true}, {"no", 1, false},
                 {"on", 2, true},   {"off", 2, false},   {"1", 1, true},   {"0", 1, false}};
    struct slice text = ascii_trim(input->bytes);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text.size >= words[i].shortest && ascii_starts_word(text, words[i].word)) {
            *out = value_integer(words[i].truth);
            return 0;
        }
    }
    return input_invalid(input);
}

static void bool_to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    buffer_append_byte(out, value->integer ? 't' : 'f');
}

static int bool_from_binary(const struct input *input, struct value *out)
{
    *out = value_integer(input->bytes.data[0] != 0);
    return 0;
}

static void bool_to_binary(const struct value *value, struct buffer *out)
{
    buffer_append_byte(out, value->integer != 0);
}

static const struct type_methods bool_methods = {bool_from_text, bool_to_text,  bool_from_binary,
                                                 bool_to_binary, integer_store, integer_load,
                                                 &integer_keys};
static const struct type_methods int2_methods = {from_text,     to_text,      from_binary,  to_binary16,
                                                 integer_store, integer_load, &integer_keys};
static const struct type_methods int4_methods = {
    from_text, to_text, from_binary, integer_to_binary32, integer_store, integer_load, &integer_keys};
static const struct type_methods int8_methods = {
    from_text, to_text, from_binary, integer_to_binary64, integer_store, integer_load, &integer_keys};

const struct type type_bool = {16, "bool", "boolean", 1, KEY_BOOL, true, &bool_methods};
const struct type type_int2 = {21, "int2", "smallint", 2, KEY_INTEGER, true, &int2_methods};
const struct type type_int4 = {23, "int4", "integer", 4, KEY_INTEGER, true, &int4_methods};
const struct type type_int8 = {20, "int8", "bigint", 8, KEY_INTEGER, true, &int8_methods};
