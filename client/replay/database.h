/* client/replay/database.h: a connection to PostgreSQL or ectype, and the answers that it gives. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <libpq-fe.h>

struct database {
    const char *role; /* for messages: "source" or "target" */
    PGconn *connection;
};

/* No error from these two repeats the URL, which may hold a password. */
int database_check_url(const struct database *database, const char *url, struct error *err);
int database_connect(struct database *database, const char *url, struct error *err);

/* A zeroed answer is empty and ready. */
struct answer {
    struct error refusal; /* if its sqlstate is not empty */
    PGresult *heading;    /* the columns; NULL after a refusal */
    struct buffer text;   /* the rows, as answer_append_row() writes them */
    struct buffer ends;   /* size_t: where each one ends */
    size_t row_count;
};

/* Runs one statement. The server's error is an answer; only a lost connection fails. */
int database_ask(struct database *database, const char *sql, struct answer *answer, struct error *err);
/* For statements of our own, of which an error is a failure. */
int database_command(struct database *database, const char *sql, struct error *err);

/* Makes it empty again. */
void answer_free(struct answer *answer);
struct slice answer_row(const struct answer *answer, size_t number);

static inline bool answer_is_error(const struct answer *answer)
{
    return answer->refusal.sqlstate[0];
}

static inline bool answer_is_too_large(const struct answer *answer)
{
    return answer->text.failed || answer->ends.failed;
}

/* Both write text that is safe to print, and is the same only for the same values. */
void answer_append_value(const PGresult *result, int row, int column, struct buffer *out);
void answer_append_row(const PGresult *result, int row, int column_count, struct buffer *out);
