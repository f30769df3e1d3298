/* server/peer/frame.h: frames on the wire, and queues of them.
 *
 *     kind: 1 byte | size: 3 | those four bytes inverted: 4 | checksum of the body: 4 | body
 *
 * The header checks itself, since a damaged size would otherwise make the reader wait for bytes that are not
 * coming. This layout is the same in every version of the protocol. */
#pragma once

#include "server/security/stream.h"

enum frame_kind { FRAME_HANDSHAKE = 0xe1, FRAME_DATA, FRAME_PING };

enum { FRAME_HEADER_BYTES = 12 };

struct frame {
    enum frame_kind kind;
    uint32_t checksum;
    struct slice body;
};

struct frame frame_of(enum frame_kind kind, struct slice body);

/* Reads the frame at the start of `input`, and returns NULL or what is wrong with it. `size` is how many
 * bytes it takes, as far as is known; if `input` has fewer, there is no frame yet. */
const char *frame_read(struct slice input, size_t max_body_bytes, struct frame *frame, size_t *size);

/* Bytes that wait for a socket. A zeroed queue is empty. */
struct frame_queue {
    struct frame_chunk *first, *last;
    size_t bytes;
};

/* False, with the queue unchanged, if memory has run out. */
bool frame_queue_push(struct frame_queue *queue, const struct frame *frame);
/* Writes what the socket takes. Returns 0 or an errno value. */
int frame_queue_write(struct frame_queue *queue, struct stream *stream);
void frame_queue_clear(struct frame_queue *queue);
