/* ingest/format/conversion.h: what the parts of convert_field() share. */
#pragma once

#include "ingest/format/convert.h"

/* One value that is not null, on its way into `out`. */
struct conversion {
    struct json_value value;
    struct slice text;                   /* as written, but a string's is without escapes */
    const struct connect_schema *schema; /* it says nothing if the event has none */
    const struct type *type;
    int32_t typmod;
    struct reading *reading;
    struct arena *arena;
    struct value *out;
    struct error *err;
};

/* Refuses the value as one of another type. */
int conversion_mismatch(const struct conversion *c);
/* Reads `text` as PostgreSQL would. */
int conversion_parse(const struct conversion *c, struct slice text);
/* Applies the typmod to `out`. */
int conversion_fit(const struct conversion *c);
/* The bytes of MEANS_BITS, the highest first, and then enough for its length, after `padding` zeros. */
int conversion_bits(const struct conversion *c, size_t padding, struct slice *bytes);

int convert_number(const struct conversion *c);
int convert_numeric(const struct conversion *c);
/* For every type of date, time and interval. */
int convert_time(const struct conversion *c);
