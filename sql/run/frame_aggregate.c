/* An aggregate over a window's frame. While the frame only grows, one state goes on stepping. Otherwise the
 * state is made again for each row: from a tree of partial states, in logarithmic time, if the aggregate can
 * merge them, and else row by row. Sums of floats cannot, since the order of the terms shows in them. */
#include "sql/run/window.h"

enum { FANOUT_BITS = 3, FANOUT = 1 << FANOUT_BITS, SHORT_SPAN_ROWS = 32 };

struct folding {
    struct partition *partition;
    struct window_state *window;
    const struct aggregate_methods *methods;
    size_t stride;
};

static size_t block_rows(size_t level)
{
    return (size_t)FANOUT << (FANOUT_BITS * level);
}

/* Folds in the rows, taking blocks from the tree's first `levels` wherever they fit. */
static int fold(const struct folding *folding, struct row_span span, size_t levels, void *state,
                struct arena *arena)
{
    struct execution *execution = folding->partition->execution;
    const struct window_state *window = folding->window;
    struct call call = execution_call(execution, window->call->function.routine, NULL, arena);
    for (size_t row = span.start; row < span.end;) {
        size_t fitting = 0;
        while (fitting < levels && window->tree[fitting] && row % block_rows(fitting) == 0 &&
               span.end - row >= block_rows(fitting))
            fitting++;
        int status = execution_step(execution);
        size_t size = fitting ? block_rows(fitting - 1) : 1;
        call.args = window->at.args[row];
        if (status == 0 && fitting)
            status = folding->methods->merge(&call, state,
                                             window->tree[fitting - 1] + row / size * folding->stride);
        else if (status == 0 && call.args)
            status = folding->methods->step(&call, state);
        if (status != 0)
            return -1;
        row += size;
    }
    return 0;
}

static int build_tree(const struct folding *folding)
{
    struct partition *partition = folding->partition;
    for (size_t level = 0; level < TREE_MAX_LEVELS && block_rows(level) <= partition->row_count; level++) {
        size_t size = block_rows(level), count = partition->row_count / size;
        uint8_t *states = execution_alloc(partition->execution, &partition->arena, count, folding->stride);
        if (!(folding->window->tree[level] = states))
            return -1;
        for (size_t i = 0; i < count; i++)
            if (fold(folding, (struct row_span){i * size, (i + 1) * size}, level,
                     states + i * folding->stride, &partition->arena) != 0)
                return -1;
    }
    return 0;
}

static int start_again(const struct folding *folding)
{
    struct window_state *window = folding->window;
    if (window->state && folding->methods->merge && !folding->methods->merge_rounds && !window->tree[0] &&
        window->frame.end > window->frame.start + SHORT_SPAN_ROWS && build_tree(folding) != 0)
        return -1;
    arena_reset(&window->arena);
    if (!(window->state = execution_alloc(folding->partition->execution, &window->arena, 1, folding->stride)))
        return -1;
    for (size_t i = 0; i < FRAME_MAX_SPANS; i++)
        if (fold(folding, window->at.frame[i], TREE_MAX_LEVELS, window->state, &window->arena) != 0)
            return -1;
    return 0;
}

int frame_aggregate(struct partition *partition, struct window_state *window, struct arena *arena,
                    struct value *out)
{
    const struct routine *routine = window->call->function.routine;
    size_t stride = (routine->aggregate->state_size + ARENA_ALIGN - 1) / ARENA_ALIGN * ARENA_ALIGN;
    struct folding folding = {partition, window, routine->aggregate, stride};
    struct row_span frame = window->frame, before = window->stepped;
    bool only_grew = window->state && window->call->frame.exclusion == EXCLUDE_NOTHING &&
                     frame.start == before.start && before.start <= before.end;
    window->stepped = frame;
    if ((only_grew
             ? fold(&folding, (struct row_span){before.end, frame.end}, 0, window->state, &window->arena)
             : start_again(&folding)) != 0)
        return -1;
    struct call call = execution_call(partition->execution, routine, NULL, arena);
    return routine->aggregate->finish(&call, window->state, out);
}
