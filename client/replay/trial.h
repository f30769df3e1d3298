/* client/replay/trial.h: runs one statement on the source and the target, and judges the answers.
 *
 * Only queries, SET and RESET are sent anywhere. A query runs in a read-only transaction that is rolled back.
 * The target goes first, and what it refuses never reaches the source: that keeps out the built-in functions
 * whose effects no transaction stops, such as pg_terminate_backend(). */
#pragma once

#include "client/replay/database.h"

enum verdict { VERDICT_SAME, VERDICT_REFUSED, VERDICT_DIFFERENT, VERDICT_SKIPPED, VERDICT_NONE };

struct trial_setup {
    struct database source, target;
    int64_t timeout_us; /* for each statement, or 0 */
};

struct finding {
    enum verdict verdict; /* VERDICT_NONE for a setting that both take */
    bool is_syntax_error;
    struct buffer remark; /* whatever there is to say */
};

/* Fills a zeroed finding, whose remark the caller frees. Fails only if the run cannot go on. The thread needs
 * a stack of SQL_STACK_BYTES. */
int trial_run(struct trial_setup *setup, struct slice statement, struct finding *finding, struct error *err);
