/* sql/run/vm.h: SQLite's virtual machine, which runs a plan's joins.
 *
 * It sees one virtual table, `node(?)`, whose rows are those of the plan's node that is bound to it. Values
 * stay in the run's slots. The VM handles only a mark that a row is there, so
 * none of SQLite's rules for types, NULL or collation can touch an answer. And since a statement's text tells
 * only the shape of a join, all plans share a few prepared statements. */
#pragma once

#include "sql/run/execution.h"

#include <sqlite3.h>

/* A node as the VM knows it. Bind its address with vm_bind(). */
struct vm_input {
    struct execution *execution;
    const struct node *node;
    struct cursor *cursor; /* set by the VM */
};

/* Idle SQLite handles. Any thread may use it. */
struct vm_pool *vm_pool_create(void);
void vm_pool_destroy(struct vm_pool *pool);

/* A statement of that text, for the caller alone until vm_return(). Returns NULL on failure. */
sqlite3_stmt *vm_borrow(struct execution *execution, const char *sql);
/* `statement` may be NULL. */
void vm_return(struct execution *execution, sqlite3_stmt *statement);
void vm_bind(sqlite3_stmt *statement, int place, struct vm_input *input);
/* Returns 1 for a row, 0 at the end, or -1. */
int vm_step(struct execution *execution, sqlite3_stmt *statement);

/* Gives back a run's handle, once its statements are returned. */
void vm_release(struct vm_pool *pool, struct vm *vm);

/* In sql/run/vm_table.c: adds the table, and the function passes(). That takes
 * an input and its `mark` column, which tells SQLite when to call it. */
int vm_table_register(sqlite3 *database);
#define VM_POINTER_TYPE "ectype_input"
