/* Finds the rows of a window's frame. Both ends only move forward, so a partition takes linear time. */
#include "sql/functions/datetime.h"
#include "sql/run/eval.h"
#include "sql/run/window.h"
#include "types/interval.h"
#include "types/numeric.h"
#include "types/time.h"

#include <math.h>

static int eval_offset(struct execution *execution, const struct frame_bound *bound, const char *end,
                       struct arena *arena, struct value *offset)
{
    if (!bound->offset)
        return 0;
    if (eval(execution, bound->offset, arena, offset) != 0)
        return -1;
    if (offset->null)
        return error_set(execution->err, "22004", NULL, "frame %s offset must not be null", end);
    if (!bound->shift && offset->integer < 0)
        return error_set(execution->err, "22013", NULL, "frame %s offset must not be negative", end);
    return 0;
}

int frame_begin(struct execution *execution, struct window_state *window, struct arena *arena)
{
    const struct frame *frame = &window->call->frame;
    if (eval_offset(execution, &frame->start, "starting", arena, &window->start_offset) != 0)
        return -1;
    return eval_offset(execution, &frame->end, "ending", arena, &window->end_offset);
}

static bool is_valid_distance(const struct type *key, const struct value *offset)
{
    switch (key->family) {
    case KEY_INTEGER:
        return offset->integer >= 0;
    case KEY_FLOAT:
        return offset->real >= 0;
    case KEY_NUMERIC:
        return offset->form != NUMERIC_NAN && numeric_sign(offset) >= 0;
    case KEY_TIME:
    case KEY_TIMETZ:
        return interval_of(offset).us >= 0;
    default: {
        struct interval span = interval_of(offset);
        return ((__int128)span.months * DAYS_PER_MONTH + span.days) * US_PER_DAY + span.us >= 0;
    }
    }
}

/* Integers and times do not overflow or wrap around here. A time with a zone is compared in UTC, and then
 * by its zone. */
static __int128 on_wide_scale(const struct type *type, const struct value *value, __int128 shift)
{
    if (type != &type_timetz)
        return value->integer + shift;
    struct timetz time = timetz_of(value);
    return (time.us - time.offset_seconds * US_PER_SECOND + shift) * US_PER_DAY - time.offset_seconds;
}

/* Compares `value` with call->args[0] shifted by call->args[1]. Infinity less infinity reaches everything. */
static int compare_with_shifted(const struct call *call, const struct type *type, struct value value,
                                int *order)
{
    struct value args[] = {call->args[0], call->args[1]}, bound;
    int sign = operator_sign(call);
    if (!is_valid_distance(type, &args[1]))
        return error_set(call->err, "22013", NULL, "invalid preceding or following size in window function");
    if (type->family == KEY_INTEGER || type == &type_time || type == &type_timetz) {
        __int128 distance = type->family == KEY_INTEGER ? args[1].integer : interval_of(&args[1]).us;
        __int128 difference = on_wide_scale(type, &value, 0) - on_wide_scale(type, args, sign * distance);
        *order = (difference > 0) - (difference < 0);
        return 0;
    }
    if (type == &type_date) {
        if (date_as_timestamp(value.integer, NULL, &value, call->err) != 0)
            return -1;
        type = &type_timestamp;
    }
    if (type->family == KEY_FLOAT)
        bound = value_real(args[0].real + sign * args[1].real);
    else if (call->routine->scalar(call, &bound) != 0)
        return -1;
    bool reaches_all = type->family == KEY_FLOAT
                           ? isnan(bound.real) && !isnan(args[0].real) && !isnan(value.real)
                           : type == &type_numeric && bound.form == NUMERIC_NAN &&
                                 args[0].form != NUMERIC_NAN && value.form != NUMERIC_NAN;
    *order = reaches_all ? 0 : value_compare(type, &value, &bound);
    return 0;
}

struct bound_search {
    const struct frame_bound *bound;
    const struct value *offset;
    bool is_end;
    size_t *place;
};

static int search_range(const struct partition *partition, size_t row, struct bound_search search,
                        struct arena *scratch)
{
    struct execution *execution = partition->execution;
    const struct sort_key *key = partition->node->window.order.items[0];
    struct value args[] = {partition->range_keys[row], *search.offset};
    struct call call = execution_call(execution, search.bound->shift, args, scratch);
    for (; *search.place < partition->row_count; ++*search.place) {
        struct value value = partition->range_keys[*search.place];
        int order = value.null - args[0].null;
        bool reversed = key->order.nulls_first;
        if (!value.null && !args[0].null) {
            if (compare_with_shifted(&call, key->expr->type, value, &order) != 0)
                return -1;
            reversed = key->order.descending;
        }
        if ((reversed ? -order : order) >= search.is_end)
            break;
        if (execution_step(execution) != 0)
            return -1;
    }
    return 0;
}

static int move_bound(const struct partition *partition, const struct window_state *window,
                      struct bound_search search, struct arena *scratch)
{
    enum bound_kind kind = search.bound->kind;
    if (search.bound->shift)
        return search_range(partition, window->at.row, search, scratch);
    if (kind == BOUND_UNBOUNDED) {
        *search.place = search.is_end ? partition->row_count : 0;
        return 0;
    }
    bool by_rows = window->call->frame.unit == FRAME_ROWS;
    __int128 place = (by_rows ? window->at.row : window->at.peer_group) + search.is_end;
    if (kind != BOUND_CURRENT_ROW)
        place += kind == BOUND_PRECEDING ? -search.offset->integer : search.offset->integer;
    size_t limit = by_rows ? partition->row_count : partition->group_count;
    size_t clamped = place < 0 ? 0 : place > (__int128)limit ? limit : (size_t)place;
    *search.place = by_rows ? clamped : partition->group_starts[clamped];
    return 0;
}

static struct row_span overlap(struct row_span a, struct row_span b)
{
    return (struct row_span){a.start > b.start ? a.start : b.start, a.end < b.end ? a.end : b.end};
}

int frame_advance(const struct partition *partition, struct window_state *window, struct arena *scratch)
{
    const struct frame *frame = &window->call->frame;
    struct bound_search start = {&frame->start, &window->start_offset, false, &window->frame.start};
    struct bound_search end = {&frame->end, &window->end_offset, true, &window->frame.end};
    if (move_bound(partition, window, start, scratch) != 0 ||
        move_bound(partition, window, end, scratch) != 0)
        return -1;
    struct window_position *at = &window->at;
    struct row_span current = {at->row, at->row + 1}, none = {SIZE_MAX, SIZE_MAX};
    struct row_span excluded = frame->exclusion == EXCLUDE_NOTHING       ? none
                               : frame->exclusion == EXCLUDE_CURRENT_ROW ? current
                                                                         : at->peers;
    at->frame[0] = overlap(window->frame, (struct row_span){0, excluded.start});
    at->frame[1] = frame->exclusion == EXCLUDE_TIES ? overlap(window->frame, current) : (struct row_span){0};
    at->frame[2] = frame->exclusion == EXCLUDE_NOTHING
                       ? (struct row_span){0}
                       : overlap(window->frame, (struct row_span){excluded.end, SIZE_MAX});
    return 0;
}
