/* sql/plan/planner.h: chooses how to run a bound query. */
#pragma once

#include "sql/plan/plan.h"
#include "storage/snapshot.h"

/* Builds the rest of `plan` from plan->select, in `arena`. The snapshot gives the tables' sizes. */
int plan_build(struct plan *plan, struct snapshot *snapshot, struct arena *arena, struct error *err);

/* Whether the tables are still about as large as when the plan's join order was chosen. */
bool plan_still_fits(const struct plan *plan, struct snapshot *snapshot);
