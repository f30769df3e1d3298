/* ingest/format/placeholder.h: Debezium's marks for an unchanged value that the source left out of its log.
 */
#pragma once

#include "base/json.h"

/* Whether the value is the default mark, in the shape that it has for any type. */
bool is_placeholder(const struct json_value *value);
