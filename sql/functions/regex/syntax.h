/* sql/functions/regex/syntax.h: a pattern's parts, and the parser that makes them. Private to this folder. */
#pragma once

#include "sql/functions/regex/regex.h"

enum { REGEX_MAX_BYTES = 32768, REGEX_MAX_DEPTH = 100, REGEX_UNBOUNDED = 256 };

/* In a part's source, these stand around whatever is repeated without bound. */
#define LOOP_OPEN "\1"
#define LOOP_CLOSE "\2"

enum part_trait {
    PREFERS_LONG = 1,
    PREFERS_SHORT = 2,
    MIXED = 4, /* there are both within it */
    HAS_GROUP = 8,
    HAS_REFERENCE = 16,
};

/* A plain part has nothing inside that needs to be found. */
enum part_kind { PART_PLAIN, PART_SEQUENCE, PART_CHOICE, PART_GROUP, PART_LOOP, PART_REFERENCE };

struct part {
    enum part_kind kind;
    unsigned traits;
    const char *source; /* for PCRE2. A back-reference is any text there, and is checked afterwards. */
    struct part *first, *second;
    int least, most; /* of a loop or a reference */
    size_t group;    /* its own, or the one referred to */
    void *code;      /* compiled when first needed */
};

struct parser {
    const uint8_t *at, *end;
    unsigned flags;
    struct arena *arena;
    struct error *err;
    size_t group_count;
    bool closed[REGEX_MAX_GROUPS + 1];
    int depth;
    bool in_lookaround;
};

/* The fields up to `err` must be set. NULL on failure. */
struct part *regex_parse(struct parser *parser);

/* What a backslash and the characters after it stand for. */
struct escape {
    enum { ESCAPE_CHARACTER, ESCAPE_CLASS, ESCAPE_CONSTRAINT, ESCAPE_REFERENCE } kind;
    int32_t code; /* the character, the escape's letter, or the group */
};

/* These read on from after the backslash or the bracket. */
int regex_read_escape(struct parser *parser, struct escape *escape);
int regex_read_bracket(struct parser *parser, struct buffer *source);
int32_t regex_read_character(struct parser *parser);
/* Passes `text` if the pattern goes on with it. */
bool regex_take(struct parser *parser, const char *text);

/* Each appends one item that a quantifier can follow. `letter` is that of \d, \S and so on. */
void regex_append_character(const struct parser *parser, int32_t code, struct buffer *source);
void regex_append_shorthand(const struct parser *parser, int32_t letter, struct buffer *source);
int32_t regex_lower(unsigned flags, int32_t code);

#define regex_invalid(parser, problem)                                                                       \
    error_set((parser)->err, "2201B", NULL, "invalid regular expression: %s", problem)
#define regex_unsupported(err, what)                                                                         \
    error_set(err, "0A000", NULL, "%s in a regular expression is not supported", what)
#define regex_too_complex(err) error_set(err, "54000", NULL, "regular expression is too complex")
