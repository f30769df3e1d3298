/* client/replay/query_file.h: a file of SQL statements, cut where psql would cut it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct query_file {
    struct buffer text; /* in UTF-8 */
    struct slice rest;
    const uint8_t *counted; /* lines are counted up to here */
    size_t line;
};

/* Reads UTF-8, or UTF-16 with a byte order mark. The path "-" is standard input. Free the file even if this
 * fails. */
int query_file_read(struct query_file *file, const char *path, struct error *err);
void query_file_free(struct query_file *file);

/* The next statement, which starts on file->line; false after the last. psql's commands are passed over. */
bool query_file_next(struct query_file *file, struct slice *statement);
