/* What SQLite calls back into: the virtual table, and a function. See vm.h. */
#include "sql/run/cursor.h"
#include "sql/run/eval.h"
#include "sql/run/saved_row.h"
#include "sql/run/vm.h"

#include <stdlib.h>

enum { COLUMN_MARK, COLUMN_INPUT };

struct table_cursor {
    sqlite3_vtab_cursor base;
    struct vm_input *input;
    bool at_end;
};

static int connect_table(sqlite3 *database, void *context, int arg_count, const char *const *args,
                         sqlite3_vtab **table, char **message)
{
    (void)context, (void)arg_count, (void)args, (void)message;
    int code = sqlite3_declare_vtab(database, "CREATE TABLE node(mark, input HIDDEN)");
    if (code != SQLITE_OK)
        return code;
    return (*table = calloc(1, sizeof **table)) ? SQLITE_OK : SQLITE_NOMEM;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

/* Our planner has chosen already, so there is one way in. */
static int best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    for (int i = 0; i < info->nConstraint; i++) {
        if (info->aConstraint[i].iColumn == COLUMN_INPUT && info->aConstraint[i].usable) {
            info->aConstraintUsage[i].argvIndex = 1;
            info->aConstraintUsage[i].omit = 1;
            info->estimatedCost = 10;
            return SQLITE_OK;
        }
    }
    return SQLITE_CONSTRAINT;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    struct table_cursor *opened = calloc(1, sizeof *opened);
    if (!opened)
        return SQLITE_NOMEM;
    *cursor = &opened->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    free(cursor);
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct table_cursor *cursor = (struct table_cursor *)base;
    const struct vm_input *input = cursor->input;
    int status = cursor_next(input->cursor);
    cursor->at_end = status <= 0;
    /* If the VM now goes on with this table at all, it is with the row of NULLs of a left join. */
    if (cursor->at_end && input->node->is_outer)
        clear_slots(input->execution, input->node->writes);
    return status < 0 ? SQLITE_ABORT : SQLITE_OK;
}

static int start_rows(sqlite3_vtab_cursor *base, int index_number, const char *index_name, int arg_count,
                      sqlite3_value **args)
{
    (void)index_number, (void)index_name, (void)arg_count;
    struct vm_input *input = sqlite3_value_pointer(args[0], VM_POINTER_TYPE);
    ((struct table_cursor *)base)->input = input;
    return (input->cursor = cursor_start(input->execution, input->node)) ? next_row(base) : SQLITE_ABORT;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return ((struct table_cursor *)base)->at_end;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    (void)base;
    if (column == COLUMN_MARK)
        sqlite3_result_int(context, 1);
    return SQLITE_OK;
}

static int read_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *row_id)
{
    (void)base;
    *row_id = 0;
    return SQLITE_OK;
}

static void call_passes(sqlite3_context *context, int arg_count, sqlite3_value **args)
{
    (void)arg_count;
    const struct vm_input *input = sqlite3_value_pointer(args[0], VM_POINTER_TYPE);
    int status = eval_conditions(input->execution, &input->node->outer_filter, &input->cursor->row_arena);
    if (status < 0)
        sqlite3_result_error_code(context, SQLITE_ABORT);
    else
        sqlite3_result_int(context, status);
}

int vm_table_register(sqlite3 *database)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = best_index,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start_rows,
        .xNext = next_row,
        .xEof = is_at_end,
        .xColumn = read_column,
        .xRowid = read_row_id,
    };
    int code = sqlite3_create_module(database, "node", &module, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_create_function(database, "passes", 2, SQLITE_UTF8, NULL, call_passes, NULL, NULL);
    return code;
}
