/* Escapes, brackets and classes. Case and classes are the C library's, as they are in PostgreSQL. */
#include <utf8proc.h>
#include <wctype.h>

#include "sql/functions/letter_case.h"
#include "sql/functions/regex/syntax.h"
#include "types/ascii.h"

enum { LAST_ASCII = 0x7f, LAST_SPACE = 0x3000, LAST_CASED = 0x1e943, LAST_CODE = 0x10ffff };

static const char BAD_ESCAPE[] = "invalid escape \\ sequence", OPEN_BRACKET[] = "brackets [] not balanced";

bool regex_take(struct parser *parser, const char *text)
{
    size_t size = strlen(text);
    bool found = (size_t)(parser->end - parser->at) >= size && memcmp(parser->at, text, size) == 0;
    parser->at += found ? size : 0;
    return found;
}

int32_t regex_read_character(struct parser *parser)
{
    int32_t code;
    parser->at += utf8proc_iterate(parser->at, parser->end - parser->at, &code);
    return code;
}

int32_t regex_lower(unsigned flags, int32_t code)
{
    return flags & REGEX_ASCII && code > LAST_ASCII ? code
                                                    : (int32_t)towlower_l((wint_t)code, unicode_locale());
}

static int32_t upper(unsigned flags, int32_t code)
{
    return flags & REGEX_ASCII && code > LAST_ASCII ? code
                                                    : (int32_t)towupper_l((wint_t)code, unicode_locale());
}

/* -1 if there are too few digits. */
static int64_t read_digits(struct parser *parser, int base, int least, int most)
{
    uint32_t number = 0;
    int count = 0;
    for (int digit; count < most && parser->at < parser->end && (digit = ascii_hex_value(*parser->at)) >= 0 &&
                    digit < base;
         parser->at++, count++)
        number = number * (uint32_t)base + (uint32_t)digit;
    return count < least ? -1 : (int64_t)number;
}

/* A number is a back-reference if it is one digit or names a group so far, and otherwise is octal. */
static int64_t read_numbered(struct parser *parser, struct escape *escape)
{
    const uint8_t *first = parser->at;
    int64_t number = read_digits(parser, 10, 1, UINT8_MAX);
    if (*first != '0' && (parser->at == first + 1 || (number > 0 && (size_t)number <= parser->group_count))) {
        escape->kind = ESCAPE_REFERENCE;
        return number;
    }
    parser->at = first;
    number = read_digits(parser, 8, 1, 3);
    parser->at -= number > UINT8_MAX;
    return number > UINT8_MAX ? number >> 3 : number;
}

int regex_read_escape(struct parser *parser, struct escape *escape)
{
    static const char letters[] = "abBefnrtv", meanings[] = "\a\b\\\033\f\n\r\t\v";
    if (parser->at == parser->end)
        return regex_invalid(parser, BAD_ESCAPE);
    *escape = (struct escape){ESCAPE_CHARACTER};
    int64_t code = ascii_is_digit(*parser->at) ? '0' : regex_read_character(parser);
    if (code == '0')
        code = read_numbered(parser, escape);
    else if (code > LAST_ASCII || !ascii_is_letter((int)code))
        escape->kind = ESCAPE_CHARACTER;
    else if (strchr(letters, (int)code))
        code = (uint8_t)meanings[strchr(letters, (int)code) - letters];
    else if (strchr("dDsSwW", (int)code))
        escape->kind = ESCAPE_CLASS;
    else if (strchr("AZmMyY", (int)code))
        escape->kind = ESCAPE_CONSTRAINT;
    else if (code == 'c')
        code = parser->at < parser->end ? regex_read_character(parser) & 0x1f : -1;
    else if (code == 'u' || code == 'U')
        code = code == 'u' ? read_digits(parser, 16, 4, 4) : read_digits(parser, 16, 8, 8);
    else
        code = code == 'x' ? read_digits(parser, 16, 1, UINT8_MAX) : -1;
    if (code < 0 || code >= INT32_MAX)
        return regex_invalid(parser, BAD_ESCAPE);
    escape->code = (int32_t)code;
    return utf8proc_codepoint_valid(escape->code)
               ? 0
               : regex_unsupported(parser->err, "a code that is no character's");
}

static void append_range(int32_t first, int32_t last, struct buffer *set)
{
    buffer_printf(set, first == last ? "\\x{%x}" : "\\x{%x}-\\x{%x}", first, last);
}

/* Where case is ignored, a letter stands for its two cases, and not for itself if it is a third. */
static void append_cases(const struct parser *parser, int32_t code, struct buffer *set)
{
    int32_t low = code, high = code;
    if (parser->flags & REGEX_ANY_CASE) {
        low = regex_lower(parser->flags, code);
        high = upper(parser->flags, code);
    }
    append_range(low, low, set);
    if (high != low)
        append_range(high, high, set);
}

void regex_append_character(const struct parser *parser, int32_t code, struct buffer *source)
{
    buffer_append_byte(source, '[');
    append_cases(parser, code, source);
    buffer_append_byte(source, ']');
}

static void append_cased_range(const struct parser *parser, int32_t first, int32_t last, struct buffer *set)
{
    append_range(first, last, set);
    for (int32_t code = first; parser->flags & REGEX_ANY_CASE && code <= last && code <= LAST_CASED; code++) {
        int32_t cases[] = {regex_lower(parser->flags, code), upper(parser->flags, code)};
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            if (cases[i] < first || cases[i] > last)
                append_range(cases[i], cases[i], set);
    }
}

static void append_library_class(const struct parser *parser, const char *name, struct buffer *set)
{
    locale_t locale = unicode_locale();
    wctype_t class = wctype_l(name, locale);
    int32_t last = parser->flags & REGEX_ASCII  ? LAST_ASCII
                   : strcmp(name, "space") == 0 ? LAST_SPACE
                                                : LAST_CODE;
    for (int32_t code = 0; code <= last; code++) {
        int32_t first = code;
        while (code <= last && iswctype_l((wint_t)code, class, locale))
            code++;
        if (code > first)
            append_range(first, code - 1, set);
    }
}

/* False if there is no such class. The letters and digits are too many to list each time, and Unicode's own
 * properties name the same ones. */
static bool append_class(const struct parser *parser, struct slice name, struct buffer *set)
{
    static const struct {
        const char *name, *ascii, *unicode; /* with neither, the library is asked */
    } classes[] = {
        {"alnum", "0-9A-Za-z", "\\p{Alphabetic}\\p{Nd}"},
        {"word", "0-9A-Za-z_", "\\p{Alphabetic}\\p{Nd}_"},
        {"digit", "0-9"},
        {"xdigit", "0-9A-Fa-f"},
        {"ascii", "\\x00-\\x7f"},
        {"blank", "\\t\\x20"},
        {"cntrl", "\\x00-\\x1f\\x7f-\\x9f"},
        {"alpha"},
        {"lower"},
        {"upper"},
        {"space"},
        {"punct"},
        {"graph"},
        {"print"},
    };
    if (parser->flags & REGEX_ANY_CASE &&
        (slice_equal(name, slice_of_string("lower")) || slice_equal(name, slice_of_string("upper"))))
        name = slice_of_string("alpha");
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (!slice_equal(name, slice_of_string(classes[i].name)))
            continue;
        if (!classes[i].ascii)
            append_library_class(parser, classes[i].name, set);
        else
            buffer_append_string(set, classes[i].unicode && !(parser->flags & REGEX_ASCII)
                                          ? classes[i].unicode
                                          : classes[i].ascii);
        return true;
    }
    return false;
}

static struct slice shorthand_class(int32_t letter)
{
    return slice_of_string((letter | 0x20) == 'd' ? "digit" : (letter | 0x20) == 's' ? "space" : "word");
}

void regex_append_shorthand(const struct parser *parser, int32_t letter, struct buffer *source)
{
    buffer_append_string(source, letter < 'a' ? "[^" : "[");
    append_class(parser, shorthand_class(letter), source);
    buffer_append_byte(source, ']');
}

struct bracket {
    struct buffer set;
    struct buffer others; /* \D, \S and \W, each followed by | */
};

enum { NO_CHARACTER = -1 };

/* Reads [.a.], [=a=] or [:name:] from its second character on. */
static int read_named(struct parser *parser, struct bracket *bracket, int32_t *code)
{
    uint8_t closer[] = {*parser->at++, ']'};
    const uint8_t *end = memmem(parser->at, (size_t)(parser->end - parser->at), closer, sizeof closer);
    if (!end || end + sizeof closer == parser->end)
        return regex_invalid(parser, OPEN_BRACKET);
    struct slice name = slice_of(parser->at, (size_t)(end - parser->at));
    if (closer[0] == ':' && !append_class(parser, name, &bracket->set))
        return regex_invalid(parser, "invalid character class");
    if (closer[0] != ':') {
        if (name.size == 0)
            return regex_invalid(parser, "invalid collating element");
        int32_t character = regex_read_character(parser);
        if (parser->at != end)
            return regex_unsupported(parser->err, "a named collating element");
        if (closer[0] == '.')
            *code = character;
        else
            append_cases(parser, character, &bracket->set);
    }
    parser->at = end + sizeof closer;
    return 0;
}

/* Gives a character, which may start a range. Anything else it appends itself. */
static int read_item(struct parser *parser, struct bracket *bracket, int32_t *code)
{
    *code = NO_CHARACTER;
    if (parser->at == parser->end)
        return regex_invalid(parser, OPEN_BRACKET);
    int32_t first = regex_read_character(parser);
    if (first == '[' && parser->at < parser->end && strchr(".=:", *parser->at))
        return read_named(parser, bracket, code);
    struct escape escape = {ESCAPE_CHARACTER, first};
    if (first == '\\' && regex_read_escape(parser, &escape) != 0)
        return -1;
    if (escape.kind == ESCAPE_CHARACTER) {
        *code = escape.code;
    } else if (escape.kind != ESCAPE_CLASS) {
        return regex_invalid(parser, BAD_ESCAPE);
    } else if (escape.code >= 'a') {
        append_class(parser, shorthand_class(escape.code), &bracket->set);
    } else {
        regex_append_shorthand(parser, escape.code, &bracket->others);
        buffer_append_byte(&bracket->others, '|');
    }
    return 0;
}

static bool at_range_mark(const struct parser *parser)
{
    return parser->at < parser->end && *parser->at == '-' &&
           (parser->at + 1 == parser->end || parser->at[1] != ']');
}

static int read_items(struct parser *parser, struct bracket *bracket)
{
    for (bool started = false; !started || !regex_take(parser, "]"); started = true) {
        int32_t first, last;
        if (started && at_range_mark(parser))
            return regex_invalid(parser, "invalid character range");
        if (read_item(parser, bracket, &first) != 0)
            return -1;
        if (first != NO_CHARACTER && at_range_mark(parser)) {
            parser->at++;
            if (read_item(parser, bracket, &last) != 0)
                return -1;
            if (parser->at == parser->end)
                return regex_invalid(parser, OPEN_BRACKET);
            if (last < first)
                return regex_invalid(parser, "invalid character range");
            append_cased_range(parser, first, last, &bracket->set);
        } else if (first != NO_CHARACTER) {
            append_cases(parser, first, &bracket->set);
        }
        if (bracket->set.size + bracket->others.size > 8 * REGEX_MAX_BYTES)
            return regex_too_complex(parser->err);
    }
    return 0;
}

int regex_read_bracket(struct parser *parser, struct buffer *source)
{
    struct bracket bracket = {0};
    bool negated = regex_take(parser, "^");
    if (negated && parser->flags & REGEX_NEWLINE_STOPS)
        buffer_append_string(&bracket.set, "\\n");
    int status = read_items(parser, &bracket);
    if (bracket.others.size)
        buffer_printf(source, negated ? "(?:(?!%s[\\x00%s]).)" : "(?:%s[\\x00%s])",
                      buffer_string(&bracket.others), buffer_string(&bracket.set));
    else
        buffer_printf(source, negated ? "[^%s]" : "[%s]", buffer_string(&bracket.set));
    source->failed |= bracket.set.failed || bracket.others.failed;
    buffer_free(&bracket.set);
    buffer_free(&bracket.others);
    return status;
}
