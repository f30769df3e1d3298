/* A query first runs on its connection's loop with a budget, which most short ones never reach. One that does
 * starts again from nothing on a query thread, on the same snapshot. That is only possible while the caller
 * can take its rows back, so a run whose rows have begun to leave loses its budget and never sees the loop
 * again. */
#include "sql/session/rows.h"

#include "sql/query_facts.h"
#include "sql/session/state.h"

enum { LOOP_BUDGET_STEPS = 4000 };

void portal_rows_sent(struct portal *portal)
{
    if (portal->restartable && portal->run)
        run_set_budget(portal->run, INT64_MAX);
    portal->restartable = false;
    portal->heavy = true;
}

static size_t memory_limit(const struct session *session)
{
    size_t wanted = (size_t)settings_number(&session->settings, SETTING_STATEMENT_MEMORY) * 1024;
    size_t most = session->environment.rights ? session->config.statement_bytes : 0;
    return most && most < wanted ? most : wanted;
}

struct run_limits rows_limits(const struct session *session)
{
    return (struct run_limits){memory_limit(session), session->deadline_us, session->config.interrupted};
}

/* PORTAL_DONE once it has a run. */
static enum portal_status start_run(struct portal *portal, enum thread_kind thread, struct error *err)
{
    struct session *session = portal->session;
    if (portal->phase == PHASE_READY && portal->description.shape->reads_tables) {
        int secured = freshness_secure(session, thread, err);
        if (secured <= 0)
            return secured < 0 ? PORTAL_FAILED : PORTAL_NEEDS_COMMAND_THREAD;
    }
    struct run_limits limits = rows_limits(session);
    xact_pin(session);
    if (query_check_grants(&session->context, portal->source->query, err) != 0)
        return PORTAL_FAILED;
    portal->run = run_start(&session->context, portal->source->query, portal->params, &limits, err);
    if (!portal->run)
        return PORTAL_FAILED;
    session->portals.running++;
    portal->phase = PHASE_RUNNING;
    if (thread != THREAD_QUERY)
        run_set_budget(portal->run, LOOP_BUDGET_STEPS);
    return PORTAL_DONE;
}

enum portal_status rows_open(struct portal *portal, enum thread_kind thread, struct error *err)
{
    enum portal_status status = portal->phase == PHASE_READY ? start_run(portal, thread, err) : PORTAL_DONE;
    if (status == PORTAL_DONE)
        portal_rows_sent(portal);
    return status;
}

static const struct value *kept_row(const struct portal *portal, uint64_t number)
{
    return ((const struct value *const *)portal->kept.data)[number];
}

int rows_keep(struct portal *portal, const struct value *row, struct error *err)
{
    size_t count = portal->description.shape->column_count, size = count * sizeof *row;
    for (size_t i = 0; i < count; i++)
        size += row[i].size;
    portal->kept_bytes += size + sizeof(struct value *);
    struct value *copy =
        portal->kept_bytes <= memory_limit(portal->session) ? arena_alloc(&portal->arena, size) : NULL;
    if (copy)
        buffer_append(&portal->kept, &copy, sizeof(struct value *));
    if (!copy || portal->kept.failed)
        return error_set(err, "53200", "Declare it in a transaction block, without SCROLL or WITH HOLD.",
                         "out of memory for the rows that a cursor keeps");
    uint8_t *data = (uint8_t *)(copy + count);
    for (size_t i = 0; i < count; i++) {
        copy[i] = row[i];
        if (row[i].size)
            copy[i].data = memcpy(data, row[i].data, row[i].size);
        data += row[i].size;
    }
    return 0;
}

static enum portal_status compute(struct portal *portal, enum thread_kind thread, const struct value **row,
                                  struct error *err)
{
    if (portal->heavy && thread != THREAD_QUERY)
        return PORTAL_NEEDS_QUERY_THREAD;
    enum portal_status status = portal->run ? PORTAL_DONE : start_run(portal, thread, err);
    if (status != PORTAL_DONE)
        return status;

    enum run_status outcome = run_next(portal->run, row, err);
    if (outcome == RUN_ROW && (!portal->keeps_rows || rows_keep(portal, *row, err) == 0))
        return PORTAL_ROW;
    portal_end_run(portal);
    if (outcome == RUN_OVER_BUDGET) {
        portal->position = 0;
        portal->heavy = true;
        return PORTAL_RESTART;
    }
    if (outcome != RUN_DONE)
        return PORTAL_FAILED;
    xact_relax(portal->session);
    portal->phase = PHASE_FINISHED;
    return PORTAL_DONE;
}

enum portal_status rows_next(struct portal *portal, enum thread_kind thread, const struct value **row,
                             struct error *err)
{
    if (portal->position < portal->kept.size / sizeof(struct value *)) {
        *row = kept_row(portal, portal->position++);
        return PORTAL_ROW;
    }
    enum portal_status status =
        portal->phase == PHASE_FINISHED ? PORTAL_DONE : compute(portal, thread, row, err);
    portal->position += status == PORTAL_ROW;
    portal->past_end = status == PORTAL_DONE;
    return status;
}

enum portal_status rows_previous(struct portal *portal, const struct value **row)
{
    portal->position -= !portal->past_end && portal->position > 0;
    portal->past_end = false;
    if (portal->position == 0)
        return PORTAL_DONE;
    *row = kept_row(portal, portal->position - 1);
    return PORTAL_ROW;
}

bool portal_peek_ready(struct portal *portal, struct ready_rows *rows)
{
    if (portal->statement->kind != PREPARED_QUERY || portal->keeps_rows || !portal->run ||
        !run_peek_ready(portal->run, rows))
        return false;
    if (rows->count > portal->max_rows - portal->row_count)
        rows->count = portal->max_rows - portal->row_count;
    return true;
}

void portal_pass_ready(struct portal *portal, size_t count)
{
    run_pass_ready(portal->run, count);
    portal->position += count;
    portal->row_count += count;
}
