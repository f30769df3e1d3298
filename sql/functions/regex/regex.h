/* sql/functions/regex/regex.h: PostgreSQL's regular expressions, run by PCRE2.
 *
 * Perl takes the first way in which a pattern matches. PostgreSQL takes the longest match (or the shortest,
 * if the pattern's first quantifier is lazy), and then shares it out among the groups, from left to right, by
 * the same rule. So a pattern is parsed into parts, each translated into a PCRE2 pattern without groups, and
 * PCRE2 is only ever asked where a part can end. Its breadth-first matcher answers that in one pass. */
#pragma once

#include "sql/functions/routine.h"

enum regex_flag {
    REGEX_ANY_CASE = 1,
    REGEX_NEWLINE_STOPS = 2,   /* . and [^a] do not match it */
    REGEX_NEWLINE_ANCHORS = 4, /* ^ and $ match beside it */
    REGEX_EXPANDED = 8,
    REGEX_LITERAL = 16,
    REGEX_OLD_SYNTAX = 32, /* basic or extended, which are refused */
    REGEX_ASCII = 64,      /* the collation is "C", so only ASCII has case and classes */
};

/* Applies one letter of the flags. False if it is none. */
bool regex_apply_flag(int32_t letter, unsigned *flags);

enum { REGEX_MAX_GROUPS = 100 };
#define REGEX_NOWHERE SIZE_MAX

/* In bytes. Both are REGEX_NOWHERE for a group that took no part. */
struct regex_span {
    size_t start, end;
};

/* Belongs to the thread's cache, and lasts until that thread's next call of this. NULL on failure. */
struct regex *regex_compile(const struct call *call, struct slice pattern, unsigned flags);
size_t regex_group_count(const struct regex *regex);

enum regex_detail { REGEX_WHETHER, REGEX_WHERE, REGEX_GROUPS };

/* Finds the first match from the offset `from` on. Returns 1, 0 or -1. `spans` has room for the match and
 * REGEX_MAX_GROUPS, and is filled as far as `detail` asks. */
int regex_find(const struct call *call, struct regex *regex, struct slice text, size_t from,
               enum regex_detail detail, struct regex_span *spans);
