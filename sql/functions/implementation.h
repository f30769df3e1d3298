/* sql/functions/implementation.h: ties PostgreSQL's signatures to the code that is built here.
 *
 * To add a function, write it in its family's file and list it in the table at the end of that file. Its
 * result type, strictness and volatility come from PostgreSQL's signature. A cast goes by the name of its
 * target. */
#pragma once

#include "sql/functions/routine.h"

struct implementation {
    const char *name; /* NULL ends a table */
    /* One letter for each argument, as it is after resolution:
     *
     *     b bool    i an integer   f a float       n numeric       t text, varchar or name   c char(n)
     *     y bytea   u uuid         d date          m timestamp     z timestamptz
     *     h time    w timetz       v interval      j json          k jsonb      e an enum    a an array
     *     o oid or reg*   q "char"
     *     r record  s t or c  x not an array ? any type      * any further arguments */
    const char *args;
    scalar_function *scalar;
    const struct aggregate_methods *aggregate;
    bool aggregates_nulls;
    const struct generator_methods *generator; /* see row_functions.h for these three */
    window_function *window;
    ordered_set_function *ordered_set;
};

extern const struct implementation comparison_functions[], json_path_functions[], span_functions[],
    datetime_making_functions[], date_writing_functions[], date_reading_functions[],
    number_writing_functions[], number_reading_functions[], json_containment_functions[],
    json_edit_functions[], json_build_functions[], json_expand_functions[], regex_functions[],
    system_functions[], array_functions[], array_search_functions[], array_aggregates[], quote_functions[],
    encoding_functions[], trigonometric_functions[], arithmetic_functions[], regression_aggregates[],
    integer_functions[], float_functions[], numeric_functions[], cast_functions[], text_functions[],
    search_functions[], case_functions[], like_functions[], datetime_functions[], datetime_unit_functions[],
    session_functions[], time_functions[], interval_functions[], json_functions[], general_aggregates[],
    sum_aggregates[];
extern const struct implementation series_functions[], window_functions[], ordered_set_aggregates[],
    record_functions[];
/* In sql/catalog/. */
extern const struct implementation catalog_functions[], object_name_functions[], setting_functions[];

/* NULL if it is not built. */
const struct implementation *implementation_find(const char *name, const struct type *const *arg_types,
                                                 size_t arg_count);
bool implementation_reads_session(const struct implementation *wanted);

/* COMPARE_NONE unless `name` is one of the six comparison operators. */
enum comparison comparison_named(const char *name);

/* Functions that several families share. */
scalar_function first_argument, cast_through_text, cast_elements, cast_numeric_to_integer;

static inline int result_value(struct value *out, struct value value)
{
    *out = value;
    return 0;
}

static inline int result_integer(struct value *out, int64_t integer)
{
    return result_value(out, value_integer(integer));
}

static inline int result_slice(struct value *out, struct slice bytes)
{
    return result_value(out, value_bytes(bytes.data, bytes.size));
}

/* For loops that can take much longer than reading the arguments. A step is about the work of one row. */
static inline int call_charge(const struct call *call, size_t steps)
{
    return call->charge && steps ? call->charge(call->meter, steps) : 0;
}

static inline struct slice arg_slice(const struct call *call, size_t index)
{
    return value_slice(&call->args[index]);
}

/* Makes `out` a new string of `size` bytes for the caller to fill. NULL, with the error set, if it is too
 * long. */
uint8_t *result_allocate(const struct call *call, uint64_t size, struct value *out);
/* Copies the buffer into the arena, and frees it. */
int result_buffer(const struct call *call, struct buffer *buffer, struct value *out);

/* The same if `status` is 0. Otherwise it frees the buffer and fails. */
int result_built(const struct call *call, int status, struct buffer *buffer, struct value *out);
/* For results that can be far larger than the arguments: whether the statement's memory could hold one, and
 * an append that makes the buffer fail if it could not. */
bool result_has_room(const struct call *call, size_t size);
void result_append(const struct call *call, struct buffer *buffer, struct slice bytes);
/* One dimension, of the routine's result type. */
int result_array(const struct call *call, const struct value *elements, size_t count, struct value *out);
/* These fail with 22003 if the number does not fit the routine's result type. */
int result_checked_integer(const struct call *call, __int128 integer, struct value *out);
int result_checked_real(const struct call *call, double real, bool may_be_infinite, bool may_be_zero,
                        struct value *out);

int error_division_by_zero(const struct call *call);
