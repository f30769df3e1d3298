/* The order of jsonb. Two values compare as their runs of tokens do: one for each scalar and each member's
 * name, and one at the start of each array or object. Containers order by their counts first, so nothing
 * needs to mark their ends. */
#include "types/ascii.h"
#include "types/json.h"
#include "types/methods.h"

/* PostgreSQL holds a lone scalar as an array of one, which puts the empty array before all else. */
enum rank { LONE_EMPTY_ARRAY, NULL_RANK, STRING, NEGATIVE, NUMBER, BOOLEAN, ARRAY, OBJECT, END };

/* Ordered by each field in turn, and the other way round among negative numbers. */
struct token {
    enum rank rank;
    uint32_t count;    /* of elements, members or whole digits; 1 for true */
    struct slice text; /* a string with its escapes, or a number with no sign and no needless zeros */
};

struct tokens {
    const uint8_t *start, *at, *end;
};

static struct tokens tokens_of(const struct value *value)
{
    return (struct tokens){value->data, value->data, value->data + value->size};
}

static struct token number_token(struct slice text)
{
    bool negative = text.data[0] == '-';
    text = slice_after(text, negative);
    const uint8_t *point = memchr(text.data, '.', text.size);
    size_t whole = point ? (size_t)(point - text.data) : text.size;
    while (text.size > whole && (text.data[text.size - 1] == '0' || text.data[text.size - 1] == '.'))
        text.size--;
    return (struct token){negative ? NEGATIVE : NUMBER, (uint32_t)whole, text};
}

static struct token next_token(struct tokens *tokens)
{
    while (tokens->at < tokens->end && strchr(",: ]}", *tokens->at))
        tokens->at++;
    struct slice rest = slice_of(tokens->at, (size_t)(tokens->end - tokens->at));
    if (rest.size == 0)
        return (struct token){END};
    if (*rest.data == '[' || *rest.data == '{') {
        uint32_t count = (uint32_t)json_value_count(rest);
        bool lone_and_empty = tokens->at++ == tokens->start && count == 0;
        return (struct token){*rest.data == '{' ? OBJECT : lone_and_empty ? LONE_EMPTY_ARRAY : ARRAY, count};
    }
    struct json json = json_of(rest);
    struct json_value scalar = json_read(&json);
    tokens->at = json.at;
    if (scalar.kind == JSON_NUMBER)
        return number_token(scalar.text);
    if (scalar.kind == JSON_STRING)
        return (struct token){STRING, 0, scalar.text};
    return (struct token){scalar.kind == JSON_BOOL ? BOOLEAN : NULL_RANK, *rest.data == 't'};
}

/* Takes the next byte that the text stands for, or 0 at its end. Only control characters are written as \u.
 */
static uint8_t take_byte(struct slice *text)
{
    static const char letters[] = "\"\\bfnrt", meanings[] = "\"\\\b\f\n\r\t";
    if (text->size == 0)
        return 0;
    const uint8_t *at = text->data;
    size_t size = *at != '\\' ? 1 : at[1] != 'u' ? 2 : 6;
    *text = slice_of(at + size, text->size - size);
    if (size == 6)
        return (uint8_t)(ascii_hex_value(at[4]) * 16 + ascii_hex_value(at[5]));
    return size == 1 ? *at : (uint8_t)meanings[strchr(letters, at[1]) - letters];
}

static int compare_tokens(struct token a, struct token b)
{
    if (a.rank != b.rank)
        return a.rank < b.rank ? -1 : 1;
    int order = (a.count > b.count) - (a.count < b.count);
    while (order == 0 && (a.text.size || b.text.size))
        order = take_byte(&a.text) - take_byte(&b.text);
    return a.rank == NEGATIVE ? -order : order;
}

static int compare(const struct value *a, const struct value *b)
{
    struct tokens first = tokens_of(a), second = tokens_of(b);
    for (;;) {
        struct token token = next_token(&first);
        int order = compare_tokens(token, next_token(&second));
        if (order || token.rank == END)
            return order;
    }
}

static void write_key(const struct value *value, struct buffer *out)
{
    struct tokens tokens = tokens_of(value);
    for (struct token token; (token = next_token(&tokens)).rank != END;) {
        buffer_append_byte(out, (uint8_t)token.rank);
        size_t start = out->size;
        struct value count = value_integer(token.count);
        integer_keys.append(&count, out);
        while (token.text.size)
            buffer_append_byte(out, take_byte(&token.text));
        buffer_append_byte(out, 0);
        if (token.rank == NEGATIVE)
            key_invert(out, start);
    }
}

static void append_key(const struct value *value, struct buffer *out)
{
    key_append_nested(write_key, value, out);
}

const struct key_methods jsonb_keys = {compare, append_key, key_skip_terminated};
