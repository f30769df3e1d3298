/* sql/run/explain.h: a plan in words, after PostgreSQL's EXPLAIN. */
#pragma once

#include "sql/run/execution.h"

/* Of a run that has been read to its end, with tallies. */
struct analysis {
    int64_t duration_us;
    uint64_t borrowed_before; /* by its snapshot */
};

/* Appends the lines, each ended by a zero byte. The run supplies the literals' values. `analysis` may be
 * NULL. */
void explain_plan(const struct execution *execution, bool shows_costs, const struct analysis *analysis,
                  struct buffer *out);

void explain_expr(const struct execution *execution, const struct expr *expr, struct buffer *out);
