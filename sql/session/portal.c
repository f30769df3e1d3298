#include "sql/session/state.h"

#include <stdlib.h>

static struct portal **find_link(struct portal_set *set, const char *name)
{
    struct portal **link = &set->newest;
    while (*link && !session_name_is((*link)->name, name))
        link = &(*link)->older;
    return link;
}

struct portal *portal_create(struct session *session, const char *name, struct prepared *statement,
                             struct error *err)
{
    struct portal_set *set = &session->portals;
    if (*name && set->count >= SESSION_MAX_PORTALS) {
        error_describe(err, "54000", "Close the portals that are no longer needed.",
                       "a session can have at most %d portals", SESSION_MAX_PORTALS);
        return NULL;
    }
    struct portal *portal = set->spare;
    set->spare = NULL;
    if (!portal && !(portal = calloc(1, sizeof *portal))) {
        (void)error_no_memory(err);
        return NULL;
    }
    struct prepared *source = prepared_source(session, statement);
    struct arena arena = portal->arena;
    arena.budget = &session->budget;
    *portal = (struct portal){
        .older = set->newest,
        .session = session,
        .serial = set->next_serial++,
        .statement = statement,
        .source = source,
        .description = prepared_description(statement, source),
        .restartable = true,
        .arena = arena,
    };
    if (*name)
        memcpy(portal->name, name, strnlen(name, SESSION_NAME_BYTES - 1));
    statement->references++;
    if (source)
        source->references++;
    set->newest = portal;
    set->count++;
    return portal;
}

void portal_end_run(struct portal *portal)
{
    if (!portal->run)
        return;
    run_end(portal->run);
    portal->run = NULL;
    portal->session->portals.running--;
}

static void free_spare(struct portal_set *set)
{
    if (set->spare)
        arena_free(&set->spare->arena);
    free(set->spare);
    set->spare = NULL;
}

static void close_at(struct session *session, struct portal **link)
{
    struct portal *portal = *link;
    *link = portal->older;
    session->portals.count--;
    portal_end_run(portal);
    prepared_release(session, portal->source);
    prepared_release(session, portal->statement);
    if (portal->kept.data)
        buffer_free(&portal->kept);
    arena_reset(&portal->arena);
    free_spare(&session->portals);
    session->portals.spare = portal;
}

void session_close_portal(struct session *session, const char *name)
{
    struct portal **link = find_link(&session->portals, name);
    if (!*link)
        return;
    bool was_running = (*link)->run != NULL;
    close_at(session, link);
    if (was_running)
        xact_relax(session);
}

void portal_close_since(struct session *session, uint64_t serial)
{
    while (session->portals.newest && session->portals.newest->serial >= serial)
        close_at(session, &session->portals.newest);
}

void portal_end_transaction(struct session *session, bool commit)
{
    for (struct portal **link = &session->portals.newest; *link;) {
        struct portal *portal = *link;
        if (commit && portal->life == LIFE_HELD && portal->phase == PHASE_FINISHED)
            portal->life = LIFE_SESSION;
        if (portal->life == LIFE_SESSION)
            link = &portal->older;
        else
            close_at(session, link);
    }
}

void portal_close_running(struct session *session)
{
    for (struct portal **link = &session->portals.newest; *link;) {
        if ((*link)->run)
            close_at(session, link);
        else
            link = &(*link)->older;
    }
}

void portal_set_free(struct session *session)
{
    portal_close_since(session, 0);
    free_spare(&session->portals);
}

struct portal *portal_named(struct session *session, const char *name)
{
    return *find_link(&session->portals, name);
}

struct portal *session_find_portal(struct session *session, const char *name, struct error *err)
{
    struct portal *portal = portal_named(session, name);
    if (!portal)
        error_describe(err, "34000", NULL, "portal \"%s\" does not exist", name);
    return portal;
}

const struct description *portal_description(const struct portal *portal)
{
    return &portal->description;
}

int session_describe_portal(struct session *session, const char *name, struct description *description,
                            struct error *err)
{
    const struct portal *portal = session_find_portal(session, name, err);
    if (!portal)
        return -1;
    *description = portal->description;
    return description->returns_rows ? xact_check_alive(session, err) : 0;
}
