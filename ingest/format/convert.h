/* ingest/format/convert.h: turns a field of an event into a value of a declared column. What could be read in
 * two ways is refused, never guessed. */
#pragma once

#include "ingest/format/event.h"
#include "storage/definition.h"

/* How one column's values are written, as far as their schema does not say. */
struct reading {
    enum dialect dialect;
    enum connector connector;
    enum decimal_mode
        decimals; /* if it is unstated, the first value that can be read in only one way sets it */
    enum binary_mode binaries;
    enum time_mode times;
    bool exact; /* the event is one of ectype's own; see enum clone_part */
};

/* The value may point into the event or `arena`. */
int convert_field(const struct field *field, const struct column *column, struct reading *reading,
                  struct arena *arena, struct value *out, struct error *err);
