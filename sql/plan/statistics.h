/* sql/plan/statistics.h: what the planner learns from the data.
 *
 * Nothing is stored. A plan that has a choice to make samples its own snapshot, which takes well under a
 * millisecond, so figures are always fresh, and conditions of any kind are simply tried on the sample. Only
 * shards on this node are read.
 *
 * Every finding is noted in the plan. Given those notes in place of the data, another node makes the same
 * plan, and that is how a fragment travels. Nothing here fails: what cannot be learnt is guessed. */
#pragma once

#include "sql/plan/planner.h"

struct statistics;

/* NULL if there is no memory. */
struct statistics *statistics_open(struct plan *plan, const struct plan_input *input);
/* Keeps the notes in `arena`. Returns false if there was no room for them. */
bool statistics_close(struct statistics *self, struct arena *arena);

double statistics_rows(struct statistics *self, const struct table *table);
/* The share of the table's shards that only other nodes hold. */
double statistics_remote_share(struct statistics *self, const struct table *table);

/* The table whose columns are all that the expression reads, if it can be computed for a sample; or NULL. */
const struct range *statistics_subject(const struct expr *expr);

/* The share of the table's rows that meet all the conditions that can be tried, each of which gets its flag
 * in `tried`. It is 0 if none of the sample does. */
double statistics_share(struct statistics *self, const struct range *range,
                        const struct expr *const *conditions, size_t count, bool *tried);
/* The least share that a sample of the table can show. */
double statistics_resolution(struct statistics *self, const struct table *table);

/* How many values the expression has over its subject's rows; or 0 if that is not known. */
double statistics_distinct(struct statistics *self, const struct expr *expr);

/* How many rows of `index` a row of the keys' subject finds, on average, by probing with a sample (Leis and
 * others, CIDR 2017). The keys are for the index's first columns. It is -1 if that is not known. */
double statistics_fan_out(struct statistics *self, const struct table *table, const struct index *index,
                          const struct expr *const *keys, size_t count);

/* The value of an integer or the length of an array, if it is constant; or `otherwise`. */
double statistics_constant(struct statistics *self, const struct expr *expr, double otherwise);
