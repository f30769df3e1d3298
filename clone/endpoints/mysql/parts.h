/* clone/endpoints/mysql/parts.h: what the files of this folder share. */
#pragma once

#include "clone/endpoints/dialect.h"

/* These are as struct dialect describes them. */

/* session.c */
int mysql_dialect_run(void *session, struct slice sql, struct result_sink *sink, struct error *err);
void mysql_dialect_disconnect(void *session);
void *mysql_dialect_connect(const struct location *location, struct error *err);

/* types.c */
int mysql_dialect_read_type(const struct slice *described, struct clone_column *column,
                            struct fetching *fetching, struct arena *arena, struct error *err);
void mysql_dialect_append_string(struct buffer *sql, struct slice text);
void mysql_dialect_append_bytes(struct buffer *sql, struct slice hex);
bool mysql_dialect_append_type(void *session, struct buffer *sql, const struct clone_column *column,
                               bool in_key, bool as_text, bool *is_long);
