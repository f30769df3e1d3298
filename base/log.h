/* base/log.h: one line to standard error for each event, from any thread. Never pass a secret. */
#pragma once

#include <stddef.h>

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR, LOG_LEVEL_COUNT };
enum log_format { LOG_TEXT, LOG_JSON, LOG_FORMAT_COUNT };

extern const char *const log_level_names[LOG_LEVEL_COUNT], *const log_format_names[LOG_FORMAT_COUNT];

/* Lines below `level` are dropped. The defaults are LOG_INFO and LOG_TEXT. */
void log_set_level(enum log_level level);
void log_set_format(enum log_format format);

/* Control characters are escaped, so users' text cannot forge a line. Long lines are cut. */
__attribute__((format(printf, 2, 3))) void log_line(enum log_level level, const char *format, ...);

struct log_field {
    const char *name;
    const char *text; /* or NULL for `number` */
    double number;
};

enum { LOG_MAX_FIELDS = 4 };

/* The same, with facts that a program may want apart. */
void log_fields(enum log_level level, const char *message, const struct log_field *fields, size_t count);
