/* sql/session/utility.h: the statements that change nothing but the session and return no rows. */
#pragma once

#include "sql/session/session.h"

bool utility_accepts(const PgQuery__Node *statement);
/* It may close any portal and deallocate any statement. */
int utility_execute(struct session *session, const PgQuery__Node *statement, const char **tag,
                    struct error *err);
