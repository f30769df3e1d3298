/* sql/functions/row_functions.h: the functions that give or take many rows: set-returning functions, window
 * functions and ordered-set aggregates. Each is listed in a family's table like any other function. */
#pragma once

#include "sql/functions/routine.h"
#include "types/record.h"

/* A set-returning function: {"unnest", "a", .generator = &unnest}. It serves in FROM and in the select list.
 *
 * The state starts zeroed and 16-byte aligned, and owns nothing outside the arena, since a query may stop at
 * any row. The arguments last as long as the state. A strict function with a NULL argument is not started. */
struct generator_methods {
    size_t state_size;
    /* Optional. call->arena lasts as long as the state, which may keep it. Returns 0 or -1. */
    int (*start)(const struct call *call, void *state);
    /* Returns 1 with a value in `row` for each column, 0 at the end, or -1. call->arena lasts for that row.
     */
    int (*next)(const struct call *call, void *state, struct value *row);
    /* Its OUT parameters, with NO_TYPMOD: `key` and `value` for jsonb_each, `value` for jsonb_array_elements.
     * With none it has one column, of its result type. But if that is `record`, as for jsonb_to_recordset,
     * the query lists the columns, and call->routine->fields has them. */
    struct fields columns;
};

struct row_span {
    size_t start, end; /* empty unless start < end */
};

/* EXCLUDE can cut a frame in three. */
enum { FRAME_MAX_SPANS = 3 };

/* Where a row stands in its partition. Places count from 0. */
struct window_position {
    size_t row, row_count;
    struct row_span peers;
    size_t peer_group;
    struct row_span frame[FRAME_MAX_SPANS]; /* in order */
    const struct value *const *args;        /* the call's arguments at each row */
    size_t note;                            /* the function's own; 0 at the first row */
};

/* The rows of a group, in the order of WITHIN GROUP. The call has only the direct arguments. */
struct ordered_rows {
    size_t count;
    const struct value *values; /* of the first sorted expression; without the NULLs unless hypothetical */
    const struct slice *keys;   /* their sort keys */
    struct slice hypothetical;  /* the key that the direct arguments would have as a row */
};
