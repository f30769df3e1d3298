#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

int path_join(struct path *path, const char *folder, const char *name, struct error *err)
{
    if ((size_t)snprintf(path->text, sizeof path->text, "%s/%s", folder, name) < sizeof path->text)
        return 0;
    errno = ENAMETOOLONG;
    return file_error("use", folder, err);
}

enum { NUMBER_DIGITS = 20 };

int path_join_numbered(struct path *path, const char *folder, int64_t number, const char *suffix,
                       struct error *err)
{
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%0*" PRId64 "%s", NUMBER_DIGITS, number, suffix);
    return path_join(path, folder, name, err);
}

static int compare_numbers(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

int folder_list_numbered(const char *folder, const char *suffix, struct buffer *numbers, struct error *err)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return file_error("list", folder, err);
    buffer_clear(numbers);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        int64_t number = strtoll(name, NULL, 10);
        if (strspn(name, "0123456789") == NUMBER_DIGITS && strcmp(name + NUMBER_DIGITS, suffix) == 0 &&
            number < INT64_MAX)
            buffer_append(numbers, &number, sizeof number);
    }
    closedir(listing);
    if (numbers->size > 0)
        qsort(numbers->data, numbers->size / sizeof(int64_t), sizeof(int64_t), compare_numbers);
    return numbers->failed ? error_no_memory(err) : 0;
}

static const char *sqlstate_of(int cause)
{
    switch (cause) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return "53100";
    case EMFILE:
    case ENFILE:
        return "53000";
    case EACCES:
    case EPERM:
    case EROFS:
        return "42501";
    case ENOENT:
        return "58P01";
    default:
        return "58030";
    }
}

void file_describe_error(const char *action, const char *path, struct error *err)
{
    enum { SHOWN_BYTES = 160 }; /* of the path, so that the cause always fits */
    char words[64];
    int cause = errno;
    size_t size = strlen(path);
    const char *tail = size > SHOWN_BYTES ? path + size - SHOWN_BYTES : path;
    while ((*tail & 0xc0) == 0x80)
        tail++;
    error_describe(err, sqlstate_of(cause), NULL, "could not %s \"%s%s\": %s", action,
                   tail == path ? "" : "...", tail, strerror_r(cause, words, sizeof words));
}

static const char *parent_of(const char *path, struct path *space)
{
    snprintf(space->text, sizeof space->text, "%s", path);
    return dirname(space->text);
}

int folder_sync_parent(const char *path, struct error *err)
{
    struct path space;
    const char *parent = parent_of(path, &space);
    int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return file_error("open", parent, err);
    int status = fsync(fd) == 0 ? 0 : file_error("sync", parent, err);
    close(fd);
    return status;
}

int folder_make(const char *path, struct error *err)
{
    int made = mkdir(path, 0700);
    if (made != 0 && errno == ENOENT && strchr(path, '/')) {
        struct path space;
        if (folder_make(parent_of(path, &space), err) != 0)
            return -1;
        made = mkdir(path, 0700);
    }
    if (made == 0)
        return folder_sync_parent(path, err);
    return errno == EEXIST ? 0 : file_error("make the folder", path, err);
}

void files_allow_most(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int file_read_whole(const char *path, size_t max_bytes, struct buffer *text, struct error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return file_error("open", path, err);
    uint8_t chunk[BUFSIZ];
    while (text->size <= max_bytes && !text->failed && !feof(file) && !ferror(file))
        buffer_append(text, chunk, fread(chunk, 1, sizeof chunk, file));
    int status = ferror(file) ? file_error("read", path, err) : text->failed ? error_no_memory(err) : 0;
    fclose(file);
    if (status == 0 && text->size > max_bytes)
        return error_set(err, "54000", NULL, "\"%s\" is larger than %zu bytes", path, max_bytes);
    return status;
}

int folder_lock(const char *path, struct error *err)
{
    if (folder_make(path, err) != 0)
        return -1;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return file_error("open the data folder", path, err);
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    if (errno == EWOULDBLOCK)
        error_describe(err, "55006", "Stop that node, or give this one another --data folder.",
                       "data folder \"%s\" is in use by another node", path);
    else
        file_describe_error("lock", path, err);
    close(fd);
    return -1;
}
