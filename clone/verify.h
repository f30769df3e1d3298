/* clone/verify.h: compares the rows of two endpoints, in memory that does not depend on their number. */
#pragma once

#include "clone/endpoint.h"

#include <stdio.h>

enum { VERIFY_MAX_NAMED = 100 };

struct verdict {
    uint64_t source_rows, target_rows;
    bool differs;
};

/* Compares a table of `source` with the load's place in `target`, and prints a line for each of up to
 * VERIFY_MAX_NAMED rows that differ. Values are equal if they are the same value of the source's type.
 * If `reversed`, what is printed and counted calls the source the target, and the reverse. */
int verify_table(struct endpoint *source, struct endpoint *target, const struct table_load *load,
                 bool reversed, FILE *out, struct verdict *verdict, struct error *err);
