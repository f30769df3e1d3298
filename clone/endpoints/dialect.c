/* The endpoint, with a session for each worker. */
#include "clone/endpoints/dialect.h"

#include <stdlib.h>

void *dialect_session(struct dialect_endpoint *endpoint, size_t worker, struct error *err)
{
    if (!endpoint->sessions[worker])
        endpoint->sessions[worker] = endpoint->dialect->connect(&endpoint->base.location, err);
    return endpoint->sessions[worker];
}

int dialect_run(struct dialect_endpoint *endpoint, size_t worker, struct buffer *sql,
                struct result_sink *sink, struct error *err)
{
    void *session = dialect_session(endpoint, worker, err);
    buffer_string(sql);
    int status = !session      ? -1
                 : sql->failed ? error_no_memory(err)
                               : endpoint->dialect->run(session, buffer_slice(sql), sink, err);
    buffer_free(sql);
    return status;
}

int dialect_run_text(struct dialect_endpoint *endpoint, size_t worker, const char *sql, struct error *err)
{
    void *session = dialect_session(endpoint, worker, err);
    return session ? endpoint->dialect->run(session, slice_of_string(sql), NULL, err) : -1;
}

struct number_sink {
    struct result_sink sink;
    int64_t *number;
};

static int take_number(struct result_sink *sink, const struct slice *values, struct error *err)
{
    (void)err;
    *((struct number_sink *)sink)->number = strtoll(text_of(values[0]), NULL, 10);
    return 0;
}

int dialect_number(struct dialect_endpoint *endpoint, size_t worker, struct buffer *sql, int64_t *number,
                   struct error *err)
{
    struct number_sink sink = {{take_number}, number};
    *number = 0;
    return dialect_run(endpoint, worker, sql, &sink.sink, err);
}

void dialect_append_name(const struct dialect_endpoint *endpoint, struct buffer *sql, const char *name)
{
    buffer_append_quoted(sql, endpoint->dialect->open_quote, endpoint->dialect->close_quote,
                         slice_of_string(name));
}

void dialect_append_table(const struct dialect_endpoint *endpoint, struct buffer *sql, const char *before,
                          const char *schema, const char *name)
{
    buffer_append_string(sql, before);
    if (schema) {
        dialect_append_name(endpoint, sql, schema);
        buffer_append_byte(sql, '.');
    }
    dialect_append_name(endpoint, sql, name);
}

static void close_sessions(struct endpoint *base)
{
    struct dialect_endpoint *endpoint = (struct dialect_endpoint *)base;
    for (size_t i = 0; i < CLONE_MAX_WORKERS; i++) {
        if (endpoint->sessions[i])
            endpoint->dialect->disconnect(endpoint->sessions[i]);
        endpoint->sessions[i] = NULL;
    }
    endpoint->is_shared = false;
}

struct endpoint *dialect_open(const char *kind, const struct dialect *dialect,
                              const struct location *location, struct error *err)
{
    if (!location->path) {
        error_describe(err, "22023", NULL, "a %s:// URL must end with /DATABASE", location->scheme);
        return NULL;
    }
    struct dialect_endpoint *endpoint =
        (struct dialect_endpoint *)endpoint_create(sizeof *endpoint, NULL, location, err);
    if (!endpoint)
        return NULL;
    endpoint->dialect = dialect;
    endpoint->methods = (struct endpoint_methods){kind, close_sessions, .release = close_sessions};
    dialect_add_source_methods(&endpoint->methods);
    dialect_add_target_methods(&endpoint->methods);
    endpoint->base.methods = &endpoint->methods;
    return &endpoint->base;
}
