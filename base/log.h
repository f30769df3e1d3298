/* base/log.h: one line to standard error for each event, from any thread. Never pass a secret. */
#pragma once

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR };

/* Lines below `level` are dropped. The default is LOG_INFO. */
void log_set_level(enum log_level level);

/* Control characters are escaped, so users' text cannot forge a line. Long lines are cut. */
__attribute__((format(printf, 2, 3))) void log_line(enum log_level level, const char *format, ...);
