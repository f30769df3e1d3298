/* Connections and statements, through FreeTDS's DB-Library. */
#include "clone/endpoints/sql_server/parts.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sybdb.h>

enum { DEFAULT_PORT = 1433, CONNECT_TIMEOUT_S = 10, WORST_NOTICE = 10 };

/* DB-Library reports through two handlers for the whole process, on the thread of the call that failed. */
static _Thread_local struct error failure;

static const char *sqlstate_of(DBINT number)
{
    static const struct {
        DBINT number;
        const char *sqlstate;
    } known[] = {{207, "42703"},  {208, "42P01"},  {220, "22003"},  {241, "22007"},  {242, "22008"},
                 {245, "22P02"},  {515, "23502"},  {1505, "23505"}, {1919, "42000"}, {1946, "22001"},
                 {2601, "23505"}, {2627, "23505"}, {2628, "22001"}, {8114, "22P02"}, {8115, "22003"},
                 {8152, "22001"}, {18456, "28P01"}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].number == number)
            return known[i].sqlstate;
    return "58000";
}

/* NOLINTBEGIN(readability-non-const-parameter): the library's signatures */
static int on_message(DBPROCESS *session, DBINT number, int state, int severity, char *text, char *server,
                      char *procedure, int line)
{
    (void)session, (void)state, (void)server, (void)procedure, (void)line;
    if (severity > WORST_NOTICE && !failure.sqlstate[0])
        error_describe(&failure, sqlstate_of(number), NULL, "%s", text);
    return 0;
}

static int on_error(DBPROCESS *session, int severity, int number, int system_number, char *text,
                    char *system_text)
{
    (void)session, (void)severity, (void)number;
    if (!failure.sqlstate[0])
        error_describe(&failure, "08006", NULL, "%s%s%s", text, system_number > 0 && system_text ? ": " : "",
                       system_number > 0 && system_text ? system_text : "");
    return INT_CANCEL;
}
/* NOLINTEND(readability-non-const-parameter) */

static int take_failure(struct error *err)
{
    if (!failure.sqlstate[0])
        return error_set(err, "08006", NULL, "SQL Server has failed, and has not said why");
    *err = failure;
    return -1;
}

/* Empty text may have no data either, so only an indicator tells it from NULL. */
static int take_row(DBPROCESS *session, const DBINT *indicators, struct slice *values, struct buffer *texts,
                    struct result_sink *sink, struct error *err)
{
    int count = dbnumcols(session);
    buffer_clear(texts);
    for (int i = 0; i < count; i++) {
        size_t start = texts->size;
        const BYTE *data = dbdata(session, i + 1);
        char number[64];
        int type = dbcoltype(session, i + 1);
        if (data && type != SYBCHAR && type != SYBVARCHAR && type != SYBTEXT && type != SYBNTEXT &&
            dbconvert(session, type, data, dbdatlen(session, i + 1), SYBCHAR, (BYTE *)number, -1) > 0)
            buffer_append_string(texts, number);
        else if (data)
            buffer_append(texts, data, (size_t)dbdatlen(session, i + 1));
        values[i].size = texts->size - start;
        buffer_append_byte(texts, 0);
    }
    if (texts->failed)
        return error_no_memory(err);
    const uint8_t *at = texts->data;
    for (int i = 0; i < count; at += values[i++].size + 1)
        values[i].data = indicators[i] == -1 ? NULL : at;
    return sink->take(sink, values, err);
}

static int take_rows(DBPROCESS *session, struct result_sink *sink, struct error *err)
{
    size_t count = (size_t)dbnumcols(session);
    struct slice *values = calloc(count + 1, sizeof *values);
    DBINT *indicators = calloc(count + 1, sizeof *indicators);
    struct buffer texts = {0};
    int status = values && indicators ? 0 : error_no_memory(err);
    for (size_t i = 0; status == 0 && i < count; i++)
        dbnullbind(session, (int)i + 1, &indicators[i]);
    for (STATUS outcome; status == 0 && (outcome = dbnextrow(session)) != NO_MORE_ROWS;)
        status = outcome != REG_ROW ? take_failure(err)
                 : sink             ? take_row(session, indicators, values, &texts, sink, err)
                                    : 0;
    if (status != 0)
        dbcancel(session);
    buffer_free(&texts);
    free(indicators);
    free(values);
    return status;
}

int sql_server_run(void *session, struct slice sql, struct result_sink *sink, struct error *err)
{
    if (memchr(sql.data, 0, sql.size))
        return error_set(err, "22021", NULL, "text cannot have a zero byte");
    failure.sqlstate[0] = '\0';
    RETCODE outcome = dbcmd(session, (const char *)sql.data) == SUCCEED ? dbsqlexec(session) : FAIL;
    while (outcome == SUCCEED && (outcome = dbresults(session)) == SUCCEED)
        if (take_rows(session, sink, err) != 0)
            return -1;
    if (outcome != FAIL && !failure.sqlstate[0])
        return 0;
    take_failure(err);
    dbcancel(session);
    return -1;
}

static void start_library(void)
{
    dbinit();
    dberrhandle(on_error);
    dbmsghandle(on_message);
    dbsetlogintime(CONNECT_TIMEOUT_S);
}

void sql_server_disconnect(void *session)
{
    dbclose(session);
}

void *sql_server_connect(const struct location *location, struct error *err)
{
    static const char settings[] =
        "SET TEXTSIZE 2147483647; SET ANSI_WARNINGS ON; SET ANSI_NULLS ON; SET ANSI_PADDING ON;"
        " SET QUOTED_IDENTIFIER ON; SET XACT_ABORT ON; SET NOCOUNT ON";
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    LOGINREC *login = dblogin();
    if (!login) {
        error_no_memory(err);
        return NULL;
    }
    char server[300];
    snprintf(server, sizeof server, "%s:%u", location->host ? location->host : "localhost",
             location->port ? location->port : DEFAULT_PORT);
    failure.sqlstate[0] = '\0';
    DBSETLUSER(login, location->user ? location->user : "");
    DBSETLPWD(login, location->password ? location->password : "");
    DBSETLDBNAME(login, location->path);
    DBSETLAPP(login, "ectype");
    DBSETLCHARSET(login, "UTF-8");
    DBSETLVERSION(login, DBVERSION_74);
    DBPROCESS *session = tdsdbopen(login, server, 0);
    dbloginfree(login);
    if (session ? sql_server_run(session, slice_of_string(settings), NULL, err) == 0 : take_failure(err) == 0)
        return session;
    if (session)
        dbclose(session);
    return NULL;
}
