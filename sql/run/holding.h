/* sql/run/holding.h: an aggregate with DISTINCT or ORDER BY keeps its arguments in place of a state, and
 * steps through them sorted at the end. They live in the aggregation's pass arena, and results in its row
 * arena. */
#pragma once

#include "sql/run/cursor.h"
#include "sql/run/key_table.h"

/* Zeroed, it is empty. */
struct holding {
    struct held_args *newest;
    size_t count;
};

static inline bool holds_args(const struct aggregate *aggregate)
{
    return aggregate->distinct || aggregate->order.count > 0;
}

/* `seen` is one table for all the aggregation's holdings. */
int holding_add(struct cursor *cursor, struct holding *holding, const struct aggregate *aggregate,
                const struct value *args, struct key_table *seen, struct arena *scratch);

/* The state that the held arguments lead to, or NULL. */
void *holding_step(struct cursor *cursor, const struct aggregate *aggregate, const struct holding *holding);
int holding_finish_ordered_set(struct cursor *cursor, const struct aggregate *aggregate,
                               const struct holding *holding, struct value *out);
