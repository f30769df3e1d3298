/* ingest/format/convert.h: turns a field of an event into a value of a declared column. What could be read in
 * two ways is refused, never guessed. */
#pragma once

#include "ingest/format/event.h"
#include "storage/definition.h"

/* `decimals` says how this column's decimals are written without a schema. If it is DECIMALS_UNSTATED, the
 * first value that can be read in only one way sets it. The value may point into the event or `arena`. */
int convert_field(const struct field *field, const struct column *column, enum decimal_mode *decimals,
                  struct arena *arena, struct value *out, struct error *err);

/* Whether the field holds Debezium's mark for an unchanged value that PostgreSQL left out of its log. */
bool convert_is_placeholder(const struct field *field);
