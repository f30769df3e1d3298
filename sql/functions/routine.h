/* sql/functions/routine.h: a function, operator, cast or aggregate, resolved for its arguments' types. */
#pragma once

#include "sql/environment.h"

enum { ROUTINE_MAX_ARGS = 100 };

struct call {
    const struct routine *routine;
    const struct value *args;
    struct arena *arena; /* for the result; an aggregate's step gets one that lasts as long as its state */
    const struct environment *environment;
    struct error *err;
    /* Counts work against the statement's limits, and fails once it should stop. NULL where there are none.
     */
    int (*charge)(void *meter, size_t steps);
    void *meter;
};

/* Returns 0 and sets all of `out`, which may point into the arguments; or -1. */
typedef int scalar_function(const struct call *call, struct value *out);

struct stepped_rows {
    size_t count;
    const uint8_t *places;
    const struct value *args; /* by place; NULL if it takes none. Those that are NULL are passed over */
    uint8_t *const *groups;   /* for each row, where its state lies, but for the offset */
    size_t offset;
};

/* The state starts zeroed and 16-byte aligned, and owns nothing outside the arena. A step's arguments die
 * when it returns. finish() gets no arguments, and leaves the state as it is. */
struct aggregate_methods {
    size_t state_size;
    int (*step)(const struct call *call, void *state);
    int (*finish)(const struct call *call, const void *state, struct value *out);
    /* Optional: as if the rows that led to `later` were stepped through. Long window frames are slow without.
     */
    int (*merge)(const struct call *call, void *state, const void *later);
    bool merge_rounds; /* its result depends on where the rows were divided */
    /* With merge(): where the state has a struct held. Its other bytes mean the same in any process. */
    size_t held_count, held_offsets[2];
    /* Optional, for a strict one of at most one argument: step() for each of the rows. */
    int (*step_rows)(const struct call *call, const struct stepped_rows *rows);
};

/* See row_functions.h. */
struct window_position;
struct ordered_rows;
typedef int window_function(const struct call *call, struct window_position *at, struct value *out);
typedef int ordered_set_function(const struct call *call, const struct ordered_rows *rows, struct value *out);

enum volatility { IMMUTABLE, STABLE, VOLATILE };

enum comparison { COMPARE_NONE, COMPARE_EQ, COMPARE_NE, COMPARE_LT, COMPARE_LE, COMPARE_GT, COMPARE_GE };

/* A bit each for less, equal and greater, set where the comparison holds. */
static inline unsigned comparison_outcomes(enum comparison comparison)
{
    static const uint8_t outcomes[] = {[COMPARE_EQ] = 2, [COMPARE_NE] = 5, [COMPARE_LT] = 1,
                                       [COMPARE_LE] = 3, [COMPARE_GT] = 4, [COMPARE_GE] = 6};
    return outcomes[comparison];
}

struct routine {
    const char *name;
    const struct type *const *arg_types; /* one for each argument of this call, which the caller casts to */
    size_t arg_count;
    const struct type *result_type;
    bool
        strict; /* not called with a NULL argument: a function gives NULL, an aggregate passes the row over */
    bool reads_session; /* more of its environment than the format */
    enum volatility volatility;
    enum comparison comparison; /* set only if it is value_compare() on two types of one key family */
    scalar_function *scalar;    /* exactly one of these five is set */
    const struct aggregate_methods *aggregate;
    const struct generator_methods *generator;
    window_function *window;
    ordered_set_function *ordered_set;
    const struct collation *collation;  /* if it changes what the routine does; see collated.h */
    const struct fields *fields;        /* of the record that it gives, if the query says what they are */
    const struct routine *element_cast; /* in a cast between arrays, unless the elements stay as they are */
};
