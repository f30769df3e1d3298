/* sql/functions/json/path.h: runs a jsonpath. Each step hands its results, one at a time, to the next. */
#pragma once

#include "sql/functions/json/parts.h"
#include "types/jsonpath.h"

enum outcome {
    FAILED = -1,
    WENT_ON,
    STOPPED, /* the one item that was wanted has been found */
    FAULTED, /* the error is described, but a predicate or a silent call passes over it */
};

struct items {
    struct buffer list; /* of struct json_value; its owner frees it */
    bool one_is_enough, unwraps;
};

static inline size_t items_count(const struct items *items)
{
    return items->list.size / sizeof(struct json_value);
}

static inline const struct json_value *items_at(const struct items *items, size_t index)
{
    return (const struct json_value *)(const void *)items->list.data + index;
}

/* Passed by value, so that a step can change it for those after it. */
struct walk {
    const struct call *call;
    const struct json_value *root, *current;
    const struct json_parts *variables; /* NULL for an operator, where every variable is null */
    int64_t last;                       /* of the innermost subscripted array */
    bool strict, forgiving;             /* the second passes over what is missing */
    int nesting;
    struct items *found;
};

/* Gathers the results in `items`. In lax mode, `unwrap` replaces each array among them with its elements. */
enum outcome path_gather(struct walk walk, const struct path_step *step, const struct json_value *item,
                         bool unwrap, struct items *items);

enum truth { TRUTH_FAILED = -1, IS_FALSE, IS_TRUE, IS_UNKNOWN };

enum truth path_test(struct walk walk, const struct path_step *predicate, const struct json_value *item);
/* Fails if a pattern of like_regex is faulty, even where the path would never use it. */
int path_check_patterns(const struct call *call, const struct path_step *step);
