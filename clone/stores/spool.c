#include "clone/stores/spool.h"

#include "base/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* /tmp is often in memory. */
static const char *folder(void)
{
    const char *named = getenv("TMPDIR");
    return named && *named ? named : "/var/tmp";
}

int spool_error(struct error *err)
{
    file_describe_error("use a scratch file in", folder(), err);
    snprintf(err->hint, sizeof err->hint, "TMPDIR can name another folder.");
    return -1;
}

FILE *spool_open(struct error *err)
{
    struct path path;
    if (path_join(&path, folder(), "ectype-XXXXXX", err) != 0)
        return NULL;
    int fd = mkostemp(path.text, O_CLOEXEC);
    FILE *file = fd >= 0 && unlink(path.text) == 0 ? fdopen(fd, "w+b") : NULL;
    if (!file)
        spool_error(err);
    if (!file && fd >= 0)
        close(fd);
    return file;
}
