/* client/option_values.h: reads an option's text as a value. Errors quote the text, so none is for a secret.
 */
#pragma once

#include "client/options.h"
#include "server/address.h"

/* Adds the option's origin to an error that is already described, and returns -1. */
int option_blame(const struct option_value *value, struct error *err);

/* These two need the option to have a text. A bare number counts seconds. */
int option_address(const struct option_value *value, union address *address, struct error *err);
int option_duration(const struct option_value *value, int64_t *duration_us, struct error *err);

/* These two leave the result alone if it has none. */
int option_count(const struct option_value *value, size_t max, size_t *count, struct error *err);
int option_size(const struct option_value *value, size_t min_bytes, size_t *bytes, struct error *err);

/* The place of its text among the `count` words. It must have a text. */
int option_choice(const struct option_value *value, const char *const *words, size_t count, size_t *place,
                  struct error *err);

/* Off unless it is given. */
int option_switch(const struct option_value *value, bool *on, struct error *err);
