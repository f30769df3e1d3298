#include "sql/session/freshness.h"

#include "base/clock.h"
#include "sql/node_facts.h"
#include "sql/session/state.h"

#include <stdio.h>

enum { FIRST_PAUSE_US = 100, LONGEST_PAUSE_US = 2000 };

static const char lag_hint[] = "See ectype.sources. A source that is idle needs heartbeats.";

static int has_reached(const struct session *session, const char *position, struct error *err)
{
    const struct node_facts *node = session->environment.node;
    return *position ? node->has_reached(node->self, slice_of_string(position), err) : 1;
}

int freshness_check_position(const struct session *session, const char *position, struct error *err)
{
    if (strlen(position) >= POSITION_TEXT_BYTES)
        return error_set(err, "22023", NULL, "a position can have at most %d bytes", POSITION_TEXT_BYTES - 1);
    return has_reached(session, position, err) < 0 ? -1 : 0;
}

static int wait_for(struct session *session, const char *position, struct error *err)
{
    int64_t timeout_ms = settings_number(&session->settings, SETTING_POSITION_TIMEOUT);
    int status;
    for (long pause_us = FIRST_PAUSE_US; (status = has_reached(session, position, err)) == 0;) {
        if (session_check_interrupt(session, err) != 0)
            return -1;
        if (clock_monotonic_us() >= session->waiting_since_us + timeout_ms * 1000)
            return error_set(err, "57014", lag_hint,
                             "the source's position %s was not reached within %lld ms", position,
                             (long long)timeout_ms);
        nanosleep(&(struct timespec){.tv_nsec = pause_us * 1000}, NULL);
        pause_us = pause_us * 2 < LONGEST_PAUSE_US ? pause_us * 2 : LONGEST_PAUSE_US;
    }
    return status;
}

static int take_new_snapshot(struct session *session, const char *position, enum thread_kind thread,
                             struct error *err)
{
    const struct node_facts *node = session->environment.node;
    struct freshness *known = &session->xact.freshness;
    xact_unpin(session);
    int status = has_reached(session, position, err);
    if (status == 0 && !session->waiting_since_us)
        session->waiting_since_us = clock_monotonic_us();
    if (status == 0 && thread == THREAD_COMMAND)
        status = wait_for(session, position, err);
    if (status <= 0)
        return status;
    known->as_of_us = node->fresh_as_of_us(node->self);
    snprintf(known->position, sizeof known->position, "%s", position);
    return 1;
}

static int check_age(int64_t as_of_us, int64_t limit_ms, struct error *err)
{
    if (as_of_us == 0)
        return error_set(err, "55000", lag_hint,
                         "the copy's age is not known, and ectype.max_staleness is set");
    int64_t age_ms = (clock_wall_us() - as_of_us) / 1000;
    if (age_ms > limit_ms)
        return error_set(err, "55000", lag_hint,
                         "the copy is %lld ms old, and ectype.max_staleness is %lld ms", (long long)age_ms,
                         (long long)limit_ms);
    return 0;
}

int freshness_secure(struct session *session, enum thread_kind thread, struct error *err)
{
    struct freshness *known = &session->xact.freshness;
    const char *position = settings_known_text(&session->settings, SETTING_MIN_POSITION);
    int64_t limit_ms = settings_number(&session->settings, SETTING_MAX_STALENESS);
    if ((*position || limit_ms) && !known->is_read && session->portals.running == 0) {
        int status = take_new_snapshot(session, position, thread, err);
        if (status <= 0)
            return status;
    }
    if (*position && strcmp(position, known->position) != 0)
        return error_set(err, "25001", "Set it before the transaction's first query.",
                         "ectype.min_position cannot change once the transaction has its snapshot");
    if (limit_ms && check_age(known->as_of_us, limit_ms, err) != 0)
        return -1;
    xact_pin(session);
    known->is_read = true;
    return 1;
}
