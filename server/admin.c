#include "server/admin.h"

#include "server/json_text.h"

#include <ctype.h>
#include <http_parser.h>
#include <stdlib.h>

static bool strip_start(struct slice *text, const char *start)
{
    size_t size = strlen(start);
    if (text->size < size || memcmp(text->data, start, size) != 0)
        return false;
    *text = slice_of(text->data + size, text->size - size);
    return true;
}

/* Up to the next slash, with %XX decoded. */
static bool take_node_name(struct slice *path, char name[MEMBER_NAME_BYTES])
{
    size_t size = 0, at = 0;
    for (; at < path->size && path->data[at] != '/'; at++) {
        int byte = path->data[at];
        if (byte == '%' && at + 2 < path->size && isxdigit(path->data[at + 1]) &&
            isxdigit(path->data[at + 2])) {
            byte = (int)strtol((char[]){(char)path->data[at + 1], (char)path->data[at + 2], 0}, NULL, 16);
            at += 2;
        }
        if (byte < ' ' || byte > '~' || size + 1 == MEMBER_NAME_BYTES)
            return false;
        name[size++] = (char)byte;
    }
    name[size] = '\0';
    *path = slice_of(path->data + at, path->size - at);
    return size > 0;
}

bool admin_route(const struct admin *admin, struct slice path, struct admin_request *request)
{
    if (!strip_start(&path, "/v1/"))
        return false;
    for (size_t i = 0; i < admin->facts->view_count; i++) {
        *request = (struct admin_request){ADMIN_VIEW, &admin->facts->views[i]};
        if (slice_equal(path, slice_of_string(request->view->name)))
            return true;
    }
    *request = (struct admin_request){ADMIN_CHECKPOINT};
    if (slice_equal(path, slice_of_string("checkpoint")))
        return true;
    request->kind = ADMIN_DRAIN;
    return strip_start(&path, "nodes/") && take_node_name(&path, request->node) &&
           slice_equal(path, slice_of_string("/drain"));
}

static void append_name(struct buffer *body, bool first, const char *name)
{
    buffer_append_byte(body, first ? '{' : ',');
    json_text_append_string(body, slice_of_string(name));
    buffer_append_byte(body, ':');
}

/* Numbers and booleans are JSON's own. The rest, with NaN and infinities, is PostgreSQL's text in a string.
 */
static void append_value(struct buffer *body, const struct type *type, const struct value *value,
                         struct buffer *text)
{
    if (value->null || type == &type_bool) {
        buffer_append_string(body, value->null ? "null" : value->integer ? "true" : "false");
        return;
    }
    buffer_clear(text);
    value_to_text(type, value, &format_default, text);
    body->failed |= text->failed;
    bool numeric = type == &type_int2 || type == &type_int4 || type == &type_int8 || type == &type_float4 ||
                   type == &type_float8 || type == &type_numeric;
    if (numeric && text->size > 0 && isdigit(text->data[text->size - 1]))
        buffer_append(body, text->data, text->size);
    else
        json_text_append_string(body, buffer_slice(text));
}

static void append_rows(struct buffer *body, const struct system_view *view, const struct view_rows *rows)
{
    struct buffer text = {0};
    const struct value *value = rows->values;
    buffer_append_byte(body, '[');
    for (size_t row = 0; row < rows->count; row++) {
        buffer_append_string(body, row > 0 ? ",\n" : "");
        for (size_t i = 0; i < view->column_count; i++) {
            append_name(body, i == 0, view->columns[i].name);
            append_value(body, view->columns[i].type, value++, &text);
        }
        buffer_append_byte(body, '}');
    }
    buffer_append_byte(body, ']');
    buffer_free(&text);
}

static int read_view(const struct admin *admin, const struct system_view *view, struct buffer *body,
                     struct error *err)
{
    struct snapshot *snapshot = snapshot_create(admin->store, err);
    if (!snapshot)
        return -1;
    snapshot_pin(snapshot);
    struct arena arena = {0};
    struct view_rows rows = {0};
    int result = view->read(admin->facts->self, snapshot, &arena, &rows, err);
    if (result == 0)
        append_rows(body, view, &rows);
    arena_free(&arena);
    snapshot_unpin(snapshot);
    snapshot_destroy(snapshot);
    return result;
}

static int act(const struct admin *admin, const struct admin_request *request, struct buffer *body,
               struct error *err)
{
    if (request->kind == ADMIN_VIEW)
        return read_view(admin, request->view, body, err);
    if (request->kind == ADMIN_CHECKPOINT) {
        buffer_append_string(body, "{\"checkpoint\":\"done\"}");
        return admin->log->checkpoint(admin->log->self, err);
    }
    if (!admin->drain)
        return error_set(err, "55000", "Stop a lone node with SIGTERM.",
                         "this node is not in a cluster, so there is nowhere to drain to");
    append_name(body, true, "draining");
    json_text_append_string(body, slice_of_string(request->node));
    buffer_append_byte(body, '}');
    return admin->drain(admin->self, request->node, err);
}

int admin_answer(const struct admin *admin, const struct admin_request *request, struct buffer *body)
{
    struct error err;
    if (act(admin, request, body, &err) != 0 || (body->failed && error_no_memory(&err) != 0))
        return admin_refuse(&err, body);
    return request->kind == ADMIN_DRAIN ? HTTP_STATUS_ACCEPTED : HTTP_STATUS_OK;
}

int admin_refuse(const struct error *err, struct buffer *body)
{
    const char *fields[][2] = {{"sqlstate", err->sqlstate}, {"message", err->message}, {"hint", err->hint}};
    buffer_clear(body);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        append_name(body, i == 0, fields[i][0]);
        json_text_append_string(body, slice_of_string(fields[i][1]));
    }
    buffer_append_byte(body, '}');
    if (error_is(err, "42704"))
        return HTTP_STATUS_NOT_FOUND;
    if (error_is(err, "55000") || error_is(err, "0A000"))
        return HTTP_STATUS_CONFLICT;
    if (strncmp(err->sqlstate, "57", 2) == 0 || strncmp(err->sqlstate, "08", 2) == 0)
        return HTTP_STATUS_SERVICE_UNAVAILABLE;
    return HTTP_STATUS_INTERNAL_SERVER_ERROR;
}
