/* sql/session/cursor.h: DECLARE, FETCH and MOVE. A cursor is a named portal that other statements read.
 *
 * A SCROLL cursor keeps the rows that it has passed. One WITH HOLD computes and keeps them all when it is
 * declared, so that it needs no snapshot afterwards. In each function, `portal` is the statement's own. */
#pragma once

#include "sql/session/portal.h"

/* Fills a statement whose tree is a DeclareCursorStmt. */
int cursor_analyse(struct session *session, struct prepared *statement, const struct query_source *source,
                   struct error *err);

int cursor_begin_declare(struct portal *portal, struct error *err);
enum portal_status cursor_declare(struct portal *portal, enum thread_kind thread, struct error *err);

int cursor_begin_fetch(struct portal *portal, struct error *err);
/* MOVE gives no rows, and counts them in portal->row_count. */
enum portal_status cursor_fetch(struct portal *portal, enum thread_kind thread, const struct value **row,
                                struct error *err);
