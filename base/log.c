#include "base/log.h"

#include "base/buffer.h"
#include "base/clock.h"

#include <assert.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

/* The line never outgrows its space, so logging does not allocate. */
enum {
    TEXT_BYTES = 1024,
    ESCAPE_BYTES = 6,
    LINE_BYTES = (1 + LOG_MAX_FIELDS) * (TEXT_BYTES * ESCAPE_BYTES + 128)
};

const char *const log_level_names[] = {"debug", "info", "warning", "error"};
const char *const log_format_names[] = {"text", "json"};

static atomic_int lowest_level = LOG_INFO, line_format = LOG_TEXT;

void log_set_level(enum log_level level)
{
    lowest_level = level;
}

void log_set_format(enum log_format format)
{
    line_format = format;
}

/* The size of the UTF-8 character at `at`, or 0 if there is none. */
static size_t character_size(const uint8_t *at)
{
    size_t size = *at < 0x80 ? 1 : *at < 0xc2 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : *at < 0xf5 ? 4 : 0;
    uint8_t low = *at == 0xe0   ? 0xa0
                  : *at == 0xf0 ? 0x90
                                : 0x80,
            high = *at == 0xed   ? 0x9f
                   : *at == 0xf4 ? 0x8f
                                 : 0xbf;
    for (size_t i = 1; i < size; i++, low = 0x80, high = 0xbf)
        if (at[i] < low || at[i] > high)
            return 0;
    return size;
}

static void append_text(struct buffer *line, const char *text, bool json, bool quoted)
{
    buffer_append(line, "\"", quoted);
    const uint8_t *start = (const uint8_t *)text;
    for (const uint8_t *at = start; *at && at - start < TEXT_BYTES;) {
        size_t size = character_size(at);
        if (size == 0 || *at < ' ' || *at == 0x7f) {
            buffer_printf(line, json ? "\\u%04x" : "\\x%02x", *at++);
            continue;
        }
        buffer_append(line, "\\", quoted && (*at == '"' || *at == '\\'));
        buffer_append(line, at, size);
        at += size;
    }
    buffer_append(line, "\"", quoted);
}

void log_fields(enum log_level level, const char *message, const struct log_field *fields, size_t count)
{
    assert(count <= LOG_MAX_FIELDS);
    if ((int)level < lowest_level)
        return;
    int64_t now_us = clock_wall_us();
    time_t seconds = now_us / 1000000;
    struct tm utc;
    char time[32], space[LINE_BYTES];
    strftime(time, sizeof time, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));

    bool json = line_format == LOG_JSON;
    struct buffer line = buffer_over(space, sizeof space);
    buffer_printf(&line,
                  json ? "{\"time\":\"%s.%03dZ\",\"level\":\"%s\",\"message\":" : "%s.%03dZ %s: ", time,
                  (int)(now_us / 1000 % 1000), log_level_names[level]);
    append_text(&line, message, json, json);
    for (const struct log_field *field = fields; count > 0; field++, count--) {
        buffer_printf(&line, json ? ",\"%s\":" : " %s=", field->name);
        if (field->text)
            append_text(&line, field->text, json, true);
        else
            buffer_printf(&line, "%.15g", field->number);
    }
    buffer_append_string(&line, json ? "}\n" : "\n");
    fwrite(line.data, 1, line.size, stderr);
    buffer_free(&line);
}

void log_line(enum log_level level, const char *format, ...)
{
    if ((int)level < lowest_level)
        return;
    char message[TEXT_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    log_fields(level, message, NULL, 0);
}
