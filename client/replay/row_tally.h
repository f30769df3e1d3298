/* client/replay/row_tally.h: matches rows from elsewhere with those of an answer, in any order. */
#pragma once

#include "base/arena.h"
#include "client/replay/database.h"

struct row_tally {
    const struct answer *answer;
    struct tallied_row *rows; /* the answer's, each once, sorted */
    size_t count;
    size_t round;
    size_t covered; /* how many of the answer's rows this round's offers would match */
};

int row_tally_init(struct row_tally *tally, const struct answer *answer, struct arena *arena,
                   struct error *err);
/* Returns false if the answer has no such row, or has it fewer times than it has now been offered. */
bool row_tally_offer(struct row_tally *tally, struct slice row);
/* Matches the answer's rows from `first` up to `end` with the offers, and forgets those for the next round.
 * Returns the number of the first row that has no match, or `end`. */
size_t row_tally_match(struct row_tally *tally, size_t first, size_t end);
