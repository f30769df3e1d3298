/* sql/rights.h: what a user may do. Wherever rights are passed, NULL stands for an administrator's. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* A NULL name stands for all. All schemas do not include `ectype`. */
struct grant {
    const char *schema, *relation;
};

/* Those of a reader. */
struct rights {
    const struct grant *grants;
    size_t grant_count;
};

bool rights_cover(const struct rights *rights, const char *schema, const char *relation);

/* Both fail with 42501. `action` completes "permission denied to". */
int rights_check_read(const struct rights *rights, const char *schema, const char *relation,
                      struct error *err);
int rights_check_administrator(const struct rights *rights, const char *action, struct error *err);
