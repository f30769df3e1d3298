/* sql/run/window.h: what the parts of the window node share. It holds one partition at a time. */
#pragma once

#include "sql/functions/row_functions.h"
#include "sql/run/execution.h"

struct partition {
    struct execution *execution;
    const struct node *node;
    struct arena arena; /* emptied for each partition */
    size_t row_count, group_count;
    size_t *group_starts;     /* the first row of each group of peers, and then `row_count` */
    struct value *range_keys; /* each row's first ORDER BY value, if a frame measures by it */
};

enum { TREE_MAX_LEVELS = 21 };

/* One call, within one partition. */
struct window_state {
    const struct window_call *call;
    struct value start_offset, end_offset;
    struct window_position at; /* in `args`, NULL stands for a row that an aggregate passes over */
    struct row_span frame;     /* before EXCLUDE */

    /* For an aggregate. */
    struct arena arena;             /* of `state` alone */
    void *state;                    /* or NULL */
    struct row_span stepped;        /* the rows that it stands for */
    uint8_t *tree[TREE_MAX_LEVELS]; /* states for aligned blocks of 8, 64, ... rows; made when first needed */
};

/* frame.c */
/* Evaluates and checks the offsets, which `arena` keeps. */
int frame_begin(struct execution *execution, struct window_state *window, struct arena *arena);
/* Moves the frame on to the row of `window->at`. */
int frame_advance(const struct partition *partition, struct window_state *window, struct arena *scratch);

/* frame_aggregate.c: the aggregate of the frame. The result lasts until the next call or `arena`'s end. */
int frame_aggregate(struct partition *partition, struct window_state *window, struct arena *arena,
                    struct value *out);
