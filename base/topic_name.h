/* base/topic_name.h: what a topic may be called, in Kafka and in the embedded log. */
#pragma once

#include "base/error.h"

#include <string.h>

enum { TOPIC_MAX_BYTES = 249 };

/* Kafka's rule, which also makes the name safe as a file's. */
static inline int topic_name_check(const char *name, struct error *err)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    if (size > 0 && size <= TOPIC_MAX_BYTES && !name[size] && strcmp(name, ".") != 0 &&
        strcmp(name, "..") != 0)
        return 0;
    return error_set(err, "22023",
                     "A topic's name has 1 to 249 letters, digits, dots, hyphens and underscores.",
                     "invalid topic name \"%s\"", name);
}
