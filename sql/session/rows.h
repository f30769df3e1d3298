/* sql/session/rows.h: moves a portal through the rows of its query. */
#pragma once

#include "sql/session/portal.h"

/* These return as portal_next() does, but give no tag. */
enum portal_status rows_next(struct portal *portal, enum thread_kind thread, const struct value **row,
                             struct error *err);
/* Only for a portal that has kept all its rows so far. */
enum portal_status rows_previous(struct portal *portal, const struct value **row);
/* Starts the query, for other statements to read on a THREAD_QUERY. PORTAL_DONE says that it is ready. */
enum portal_status rows_open(struct portal *portal, enum thread_kind thread, struct error *err);

/* Copies the row, for rows_next() to give after those already kept. */
int rows_keep(struct portal *portal, const struct value *row, struct error *err);

/* For a statement of the session that starts now. */
struct run_limits rows_limits(const struct session *session);
