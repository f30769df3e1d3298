/* clone/job_setting.h: a key of a job file and its value, as YAML and JSON both have them. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* With neither text nor members, the value is null or empty. */
struct job_setting {
    const char *key;  /* NULL in a list */
    const char *text; /* of a string, number or boolean; UTF-8 without a zero byte */
    const struct job_setting *members;
    size_t member_count;
    bool is_list; /* its items are its members; those in a listener's block need not be given */
    size_t line;  /* from 1 */
};

/* NULL if it has no such member, or is a list. */
static inline const struct job_setting *job_setting_find(const struct job_setting *map, const char *key)
{
    for (size_t i = 0; !map->is_list && i < map->member_count; i++)
        if (strcmp(map->members[i].key, key) == 0)
            return &map->members[i];
    return NULL;
}

/* Gives an error the context "line N of the job file", and returns -1. */
static inline int job_blame_line(size_t line, struct error *err)
{
    error_context(err, "line %zu of the job file", line);
    return -1;
}

#define job_line_error(err, line, ...)                                                                       \
    (error_describe(err, "22023", NULL, __VA_ARGS__), job_blame_line(line, err), -1)
