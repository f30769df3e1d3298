/* clone/replicate/job_reading.h: takes checked values from the settings of a job file. */
#pragma once

#include "clone/job_setting.h"

struct replicate_job;

/* After a fault, all else is read as if it were absent, so callers check once. */
struct reading {
    struct replicate_job *job;
    bool failed;
    struct error *err;
};

#define REFUSE(r, at, ...) ((r)->failed = (r)->failed || job_line_error((r)->err, (at)->line, __VA_ARGS__))

/* For a call that has described its own failure. */
void reading_blame_if(struct reading *r, const struct job_setting *at, bool failed);
/* One that is absent is empty, and has line 0. */
const struct job_setting *reading_find(const struct reading *r, const struct job_setting *map,
                                       const char *key);
/* `known` has a space before and after each key. */
void reading_check_map(struct reading *r, const struct job_setting *map, const char *name, const char *known);
const struct job_setting *reading_find_map(struct reading *r, const struct job_setting *outer,
                                           const char *key, const char *known);
const char *reading_optional(struct reading *r, const struct job_setting *map, const char *key);
/* `outer` is blamed if the map itself is missing. */
const char *reading_required(struct reading *r, const struct job_setting *outer, const char *map_key,
                             const char *key);
/* Gives `count` if it is absent. */
size_t reading_choice(struct reading *r, const struct job_setting *map, const char *key,
                      const char *const *names, size_t count);
bool reading_is_on(struct reading *r, const struct job_setting *map, const char *key);
