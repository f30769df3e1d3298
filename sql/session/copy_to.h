/* sql/session/copy_to.h: COPY TO STDOUT, as a query whose rows leave in another form. */
#pragma once

#include "sql/session/portal.h"

/* Gives the portal its query, and its description the form of the rows. */
int copy_to_begin(struct portal *portal, struct error *err);
