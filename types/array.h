/* types/array.h: arrays of any other type. Safe on any thread. */
#pragma once

#include "types/type.h"

enum { ARRAY_MAX_DIMENSIONS = 6, ARRAY_MAX_ELEMENTS = 134217727 };

/* An empty array has no dimensions. */
struct array_shape {
    int dimension_count;
    int32_t lengths[ARRAY_MAX_DIMENSIONS], lower_bounds[ARRAY_MAX_DIMENSIONS];
};

/* The type of arrays of `element`. NULL for unknown, pg_node_tree and array types. */
const struct type *type_array_of(const struct type *element);

/* Copies the elements, which may be NULL in SQL's sense, into one dimension that counts from 1. `type` is the
 * array's type. No typmod is applied. */
int array_make(const struct type *type, const struct value *elements, size_t count, struct arena *arena,
               struct value *out, struct error *err);
/* The same for any shape. The last subscript varies fastest. */
int array_make_shaped(const struct type *type, const struct array_shape *shape, const struct value *elements,
                      struct arena *arena, struct value *out, struct error *err);

/* Fails with 54000 if no array can have that shape. */
int array_count_elements(const struct array_shape *shape, size_t *count, struct error *err);

struct array_reader {
    const struct type *element;
    struct array_shape shape;
    size_t left; /* elements not yet read */
    const uint8_t *at;
};

struct array_reader array_read(const struct value *array);
/* False after the last. An element points into the array. */
bool array_next(struct array_reader *reader, struct value *element);
