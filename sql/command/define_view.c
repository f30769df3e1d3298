/* CREATE VIEW, and what depends on what. A view's options concern writing and privileges, and are dropped. */
#include "sql/bind/bind.h"
#include "sql/cache/plan_cache.h"
#include "sql/command/definitions.h"
#include "storage/alteration.h"

static int describe_columns(struct command *command, const PgQuery__ViewStmt *statement,
                            const struct list *targets, struct table *view)
{
    if (statement->n_aliases > targets->count)
        return error_set(command->err, "42601", NULL, "CREATE VIEW specifies more column names than columns");
    if (targets->count > TABLE_MAX_COLUMNS)
        return error_set(command->err, "54011", NULL, "tables can have at most %d columns",
                         TABLE_MAX_COLUMNS);
    struct column *columns = arena_array(&command->arena, targets->count, sizeof *columns);
    if (!(view->columns = columns))
        return error_no_memory(command->err);
    for (size_t i = 0; i < targets->count; i++) {
        const struct target *target = targets->items[i];
        const char *name = i < statement->n_aliases ? statement->aliases[i]->string->sval : target->name;
        if (names_find_column(view, name) >= 0)
            return error_set(command->err, "42701", NULL, "column \"%s\" specified more than once", name);
        columns[view->column_count++] =
            (struct column){arena_string(&command->arena, slice_of_string(name)), target->expr->type,
                            target->expr->typmod, .collation = target->expr->collating.collation};
        if (!columns[i].name)
            return error_no_memory(command->err);
    }
    return 0;
}

static int describe_view(struct command *command, const PgQuery__ViewStmt *statement, struct table *view)
{
    struct arena arena = {.budget = &(struct budget){.limit_bytes = PLAN_MAX_BYTES}};
    struct stored_statement stored;
    struct list targets = {0};
    bool failed =
        stored_begin(command->text, command->environment, &stored, command->err) != 0 ||
        bind_new_view(command->catalog, command->environment, &stored, &arena, &targets, command->err) != 0 ||
        describe_columns(command, statement, &targets, view) != 0 ||
        stored_encode(&stored, &command->arena, &view->view, command->err) != 0;
    arena_free(&arena);
    return failed ? command_blame_within_text(command) : 0;
}

/* Other views rely on its columns, so it can only gain more. */
static int replace_view(struct command *command, const struct table *old, const struct table *view,
                        struct buffer *changes)
{
    if (view->column_count < old->column_count)
        return error_set(command->err, "42P16", NULL, "cannot drop columns from view");
    struct alteration *next = alteration_begin(old, view->column_count - old->column_count, &command->arena);
    if (!next)
        return error_no_memory(command->err);
    for (size_t i = 0; i < view->column_count; i++) {
        const struct column *column = &view->columns[i],
                            *before = i < old->column_count ? &old->columns[i] : NULL;
        if (!before)
            alteration_add(next, *column);
        else if (strcmp(before->name, column->name) != 0)
            return error_set(command->err, "42P16", NULL,
                             "cannot change name of view column \"%s\" to \"%s\"", before->name,
                             column->name);
        else if (before->type != column->type || before->typmod != column->typmod ||
                 before->collation != column->collation)
            return error_set(command->err, "42P16", NULL, "cannot change data type of view column \"%s\"",
                             before->name);
    }
    next->table.view = view->view;
    changes_add(changes, (struct change){CHANGE_ALTER_TABLE, .table = &next->table, .table_id = old->id,
                                         .basis = change_basis(old)});
    return 0;
}

int define_view(struct command *command, const PgQuery__ViewStmt *statement, struct buffer *changes)
{
    if (statement->view->relpersistence[0] != 'p')
        return command_refuse(command, -1, "a temporary or unlogged view");
    struct table *view = arena_array(&command->arena, 1, sizeof *view);
    if (!view)
        return error_no_memory(command->err);
    view->name = statement->view->relname;
    if (describe_view(command, statement, view) != 0 ||
        !(view->schema = names_creation_schema(command, names_of_range(statement->view))))
        return -1;
    struct relation old = names_find_in(command->catalog, view->schema, view->name);
    if (old.table && !statement->replace)
        return define_name_taken(command, view->name, false);
    if (old.table && (old.index || !table_is_view(old.table)))
        return error_set(command->err, "42809", NULL, "\"%s\" is not a view", view->name);
    if (old.table)
        return replace_view(command, old.table, view, changes);
    changes_add(changes, (struct change){CHANGE_CREATE_TABLE, .table = view});
    return 0;
}

static bool is_dropped(const struct buffer *changes, uint32_t table_id)
{
    const struct change *all = (const struct change *)changes->data;
    for (size_t i = 0; i < changes->size / sizeof *all; i++)
        if (all[i].kind == CHANGE_DROP_TABLE && all[i].table_id == table_id)
            return true;
    return false;
}

/* Returns 1 if the view reads `column` of `table`, which may both be NULL, or a table that is dropped; 0; or
 * -1. */
static int loses_source(struct command *command, const struct table *view, const struct table *table,
                        const struct column *column, const struct buffer *changes)
{
    struct arena arena = {0};
    struct stored_statement stored;
    int status = stored_decode(&view->view, &arena, &stored, command->err);
    if (status == 0 && column)
        status = stored_depends_on(&stored, table->id, column->lineage.number);
    for (size_t i = 0; status == 0 && i < stored.sources.count; i++)
        status = is_dropped(changes, ((const struct stored_source *)stored.sources.items[i])->table_id);
    arena_free(&arena);
    return status;
}

int define_find_dependent(struct command *command, const struct table *table, const struct column *column,
                          const struct buffer *changes, const struct table **view)
{
    for (size_t i = 0; i < catalog_table_count(command->catalog); i++) {
        *view = catalog_table_at(command->catalog, i);
        int status = table_is_view(*view) && !is_dropped(changes, (*view)->id)
                         ? loses_source(command, *view, table, column, changes)
                         : 0;
        if (status != 0)
            return status;
    }
    return 0;
}

int define_drop_dependents(struct command *command, const struct table *table, const struct column *column,
                           PgQuery__DropBehavior behavior, struct buffer *changes)
{
    const struct table *view;
    int status = 0;
    while (!changes->failed && (status = define_find_dependent(command, table, column, changes, &view)) > 0) {
        if (behavior != PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE)
            return error_set(command->err, "2BP01", "Use DROP ... CASCADE to drop the dependent objects too.",
                             "cannot drop it because view %s depends on it", view->name);
        error_describe(command->notice, "00000", NULL, "drop cascades to view %s", view->name);
        changes_add(changes, (struct change){CHANGE_DROP_TABLE, .table_id = view->id});
    }
    return status < 0 ? -1 : 0;
}
