/* base/strings.h: questions about terminated strings. */
#pragma once

#include "base/bytes.h"

/* NULL counts as "". */
static inline bool strings_match(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

/* `names` ends with NULL. */
static inline bool string_is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

/* `names` has one after another, each with its zero byte. */
static inline bool string_is_packed_in(const char *name, struct slice names)
{
    for (size_t at = 0; at < names.size; at += strlen((const char *)names.data + at) + 1)
        if (strcmp((const char *)names.data + at, name) == 0)
            return true;
    return false;
}
