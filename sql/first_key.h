/* sql/first_key.h: the key that a query will seek first, as far as its parameters and literals tell. */
#pragma once

#include "sql/query.h"
#include "storage/warmer.h"

/* Reads one of the query's parameters. Returns false if it cannot, or not quickly. */
typedef bool param_reader(void *context, size_t number, struct value *value);

/* Gives the key to the warmer, if there is one and the query's plan is up to date. Only a query with
 * parameters needs `read`. */
void first_key_warm(const struct query *query, param_reader *read, void *context, struct warmer *warmer);
