#include "base/log.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

enum { MESSAGE_BYTES = 1024, PREFIX_BYTES = 64, ESCAPE_BYTES = 4 };

static atomic_int lowest_level = LOG_INFO;

void log_set_level(enum log_level level)
{
    lowest_level = level;
}

void log_line(enum log_level level, const char *format, ...)
{
    static const char *const level_names[] = {"debug", "info", "warning", "error"};
    if ((int)level < lowest_level)
        return;

    char message[MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    int64_t now_us = clock_wall_us();
    time_t seconds = now_us / 1000000;
    struct tm utc;
    char line[PREFIX_BYTES + MESSAGE_BYTES * ESCAPE_BYTES];
    size_t size = strftime(line, PREFIX_BYTES, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
    size += (size_t)snprintf(line + size, sizeof line - size, ".%03dZ %s: ", (int)(now_us / 1000 % 1000),
                             level_names[level]);
    for (const unsigned char *at = (const unsigned char *)message; *at; at++) {
        if (*at < ' ' || *at == 0x7f)
            size += (size_t)snprintf(line + size, sizeof line - size, "\\x%02x", *at);
        else
            line[size++] = (char)*at;
    }
    line[size++] = '\n';
    fwrite(line, 1, size, stderr);
}
