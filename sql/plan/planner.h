/* sql/plan/planner.h: chooses how to run a bound query. */
#pragma once

#include "sql/plan/plan.h"
#include "storage/snapshot.h"

struct plan_input {
    struct snapshot *snapshot;
    const struct environment *environment;
    struct fingerprint *fingerprint;
    const struct value *literals, *params; /* for estimates; either may be NULL */
    struct slice notes;                    /* another node's, to make the plan that it made; or nothing */
};

/* Builds the rest of `plan` from plan->select, in `arena`. */
int plan_build(struct plan *plan, const struct plan_input *input, struct arena *arena, struct error *err);

/* Whether the tables are about as large as when the plan was chosen, and its samples are recent. */
bool plan_still_fits(const struct plan *plan, struct snapshot *snapshot);

/* No plan of this process that rests on samples fits any longer. */
void plans_expire(void);
