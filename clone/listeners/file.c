/* Appends a line to a file, which is opened for each event so that it can be rotated. */
#include "clone/listeners/kind.h"

#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

struct file {
    struct listener listener;
    const char *path;
};

static int configure(struct listener *listener, struct error *err)
{
    return setting_need(listener, "path", &((struct file *)listener)->path, err);
}

/* A file takes it in one write, so the lines of several jobs do not mix. A pipe may take it in pieces. */
static bool write_within(int fd, struct slice rest, int64_t end_us)
{
    while (rest.size > 0) {
        ssize_t size = write(fd, rest.data, rest.size);
        int64_t left_ms = (end_us - clock_monotonic_us()) / 1000;
        if (size >= 0)
            rest = slice_of(rest.data + size, rest.size - (size_t)size);
        else if ((errno != EAGAIN && errno != EINTR) || left_ms <= 0)
            return false;
        else
            poll(&(struct pollfd){fd, POLLOUT}, 1, (int)left_ms);
    }
    return true;
}

/* A full disk or a crash can leave half a line, which must not spoil the next. */
static bool ends_within_line(const char *path)
{
    struct stat status;
    char last = '\n';
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool is_open = status.st_size > 0 && pread(fd, &last, 1, status.st_size - 1) == 1 && last != '\n';
    close(fd);
    return is_open;
}

static int append_line(struct listener *listener, const struct event *event, struct slice message,
                       struct error *err)
{
    const char *path = ((struct file *)listener)->path;
    (void)event;
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    if (fd < 0)
        return file_error("open", path, err);
    struct buffer line = {0};
    buffer_printf(&line, "%s%s\n", ends_within_line(path) ? "\n" : "", (const char *)message.data);
    int status = line.failed ? error_no_memory(err) : 0;
    if (status == 0 && (!write_within(fd, buffer_slice(&line), listener->deadline_us) ||
                        (fdatasync(fd) != 0 && errno != EINVAL)))
        status = file_error("write", path, err);
    buffer_free(&line);
    close(fd);
    return status;
}

const struct listener_kind file_listener = {"file-event-listener", (const char *const[]){"path", NULL},
                                            sizeof(struct file), configure, append_line};
