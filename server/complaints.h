/* server/complaints.h: warnings whose cause may repeat without end. In each period the log gets a line at
 * most once, and only so many lines. A zeroed struct is ready. One thread at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { COMPLAINTS_PERIOD_MS = 30000, COMPLAINTS_PER_PERIOD = 32 };

struct complaints {
    int64_t since_us;
    size_t count;
    uint64_t hashes[COMPLAINTS_PER_PERIOD];
};

__attribute__((format(printf, 2, 3))) void complain(struct complaints *complaints, const char *format, ...);
