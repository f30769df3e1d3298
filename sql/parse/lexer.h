/* sql/parse/lexer.h: cuts SQL into tokens, far quicker than parsing it, for the plan cache and the depth
 * limit. It agrees with PostgreSQL on where comments, names and literals end, and judges nothing. */
#pragma once

#include "base/bytes.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_INTEGER,
    TOKEN_DECIMAL,
    TOKEN_STRING, /* in plain quotes, in one piece */
    TOKEN_SYMBOL, /* one character of punctuation or of an operator */
    TOKEN_OTHER,  /* a quoted name, a parameter, any other string, or something left open */
};

struct token {
    enum token_kind kind;
    struct slice text;
    bool spaced; /* white space or a comment stands before it */
};

/* Takes the first token off `rest`. */
struct token lexer_next(struct slice *rest);

static inline bool token_is_symbol(const struct token *token, char symbol)
{
    return token->kind == TOKEN_SYMBOL && token->text.data[0] == (uint8_t)symbol;
}

/* Whether the token is one of the lower-case words, in any case. The list ends with NULL. */
bool token_is_one_of(const struct token *token, const char *const *words);
