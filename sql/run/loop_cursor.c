/* The nested loops of a join within a fragment, where SQLite's VM would take a quarter of the time. */
#include "sql/run/eval.h"
#include "sql/run/saved_row.h"
#include "sql/run/scan_cursor.h"

struct loop_cursor {
    struct cursor cursor;
    size_t depth; /* how many loops are under way */
    struct loop {
        struct cursor *cursor;
        bool has_given, has_ended;
    } loops[JOIN_MAX_INPUTS];
};

static int enter(struct loop_cursor *self)
{
    struct cursor *input = cursor_start_input(&self->cursor, self->depth);
    self->loops[self->depth++] = (struct loop){input};
    return input ? 0 : -1;
}

static int start(struct cursor *cursor)
{
    ((struct loop_cursor *)cursor)->depth = 0;
    return scan_cursor_lead_join(cursor->execution, cursor->node) == 0 ? enter((struct loop_cursor *)cursor)
                                                                       : -1;
}

/* Returns as cursor_next() does. */
static int next_of_outer(struct loop *loop)
{
    struct cursor *input = loop->cursor;
    int status = 0;
    while (status == 0 && !loop->has_ended) {
        if ((status = cursor_next(input)) < 0)
            return -1;
        loop->has_ended = status == 0;
        if (loop->has_ended && loop->has_given)
            return 0;
        if (loop->has_ended)
            clear_slots(input->execution, input->node->writes);
        loop->has_given = true;
        status = eval_conditions(input->execution, &input->node->outer_filter, &input->row_arena);
    }
    return status;
}

static int next(struct cursor *cursor)
{
    struct loop_cursor *self = (struct loop_cursor *)cursor;
    while (self->depth > 0) {
        struct loop *loop = &self->loops[self->depth - 1];
        int status = loop->cursor->node->is_outer ? next_of_outer(loop) : cursor_next(loop->cursor);
        if (status == 0)
            self->depth--;
        else if (status < 0 || self->depth == cursor->node->inputs.count)
            return status;
        else if (enter(self) != 0)
            return -1;
    }
    return 0;
}

const struct cursor_methods loop_methods = {sizeof(struct loop_cursor), start, next};
