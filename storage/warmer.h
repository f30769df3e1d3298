/* storage/warmer.h: gathers the keys that readers are about to seek, and has their lines brought to the CPU's
 * cache together (storage/tree/warming.h). It changes no result. One thread uses it. */
#pragma once

#include "storage/catalog.h"
#include "storage/snapshot.h"
#include "storage/store.h"

enum { WARMER_KEY_MAX_BYTES = 60 };

struct warmer;

struct warmer *warmer_create(struct store *store, struct error *err);
/* Accepts NULL. */
void warmer_destroy(struct warmer *warmer);

/* The catalog whose indexes it takes. That stays pinned until warmer_run(). */
const struct catalog *warmer_catalog(struct warmer *warmer);
bool warmer_is_full(const struct warmer *warmer);
/* `key` is as a struct key_range's lower bound, and is copied. A longer one is left out. */
void warmer_add(struct warmer *warmer, const struct index *index, struct slice key);
void warmer_run(struct warmer *warmer);

/* All that in one call, for a reader with a snapshot of its own. `make` gives each key in turn, as for
 * warmer_add(), and then false. Returns how many it took, which is at most a few dozen. */
typedef bool key_maker(void *context, struct slice *key);
size_t warm_keys(struct snapshot *snapshot, const struct access *index, key_maker *make, void *context);
/* A small index is likely to be in the CPU's cache as it is. */
bool is_worth_warming(const struct snapshot *snapshot, const struct access *index);
