/* sql/session/opening.h: what the first words of a statement tell, without parsing it. */
#pragma once

#include "sql/parse/parser.h"

enum { OPENING_NAME_BYTES = 96 };

/* A constant tree if the text is just BEGIN, COMMIT or ROLLBACK, which drivers send around every query. */
const PgQuery__TransactionStmt *opening_plain_transaction(struct slice text);

/* A parsed statement's name for messages, such as "CREATE MATERIALIZED VIEW". */
void opening_name(struct slice text, const PgQuery__RawStmt *statement, char name[OPENING_NAME_BYTES]);

/* The query within a statement, as a statement of its own: what follows a reserved word, given in lower case,
 * or what stands in the first brackets. */
PgQuery__RawStmt opening_query_after(struct slice text, const PgQuery__RawStmt *statement,
                                     const char *keyword, PgQuery__Node *query);
PgQuery__RawStmt opening_query_in_brackets(struct slice text, const PgQuery__RawStmt *statement,
                                           PgQuery__Node *query);
