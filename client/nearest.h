/* client/nearest.h: finds the name that a mistyped one was meant to be. */
#pragma once

#include "base/bytes.h"

/* Set `typed`, offer every name, and read `name`, which stays NULL if none is near. */
struct nearest {
    struct slice typed;
    const char *name;
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);
