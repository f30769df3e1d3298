/* The job files of `ectype clone`. They are read, and never run. */
#include "fuzzer.h"

#include "clone/job/job.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("job", 0);
    assert(file >= 0 && write(file, data, size) == (ssize_t)size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    struct job job = {0};
    struct error err;
    job_read(path, &job, &err);
    arena_free(&job.arena);
    close(file);
    return 0;
}
