/* sql/functions/held.h: a value in an aggregate's state. Its room is reused, and doubles when it must grow,
 * so the arena holds a few times the largest value at most, however many rows there are. Zeroed, it is the
 * number 0. */
#pragma once

#include "sql/functions/routine.h"

struct held {
    struct value value;
    uint8_t *room;
    size_t capacity;
};

/* Both copy their argument. */
int held_set(const struct call *call, struct held *held, const struct value *value);
int held_append(const struct call *call, struct held *held, struct slice bytes);

/* The state of an aggregate that can merge, as bytes that any node can take. Both work in `call->arena`. */
int state_pack(const struct call *call, const void *state, struct value *out);
int state_merge_packed(const struct call *call, void *state, struct slice packed);
