/* The statements of one string, each in turn through the unnamed portal. */
#include "sql/session/state.h"

#include "base/clock.h"
#include "sql/first_key.h"

void script_end(struct session *session)
{
    struct script *script = &session->script;
    if (!script->text.data)
        return;
    session_close_portal(session, ""); /* Its statement borrows the text and the tree. */
    prepared_release(session, script->only);
    if (script->arena.chunks)
        arena_reset(&script->arena);
    script->text = slice_of(NULL, 0);
    script->only = NULL;
    script->tree = NULL;
    script->next = script->count = 0;
}

static int split(struct session *session, struct error *err)
{
    struct script *script = &session->script;
    script->count = 1;
    script->only = prepared_create(session, script->text, err);
    if (!script->only)
        return -1;
    int found = prepared_recognise(session, script->only, &(struct query_source){.text = script->text}, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    session->planning_us = clock_monotonic_us();
    script->tree = parse_sql(script->text, &script->arena, err);
    if (!script->tree)
        return -1;
    if (script->tree->n_stmts > 0) {
        script->count = script->tree->n_stmts;
        prepared_release(session, script->only);
        script->only = NULL;
    }
    return 0;
}

int session_script_begin(struct session *session, struct slice text, struct error *err)
{
    xact_note_statement(session);
    session_close_portal(session, "");
    session_close_statement(session, "");
    if (text_check(text, err) != 0)
        return -1;
    session->script.text = text;
    return split(session, err) != 0 ? session_locate_error(text, err) : 0;
}

void session_warm_script(struct session *session, struct warmer *warmer)
{
    const struct prepared *only = session->script.only;
    if (only && only->query)
        first_key_warm(only->query, NULL, NULL, warmer);
}

/* The caller gets the reference. */
static struct prepared *next_statement(struct session *session, struct error *err)
{
    struct script *script = &session->script;
    size_t position = script->next++;
    struct prepared *statement = script->only;
    script->only = NULL;
    if (statement)
        return statement;

    struct query_source source = {.text = script->text};
    if (position > 0)
        session->planning_us = clock_monotonic_us();
    statement = prepared_create(session, script->text, err);
    if (statement && prepared_analyse(session, statement, &source, script->tree->stmts[position], err) != 0) {
        prepared_release(session, statement);
        session_locate_error(script->text, err);
        return NULL;
    }
    return statement;
}

int session_script_next(struct session *session, struct portal **portal, struct error *err)
{
    if (session->script.next == session->script.count)
        return 0;
    xact_enter(session); /* The statement before may have been COMMIT. */
    session_close_portal(session, "");
    struct prepared *statement = next_statement(session, err);
    if (!statement)
        return -1;
    *portal = portal_create(session, "", statement, err);
    prepared_release(session, statement);
    return *portal && portal_choose_formats(*portal, err) == 0 ? 1 : -1;
}
