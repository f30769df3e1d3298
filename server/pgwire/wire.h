/* server/pgwire/wire.h: version 3 of PostgreSQL's protocol, from bytes to bytes. It does no I/O: the caller
 * fills the input, calls wire_advance(), sends the output, and does what the status asks. A wire may move
 * between threads, but one uses it at a time. */
#pragma once

#include "server/address.h"
#include "server/registry.h"
#include "server/security/security.h"
#include "sql/session/session.h"

enum {
    WIRE_MAX_MESSAGE_BYTES = 64 << 20, /* COPY data is not limited: it is taken as it arrives */
    WIRE_MAX_STARTUP_BYTES = 10000,
    WIRE_STARTUP_MS = 10000,      /* for a client to log in */
    WIRE_READY_WAIT_MS = 10000,   /* that a client is kept waiting while the node starts */
    WIRE_OUTPUT_BYTES = 64 << 10, /* the output stays under twice this, plus one row */
};

/* What the wires of one loop share. */
struct wire_host {
    struct store *store;
    struct engine *engine;
    const struct log_writer *log;
    const struct node_facts *facts;
    struct registry *registry;
    const atomic_bool *ready;
    struct security *security;
    const struct observer *observer;
    size_t statement_bytes, plan_cache_bytes;
    struct session_timeouts timeouts;
    struct warmer *warmer; /* for the loop's thread only; optional */
};

/* All of a session's configuration but its user, database, rights and notices. */
struct session_config wire_session_config(const struct wire_host *host, struct registration *registration);

enum wire_status {
    WIRE_CONTINUES, /* never returned by wire_advance() */
    WIRE_NEEDS_INPUT,
    WIRE_OUTPUT_FULL,          /* call again once it is sent */
    WIRE_YIELDS,               /* likewise, but on the loop, after others have had their turn */
    WIRE_WAITS,                /* call again after wire_timeout_ms() */
    WIRE_NEEDS_QUERY_THREAD,   /* call again there */
    WIRE_NEEDS_COMMAND_THREAD, /* likewise */
    WIRE_STARTS_TLS, /* send the output, call wire_encrypted(), and go on as after WIRE_NEEDS_INPUT */
    WIRE_CLOSED,     /* send the output and hang up */
};

struct wire {
    struct buffer output;            /* the caller empties it before every wire_advance() */
    char remote[ADDRESS_TEXT_BYTES]; /* the caller sets it, for the log */

    /* The rest is private to this folder. */
    struct buffer input;
    size_t consumed;
    size_t unwarmed; /* how much of the input's end wire_warm() has yet to look at */
    const struct wire_host *host;
    struct session *session; /* NULL until start-up is over */
    struct portal *portal;   /* being executed */
    bool in_script;          /* a Query message is being answered */
    bool skipping;           /* to the next Sync, after an error */
    bool answer_due;         /* the client has asked for the output so far */
    bool asked_ssl, asked_gss, encrypted;
    struct users *users; /* a reference; NULL on a node without any */
    const struct user *user;
    struct login *login; /* while the password is being checked */
    atomic_bool abandoned;
    size_t copy_data_left;                   /* of a CopyData message that has arrived in part */
    struct buffer script_text;               /* an earlier input, which the script points into */
    struct arena scratch;                    /* for one message */
    struct budget input_claim, output_claim; /* for the longest message and row that the buffers hold */
    int64_t connected_us;
    struct registration registration;
    size_t binding_size;
    uint8_t binding[STREAM_BINDING_BYTES];
};

void wire_init(struct wire *wire, const struct wire_host *host);
/* To another loop. The old host must outlive the wire all the same. */
void wire_move(struct wire *wire, const struct wire_host *host);
void wire_encrypted(struct wire *wire, const struct stream *stream);
/* Whether wire_abort() must be called, on a command thread, before wire_free(). */
bool wire_must_abort(const struct wire *wire);
void wire_abort(struct wire *wire);
void wire_free(struct wire *wire);

/* After WIRE_NEEDS_INPUT: where to put more, or NULL without memory. Then say how much came. */
uint8_t *wire_input_space(struct wire *wire, size_t *size);
void wire_input_arrived(struct wire *wire, size_t size);
/* Empties the output, and lets go of what memory a large message needed. */
void wire_output_sent(struct wire *wire, enum wire_status status);

/* On the loop, between the arrival of input and wire_advance(): tells the host's warmer what it will probably
 * read. */
void wire_warm(struct wire *wire);
enum wire_status wire_advance(struct wire *wire, enum thread_kind thread);

/* How long to wait after WIRE_WAITS or WIRE_NEEDS_INPUT; 0 is for ever. */
int64_t wire_timeout_ms(const struct wire *wire, enum wire_status status);
/* Both append a last message: that no input came in that time, or that the node is stopping. */
void wire_report_timeout(struct wire *wire);
void wire_report_shutdown(struct wire *wire);

/* Appends a last message, and returns true, if the session holds a snapshot that ingest wants back. */
bool wire_report_old_snapshot(struct wire *wire);

/* Any thread may call this, to make a wire_advance() in progress return WIRE_CLOSED soon. */
void wire_abandon(struct wire *wire);
