#include "client/replay/database.h"

static const char own_scheme[] = "ectype://";

static bool has_scheme(const char *url, const char *scheme)
{
    return strncmp(url, scheme, strlen(scheme)) == 0;
}

static const char *libpq_url(const char *url, struct buffer *space)
{
    if (!has_scheme(url, own_scheme))
        return url;
    buffer_printf(space, "postgres://%s", url + strlen(own_scheme));
    return buffer_string(space);
}

int database_check_url(const struct database *database, const char *url, struct error *err)
{
    if (!has_scheme(url, own_scheme) && !has_scheme(url, "postgres://") && !has_scheme(url, "postgresql://"))
        return error_set(err, "22023", NULL, "the %s must be a postgres:// or ectype:// URL", database->role);
    /* libpq would take part of such a password for the host or the port, and name that in its errors. */
    const char *authority = strstr(url, "//") + 2, *last_at = strrchr(authority, '@');
    bool is_ambiguous = last_at && last_at != strpbrk(authority, "@/");
    struct buffer space = {0};
    PQconninfoOption *parsed = is_ambiguous ? NULL : PQconninfoParse(libpq_url(url, &space), NULL);
    int status =
        parsed ? 0
               : error_set(err, "22023", "In a name or a password, write @ as %40, / as %2F and % as %25.",
                           "the %s's URL is not valid", database->role);
    PQconninfoFree(parsed);
    buffer_free(&space);
    return status;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

static int connection_error(const struct database *database, const char *what, struct error *err)
{
    const char *cause = PQerrorMessage(database->connection);
    return error_set(err, "08006", NULL, "%s the %s: %.*s", what, database->role, (int)strcspn(cause, "\n"),
                     cause);
}

int database_connect(struct database *database, const char *url, struct error *err)
{
    /* The URL prevails over what comes before it. */
    static const char *const names[] = {"port",   "connect_timeout", "fallback_application_name",
                                        "dbname", "client_encoding", NULL};
    struct buffer space = {0};
    const char *values[] = {has_scheme(url, own_scheme) ? "5439" : "",
                            "15",
                            "ectype replay",
                            libpq_url(url, &space),
                            "UTF8",
                            NULL};
    database->connection = space.failed ? NULL : PQconnectdbParams(names, values, true);
    buffer_free(&space);
    if (PQstatus(database->connection) != CONNECTION_OK)
        return connection_error(database, "could not connect to", err);
    PQsetNoticeProcessor(database->connection, ignore_notice, NULL);
    return 0;
}

int database_command(struct database *database, const char *sql, struct error *err)
{
    PGresult *result = PQexec(database->connection, sql);
    bool done = PQresultStatus(result) == PGRES_COMMAND_OK;
    PQclear(result);
    return done ? 0 : connection_error(database, "could not go on with", err);
}

void answer_append_value(const PGresult *result, int row, int column, struct buffer *out)
{
    if (PQgetisnull(result, row, column)) {
        buffer_append_string(out, "NULL");
        return;
    }
    buffer_append_byte(out, '\'');
    for (const char *at = PQgetvalue(result, row, column); *at; at++) {
        if ((uint8_t)*at < ' ')
            buffer_printf(out, "\\x%02x", *at);
        else
            buffer_append(out, (const char[]){*at, *at}, *at == '\'' || *at == '\\' ? 2 : 1);
    }
    buffer_append_byte(out, '\'');
}

void answer_append_row(const PGresult *result, int row, int column_count, struct buffer *out)
{
    buffer_append_byte(out, '(');
    for (int column = 0; column < column_count; column++) {
        buffer_append_string(out, column ? ", " : "");
        answer_append_value(result, row, column, out);
    }
    buffer_append_byte(out, ')');
}

/* Takes over the result. */
static void take_result(struct answer *answer, PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK) {
        PQclear(answer->heading);
        answer->heading = result;
        return;
    }
    if (status == PGRES_SINGLE_TUPLE && !answer_is_too_large(answer)) {
        answer_append_row(result, 0, PQnfields(result), &answer->text);
        buffer_append(&answer->ends, &answer->text.size, sizeof answer->text.size);
        answer->row_count++;
    } else if (sqlstate && message) {
        error_describe(&answer->refusal, sqlstate, NULL, "%.*s", (int)strcspn(message, "\r\n"), message);
    }
    PQclear(result);
}

int database_ask(struct database *database, const char *sql, struct answer *answer, struct error *err)
{
    PGconn *connection = database->connection;
    /* The extended protocol takes only one statement, whatever the server makes of the text. */
    if (PQsendQueryParams(connection, sql, 0, NULL, NULL, NULL, NULL, 0) && PQsetSingleRowMode(connection))
        for (PGresult *result; (result = PQgetResult(connection));)
            take_result(answer, result);
    if (PQstatus(connection) == CONNECTION_OK && (answer->heading || answer_is_error(answer)))
        return 0;
    return connection_error(database, "lost the connection to", err);
}

void answer_free(struct answer *answer)
{
    PQclear(answer->heading);
    buffer_free(&answer->text);
    buffer_free(&answer->ends);
    *answer = (struct answer){0};
}

struct slice answer_row(const struct answer *answer, size_t number)
{
    const size_t *ends = (const size_t *)answer->ends.data;
    size_t start = number ? ends[number - 1] : 0;
    return slice_of(answer->text.data + start, ends[number] - start);
}
