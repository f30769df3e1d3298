#include "server/complaints.h"

#include "base/clock.h"
#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

enum { LINE_BYTES = 640 };

void complain(struct complaints *complaints, const char *format, ...)
{
    int64_t now_us = clock_monotonic_us();
    if (complaints->count == 0 || now_us - complaints->since_us >= COMPLAINTS_PERIOD_MS * INT64_C(1000))
        *complaints = (struct complaints){.since_us = now_us};
    if (complaints->count == COMPLAINTS_PER_PERIOD)
        return;

    char line[LINE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    uint64_t hash = XXH3_64bits(line, strlen(line));
    for (size_t i = 0; i < complaints->count; i++)
        if (complaints->hashes[i] == hash)
            return;
    complaints->hashes[complaints->count++] = hash;
    log_line(LOG_WARNING, "%s%s", line,
             complaints->count == COMPLAINTS_PER_PERIOD ? " (more such lines are left out for a while)" : "");
}
