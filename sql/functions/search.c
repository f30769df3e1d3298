/* Functions that look for one string in another. No character's UTF-8 occurs inside another's, so they can
 * all search by bytes. */
#include "sql/functions/implementation.h"
#include "types/text.h"

/* The offset of the first `needle` from `from` on, or SIZE_MAX. */
static size_t find(struct slice text, size_t from, struct slice needle)
{
    const uint8_t *found = memmem(text.data + from, text.size - from, needle.data, needle.size);
    return found ? (size_t)(found - text.data) : SIZE_MAX;
}

/* Matches do not overlap, and an empty needle has none. */
static size_t count_matches(struct slice text, struct slice needle)
{
    size_t count = 0;
    for (size_t at = 0; needle.size && (at = find(text, at, needle)) != SIZE_MAX; at += needle.size)
        count++;
    return count;
}

static int position(const struct call *call, struct value *out)
{
    struct slice text = arg_slice(call, 0);
    text.size = find(text, 0, arg_slice(call, 1));
    if (text.size == SIZE_MAX)
        return result_integer(out, 0);
    return result_integer(
        out, 1 + (int64_t)(call->routine->arg_types[0] == &type_bytea ? text.size : text_length(text)));
}

static int starts_with(const struct call *call, struct value *out)
{
    struct slice text = arg_slice(call, 0), prefix = arg_slice(call, 1);
    return result_integer(out, prefix.size <= text.size && memcmp(text.data, prefix.data, prefix.size) == 0);
}

static int replace(const struct call *call, struct value *out)
{
    struct slice text = arg_slice(call, 0), old = arg_slice(call, 1), new_text = arg_slice(call, 2);
    size_t count = count_matches(text, old), from = 0;
    if (count == 0)
        return first_argument(call, out);
    uint8_t *to = result_allocate(call, text.size - count * old.size + count * new_text.size, out);
    if (!to)
        return -1;
    for (; count; count--) {
        size_t match = find(text, from, old);
        to = mempcpy(mempcpy(to, text.data + from, match - from), new_text.data, new_text.size);
        from = match + old.size;
    }
    memcpy(to, text.data + from, text.size - from);
    return 0;
}

static int translate(const struct call *call, struct value *out)
{
    struct slice text = arg_slice(call, 0), from = arg_slice(call, 1), to = arg_slice(call, 2);
    uint8_t space[256];
    struct buffer result = buffer_over(space, sizeof space);
    int status = 0;
    for (size_t at = 0; status == 0 && at < text.size; at += utf8_size(text.data[at])) {
        struct slice character = slice_of(text.data + at, utf8_size(text.data[at]));
        size_t found = find(from, 0, character);
        if (found != SIZE_MAX) {
            size_t start = text_prefix_size(to, text_length(slice_of(from.data, found)));
            character = slice_of(to.data + start, start < to.size ? utf8_size(to.data[start]) : 0);
        }
        buffer_append(&result, character.data, character.size);
        status = call_charge(call, from.size >> 8);
    }
    return result_built(call, status, &result, out);
}

static int split_part(const struct call *call, struct value *out)
{
    struct slice text = arg_slice(call, 0), delimiter = arg_slice(call, 1);
    int64_t wanted = call->args[2].integer, fields = 1 + (int64_t)count_matches(text, delimiter);
    if (wanted == 0)
        return error_set(call->err, "22023", NULL, "field position must not be zero");
    if (wanted < 0)
        wanted += fields + 1;
    if (wanted < 1 || wanted > fields)
        return result_slice(out, slice_of("", 0));
    size_t start = 0;
    for (int64_t field = 1; field < wanted; field++)
        start = find(text, start, delimiter) + delimiter.size;
    size_t end = wanted == fields ? text.size : find(text, start, delimiter);
    return result_slice(out, slice_of(text.data + start, end - start));
}

static int trim(const struct call *call, bool leading, bool trailing, struct value *out)
{
    struct slice text = arg_slice(call, 0),
                 set = call->routine->arg_count == 2 ? arg_slice(call, 1) : slice_of(" ", 1);
    bool bytes = call->routine->arg_types[0] == &type_bytea;
    while (leading && text.size) {
        size_t size = bytes ? 1 : utf8_size(text.data[0]);
        if (find(set, 0, slice_of(text.data, size)) == SIZE_MAX)
            break;
        text = slice_after(text, size);
    }
    while (trailing && text.size) {
        size_t last = text.size - 1;
        while (!bytes && utf8_is_continuation(text.data[last]))
            last--;
        if (find(set, 0, slice_after(text, last)) == SIZE_MAX)
            break;
        text.size = last;
    }
    return result_slice(out, text);
}

static int trim_both(const struct call *call, struct value *out)
{
    return trim(call, true, true, out);
}

static int trim_leading(const struct call *call, struct value *out)
{
    return trim(call, true, false, out);
}

static int trim_trailing(const struct call *call, struct value *out)
{
    return trim(call, false, true, out);
}

const struct implementation search_functions[] = {
    {"position", "??", position},
    {"strpos", "tt", position},
    {"starts_with", "tt", starts_with},
    {"^@", "tt", starts_with},
    {"replace", "ttt", replace},
    {"split_part", "tti", split_part},
    {"btrim", "*", trim_both},
    {"ltrim", "*", trim_leading},
    {"rtrim", "*", trim_trailing},
    {"translate", "ttt", translate},
    {0},
};
