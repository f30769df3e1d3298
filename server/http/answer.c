#include "server/http/answer.h"

#include "base/json_text.h"
#include "server/http/json_rows.h"

void answer_with_text(struct answer *answer, int status, const char *text)
{
    answer->status = status;
    answer->type = "text/plain; charset=utf-8";
    buffer_clear(&answer->body);
    buffer_append_string(&answer->body, text);
}

static int status_of(const char *sqlstate)
{
    static const struct {
        const char *start;
        int status;
    } statuses[] = {
        {"28", HTTP_STATUS_UNAUTHORIZED},
        {"42501", HTTP_STATUS_FORBIDDEN},
        {"42704", HTTP_STATUS_NOT_FOUND},
        {"42P07", HTTP_STATUS_CONFLICT},
        {"55", HTTP_STATUS_CONFLICT},
        {"0A", HTTP_STATUS_CONFLICT},
        {"53", HTTP_STATUS_SERVICE_UNAVAILABLE},
        {"57", HTTP_STATUS_SERVICE_UNAVAILABLE},
        {"72", HTTP_STATUS_SERVICE_UNAVAILABLE},
        {"40", HTTP_STATUS_SERVICE_UNAVAILABLE},
        {"08P01", HTTP_STATUS_BAD_REQUEST},
        {"08", HTTP_STATUS_SERVICE_UNAVAILABLE},
        {"58", HTTP_STATUS_INTERNAL_SERVER_ERROR},
        {"XX", HTTP_STATUS_INTERNAL_SERVER_ERROR},
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (strncmp(sqlstate, statuses[i].start, strlen(statuses[i].start)) == 0)
            return statuses[i].status;
    return HTTP_STATUS_BAD_REQUEST;
}

void answer_with_error(struct answer *answer, const struct error *err)
{
    const char *fields[][2] = {{"sqlstate", err->sqlstate}, {"message", err->message}, {"hint", err->hint}};
    answer->status = status_of(err->sqlstate);
    answer->type = NULL;
    buffer_clear(&answer->body);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        json_rows_append_name(&answer->body, i == 0, fields[i][0]);
        json_append_string(&answer->body, slice_of_string(fields[i][1]));
    }
    buffer_append_byte(&answer->body, '}');
}

void answer_write(const struct answer *answer, bool with_body, struct buffer *out)
{
    const struct buffer *body = &answer->body;
    bool ends_line = body->size > 0 && body->data[body->size - 1] == '\n';
    buffer_printf(out, "HTTP/1.1 %d %s\r\n", answer->status,
                  http_status_str((enum http_status)answer->status));
    if (answer->allow)
        buffer_printf(out, "Allow: %s\r\n", answer->allow);
    if (answer->status == HTTP_STATUS_UNAUTHORIZED)
        buffer_append_string(out, "WWW-Authenticate: Basic realm=\"ectype\", charset=\"UTF-8\"\r\n");
    buffer_printf(out, "Content-Type: %s\r\nContent-Length: %zu\r\n",
                  answer->type ? answer->type : "application/json", body->size + !ends_line);
    buffer_append_string(out,
                         "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
                         "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n"
                         "Cross-Origin-Resource-Policy: same-origin\r\nX-Content-Type-Options: nosniff\r\n"
                         "Cache-Control: no-store\r\nConnection: close\r\n\r\n");
    if (with_body) {
        buffer_append(out, body->data, body->size);
        buffer_append(out, "\n", !ends_line);
    }
    out->failed |= body->failed;
}
