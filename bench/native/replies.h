/* Finds where a server's replies end and how many rows they hold, in each protocol that is measured. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct tally {
    long replies, rows;
};

enum { FRAME_PARTIAL = 0, FRAME_ERROR = -1 };

/* Adds the first frame of `bytes` to `tally` and returns its size. It returns FRAME_PARTIAL, with `tally`
 * unchanged, if more bytes are needed, and FRAME_ERROR if the frame reports an error. */
typedef long frame_reader(const uint8_t *bytes, long size, struct tally *tally);

/* NULL if there is no such protocol. */
frame_reader *frame_reader_named(const char *protocol);
