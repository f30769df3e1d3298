/* sql/functions/regex/program.h: a compiled pattern, and the questions that PCRE2 answers about its parts.
 * Private to this folder. */
#pragma once

#include "sql/functions/regex/syntax.h"

struct regex {
    struct slice pattern;
    unsigned given_flags, flags; /* before and after those in the pattern */
    size_t group_count;
    struct part *whole;
    struct part anywhere; /* the whole, after any text */
    void *quick_code;     /* the whole, for the backtracking matcher */
    struct buffer codes;  /* all that were compiled */
    struct budget budget;
    struct arena arena;
};

/* After a failure every question gets REGEX_NOWHERE, so the caller checks once. */
struct search {
    const struct call *call;
    struct regex *regex;
    struct slice text;
    struct regex_span *spans;
    bool failed;
    bool exact_start; /* false once regex_first_start() has had to guess */
};

/* No match starts before it, from `from` on. With `exact_start`, one starts there, back-references aside. */
size_t regex_first_start(struct search *search, size_t from);
/* The last, or the first, place within `ends` where the part can end if it starts at `from`. */
size_t regex_part_end(struct search *search, struct part *part, size_t from, struct regex_span ends,
                      bool first);
