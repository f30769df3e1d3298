/* sql/functions/collated.h: the routines whose results depend on a collation. */
#pragma once

#include "sql/functions/routine.h"

enum collation_use {
    COLLATION_UNUSED,
    COLLATION_REQUIRED, /* PostgreSQL needs to know it, though all of ours give the same result */
    COLLATION_ORDERS,
    COLLATION_CLASSIFIES, /* it says what is a letter, and its other case */
};

enum collation_use routine_collation_use(const struct routine *routine);

/* Changes a copy of such a routine to go by the collation. */
int routine_apply_collation(struct routine *routine, const struct collation *collation, struct error *err);
