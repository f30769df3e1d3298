#include "server/http/statements.h"

#include "base/json.h"
#include "base/json_text.h"
#include "server/http/json_rows.h"

struct statement {
    struct slice sql;
    struct bound_param *params;
    size_t param_count;
    bool as_objects; /* the answer is only the rows, as the views' answers are */
    struct arena arena;
    struct buffer scratch;
};

static void append_columns(struct buffer *out, const struct description *description)
{
    buffer_append_string(out, "{\"columns\":[");
    for (size_t i = 0; description->returns_rows && i < description->shape->column_count; i++) {
        const struct result_column *column = &description->shape->columns[i];
        buffer_append(out, ",", i > 0);
        json_rows_append_name(out, true, "name");
        json_append_string(out, slice_of_string(column->name));
        json_rows_append_name(out, false, "type");
        json_append_string(out, slice_of_string(column->type->sql_name));
        buffer_append_byte(out, '}');
    }
    buffer_append_string(out, "],\"rows\":");
}

static void append_row(struct buffer *out, struct statement *statement, const struct query_shape *shape,
                       const struct value *row, const struct format *format)
{
    buffer_append(out, "[", !statement->as_objects);
    for (size_t i = 0; i < shape->column_count; i++) {
        if (statement->as_objects)
            json_rows_append_name(out, i == 0, shape->columns[i].name);
        else
            buffer_append(out, ",", i > 0);
        json_rows_append_value(out, shape->columns[i].type, &row[i], format, &statement->scratch);
    }
    buffer_append_byte(out, statement->as_objects ? '}' : ']');
}

static int refuse_copy(struct error *err)
{
    return error_set(err, "0A000", "Use a PostgreSQL client.", "COPY is not supported over HTTP");
}

/* A worker can afford any kind of work, so it stands in for whichever thread the portal asks for. */
static int produce(struct session *session, struct portal *portal, struct statement *statement,
                   struct buffer *out, struct error *err)
{
    const struct description *description = portal_description(portal);
    if (description->copy)
        return refuse_copy(err);
    if (!statement->as_objects)
        append_columns(out, description);
    buffer_append_byte(out, '[');
    size_t start = out->size;
    struct portal_output output = {0};
    enum portal_status status;
    for (enum thread_kind thread = THREAD_QUERY;
         (status = portal_next(portal, thread, &output, err)) != PORTAL_DONE && status != PORTAL_EMPTY;
         thread = status == PORTAL_NEEDS_COMMAND_THREAD ? THREAD_COMMAND : THREAD_QUERY) {
        if (status == PORTAL_FAILED)
            return -1;
        if (status == PORTAL_COPY_IN)
            return refuse_copy(err);
        if (status == PORTAL_RESTART)
            out->size = start;
        if (status != PORTAL_ROW)
            continue;
        buffer_append_string(out, out->size > start ? ",\n" : "");
        append_row(out, statement, description->shape, output.row, session_format(session));
        if (out->size > HTTP_MAX_RESULT_BYTES || out->failed)
            return error_set(err, "54000", "Add a LIMIT, or use a PostgreSQL client.",
                             "a result over HTTP can have at most %d MiB", HTTP_MAX_RESULT_BYTES >> 20);
    }
    buffer_append_byte(out, ']');
    if (!statement->as_objects)
        buffer_printf(out, ",\"command\":\"%s\"}", output.tag ? output.tag : "");
    return 0;
}

static void ignore_notice(void *context, const char *severity, const struct error *notice)
{
    (void)context, (void)severity, (void)notice;
}

static int execute(struct http_call *call, struct statement *statement, struct error *err)
{
    const struct wire_host *host = &call->api->host;
    if (text_check(statement->sql, err) != 0 || registry_add(host->registry, &call->registration, err) != 0)
        return -1;
    struct session_config config = wire_session_config(host, &call->registration);
    config.user = call->user;
    config.database = "ectype";
    config.rights = call->rights;
    config.notify = ignore_notice;
    struct session *session = session_create(&config, err);
    struct bind_request request = {"", "", statement->params, statement->param_count};
    struct portal *portal = NULL;
    bool done = session && session_prepare(session, "", statement->sql, NULL, 0, err) == 0 &&
                session_bind(session, &request, err) == 0 &&
                (portal = session_find_portal(session, "", err)) && portal_begin(portal, 0, err) == 0 &&
                produce(session, portal, statement, &call->answer.body, err) == 0;
    session_destroy(session);
    registry_remove(host->registry, &call->registration);
    return done ? 0 : -1;
}

static int finish(struct statement *statement, int status)
{
    arena_free(&statement->arena);
    buffer_free(&statement->scratch);
    return status;
}

/* Fills `members`, one for each of `names`, from the body. Those that it lacks are JSON_NONE. */
static int read_body(struct http_call *call, const char *const *names, struct json_value *members,
                     size_t count, struct error *err)
{
    if (call->request.body.size == 0)
        return error_set(err, "22023", NULL, "the body must be a JSON object");
    struct json json = json_of(buffer_slice(&call->request.body));
    bool is_object = json_enter(&json, JSON_OBJECT);
    memset(members, 0, count * sizeof *members);
    for (struct json_value name; is_object && json_next_member(&json, &name);) {
        size_t place = 0;
        while (place < count && !json_is(&name, names[place]))
            place++;
        if (place == count)
            return error_set(err, "22023", "/openapi.json describes the requests.",
                             "the body has an unknown member");
        members[place] = json_read(&json);
    }
    if (json_finish(&json, err) != 0)
        return -1;
    return is_object ? 0 : error_set(err, "22023", NULL, "the body must be a JSON object");
}

static int read_string(const struct json_value *value, const char *name, struct arena *arena,
                       struct slice *text, struct error *err)
{
    if (value->kind != JSON_STRING)
        return error_set(err, "22023", NULL, "\"%s\" must be a string", name);
    return json_string(value, arena, text, err);
}

/* Anything but a string or null is passed as its JSON text. */
static int read_params(const struct json_value *list, struct statement *statement, struct error *err)
{
    if (list->kind == JSON_NONE)
        return 0;
    if (list->kind != JSON_ARRAY)
        return error_set(err, "22023", NULL, "\"params\" must be an array");
    if (!(statement->params = arena_array(&statement->arena, HTTP_MAX_PARAMS, sizeof *statement->params)))
        return error_no_memory(err);
    struct json json = json_of(list->text);
    for (json_enter(&json, JSON_ARRAY); json_next_element(&json);) {
        if (statement->param_count == HTTP_MAX_PARAMS)
            return error_set(err, "54000", NULL, "a query over HTTP can have at most %d parameters",
                             HTTP_MAX_PARAMS);
        struct json_value value = json_read(&json);
        struct bound_param *param = &statement->params[statement->param_count++];
        *param = (struct bound_param){value.text, .null = value.kind == JSON_NULL};
        if (value.kind == JSON_STRING && json_string(&value, &statement->arena, &param->bytes, err) != 0)
            return -1;
    }
    return 0;
}

int statements_query(struct http_call *call, struct error *err)
{
    static const char *const names[] = {"sql", "params"};
    struct json_value members[COUNT_OF(names)];
    struct statement statement = {0};
    bool is_read = read_body(call, names, members, COUNT_OF(names), err) == 0 &&
                   read_string(&members[0], "sql", &statement.arena, &statement.sql, err) == 0 &&
                   read_params(&members[1], &statement, err) == 0;
    return finish(&statement, is_read ? execute(call, &statement, err) : -1);
}

int statements_list_indexes(struct http_call *call, struct error *err)
{
    struct statement statement = {
        slice_of_string("SELECT schemaname AS schema_name, tablename AS table_name, indexname AS index_name,"
                        " indexdef AS definition FROM pg_catalog.pg_indexes"
                        " WHERE schemaname <> 'pg_catalog' ORDER BY 1, 2, 3"),
        .as_objects = true};
    return finish(&statement, execute(call, &statement, err));
}

static void append_name(struct buffer *sql, const char *before, struct slice name)
{
    buffer_append_string(sql, before);
    buffer_append_quoted(sql, '"', '"', name);
}

static int append_member(struct buffer *sql, const char *before, const struct json_value *value,
                         const char *name, struct arena *arena, struct error *err)
{
    struct slice text;
    if (read_string(value, name, arena, &text, err) != 0)
        return -1;
    append_name(sql, before, text);
    return 0;
}

static int write_create_index(struct http_call *call, struct arena *arena, struct buffer *sql,
                              struct error *err)
{
    enum { NAME, SCHEMA, TABLE, USING, COLUMNS, COUNT };
    static const char *const names[COUNT] = {"index_name", "schema_name", "table_name", "using", "columns"};
    struct json_value members[COUNT];
    if (read_body(call, names, members, COUNT, err) != 0)
        return -1;
    const char *before[] = {[NAME] = " ",
                            [SCHEMA] = " ON ",
                            [USING] = " USING ",
                            [TABLE] = members[SCHEMA].kind == JSON_NONE ? " ON " : "."};
    buffer_append_string(sql, "CREATE INDEX");
    for (size_t i = 0; i < COLUMNS; i++)
        if ((i == TABLE || members[i].kind != JSON_NONE) &&
            append_member(sql, before[i], &members[i], names[i], arena, err) != 0)
            return -1;
    size_t count = 0;
    if (members[COLUMNS].kind == JSON_ARRAY) {
        struct json json = json_of(members[COLUMNS].text);
        for (json_enter(&json, JSON_ARRAY); json_next_element(&json);) {
            struct json_value column = json_read(&json);
            if (append_member(sql, count++ ? ", " : " (", &column, "columns[]", arena, err) != 0)
                return -1;
        }
    }
    buffer_append_byte(sql, ')');
    return count > 0 ? 0 : error_set(err, "22023", NULL, "\"columns\" must be an array of names");
}

/* Takes the text. */
static int define(struct http_call *call, struct buffer *sql, struct error *err)
{
    struct statement statement = {buffer_slice(sql)};
    int status = finish(&statement, sql->failed ? error_no_memory(err) : execute(call, &statement, err));
    buffer_free(sql);
    return status;
}

int statements_create_index(struct http_call *call, struct error *err)
{
    struct arena arena = {0};
    struct buffer sql = {0};
    int status = write_create_index(call, &arena, &sql, err);
    arena_free(&arena);
    call->answer.status = HTTP_STATUS_CREATED;
    if (status == 0)
        return define(call, &sql, err);
    buffer_free(&sql);
    return -1;
}

int statements_drop_index(struct http_call *call, struct error *err)
{
    struct buffer sql = {0};
    append_name(&sql, "DROP INDEX ", slice_of_string(call->names[0]));
    append_name(&sql, ".", slice_of_string(call->names[1]));
    return define(call, &sql, err);
}
