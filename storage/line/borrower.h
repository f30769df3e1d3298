/* storage/line/borrower.h: a reader's way into shards that other nodes hold, one shard at a time.
 *
 * Lines are copied into the borrower's own memory, so the cache that they come from may drop them at any
 * moment. Each has a place there by its role, and stays until another takes that place.
 *
 * A failure lasts until borrower_recover(), and every line then reads as an empty leaf. So a search ends
 * quietly, and its caller checks once. */
#pragma once

#include "storage/sharing.h"

/* A block at depth d of a tree has the place PLACE_TREE + d. */
enum line_place { PLACE_HEAD, PLACE_OVERFLOW, PLACE_BUCKET, PLACE_TREE, PLACE_COUNT = PLACE_TREE + 32 };

enum borrower_state { BORROWER_SOUND, BORROWER_MISSED /* it may not wait */, BORROWER_FAILED };

struct borrower {
    struct line_source *source;
    const struct patience *patience;
    struct arena *arena;
    uint64_t epoch;
    struct line_owner owner; /* the copy is chosen by borrower_enter() */
    bool hashed;
    uint64_t *line_count; /* of those that it has had */
    enum borrower_state state;
    struct shelf *shelf; /* made at the first use; NULL after a failure means that there was no room for it */
};

void borrower_enter(struct borrower *borrower, const struct copy *copies, size_t count);

const struct line *borrower_read(struct borrower *borrower, line_id id, unsigned place);

/* For a scan. How many lines borrower_read_ahead() would like to know of; it grows as the scan goes on. */
size_t borrower_appetite(const struct borrower *borrower);
/* The first of `ids`, which lasts until the next call. The others are fetched with it, if it must be. */
const struct line *borrower_read_ahead(struct borrower *borrower, const line_id *ids, size_t count);

/* Describes the failure, and returns -1. */
int borrower_describe(const struct borrower *borrower, struct error *err);
/* Forgets a failure that another copy of the shard would not have, and returns whether it was one. */
bool borrower_recover(struct borrower *borrower);
