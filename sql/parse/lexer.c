#include "sql/parse/lexer.h"

#include "types/ascii.h"

#include <strings.h>

static bool starts_word(uint8_t c)
{
    return ascii_is_letter(c) || c == '_' || c >= 0x80;
}

static bool is_newline(uint8_t c)
{
    return c == '\n' || c == '\r';
}

static bool is_space(uint8_t c)
{
    return c == ' ' || c == '\t' || c == '\f' || is_newline(c);
}

static bool starts_with(const uint8_t *at, const uint8_t *end, char first, char second)
{
    return end - at >= 2 && at[0] == (uint8_t)first && at[1] == (uint8_t)second;
}

static const uint8_t *skip_digits(const uint8_t *at, const uint8_t *end)
{
    while (at < end && ascii_is_digit(*at))
        at++;
    return at;
}

/* Spaces and `--` comments. */
static const uint8_t *skip_blanks(const uint8_t *at, const uint8_t *end)
{
    for (;;) {
        while (at < end && is_space(*at))
            at++;
        if (!starts_with(at, end, '-', '-'))
            return at;
        while (at < end && !is_newline(*at))
            at++;
    }
}

/* Block comments nest. NULL if this one never ends. */
static const uint8_t *skip_comment(const uint8_t *at, const uint8_t *end)
{
    size_t depth = 0;
    while (at < end) {
        if (starts_with(at, end, '/', '*')) {
            depth++;
            at += 2;
        } else if (starts_with(at, end, '*', '/')) {
            at += 2;
            if (--depth == 0)
                return at;
        } else {
            at++;
        }
    }
    return NULL;
}

/* From an opening quote to after its closing one. NULL if there is none. */
static const uint8_t *skip_quoted(const uint8_t *at, const uint8_t *end, bool backslashes)
{
    uint8_t quote = *at++;
    while (at < end) {
        if ((backslashes && *at == '\\' && end - at >= 2) || starts_with(at, end, (char)quote, (char)quote))
            at += 2;
        else if (*at++ == quote)
            return at;
    }
    return NULL;
}

/* A string goes on in another pair of quotes on a later line. */
static const uint8_t *skip_string(const uint8_t *at, const uint8_t *end, bool backslashes,
                                  enum token_kind *kind)
{
    *kind = backslashes ? TOKEN_OTHER : TOKEN_STRING;
    while ((at = skip_quoted(at, end, backslashes))) {
        const uint8_t *next = skip_blanks(at, end);
        size_t gap = (size_t)(next - at);
        if (next == end || *next != '\'' || !(memchr(at, '\n', gap) || memchr(at, '\r', gap)))
            return at;
        *kind = TOKEN_OTHER;
        at = next;
    }
    *kind = TOKEN_OTHER;
    return end;
}

static const uint8_t *skip_number(const uint8_t *at, const uint8_t *end, enum token_kind *kind)
{
    const uint8_t *whole_end = at = skip_digits(at, end);
    if (at < end && *at == '.')
        at = skip_digits(at + 1, end);
    if (end - at >= 2 && (*at | 0x20) == 'e') {
        const uint8_t *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        if (exponent < end && ascii_is_digit(*exponent))
            at = skip_digits(exponent, end);
    }
    *kind = at == whole_end ? TOKEN_INTEGER : TOKEN_DECIMAL;
    return at;
}

/* A parameter, or a string between two tags such as $body$. */
static const uint8_t *skip_dollar(const uint8_t *start, const uint8_t *end)
{
    const uint8_t *at = start + 1;
    if (at < end && ascii_is_digit(*at))
        return skip_digits(at, end);
    while (at < end && (starts_word(*at) || ascii_is_digit(*at)))
        at++;
    if (at == end || *at != '$')
        return start + 1;
    size_t tag_size = (size_t)(++at - start);
    const uint8_t *close = memmem(at, (size_t)(end - at), start, tag_size);
    return close ? close + tag_size : end;
}

static const uint8_t *skip_word(const uint8_t *start, const uint8_t *end, enum token_kind *kind)
{
    const uint8_t *at = start;
    while (at < end && (starts_word(*at) || ascii_is_digit(*at) || *at == '$'))
        at++;
    *kind = TOKEN_WORD;
    if (at - start == 1 && at < end && *at == '\'' && strchr("bexn", *start | 0x20)) {
        at = skip_string(at, end, (*start | 0x20) == 'e', kind);
        *kind = TOKEN_OTHER;
    } else if (at - start == 1 && (*start | 0x20) == 'u' && starts_with(at, end, '&', '\'')) {
        at = skip_string(at + 1, end, false, kind);
        *kind = TOKEN_OTHER;
    }
    return at;
}

static const uint8_t *skip_token(const uint8_t *at, const uint8_t *end, enum token_kind *kind)
{
    if (starts_word(*at))
        return skip_word(at, end, kind);
    if (ascii_is_digit(*at) || (*at == '.' && end - at >= 2 && ascii_is_digit(at[1])))
        return skip_number(at, end, kind);
    if (*at == '\'')
        return skip_string(at, end, false, kind);
    *kind = TOKEN_OTHER;
    if (*at == '$')
        return skip_dollar(at, end);
    if (*at == '"') {
        at = skip_quoted(at, end, false);
        return at ? at : end;
    }
    if (starts_with(at, end, '/', '*'))
        return end;
    *kind = TOKEN_SYMBOL;
    return at + 1;
}

struct token lexer_next(struct slice *rest)
{
    if (rest->size == 0)
        return (struct token){.kind = TOKEN_END, .text = *rest};
    const uint8_t *end = rest->data + rest->size, *at = skip_blanks(rest->data, end), *after;
    while (starts_with(at, end, '/', '*') && (after = skip_comment(at, end)))
        at = skip_blanks(after, end);

    struct token token = {.kind = TOKEN_END, .spaced = at != rest->data};
    after = at < end ? skip_token(at, end, &token.kind) : end;
    token.text = slice_of(at, (size_t)(after - at));
    *rest = slice_of(after, (size_t)(end - after));
    return token;
}

bool token_is_one_of(const struct token *token, const char *const *words)
{
    for (; token->kind == TOKEN_WORD && *words; words++)
        if (strlen(*words) == token->text.size &&
            strncasecmp(*words, (const char *)token->text.data, token->text.size) == 0)
            return true;
    return false;
}
