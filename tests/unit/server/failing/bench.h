/* A lone node without sockets, and a client of it. */
#pragma once

#include "ingest/ingest.h"
#include "server/node_facts.h"
#include "server/pgwire/wire.h"
#include "sql/command/log_writer.h"

struct bench {
    struct ingest_options options;
    struct node_sources sources;
    struct ingest *ingest;
    struct log_writer log;
    struct node_facts facts;
    struct registry registry;
    struct wire_host host;
    struct wire wire;
    bool is_connected;
    struct buffer request, reply;
};

/* After a failure there is nothing to stop. */
int bench_start(struct bench *bench, const char *folder, struct error *err);
void bench_stop(struct bench *bench);
/* A new session, with no plans and no SQLite handles. */
void bench_reconnect(struct bench *bench);

/* Makes the request. With `rows`, the text is a COPY. If it has a $1, it is prepared, and given a 2. */
void bench_compose(struct bench *bench, const char *sql, const char *rows);

/* Sends it. Gives the first error's SQLSTATE, or "". A lost connection is 53200. `reply` has all that came.
 */
void bench_send(struct bench *bench, struct error *outcome);

/* Both, for a statement that must succeed. The result is borrowed until the next request. */
struct slice bench_ask(struct bench *bench, const char *sql, const char *rows);
