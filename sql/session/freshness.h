/* sql/session/freshness.h: holds queries to ectype.min_position and ectype.max_staleness.
 *
 * The node is asked before the snapshot is pinned, so what it says holds for the snapshot. A snapshot that no
 * table has been read from yet is given up for a newer one. After that the transaction keeps it, and a demand
 * that it is not known to meet is an error. */
#pragma once

#include "sql/session/session.h"

enum { POSITION_TEXT_BYTES = 256 };

/* What is known of the pinned snapshot. */
struct freshness {
    bool is_read;
    char position[POSITION_TEXT_BYTES]; /* that it has reached, or empty */
    int64_t as_of_us;                   /* or 0 */
};

/* Before a query that reads tables. Returns 1 with a fitting snapshot pinned, -1, or 0 if that takes waiting
 * and this is not a THREAD_COMMAND. */
int freshness_secure(struct session *session, enum thread_kind thread, struct error *err);

/* Checks a new value of ectype.min_position. */
int freshness_check_position(const struct session *session, const char *position, struct error *err);
