/* The aggregates that count, choose or join. Those that add up are in sums.c. */
#include "sql/functions/held.h"
#include "sql/functions/implementation.h"

static int count_step(const struct call *call, void *state)
{
    (void)call;
    ++*(int64_t *)state;
    return 0;
}

static int count_rows(const struct call *call, const struct stepped_rows *rows)
{
    (void)call;
    for (size_t i = 0; i < rows->count; i++)
        *(int64_t *)(void *)(rows->groups[i] + rows->offset) +=
            !rows->args || !rows->args[rows->places[i]].null;
    return 0;
}

static int count_merge(const struct call *call, void *state, const void *later)
{
    (void)call;
    *(int64_t *)state += *(const int64_t *)later;
    return 0;
}

static int count_finish(const struct call *call, const void *state, struct value *out)
{
    (void)call;
    return result_integer(out, *(const int64_t *)state);
}

/* The result so far. */
struct running {
    struct held held;
    bool started;
};

static int running_finish(const struct call *call, const void *state, struct value *out)
{
    (void)call;
    const struct running *running = state;
    return result_value(out, running->started ? running->held.value : value_null());
}

/* Of equal values that print differently, PostgreSQL keeps the last number and the first char(n). */
static int keep_extreme(const struct call *call, struct running *running, bool greatest)
{
    const struct type *type = call->routine->result_type;
    if (running->started) {
        int order = value_compare(type, &call->args[0], &running->held.value);
        if (order == 0 ? type->key_is_exact || type == &type_bpchar : (order > 0) != greatest)
            return 0;
    }
    running->started = true;
    return held_set(call, &running->held, &call->args[0]);
}

static int min_step(const struct call *call, void *state)
{
    return keep_extreme(call, state, false);
}

/* For an aggregate whose result so far serves as an argument. */
static int running_merge(const struct call *call, void *state, const void *later)
{
    const struct running *more = later;
    struct call with_result = *call;
    with_result.args = &more->held.value;
    return more->started ? call->routine->aggregate->step(&with_result, state) : 0;
}

static int max_step(const struct call *call, void *state)
{
    return keep_extreme(call, state, true);
}

/* A NULL delimiter is an empty one. */
static int string_step(const struct call *call, void *state)
{
    struct running *running = state;
    if (call->args[0].null)
        return 0;
    if (running->started && !call->args[1].null && held_append(call, &running->held, arg_slice(call, 1)) != 0)
        return -1;
    running->started = true;
    return held_append(call, &running->held, arg_slice(call, 0));
}

static int fold_bits(struct running *running, int64_t bits)
{
    running->started = true;
    running->held.value = value_integer(bits);
    return 0;
}

static int and_step(const struct call *call, void *state)
{
    struct running *running = state;
    return fold_bits(running, call->args[0].integer & (running->started ? running->held.value.integer : -1));
}

static int or_step(const struct call *call, void *state)
{
    struct running *running = state;
    return fold_bits(running, call->args[0].integer | running->held.value.integer);
}

static int xor_step(const struct call *call, void *state)
{
    struct running *running = state;
    return fold_bits(running, call->args[0].integer ^ running->held.value.integer);
}

static const struct aggregate_methods bit_and = {sizeof(struct running), and_step, running_finish,
                                                 running_merge, .held_count = 1};
static const struct aggregate_methods bit_or = {sizeof(struct running), or_step, running_finish,
                                                running_merge, .held_count = 1};
static const struct aggregate_methods bit_xor = {sizeof(struct running), xor_step, running_finish,
                                                 running_merge, .held_count = 1};
static const struct aggregate_methods count = {sizeof(int64_t), count_step, count_finish, count_merge,
                                               .step_rows = count_rows};
static const struct aggregate_methods min = {sizeof(struct running), min_step, running_finish, running_merge,
                                             .held_count = 1};
static const struct aggregate_methods max = {sizeof(struct running), max_step, running_finish, running_merge,
                                             .held_count = 1};
static const struct aggregate_methods string_agg = {sizeof(struct running), string_step, running_finish};

const struct implementation general_aggregates[] = {
    {"count", "*", .aggregate = &count},
    {"min", "?", .aggregate = &min},
    {"max", "?", .aggregate = &max},
    {"bool_and", "b", .aggregate = &min},
    {"every", "b", .aggregate = &min},
    {"bool_or", "b", .aggregate = &max},
    {"string_agg", "??", .aggregate = &string_agg, .aggregates_nulls = true},
    {"bit_and", "i", .aggregate = &bit_and},
    {"bit_or", "i", .aggregate = &bit_or},
    {"bit_xor", "i", .aggregate = &bit_xor},
    {0},
};
