/* ingest/shared/errand.h: a session's request on its way to the sequencer, and the outcome on its way back.
 */
#pragma once

#include "ingest/writer.h"

/* Blocks until the sequencer has run the request, and fills in the outcome. */
int errand_send(const struct epoch_sink *sink, struct request *request);

/* The next that has come, or NULL. One that cannot be read is answered at once. */
struct request *errand_take(const struct epoch_sink *sink);
/* Sends back the outcome of a request from errand_take(), and frees it. */
void errand_finish(const struct epoch_sink *sink, struct request *request);
