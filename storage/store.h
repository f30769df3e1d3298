/* storage/store.h: all the data of one node. One thread writes it (transaction.h); any read it (snapshot.h).
 */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct store;

/* An empty store whose lines may take up to `budget_bytes`. */
struct store *store_create(size_t budget_bytes, struct error *err);
/* No snapshot or transaction may be open. */
void store_destroy(struct store *store);

/* On the writer's thread. A budget below what is in use frees nothing; it only refuses changes. */
void store_set_budget(struct store *store, size_t budget_bytes);

/* Held by lines now, old images included. Any thread may ask. */
size_t store_used_bytes(const struct store *store);
/* Any thread may ask, unless the budget is being changed. */
size_t store_budget_bytes(const struct store *store);
