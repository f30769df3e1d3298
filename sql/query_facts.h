/* sql/query_facts.h: what a session asks about a query, apart from running it. */
#pragma once

#include "sql/query.h"

/* Fails with 42501 unless the user may read all that the query names. Users share plans, and grants change,
 * so this comes before every run_start(), on the same snapshot. */
int query_check_grants(const struct query_context *context, struct query *query, struct error *err);

/* The statement alone. Valid until the query is freed. */
struct slice query_text(const struct query *query);
