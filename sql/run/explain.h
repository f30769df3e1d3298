/* sql/run/explain.h: a plan in words, after PostgreSQL's EXPLAIN (COSTS OFF). */
#pragma once

#include "sql/run/execution.h"

/* Appends the lines, each ended by a zero byte. The run supplies the literals' values. */
void explain_plan(const struct execution *execution, struct buffer *out);

void explain_expr(const struct execution *execution, const struct expr *expr, struct buffer *out);
