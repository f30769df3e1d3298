/* clone/stores/aws_credentials.h: where the keys for AWS are found. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

struct aws_credentials {
    char key_id[160], secret[160], token[8192];
    int64_t expires_us; /* since 1970; 0 for never */
};

/* Looks where clone/stores/aws.h says. Fails with 28000 if there are none. */
int aws_credentials_find(bool asks_instance, struct aws_credentials *credentials, struct error *err);

/* The variable, or NULL if it is empty. */
const char *aws_variable(const char *name);
/* The profile's setting in ~/.aws/config. False if it has none. */
bool aws_profile_setting(const char *name, char *value, size_t size);

/* Reads a time such as 2026-03-01T09:30:00Z, as microseconds since 1970 without the fraction; or gives 0. */
int64_t aws_time_us(const char *text);
