/* sql/functions/elements.h: the elements of an array, unpacked for a function to work on. */
#pragma once

#include "sql/functions/implementation.h"
#include "types/array.h"

struct elements {
    struct value *list; /* they point into the array */
    size_t count;
    struct array_shape shape;
};

/* Leaves room for `extra` more. A NULL array counts as an empty one. */
int elements_of(const struct call *call, const struct value *array, size_t extra, struct elements *out);
/* As string_to_array() cuts its arguments. The shape is not set. */
int elements_of_split(const struct call *call, struct elements *out);
