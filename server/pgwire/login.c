/* The SASL messages between the start-up packet and the session, and the user's standing afterwards. */
#include "server/pgwire/steps.h"

#include "server/pgwire/reply.h"

#include <stdlib.h>

enum { ASK_SASL = 10, ASK_SASL_CONTINUE = 11, ASK_SASL_FINAL = 12 };

struct login {
    struct scram scram;
    const char *name; /* within the pairs */
    size_t pairs_size;
    uint8_t pairs[];
};

static size_t begin_request(struct wire *wire, uint32_t code)
{
    size_t start = reply_begin(&wire->output, 'R');
    buffer_append_be32(&wire->output, code);
    return start;
}

int login_begin(struct wire *wire, struct slice pairs, const char *name, struct error *err)
{
    struct login *login = wire->login = calloc(1, sizeof *login + pairs.size);
    if (!login)
        return error_no_memory(err);
    memcpy(login->pairs, pairs.data, login->pairs_size = pairs.size);
    login->name = (const char *)login->pairs + ((const uint8_t *)name - pairs.data);
    wire->users = security_users(wire->host->security);
    wire->user = users_find(wire->users, name);
    login->scram.verifier = security_verifier(wire->host->security, wire->users, name);
    login->scram.binding = slice_of(wire->binding, wire->binding_size);

    size_t start = begin_request(wire, ASK_SASL);
    if (wire->binding_size > 0)
        reply_string(&wire->output, "SCRAM-SHA-256-PLUS");
    reply_string(&wire->output, "SCRAM-SHA-256");
    reply_string(&wire->output, "");
    reply_end(&wire->output, start);
    return 0;
}

void login_end(struct wire *wire)
{
    if (wire->login)
        scram_free(&wire->login->scram);
    free(wire->login);
    wire->login = NULL;
}

static int take_first(struct wire *wire, struct reader body, struct error *err)
{
    const char *mechanism = reader_string(&body);
    struct slice message = reader_bytes(&body, reader_be32(&body));
    if (!reader_finished(&body))
        return error_set(err, "08P01", NULL, "invalid SASL initial response");
    return scram_begin(&wire->login->scram, mechanism, message, &wire->output, err);
}

static int take_last(struct wire *wire, struct slice message, struct error *err)
{
    if (security_check_throttle(wire->host->security, wire->login->name, wire->remote, err) != 0)
        return -1;
    int status = scram_finish(&wire->login->scram, message, &wire->output, err);
    if (status == 0 ? !wire->user : error_is(err, "28P01"))
        return security_refuse(wire->host->security, wire->login->name, wire->remote, err);
    return status;
}

enum wire_status login_step(struct wire *wire)
{
    struct error err;
    struct reader input = reader_of(wire_unread(wire));
    uint8_t type = reader_byte(&input);
    uint32_t length = reader_be32(&input);
    if (type == 'X')
        return WIRE_CLOSED;
    if (!input.failed && (type != 'p' || length < sizeof length || length > WIRE_MAX_STARTUP_BYTES)) {
        error_describe(&err, "08P01", NULL, "expected a SASL response of at most %d bytes",
                       WIRE_MAX_STARTUP_BYTES);
        return wire_die(wire, &err);
    }
    struct slice body = reader_bytes(&input, length - sizeof length);
    if (input.failed)
        return WIRE_NEEDS_INPUT;
    wire->consumed += 1 + length;

    struct login *login = wire->login;
    bool is_last = login->scram.expected.size > 0;
    size_t before = wire->output.size,
           start = begin_request(wire, is_last ? ASK_SASL_FINAL : ASK_SASL_CONTINUE);
    if ((is_last ? take_last(wire, body, &err) : take_first(wire, reader_of(body), &err)) != 0) {
        wire->output.size = before;
        return wire_die(wire, &err);
    }
    reply_end(&wire->output, start);
    if (!is_last)
        return WIRE_CONTINUES;
    int status = startup_admit(wire, reader_of(slice_of(login->pairs, login->pairs_size)), &err);
    login_end(wire);
    return status == 0 ? WIRE_CONTINUES : wire_die(wire, &err);
}

enum wire_status login_review(struct wire *wire)
{
    struct users *users = security_users(wire->host->security);
    const struct user *user = users_find(users, wire->user->name);
    if (!user || user->is_administrator != wire->user->is_administrator ||
        memcmp(user->verifier.stored_key, wire->user->verifier.stored_key, SCRAM_KEY_BYTES) != 0) {
        users_release(users);
        struct error err;
        error_describe(&err, "28000", NULL,
                       "terminating connection because the user was removed, or has a new role or password");
        return wire_die(wire, &err);
    }
    session_set_rights(wire->session, user_rights(user));
    users_release(wire->users);
    wire->users = users;
    wire->user = user;
    return WIRE_CONTINUES;
}
