#include "base/json.h"

#include <ctype.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

struct json json_of(struct slice text)
{
    const uint8_t *start = text.size ? text.data : (const uint8_t *)"";
    return (struct json){.start = start, .at = start, .end = start + text.size, .max_depth = JSON_MAX_DEPTH};
}

/* Moving to the end makes every later read fail too. */
__attribute__((cold)) static bool fail(struct json *json, const char *problem)
{
    if (!json->problem) {
        json->problem = json->at == json->end ? "the text ends too soon" : problem;
        json->problem_offset = (size_t)(json->at - json->start);
    }
    json->at = json->end;
    return false;
}

/* The next byte that is not white space, or -1. */
static inline int next_byte(struct json *json)
{
    for (; json->at < json->end; json->at++) {
        uint8_t byte = *json->at;
        if (byte > ' ' || (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t'))
            return byte;
    }
    return -1;
}

static inline bool take(struct json *json, uint8_t byte)
{
    if (json->at == json->end || *json->at != byte)
        return false;
    json->at++;
    return true;
}

static inline bool is_digit(int byte)
{
    return byte >= '0' && byte <= '9';
}

enum json_kind json_peek(struct json *json)
{
    int byte = next_byte(json);
    switch (byte) {
    case '"':
        return JSON_STRING;
    case '{':
        return JSON_OBJECT;
    case '[':
        return JSON_ARRAY;
    case 'n':
        return JSON_NULL;
    case 't':
    case 'f':
        return JSON_BOOL;
    default:
        return byte == '-' || is_digit(byte) ? JSON_NUMBER : JSON_NONE;
    }
}

/* The first quote, backslash or control character, found sixteen or eight bytes at a time. A borrow can flag
 * a byte wrongly, but only above one that is flagged rightly. */
static inline const uint8_t *find_special(const uint8_t *at, const uint8_t *end)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        __m128i quoting = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                       _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        __m128i control = _mm_cmpeq_epi8(bytes, _mm_min_epu8(bytes, _mm_set1_epi8(' ' - 1)));
        int found = _mm_movemask_epi8(_mm_or_si128(quoting, control));
        if (found)
            return at + __builtin_ctz((unsigned)found);
    }
#endif
    const uint64_t ones = 0x0101010101010101;
    for (; end - at >= 8; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        uint64_t wrapped = ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
        uint64_t found = wrapped & ~word & ones * 0x80;
        if (found)
            return at + __builtin_ctzll(found) / 8;
    }
    while (at < end && *at != '"' && *at != '\\' && *at >= ' ')
        at++;
    return at;
}

__attribute__((noinline)) static bool pass_escape(struct json *json)
{
    if (take(json, 'u')) {
        for (int i = 0; i < 4; i++, json->at++)
            if (json->at == json->end || !isxdigit(*json->at))
                return fail(json, "\\u needs four hexadecimal digits");
        return true;
    }
    if (json->at == json->end || !*json->at || !strchr("\"\\/bfnrt", *json->at))
        return fail(json, "unknown escape sequence");
    json->at++;
    return true;
}

static inline bool read_string(struct json *json, struct json_value *string)
{
    const uint8_t *first = ++json->at;
    bool escaped = false;
    for (;;) {
        json->at = find_special(json->at, json->end);
        if (take(json, '"'))
            break;
        if (!take(json, '\\'))
            return fail(json, "a control character in a string must be escaped");
        if (!pass_escape(json))
            return false;
        escaped = true;
    }
    *string = (struct json_value){slice_of(first, (size_t)(json->at - 1 - first)), JSON_STRING, escaped};
    return true;
}

static inline const uint8_t *find_non_digit(const uint8_t *at, const uint8_t *end)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        __m128i values = _mm_sub_epi8(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8('0'));
        int digits = _mm_movemask_epi8(_mm_cmpeq_epi8(values, _mm_min_epu8(values, _mm_set1_epi8(9))));
        if (digits != 0xffff)
            return at + __builtin_ctz(~(unsigned)digits);
    }
#endif
    while (at < end && is_digit(*at))
        at++;
    return at;
}

static inline bool pass_digits(struct json *json)
{
    const uint8_t *at = find_non_digit(json->at, json->end);
    if (at == json->at)
        return fail(json, "expected a digit");
    json->at = at;
    return true;
}

static void pass_number(struct json *json)
{
    take(json, '-');
    if (!take(json, '0'))
        pass_digits(json);
    if (take(json, '.'))
        pass_digits(json);
    if (take(json, 'e') || take(json, 'E')) {
        if (!take(json, '+'))
            take(json, '-');
        pass_digits(json);
    }
}

static inline void pass_word(struct json *json, const char *word)
{
    size_t size = strlen(word);
    if ((size_t)(json->end - json->at) >= size && memcmp(json->at, word, size) == 0)
        json->at += size;
    else
        fail(json, "expected a value");
}

static bool step_in(struct json *json)
{
    if (json->depth == json->max_depth)
        return fail(json, "values are nested too deeply");
    json->depth++;
    json->at++;
    json->just_entered = true;
    return true;
}

static inline bool next_item(struct json *json, uint8_t closer)
{
    bool first = json->just_entered;
    json->just_entered = false;
    next_byte(json);
    if (take(json, closer)) {
        json->depth--;
        return false;
    }
    return first || take(json, ',') || fail(json, "expected a comma or a closing bracket");
}

bool json_next_element(struct json *json)
{
    return next_item(json, ']');
}

bool json_next_member(struct json *json, struct json_value *name)
{
    if (!next_item(json, '}'))
        return false;
    if (next_byte(json) != '"')
        return fail(json, "expected a name in double quotes");
    if (!read_string(json, name))
        return false;
    next_byte(json);
    return take(json, ':') || fail(json, "expected a colon");
}

__attribute__((noinline)) static void pass_container(struct json *json, enum json_kind kind)
{
    struct json_value name;
    if (step_in(json))
        while (kind == JSON_OBJECT ? json_next_member(json, &name) : json_next_element(json))
            json_read(json);
}

struct json_value json_read(struct json *json)
{
    struct json_value value = {.kind = json_peek(json)};
    const uint8_t *first = json->at;
    switch (value.kind) {
    case JSON_STRING:
        return read_string(json, &value) ? value : (struct json_value){0};
    case JSON_NUMBER:
        pass_number(json);
        break;
    case JSON_NULL:
        pass_word(json, "null");
        break;
    case JSON_BOOL:
        pass_word(json, *first == 't' ? "true" : "false");
        break;
    case JSON_ARRAY:
    case JSON_OBJECT:
        pass_container(json, value.kind);
        break;
    case JSON_NONE:
        fail(json, "expected a value");
        break;
    }
    value.text = slice_of(first, (size_t)(json->at - first));
    return json->problem ? (struct json_value){0} : value;
}

bool json_skip_known(struct json *json, struct slice known)
{
    next_byte(json);
    if ((size_t)(json->end - json->at) < known.size || memcmp(json->at, known.data, known.size) != 0)
        return false;
    json->at += known.size;
    return true;
}

bool json_enter(struct json *json, enum json_kind container)
{
    if (json_peek(json) == container)
        return step_in(json);
    json_read(json);
    return false;
}

int json_finish(struct json *json, struct error *err)
{
    if (next_byte(json) >= 0)
        fail(json, "text follows the value");
    if (json->problem)
        return error_set(err, "22P02", NULL, "invalid JSON at byte %zu: %s", json->problem_offset + 1,
                         json->problem);
    return 0;
}

static uint32_t read_hex4(const uint8_t *digits)
{
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++)
        unit = unit << 4 | (uint32_t)(is_digit(digits[i]) ? digits[i] - '0' : (digits[i] | 0x20) - 'a' + 10);
    return unit;
}

static uint8_t *write_utf8(uint8_t *out, uint32_t code)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (uint8_t)(leads[more] | code >> 6 * more);
    while (more-- > 0)
        *out++ = (uint8_t)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

/* `at` follows a backslash. Returns the address after the escape, or NULL for half a surrogate pair. */
static const uint8_t *read_escape(const uint8_t *at, const uint8_t *end, uint32_t *code)
{
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    if (*at != 'u') {
        const char *letter = strchr(letters, *at);
        *code = letter ? (uint32_t)meanings[letter - letters] : *at;
        return at + 1;
    }
    *code = read_hex4(at + 1);
    at += 5;
    if (*code < 0xd800 || *code > 0xdfff)
        return at;
    uint32_t low = end - at >= 6 && at[0] == '\\' && at[1] == 'u' ? read_hex4(at + 2) : 0;
    if (*code > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return NULL;
    *code = 0x10000 + ((*code - 0xd800) << 10) + (low - 0xdc00);
    return at + 6;
}

int json_string(const struct json_value *string, struct arena *arena, struct slice *text, struct error *err)
{
    *text = string->text;
    if (!string->escaped)
        return 0;
    uint8_t *first = arena_alloc(arena, text->size), *out = first; /* Escapes only shrink. */
    if (!first)
        return error_no_memory(err);
    for (const uint8_t *at = text->data, *end = at + text->size; at < end;) {
        uint32_t code;
        if (*at != '\\')
            *out++ = *at++;
        else if ((at = read_escape(at + 1, end, &code)))
            out = write_utf8(out, code);
        else
            return error_set(err, "22P02", NULL, "a JSON string holds half of a surrogate pair");
    }
    *text = slice_of(first, (size_t)(out - first));
    return 0;
}

bool json_integer(const struct json_value *number, int64_t *integer)
{
    if (number->kind != JSON_NUMBER)
        return false;
    bool negative = number->text.data[0] == '-';
    if (number->text.size - negative > 19)
        return false;
    uint64_t magnitude = 0;
    for (size_t i = negative; i < number->text.size; i++) {
        if (!is_digit(number->text.data[i]))
            return false;
        magnitude = magnitude * 10 + (uint64_t)(number->text.data[i] - '0');
    }
    if (magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *integer = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

const char *json_kind_name(enum json_kind kind)
{
    static const char *const names[] = {"nothing",  "null",     "a boolean", "a number",
                                        "a string", "an array", "an object"};
    return names[kind];
}
