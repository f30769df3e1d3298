/* The messages that a client sends once it is in. */
#include "server/pgwire/steps.h"

#include "server/pgwire/reply.h"

static int check_finished(const struct reader *body, struct error *err)
{
    return reader_finished(body) ? 0 : error_set(err, "08P01", NULL, "invalid message format");
}

static struct slice read_text(struct reader *body)
{
    size_t before = body->rest.size;
    const char *text = reader_string(body);
    return slice_of(text, body->failed ? 0 : before - body->rest.size - 1);
}

int message_query(struct wire *wire, struct reader *body, struct error *err)
{
    wire->in_script = true;
    struct slice text = read_text(body);
    return check_finished(body, err) != 0 ? -1 : session_script_begin(wire->session, text, err);
}

int message_parse(struct wire *wire, struct reader *body, struct error *err)
{
    const char *name = reader_string(body);
    struct slice text = read_text(body);
    size_t count = reader_be16(body);
    uint32_t *oids = arena_alloc(&wire->scratch, count * sizeof *oids);
    if (!oids)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++)
        oids[i] = reader_be32(body);
    int result =
        check_finished(body, err) != 0 ? -1 : session_prepare(wire->session, name, text, oids, count, err);
    arena_reset(&wire->scratch);
    if (result == 0)
        reply_bare(&wire->output, REPLY_PARSE_COMPLETE);
    return result;
}

static int read_formats(struct reader *body, struct arena *arena, const bool **binary, size_t *count,
                        struct error *err)
{
    *count = reader_be16(body);
    bool *formats = arena_alloc(arena, *count * sizeof *formats);
    if (!formats)
        return error_no_memory(err);
    for (size_t i = 0; i < *count; i++) {
        int16_t code = (int16_t)reader_be16(body);
        if (code != 0 && code != 1)
            return error_set(err, "22023", NULL, "unsupported format code: %d", code);
        formats[i] = code;
    }
    *binary = formats;
    return 0;
}

static int read_params(struct reader *body, struct arena *arena, struct bind_request *request,
                       struct error *err)
{
    const bool *binary;
    size_t format_count;
    if (read_formats(body, arena, &binary, &format_count, err) != 0)
        return -1;
    size_t count = reader_be16(body);
    if (format_count > 1 && format_count != count)
        return error_set(err, "08P01", NULL, "bind message has %zu parameter formats but %zu parameters",
                         format_count, count);
    struct bound_param *params = arena_alloc(arena, count * sizeof *params);
    if (!params)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        uint32_t size = reader_be32(body);
        params[i].null = size == UINT32_MAX;
        params[i].bytes = reader_bytes(body, params[i].null ? 0 : size);
        params[i].binary = format_count > 0 && binary[format_count > 1 ? i : 0];
    }
    request->params = params;
    request->param_count = count;
    return 0;
}

int message_bind(struct wire *wire, struct reader *body, struct error *err)
{
    struct bind_request request;
    request.portal = reader_string(body);
    request.statement = reader_string(body);
    bool bound =
        read_params(body, &wire->scratch, &request, err) == 0 &&
        read_formats(body, &wire->scratch, &request.binary_results, &request.binary_result_count, err) == 0 &&
        check_finished(body, err) == 0 && session_bind(wire->session, &request, err) == 0;
    arena_reset(&wire->scratch);
    if (!bound)
        return -1;
    reply_bare(&wire->output, REPLY_BIND_COMPLETE);
    return 0;
}

void message_warm_bind(struct wire *wire, struct reader *body)
{
    struct error ignored;
    struct bind_request request = {.portal = reader_string(body)};
    request.statement = reader_string(body);
    if (read_params(body, &wire->scratch, &request, &ignored) == 0 && !body->failed)
        session_warm(wire->session, &request, &wire->scratch, wire->host->warmer);
    arena_reset(&wire->scratch);
}

/* Describe and Close both name a statement or a portal. */
static int read_target(struct reader *body, const char *message, bool *is_statement, const char **name,
                       struct error *err)
{
    uint8_t kind = reader_byte(body);
    *name = reader_string(body);
    *is_statement = kind == 'S';
    if (check_finished(body, err) != 0)
        return -1;
    if (kind != 'S' && kind != 'P')
        return error_set(err, "08P01", NULL, "invalid %s message subtype %d", message, kind);
    return 0;
}

int message_describe(struct wire *wire, struct reader *body, struct error *err)
{
    bool is_statement;
    const char *name;
    struct description description;
    if (read_target(body, "DESCRIBE", &is_statement, &name, err) != 0)
        return -1;
    if (is_statement ? session_describe_statement(wire->session, name, &description, err) != 0
                     : session_describe_portal(wire->session, name, &description, err) != 0)
        return -1;
    if (is_statement)
        reply_parameter_description(&wire->output, description.parameters);
    if (description.returns_rows)
        reply_row_description(&wire->output, &description);
    else
        reply_bare(&wire->output, REPLY_NO_DATA);
    return 0;
}

int message_close(struct wire *wire, struct reader *body, struct error *err)
{
    bool is_statement;
    const char *name;
    if (read_target(body, "CLOSE", &is_statement, &name, err) != 0)
        return -1;
    if (is_statement)
        session_close_statement(wire->session, name);
    else
        session_close_portal(wire->session, name);
    reply_bare(&wire->output, REPLY_CLOSE_COMPLETE);
    return 0;
}

int message_execute(struct wire *wire, struct reader *body, struct error *err)
{
    const char *name = reader_string(body);
    int32_t max_rows = (int32_t)reader_be32(body);
    if (check_finished(body, err) != 0)
        return -1;
    wire->portal = session_find_portal(wire->session, name, err);
    return wire->portal ? results_begin(wire, max_rows > 0 ? (uint64_t)max_rows : 0, err) : -1;
}

int message_flush(struct wire *wire, struct reader *body, struct error *err)
{
    wire->answer_due = true;
    return check_finished(body, err);
}

int message_sync(struct wire *wire, struct reader *body, struct error *err)
{
    wire->in_script = true; /* Even a faulty Sync gets its ReadyForQuery. */
    if (check_finished(body, err) != 0)
        return -1;
    wire_sync(wire);
    return 0;
}

int message_function_call(struct wire *wire, struct reader *body, struct error *err)
{
    (void)body;
    wire->in_script = true; /* It is answered as a Query is. */
    return error_set(err, "0A000", "Call the function with SELECT.",
                     "fast-path function calls are not supported");
}

int message_copy_done(struct wire *wire, struct reader *body, struct error *err)
{
    struct portal_output done = {.tag = "COPY", .counted = true};
    if (check_finished(body, err) != 0 || session_copy_finish(wire->session, &done.count, err) != 0)
        return -1;
    reply_command_complete(&wire->output, &done);
    return 0;
}

int message_copy_fail(struct wire *wire, struct reader *body, struct error *err)
{
    (void)wire;
    const char *reason = reader_string(body);
    return check_finished(body, err) != 0
               ? -1
               : error_set(err, "57014", NULL, "COPY from stdin failed: %s", reason);
}
