#include "ingest/log/frames.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

enum { FILE_HEADER_BYTES = 8, FRAME_HEADER_BYTES = 16, READ_AHEAD_BYTES = 64 << 10 };

static const char magic[6] = "ectype";

int frames_open(struct frame_file *file, const char *path, enum frames_kind kind, enum frames_mode mode,
                struct error *err)
{
    *file = (struct frame_file){.fd = -1, .kind = kind, .path = strdup(path)};
    if (!file->path)
        return error_no_memory(err);
    file->fd = open(path, O_CLOEXEC | (mode == FRAMES_READ ? O_RDONLY : O_RDWR | O_CREAT), 0600);
    int status = file->fd < 0 ? file_error("open", path, err) : 0;
    if (status == 0 && mode == FRAMES_APPEND)
        status = folder_sync_parent(path, err);
    if (status != 0)
        frames_close(file);
    return status;
}

void frames_close(struct frame_file *file)
{
    if (file->path && file->fd >= 0)
        close(file->fd);
    free(file->path);
    buffer_free(&file->ahead);
    *file = (struct frame_file){0};
}

int frames_damaged(const struct frame_file *file, const char *what, struct error *err)
{
    return error_set(err, "XX001", "Restore the file from a backup.",
                     "file \"%s\" is damaged near byte %" PRIu64 ": %s", file->path, file->position, what);
}

static void forget_ahead(struct frame_file *file)
{
    buffer_clear(&file->ahead);
    file->ahead_used = 0;
}

void frames_rewind(struct frame_file *file)
{
    file->position = 0;
    forget_ahead(file);
}

/* Makes `size` bytes at `position` available. Returns 1, 0 if the file ends first, or -1. It reads them all
 * afresh, because a torn tail that was read before may have been replaced since. */
static int fill(struct frame_file *file, size_t size, struct error *err)
{
    if (file->ahead.size - file->ahead_used >= size)
        return 1;
    forget_ahead(file);
    size_t wanted = size + READ_AHEAD_BYTES;
    if (!buffer_reserve(&file->ahead, wanted))
        return error_no_memory(err);
    while (file->ahead.size < size) {
        size_t have = file->ahead.size;
        ssize_t got = pread(file->fd, file->ahead.data + have, wanted - have, (off_t)(file->position + have));
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return file_error("read", file->path, err);
        file->ahead.size += got > 0 ? (size_t)got : 0;
    }
    return 1;
}

static const uint8_t *here(const struct frame_file *file)
{
    return file->ahead.data + file->ahead_used;
}

static void advance(struct frame_file *file, size_t size)
{
    file->ahead_used += size;
    file->position += size;
}

/* For bytes at `position` that make no sense: returns 0 if they are zeros up to the end, or else -1. */
static int torn_or_damaged(const struct frame_file *file, const char *what, struct error *err)
{
    static const uint8_t zeros[4096];
    uint8_t block[sizeof zeros];
    ssize_t got;
    for (off_t at = (off_t)file->position; (got = pread(file->fd, block, sizeof block, at)) > 0; at += got)
        if (memcmp(block, zeros, (size_t)got) != 0)
            return frames_damaged(file, what, err);
    return got == 0 ? 0 : file_error("read", file->path, err);
}

static int read_file_header(struct frame_file *file, struct error *err)
{
    int status = fill(file, FILE_HEADER_BYTES, err);
    if (status <= 0)
        return status;
    const uint8_t *header = here(file);
    if (memcmp(header, magic, sizeof magic) != 0 || header[6] != file->kind)
        return torn_or_damaged(file, "it does not begin as such a log does", err);
    if (header[7] != FRAMES_VERSION)
        return error_set(err, "0A000", "Use the release of ectype that wrote it.",
                         "file \"%s\" has format version %d, not %d", file->path, header[7], FRAMES_VERSION);
    advance(file, FILE_HEADER_BYTES);
    return 1;
}

static uint32_t size_check(const uint8_t *header)
{
    return (uint32_t)XXH3_64bits(header, 4);
}

static int read_frame(struct frame_file *file, struct slice *payload, struct error *err)
{
    int status = fill(file, FRAME_HEADER_BYTES, err);
    if (status <= 0)
        return status;
    uint32_t size = load_be32(here(file));
    if (load_be32(here(file) + 4) != size_check(here(file)) || size > FRAME_MAX_BYTES)
        return torn_or_damaged(file, "a record's size fails its check", err);
    status = fill(file, FRAME_HEADER_BYTES + (size_t)size, err);
    if (status <= 0)
        return status;
    *payload = slice_of(here(file) + FRAME_HEADER_BYTES, size);
    if (load_be64(here(file) + 8) != XXH3_64bits(payload->data, size))
        return frames_damaged(file, "a record fails its checksum", err);
    advance(file, FRAME_HEADER_BYTES + (size_t)size);
    return 1;
}

int frames_next(struct frame_file *file, struct slice *payload, struct error *err)
{
    int status = file->position == 0 ? read_file_header(file, err) : 1;
    if (status > 0)
        status = read_frame(file, payload, err);
    if (status <= 0)
        forget_ahead(file);
    return status;
}

int frames_cut_tail(struct frame_file *file, struct error *err)
{
    if (lseek(file->fd, 0, SEEK_END) == (off_t)file->position)
        return 0;
    /* Synced, so that no crash can leave a new frame mixed with the old tail. */
    if (ftruncate(file->fd, (off_t)file->position) != 0 || fdatasync(file->fd) != 0)
        return file_error("truncate", file->path, err);
    return 0;
}

static int write_all(const struct frame_file *file, struct iovec parts[2], struct error *err)
{
    for (off_t at = (off_t)file->position; parts[0].iov_len + parts[1].iov_len > 0;) {
        ssize_t written = pwritev(file->fd, parts, 2, at);
        if (written < 0 && errno != EINTR)
            return file_error("write to", file->path, err);
        for (int i = 0; i < 2 && written > 0; i++) {
            size_t step = (size_t)written < parts[i].iov_len ? (size_t)written : parts[i].iov_len;
            parts[i] = (struct iovec){(uint8_t *)parts[i].iov_base + step, parts[i].iov_len - step};
            written -= (ssize_t)step;
            at += (off_t)step;
        }
    }
    return 0;
}

static int append(struct frame_file *file, struct slice payload, bool durably, struct error *err)
{
    if (file->broken)
        return error_set(err, "58030", "Restart the node.", "an earlier write to \"%s\" could not be undone",
                         file->path);
    if (payload.size > FRAME_MAX_BYTES)
        return error_set(err, "54000", NULL, "log record is larger than %d bytes", FRAME_MAX_BYTES);
    uint8_t headers[FILE_HEADER_BYTES + FRAME_HEADER_BYTES], *header = headers + FILE_HEADER_BYTES;
    memcpy(headers, magic, sizeof magic);
    headers[6] = (uint8_t)file->kind;
    headers[7] = FRAMES_VERSION;
    store_be32(header, (uint32_t)payload.size);
    store_be32(header + 4, size_check(header));
    store_be64(header + 8, XXH3_64bits(payload.data, payload.size));

    size_t skipped = file->position == 0 ? 0 : FILE_HEADER_BYTES;
    struct iovec parts[2] = {{headers + skipped, sizeof headers - skipped},
                             {(void *)payload.data, payload.size}};
    forget_ahead(file);
    if (write_all(file, parts, err) != 0 || (durably && frames_sync(file, err) != 0)) {
        struct error ignored;
        file->broken = frames_cut_tail(file, &ignored) != 0;
        return -1;
    }
    file->position += sizeof headers - skipped + payload.size;
    return 0;
}

int frames_append(struct frame_file *file, struct slice payload, struct error *err)
{
    return append(file, payload, false, err);
}

int frames_append_durably(struct frame_file *file, struct slice payload, struct error *err)
{
    return append(file, payload, true, err);
}

int frames_sync(struct frame_file *file, struct error *err)
{
    return fdatasync(file->fd) == 0 ? 0 : file_error("sync", file->path, err);
}
