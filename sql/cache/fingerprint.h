/* sql/cache/fingerprint.h: what a statement has in common with those that differ from it only in literals.
 *
 * The key is the text without its comments, with each number and plain string replaced by its type. The
 * binder then says which of those tokens the plan treats as mere values. The others, such as the 1 of ORDER
 * BY 1, must be the same for the plan to serve again. */
#pragma once

#include "sql/query.h"

struct literal_token {
    struct slice text; /* with its quotes */
    int location;
    int minus_location; /* of a minus sign just before it, or -1 */
    bool lifted;        /* the plan takes it as a value */
    bool pinned;        /* but depends on its text all the same */
};

enum { FINGERPRINT_INLINE_BYTES = 512, FINGERPRINT_INLINE_TOKENS = 16 };

/* It borrows the statement's text, and must not be moved. */
struct fingerprint {
    struct buffer key;
    struct buffer token_bytes;
    struct literal_token *tokens;
    size_t token_count;
    uint8_t key_space[FINGERPRINT_INLINE_BYTES];
    struct literal_token token_space[FINGERPRINT_INLINE_TOKENS];
};

/* `statement` is a part of source->text. The key also covers all else that binding depends on.
 * Call fingerprint_free() whether or not this fails. */
int fingerprint_take(struct fingerprint *fingerprint, const struct query_context *context,
                     const struct query_source *source, struct slice statement, struct error *err);
void fingerprint_free(struct fingerprint *fingerprint);

/* Appends what, beside the statement and its parameters, decides the meaning of names. */
void fingerprint_append_names(const struct query_context *context, struct buffer *out);

/* Marks and returns the token that gave the parser the constant `text` at `location`, or returns -1. */
int fingerprint_lift(struct fingerprint *fingerprint, int location, const char *text, bool *negated);
/* `token` may be -1. */
void fingerprint_pin(struct fingerprint *fingerprint, int token);

/* The text of the value that a token stands for, in `arena`. Its `data` is NULL if there is no room. */
struct slice token_value_text(const struct literal_token *token, bool negated, struct arena *arena);

/* The type of a number as it is written: the first of int4, int8 and numeric that holds it. */
const struct type *number_type(struct slice text);
