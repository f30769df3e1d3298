#include "client/machine.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

size_t machine_core_count(void)
{
    return uv_available_parallelism();
}

static void lower_to_file(const char *path, size_t *bytes)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char text[32];
    size_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0; /* "max" reads as 0 */
    fclose(file);
    if (limit > 0 && limit < *bytes)
        *bytes = limit;
}

/* libuv looks only at the root group, and so misses the limit of a systemd unit. */
static void lower_to_group(const char *mount, char *group, const char *file, size_t *bytes)
{
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        char path[PATH_MAX];
        *end = '\0';
        snprintf(path, sizeof path, "%s%s/%s", mount, group, file);
        lower_to_file(path, bytes);
    }
}

size_t machine_memory_bytes(void)
{
    size_t bytes = uv_get_total_memory();
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return bytes;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *version_1 = strstr(line, ":memory:");
        if (strncmp(line, "0::", strlen("0::")) == 0)
            lower_to_group("/sys/fs/cgroup", line + strlen("0::"), "memory.max", &bytes);
        else if (version_1)
            lower_to_group("/sys/fs/cgroup/memory", version_1 + strlen(":memory:"), "memory.limit_in_bytes",
                           &bytes);
    }
    fclose(groups);
    return bytes;
}
