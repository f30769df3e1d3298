/* server/pgwire/reply.h: the messages that a server sends, appended to a buffer. */
#pragma once

#include "sql/session/session.h"

/* The messages that have no body. */
enum bare_reply {
    REPLY_PARSE_COMPLETE = '1',
    REPLY_BIND_COMPLETE = '2',
    REPLY_CLOSE_COMPLETE = '3',
    REPLY_COPY_DONE = 'c',
    REPLY_EMPTY_QUERY = 'I',
    REPLY_NO_DATA = 'n',
    REPLY_PORTAL_SUSPENDED = 's',
};

/* Append the body between these two. */
size_t reply_begin(struct buffer *out, char type);
void reply_end(struct buffer *out, size_t start);
/* With its zero byte. */
void reply_string(struct buffer *out, const char *text);

void reply_bare(struct buffer *out, enum bare_reply type);
/* AuthenticationOk and BackendKeyData. */
void reply_welcome(struct buffer *out, int32_t pid, uint32_t secret);
void reply_parameter_status(struct buffer *out, const char *name, const char *value);
void reply_ready(struct buffer *out, enum session_state state);
void reply_parameter_description(struct buffer *out, const struct query_shape *shape);
void reply_row_description(struct buffer *out, const struct description *description);
void reply_command_complete(struct buffer *out, const struct portal_output *output);
void reply_copy_in(struct buffer *out, size_t column_count);
/* CopyOutResponse, and any header. */
void reply_copy_out(struct buffer *out, const struct copy_out *copy);
/* Appends nothing if it fails. */
int reply_copy_row(struct buffer *out, const struct copy_out *copy, const struct portal_output *output,
                   const struct format *format, struct error *err);
/* Any trailer, and CopyDone. */
void reply_copy_done(struct buffer *out, const struct copy_out *copy, uint64_t row_count);
void reply_error(struct buffer *out, const char *severity, const struct error *err);
void reply_notice(struct buffer *out, const char *severity, const struct error *notice);
