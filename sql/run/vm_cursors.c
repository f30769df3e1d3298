/* The nodes that SQLite's VM runs. */
#include "sql/run/cursor.h"
#include "sql/run/saved_row.h"
#include "sql/run/vm.h"

#define SORT_SQL "SELECT packed_row(?1, mark) FROM node(?1) ORDER BY sort_key(?1, mark)"

/* With a LIMIT, SQLite keeps the best rows in a B-tree, which pays only while they are few. */
enum { TOP_N_MAX_ROWS = 10000 };

struct vm_cursor {
    struct cursor cursor;
    sqlite3_stmt *statement;
    struct vm_input sorted;
};

static int start_join(struct cursor *cursor)
{
    struct vm_cursor *self = (struct vm_cursor *)cursor;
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
        inputs[i] = (struct vm_input){execution, nodes->items[i], -1};
        vm_bind(self->statement, (int)i + 1, &inputs[i]);
    }
    return 0;
}

static int next_joined(struct cursor *cursor)
{
    return vm_step(cursor->execution, ((struct vm_cursor *)cursor)->statement);
}

static void close_statement(struct cursor *cursor)
{
    struct vm_cursor *self = (struct vm_cursor *)cursor;
    vm_return(cursor->execution, self->statement);
    self->statement = NULL;
    budget_release(cursor->execution->budget, self->sorted.charged_bytes);
    self->sorted.charged_bytes = 0;
}

static int start_sort(struct cursor *cursor)
{
    struct vm_cursor *self = (struct vm_cursor *)cursor;
    bool top_n = cursor->rows_wanted >= 0 && cursor->rows_wanted <= TOP_N_MAX_ROWS;
    close_statement(cursor);
    if (!(self->statement = vm_borrow(cursor->execution, top_n ? SORT_SQL " LIMIT ?2" : SORT_SQL)))
        return -1;
    const struct node *input = cursor->node->inputs.items[0];
    const struct node *below = input->kind == NODE_GATHER ? input->inputs.items[0] : input;
    self->sorted = (struct vm_input){
        cursor->execution, input, below->kind == NODE_TOP ? cursor->rows_wanted : -1,
        .sort_keys = &cursor->node->keyed.keys, .rows_to_charge = top_n ? cursor->rows_wanted : -1};
    vm_bind(self->statement, 1, &self->sorted);
    if (top_n)
        sqlite3_bind_int64(self->statement, 2, cursor->rows_wanted);
    return 0;
}

static int next_sorted(struct cursor *cursor)
{
    sqlite3_stmt *statement = ((struct vm_cursor *)cursor)->statement;
    int status = vm_step(cursor->execution, statement);
    if (status <= 0)
        return status;
    const uint8_t *packed = sqlite3_column_blob(statement, 0);
    if (!packed)
        return execution_no_memory(cursor->execution);
    unpack_slots(cursor->execution, cursor->node->writes, packed);
    return 1;
}

const struct cursor_methods join_methods = {sizeof(struct vm_cursor), start_join, next_joined,
                                            close_statement};
const struct cursor_methods sort_methods = {sizeof(struct vm_cursor), start_sort, next_sorted,
                                            close_statement};
