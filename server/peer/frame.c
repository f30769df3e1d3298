#include "server/peer/frame.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <xxhash.h>

enum { KIND_SHIFT = 24, CHUNK_BYTES = 8000, CHUNKS_PER_WRITE = 256 };

struct frame_chunk {
    struct frame_chunk *next;
    size_t written, size, capacity;
    uint8_t data[];
};

struct frame frame_of(enum frame_kind kind, struct slice body)
{
    return (struct frame){kind, (uint32_t)XXH3_64bits(body.data, body.size), body};
}

const char *frame_read(struct slice input, size_t max_body_bytes, struct frame *frame, size_t *size)
{
    *size = FRAME_HEADER_BYTES;
    if (input.size < *size)
        return NULL;
    uint32_t word = load_be32(input.data), kind = word >> KIND_SHIFT;
    size_t body_bytes = word & ((1u << KIND_SHIFT) - 1);
    if (load_be32(input.data + 4) != ~word || kind < FRAME_HANDSHAKE || kind > FRAME_PING)
        return "bytes that are not a frame of ectype's peer protocol";
    if (body_bytes > max_body_bytes)
        return "a frame that is too large";
    *size += body_bytes;
    if (input.size < *size)
        return NULL;
    *frame = frame_of((enum frame_kind)kind, slice_of(input.data + FRAME_HEADER_BYTES, body_bytes));
    return frame->checksum == load_be32(input.data + 8) ? NULL : "a frame with a wrong checksum";
}

static struct frame_chunk *chunk_with_room(struct frame_queue *queue, size_t size)
{
    if (queue->last && queue->last->capacity - queue->last->size >= size)
        return queue->last;
    size_t capacity = size > CHUNK_BYTES ? size : CHUNK_BYTES;
    struct frame_chunk *chunk = malloc(sizeof *chunk + capacity);
    if (!chunk)
        return NULL;
    *chunk = (struct frame_chunk){.capacity = capacity};
    *(queue->last ? &queue->last->next : &queue->first) = chunk;
    queue->last = chunk;
    return chunk;
}

bool frame_queue_push(struct frame_queue *queue, const struct frame *frame)
{
    size_t size = FRAME_HEADER_BYTES + frame->body.size;
    struct frame_chunk *chunk = chunk_with_room(queue, size);
    if (!chunk)
        return false;
    uint8_t *to = chunk->data + chunk->size;
    uint32_t word = (uint32_t)frame->kind << KIND_SHIFT | (uint32_t)frame->body.size;
    store_be32(to, word);
    store_be32(to + 4, ~word);
    store_be32(to + 8, frame->checksum);
    if (frame->body.size > 0)
        memcpy(to + FRAME_HEADER_BYTES, frame->body.data, frame->body.size);
    chunk->size += size;
    queue->bytes += size;
    return true;
}

static void drop_bytes(struct frame_queue *queue, size_t count)
{
    queue->bytes -= count;
    for (struct frame_chunk *chunk; (chunk = queue->first);) {
        size_t left = chunk->size - chunk->written;
        if (count < left) {
            chunk->written += count;
            return;
        }
        count -= left;
        queue->first = chunk->next;
        free(chunk);
    }
    queue->last = NULL;
}

static int write_records(struct frame_queue *queue, struct stream *stream)
{
    for (size_t count = 0; queue->first && count < CHUNKS_PER_WRITE; count++) {
        struct frame_chunk *chunk = queue->first;
        ssize_t written = stream_send(stream, chunk->data + chunk->written, chunk->size - chunk->written);
        if (written < 0)
            return errno == EAGAIN ? 0 : errno;
        drop_bytes(queue, (size_t)written);
    }
    return 0;
}

int frame_queue_write(struct frame_queue *queue, struct stream *stream)
{
    if (stream->tls)
        return write_records(queue, stream);
    struct iovec parts[CHUNKS_PER_WRITE];
    struct msghdr message = {.msg_iov = parts};
    for (struct frame_chunk *chunk = queue->first; chunk && message.msg_iovlen < COUNT_OF(parts);
         chunk = chunk->next)
        parts[message.msg_iovlen++] =
            (struct iovec){chunk->data + chunk->written, chunk->size - chunk->written};
    ssize_t written = message.msg_iovlen ? sendmsg(stream->socket, &message, MSG_NOSIGNAL) : 0;
    if (written < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : errno;
    drop_bytes(queue, (size_t)written);
    return 0;
}

void frame_queue_clear(struct frame_queue *queue)
{
    drop_bytes(queue, queue->bytes);
}
