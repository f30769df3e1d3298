/* sql/functions/elements.h: the elements of an array, unpacked or being gathered. */
#pragma once

#include "sql/functions/held.h"
#include "sql/functions/implementation.h"
#include "sql/functions/row_functions.h"
#include "types/array.h"

struct elements {
    struct value *list; /* they point into the array */
    size_t count;
    struct array_shape shape;
};

/* Leaves room for `extra` more. A NULL array counts as an empty one. */
int elements_of(const struct call *call, const struct value *array, size_t extra, struct elements *out);

/* Values gathered in the arena, to be given as an array or as rows. Zeroed, it is empty. */
struct listed {
    struct held values;
    size_t given;
};

/* What the value points to is not copied. */
int listed_add(const struct call *call, struct listed *listed, struct value value);
int result_listed(const struct call *call, const struct listed *listed, struct value *out);
/* For a generator whose state it is. */
int listed_next(const struct call *call, void *state, struct value *row);
