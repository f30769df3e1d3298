/* sql/command/copy_options.h: what a COPY statement asks for, checked as PostgreSQL checks it. */
#pragma once

#include "base/csv.h"
#include "sql/command/names.h"

enum copy_header { HEADER_NONE, HEADER_SKIP, HEADER_MATCH };

/* One field of the input. */
struct copy_target {
    size_t position; /* in the table */
    struct column column;
    bool force_null, force_not_null;
};

/* It lives in the command's arena, and does not point into the catalog. */
struct copy_options {
    bool binary;
    struct csv_dialect dialect;
    struct slice null_text;
    enum copy_header header;
    const char *charset;                                               /* for iconv, or NULL for UTF-8 */
    const PgQuery__DefElem *force_null, *force_not_null, *force_quote; /* in the statement, or NULL */
    struct copy_target *targets;
    size_t target_count;
};

/* All but the targets, which only COPY FROM has. */
int copy_options_read_form(struct command *command, const PgQuery__CopyStmt *statement,
                           struct copy_options *options);
int copy_options_read(struct command *command, const PgQuery__CopyStmt *statement, const struct table *table,
                      struct copy_options *options);
