/* text, varchar, char(n), name and unknown. Text holds no zero byte, so that is what ends its key. */
#include "types/text.h"

#include <stdio.h>
#include <utf8proc.h>

#include "types/methods.h"

enum { MAX_DECLARED_LENGTH = 10485760 };

size_t text_length(struct slice text)
{
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++)
        length += !utf8_is_continuation(text.data[i]);
    return length;
}

size_t text_prefix_size(struct slice text, size_t characters)
{
    if (characters >= text.size)
        return text.size;
    size_t size = 0;
    for (; characters && size < text.size; characters--)
        size += utf8_size(text.data[size]);
    return size;
}

struct slice text_unpadded(struct slice text)
{
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    return text;
}

struct slice text_as_name(struct slice text)
{
    if (text.size <= NAME_MAX_BYTES)
        return text;
    text.size = NAME_MAX_BYTES;
    while (utf8_is_continuation(text.data[text.size]))
        text.size--;
    return text;
}

static int invalid_sequence(const uint8_t *at, size_t left, struct error *err)
{
    size_t size = *at < 0xf8 ? utf8_size(*at) : 1;
    char shown[4 * sizeof " 0xff"] = "";
    for (size_t i = 0; i < size && i < left; i++)
        snprintf(shown + strlen(shown), sizeof " 0xff", " 0x%02x", at[i]);
    return error_set(err, "22021", NULL, "invalid byte sequence for encoding \"UTF8\":%s", shown);
}

/* Whether all eight bytes are from 1 to 127. */
static bool is_plain_word(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return !((word | (word - 0x0101010101010101)) & 0x8080808080808080);
}

int text_check(struct slice text, struct error *err)
{
    for (size_t at = 0; at < text.size;) {
        size_t left = text.size - at;
        if (left >= sizeof(uint64_t) && is_plain_word(text.data + at)) {
            at += sizeof(uint64_t);
            continue;
        }
        int32_t code = text.data[at];
        utf8proc_ssize_t size =
            code < 0x80 ? 1 : utf8proc_iterate(text.data + at, (utf8proc_ssize_t)left, &code);
        if (size < 0 || code == 0)
            return invalid_sequence(text.data + at, left, err);
        at += (size_t)size;
    }
    return 0;
}

static void append_key(const struct value *value, struct buffer *out)
{
    uint8_t *to = buffer_reserve(out, (size_t)value->size + 2);
    if (!to)
        return;
    to[0] = KEY_TAG;
    memcpy(to + 1, value->data, value->size);
    to[value->size + 1] = 0;
    out->size += (size_t)value->size + 2;
}

static const uint8_t *read_key(const uint8_t *part, uint8_t flip, struct arena *arena, struct value *out)
{
    const uint8_t *end = key_skip_terminated(part, flip);
    return key_read_bytes(part + 1, (size_t)(end - part) - 2, flip, arena, out) ? end : NULL;
}

static int bpchar_compare(const struct value *a, const struct value *b)
{
    return slice_compare(text_unpadded(value_slice(a)), text_unpadded(value_slice(b)));
}

static void bpchar_append_key(const struct value *value, struct buffer *out)
{
    struct value unpadded = value_bytes(value->data, text_unpadded(value_slice(value)).size);
    append_key(&unpadded, out);
}

static int from_text(const struct input *input, struct value *out)
{
    struct slice text = input->type == &type_name ? text_as_name(input->bytes) : input->bytes;
    *out = value_bytes(text.data, text.size);
    return 0;
}

void bytes_to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    buffer_append(out, value->data, value->size);
}

static int from_binary(const struct input *input, struct value *out)
{
    if (text_check(input->bytes, input->err) != 0)
        return -1;
    if (input->type == &type_name && input->bytes.size > NAME_MAX_BYTES)
        return error_set(input->err, "42622", NULL, "identifier too long");
    return from_text(input, out);
}

static int make_typmod(const struct type *type, const int32_t *modifiers, size_t count, int32_t *typmod,
                       struct error *err)
{
    const char *name = type == &type_bpchar ? "char" : "varchar";
    if (count != 1)
        return error_set(err, "22023", NULL, "invalid type modifier");
    if (modifiers[0] < 1)
        return error_set(err, "22023", NULL, "length for type %s must be at least 1", name);
    if (modifiers[0] > MAX_DECLARED_LENGTH)
        return error_set(err, "22023", NULL, "length for type %s cannot exceed %d", name,
                         MAX_DECLARED_LENGTH);
    *typmod = modifiers[0] + TYPMOD_BIAS;
    return 0;
}

static void describe(const struct type *type, int32_t typmod, struct buffer *out)
{
    buffer_printf(out, "%s(%d)", type->sql_name, typmod - TYPMOD_BIAS);
}

/* An assignment may cut off spaces only. */
static int cut(const struct type *type, int32_t typmod, bool explicit_cast, struct value *value,
               struct error *err)
{
    size_t size = text_prefix_size(value_slice(value), (size_t)(typmod - TYPMOD_BIAS));
    if (!explicit_cast && text_unpadded(value_slice(value)).size > size)
        return error_set(err, "22001", NULL, "value too long for type %s(%d)", type->sql_name,
                         typmod - TYPMOD_BIAS);
    *value = value_bytes(value->data, size);
    return 0;
}

static int varchar_fit(int32_t typmod, bool explicit_cast, struct arena *arena, struct value *value,
                       struct error *err)
{
    (void)arena;
    return cut(&type_varchar, typmod, explicit_cast, value, err);
}

static int bpchar_fit(int32_t typmod, bool explicit_cast, struct arena *arena, struct value *value,
                      struct error *err)
{
    int64_t missing = typmod - TYPMOD_BIAS - (int64_t)text_length(value_slice(value));
    if (missing <= 0)
        return cut(&type_bpchar, typmod, explicit_cast, value, err);
    uint8_t *padded = arena_alloc(arena, value->size + (size_t)missing);
    if (!padded)
        return error_no_memory(err);
    memcpy(padded, value->data, value->size);
    memset(padded + value->size, ' ', (size_t)missing);
    *value = value_bytes(padded, value->size + (size_t)missing);
    return 0;
}

const struct key_methods text_keys = {bytes_compare, append_key, key_skip_terminated, read_key};
static const struct key_methods bpchar_keys = {bpchar_compare, bpchar_append_key, key_skip_terminated};
static const struct typmod_methods varchar_typmod = {make_typmod, describe, varchar_fit};
static const struct typmod_methods bpchar_typmod = {make_typmod, describe, bpchar_fit};

static const struct type_methods text_methods = {from_text,   bytes_to_text, from_binary, bytes_to_binary,
                                                 bytes_store, bytes_load,    &text_keys};
static const struct type_methods varchar_methods = {from_text,   bytes_to_text, from_binary, bytes_to_binary,
                                                    bytes_store, bytes_load,    &text_keys,  &varchar_typmod};
static const struct type_methods bpchar_methods = {from_text,   bytes_to_text, from_binary,  bytes_to_binary,
                                                   bytes_store, bytes_load,    &bpchar_keys, &bpchar_typmod};

const struct type type_text = {25, "text", "text", -1, KEY_TEXT, true, &text_methods};
const struct type type_varchar = {1043, "varchar", "character varying", -1, KEY_TEXT, true, &varchar_methods};
const struct type type_bpchar = {1042, "bpchar", "character", -1, KEY_BPCHAR, false, &bpchar_methods};
const struct type type_name = {19, "name", "name", NAME_MAX_BYTES + 1, KEY_TEXT, true, &text_methods};
const struct type type_unknown = {705, "unknown", "unknown", -2, KEY_TEXT, true, &text_methods};
