/* base/json_pattern.h: recognises a JSON object that differs from an earlier one only in its values' digits.
 *
 * Such an object is well formed too, and has its members in the same places, so it need not be parsed. Each
 * byte has a range that it must lie in, which vector instructions test 32 at a time. */
#pragma once

#include "base/json.h"

enum { JSON_PATTERN_MAX_BYTES = 512 };

/* A zeroed one matches nothing. */
struct json_pattern {
    size_t size;
    int depth;
    uint8_t lowest[JSON_PATTERN_MAX_BYTES], spread[JSON_PATTERN_MAX_BYTES];
};

/* Learns the next value, and does not pass it. Returns false, and then matches nothing, unless that is a
 * well-formed object of a size that suits. */
bool json_pattern_learn(struct json_pattern *pattern, const struct json *json);
/* Passes the next value if it matches, and returns where it began; or else NULL. */
const uint8_t *json_pattern_skip(const struct json_pattern *pattern, struct json *json);
