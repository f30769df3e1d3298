/* Measuring, cutting and joining strings. Positions count characters in text, and bytes in bytea. */
#include "types/text.h"

#include <sys/param.h>
#include <utf8proc.h>

#include "sql/functions/implementation.h"

static bool is_bytea(const struct call *call)
{
    return call->routine->arg_types[0] == &type_bytea;
}

/* The size in bytes of the first `count` characters, or bytes. */
static size_t prefix_size(const struct call *call, struct slice text, int64_t count)
{
    if (count <= 0)
        return 0;
    return is_bytea(call) ? MIN((size_t)count, text.size) : text_prefix_size(text, (size_t)count);
}

static struct slice without_prefix(const struct call *call, struct slice text, int64_t count)
{
    size_t skipped = prefix_size(call, text, count);
    return slice_after(text, skipped);
}

static int byte_length(const struct call *call, struct value *out)
{
    return result_integer(out, call->args[0].size);
}

static int bit_length(const struct call *call, struct value *out)
{
    return result_checked_integer(call, (__int128)call->args[0].size * 8, out);
}

static int length(const struct call *call, struct value *out)
{
    return result_integer(out, (int64_t)text_length(arg_slice(call, 0)));
}

static int bpchar_length(const struct call *call, struct value *out)
{
    return result_integer(out, (int64_t)text_length(text_unpadded(arg_slice(call, 0))));
}

static int substring(const struct call *call, struct value *out)
{
    int64_t start = call->args[1].integer;
    struct slice rest = without_prefix(call, arg_slice(call, 0), start - 1);
    if (call->routine->arg_count == 3) {
        int64_t count = call->args[2].integer;
        if (count < 0)
            return error_set(call->err, "22011", NULL, "negative substring length not allowed");
        rest.size = prefix_size(call, rest, start + count - MAX(start, 1));
    }
    return result_slice(out, rest);
}

static int left(const struct call *call, struct value *out)
{
    struct slice text = arg_slice(call, 0);
    int64_t count = call->args[1].integer;
    text.size = prefix_size(call, text, count < 0 ? (int64_t)text_length(text) + count : count);
    return result_slice(out, text);
}

static int right(const struct call *call, struct value *out)
{
    struct slice text = arg_slice(call, 0);
    int64_t count = call->args[1].integer;
    if (count == INT32_MIN) /* PostgreSQL's negation leaves it as it is. */
        return first_argument(call, out);
    int64_t skipped = count < 0 ? -count : (int64_t)text_length(text) - count;
    return result_slice(out, without_prefix(call, text, skipped));
}

static int overlay(const struct call *call, struct value *out)
{
    struct slice text = arg_slice(call, 0), placed = arg_slice(call, 1);
    int64_t start = call->args[2].integer,
            count = (int64_t)(is_bytea(call) ? placed.size : text_length(placed));
    int64_t end = start + (call->routine->arg_count == 4 ? call->args[3].integer : count);
    if (start <= 0)
        return error_set(call->err, "22011", NULL, "negative substring length not allowed");
    if (end > INT32_MAX)
        return error_set(call->err, "22003", NULL, "integer out of range");
    size_t kept = prefix_size(call, text, start - 1);
    struct slice rest = without_prefix(call, text, end - 1);
    uint8_t *to = result_allocate(call, kept + placed.size + rest.size, out);
    if (!to)
        return -1;
    memcpy(mempcpy(mempcpy(to, text.data, kept), placed.data, placed.size), rest.data, rest.size);
    return 0;
}

static int join(const struct call *call, struct value *out)
{
    struct slice a = arg_slice(call, 0), b = arg_slice(call, 1);
    uint8_t *to = result_allocate(call, a.size + b.size, out);
    if (!to)
        return -1;
    memcpy(mempcpy(to, a.data, a.size), b.data, b.size);
    return 0;
}

/* || casts the other operand to text, where concat() prints it. They differ for booleans. */
static int join_as_text(const struct call *call, struct value *out)
{
    uint8_t space[256];
    struct buffer joined = buffer_over(space, sizeof space);
    for (size_t i = 0; i < 2; i++) {
        const struct type *type = call->routine->arg_types[i];
        if (type == &type_bool)
            buffer_append_string(&joined, call->args[i].integer ? "true" : "false");
        else
            value_to_text(type, &call->args[i], &call->environment->format, &joined);
    }
    return result_buffer(call, &joined, out);
}

static int concat_from(const struct call *call, size_t first, struct slice separator, struct value *out)
{
    uint8_t space[256];
    struct buffer joined = buffer_over(space, sizeof space);
    bool started = false;
    for (size_t i = first; i < call->routine->arg_count; i++) {
        if (call->args[i].null)
            continue;
        if (started)
            buffer_append(&joined, separator.data, separator.size);
        started = true;
        value_to_text(call->routine->arg_types[i], &call->args[i], &call->environment->format, &joined);
    }
    return result_buffer(call, &joined, out);
}

static int concat(const struct call *call, struct value *out)
{
    return concat_from(call, 0, slice_of("", 0), out);
}

static int concat_separated(const struct call *call, struct value *out)
{
    return call->args[0].null ? first_argument(call, out) : concat_from(call, 1, arg_slice(call, 0), out);
}

/* Fills `size` bytes with copies of `pattern`, the last of which may be cut short. */
static void fill(uint8_t *to, size_t size, struct slice pattern)
{
    size_t done = MIN(size, pattern.size);
    memcpy(to, pattern.data, done);
    for (; done < size; done *= 2)
        memcpy(to + done, to, MIN(done, size - done));
}

static int repeat(const struct call *call, struct value *out)
{
    struct slice text = arg_slice(call, 0);
    uint64_t size = text.size * (uint64_t)MAX(call->args[1].integer, 0);
    uint8_t *to = result_allocate(call, size, out);
    if (!to)
        return -1;
    fill(to, size, text);
    return 0;
}

static int pad(const struct call *call, bool on_left, struct value *out)
{
    struct slice text = arg_slice(call, 0),
                 filler = call->routine->arg_count == 3 ? arg_slice(call, 2) : slice_of(" ", 1);
    size_t wanted = (size_t)MAX(call->args[1].integer, 0), filler_length = text_length(filler);
    text.size = text_prefix_size(text, wanted);
    size_t missing = wanted - text_length(text);
    if (missing == 0 || filler_length == 0)
        return result_slice(out, text);
    size_t padding =
        missing / filler_length * filler.size + text_prefix_size(filler, missing % filler_length);
    uint8_t *to = result_allocate(call, text.size + padding, out);
    if (!to)
        return -1;
    fill(on_left ? to : to + text.size, padding, filler);
    memcpy(on_left ? to + padding : to, text.data, text.size);
    return 0;
}

static int pad_left(const struct call *call, struct value *out)
{
    return pad(call, true, out);
}

static int pad_right(const struct call *call, struct value *out)
{
    return pad(call, false, out);
}

static int reverse(const struct call *call, struct value *out)
{
    struct slice text = arg_slice(call, 0);
    uint8_t *to = result_allocate(call, text.size, out);
    if (!to)
        return -1;
    for (size_t at = 0, size; at < text.size; at += size) {
        size = utf8_size(text.data[at]);
        memcpy(to + text.size - at - size, text.data + at, size);
    }
    return 0;
}

static int first_code_point(const struct call *call, struct value *out)
{
    int32_t code = 0;
    utf8proc_iterate(call->args[0].data, call->args[0].size, &code);
    return result_integer(out, call->args[0].size ? code : 0);
}

static int character(const struct call *call, struct value *out)
{
    int32_t code = (int32_t)call->args[0].integer;
    if (code < 0)
        return error_set(call->err, "22023", NULL, "character number must be positive");
    if (code == 0)
        return error_set(call->err, "54000", NULL, "null character not permitted");
    if (!utf8proc_codepoint_valid(code))
        return error_set(call->err, "54000", NULL, "requested character %s for encoding: %d",
                         code > 0x10ffff ? "too large" : "not valid", code);
    uint8_t bytes[4];
    *out = value_bytes(bytes, (size_t)utf8proc_encode_char(code, bytes));
    return value_keep(out, call->arena) ? 0 : error_no_memory(call->err);
}

const struct implementation text_functions[] = {
    {"||", "tt", join},
    {"||", "yy", join},
    {"||", "tx", join_as_text},
    {"||", "xt", join_as_text},
    {"concat", "*", concat},
    {"concat_ws", "t*", concat_separated},
    {"length", "t", length},
    {"length", "c", bpchar_length},
    {"length", "y", byte_length},
    {"char_length", "t", length},
    {"char_length", "c", bpchar_length},
    {"character_length", "t", length},
    {"character_length", "c", bpchar_length},
    {"octet_length", "?", byte_length},
    {"bit_length", "?", bit_length},
    {"substring", "?i", substring},
    {"substring", "?ii", substring},
    {"substr", "?i*", substring},
    {"overlay", "??i*", overlay},
    {"left", "ti", left},
    {"right", "ti", right},
    {"repeat", "ti", repeat},
    {"lpad", "ti*", pad_left},
    {"rpad", "ti*", pad_right},
    {"reverse", "t", reverse},
    {"ascii", "t", first_code_point},
    {"chr", "i", character},
    {0},
};
