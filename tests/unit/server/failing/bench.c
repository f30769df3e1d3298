#include "bench.h"

#include "check.h"
#include "server/log_writer.h"
#include "server/pgwire/reply.h"
#include "sql/index_program.h"
#include "types/collation.h"

enum { STORE_BYTES = 256 << 20, REPLY_BYTES = 1 << 20, PATIENCE_MS = 60000 };

int bench_start(struct bench *bench, const char *folder, struct error *err)
{
    *bench = (struct bench){{folder}};
    if (!(bench->sources.store = store_create(STORE_BYTES, err)))
        return -1;
    store_set_index_compiler(bench->sources.store, &sql_index_compiler);
    if (!(bench->ingest = ingest_start(bench->sources.store, &bench->options, err))) {
        store_destroy(bench->sources.store);
        return -1;
    }
    CHECK(ingest_wait_ready(bench->ingest, PATIENCE_MS), "the node becomes ready");
    static const atomic_bool ready = true;
    static struct security security;
    bench->sources.status = ingest_status(bench->ingest);
    bench->log = log_writer_over(bench->ingest);
    bench->facts = node_facts_over(&bench->sources);
    bench->facts.collation = &collation_c_utf8;
    registry_init(&bench->registry, 1);
    bench->host = (struct wire_host){bench->sources.store, NULL,   &bench->log, &bench->facts,
                                     &bench->registry,     &ready, &security};
    return 0;
}

static void disconnect(struct bench *bench)
{
    if (bench->host.engine) {
        wire_free(&bench->wire);
        engine_destroy(bench->host.engine);
    }
    bench->host.engine = NULL;
    bench->is_connected = false;
}

void bench_stop(struct bench *bench)
{
    disconnect(bench);
    registry_free(&bench->registry);
    if (bench->ingest)
        ingest_stop(bench->ingest);
    store_destroy(bench->sources.store);
    buffer_free(&bench->request);
    buffer_free(&bench->reply);
}

/* As server/connection.c does, it hangs up if either buffer has failed. */
static void deliver(struct bench *bench, struct slice bytes)
{
    struct wire *wire = &bench->wire;
    size_t room;
    uint8_t *space = wire_input_space(wire, &room);
    enum wire_status status = space ? WIRE_YIELDS : WIRE_CLOSED;
    if (space) {
        CHECK(bytes.size <= room, "a request fits in one read");
        memcpy(space, bytes.data, bytes.size);
        wire_input_arrived(wire, bytes.size);
    }
    buffer_clear(&bench->reply);
    while (status != WIRE_NEEDS_INPUT && status != WIRE_CLOSED) {
        status = wire_advance(wire, status == WIRE_NEEDS_COMMAND_THREAD ? THREAD_COMMAND
                                    : status == WIRE_YIELDS             ? THREAD_LOOP
                                                                        : THREAD_QUERY);
        if (wire->output.failed)
            status = WIRE_CLOSED;
        else
            buffer_append(&bench->reply, wire->output.data, wire->output.size);
        wire_output_sent(wire, status);
    }
    bench->is_connected = status != WIRE_CLOSED;
}

void bench_reconnect(struct bench *bench)
{
    static const char start_up[] = "\0\0\0\x10\0\3\0\0user\0u\0";
    struct error err;
    disconnect(bench);
    CHECK(buffer_reserve(&bench->reply, REPLY_BYTES) && (bench->host.engine = engine_create(&err)),
          "there is memory");
    wire_init(&bench->wire, &bench->host);
    deliver(bench, slice_of(start_up, sizeof start_up));
    CHECK(bench->is_connected, "a client is let in");
}

static void append_message(struct buffer *out, char type, const char *before, size_t before_size,
                           const char *text, size_t zeros)
{
    size_t start = reply_begin(out, type);
    buffer_append(out, before, before_size);
    buffer_append_string(out, text);
    buffer_append(out, "\0\0\0\0\0", zeros);
    reply_end(out, start);
}

void bench_compose(struct bench *bench, const char *sql, const char *rows)
{
    static const char binding[] = "\0\0\0\0\0\1\0\0\0\1";
    struct buffer *out = &bench->request;
    if (!bench->is_connected)
        bench_reconnect(bench);
    buffer_clear(out);
    if (strstr(sql, "$1")) {
        append_message(out, 'P', "", 1, sql, 3);
        append_message(out, 'B', binding, sizeof binding - 1, "2", 2);
        append_message(out, 'E', "", 0, "", 5);
        append_message(out, 'S', "", 0, "", 0);
    } else {
        append_message(out, 'Q', "", 0, sql, 1);
    }
    if (rows) {
        append_message(out, 'd', "", 0, rows, 0);
        append_message(out, 'c', "", 0, "", 0);
    }
}

void bench_send(struct bench *bench, struct error *outcome)
{
    *outcome = (struct error){0};
    deliver(bench, buffer_slice(&bench->request));
    for (struct reader in = reader_of(buffer_slice(&bench->reply));
         in.rest.size > 0 && !*outcome->sqlstate;) {
        uint8_t type = reader_byte(&in);
        struct reader body = reader_of(reader_bytes(&in, reader_be32(&in) - sizeof(uint32_t)));
        CHECK(!in.failed, "a reply is whole messages");
        for (uint8_t field; type == 'E' && (field = reader_byte(&body));) {
            const char *text = reader_string(&body);
            if (field == 'C')
                snprintf(outcome->sqlstate, sizeof outcome->sqlstate, "%s", text);
            if (field == 'M')
                snprintf(outcome->message, sizeof outcome->message, "%s", text);
        }
    }
    if (!bench->is_connected && !*outcome->sqlstate)
        error_no_memory(outcome);
}

struct slice bench_ask(struct bench *bench, const char *sql, const char *rows)
{
    struct error outcome;
    bench_compose(bench, sql, rows);
    bench_send(bench, &outcome);
    CHECK(!*outcome.sqlstate, outcome.message);
    return buffer_slice(&bench->reply);
}
