/* sql/parse/syntax.h: small readers of libpg_query's parse tree. */
#pragma once

#include "sql/parse/parser.h"

/* NODE_IS(node, A_CONST) */
#define NODE_IS(node, kind) ((node)->node_case == PG_QUERY__NODE__NODE_##kind)

/* The text of a String node, or "". */
static inline const char *syntax_string(const PgQuery__Node *node)
{
    return NODE_IS(node, STRING) ? node->string->sval : "";
}

/* The name in `name` or `pg_catalog.name`, or NULL if it is qualified otherwise. */
static inline const char *syntax_builtin_name(PgQuery__Node *const *parts, size_t count)
{
    if (count == 1 || (count == 2 && strcmp(syntax_string(parts[0]), "pg_catalog") == 0))
        return syntax_string(parts[count - 1]);
    return NULL;
}

/* The part of `text` that one of its statements takes. */
static inline struct slice syntax_statement_text(struct slice text, const PgQuery__RawStmt *statement)
{
    size_t start = (size_t)statement->stmt_location;
    return slice_of(text.data + start, statement->stmt_len ? (size_t)statement->stmt_len : text.size - start);
}

/* Gives an error that is already described a place in the text, unless it has one. Returns -1. */
static inline int syntax_locate(struct error *err, int location)
{
    if (err->position == 0 && location >= 0)
        err->position = location + 1;
    return -1;
}
