/* The nested loops of a join, on SQLite's VM. */
#include "sql/run/scan_cursor.h"
#include "sql/run/vm.h"

struct join_cursor {
    struct cursor cursor;
    sqlite3_stmt *statement;
};

static int start_join(struct cursor *cursor)
{
    struct join_cursor *self = (struct join_cursor *)cursor;
    struct execution *execution = cursor->execution;
    const struct list *nodes = &cursor->node->inputs;
    if (self->statement) {
        sqlite3_reset(self->statement);
        return 0;
    }
    struct vm_input *inputs = execution_alloc(execution, &execution->arena, nodes->count, sizeof *inputs);
    if (!inputs || !(self->statement = vm_borrow(execution, cursor->node->join_sql)))
        return -1;
    for (size_t i = 0; i < nodes->count; i++) {
        inputs[i] = (struct vm_input){execution, nodes->items[i]};
        vm_bind(self->statement, (int)i + 1, &inputs[i]);
    }
    return scan_cursor_lead_join(execution, cursor->node);
}

static int next_joined(struct cursor *cursor)
{
    return vm_step(cursor->execution, ((struct join_cursor *)cursor)->statement);
}

static void close_statement(struct cursor *cursor)
{
    struct join_cursor *self = (struct join_cursor *)cursor;
    vm_return(cursor->execution, self->statement);
    self->statement = NULL;
}

const struct cursor_methods join_methods = {sizeof(struct join_cursor), start_join, next_joined,
                                            close_statement};
