/* Binding: a statement and its parameters become a portal. */
#include "sql/first_key.h"
#include "sql/session/state.h"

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

static int read_param(const struct session *session, struct arena *arena, const struct type *type,
                      const struct bound_param *param, struct value *value, struct error *err)
{
    if (param->null) {
        *value = value_null();
        return 0;
    }
    /* The value may point into its input. */
    struct slice bytes = slice_of(arena_string(arena, param->bytes), param->bytes.size);
    if (!bytes.data)
        return error_no_memory(err);
    if (param->binary)
        return value_from_binary(type, bytes, arena, value, err);
    if (text_check(bytes, err) != 0)
        return -1;
    return value_from_text(type, NO_TYPMOD, bytes, session_format(session), arena, value, err);
}

static int bind_params(struct portal *portal, const struct bind_request *request, struct error *err)
{
    struct value *values = arena_alloc(&portal->arena, request->param_count * sizeof *values);
    if (!values)
        return error_no_memory(err);
    portal->params = values;
    const struct type *const *types = portal->description.parameters->param_types;
    for (size_t i = 0; i < request->param_count; i++) {
        if (read_param(portal->session, &portal->arena, types[i], &request->params[i], &values[i], err) == 0)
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

struct coming_bind {
    const struct session *session;
    const struct bind_request *request;
    const struct query_shape *shape;
    struct arena *scratch;
};

static bool read_coming_param(void *context, size_t number, struct value *value)
{
    const struct coming_bind *bind = context;
    const struct bound_param *param = &bind->request->params[number];
    struct error ignored;
    return param->bytes.size <= WARMER_KEY_MAX_BYTES &&
           read_param(bind->session, bind->scratch, bind->shape->param_types[number], param, value,
                      &ignored) == 0;
}

void session_warm(struct session *session, const struct bind_request *request, struct arena *scratch,
                  struct warmer *warmer)
{
    const struct prepared *statement = prepared_named(session, request->statement);
    if (!statement || !statement->query || query_shape(statement->query)->param_count != request->param_count)
        return;
    struct coming_bind bind = {session, request, query_shape(statement->query), scratch};
    first_key_warm(statement->query, read_coming_param, &bind, warmer);
}
