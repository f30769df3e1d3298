/* The packets that come before a session exists. They have a length and a code, but no type byte. */
#include "server/pgwire/steps.h"

#include "base/clock.h"
#include "server/pgwire/reply.h"

#include <ctype.h>
#include <strings.h>

enum {
    PROTOCOL_3_0 = 3 << 16,
    CODE_CANCEL = 1234 << 16 | 5678,
    CODE_SSL = 1234 << 16 | 5679,
    CODE_GSS = 1234 << 16 | 5680,
};

static bool next_pair(struct reader *pairs, const char **name, const char **value)
{
    *name = reader_string(pairs);
    if (!**name)
        return false;
    *value = reader_string(pairs);
    return !pairs->failed;
}

static const char *find_pair(struct reader pairs, const char *wanted)
{
    const char *name, *value, *found = "";
    while (next_pair(&pairs, &name, &value))
        if (strcmp(name, wanted) == 0)
            found = value;
    return found;
}

static bool is_extension(const char *name)
{
    return strncmp(name, "_pq_.", strlen("_pq_.")) == 0;
}

/* Tells a client that asks for a newer protocol, or for extensions, that it gets 3.0 and none. */
static void negotiate(struct wire *wire, uint32_t version, struct reader pairs)
{
    const char *name, *value;
    uint32_t count = 0;
    for (struct reader rest = pairs; next_pair(&rest, &name, &value);)
        count += is_extension(name);
    if (version == PROTOCOL_3_0 && count == 0)
        return;
    size_t start = reply_begin(&wire->output, 'v');
    buffer_append_be32(&wire->output, PROTOCOL_3_0);
    buffer_append_be32(&wire->output, count);
    while (next_pair(&pairs, &name, &value))
        if (is_extension(name))
            reply_string(&wire->output, name);
    reply_end(&wire->output, start);
}

/* Words are split at spaces, and a backslash makes the next character ordinary. NULL after the last. */
static char *next_word(const char **rest, char *word)
{
    const char *at = *rest;
    while (isspace((unsigned char)*at))
        at++;
    if (!*at)
        return NULL;
    char *end = word;
    for (; *at && !isspace((unsigned char)*at); at++) {
        at += *at == '\\' && at[1];
        *end++ = *at;
    }
    *end = '\0';
    *rest = at;
    return word;
}

/* `-c name=value`, `-cname=value` or `--name=value`, any number of times. */
static int apply_options(struct session *session, const char *options, struct error *err)
{
    char space[WIRE_MAX_STARTUP_BYTES];
    for (char *word; (word = next_word(&options, space));) {
        if (strncmp(word, "-c", 2) != 0 && strncmp(word, "--", 2) != 0)
            return error_set(err, "42601", "Write each option as -c name=value.",
                             "invalid command-line argument for server process: %s", word);
        char *name = strcmp(word, "-c") == 0 ? next_word(&options, space) : word + 2;
        char *equals = name ? strchr(name, '=') : NULL;
        if (!equals)
            return error_set(err, "42601", NULL, "-c %s requires a value", name ? name : "");
        *equals = '\0';
        for (char *dash = strchr(name, '-'); dash; dash = strchr(dash, '-'))
            *dash = '_';
        if (session_configure(session, name, equals + 1, err) != 0)
            return -1;
    }
    return 0;
}

static int apply_pair(struct session *session, const char *name, const char *value, struct error *err)
{
    if (strcmp(name, "user") == 0 || strcmp(name, "database") == 0 || strcmp(name, "options") == 0 ||
        is_extension(name))
        return 0;
    if (strcmp(name, "replication") != 0)
        return session_configure(session, name, value, err);
    if (strcasecmp(value, "false") == 0 || strcasecmp(value, "off") == 0 || strcasecmp(value, "no") == 0 ||
        strcmp(value, "0") == 0)
        return 0;
    return error_set(err, "0A000", NULL, "replication connections are not supported");
}

static void send_notice(void *context, const char *severity, const struct error *notice)
{
    struct wire *wire = context;
    reply_notice(&wire->output, severity, notice);
}

int startup_admit(struct wire *wire, struct reader pairs, struct error *err)
{
    const struct wire_host *host = wire->host;
    const char *user = find_pair(pairs, "user"), *database = find_pair(pairs, "database");
    if (text_check(slice_of_string(database), err) != 0 ||
        registry_add(host->registry, &wire->registration, err) != 0)
        return -1;
    struct session_config config = wire_session_config(host, &wire->registration);
    config.user = user;
    config.database = *database ? database : user;
    config.rights = wire->user ? user_rights(wire->user) : NULL;
    config.notify = send_notice;
    config.context = wire;
    wire->session = session_create(&config, err);
    if (!wire->session || apply_options(wire->session, find_pair(pairs, "options"), err) != 0)
        return -1;
    for (const char *name, *value; next_pair(&pairs, &name, &value);)
        if (apply_pair(wire->session, name, value, err) != 0)
            return -1;
    reply_welcome(&wire->output, wire->registration.pid, wire->registration.secret);
    wire_sync(wire);
    return 0;
}

static int start(struct wire *wire, uint32_t version, struct reader pairs, struct error *err)
{
    if (version >> 16 != PROTOCOL_3_0 >> 16)
        return error_set(err, "0A000", NULL,
                         "unsupported frontend protocol %u.%u: server supports 3.0 to 3.0", version >> 16,
                         version & UINT16_MAX);
    struct reader rest = pairs;
    for (const char *name, *value; next_pair(&rest, &name, &value);)
        continue;
    if (!reader_finished(&rest))
        return error_set(err, "08P01", NULL,
                         "invalid startup packet layout: expected terminator as last byte");
    if (!*wire->host->ready)
        return error_set(err, "57P03", "It is catching up with its log. Try again shortly.",
                         "the database system is starting up");
    negotiate(wire, version, pairs);
    const struct security_files *files = &wire->host->security->files;
    const char *user = find_pair(pairs, "user");
    if (files->certificate && !wire->encrypted)
        return error_set(err, "28000", "Connect with sslmode=verify-full.",
                         "this node takes only connections with TLS");
    if (!*user)
        return error_set(err, "28000", NULL, "no PostgreSQL user name specified in startup packet");
    if (text_check(slice_of_string(user), err) != 0)
        return -1;
    return files->users ? login_begin(wire, pairs.rest, user, err) : startup_admit(wire, pairs, err);
}

/* Each kind of encryption may be asked for once. */
static bool decline_encryption(struct wire *wire, uint32_t code)
{
    bool *asked = code == CODE_SSL ? &wire->asked_ssl : code == CODE_GSS ? &wire->asked_gss : NULL;
    if (!asked || *asked)
        return false;
    *asked = true;
    buffer_append_byte(&wire->output, 'N');
    return true;
}

/* Bytes that came with the request were not encrypted, and must not pass for some that were. */
static enum wire_status accept_encryption(struct wire *wire, size_t length)
{
    wire->consumed += length;
    if (wire_unread(wire).size > 0) {
        struct error err;
        error_describe(&err, "08P01", NULL, "received unencrypted data after SSL request");
        return wire_die(wire, &err);
    }
    wire->asked_ssl = wire->asked_gss = true;
    buffer_append_byte(&wire->output, 'S');
    return WIRE_STARTS_TLS;
}

static void cancel(struct wire *wire, struct reader body)
{
    int32_t pid = (int32_t)reader_be32(&body);
    uint32_t secret = reader_be32(&body);
    if (reader_finished(&body))
        registry_cancel(wire->host->registry, pid, secret);
}

enum wire_status startup_step(struct wire *wire)
{
    struct error err;
    struct reader input = reader_of(wire_unread(wire));
    uint32_t length = reader_be32(&input);
    if (!input.failed && (length < 2 * sizeof length || length > WIRE_MAX_STARTUP_BYTES)) {
        error_describe(&err, "08P01", "This port speaks PostgreSQL's protocol.",
                       "invalid length of startup packet");
        return wire_die(wire, &err);
    }
    struct reader body = reader_of(reader_bytes(&input, length - sizeof length));
    if (input.failed)
        return WIRE_NEEDS_INPUT;

    uint32_t code = reader_be32(&body);
    if (code == CODE_CANCEL) {
        cancel(wire, body);
        return WIRE_CLOSED;
    }
    if (code == CODE_SSL && !wire->asked_ssl && wire->host->security->files.certificate)
        return accept_encryption(wire, length);
    if (!decline_encryption(wire, code)) {
        if (!*wire->host->ready && clock_monotonic_us() - wire->connected_us < WIRE_READY_WAIT_MS * 1000)
            return WIRE_WAITS;
        if (start(wire, code, body, &err) != 0)
            return wire_die(wire, &err);
    }
    wire->consumed += length;
    return WIRE_CONTINUES;
}
