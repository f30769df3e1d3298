/* sql/functions/constructs.h: what has syntax of its own, but runs as a call. The binder makes the routines.
 */
#pragma once

#include "sql/functions/routine.h"

/* ARRAY[...], of elements or of arrays. Not strict. */
scalar_function construct_array;
/* array[i]..., and array[low:high]... with two arguments for each dimension. */
scalar_function array_subscript, array_slice;

/* Adds a dimension to arrays of one shape. ARRAY[...] lets them all be NULL or empty; ARRAY(query) does not.
 */
int array_stack(const struct type *type, const struct value *arrays, size_t count, bool allow_empty,
                struct arena *arena, struct value *out, struct error *err);

/* ROW(...), with the routine's fields. Not strict. */
scalar_function construct_record;
/* The field at the place that the second argument gives. */
scalar_function record_field;
/* IS NULL and IS NOT NULL, which ask about every field. Not strict. */
scalar_function record_is_null, record_is_not_null;

/* Reads all of a record that should have those fields, and may be NULL in SQL's sense. */
int record_unpack(const struct fields *fields, const struct value *record, struct value *values,
                  struct error *err);
