/* sql/session/prepare_execute.h: PREPARE and EXECUTE, which share their names with the protocol's statements.
 */
#pragma once

#include "sql/session/portal.h"

int prepare_run(struct session *session, const struct prepared *statement, struct error *err);

/* Gives the portal of an EXECUTE the values of its arguments as parameters. */
int execute_begin(struct portal *portal, struct error *err);
