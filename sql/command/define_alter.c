/* ALTER TABLE. A statement becomes one change, which holds the table's whole next form. */
#include "sql/command/definitions.h"
#include "storage/alteration.h"

struct altering {
    struct command *command;
    const struct table *table;
    struct alteration *next;
    struct buffer *changes; /* for the views that go with a column */
};

static int no_such_column(const struct altering *altering, const char *name)
{
    return error_set(altering->command->err, "42703", NULL, "column \"%s\" of relation \"%s\" does not exist",
                     name, altering->table->name);
}

static int column_is_taken(const struct altering *altering, const char *name, bool if_not_exists)
{
    struct command *command = altering->command;
    error_describe(if_not_exists ? command->notice : command->err, "42701", NULL,
                   "column \"%s\" of relation \"%s\" already exists%s", name, altering->table->name,
                   if_not_exists ? ", skipping" : "");
    return if_not_exists ? 0 : -1;
}

static struct column *find_column(const struct altering *altering, const char *name)
{
    int position = names_find_column(&altering->next->table, name);
    if (position >= 0)
        return &altering->next->columns[position];
    no_such_column(altering, name);
    return NULL;
}

static bool is_in_key(const struct table *table, const struct column *column)
{
    for (size_t i = 0; i < table->key.column_count; i++)
        if (table->columns[table->key.columns[i].column].lineage.number == column->lineage.number)
            return true;
    return false;
}

static int add_column(struct altering *altering, const PgQuery__ColumnDef *definition, bool if_not_exists)
{
    struct command *command = altering->command;
    struct column column;
    if (names_find_column(&altering->next->table, definition->colname) >= 0)
        return column_is_taken(altering, definition->colname, if_not_exists);
    for (size_t i = 0; i < definition->n_constraints; i++) {
        const PgQuery__Constraint *constraint = definition->constraints[i]->constraint;
        if (constraint->contype == PG_QUERY__CONSTR_TYPE__CONSTR_PRIMARY ||
            constraint->contype == PG_QUERY__CONSTR_TYPE__CONSTR_UNIQUE)
            return command_refuse(command, constraint->location, "a key in ADD COLUMN");
    }
    if (define_column(command, definition, altering->table->name, &column) != 0)
        return -1;
    if (column.has_default && !column.default_text)
        return error_set(command->err, "0A000", "The rows that exist take the default, so make it a literal.",
                         "adding a column with a computed default is not supported");
    /* Even if the table is empty now, it may not be when the statement is replayed. */
    if (column.not_null && !column.has_default && altering->table->topic)
        return error_set(command->err, "23502", "Give it the default that the source's rows were given.",
                         "column \"%s\" of relation \"%s\" would contain null values", column.name,
                         altering->table->name);
    struct column *added = alteration_add(altering->next, column);
    struct value fill;
    added->lineage.pinned = true;
    return column_fill_value(added, &command->arena, &fill, command->err);
}

static int drop_column(struct altering *altering, const PgQuery__AlterTableCmd *action)
{
    const char *name = action->name;
    struct command *command = altering->command;
    int position = names_find_column(&altering->next->table, name);
    if (position < 0 && !action->missing_ok)
        return no_such_column(altering, name);
    if (position < 0)
        error_describe(command->notice, "00000", NULL,
                       "column \"%s\" of relation \"%s\" does not exist, skipping", name,
                       altering->table->name);
    else if (is_in_key(altering->table, &altering->next->columns[position]))
        return command_refuse(command, -1, "dropping a column of the primary key");
    else if (define_drop_dependents(command, altering->table, &altering->next->columns[position],
                                    action->behavior, altering->changes) != 0)
        return -1;
    else
        alteration_drop(altering->next, (size_t)position);
    return 0;
}

static int change_type(struct altering *altering, const char *name, const PgQuery__ColumnDef *definition)
{
    struct command *command = altering->command;
    struct column *column = find_column(altering, name);
    if (!column)
        return -1;
    if (definition->raw_default)
        return command_refuse(command, -1, "USING in ALTER COLUMN TYPE");
    const struct table *view;
    int is_read = define_find_dependent(command, altering->table, column, altering->changes, &view);
    if (is_read != 0)
        return is_read < 0 ? -1
                           : error_set(command->err, "0A000", NULL,
                                       "cannot alter type of a column used by view %s", view->name);
    struct column wider = *column;
    if (parse_type_name(definition->type_name, command->catalog, command->environment, &wider.type,
                        &wider.typmod, command->err) != 0)
        return -1;
    const PgQuery__CollateClause *collate = definition->coll_clause;
    wider.collation = NULL;
    if (collate && parse_collation(collate->collname, collate->n_collname, wider.type, &wider.collation,
                                   command->err) != 0)
        return -1;
    if (!column_widens(column, &wider))
        return error_set(command->err, "0A000", "Drop the table and declare it again.",
                         "column \"%s\" can only be given a type that holds all the values of its own", name);
    /* A restart may read the events from before this statement again. Discovered tables have schemas to go
     * by. */
    if (altering->table->topic && !altering->table->lineage.discovered && column_changes_unit(column, &wider))
        return error_set(command->err, "0A000",
                         "Keep its scale or precision, or drop the table and declare it again.",
                         "with that type, column \"%s\" would read its earlier events differently", name);
    for (size_t i = 0; i < altering->table->index_count; i++) {
        const struct index *index = &altering->table->indexes[i];
        if (stored_sql_reads(&index->sql, column->lineage.number) &&
            (wider.type != column->type || wider.collation != column->collation))
            return error_set(command->err, "0A000", "Drop the index, and create it again afterwards.",
                             "cannot alter type of a column used by an expression of index %s", index->name);
    }
    wider.lineage.pinned = true;
    *column = wider;
    return 0;
}

static int drop_not_null(struct altering *altering, const char *name)
{
    struct column *column = find_column(altering, name);
    if (!column)
        return -1;
    if (is_in_key(altering->table, column))
        return error_set(altering->command->err, "42P16", NULL, "column \"%s\" is in a primary key", name);
    column->not_null = false;
    return 0;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static int set_options(struct altering *altering, const PgQuery__List *options)
{
    const struct table *table = altering->table;
    struct table *next = &altering->next->table;
    if (define_table_options(altering->command, options->items, options->n_items, next) != 0)
        return -1;
    if (same_text(next->topic, table->topic) && same_text(next->format, table->format) &&
        same_text(next->source_table, table->source_table) && next->key.layout == table->key.layout)
        return 0;
    return error_set(altering->command->err, "0A000", "Drop the table and declare it again.",
                     "changing a table's topic, format, source_table or layout is not supported");
}

static int run_action(struct altering *altering, const PgQuery__AlterTableCmd *action)
{
    switch (action->subtype) {
    case PG_QUERY__ALTER_TABLE_TYPE__AT_AddColumn:
        return add_column(altering, action->def->column_def, action->missing_ok);
    case PG_QUERY__ALTER_TABLE_TYPE__AT_DropColumn:
        return drop_column(altering, action);
    case PG_QUERY__ALTER_TABLE_TYPE__AT_AlterColumnType:
        return change_type(altering, action->name, action->def->column_def);
    case PG_QUERY__ALTER_TABLE_TYPE__AT_DropNotNull:
        return drop_not_null(altering, action->name);
    case PG_QUERY__ALTER_TABLE_TYPE__AT_SetRelOptions:
        return set_options(altering, action->def->list);
    default:
        return command_refuse(altering->command, -1, "this form of ALTER TABLE");
    }
}

/* Returns 1, 0 with a notice if IF EXISTS finds no table, or -1. */
static int begin(struct altering *altering, const PgQuery__RangeVar *range, bool if_exists,
                 size_t extra_count)
{
    struct command *command = altering->command;
    altering->table = names_find_table(command, range);
    if (!altering->table && if_exists &&
        (error_is(command->err, "42P01") || error_is(command->err, "3F000"))) {
        error_describe(command->notice, "00000", NULL, "relation \"%s\" does not exist, skipping",
                       range->relname);
        return 0;
    }
    if (!altering->table)
        return -1;
    altering->next = alteration_begin(altering->table, extra_count, &command->arena);
    return altering->next ? 1 : error_no_memory(command->err);
}

static int finish(const struct altering *altering, struct buffer *changes)
{
    changes_add(changes,
                (struct change){CHANGE_ALTER_TABLE, .table = &altering->next->table,
                                .table_id = altering->table->id, .basis = change_basis(altering->table)});
    return 0;
}

int define_alter(struct command *command, const PgQuery__AlterTableStmt *statement, struct buffer *changes)
{
    struct altering altering = {command, .changes = changes};
    int status = begin(&altering, statement->relation, statement->missing_ok, statement->n_cmds);
    if (status <= 0)
        return status;
    /* As in PostgreSQL, drops come first, wherever they are written. */
    for (int drops = 1; drops >= 0; drops--)
        for (size_t i = 0; i < statement->n_cmds; i++) {
            const PgQuery__AlterTableCmd *action = statement->cmds[i]->alter_table_cmd;
            if ((action->subtype == PG_QUERY__ALTER_TABLE_TYPE__AT_DropColumn) == drops &&
                run_action(&altering, action) != 0)
                return -1;
        }
    return finish(&altering, changes);
}

int define_rename(struct command *command, const PgQuery__RenameStmt *statement, struct buffer *changes)
{
    struct altering altering = {command};
    int status = begin(&altering, statement->relation, statement->missing_ok, 0);
    if (status <= 0)
        return status;
    struct column *column = find_column(&altering, statement->subname);
    if (!column)
        return -1;
    if (names_find_column(&altering.next->table, statement->newname) >= 0)
        return column_is_taken(&altering, statement->newname, false);
    column->lineage.former_name = column->name;
    column->name = statement->newname;
    return finish(&altering, changes);
}
