#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A client rejects a message that ends inside a UTF-8 character. */
__attribute__((format(printf, 3, 0))) static void format_whole_characters(char *out, size_t capacity,
                                                                          const char *format, va_list args)
{
    int wanted = vsnprintf(out, capacity, format, args);
    if (wanted < 0 || (size_t)wanted < capacity)
        return;
    size_t last = capacity - 2;
    while (last > 0 && ((unsigned char)out[last] & 0xc0) == 0x80)
        last--;
    if ((unsigned char)out[last] >= 0xc0)
        out[last] = '\0';
}

void error_describe(struct error *err, const char *sqlstate, const char *hint, const char *format, ...)
{
    /* Built aside, because the arguments may point into `err`. */
    struct error described = {0};
    va_list args;
    va_start(args, format);
    format_whole_characters(described.message, sizeof described.message, format, args);
    va_end(args);
    snprintf(described.sqlstate, sizeof described.sqlstate, "%s", sqlstate);
    snprintf(described.hint, sizeof described.hint, "%s", hint ? hint : "");
    *err = described;
}

void error_context(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    format_whole_characters(err->context, sizeof err->context, format, args);
    va_end(args);
}

bool error_is(const struct error *err, const char *sqlstate)
{
    return strcmp(err->sqlstate, sqlstate) == 0;
}
