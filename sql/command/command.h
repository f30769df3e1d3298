/* sql/command/command.h: the statements that write to the log: definitions, and COPY FROM STDIN.
 * Every call here may block, so none is made on a loop. */
#pragma once

#include "sql/environment.h"
#include "sql/parse/parser.h"
#include "storage/snapshot.h"

struct log_writer; /* sql/command/log_writer.h */

struct command_context {
    const struct log_writer *log;
    struct snapshot *snapshot; /* pinned; not used after the call that it is passed to */
    const struct environment *environment;
    struct slice text; /* of the statement alone */
    int text_location; /* where that starts in what the client sent */
};

struct command_result {
    const char *tag;     /* "CREATE TABLE" */
    struct error notice; /* for the client, if its sqlstate is not empty */
};

/* Whether command_define() is the one to run, or to refuse, this statement. */
bool command_is_definition(const PgQuery__Node *statement);

/* On success the change is durable, and new snapshots show it. The snapshot may be pinned anew. */
int command_define(const struct command_context *context, const PgQuery__Node *statement,
                   struct command_result *result, struct error *err);

/* CHECKPOINT. It changes nothing, so it may run in a transaction block. */
int command_checkpoint(const struct log_writer *log, struct error *err);

/* One COPY FROM STDIN. It may move between threads. */
struct copy_in;

/* The environment is borrowed until copy_in_free(). */
struct copy_in *copy_in_begin(const struct command_context *context, const PgQuery__CopyStmt *statement,
                              struct error *err);
size_t copy_in_column_count(const struct copy_in *copy);
/* The data may be cut anywhere. After a failure the copy can only be freed. */
int copy_in_write(struct copy_in *copy, struct slice data, struct error *err);
/* On success the rows are durable, and new snapshots show them. */
int copy_in_finish(struct copy_in *copy, uint64_t *row_count, struct error *err);
/* A copy that did not finish leaves nothing. */
void copy_in_free(struct copy_in *copy);
