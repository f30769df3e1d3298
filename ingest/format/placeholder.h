/* ingest/format/placeholder.h: Debezium's marks for an unchanged value that the source left out of its log.
 */
#pragma once

#include "base/json.h"
#include "storage/definition.h"

/* Whether the value is the default mark, in the shape that it has for any type. */
bool is_placeholder(const struct json_value *value);

/* Whether it is a type of array that Debezium has no mark for, so that it sends null instead. */
bool placeholder_is_null_for(const struct type *type);

/* Whether PostgreSQL may have stored this value of the row out of line, and so may leave it out of its log.
 */
bool may_be_out_of_line(const struct table *table, const struct value *row, size_t column);
