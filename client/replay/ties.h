/* client/replay/ties.h: whether SQL allows an answer that is not the source's, row for row.
 *
 * Rows that tie in ORDER BY may come in any order, and LIMIT and OFFSET may cut anywhere among them. With no
 * ORDER BY, all rows tie. So the source runs the query again, with its sort keys and without its limits, and
 * each of the answer's rows must be found among those that tie at its place. */
#pragma once

#include "client/replay/row_tally.h"
#include "client/replay/uncut.h"

enum ties_outcome { TIES_ALLOW, TIES_FORBID, TIES_UNKNOWN };

/* The source is in a transaction block. The tally is new, and its answer has as many rows as the source's.
 * TIES_FORBID sets `wrong_row`, and TIES_UNKNOWN says why in `err`. A time-out of 0 is none. */
enum ties_outcome ties_check(struct database *source, const struct uncut *uncut, struct row_tally *tally,
                             int64_t timeout_us, size_t *wrong_row, struct error *err);
