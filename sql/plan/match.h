/* sql/plan/match.h: whether two expressions are the same, as GROUP BY, ORDER BY and indexes need to know.
 * Literals that decide it are pinned in the statement's fingerprint, since the plan then depends on them. */
#pragma once

#include "sql/cache/fingerprint.h"
#include "sql/plan/expr.h"

/* Either may be NULL. */
bool exprs_match(struct fingerprint *fingerprint, const struct expr *a, const struct expr *b);
bool aggregates_match(struct fingerprint *fingerprint, const struct aggregate *a, const struct aggregate *b);
bool sort_keys_match(struct fingerprint *fingerprint, const struct list *a, const struct list *b);
