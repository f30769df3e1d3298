/* ingest/log/frames.h: the file format of every log in the data folder: checksummed frames, only appended.
 *
 *   file   "ectype", kind (1 byte), version (1 byte), frames...
 *   frame  size (4), check of the size (4), XXH3 of the payload (8), payload          (big-endian)
 *
 * The size has a check of its own, so damage to it cannot pass for a file that ends early. A crash leaves a
 * frame that runs past the end of the file, or zeros up to the end. Such a tail was never acknowledged:
 * readers stop before it and the next writer cuts it off. Anything else is damage (XX001), and is never
 * passed over.
 *
 * One thread uses a frame_file at a time. Processes that append to one file must take turns. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum { FRAMES_VERSION = 1, FRAME_MAX_BYTES = 512 << 20 };

enum frames_kind {
    FRAMES_CONTROL = 'C',
    FRAMES_ROWS = 'R',
    FRAMES_EVENTS = 'E',
    FRAMES_MANIFEST = 'M',
    FRAMES_SHARDS = 'S',
    FRAMES_SKIPS = 'K',
};

enum frames_mode { FRAMES_READ, FRAMES_APPEND /* reads too, and makes the file if it is missing */ };

struct frame_file {
    int fd;
    char *path;
    enum frames_kind kind;
    uint64_t position;   /* after the last frame read or appended */
    struct buffer ahead; /* read ahead; `position` is at `ahead_used` */
    size_t ahead_used;
    bool broken; /* a failed write could not be undone */
};

/* Closing is safe after a failure to open, and on a zeroed frame_file. */
int frames_open(struct frame_file *file, const char *path, enum frames_kind kind, enum frames_mode mode,
                struct error *err);
void frames_close(struct frame_file *file);

/* Returns 1, 0 if no whole frame follows for now, or -1. The payload is borrowed until the next call. */
int frames_next(struct frame_file *file, struct slice *payload, struct error *err);
/* Reads again from the first frame. */
void frames_rewind(struct frame_file *file);

/* Cuts off what follows the last whole frame. frames_next() must have returned 0. */
int frames_cut_tail(struct frame_file *file, struct error *err);
/* Writes at `position`, which must be the end. After a failure the frame is not in the file. */
int frames_append(struct frame_file *file, struct slice payload, struct error *err);
/* The same, and the whole file is durable on success. */
int frames_append_durably(struct frame_file *file, struct slice payload, struct error *err);
int frames_sync(struct frame_file *file, struct error *err);

/* Describes damage that the caller found in the payload of the last frame. */
int frames_damaged(const struct frame_file *file, const char *what, struct error *err);
