/* LIKE and ILIKE. Only the latest % ever needs to take more text, so matching uses no stack, and its time is
 * at worst the product of the two lengths. */
#include "sql/functions/implementation.h"
#include "sql/functions/letter_case.h"
#include "types/text.h"

enum match { MATCH_NO, MATCH_YES, MATCH_BAD_ESCAPE, MATCH_INTERRUPTED };

enum { BYTES_PER_STEP = 64, BYTES_PER_CHARGE = 64 << 10 };

struct matcher {
    struct slice text, pattern;
    bool bytes;
    size_t text_at, pattern_at;
};

static size_t character_size(bool bytes, uint8_t first)
{
    return bytes ? 1 : utf8_size(first);
}

static void skip_character(struct matcher *matcher)
{
    matcher->text_at += character_size(matcher->bytes, matcher->text.data[matcher->text_at]);
}

/* 0 at the end, which for bytea can be a byte of the pattern too, but is never a special one. */
static uint8_t next_symbol(const struct matcher *matcher)
{
    return matcher->pattern_at < matcher->pattern.size ? matcher->pattern.data[matcher->pattern_at] : 0;
}

static bool at_bad_escape(const struct matcher *matcher)
{
    return next_symbol(matcher) == '\\' && matcher->pattern_at + 1 == matcher->pattern.size;
}

/* Takes a run of % and _. Returns false if the text is too short for it. */
static bool take_wildcards(struct matcher *matcher)
{
    for (; next_symbol(matcher) == '%' || next_symbol(matcher) == '_'; matcher->pattern_at++) {
        if (next_symbol(matcher) == '%')
            continue;
        if (matcher->text_at == matcher->text.size)
            return false;
        skip_character(matcher);
    }
    return true;
}

/* Takes one _ or one literal byte, if the text goes on with it. */
static bool take_symbol(struct matcher *matcher)
{
    if (matcher->pattern_at == matcher->pattern.size)
        return false;
    uint8_t symbol = matcher->pattern.data[matcher->pattern_at++];
    if (symbol == '_') {
        skip_character(matcher);
        return true;
    }
    if (symbol == '\\')
        symbol = matcher->pattern.data[matcher->pattern_at++];
    return matcher->text.data[matcher->text_at++] == symbol;
}

/* As in PostgreSQL, a pattern that ends in an escape is an error only if matching gets that far. */
static enum match match(const struct call *call, struct matcher matcher)
{
    size_t wasted_bytes = 0;
    size_t retry_text_at = 0, retry_pattern_at = 0; /* just after the latest % */
    while (matcher.text_at < matcher.text.size) {
        if (next_symbol(&matcher) == '%') {
            if (!take_wildcards(&matcher))
                return MATCH_NO;
            if (matcher.pattern_at == matcher.pattern.size)
                return MATCH_YES;
            if (at_bad_escape(&matcher))
                return MATCH_BAD_ESCAPE;
            retry_text_at = matcher.text_at;
            retry_pattern_at = matcher.pattern_at;
        } else if (at_bad_escape(&matcher)) {
            return MATCH_BAD_ESCAPE;
        } else if (!take_symbol(&matcher)) {
            if (retry_pattern_at == 0)
                return MATCH_NO;
            if ((wasted_bytes += matcher.text_at - retry_text_at) >= BYTES_PER_CHARGE) {
                if (call_charge(call, wasted_bytes / BYTES_PER_STEP) != 0)
                    return MATCH_INTERRUPTED;
                wasted_bytes = 0;
            }
            retry_text_at += character_size(matcher.bytes, matcher.text.data[retry_text_at]);
            matcher.text_at = retry_text_at;
            matcher.pattern_at = retry_pattern_at;
        }
    }
    while (next_symbol(&matcher) == '%')
        matcher.pattern_at++;
    return matcher.pattern_at == matcher.pattern.size ? MATCH_YES : MATCH_NO;
}

static int test(const struct call *call, bool any_case, enum match wanted, struct value *out)
{
    struct value text = call->args[0], pattern = call->args[1];
    if (any_case && (letter_case_convert(call, 0, CASE_LOWER, &text) != 0 ||
                     letter_case_convert(call, 1, CASE_LOWER, &pattern) != 0))
        return -1;
    enum match found = match(call, (struct matcher){value_slice(&text), value_slice(&pattern),
                                                    call->routine->arg_types[0] == &type_bytea});
    if (found == MATCH_INTERRUPTED)
        return -1;
    if (found == MATCH_BAD_ESCAPE)
        return error_set(call->err, "22025", NULL, "LIKE pattern must not end with escape character");
    return result_integer(out, found == wanted);
}

static int like(const struct call *call, struct value *out)
{
    return test(call, false, MATCH_YES, out);
}

static int not_like(const struct call *call, struct value *out)
{
    return test(call, false, MATCH_NO, out);
}

static int ilike(const struct call *call, struct value *out)
{
    return test(call, true, MATCH_YES, out);
}

static int not_ilike(const struct call *call, struct value *out)
{
    return test(call, true, MATCH_NO, out);
}

/* Rewrites a pattern so that its escape character is the backslash. */
static int like_escape(const struct call *call, struct value *out)
{
    struct slice pattern = arg_slice(call, 0), escape = arg_slice(call, 1);
    bool bytes = call->routine->arg_types[0] == &type_bytea, escaped = false;
    if (escape.size && escape.size != character_size(bytes, escape.data[0]))
        return error_set(call->err, "22025", "Escape string must be empty or one character.",
                         "invalid escape string");
    uint8_t *start = result_allocate(call, 2 * pattern.size, out), *to = start;
    if (!start)
        return -1;
    for (size_t at = 0; at < pattern.size;) {
        struct slice character = slice_of(pattern.data + at, character_size(bytes, pattern.data[at]));
        bool escapes = !escaped && slice_equal(character, escape);
        if (escapes || (!escaped && character.data[0] == '\\'))
            *to++ = '\\';
        if (!escapes)
            to = mempcpy(to, character.data, character.size);
        escaped = escapes;
        at += character.size;
    }
    return result_slice(out, slice_of(start, (size_t)(to - start)));
}

const struct implementation like_functions[] = {
    {"~~", "??", like},
    {"!~~", "??", not_like},
    {"~~*", "st", ilike},
    {"!~~*", "st", not_ilike},
    {"like_escape", "??", like_escape},
    {0},
};
