/* sql/command/call.h: the procedures that an administrator calls when ingest has stopped at a bad event:
 * CALL ectype.resume() and CALL ectype.skip_event(), each for all tables or for the one that it names. */
#pragma once

#include "sql/command/command.h"

int command_call(const struct command_context *context, const PgQuery__CallStmt *statement,
                 struct error *notice, struct error *err);
