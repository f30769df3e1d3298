/* sql/plan/window.h: window functions as the binder leaves them. */
#pragma once

#include "sql/plan/expr.h"

enum frame_unit { FRAME_RANGE, FRAME_ROWS, FRAME_GROUPS };
enum bound_kind { BOUND_UNBOUNDED, BOUND_CURRENT_ROW, BOUND_PRECEDING, BOUND_FOLLOWING };
enum frame_exclusion { EXCLUDE_NOTHING, EXCLUDE_CURRENT_ROW, EXCLUDE_GROUP, EXCLUDE_TIES };

struct frame_bound {
    enum bound_kind kind;
    struct expr *offset;
    const struct routine *shift; /* for a RANGE offset: the + or - that takes a row's key to the bound */
};

struct frame {
    enum frame_unit unit;
    struct frame_bound start, end;
    enum frame_exclusion exclusion;
};

struct window_call {
    struct aggregate function; /* its routine may be a window function too */
    struct frame frame;
    struct expr *column; /* that has the result */
};

/* The calls that share PARTITION BY and ORDER BY. */
struct window {
    struct list keys; /* struct sort_key: those of both */
    size_t partition_count;
    struct list calls; /* struct window_call */
};
