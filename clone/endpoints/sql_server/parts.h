/* clone/endpoints/sql_server/parts.h: what the files of this folder share. */
#pragma once

#include "clone/endpoints/dialect.h"

/* These are as struct dialect describes them. */

/* session.c */
int sql_server_run(void *session, struct slice sql, struct result_sink *sink, struct error *err);
void sql_server_disconnect(void *session);
void *sql_server_connect(const struct location *location, struct error *err);

/* types.c */
int sql_server_read_type(const struct slice *described, struct clone_column *column,
                         struct fetching *fetching, struct arena *arena, struct error *err);
void sql_server_append_string(struct buffer *sql, struct slice text);
void sql_server_append_bytes(struct buffer *sql, struct slice hex);
bool sql_server_append_type(void *session, struct buffer *sql, const struct clone_column *column, bool in_key,
                            bool as_text, bool *is_long);
