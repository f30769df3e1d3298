/* Connections and statements, through libmariadb. */
#include "clone/endpoints/mysql/parts.h"

#include <errmsg.h>
#include <mysql.h>
#include <pthread.h>
#include <stdlib.h>

enum { CONNECT_TIMEOUT_S = 10 };

static int describe_failure(MYSQL *session, struct error *err)
{
    unsigned code = mysql_errno(session);
    const char *sqlstate = mysql_sqlstate(session);
    bool is_lost = code >= CR_MIN_ERROR && code <= CR_MAX_ERROR;
    /* It has no class for many faults in values. */
    bool is_vague = strcmp(sqlstate, "HY000") == 0 || strcmp(sqlstate, "01000") == 0;
    return error_set(err,
                     is_lost    ? "08006"
                     : is_vague ? "22000"
                                : sqlstate,
                     NULL, "%s", mysql_error(session));
}

int mysql_dialect_run(void *session, struct slice sql, struct result_sink *sink, struct error *err)
{
    if (mysql_real_query(session, (const char *)sql.data, sql.size) != 0)
        return describe_failure(session, err);
    MYSQL_RES *result = mysql_use_result(session);
    if (!result)
        return mysql_errno(session) ? describe_failure(session, err) : 0;
    unsigned count = mysql_num_fields(result);
    struct slice *values = calloc(count, sizeof *values);
    int status = values ? 0 : error_no_memory(err);
    for (MYSQL_ROW row; status == 0 && sink && (row = mysql_fetch_row(result));) {
        const unsigned long *sizes = mysql_fetch_lengths(result);
        for (unsigned i = 0; i < count; i++)
            values[i] = slice_of(row[i], sizes[i]);
        status = sink->take(sink, values, err);
    }
    if (status == 0 && mysql_errno(session))
        status = describe_failure(session, err);
    mysql_free_result(result);
    free(values);
    return status;
}

static void start_library(void)
{
    mysql_library_init(0, NULL, NULL);
}

void mysql_dialect_disconnect(void *session)
{
    mysql_close(session);
}

void *mysql_dialect_connect(const struct location *location, struct error *err)
{
    /* The mode refuses a value that does not fit, and keeps backslashes as escapes. */
    static const char settings[] = "SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES', autocommit = 1,"
                                   " net_write_timeout = 86400, wait_timeout = 86400";
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    MYSQL *session = mysql_init(NULL);
    if (!session) {
        error_no_memory(err);
        return NULL;
    }
    const char *authority = location_option(location, "ssl-ca");
    mysql_options(session, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options(session, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned){CONNECT_TIMEOUT_S});
    mysql_options(session, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0});
    mysql_options(session, MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP});
    if (authority) {
        mysql_options(session, MYSQL_OPT_SSL_CA, authority);
        mysql_options(session, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){1});
    }
    if (!mysql_real_connect(session, location->host, location->user,
                            location->password ? location->password : getenv("MYSQL_PWD"), location->path,
                            location->port, NULL, 0))
        describe_failure(session, err);
    else if (mysql_dialect_run(session, slice_of_string(settings), NULL, err) == 0)
        return session;
    mysql_close(session);
    return NULL;
}
