/* Framing, dispatch and recovery from errors.
 *
 * Messages are read in place. The input moves only when the caller asks for space, which it does only when
 * nothing is in progress; so a script may borrow its text from there. COPY is the exception, and results.c
 * deals with it. */
#include "server/pgwire/steps.h"

#include "base/clock.h"
#include "server/pgwire/reply.h"
#include "storage/warmer.h"

enum {
    HEADER_BYTES = 5,
    READ_BYTES = 8 << 10,
    COPY_READ_BYTES = 256 << 10,
    KEPT_BUFFER_BYTES = 64 << 10,
    LOOP_MESSAGE_BYTES = 16 << 10, /* a longer message takes too long to parse on a loop */
    BIND_COMPANY_BYTES = 22,       /* of the Describe, Execute and Sync that go with one */
    TURN_US = 500,
    STEPS_PER_CLOCK_READ = 8, /* more than a point read takes */
    READY_POLL_MS = 10,
};

struct session_config wire_session_config(const struct wire_host *host, struct registration *registration)
{
    return (struct session_config){.store = host->store,
                                   .engine = host->engine,
                                   .log = host->log,
                                   .node = host->facts,
                                   .pid = registration->pid,
                                   .interrupted = &registration->interrupted,
                                   .observer = host->observer,
                                   .timeouts = host->timeouts,
                                   .statement_bytes = host->statement_bytes};
}

void wire_init(struct wire *wire, const struct wire_host *host)
{
    *wire = (struct wire){.host = host,
                          .input_claim = {.limit_bytes = SIZE_MAX, .is_pooled = true},
                          .output_claim = {.limit_bytes = SIZE_MAX, .is_pooled = true},
                          .connected_us = clock_monotonic_us()};
}

void wire_move(struct wire *wire, const struct wire_host *host)
{
    wire->host = host;
    if (wire->session)
        session_set_engine(wire->session, host->engine);
}

int wire_claim(struct budget *claim, size_t bytes, struct error *err)
{
    size_t held = claim->used_bytes;
    return bytes <= held || budget_charge(claim, bytes - held) ? 0 : budget_pool_error(err);
}

static void free_claimed(struct buffer *buffer, struct budget *claim)
{
    buffer_free(buffer);
    budget_release(claim, claim->used_bytes);
}

void wire_encrypted(struct wire *wire, const struct stream *stream)
{
    wire->encrypted = true;
    wire->binding_size = stream_binding(stream, wire->binding);
}

static bool is_copying(const struct wire *wire)
{
    return wire->session && session_is_copying(wire->session);
}

bool wire_must_abort(const struct wire *wire)
{
    return is_copying(wire);
}

void wire_abort(struct wire *wire)
{
    wire->portal = NULL;
    session_abort(wire->session);
}

void wire_free(struct wire *wire)
{
    session_destroy(wire->session);
    login_end(wire);
    users_release(wire->users);
    registry_remove(wire->host->registry, &wire->registration);
    free_claimed(&wire->input, &wire->input_claim);
    free_claimed(&wire->output, &wire->output_claim);
    buffer_free(&wire->script_text);
    arena_free(&wire->scratch);
}

uint8_t *wire_input_space(struct wire *wire, size_t *size)
{
    struct slice unread = wire_unread(wire);
    if (unread.size && wire->consumed)
        memmove(wire->input.data, unread.data, unread.size);
    wire->input.size = unread.size;
    wire->consumed = 0;
    /* A long message that has been paid for gets its room at once, since growing would hold two copies. */
    size_t claimed = wire->input_claim.used_bytes,
           awaited = claimed > unread.size ? claimed - unread.size : 0;
    uint8_t *space = buffer_reserve(&wire->input, is_copying(wire) ? COPY_READ_BYTES : awaited + READ_BYTES);
    *size = wire->input.capacity - wire->input.size;
    return space;
}

void wire_input_arrived(struct wire *wire, size_t size)
{
    wire->input.size += size;
    wire->unwarmed = wire_unread(wire).size;
    /* A cancel request that found the session idle was meant for a statement that has ended. */
    if (!is_copying(wire))
        atomic_store_explicit(&wire->registration.interrupted, false, memory_order_relaxed);
}

void wire_output_sent(struct wire *wire, enum wire_status status)
{
    wire->output.size = 0;
    if (status != WIRE_NEEDS_INPUT)
        return;
    if (wire->output.capacity > KEPT_BUFFER_BYTES)
        free_claimed(&wire->output, &wire->output_claim);
    if (wire->input.capacity > KEPT_BUFFER_BYTES && wire->consumed == wire->input.size && !is_copying(wire)) {
        free_claimed(&wire->input, &wire->input_claim);
        wire->consumed = 0;
    }
}

void wire_sync(struct wire *wire)
{
    enum session_state state = session_sync(wire->session);
    const char *name, *value;
    while (session_next_report(wire->session, &name, &value))
        reply_parameter_status(&wire->output, name, value);
    reply_ready(&wire->output, state);
    wire->in_script = wire->skipping = false;
    wire->answer_due = true;
    if (wire->script_text.data)
        buffer_free(&wire->script_text);
}

enum wire_status wire_fail(struct wire *wire, const struct error *err)
{
    /* In this order, so that an interruption by wire_abandon() is never lost. */
    wire->registration.interrupted = false;
    if (wire->abandoned)
        return WIRE_CLOSED;
    reply_error(&wire->output, "ERROR", err);
    wire_abort(wire);
    wire->skipping = wire->answer_due = true;
    if (wire->in_script)
        wire_sync(wire);
    return WIRE_CONTINUES;
}

enum wire_status wire_die(struct wire *wire, const struct error *err)
{
    reply_error(&wire->output, "FATAL", err);
    return WIRE_CLOSED;
}

void wire_abandon(struct wire *wire)
{
    wire->abandoned = true;
    wire->registration.interrupted = true;
}

int64_t wire_timeout_ms(const struct wire *wire, enum wire_status status)
{
    if (status == WIRE_WAITS)
        return READY_POLL_MS;
    if (wire->session)
        return session_idle_limit_ms(wire->session);
    int64_t left_ms = WIRE_STARTUP_MS - (clock_monotonic_us() - wire->connected_us) / 1000;
    return left_ms > 0 ? left_ms : 1;
}

bool wire_report_old_snapshot(struct wire *wire)
{
    struct error err;
    if (!wire->session || session_check_snapshot(wire->session, &err) == 0)
        return false;
    wire_die(wire, &err);
    return true;
}

void wire_report_timeout(struct wire *wire)
{
    struct error err;
    if (wire->session)
        error_describe(&err, "25P03", NULL, "terminating connection due to idle-in-transaction timeout");
    else if (wire->login)
        error_describe(&err, "57014", NULL, "canceling authentication due to timeout");
    else
        error_describe(&err, "08P01", NULL, "no startup packet arrived within %d ms", WIRE_STARTUP_MS);
    wire_die(wire, &err);
}

void wire_report_shutdown(struct wire *wire)
{
    struct error err;
    error_describe(&err, "57P01", NULL, "terminating connection due to administrator command");
    wire_die(wire, &err);
}

/* What comes for a COPY that has already failed is dropped. */
static enum wire_status take_copy_data(struct wire *wire, enum thread_kind thread)
{
    struct slice data = wire_unread(wire);
    if (data.size == 0)
        return WIRE_NEEDS_INPUT;
    if (is_copying(wire) && thread != THREAD_COMMAND)
        return WIRE_NEEDS_COMMAND_THREAD;
    if (data.size > wire->copy_data_left)
        data.size = wire->copy_data_left;
    wire->consumed += data.size;
    wire->copy_data_left -= data.size;
    struct error err;
    if (is_copying(wire) && session_copy_write(wire->session, data, &err) != 0)
        return wire_fail(wire, &err);
    return WIRE_CONTINUES;
}

static message_handler *const handlers[UINT8_MAX + 1] = {
    ['B'] = message_bind,      ['C'] = message_close,         ['D'] = message_describe,
    ['E'] = message_execute,   ['F'] = message_function_call, ['H'] = message_flush,
    ['P'] = message_parse,     ['Q'] = message_query,         ['S'] = message_sync,
    ['c'] = message_copy_done, ['f'] = message_copy_fail,
};

static int check_header(const struct wire *wire, uint8_t type, uint32_t length, struct error *err)
{
    if (!handlers[type] && type != 'd' && type != 'X')
        return error_set(err, "08P01", NULL, "invalid frontend message type %d", type);
    if (length < sizeof length || length > INT32_MAX)
        return error_set(err, "08P01", NULL, "invalid message length");
    if (length > WIRE_MAX_MESSAGE_BYTES && type != 'd')
        return error_set(err, "08P01", NULL, "message of %u bytes is longer than the limit of %d", length,
                         WIRE_MAX_MESSAGE_BYTES);
    if (is_copying(wire) && !strchr("dcfHSX", type))
        return error_set(err, "08P01", NULL, "unexpected message type 0x%02X during COPY from stdin", type);
    return 0;
}

static bool is_ignored(const struct wire *wire, uint8_t type)
{
    /* A client may have sent Flush or Sync before it learnt that its statement was COPY. */
    if (is_copying(wire))
        return type == 'H' || type == 'S';
    return type == 'c' || type == 'f' || (wire->skipping && type != 'S');
}

/* Its body is dropped as it arrives, as the data of a COPY that has failed is. */
static enum wire_status refuse_message(struct wire *wire, uint8_t type, size_t body_size,
                                       const struct error *err)
{
    if (is_copying(wire))
        return wire_die(wire, err);
    wire->consumed += HEADER_BYTES;
    wire->copy_data_left = body_size;
    if (is_ignored(wire, type))
        return WIRE_CONTINUES;
    wire->in_script = type == 'Q';
    return wire_fail(wire, err);
}

static void warm_binds(struct wire *wire)
{
    struct reader rest = reader_of(wire_unread(wire));
    while (rest.rest.size > 0 && !warmer_is_full(wire->host->warmer)) {
        uint8_t type = reader_byte(&rest);
        struct reader body = reader_of(reader_bytes(&rest, reader_be32(&rest) - (uint32_t)sizeof(uint32_t)));
        /* After a Parse, a name may stand for another statement. */
        if (rest.failed || type == 'P' || body.rest.size > LOOP_MESSAGE_BYTES)
            rest.rest.size = 0;
        else if (type == 'B')
            message_warm_bind(wire, &body);
    }
    wire->unwarmed = rest.rest.size;
}

static enum wire_status take_message(struct wire *wire, enum thread_kind thread)
{
    struct slice unread = wire_unread(wire);
    if (unread.size < HEADER_BYTES)
        return WIRE_NEEDS_INPUT;
    uint8_t type = unread.data[0];
    uint32_t length = load_be32(unread.data + 1);
    struct error err;
    if (check_header(wire, type, length, &err) != 0)
        return wire_die(wire, &err);
    if (type == 'X')
        return WIRE_CLOSED;
    size_t body_size = length - sizeof length;
    if (type == 'd') {
        wire->consumed += HEADER_BYTES;
        wire->copy_data_left = body_size;
        return WIRE_CONTINUES;
    }

    if (body_size > KEPT_BUFFER_BYTES && wire_claim(&wire->input_claim, body_size, &err) != 0)
        return refuse_message(wire, type, body_size, &err);
    if (unread.size - HEADER_BYTES < body_size)
        return WIRE_NEEDS_INPUT;
    bool ignored = is_ignored(wire, type);
    if (!ignored && is_copying(wire) && thread != THREAD_COMMAND)
        return WIRE_NEEDS_COMMAND_THREAD;
    if (!ignored && body_size > LOOP_MESSAGE_BYTES && thread == THREAD_LOOP)
        return WIRE_NEEDS_QUERY_THREAD;
    bool is_pipelined = unread.size > 2 * (HEADER_BYTES + body_size + BIND_COMPANY_BYTES);
    if (type == 'B' && thread == THREAD_LOOP && is_pipelined && unread.size <= wire->unwarmed &&
        wire->host->warmer) {
        warm_binds(wire);
        warmer_run(wire->host->warmer);
    }
    wire->consumed += HEADER_BYTES + body_size;
    struct reader body = reader_of(slice_of(unread.data + HEADER_BYTES, body_size));
    if (!ignored && handlers[type](wire, &body, &err) != 0)
        return wire_fail(wire, &err);
    return WIRE_CONTINUES;
}

static bool must_review_login(const struct wire *wire)
{
    return wire->users && !security_is_current(wire->host->security, wire->users);
}

static enum wire_status step(struct wire *wire, enum thread_kind thread)
{
    if (wire->portal)
        return results_produce(wire, thread);
    if (!wire->session)
        return wire->login ? login_step(wire) : startup_step(wire);
    if (must_review_login(wire))
        return login_review(wire);
    if (wire->copy_data_left)
        return take_copy_data(wire, thread);
    if (wire->in_script && !is_copying(wire))
        return results_next_statement(wire);
    return take_message(wire, thread);
}

static bool query_is_next(const struct wire *wire)
{
    struct slice unread = wire_unread(wire);
    return unread.size > HEADER_BYTES && unread.size <= LOOP_MESSAGE_BYTES && unread.data[0] == 'Q' &&
           load_be32(unread.data + 1) == unread.size - 1 && !wire->portal && !wire->in_script;
}

/* A Query's literals are known only once its plan has been found, so that step is taken now. */
void wire_warm(struct wire *wire)
{
    if (!wire->session || wire->copy_data_left || is_copying(wire) || must_review_login(wire))
        return;
    if (!query_is_next(wire))
        warm_binds(wire);
    else if (take_message(wire, THREAD_LOOP) == WIRE_CONTINUES)
        session_warm_script(wire->session, wire->host->warmer);
}

static bool turn_is_over(int64_t *end_us)
{
    int64_t now_us = clock_monotonic_us();
    if (*end_us == 0)
        *end_us = now_us + TURN_US;
    return now_us > *end_us;
}

enum wire_status wire_advance(struct wire *wire, enum thread_kind thread)
{
    int64_t turn_end_us = 0;
    wire->answer_due = false;
    for (unsigned steps = 1;; steps++) {
        enum wire_status status = wire->abandoned ? WIRE_CLOSED : step(wire, thread);
        if (status != WIRE_CONTINUES)
            return status;
        if (wire->output.size >= WIRE_OUTPUT_BYTES)
            return WIRE_OUTPUT_FULL;
        /* Off the loop the next statement may take long, and this answer must not wait for it. */
        if (thread != THREAD_LOOP && wire->answer_due)
            return wire_unread(wire).size > 0 ? WIRE_YIELDS : WIRE_NEEDS_INPUT;
        if (thread == THREAD_LOOP && steps % STEPS_PER_CLOCK_READ == 0 && turn_is_over(&turn_end_us))
            return WIRE_YIELDS;
    }
}
