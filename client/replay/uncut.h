/* client/replay/uncut.h: a query without its LIMIT and OFFSET, and with every sort key among its columns.
 *
 * It is made by editing the text. libpg_query can print a tree, but drops brackets that the meaning needs. */
#pragma once

#include "sql/parse/parser.h"

#include <libpq-fe.h>

struct uncut {
    const char *sql;
    int *key_columns;
    size_t key_count;
    size_t offset; /* the rows that the query itself passes over */
};

/* `text` has no semicolon, and `heading` its columns, which stay the first. The result lives in the arena. */
int uncut_make(struct slice text, const PgQuery__SelectStmt *query, const PGresult *heading,
               struct arena *arena, struct uncut *uncut, struct error *err);
