/* server/pgwire/steps.h: the parts of wire_advance(), for the files of this folder. */
#pragma once

#include "base/reader.h"
#include "server/pgwire/wire.h"

static inline struct slice wire_unread(const struct wire *wire)
{
    size_t size = wire->input.size - wire->consumed;
    return slice_of(size ? wire->input.data + wire->consumed : NULL, size);
}

/* Reports the error and recovers as the protocol says. */
enum wire_status wire_fail(struct wire *wire, const struct error *err);
/* Reports an error that ends the connection. */
enum wire_status wire_die(struct wire *wire, const struct error *err);
/* Ends the implicit transaction, and sends ReadyForQuery. */
void wire_sync(struct wire *wire);

/* Takes one packet of start-up. */
enum wire_status startup_step(struct wire *wire);
/* Opens the session that the start-up packet's pairs ask for. */
int startup_admit(struct wire *wire, struct reader pairs, struct error *err);

/* Asks for the password of the user, whose name lies within `pairs`. */
int login_begin(struct wire *wire, struct slice pairs, const char *name, struct error *err);
/* Takes one message of the answer. */
enum wire_status login_step(struct wire *wire);
void login_end(struct wire *wire);
/* Between statements, once the users have been reloaded. */
enum wire_status login_review(struct wire *wire);

/* Each takes the body of one message. */
typedef int message_handler(struct wire *wire, struct reader *body, struct error *err);
message_handler message_query, message_parse, message_bind, message_describe, message_execute, message_close,
    message_flush, message_sync, message_function_call, message_copy_done, message_copy_fail;

/* For a Bind that is not yet due: see session_warm(). */
void message_warm_bind(struct wire *wire, struct reader *body);

/* Begins to execute wire->portal. */
int results_begin(struct wire *wire, uint64_t max_rows, struct error *err);
/* Starts the script's next statement, or ends the script. */
enum wire_status results_next_statement(struct wire *wire);
/* Goes on with the portal that is being executed. */
enum wire_status results_produce(struct wire *wire, enum thread_kind thread);

/* Raises the claim on the memory that statements share to `bytes`, unless it is as high. */
int wire_claim(struct budget *claim, size_t bytes, struct error *err);
