/* The window functions that are not aggregates. */
#include "sql/functions/implementation.h"
#include "sql/functions/row_functions.h"

static int row_number(const struct call *call, struct window_position *at, struct value *out)
{
    (void)call;
    return result_integer(out, (int64_t)at->row + 1);
}

static int rank(const struct call *call, struct window_position *at, struct value *out)
{
    (void)call;
    return result_integer(out, (int64_t)at->peers.start + 1);
}

static int dense_rank(const struct call *call, struct window_position *at, struct value *out)
{
    (void)call;
    return result_integer(out, (int64_t)at->peer_group + 1);
}

static int percent_rank(const struct call *call, struct window_position *at, struct value *out)
{
    (void)call;
    double others = (double)at->row_count - 1;
    return result_value(out, value_real(others > 0 ? (double)at->peers.start / others : 0));
}

static int cume_dist(const struct call *call, struct window_position *at, struct value *out)
{
    (void)call;
    return result_value(out, value_real((double)at->peers.end / (double)at->row_count));
}

/* The partition's first argument that is not NULL counts, and `note` is its row. The larger buckets come
 * first. */
static int ntile(const struct call *call, struct window_position *at, struct value *out)
{
    const struct value *buckets = at->args[at->note];
    if (buckets->null) {
        at->note++;
        return result_value(out, value_null());
    }
    if (buckets->integer <= 0)
        return error_set(call->err, "22014", NULL, "argument of ntile must be greater than zero");
    int64_t place = (int64_t)(at->row - at->note), rows = (int64_t)at->row_count;
    int64_t size = rows / buckets->integer, larger = rows % buckets->integer;
    return result_integer(out,
                          1 + (place < larger * (size + 1) ? place / (size + 1) : (place - larger) / size));
}

static int neighbour(const struct call *call, const struct window_position *at, int direction,
                     struct value *out)
{
    size_t count = call->routine->arg_count;
    struct value distance = count > 1 ? call->args[1] : value_integer(1);
    if (distance.null)
        return result_value(out, distance);
    int64_t row = (int64_t)at->row + direction * distance.integer;
    if (row >= 0 && row < (int64_t)at->row_count)
        return result_value(out, *at->args[row]);
    return result_value(out, count > 2 ? call->args[2] : value_null());
}

static int lag(const struct call *call, struct window_position *at, struct value *out)
{
    return neighbour(call, at, -1, out);
}

static int lead(const struct call *call, struct window_position *at, struct value *out)
{
    return neighbour(call, at, 1, out);
}

static int nth_value(const struct call *call, struct window_position *at, struct value *out)
{
    struct value nth = call->routine->arg_count > 1 ? call->args[1] : value_integer(1);
    if (nth.null)
        return result_value(out, nth);
    if (nth.integer <= 0)
        return error_set(call->err, "22016", NULL, "argument of nth_value must be greater than zero");
    size_t to_skip = (size_t)nth.integer - 1;
    for (const struct row_span *span = at->frame; span < at->frame + FRAME_MAX_SPANS; span++) {
        if (span->start + to_skip < span->end)
            return result_value(out, *at->args[span->start + to_skip]);
        to_skip -= span->start < span->end ? span->end - span->start : 0;
    }
    return result_value(out, value_null());
}

static int last_value(const struct call *call, struct window_position *at, struct value *out)
{
    (void)call;
    for (size_t i = FRAME_MAX_SPANS; i-- > 0;)
        if (at->frame[i].start < at->frame[i].end)
            return result_value(out, *at->args[at->frame[i].end - 1]);
    return result_value(out, value_null());
}

const struct implementation window_functions[] = {
    {"row_number", "", .window = row_number},
    {"rank", "", .window = rank},
    {"dense_rank", "", .window = dense_rank},
    {"percent_rank", "", .window = percent_rank},
    {"cume_dist", "", .window = cume_dist},
    {"ntile", "i", .window = ntile},
    {"lag", "*", .window = lag},
    {"lead", "*", .window = lead},
    {"first_value", "?", .window = nth_value},
    {"nth_value", "?i", .window = nth_value},
    {"last_value", "?", .window = last_value},
    {0},
};
