#include "server/http/admin.h"

#include "base/json_text.h"
#include "server/http/json_rows.h"
#include "server/monitor/metrics.h"
#include "sql/command/log_writer.h"

int admin_health(struct http_call *call, struct error *err)
{
    (void)err;
    answer_with_text(&call->answer, HTTP_STATUS_OK, "ok");
    return 0;
}

/* Anyone may ask, so it names no table. NULL if nothing is amiss. */
static const char *objection_to(const struct source_row *source, int64_t max_lag)
{
    /* A table whose topic is absent or empty has nothing to load yet. */
    if (source->is_loading && strcmp(source->state, "stopped") != 0 && source->end_offset > 0)
        return "loading a table";
    return source->lag > max_lag ? "further behind the log than --ready-max-lag" : NULL;
}

int admin_readiness(struct http_call *call, struct error *err)
{
    const struct api *api = call->api;
    if (!api->status) {
        answer_with_text(&call->answer, HTTP_STATUS_SERVICE_UNAVAILABLE, "replaying the data folder");
        return 0;
    }
    const char *objection = *api->host.ready ? NULL : "catching up with the log";
    struct arena arena = {0};
    struct source_row *sources;
    size_t count;
    int status = status_sources(api->status, &arena, &sources, &count, err);
    for (size_t i = 0; status == 0 && i < count && !objection; i++)
        objection = objection_to(&sources[i], api->ready_max_lag);
    arena_free(&arena);
    answer_with_text(&call->answer, objection ? HTTP_STATUS_SERVICE_UNAVAILABLE : HTTP_STATUS_OK,
                     objection ? objection : "ready");
    return status;
}

static struct snapshot *open_snapshot(const struct api *api, struct error *err)
{
    struct snapshot *snapshot = snapshot_create(api->host.store, err);
    if (snapshot)
        snapshot_pin(snapshot);
    return snapshot;
}

static void close_snapshot(struct snapshot *snapshot)
{
    if (snapshot) {
        snapshot_unpin(snapshot);
        snapshot_destroy(snapshot);
    }
}

int admin_metrics(struct http_call *call, struct error *err)
{
    const struct api *api = call->api;
    struct metric_sources sources = {api->host.facts, api->status, api->executions, api->host.registry};
    if (rights_check_read(call->rights, "ectype", "metrics", err) != 0 ||
        (*api->host.ready && !(sources.snapshot = open_snapshot(api, err))))
        return -1;
    call->answer.type = "text/plain; version=0.0.4; charset=utf-8";
    int status = metrics_write(&sources, &call->answer.body, err);
    close_snapshot(sources.snapshot);
    return status;
}

int admin_slow_queries(struct http_call *call, struct error *err)
{
    (void)err;
    executions_list_slow(call->api->executions, &call->answer.body);
    return 0;
}

int admin_checkpoint(struct http_call *call, struct error *err)
{
    const struct log_writer *log = call->api->host.log;
    buffer_append_string(&call->answer.body, "{\"checkpoint\":\"done\"}");
    return log->checkpoint(log->self, err);
}

int admin_drain(struct http_call *call, struct error *err)
{
    if (!call->api->drain)
        return error_set(err, "55000", "Stop a lone node with SIGTERM.",
                         "this node is not in a cluster, so there is nowhere to drain to");
    struct buffer *body = &call->answer.body;
    call->answer.status = HTTP_STATUS_ACCEPTED;
    json_rows_append_name(body, true, "draining");
    json_append_string(body, slice_of_string(call->names[0]));
    buffer_append_byte(body, '}');
    return call->api->drain(call->api->self, call->names[0], err);
}

static const struct system_view *view_of(const struct http_call *call)
{
    const struct node_facts *facts = call->api->host.facts;
    for (size_t i = 0; i < facts->view_count; i++)
        if (strcmp(facts->views[i].name, call->names[0]) == 0)
            return &facts->views[i];
    return NULL;
}

bool admin_has_view(const struct http_call *call)
{
    return view_of(call) != NULL;
}

static void append_rows(struct buffer *body, const struct system_view *view, const struct view_rows *rows)
{
    struct buffer scratch = {0};
    const struct value *value = rows->values;
    buffer_append_byte(body, '[');
    for (size_t row = 0; row < rows->count; row++) {
        buffer_append_string(body, row > 0 ? ",\n" : "");
        for (size_t i = 0; i < view->column_count; i++) {
            json_rows_append_name(body, i == 0, view->columns[i].name);
            json_rows_append_value(body, view->columns[i].type, value++, &format_default, &scratch);
        }
        buffer_append_byte(body, '}');
    }
    buffer_append_byte(body, ']');
    buffer_free(&scratch);
}

int admin_view(struct http_call *call, struct error *err)
{
    const struct system_view *view = view_of(call);
    struct snapshot *snapshot = rights_check_read(call->rights, "ectype", call->names[0], err) == 0
                                    ? open_snapshot(call->api, err)
                                    : NULL;
    if (!view || !snapshot)
        return -1;
    struct arena arena = {0};
    struct view_rows rows = {0};
    int status = view->read(call->api->host.facts->self, snapshot, &arena, &rows, err);
    if (status == 0)
        append_rows(&call->answer.body, view, &rows);
    arena_free(&arena);
    close_snapshot(snapshot);
    return status;
}
