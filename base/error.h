/* base/error.h: a failure as a value, described once, where its cause is known. Reporting never allocates. */
#pragma once

#include <stdbool.h>

struct error {
    char sqlstate[6];
    int position;      /* 1 + the byte offset of the cause in the statement's text, or 0 */
    char message[256]; /* a short lower-case fact */
    char hint[160];    /* a sentence of advice, or empty */
    char context[160]; /* where it happened, such as `COPY orders, line 3`, or empty */
};

/* Overwrites all of `err`; `hint` may be NULL. Text that does not fit is cut between characters. */
__attribute__((format(printf, 4, 5), cold)) void error_describe(struct error *err, const char *sqlstate,
                                                                const char *hint, const char *format, ...);

/* error_describe() as an expression worth -1. It is a macro so that analysers see the value. */
#define error_set(...) (error_describe(__VA_ARGS__), -1)

/* Adds the context to an error that is already described. */
__attribute__((format(printf, 2, 3), cold)) void error_context(struct error *err, const char *format, ...);

static inline int error_no_memory(struct error *err)
{
    return error_set(err, "53200", (const char *)0, "out of memory");
}

bool error_is(const struct error *err, const char *sqlstate);
