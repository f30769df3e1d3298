#include "sql/session/state.h"

#include "base/clock.h"
#include "sql/catalog/object_names.h"
#include "sql/command/command.h"

#include <stdio.h>
#include <stdlib.h>

static bool continues_character(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

void session_copy_name(char name[SESSION_NAME_BYTES], const char *from)
{
    size_t size = strnlen(from, SESSION_NAME_BYTES - 1);
    while (size > 0 && continues_character((uint8_t)from[size]))
        size--;
    memcpy(name, from, size);
    name[size] = '\0';
}

int session_locate_error(struct slice text, struct error *err)
{
    if (!text.data)
        err->position = 0;
    if (err->position > 0) {
        int characters = 0;
        for (size_t i = 0; i < text.size && i < (size_t)err->position - 1; i++)
            characters += !continues_character(text.data[i]);
        err->position = characters + 1;
    }
    return -1;
}

static int limit_statements(struct session *session, struct error *err)
{
    const struct session_config *config = &session->config;
    const struct {
        const char *name;
        uint64_t amount; /* in the setting's unit */
    } limits[] = {
        {"ectype.statement_memory", config->statement_bytes / 1024},
        {"statement_timeout", (config->timeouts.statement_us + 999) / 1000},
        {"idle_in_transaction_session_timeout", (config->timeouts.idle_transaction_us + 999) / 1000},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        char number[24];
        snprintf(number, sizeof number, "%d",
                 limits[i].amount < INT32_MAX ? (int)limits[i].amount : INT32_MAX);
        if (limits[i].amount && session_configure(session, limits[i].name, number, err) != 0)
            return -1;
    }
    return 0;
}

struct session *session_create(const struct session_config *config, struct error *err)
{
    struct session *session = calloc(1, sizeof *session);
    if (!session) {
        (void)error_no_memory(err);
        return NULL;
    }
    session->config = *config;
    session->xact.state = SESSION_IDLE;
    session_copy_name(session->user, config->user);
    session_copy_name(session->database, config->database);
    session->config.user = session->environment.user = session->user;
    session->config.database = session->environment.database = session->database;
    session->environment.rights = config->rights;
    session->environment.node = config->node;
    session->environment.backend_pid = config->pid;
    session->budget.limit_bytes = SESSION_MAX_BYTES;
    session->budget.is_pooled = true;
    session->script.arena.budget = &session->budget;
    session->context = (struct query_context){
        .engine = config->engine,
        .snapshot = snapshot_create(config->store, err),
        .environment = &session->environment,
    };
    session->environment.snapshot = session->context.snapshot;
    session->environment.settings = &session->settings;
    object_names_attach(&session->environment);
    if (!session->context.snapshot || settings_init(&session->settings, &session->environment, err) != 0 ||
        limit_statements(session, err) != 0) {
        session_destroy(session);
        return NULL;
    }
    return session;
}

void session_destroy(struct session *session)
{
    if (!session)
        return;
    session_abort(session);
    xact_free(session);
    portal_set_free(session);
    prepared_set_free(session);
    settings_free(&session->settings);
    arena_free(&session->script.arena);
    if (session->context.snapshot)
        snapshot_destroy(session->context.snapshot);
    free(session);
}

void session_set_engine(struct session *session, struct engine *engine)
{
    session->config.engine = session->context.engine = engine;
}

void session_set_rights(struct session *session, const struct rights *rights)
{
    session->config.rights = session->environment.rights = rights;
}

int session_configure(struct session *session, const char *name, const char *value, struct error *err)
{
    if (text_check(slice_of_string(name), err) != 0 || text_check(slice_of_string(value), err) != 0)
        return -1;
    return settings_set(&session->settings, name, value, LAYER_INITIAL, err);
}

bool session_next_report(struct session *session, const char **name, const char **value)
{
    return settings_next_report(&session->settings, name, value);
}

const struct format *session_format(const struct session *session)
{
    return &session->environment.format;
}

int64_t session_idle_limit_ms(const struct session *session)
{
    if (session->xact.state == SESSION_IDLE)
        return 0;
    return settings_number(&session->settings, SETTING_IDLE_IN_TRANSACTION_TIMEOUT);
}

enum session_state session_sync(struct session *session)
{
    session->planning_us = 0;
    script_end(session);
    if (session->xact.state == SESSION_IDLE)
        xact_end(session, true);
    return session->xact.state;
}

static void end_copy(struct session *session)
{
    if (session->copy)
        copy_in_free(session->copy);
    session->copy = NULL;
}

void session_abort(struct session *session)
{
    end_copy(session);
    script_end(session);
    xact_fail(session);
}

int session_check_snapshot(const struct session *session, struct error *err)
{
    return snapshot_check_revoked(session->context.snapshot, err);
}

int session_check_interrupt(const struct session *session, struct error *err)
{
    if (atomic_load_explicit(session->config.interrupted, memory_order_relaxed))
        return error_set(err, "57014", NULL, "canceling statement due to user request");
    if (session->deadline_us && clock_monotonic_us() > session->deadline_us)
        return error_set(err, "57014", NULL, "canceling statement due to statement timeout");
    return 0;
}

void session_notify(struct session *session, enum message_level level, const struct error *notice)
{
    if (level >= settings_number(&session->settings, SETTING_CLIENT_MIN_MESSAGES))
        session->config.notify(session->config.context, level == LEVEL_WARNING ? "WARNING" : "NOTICE",
                               notice);
}

void session_warn(struct session *session, const char *sqlstate, const char *message)
{
    struct error warning;
    error_describe(&warning, sqlstate, NULL, "%s", message);
    session_notify(session, LEVEL_WARNING, &warning);
}

bool session_is_copying(const struct session *session)
{
    return session->copy != NULL;
}

int session_copy_write(struct session *session, struct slice data, struct error *err)
{
    return session_check_interrupt(session, err) != 0 ? -1 : copy_in_write(session->copy, data, err);
}

int session_copy_finish(struct session *session, uint64_t *row_count, struct error *err)
{
    if (session_check_interrupt(session, err) != 0 || copy_in_finish(session->copy, row_count, err) != 0)
        return -1;
    end_copy(session);
    return 0;
}
