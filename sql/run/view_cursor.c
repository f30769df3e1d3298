#include "sql/catalog/listing.h"
#include "sql/run/cursor.h"

struct view_cursor {
    struct cursor cursor;
    struct view_rows rows;
    bool is_read;
    size_t place;
};

static int start(struct cursor *cursor)
{
    struct view_cursor *self = (struct view_cursor *)cursor;
    struct execution *execution = cursor->execution;
    self->place = 0;
    if (self->is_read)
        return 0;
    self->is_read = true;
    const struct from *from = cursor->node->from;
    struct call call = execution_call(execution, NULL, NULL, &execution->arena);
    if (from->range->system)
        return listing_read(from->range->system, from->range->used, &call, &self->rows);
    return from->view->read(execution->environment->node->self, execution->snapshot, &execution->arena,
                            &self->rows, execution->err);
}

static int next(struct cursor *cursor)
{
    struct view_cursor *self = (struct view_cursor *)cursor;
    const struct range *range = cursor->node->from->range;
    if (self->place == self->rows.count)
        return 0;
    memcpy(&cursor->execution->slots[range->first_slot], &self->rows.values[self->place++ * range->count],
           range->count * sizeof(struct value));
    return 1;
}

const struct cursor_methods view_methods = {sizeof(struct view_cursor), start, next};
