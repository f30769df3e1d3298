/* The nodes that remember no rows. */
#include "sql/run/eval.h"
#include "sql/run/scan_cursor.h"

struct plain_cursor {
    struct cursor cursor;
    struct cursor *input;
    bool picks_from_scan;
    size_t place;
    int64_t to_skip, to_give; /* to_give is -1 if there is no limit */
    struct slice tie_key;     /* of the last row within the limit, for WITH TIES */
};

static struct plain_cursor *plain(struct cursor *cursor)
{
    return (struct plain_cursor *)cursor;
}

static int start_counting(struct cursor *cursor)
{
    plain(cursor)->place = 0;
    return 0;
}

static int next_one_row(struct cursor *cursor)
{
    return plain(cursor)->place++ == 0;
}

static int compute_slots(struct cursor *cursor, struct expr *const *exprs)
{
    struct execution *execution = cursor->execution;
    struct slots slots = cursor->node->writes;
    for (size_t i = 0; i < slots.count; i++)
        if (eval(execution, exprs[i], &cursor->row_arena, &execution->slots[slots.numbers[i]]) != 0)
            return -1;
    return 1;
}

static int next_values(struct cursor *cursor)
{
    const struct list *rows = &cursor->node->from->rows;
    return plain(cursor)->place < rows->count ? compute_slots(cursor, rows->items[plain(cursor)->place++])
                                              : 0;
}

static int start_first_input(struct cursor *cursor)
{
    plain(cursor)->place = 0;
    return (plain(cursor)->input = cursor_start_input(cursor, 0)) ? 0 : -1;
}

static int start_projection(struct cursor *cursor)
{
    struct plain_cursor *self = plain(cursor);
    const struct node *input = cursor->node->inputs.items[0];
    self->input =
        cursor_start_limited(cursor->execution, input, input->kind == NODE_SCAN ? cursor->rows_wanted : -1);
    self->picks_from_scan = self->input && scan_cursor_under(cursor);
    return self->input ? 0 : -1;
}

static int next_projected(struct cursor *cursor)
{
    if (plain(cursor)->picks_from_scan && scan_cursor_project_ready(plain(cursor)->input, cursor->node))
        return 1;
    int status = cursor_next(plain(cursor)->input);
    return status > 0 ? compute_slots(cursor, cursor->node->projection) : status;
}

static int next_extended(struct cursor *cursor)
{
    struct execution *execution = cursor->execution;
    int status = cursor_next(plain(cursor)->input);
    for (size_t i = 0; status > 0 && i < cursor->node->computed.count; i++) {
        const struct expr *column = cursor->node->computed.items[i];
        if (eval(execution, column->column.source, &cursor->row_arena,
                 &execution->slots[column->column.slot]) != 0)
            return -1;
    }
    return status;
}

/* Once is enough: only the end of the rows lets an outer join clear it. */
static int start_marked(struct cursor *cursor)
{
    cursor->execution->slots[cursor->node->mark] = value_integer(true);
    return start_first_input(cursor);
}

static int next_unchanged(struct cursor *cursor)
{
    return cursor_next(plain(cursor)->input);
}

static int next_appended(struct cursor *cursor)
{
    struct plain_cursor *self = plain(cursor);
    int status;
    while ((status = cursor_next(self->input)) == 0 && ++self->place < cursor->node->inputs.count)
        if (!(self->input = cursor_start_input(cursor, self->place)))
            return -1;
    return status;
}

/* Leaves `count` as it is if the clause is missing or NULL. */
static int eval_row_count(struct cursor *cursor, const struct expr *expr, const char *clause,
                          const char *sqlstate, int64_t *count)
{
    struct value value = value_null();
    if (expr && eval(cursor->execution, expr, &cursor->row_arena, &value) != 0)
        return -1;
    if (value.null)
        return 0;
    *count = value.integer;
    return *count < 0 ? error_set(cursor->execution->err, sqlstate, NULL, "%s must not be negative", clause)
                      : 0;
}

static int start_limit(struct cursor *cursor)
{
    struct plain_cursor *self = plain(cursor);
    const struct node *node = cursor->node;
    self->to_skip = 0;
    self->to_give = -1;
    self->tie_key.data = NULL;
    if (eval_row_count(cursor, node->limit.offset, "OFFSET", "2201X", &self->to_skip) != 0 ||
        eval_row_count(cursor, node->limit.count, "LIMIT", "2201W", &self->to_give) != 0)
        return -1;
    if (self->to_give == 0)
        return 0;
    int64_t wanted;
    if (self->to_give < 0 || node->limit.tie_keys.count > 0 ||
        __builtin_add_overflow(self->to_give, self->to_skip, &wanted))
        wanted = -1;
    return (self->input = cursor_start_limited(cursor->execution, node->inputs.items[0], wanted)) ? 0 : -1;
}

static int next_tied(struct plain_cursor *self)
{
    struct cursor *cursor = &self->cursor;
    struct slice key;
    int status = cursor_next(self->input);
    if (status <= 0)
        return status;
    if (eval_sort_key(cursor->execution, &cursor->node->limit.tie_keys, &cursor->row_arena, &key) < 0)
        return -1;
    return slice_equal(key, self->tie_key);
}

static int next_limited(struct cursor *cursor)
{
    struct plain_cursor *self = plain(cursor);
    if (self->to_give == 0)
        return self->tie_key.data ? next_tied(self) : 0;
    if (self->to_give > 0)
        self->to_give--;
    int status;
    while ((status = cursor_next(self->input)) > 0 && self->to_skip > 0)
        self->to_skip--;
    const struct list *tie_keys = &cursor->node->limit.tie_keys;
    if (status > 0 && self->to_give == 0 && tie_keys->count > 0 &&
        eval_sort_key(cursor->execution, tie_keys, &cursor->pass_arena, &self->tie_key) < 0)
        return -1;
    return status;
}

static bool peek_projected(struct plain_cursor *self, size_t first_slot, size_t count,
                           struct ready_rows *rows)
{
    const struct node *node = self->cursor.node;
    struct value *const *columns = scan_cursor_peek_ready(self->input, &rows->places, &rows->count);
    if (!columns || node->writes.count < count)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (node->writes.numbers[i] != first_slot + i)
            return false;
        rows->columns[i] = columns[expr_column_place(node->projection[i])];
    }
    return true;
}

bool cursor_peek_ready(struct cursor *cursor, size_t first_slot, size_t count, struct ready_rows *rows)
{
    struct plain_cursor *self = plain(cursor);
    if (cursor->node->filter.count > 0)
        return false;
    if (cursor->methods == &project_methods)
        return self->picks_from_scan && peek_projected(self, first_slot, count, rows);
    if (cursor->methods != &limit_methods || cursor->node->limit.tie_keys.count > 0 ||
        !cursor_peek_ready(self->input, first_slot, count, rows))
        return false;
    if (self->to_give >= 0 && rows->count > (uint64_t)self->to_give)
        rows->count = (size_t)self->to_give;
    return true;
}

void cursor_pass_ready(struct cursor *cursor, size_t row_count)
{
    struct plain_cursor *self = plain(cursor);
    cursor->execution->steps_to_check -= (int64_t)row_count;
    if (cursor->methods == &project_methods) {
        scan_cursor_pass_ready(self->input, row_count);
        return;
    }
    if (self->to_give > 0)
        self->to_give -= (int64_t)row_count;
    cursor_pass_ready(self->input, row_count);
}

const struct cursor_methods one_row_methods = {sizeof(struct plain_cursor), start_counting, next_one_row};
const struct cursor_methods values_methods = {sizeof(struct plain_cursor), start_counting, next_values};
const struct cursor_methods project_methods = {sizeof(struct plain_cursor), start_projection, next_projected};
const struct cursor_methods append_methods = {sizeof(struct plain_cursor), start_first_input, next_appended};
const struct cursor_methods limit_methods = {sizeof(struct plain_cursor), start_limit, next_limited};
const struct cursor_methods extend_methods = {sizeof(struct plain_cursor), start_first_input, next_extended};
const struct cursor_methods mark_methods = {sizeof(struct plain_cursor), start_marked, next_unchanged};
