/* sql/command/definitions.h: turns each kind of definition into changes for the log. */
#pragma once

#include "sql/command/names.h"
#include "storage/change.h"

/* Each appends struct change to `changes`: none, with a notice, if IF [NOT] EXISTS leaves nothing to do. */
int define_table(struct command *command, const PgQuery__CreateStmt *statement, struct buffer *changes);
int define_index(struct command *command, const PgQuery__IndexStmt *statement, struct buffer *changes);
int define_view(struct command *command, const PgQuery__ViewStmt *statement, struct buffer *changes);
int define_drop(struct command *command, const PgQuery__DropStmt *statement, struct buffer *changes);
int define_alter(struct command *command, const PgQuery__AlterTableStmt *statement, struct buffer *changes);
int define_rename(struct command *command, const PgQuery__RenameStmt *statement, struct buffer *changes);

/* Finds a view that is not dropped, but reads a table that is, or else `column` of `table`, if those are not
 * NULL. Returns 1, 0 if there is none, or -1. */
int define_find_dependent(struct command *command, const struct table *table, const struct column *column,
                          const struct buffer *changes, const struct table **view);
/* Drops all such views under CASCADE, and else fails with 2BP01 if there is one. */
int define_drop_dependents(struct command *command, const struct table *table, const struct column *column,
                           PgQuery__DropBehavior behavior, struct buffer *changes);

/* Reads the parameters of WITH or SET into `table`. */
int define_table_options(struct command *command, PgQuery__Node *const *options, size_t count,
                         struct table *table);

/* Reads a column's name, type, NOT NULL and default. Its keys are left to the caller. */
int define_column(struct command *command, const PgQuery__ColumnDef *definition, const char *table_name,
                  struct column *column);

/* Refuses a column whose type has no order, as part of a key or an index. */
int define_check_key_column(struct command *command, const struct column *column);

/* The locale that a sorted index orders the column by, as in struct key_order. */
const struct collation *define_ordering(const struct command *command, const struct column *column);

/* For a relation whose name is taken: returns 0 with a notice under IF NOT EXISTS, or else 42P07. */
int define_name_taken(struct command *command, const char *name, bool if_not_exists);

static inline void changes_add(struct buffer *changes, struct change change)
{
    buffer_append(changes, &change, sizeof change);
}
