/* Definitions are checked against the session's snapshot, which gives PostgreSQL's messages, and again by the
 * writer, which settles races between sessions. */
#include "sql/command/definitions.h"
#include "sql/command/log_writer.h"
#include "types/enum.h"

static const char *drop_tag(const PgQuery__DropStmt *statement)
{
    switch (statement->remove_type) {
    case PG_QUERY__OBJECT_TYPE__OBJECT_SCHEMA:
        return "DROP SCHEMA";
    case PG_QUERY__OBJECT_TYPE__OBJECT_TABLE:
        return "DROP TABLE";
    case PG_QUERY__OBJECT_TYPE__OBJECT_VIEW:
        return "DROP VIEW";
    case PG_QUERY__OBJECT_TYPE__OBJECT_INDEX:
        return "DROP INDEX";
    case PG_QUERY__OBJECT_TYPE__OBJECT_TYPE:
        return "DROP TYPE";
    default:
        return NULL;
    }
}

static bool renames_table_column(const PgQuery__RenameStmt *statement)
{
    return statement->rename_type == PG_QUERY__OBJECT_TYPE__OBJECT_COLUMN &&
           statement->relation_type == PG_QUERY__OBJECT_TYPE__OBJECT_TABLE;
}

static const char *tag_of(const PgQuery__Node *statement)
{
    switch (statement->node_case) {
    case PG_QUERY__NODE__NODE_CREATE_SCHEMA_STMT:
        return "CREATE SCHEMA";
    case PG_QUERY__NODE__NODE_CREATE_STMT:
        return "CREATE TABLE";
    case PG_QUERY__NODE__NODE_VIEW_STMT:
        return "CREATE VIEW";
    case PG_QUERY__NODE__NODE_INDEX_STMT:
        return "CREATE INDEX";
    case PG_QUERY__NODE__NODE_CREATE_ENUM_STMT:
        return "CREATE TYPE";
    case PG_QUERY__NODE__NODE_DROP_STMT:
        return drop_tag(statement->drop_stmt);
    case PG_QUERY__NODE__NODE_ALTER_TABLE_STMT:
        return statement->alter_table_stmt->objtype == PG_QUERY__OBJECT_TYPE__OBJECT_TABLE ? "ALTER TABLE"
                                                                                           : NULL;
    case PG_QUERY__NODE__NODE_RENAME_STMT:
        return renames_table_column(statement->rename_stmt) ? "ALTER TABLE" : NULL;
    default:
        return NULL;
    }
}

bool command_is_definition(const PgQuery__Node *statement)
{
    return tag_of(statement) != NULL;
}

static int already_exists(struct command *command, const char *sqlstate, const char *kind, const char *name,
                          bool if_not_exists)
{
    error_describe(if_not_exists ? command->notice : command->err, sqlstate, NULL,
                   "%s \"%s\" already exists%s", kind, name, if_not_exists ? ", skipping" : "");
    return if_not_exists ? 0 : -1;
}

int define_name_taken(struct command *command, const char *name, bool if_not_exists)
{
    return already_exists(command, "42P07", "relation", name, if_not_exists);
}

static int define_schema(struct command *command, const PgQuery__CreateSchemaStmt *statement,
                         struct buffer *changes)
{
    const char *name = statement->schemaname;
    if (!name[0])
        name = statement->authrole->rolename[0] ? statement->authrole->rolename : command->environment->user;
    if (statement->n_schema_elts)
        return command_refuse(command, -1, "creating objects within CREATE SCHEMA");
    if (strncmp(name, "pg_", 3) == 0)
        return error_set(command->err, "42939", "The prefix \"pg_\" is reserved for system schemas.",
                         "unacceptable schema name \"%s\"", name);
    if (catalog_has_schema(command->catalog, name) || names_is_system_schema(name))
        return already_exists(command, "42P06", "schema", name, statement->if_not_exists);
    changes_add(changes, (struct change){CHANGE_CREATE_SCHEMA, name});
    return 0;
}

static int define_enum(struct command *command, const PgQuery__CreateEnumStmt *statement,
                       struct buffer *changes)
{
    struct relation_name name;
    struct change change = {CHANGE_CREATE_TYPE};
    if (names_of_parts(command, statement->type_name, statement->n_type_name, &name) != 0 ||
        !(change.schema = names_creation_schema(command, name)))
        return -1;
    struct slice *labels = arena_array(&command->arena, statement->n_vals, sizeof *labels);
    if (!labels)
        return error_no_memory(command->err);
    for (size_t i = 0; i < statement->n_vals; i++)
        labels[i] = slice_of_string(statement->vals[i]->string->sval);
    if (type_enum(name.name, labels, statement->n_vals, &change.type, command->err) != 0)
        return -1;
    changes_add(changes, change);
    return 0;
}

static int collect_changes(struct command *command, const PgQuery__Node *statement, struct buffer *changes)
{
    if (!command_is_definition(statement))
        return command_refuse(command, -1, "this statement");
    switch (statement->node_case) {
    case PG_QUERY__NODE__NODE_CREATE_SCHEMA_STMT:
        return define_schema(command, statement->create_schema_stmt, changes);
    case PG_QUERY__NODE__NODE_CREATE_STMT:
        return define_table(command, statement->create_stmt, changes);
    case PG_QUERY__NODE__NODE_VIEW_STMT:
        return define_view(command, statement->view_stmt, changes);
    case PG_QUERY__NODE__NODE_INDEX_STMT:
        return define_index(command, statement->index_stmt, changes);
    case PG_QUERY__NODE__NODE_CREATE_ENUM_STMT:
        return define_enum(command, statement->create_enum_stmt, changes);
    case PG_QUERY__NODE__NODE_ALTER_TABLE_STMT:
        return define_alter(command, statement->alter_table_stmt, changes);
    case PG_QUERY__NODE__NODE_RENAME_STMT:
        return define_rename(command, statement->rename_stmt, changes);
    default:
        return define_drop(command, statement->drop_stmt, changes);
    }
}

/* Returns 0, or -1, or 1 if the writer refused what the snapshot allowed. */
static int attempt(const struct command_context *context, const PgQuery__Node *statement,
                   struct command_result *result, struct error *err)
{
    struct command command = {snapshot_catalog(context->snapshot),
                              context->environment,
                              .notice = &result->notice,
                              .err = err,
                              .text = context->text,
                              .text_location = context->text_location};
    struct buffer changes = {0};
    *result = (struct command_result){.tag = tag_of(statement)};
    int status = collect_changes(&command, statement, &changes);
    if (status == 0 && changes.failed)
        status = error_no_memory(err);

    /* The changes point into the statement only. A pin held through an index build would keep every old
     * image. */
    if (status == 0 && changes.size > 0) {
        const struct log_writer *log = context->log;
        snapshot_unpin(context->snapshot);
        status = log->define(log->self, (const struct change *)changes.data,
                             changes.size / sizeof(struct change), &result->notice, err) != 0;
        snapshot_pin(context->snapshot);
    }
    buffer_free(&changes);
    arena_free(&command.arena);
    return status;
}

/* If another session's definition came first, the statement is read again in its light. That is how IF [NOT]
 * EXISTS and default names come out right. */
int command_define(const struct command_context *context, const PgQuery__Node *statement,
                   struct command_result *result, struct error *err)
{
    enum { MAX_ATTEMPTS = 8 };
    for (int attempts = 1;; attempts++) {
        uint64_t version = catalog_version(snapshot_catalog(context->snapshot));
        int status = attempt(context, statement, result, err);
        if (status <= 0)
            return status;
        bool overtaken = strncmp(err->sqlstate, "42", 2) == 0 || error_is(err, "3F000");
        if (!overtaken || attempts == MAX_ATTEMPTS ||
            catalog_version(snapshot_catalog(context->snapshot)) == version)
            return -1;
    }
}
