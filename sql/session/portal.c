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

int portal_copy_params(struct portal *portal, const struct value *params, size_t count, struct error *err)
{
    struct value *copies = arena_array(&portal->arena, count, sizeof *copies);
    portal->params = copies;
    for (size_t i = 0; copies && i < count; i++) {
        copies[i] = params[i];
        if (!value_keep(&copies[i], &portal->arena))
            return error_no_memory(err);
    }
    return copies ? 0 : error_no_memory(err);
}

static int read_param(struct portal *portal, const struct type *type, const struct bound_param *param,
                      struct value *value, struct error *err)
{
    if (param->null) {
        *value = value_null();
        return 0;
    }
    /* The value may point into its input. */
    struct slice bytes = slice_of(arena_string(&portal->arena, param->bytes), param->bytes.size);
    if (!bytes.data)
        return error_no_memory(err);
    if (param->binary)
        return value_from_binary(type, bytes, &portal->arena, value, err);
    if (text_check(bytes, err) != 0)
        return -1;
    return value_from_text(type, NO_TYPMOD, bytes, session_format(portal->session), &portal->arena, value,
                           err);
}

static int bind_params(struct portal *portal, const struct bind_request *request, struct error *err)
{
    struct value *values = arena_alloc(&portal->arena, request->param_count * sizeof *values);
    if (!values)
        return error_no_memory(err);
    portal->params = values;
    const struct type *const *types = portal->description.parameters->param_types;
    for (size_t i = 0; i < request->param_count; i++) {
        if (read_param(portal, types[i], &request->params[i], &values[i], err) == 0)
            continue;
        if (*portal->name)
            error_context(err, "portal \"%s\" parameter $%zu", portal->name, i + 1);
        else
            error_context(err, "unnamed portal parameter $%zu", i + 1);
        return -1;
    }
    return 0;
}

static int bind_formats(struct portal *portal, const struct bind_request *request, struct error *err)
{
    size_t given = request->binary_result_count, columns = portal->description.shape->column_count;
    if (given == 0 || (given == 1 && !request->binary_results[0]) || !portal->description.returns_rows)
        return 0;
    if (given > 1 && given != columns)
        return error_set(err, "08P01", NULL, "bind message has %zu result formats but query has %zu columns",
                         given, columns);
    bool *binary = arena_alloc(&portal->arena, columns * sizeof *binary);
    if (!binary)
        return error_no_memory(err);
    for (size_t i = 0; i < columns; i++)
        binary[i] = request->binary_results[given > 1 ? i : 0];
    portal->description.binary = binary;
    return 0;
}

int portal_choose_formats(struct portal *portal, struct error *err)
{
    if (portal->statement->kind != PREPARED_FETCH || !portal->source)
        return 0;
    const char *name = portal->statement->raw->stmt->fetch_stmt->portalname;
    struct bind_request request = {.binary_results = &portal_named(portal->session, name)->binary,
                                   .binary_result_count = 1};
    return bind_formats(portal, &request, err);
}

int session_bind(struct session *session, const struct bind_request *request, struct error *err)
{
    xact_note_statement(session);
    struct prepared *statement = prepared_find(session, request->statement, err);
    if (!statement)
        return -1;
    size_t wanted = prepared_parameters(statement)->param_count;
    if (request->param_count != wanted)
        return error_set(err, "08P01", NULL,
                         "bind message supplies %zu parameters, but prepared statement \"%s\" requires %zu",
                         request->param_count, request->statement, wanted);
    if (prepared_check_allowed(session, statement, err) != 0)
        return -1;
    if (!*request->portal)
        session_close_portal(session, "");
    else if (portal_named(session, request->portal))
        return error_set(err, "42P03", NULL, "cursor \"%s\" already exists", request->portal);

    struct portal *portal = portal_create(session, request->portal, statement, err);
    if (!portal)
        return -1;
    if (bind_params(portal, request, err) != 0 || bind_formats(portal, request, err) != 0) {
        session_close_portal(session, request->portal);
        return -1;
    }
    if (statement->query && session->xact.state == SESSION_IN_BLOCK)
        xact_pin(session);
    return 0;
}
